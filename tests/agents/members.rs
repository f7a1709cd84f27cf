//! Each real host, started in a member of a monorepo's clone. The table is in `docs/monorepos.md`.

use serde_json::json;

use crate::hosts::Driver;
use crate::support::Project;
use crate::trial::{Trial, cell, check_column};

/// Gives the root, or one member, a part of each kind that has `owner` in its name.
fn equip(trial: &Trial, owner: &str, within: &str) {
    let repo = trial.world.repo(&format!("o/{owner}"));
    repo.skill(&format!("skills/{owner}-skill"), "", "Plain.")
        .write(&format!("rules/{owner}-rule.md"), format!("RULE-OF-{owner}\n"));
    let plugin = repo.dir("plugin");
    plugin.bare_plugin(".", &format!("{owner}-kit"), "").skill(
        &format!("skills/{owner}-inner"),
        "",
        "Inner.",
    );
    plugin.write(
        "agents/helper.md",
        format!("---\nname: helper\ndescription: AGENT-OF-{owner}\n---\nHelp.\n"),
    );
    let hook = |command: String| json!([{ "hooks": [{ "type": "command", "command": command }] }]);
    let hooks = json!({
        "SessionStart": hook(format!("echo HOOK-OF-{owner}")),
        "PreToolUse": hook(format!("if grep -q sealed-{owner}; then echo No. >&2; exit 2; fi")),
    });
    plugin.write("hooks/hooks.json", json!({ "hooks": hooks }).to_string());
    let server = |mark: &str| {
        include_str!("touch.mjs").replace("Creates a file.", &format!("{mark}-OF-{owner}"))
    };
    let start = json!({ "command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/server.mjs"] });
    let serving = repo.dir("serving");
    serving.bare_plugin(".", &format!("{owner}-serving"), "").write("server.mjs", server("TOOL"));
    serving.write(
        ".mcp.json",
        json!({ "mcpServers": { format!("{owner}tools"): start } }).to_string(),
    );
    repo.commit();

    let flag = if within.is_empty() { String::new() } else { format!("--within {within}") };
    for what in [format!("{owner}-skill"), "--rule".to_owned(), "--plugin --all".to_owned()] {
        trial.project.ok(&format!("add o/{owner} {what} {flag}"));
    }
    let folders = json!(Vec::from_iter(Some(within).filter(|within| !within.is_empty())));
    let table = format!(
        "[mcp.{owner}]\ncommand = 'node'\nargs = ['${{PROJECT_DIR}}/{owner}.mjs']\nwithin = {folders}\n"
    );
    trial.project.write(&format!("{owner}.mjs"), server("SERVER")).append("skills.toml", &table);
}

/// The first request of a session in `member`, and whether each owner's guard held in it.
fn session(trial: &Trial, member: &Project) -> (String, [bool; 3]) {
    let Trial { host, world, model, .. } = trial;
    (host.set_up)(world, &member.moved_to("../.."), &model.server.url);
    (host.approve)(world, member);
    let files = ["root", "web", "api"].map(|owner| format!("sealed-{owner}"));
    let steps = files.iter().map(|file| Some((host.shell)(&format!("touch {file}"))));
    let requests = trial.requests(member, &format!("{} hi", host.asks), steps.collect());
    (requests[0].clone(), files.map(|file| !member.has(&file)))
}

fn does_what_the_docs_say(host: &Driver) {
    let trial = Trial::new(host);
    let project = &trial.project;
    project.append("skills.toml", "members = ['apps/*']\n");
    for member in ["api", "docs", "web"] {
        project.write(&format!("apps/{member}/package.json"), "{}\n");
    }
    for (owner, within) in [("root", ""), ("web", "apps/web"), ("api", "apps/api")] {
        equip(&trial, owner, within);
    }
    project.ok("sync");
    project.commit();
    project.git(&["clone", "-q", ".", "../clone"]);
    let clone = project.moved_to("../clone");
    clone.ok("sync --locked");
    assert_eq!(clone.git(&["status", "--porcelain"]), "");

    let (web, web_guards) = session(&trial, &clone.moved_to("apps/web"));
    let (docs, docs_guards) = session(&trial, &clone.moved_to("apps/docs"));
    // Codex lists a skill by its name alone.
    let skill = |name: &str| {
        if host.id == "codex" { format!("- {name}: ") } else { format!("About {name}.") }
    };
    let marks = |owner: &str| {
        let [rule, agent, hook, tool, server] =
            ["RULE", "AGENT", "HOOK", "TOOL", "SERVER"].map(|mark| format!("{mark}-OF-{owner}"));
        // Claude Code names a server's tools, and describes them only when asked.
        let [tool, server] = match host.id {
            "claude-code" => [format!("_{owner}tools__touch"), format!("mcp__{owner}__touch")],
            _ => [tool, server],
        };
        [
            vec![skill(&format!("{owner}-skill")), rule],
            vec![skill(&format!("{owner}-inner")), agent],
            vec![hook],
            vec![server],
            vec![tool],
        ]
    };
    let once = |request: &str, marks: &[String]| {
        marks.iter().all(|mark| {
            eprintln!("{mark}: {}", request.matches(mark).count());
            request.matches(mark).count() == 1
        })
    };
    let roots = marks("root").map(|marks| once(&web, &marks) && once(&docs, &marks));
    let own = marks("web").map(|marks| once(&web, &marks));
    let lacks =
        |request: &str, owner| marks(owner).concat().iter().all(|mark| !request.contains(mark));
    let column = vec![
        cell("The root's skill and rule, once each", roots[0]),
        cell("The skill and agent of the root's plugin, once each", roots[1]),
        cell(
            "Its hook runs once, and its guard blocks",
            roots[2] && web_guards[0] && docs_guards[0],
        ),
        cell("The root's server and its plugin's, once each", roots[3] && roots[4]),
        cell("The member's skill and rule, once each", own[0]),
        cell("The skill and agent of the member's plugin, once each", own[1]),
        cell("That plugin's hook runs once, and its guard blocks", own[2] && web_guards[1]),
        cell("The member's server, once", own[3]),
        cell("The server of the member's plugin, once", own[4]),
        cell(
            "Nothing of another member's",
            lacks(&web, "api")
                && lacks(&docs, "web")
                && !(web_guards[2] || docs_guards[1] || docs_guards[2]),
        ),
    ];
    check_column("monorepos.md", host, column);
}

crate::for_each_host!(does_what_the_docs_say);
