//! Whose each MCP entry is, and that secrets stay in `.env`.

use serde_json::json;

use crate::hosts::{WITH_MCP, manifest};
use crate::support::{Project, World};

const SECRET: &str = "s3ntinel-4711";

fn server(project: &Project, name: &str) -> serde_json::Value {
    project.json(".mcp.json")["mcpServers"][name].clone()
}

#[test]
fn a_secret_is_in_no_written_file_and_no_output() {
    let world = World::new();
    let manifest = manifest(&world, &format!("hosts = {WITH_MCP}"));
    let project = world.project(&manifest).with_env("TOKEN", SECRET).with_env("KEY", SECRET);
    let dotenv = format!("TOKEN={SECRET}\nKEY='{SECRET}'\n{SECRET}\nOPEN=\"{SECRET}\n");
    project.write(".env", &dotenv);
    world
        .home
        .write(".config/skillpm/skills.toml", &manifest)
        .write(".config/skillpm/.env", &dotenv);
    let commands = [
        "sync",
        "lock",
        "update",
        "outdated",
        "diff",
        "list",
        "tree",
        "info a",
        "doctor",
        "check",
        "prompt a b",
        "remove b",
    ];
    for command in commands {
        for flags in ["-v", "-v --json", "-v -g"] {
            project.run(&format!("{command} {flags}")).omits(SECRET);
        }
    }
    assert_eq!(world.root.files_holding("", SECRET), ["home/.config/skillpm/.env", "project/.env"]);
}

#[test]
fn an_entry_follows_its_skill_and_a_shared_one_goes_with_the_last() {
    let world = World::new();
    let (repo, block) = (world.repo("o/r"), |arg| {
        format!("mcp: {{ server_name: s, command: tool, args: [{arg}] }}")
    });
    repo.skill("a", &block("one"), "").skill("b", &block("one"), "").commit();
    let project = world.project("[skills]\na.github = 'o/r'\nb.github = 'o/r'\n");
    project.sync();
    repo.skill("a", &block("two"), "").commit();
    project
        .refuses("update", 2)
        .says("two skills define the server `s` differently")
        .says("`[mcp.s]`");
    repo.skill("b", &block("two"), "").commit();
    project.settles("update -q").says(" ~ mcp s: tool two");
    project.settles("remove a");
    assert_eq!(server(&project, "s")["args"], json!(["two"]));
    project.settles("remove b");
    assert!(!project.has(".mcp.json") && !project.has(".claude"));
}

#[test]
fn the_manifests_own_server_settles_a_difference_and_meets_a_need() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "mcp: { server_name: s, command: x }", "").skill(
        "b",
        "mcp: { server_name: s, command: y }",
        "",
    );
    repo.skill("c", "mcps: [s, browser, own]", "").commit();
    let project = world
        .project("[sources]\nall = { github = 'o/r', include = ['*'] }\n[mcp.s]\ncommand = 'z'\n");
    project.write(".mcp.json", r#"{ "mcpServers": { "own": { "command": "mine" } } }"#);
    project.sync().says("`[mcp.browser]`").omits("`own`").omits("`[mcp.s]`");
    assert_eq!(server(&project, "s")["command"], "z");
    project.append("skills.toml", "[mcp.browser]\nurl = 'https://example.com/mcp'\n");
    project
        .settles("sync --locked")
        .says(" + mcp browser: https://example.com/mcp")
        .omits("warning");
}

#[test]
fn the_users_entry_of_the_same_name_is_kept_until_forced() {
    let world = World::new();
    let project = world.project(&manifest(&world, "hosts = ['claude-code']"));
    let own = json!({ "command": "mine", "env": { "TOKEN": SECRET } });
    project.write(".mcp.json", json!({ "mcpServers": { "local": own } }).to_string());
    project
        .settles("sync --yes")
        .says("`.mcp.json` has a server `local` of your own")
        .omits(SECRET);
    assert_eq!(server(&project, "local"), own);
    project.settles("sync --force").says("`.mcp.json` is in the trash").omits(SECRET);
    assert_eq!(
        (
            server(&project, "local")["command"].clone(),
            project.files_holding(".skillpm/trash", "mine").len()
        ),
        (json!("skillpm"), 1)
    );

    // An entry that the user edits is theirs from then on.
    project.replace(".mcp.json", "--fast", "--slow");
    project.settles("remove a b");
    assert!(server(&project, "web").is_null() && project.read(".mcp.json").contains("--slow"));
}

#[test]
fn an_entry_with_a_pasted_secret_is_adopted_once_dotenv_has_the_value() {
    let world = World::new();
    let project = world.project(&manifest(&world, ""));
    let headers =
        json!({ "Authorization": format!("Bearer {SECRET}"), "X-Key": "k3y", "X-Mode": "fast" });
    let pasted = json!({ "permissions": {}, "mcpServers": {
        "local": { "command": "tool", "args": ["--fast"], "env": { "TOKEN": SECRET } },
        "web": { "type": "http", "url": "https://example.com/mcp", "headers": headers },
    } });
    let file = ".claude/settings.local.json";
    project.write(file, pasted.to_string()).write(".env", "TOKEN=another\n");
    project.sync().says("holds a pasted secret").says("as KEY, TOKEN").omits(SECRET);
    assert_eq!(project.json(file), pasted);
    project.write(".env", format!("TOKEN={SECRET}\nKEY=k3y\n"));
    project.sync().omits("warning").omits(SECRET);
    assert_eq!(project.files_holding("", SECRET), [".env"]);
    assert_eq!(project.json(file)["mcpServers"]["local"]["env"]["TOKEN"], "${TOKEN}");
}

#[test]
fn committed_entries_are_known_in_a_clone_that_has_no_record() {
    let world = World::new();
    let project = world.project(&manifest(&world, ""));
    project.sync();
    let clone = world.clone_of(&project, "clone");
    let plain = world.clone_of(&project, "plain");
    plain.replace("skills.toml", "[project]", "[project]\ndotenv = false");
    plain.sync().omits("of your own");
    assert_eq!(server(&plain, "local")["command"], "tool");
    clone.settles("remove a").omits("of your own");
    assert!(server(&clone, "local").is_null() && server(&clone, "web").is_object());
}

#[test]
fn a_config_that_does_not_parse_is_an_error_and_nothing_is_touched() {
    let world = World::new();
    let project = world.project(&manifest(&world, &format!("hosts = {WITH_MCP}")));
    let files = [
        ".mcp.json",
        ".claude/settings.local.json",
        ".codex/config.toml",
        ".gemini/settings.json",
        "opencode.json",
        ".cursor/mcp.json",
        ".vscode/mcp.json",
    ];
    for file in files {
        project.write(file, format!("\n{{ \"token\": {SECRET} "));
        project.refuses("sync --force", 2).says(&format!("{file}:2: ")).omits(SECRET);
        project.remove(file);
    }
    project.write(".mcp.json", "{ \"mcpServers\": [] }");
    project.refuses("sync", 2).says("`mcpServers` is not a map of servers");
    project.write(".mcp.json", "{ // note\n}");
    project.sync().says("`.mcp.json` is not strict JSON, so its host will ignore it");
}

#[test]
fn a_server_that_a_host_cannot_express_is_left_out_of_that_host_alone() {
    let world = World::new();
    let project = world.project("[project]\nhosts = ['codex', 'claude-code']\n[mcp.s]\nurl = 'https://example.com/${KEY}'\n");
    project.sync().says("the server `s` cannot go in `.codex/config.toml`");
    assert!(server(&project, "s").is_object() && !project.has(".codex"));
}

#[test]
fn a_dotenv_that_git_would_commit_is_warned_of() {
    let world = World::new();
    let project = world.project("");
    project.commit();
    project.write(".env", "A=b\n");
    project.ok("sync").says("git would commit `.env`");
    project.write(".gitignore", ".env\n");
    project.ok("sync").omits("warning");
    project.git(&["add", "-f", ".env"]);
    project.ok("sync").says("git rm --cached .env");
}

#[test]
fn the_headers_helper_gives_what_is_set_from_any_subfolder() {
    let world = World::new();
    let project = world.project(&manifest(&world, ""));
    project.write(".env", "TOKEN=abc\n").dir("below");
    project.sync();
    assert_eq!(server(&project, "web")["headersHelper"], "skillpm headers web");
    assert_eq!(
        project.ok("-C below headers web").json(),
        json!({ "Authorization": "Bearer abc", "X-Mode": "fast" })
    );
    project.refuses("headers local", 2).says("no HTTP server `local`");
}

#[cfg(unix)]
#[test]
fn exec_supplies_only_what_is_named_and_becomes_the_command() {
    use std::io::Write;
    use std::os::unix::process::ExitStatusExt;
    use std::process::Stdio;

    let world = World::new();
    let project = world.project(&manifest(&world, ""));
    project.write(
        ".env",
        "\u{feff}export TOKEN='a #b=$c'\r\nKEY=k # note\r\nOTHER=private\r\nOWN=o\r\n",
    );
    project.skill("skills/own", "env: [OWN]", "");
    project.sync();
    let show = "sh -c 'echo \"$TOKEN|$KEY|$OTHER|$OWN|$0\"' '${TOKEN}'";
    assert_eq!(project.ok(&format!("exec --env TOKEN -- {show}")).stdout, "a #b=$c||||a #b=$c\n");
    assert_eq!(project.ok(&format!("exec -- {show}")).stdout, "a #b=$c|k||o|${TOKEN}\n");
    for (exported, expected) in [("wins", "wins"), ("", "a #b=$c"), ("${TOKEN}", "a #b=$c")] {
        assert_eq!(
            project.with_env("TOKEN", exported).ok("exec --env TOKEN printenv TOKEN").stdout.trim(),
            expected
        );
    }
    project.run("exec --env ABSENT -- sh -c 'exit 7'").exits(7).says("`ABSENT` is not set");
    project.run("exec -- no-such-program").exits(2).says("could not start `no-such-program`");

    let mut command = project.command("exec -- sh -c 'read line; echo $line $$; kill -TERM $$'");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"hello\n").unwrap();
    let (id, output) = (child.id(), child.wait_with_output().unwrap());
    assert_eq!(
        (output.stdout, output.status.signal()),
        (format!("hello {id}\n").into_bytes(), Some(15))
    );
}
