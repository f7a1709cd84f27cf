//! The real agent programs, loading what skillpm synced. `scripts/test-agents` installs them, and
//! runs this in a network namespace that has only loopback.
//!
//! The tokens are only in `.env`. What counts is what the servers saw, not the programs' exit codes.
#![cfg(target_os = "linux")]
#![allow(clippy::disallowed_methods, clippy::print_stderr, clippy::unwrap_used)]

mod hosts;
mod members;
mod model;
mod on_demand;
mod rules;
mod sse;
#[path = "../cli/support/mod.rs"]
mod support;
mod table;
mod trial;

use std::process::Stdio;

use serde_json::{Value, json};
use support::server::{Request, Response};
use support::{Project, Server, World};

const TOKEN: &str = "from-dotenv-4711";

struct Agent {
    host: &'static str,
    /// Its commands that list the skills, and that start the servers.
    lists: &'static str,
    starts: &'static str,
    /// Whether it gets an HTTP header only under `skillpm exec`.
    needs_exec: bool,
    /// Whether it speaks the older HTTP transport.
    has_sse: bool,
    /// Keys of its own that switch a server off.
    switch_off: Option<&'static str>,
    /// Does what a user does on first starting it in the project.
    trust: fn(&World, &str),
}

fn answer_mcp(request: &Request) -> Response {
    let message: Value = serde_json::from_slice(&request.body).unwrap_or_default();
    let result = match message["method"].as_str() {
        _ if request.method != "POST" || request.target != "/mcp" => return Response::new(405, ""),
        _ if message["id"].is_null() => return Response::new(202, ""),
        Some("initialize") => json!({
            "protocolVersion": message["params"]["protocolVersion"],
            "capabilities": { "tools": {} },
            "serverInfo": { "name": "probe", "version": "1" },
        }),
        Some("tools/list") => json!({ "tools": [] }),
        _ => json!({}),
    };
    let answer = json!({ "jsonrpc": "2.0", "id": message["id"], "result": result });
    Response::new(200, answer.to_string()).header("Content-Type", "application/json")
}

fn run(project: &Project, line: &str) -> String {
    let mut command = project.program("timeout");
    let output =
        command.arg("90").args(shlex::split(line).unwrap()).stdin(Stdio::null()).output().unwrap();
    format!(
        "{}{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    )
}

/// A project in which the agent programs look for no updates and send no statistics.
fn quiet_project(world: &World, hosts: &str) -> Project {
    let interfaces = std::fs::read_to_string("/proc/net/dev").unwrap();
    assert!(
        !interfaces.contains("eth") && std::env::var_os("SKILLPM_TEST_ISOLATED").is_some(),
        "run these with scripts/test-agents"
    );

    let quiet = [
        "DO_NOT_TRACK",
        "DISABLE_TELEMETRY",
        "DISABLE_AUTOUPDATER",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        "OPENCODE_DISABLE_AUTOUPDATE",
        "OPENCODE_DISABLE_MODELS_FETCH",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS",
    ];
    let project = world.project(&format!("[project]\nhosts = [{hosts}]\n"));
    let project = quiet.iter().fold(project, |project, name| project.with_env(name, "1"));
    project.with_env("COPILOT_OFFLINE", "true").with_env("COPILOT_MODEL", "none")
}

/// Servers with the keys that only a manifest has.
fn own_servers(agent: &Agent, url: &str) -> String {
    let mut servers = format!(
        "[mcp.Own]
        command = 'node'
        args = ['server.mjs', '${{PROJECT_DIR}}/../own']
        set-env = {{ PROBE_LEVEL = 'debug', PROBE_RENAMED = 'is ${{PROBE_API_TOKEN}}' }}
        cwd = 'tools'
        timeout = '80s'
        [mcp.older]
        url = '{url}'
        transport = 'sse'
        timeout = '9s'
        "
    );
    if let Some(keys) = agent.switch_off {
        servers += "[mcp.off]\ncommand = 'node'\nargs = ['tools/server.mjs', 'off']\n";
        servers += &format!("options.{} = {{ {keys} }}\n", agent.host);
    }
    servers
}

fn loads_everything(agent: &Agent) {
    let (world, web) = (World::new(), Server::new(answer_mcp));
    let (script, seen) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/tests/agents/server.mjs"), world.root.join("seen"));
    let stdio = json!({ "server_name": "local", "command": "node", "args": [script, seen] });
    let headers =
        json!({ "Authorization": "Bearer ${PROBE_API_TOKEN}", "X-Key": "PROBE_API_TOKEN" });
    let http =
        json!({ "server_name": "web", "url": format!("{}/mcp", web.url), "headers": headers });
    let repo = world.repo("o/r");
    repo.skill("synced-local", &format!("mcp: {stdio}\nenv: [PROBE_API_TOKEN]"), "One.");
    repo.skill("synced-web", &format!("mcp: {http}"), "Two.").commit();

    let mut project = quiet_project(&world, &format!("'{}'", agent.host));
    project = project.with_env("COPILOT_PROVIDER_BASE_URL", format!("{}/v1", web.url));
    project
        .write(".gitignore", ".env\n")
        .write(".env", format!("PROBE_API_TOKEN={TOKEN}\n"))
        .commit();
    project.write("tools/server.mjs", include_str!("server.mjs"));
    let (older_url, older) = sse::Sse::start(answer_mcp);
    project.append("skills.toml", &own_servers(agent, &older_url));
    project.settles("add o/r --all");

    // `doctor` must agree with the program about approval, and about `exec`.
    let asks = agent.host != "opencode";
    assert_eq!(project.ok("doctor").stdout.contains("until you approve"), asks);
    (agent.trust)(&world, project.path.to_str().unwrap());
    assert_eq!(
        project.ok("doctor").omits("until you approve").stdout.contains("skillpm exec -- "),
        agent.needs_exec
    );

    let listing = run(&project, agent.lists);
    assert!(listing.contains("synced-local") && listing.contains("synced-web"), "{listing}");
    let said = run(&project, agent.starts);
    assert_eq!(std::fs::read_to_string(&seen).ok().as_deref(), Some(TOKEN), "{said}");
    let more = format!("{}|debug|is {TOKEN}", project.join("tools").display());
    assert_eq!(std::fs::read_to_string(world.root.join("own.more")).ok(), Some(more), "{said}");
    assert!(!project.has("off"), "{said}");
    assert_eq!(older.saw_a_handshake(), agent.has_sse, "{said}");
    let got_headers = || {
        let has = |request: &Request, name: &str, value: &str| {
            request.headers.get(name).is_some_and(|it| it == value)
        };
        web.take_log().iter().any(|(it, _)| {
            has(it, "authorization", &format!("Bearer {TOKEN}")) && has(it, "x-key", TOKEN)
        })
    };
    assert_eq!(got_headers(), !agent.needs_exec, "{said}");
    if agent.needs_exec {
        let said = run(&project, &format!("skillpm exec -- {}", agent.starts));
        assert!(got_headers(), "{said}");
    }
    assert_eq!(project.ok("sync --check").stdout, "");
    assert_eq!(project.files_holding("", TOKEN), [".env"]);
}

#[test]
fn claude_code() {
    loads_everything(&Agent {
        host: "claude-code",
        has_sse: true,
        switch_off: None,
        lists: "claude -p hi --output-format stream-json --verbose",
        starts: "claude mcp list",
        needs_exec: false,
        trust: |world, root| {
            let state = json!({ "projects": { root: { "hasTrustDialogAccepted": true } } });
            world.home.write(".claude.json", state.to_string());
            let approval = json!({ "enabledMcpjsonServers": ["local", "web", "Own", "older"] });
            world.root.write("project/.claude/settings.local.json", approval.to_string());
        },
    });
}

#[test]
fn codex() {
    loads_everything(&Agent {
        host: "codex",
        has_sse: false,
        switch_off: Some("enabled = false"),
        lists: "codex debug prompt-input hi",
        starts: "codex debug prompt-input hi",
        needs_exec: true,
        trust: |world, root| {
            world.home.write(
                ".codex/config.toml",
                format!("[projects.'{root}']\ntrust_level = 'trusted'\n"),
            );
        },
    });
}

#[test]
fn gemini_cli() {
    loads_everything(&Agent {
        host: "gemini-cli",
        has_sse: true,
        switch_off: None,
        lists: "gemini skills list",
        starts: "gemini mcp list",
        needs_exec: false,
        trust: |world, root| {
            world
                .home
                .write(".gemini/trustedFolders.json", json!({ root: "TRUST_FOLDER" }).to_string());
        },
    });
}

#[test]
fn opencode() {
    loads_everything(&Agent {
        host: "opencode",
        has_sse: true,
        switch_off: Some("enabled = false"),
        lists: "opencode debug skill",
        starts: "opencode mcp list",
        needs_exec: true,
        trust: |_, _| {},
    });
}

#[test]
fn copilot_cli() {
    loads_everything(&Agent {
        host: "github-copilot",
        has_sse: true,
        switch_off: None,
        lists: "copilot skill list",
        starts: "copilot -p hi",
        needs_exec: true,
        trust: |world, root| {
            world
                .home
                .write(".copilot/config.json", json!({ "trustedFolders": [root] }).to_string());
        },
    });
}
