//! All that `[mcp.NAME]` can say: how each host gets it, and how it reaches a server.

use serde_json::{Value, json};

use crate::hosts::WITH_MCP;
use crate::support::server::{Request, Response};
use crate::support::{Project, Server, World};

const SERVERS: &str = r#"
[mcp.Search]
command = "node"
args = ["${PROJECT_DIR}/tools/search.js"]
set-env = { LOG_LEVEL = "debug" }
cwd = "tools"
timeout = "1m 30s"
options.codex = { enabled_tools = ["find"] }
options.github-copilot = { tools = ["find"] }

[mcp.old]
url = "https://example.com/events"
transport = "sse"
"#;

fn written(project: &Project) -> String {
    let files = ".mcp.json .codex/config.toml .gemini/settings.json opencode.json \
        .cursor/mcp.json .vscode/mcp.json .devin/mcp_config.json";
    let squeezed = |file: &str| Vec::from_iter(project.read(file).split_whitespace()).join(" ");
    files.split(' ').map(|file| format!("{file}: {}\n", squeezed(file))).collect()
}

#[test]
fn each_host_gets_every_key_or_a_warning() {
    let world = World::new();
    let project = world.project(&format!("[project]\nhosts = {WITH_MCP}\n{SERVERS}"));
    insta::assert_snapshot!(project.sync().output() + &written(&project));
}

#[test]
fn without_the_launcher_each_host_gets_its_own_keys() {
    let world = World::new();
    let manifest = format!("[project]\nhosts = {WITH_MCP}\ndotenv = false\n{SERVERS}");
    let project = world.project(&manifest);
    insta::assert_snapshot!(project.sync().output() + &written(&project));
}

#[test]
fn bad_values_are_refused_by_name_and_never_shown() {
    let world = World::new();
    for (keys, why) in [
        ("set-env = { API_KEY = 'sekrit5' }", "`API_KEY` what looks like a secret"),
        ("set-env = { DB = 'postgres://me:sekrit5@db/x' }", "`DB` what looks like a secret"),
        ("set-env = { NOTE = 'token: sekrit5a7b9c2d4e6f8g1h' }", "`NOTE` what looks like a secret"),
        ("set-env = { A = 'x' }\nenv = ['A']", "in both `env` and `set-env`"),
        ("options.opencode.oauth.clientSecret = 'sekrit5'", "`options.opencode.oauth` holds"),
        ("options.codex.command = 'other'", "the server's own keys"),
        ("options.codx.required = true", "did you mean `codex`?"),
        ("timeout = '90'", "is not a timeout"),
        ("timeout = '0s'", "is not a timeout"),
        ("cwd = '${HOME}/x'", "`cwd` must be a folder"),
        ("transport = 'sse'", "`transport` with `url`"),
    ] {
        let project = world.project(&format!("[mcp.s]\ncommand = 'tool'\n{keys}\n"));
        project.refuses("sync", 2).says(why).says("skills.toml:").omits("sekrit5");
    }
}

/// Runs the entry `s` of a JSON file as a host would, from a subfolder, and gives what it printed.
#[cfg(unix)]
fn start(project: &Project, file: &str) -> String {
    let entry = &project.json(file)["mcpServers"]["s"];
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut command = project.program(text(&entry["command"]));
    command.args(entry["args"].as_array().unwrap().iter().map(text));
    command.envs(entry["env"].as_object().into_iter().flatten().map(|(name, it)| (name, text(it))));
    let output = command.current_dir(project.dir("deep/er").path).output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

#[cfg(unix)]
#[test]
fn the_launcher_finds_the_project_from_a_subfolder_and_supplies_only_what_is_named() {
    let world = World::new();
    let manifest = "[project]\nhosts = ['claude-code']\n[mcp.other]\ncommand = 'sh'\nenv = ['OTHER']\n\
        [mcp.s]\ncommand = './show'\nargs = ['${PROJECT_DIR}/a']\ncwd = 'my tools'\n";
    let project = world.project(manifest).with_env("PROJECT_DIR", "/wrong");
    project.write("my tools/show", "#!/bin/sh\necho \"$(pwd -P)|$1|$LEVEL|$AUTH|$OTHER\"\n");
    project.set_mode("my tools/show", 0o755).write(".env", "OTHER=no\nTOKEN='{TOKEN}$1'\n");
    project.sync();
    let root = project.path.display();
    assert_eq!(start(&project, ".mcp.json"), format!("{root}/my tools|{root}/a|||\n"));
    project.ok("doctor").says("my tools");

    project.append("skills.toml", "set-env = { LEVEL = 'low', AUTH = 'Bearer ${TOKEN}' }\n");
    project.sync();
    let expected = format!("{root}/my tools|{root}/a|low|Bearer {{TOKEN}}$1|\n");
    assert_eq!(start(&project, ".mcp.json"), expected);
}

#[cfg(unix)]
#[test]
fn a_secret_arrives_or_doctor_says_why_not() {
    let world = World::new();
    let server = "[mcp.s]\ncommand = 'sh'\nargs = ['-c', 'echo $TOKEN']\nenv = ['TOKEN']\n";
    let project =
        world.project(&format!("[project]\nhosts = ['windsurf', 'gemini-cli']\n{server}"));
    project.write(".env", "TOKEN=s3cret\n");
    project.sync();
    // The entry's `${env:TOKEN}` is passed on as text, as an editor does when it is not set.
    assert_eq!(start(&project, ".devin/mcp_config.json"), "s3cret\n");
    project.ok("doctor").omits("may not pass on");
    project.write(".gemini/.env", "MODEL=fast\n");
    project.ok("doctor").says("it reads `.gemini/.env` in place of `.env`");
    project.remove(".gemini/.env").write(".env", "TOKEN=s3$cret\n");
    project.ok("doctor").says("it takes a `$`").omits("$cret");

    world
        .home
        .write(".config/skillpm/skills.toml", format!("[project]\nhosts = ['codex']\n{server}"));
    project.ok("-g sync");
    assert!(world.home.read(".codex/config.toml").contains(r#"["TOKEN", "XDG_CONFIG_HOME"]"#));
}

#[test]
fn an_entry_that_means_the_same_is_adopted_and_one_that_does_not_is_kept() {
    let program = "command = 'node'\nargs = ['${PROJECT_DIR}/s.js']\nenv = ['KEY']\nset-env = { PORT = '80' }\ncwd = 'a'";
    let web = "url = 'https://h/'\nheaders = { Authorization = 'Bearer ${KEY}' }\ntimeout = '9s'";
    let vscode = r#"{"servers":{"s":{"command":"node","args":["${workspaceFolder}/s.js"],
        "env":{"PORT":80,"KEY":"${env:KEY}"},"cwd":"${workspaceFolder}/a"}}}"#;
    let opencode = r#"{"mcp":{"s":{"type":"remote","url":"https://h/","enabled":true,"timeout":9000,
        "headers":{"authorization":"Bearer {env:KEY}"}}}}"#;
    let gemini = r#"{"mcpServers":{"s":{"httpUrl":"https://h/","trust":false,"timeout":9000,
        "headers":{"Authorization":"Bearer $KEY"}}}}"#;
    let codex = "[mcp_servers.s]\nurl = 'https://h/'\nbearer_token_env_var = 'KEY'\nenabled = true\n\
        startup_timeout_sec = 9.0\ntool_timeout_sec = 9\n";
    for (host, file, server, theirs, (same, different)) in [
        ("vscode", ".vscode/mcp.json", program, vscode, ("}/a", "}/b")),
        ("opencode", "opencode.json", web, opencode, ("true", "false")),
        ("gemini-cli", ".gemini/settings.json", web, gemini, ("false", "true")),
        ("codex", ".codex/config.toml", web, codex, ("'KEY'", "'MINE'")),
    ] {
        let world = World::new();
        let settings = format!("[project]\nhosts = ['{host}']\n");
        let project = world.project(&format!("{settings}[mcp.s]\n{server}\n"));
        let changed = theirs.replace(same, different);
        project.write(file, &changed);
        project.run("sync");
        assert_eq!(project.read(file), changed);
        project.write(file, theirs);
        project.sync();
        project.write("skills.toml", settings);
        project.sync().says("- mcp s");
    }
}

#[test]
fn gemini_cli_takes_a_comment_but_a_trailing_comma_is_warned_of() {
    let world = World::new();
    let project = world.project("[project]\nhosts = ['gemini-cli']\n[mcp.s]\ncommand = 'tool'\n");
    project.write(".gemini/settings.json", "{ // mine\n  \"a\": 1 }");
    project.sync().omits("warning");
    project.write(".gemini/settings.json", "{ \"a\": 1, }");
    project.sync().says("is not strict JSON");
}

#[test]
fn import_carries_over_plain_values_folders_timeouts_and_sse() {
    let world = World::new();
    let project = world.empty_project("p");
    let servers = r#"
name: demo
targets: [claude]
dependencies:
  mcp:
    - name: Search
      command: node
      args: ["${workspaceFolder}/s.js"]
      cwd: "${workspaceFolder}/tools"
      timeout: 90000
      env: { REGION: us-east-1, PORT: 8080, GH: "${env:TOKEN}", API_KEY: sekrit, SALT: sekrit5 }
    - { name: old, transport: sse, url: "https://example.com/events" }
"#;
    project.write("apm.yml", servers);
    project.settles("import").says("has a value for `API_KEY`").omits("sekrit");
    insta::assert_snapshot!(project.read("skills.toml"));
}

fn answer(id: &Value) -> Value {
    let about = json!({ "name": "mock", "version": "1" });
    let result =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": about });
    json!({ "jsonrpc": "2.0", "id": id, "result": result })
}

fn answer_both_transports(request: &Request) -> Response {
    let asked: Value = serde_json::from_slice(&request.body).unwrap_or_default();
    match (&*request.method, &*request.target) {
        (_, "/mcp") => Response::new(307, "").header("Location", "/mcp/"),
        ("POST", "/mcp/") if !asked["id"].is_null() => {
            Response::new(200, answer(&asked["id"]).to_string())
                .header("Content-Type", "application/json")
        }
        ("POST", "/mcp/" | "/messages") => Response::new(202, ""),
        ("GET", "/events") => {
            let events =
                format!("event: endpoint\ndata: /messages\n\ndata: {}\n\n", answer(&json!(1)));
            Response::new(200, events).header("Content-Type", "text/event-stream")
        }
        _ => Response::new(405, ""),
    }
}

#[test]
fn the_probe_follows_a_redirect_and_speaks_sse_but_takes_no_header_elsewhere() {
    let (world, web) = (World::new(), Server::new(answer_both_transports));
    let target = format!("{}/mcp/", web.url);
    let away = Server::new(move |_| Response::new(307, "").header("Location", &target));
    let probed = |keys: String, code| {
        let project = world.project(&format!("[mcp.s]\n{keys}\n"));
        project.sync();
        project.run("doctor --probe").exits(code)
    };
    probed(format!("url = '{}'\nheaders.k = 'v'", away.url), 1).says("points to another server");
    assert!(web.take_log().is_empty());
    probed(format!("url = '{}/mcp'", web.url), 0).says("answered as mock 1");
    probed(format!("url = '{}/events'", web.url), 1).says("add `transport = \"sse\"`");
    web.take_log();
    probed(format!("url = '{}/events'\ntransport = 'sse'", web.url), 0).says("answered as mock 1");
    assert!(web.take_log().iter().any(|(request, _)| request.target == "/messages"));
}
