//! `doctor`, and `doctor --probe` against real servers.

use serde_json::json;

use crate::support::server::Response;
use crate::support::{Server, World};

#[test]
fn each_fault_has_its_fix_beside_it_and_goes_when_that_is_done() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "mcp: { server_name: local, command: git }\nenv: [TOKEN]", "One.")
        .write("a/scripts/list_logs.js", "");
    repo.skill(
        "b",
        "mcp: { server_name: web, url: 'https://example.com', headers: { k: KEY } }",
        "Two.",
    );
    repo.write("c/SKILL.md", "\u{feff}---\nname: c\ndescription: C.\nmcps: [browser]\nrequires: { bins: [no-such-tool] }\n---\n").commit();
    let project = world.project("[project]\nhosts = ['claude-code', 'codex']\n[sources]\nall = { github = 'o/r', include = ['*'] }\n");
    project.sync();
    project
        .write(".env", "KEY=k\n")
        .remove(".agents/skills/b")
        .append(".claude/skills/b/SKILL.md", "Edit.")
        .remove(".codex");
    world.home.skill(".claude/skills/a", "", "The user's own.");
    insta::assert_snapshot!(project.with_env("PATH", "").refuses("doctor", 1).output());

    project.ok("sync --force");
    project.settles("remove c");
    world.home.remove(".claude/skills");
    let root = project.path.to_str().unwrap();
    let approval =
        json!({ "hasTrustDialogAccepted": true, "enabledMcpjsonServers": ["local", "web"] });
    world.home.write(
        ".claude.json",
        json!({ "projects": { root.replace('\\', "/"): approval } }).to_string(),
    );
    world
        .home
        .write(".codex/config.toml", format!("[projects.'{root}']\ntrust_level = 'trusted'\n"));
    let ready = project.with_env("TOKEN", "t").with_env("KEY", "k");
    insta::assert_snapshot!(ready.refuses("doctor", 0).output(), @"
    ok  lock       skills.lock fits skills.toml
    ok  skills     2 skills in sync
    ok  servers    2 servers in .codex/config.toml, .mcp.json
    ok  variables  KEY, TOKEN set
    ok  programs   found git, skillpm
    ok  hosts      nothing in the way of Claude Code, Codex
    ok  budget     Claude Code needs 22% of its listing budget for 2 skills
    ok  budget     Codex needs 3% of its listing budget for 2 skills, and lists only their names
    ok  handlers   `a` has list_logs
    ");
    assert_eq!(ready.ok("doctor --json").row("a")["state"], "in-sync");
}

#[test]
fn a_probe_completes_a_handshake_over_stdio_and_http() {
    let world = World::new();
    let web = Server::new(|request| {
        let result = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": { "name": "web", "version": "1" } });
        let asked: serde_json::Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let answer = json!({ "jsonrpc": "2.0", "id": asked["id"], "result": result });
        match (&*request.target, request.headers.get("k").map(String::as_str)) {
            ("/oauth", _) => Response::new(401, "").header("WWW-Authenticate", "Bearer"),
            _ if asked["id"].is_null() => Response::new(202, ""),
            ("/stream", _) => Response::new(200, format!("event: message\ndata: {answer}\n\n"))
                .header("Content-Type", "text/event-stream"),
            (_, Some("right")) => Response::new(200, format!("{answer:#}"))
                .header("Mcp-Session-Id", "7")
                .header("Content-Type", "application/json"),
            _ => Response::new(403, ""),
        }
    });
    let project = world.project(&format!(
        "[mcp.own]\ncommand = 'skillpm'\nargs = ['serve']\n[mcp.keyed]\nurl = '{0}'\nheaders = {{ k = 'KEY' }}\n\
         [mcp.oauth]\nurl = '{0}/oauth'\n[mcp.stream]\nurl = '{0}/stream'\n",
        web.url
    ));
    project.write(".env", "KEY=right\n");
    project.sync();
    project.ok("doctor");
    assert!(web.take_log().is_empty());
    let run = project
        .ok("doctor --probe")
        .says("`own` answered as skillpm")
        .says("`keyed` answered as web 1");
    run.says("`stream` answered as web 1").says("`oauth` is there, and wants you to sign in");
    assert!(
        web.take_log()
            .iter()
            .any(|(request, _)| request.headers.get("mcp-session-id").is_some_and(|id| id == "7"))
    );
    project.write(".env", "KEY=wrong\n");
    project.refuses("doctor --probe", 1).says("`keyed`: it answered 403").omits("wrong");
}

#[cfg(unix)]
#[test]
fn a_probe_gives_up_on_a_silent_server_and_hides_what_a_failing_one_blurts_out() {
    let world = World::new();
    let project = world.project(
        "[mcp.silent]\ncommand = 'sleep'\nargs = ['600']\n\
         [mcp.failing]\ncommand = 'sh'\nargs = ['-c', 'echo bad token $TOKEN >&2']\nenv = ['TOKEN']\n",
    );
    project.write(".env", "TOKEN=s3cret\n");
    project.sync();
    let run = project
        .refuses("doctor --probe --timeout 2", 1)
        .says("`silent`: it did not answer within 2 seconds");
    run.says("`failing`: it ended without answering").says("bad token ***").omits("s3cret");
}

#[cfg(unix)]
#[test]
fn a_skillpm_that_npx_or_uvx_lends_for_one_run_is_not_one_that_a_host_will_find() {
    let world = World::new();
    let hosts = "[project]\nhosts = ['claude-code']\n";
    let project = world.project(&format!("{hosts}[mcp.s]\ncommand = '/bin/sh'\nenv = ['KEY']\n"));
    let project = project.with_env("KEY", "k");
    let with = |folder: &str| {
        world.root.link(&format!("{folder}/skillpm"), env!("CARGO_BIN_EXE_skillpm"));
        world.root.join(folder).display().to_string()
    };
    let (npx, uvx) = (with("_npx/1/node_modules/.bin"), with("uv/1/bin"));
    world.root.write("uv/1/pyvenv.cfg", "");
    // A folder that the user has put on `PATH` is there for a host too.
    for path in [&npx, &uvx] {
        project.with_env("PATH", path).sync().omits("needs it");
    }
    let project = project.with_env("npm_config_user_agent", "npm").with_env("UV", "/bin/uv");
    let fixes =
        [(&*npx, "npm install --global"), (&uvx, "uv tool install"), ("", "add its folder")];
    for (path, fix) in fixes {
        let lent = project.with_env("PATH", path);
        lent.sync().says("`.mcp.json` needs it").says(fix);
        lent.refuses("doctor", 1).says("`.mcp.json` needs it").says(fix);
    }

    // The index does not go on warning once skillpm is installed.
    let later = project.with_env("PATH", format!("{npx}:{}", world.root.join("bin").display()));
    let is_indexed = |_| later.ok("sync --verbose").says("needs it").stderr.contains("the index");
    assert!((0..500).any(is_indexed));
    with("bin");
    later.ok("sync --verbose").omits("needs it");
    later.ok("doctor").omits("needs it");

    project.write("skills.toml", format!("{hosts}[mcp.s]\ncommand = '/bin/sh'\n"));
    project.with_env("PATH", "").sync().omits("needs it");
}
