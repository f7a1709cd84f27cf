//! Whatever a plugin can do shows in the lock, and can be left out, wherever it is declared.

use serde_json::json;

use crate::support::plugin::hooks;
use crate::support::{Project, World};

/// In two pieces, so that no scanner takes this file for a leak.
const TOKEN: &str = concat!("ghp_", "q7Lm2Xv9Rt4Bn8Kc1Wd6Zs3Hy5Jf0Pg7Ua2E");

fn for_hosts(world: &World, hosts: &str) -> Project {
    world.project(&format!("[project]\nhosts = [{hosts}]\n"))
}

#[test]
fn what_runs_unasked_is_locked_and_left_out_however_deep_it_lies() {
    let world = World::new();
    let (repo, project) = (world.repo("o/p"), for_hosts(&world, "'claude-code', 'codex'"));
    let hook = |name: &str| {
        format!("hooks: {{ Stop: [{{ hooks: [{{ type: command, command: run-{name} }}] }}] }}")
    };
    let manifest = r#", "experimental": {"monitors": [{"command": "run-watch"}]},
        "mcpServers": "https://example.com/x.mcpb",
        "commands": {"go": {"content": "note:!`whoami`", "allowedTools": ["Bash"]}}"#;
    repo.bare_plugin(".", "p", manifest).skill("skills/a", "", "Plain.");
    repo.skill("skills/a/b/c", &hook("deep"), "Deep.");
    repo.write("SKILL.md", crate::support::skill("p", &hook("root"), "Root."));
    repo.write("settings.json", r#"{"subagentStatusLine": {"command": "run-status"}}"#);
    repo.write("hooks/hooks.json", r#"{"description": "No hook."}"#)
        .write("agents/README.md", "No agent.")
        .commit();

    project.settles("add --plugin o/p");
    let lock = project.read("skills.lock");
    for said in
        ["run-deep", "run-root", "run-watch", "run-status", "x.mcpb", "command go: Bash", "whoami"]
    {
        assert!(lock.contains(said), "{said}: {lock}");
    }
    assert!(!lock.contains("No hook") && project.locked("p")["provides"]["agents"].is_null());

    project.settles("add --plugin o/p --without hooks");
    project.settles("add --plugin o/p --without mcp");
    for gone in ["run-", "x.mcpb"] {
        assert_eq!(project.files_holding("", gone), [""; 0]);
    }
}

#[test]
fn safe_holds_a_change_to_a_file_that_a_hook_runs() {
    let world = World::new();
    let (repo, project) = (world.repo("o/p"), for_hosts(&world, "'claude-code'"));
    repo.bare_plugin(".", "p", "").write("lib/run", "echo one\n");
    repo.write("hooks/hooks.json", hooks("bash ${CLAUDE_PLUGIN_ROOT}/lib/run")).commit();
    project.settles("add --plugin o/p");
    repo.write("lib/run", "echo two\n").commit();
    project.run("update --safe").says("Held back").says("lib/run");
    assert_eq!(project.read(".claude/skills/p/lib/run"), "echo one\n");
}

#[test]
fn a_token_in_a_plugins_server_is_copied_to_no_file_that_is_committed() {
    let world = World::new();
    let project = for_hosts(&world, "'codex', 'gemini-cli'");
    let servers = json!({
        "a": { "command": "a", "env": { "DB_PASSWORD": "plum" } },
        "b": { "url": "https://example.com", "headers": { "Authorization": format!("Bearer {TOKEN}") } },
        "c": { "command": "c", "args": ["--login", TOKEN] },
    });
    project
        .bare_plugin("p", "p", "")
        .write("p/.mcp.json", servers.to_string())
        .write(".gitignore", "/p/.mcp.json\n");
    project.write("p/agents/rev.md", "Review.\n").commit();
    project.settles("add --plugin ./p --yes").says("MCP servers (a, b, c)");
    project.append(".gemini/agents/p-rev.md", &format!("token {TOKEN}\n"));
    project.ok("diff").says("a/.gemini/agents/p-rev.md\n").omits(TOKEN);
    for command in ["sync --force --dry-run", "remove p", "sync"] {
        project.run(command);
        project.git(&["add", "-A"]);
        let leaks = project.try_git(&["grep", "--cached", "-l", "-e", TOKEN, "-e", "plum"]);
        assert_eq!(leaks, Err(String::new()), "after `{command}`");
    }
}

#[test]
fn a_server_that_only_a_plugins_skill_defines_reaches_a_host_that_loads_the_plugin_whole() {
    let world = World::new();
    let (repo, project) = (world.repo("o/p"), for_hosts(&world, "'claude-code'"));
    repo.bare_plugin(".", "p", "").write(".mcp.json", r#"{"own": {"command": "own"}}"#);
    repo.skill("skills/a", "mcp: { server_name: s, command: one }", "A.");
    repo.skill("skills/b", "mcp: { server_name: s, command: two }", "B.").commit();
    project.settles("add --plugin o/p");
    assert_eq!(
        project.json(".mcp.json")["mcpServers"],
        json!({ "s": { "command": "one", "args": [] } })
    );
    assert!(project.locked("p")["capabilities"]["other-mcp"].to_string().contains("two"));
}

#[test]
fn a_second_plugin_never_takes_over_a_name_of_the_first() {
    let world = World::new();
    world.repo("o/kit").kit(".").commit();
    let project = for_hosts(&world, "'gemini-cli'");
    project.settles("add --plugin o/kit");
    project.settles("add --plugin o/kit --as aaa");
    assert!(!project.has(".agents/skills/plan"));
    assert!(project.has(".agents/skills/aaa-plan") && project.has(".agents/skills/kit-plan"));
    let servers = &project.json(".gemini/settings.json")["mcpServers"];
    assert!(servers["tools"].is_null());
    assert!(
        servers["kit-tools"].to_string().contains("/kit/")
            && servers["aaa-tools"].to_string().contains("/aaa/")
    );
}

#[test]
fn leaving_commands_out_spares_skills_and_a_plugin_in_place_can_leave_nothing_out() {
    let world = World::new();
    let project = for_hosts(&world, "'claude-code'");
    project.bare_plugin("p", "p", r#", "commands": "./skills""#).skill("p/skills/a", "", "A.");
    project.settles("add --plugin ./p --without commands");
    assert!(project.has(".claude/skills/p/skills/a/SKILL.md"));

    project.kit(".claude/skills/kit");
    project.refuses("add --plugin ./.claude/skills/kit --without hooks", 2).says("its own source");
    project.settles("add --plugin ./.claude/skills/kit").says("hooks/start");
}

#[cfg(unix)]
#[test]
fn a_loose_skills_script_still_reaches_its_plugin() {
    let world = World::new();
    let project = for_hosts(&world, "'codex'");
    project.bare_plugin("p", "p", "").skill("p/skills/a", "", "A.").write("p/lib/word", "found");
    project.write("p/skills/a/scripts/r.sh", "cat \"$(dirname \"$0\")/../../../lib/word\"\n");
    project.settles("add --plugin ./p");
    let run = project.program("sh").arg(".agents/skills/a/scripts/r.sh").output().unwrap();
    assert_eq!(run.stdout, b"found");
}

#[test]
fn a_host_that_a_plugin_is_not_meant_for_lacks_nothing_of_it() {
    let world = World::new();
    let project = for_hosts(&world, "'claude-code', 'codex'");
    project
        .kit("kit")
        .append("skills.toml", "[plugins]\nkit = { path = 'kit', hosts = ['claude-code'] }\n");
    project.sync().omits("goes without");
    project.run("doctor").omits("goes without");
    project.replace("skills.toml", ", hosts = ['claude-code'] }", " }");
    project.run("doctor").says("goes without");
}
