//! How to drive each real host: what starts it, what its tools are called, and what it asks a user.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::model::Call;
use crate::support::{Project, World};

pub struct Driver {
    pub id: &'static str,
    pub name: &'static str,
    /// Sends the prompt that follows, with every tool allowed.
    pub asks: &'static str,
    /// Uses the command `ship` of `kit` with two arguments.
    pub ships: &'static str,
    /// How its requests list the skill `plan`, and the agent `helper`.
    pub skill: &'static str,
    pub agent: &'static str,
    pub shell: fn(&str) -> Call,
    /// Creates the file at this whole path.
    pub write: fn(&str) -> Call,
    /// The tool `touch` of the plugin's server `tools`.
    pub server_tool: &'static str,
    /// Starts the plugin's agent of this name. `None` if it gets no agent that may only read.
    pub delegate: Option<fn(&str) -> Call>,
    /// Points it at the model's address, and trusts the project's folder.
    pub set_up: fn(&World, &Project, &str),
    /// What it asks about beyond the folder, in `doctor`'s words.
    pub waits_for: Option<&'static str>,
    /// Agrees to all of that, as a user would.
    pub approve: fn(&World, &Project),
}

fn call(name: &str, arguments: Value) -> Call {
    (name.to_owned(), arguments)
}

fn root(project: &Project) -> &str {
    project.path.to_str().unwrap()
}

pub const CLAUDE_CODE: Driver = Driver {
    id: "claude-code",
    name: "Claude Code",
    asks: "claude --allowedTools Bash,Write,Agent,mcp__plugin_kit_tools -p",
    ships: "claude -p '/kit:ship boxes today'",
    skill: "- kit:plan: About plan.",
    agent: "- kit:helper: Helps.",
    shell: |line| call("Bash", json!({ "command": line })),
    write: |path| call("Write", json!({ "file_path": path, "content": "x\n" })),
    server_tool: "mcp__plugin_kit_tools__touch",
    delegate: Some(|name| {
        call(
            "Agent",
            json!({ "subagent_type": format!("kit:{name}"), "description": "Go", "prompt": "Go", "run_in_background": false }),
        )
    }),
    set_up: |world, project, _| {
        let state = json!({ "projects": { root(project): { "hasTrustDialogAccepted": true } } });
        world.home.write(".claude.json", state.to_string());
    },
    waits_for: Some("will not start plugin:kit:tools until"),
    approve: |_, project| {
        let approval = json!({ "enabledMcpjsonServers": ["plugin:kit:tools"] });
        project.write(".claude/settings.local.json", approval.to_string());
    },
};

pub const CODEX: Driver = Driver {
    id: "codex",
    name: "Codex",
    asks: "codex exec -s danger-full-access",
    ships: "codex exec '$kit-ship boxes today'",
    skill: "- plan: ",
    agent: r"kit-helper: {\nHelps.",
    shell: |line| call("exec_command", json!({ "cmd": line })),
    write: |path| {
        let patch = format!("*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch");
        call("exec_command", json!({ "cmd": format!("apply_patch <<'END'\n{patch}\nEND") }))
    },
    server_tool: "mcp__tools/touch",
    delegate: None,
    set_up: |world, project, model| {
        let config = format!(
            "model = 'none'
            model_provider = 'ours'
            model_providers.ours = {{ name = 'ours', base_url = '{model}/v1', wire_api = 'responses' }}
            projects.'{}'.trust_level = 'trusted'
            ",
            root(project)
        );
        world.home.write(".codex/config.toml", config);
    },
    waits_for: Some("a SessionStart hook"),
    approve: trust_codex_hooks,
};

/// Trusts each hook under the key and the hash that Codex itself gives for it.
fn trust_codex_hooks(world: &World, project: &Project) {
    let mut codex = project.program("timeout");
    codex.args(["90", "codex", "app-server"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut codex = codex.stderr(Stdio::null()).spawn().unwrap();
    for message in [
        json!({ "id": 1, "method": "initialize", "params": { "clientInfo": { "name": "test", "version": "1" } } }),
        json!({ "method": "initialized" }),
        json!({ "id": 2, "method": "hooks/list", "params": { "cwds": [root(project)] } }),
    ] {
        writeln!(codex.stdin.as_ref().unwrap(), "{message}").unwrap();
    }
    let lines = BufReader::new(codex.stdout.take().unwrap()).lines();
    let mut answers = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let answer = answers.find(|answer| answer["id"] == 2).unwrap();
    codex.wait().unwrap();
    for hook in answer["result"]["data"][0]["hooks"].as_array().unwrap() {
        assert_eq!(hook["trustStatus"], "untrusted");
        let trust =
            format!("[hooks.state.{}]\ntrusted_hash = {}\n", hook["key"], hook["currentHash"]);
        world.home.append(".codex/config.toml", &trust);
    }
}

pub const GEMINI_CLI: Driver = Driver {
    id: "gemini-cli",
    name: "Gemini CLI",
    asks: "gemini -m gemini-2.5-pro --yolo -p",
    ships: "gemini -m gemini-2.5-pro -p '/kit-ship boxes today'",
    skill: "<name>plan</name>",
    agent: "- kit-helper -> Helps.",
    shell: |line| call("run_shell_command", json!({ "command": line })),
    write: |path| call("write_file", json!({ "file_path": path, "content": "x\n" })),
    server_tool: "mcp_tools_touch",
    delegate: Some(|name| {
        call("invoke_agent", json!({ "agent_name": format!("kit-{name}"), "prompt": "Go" }))
    }),
    set_up: |world, project, _| {
        let settings = json!({
            "security": { "auth": { "selectedType": "gemini-api-key" } },
            "privacy": { "usageStatisticsEnabled": false },
        });
        world.home.write(".gemini/settings.json", settings.to_string());
        let trust = json!({ root(project): "TRUST_FOLDER" });
        world.home.write(".gemini/trustedFolders.json", trust.to_string());
    },
    waits_for: Some("the agent `kit-critic`"),
    approve: |world, project| {
        let agents = project.files(".gemini/agents/").into_iter();
        let digest = |(file, text): (String, Vec<u8>)| {
            (file.replace(".md", ""), hex::encode(Sha256::digest(text)))
        };
        let seen = json!({ root(project): agents.map(digest).collect::<Value>() });
        world.home.write(".gemini/acknowledgments/agents.json", seen.to_string());
    },
};

pub const OPENCODE: Driver = Driver {
    id: "opencode",
    name: "OpenCode",
    asks: "opencode run",
    ships: "opencode run --command kit-ship boxes today",
    skill: "<name>plan</name>",
    agent: "- kit-helper: Helps.",
    shell: |line| call("bash", json!({ "command": line, "description": "Runs it" })),
    write: |path| call("write", json!({ "filePath": path, "content": "x\n" })),
    server_tool: "tools_touch",
    delegate: Some(|name| {
        call(
            "task",
            json!({ "subagent_type": format!("kit-{name}"), "description": "Go", "prompt": "Go" }),
        )
    }),
    set_up: |world, _, model| {
        let options = json!({ "baseURL": format!("{model}/v1"), "apiKey": "none" });
        let provider = json!({ "npm": "@ai-sdk/openai-compatible", "options": options, "models": { "m": {} } });
        let config = json!({ "model": "ours/m", "provider": { "ours": provider } });
        world.home.write(".config/opencode/opencode.json", config.to_string());
    },
    waits_for: None,
    approve: |_, _| {},
};

pub const COPILOT_CLI: Driver = Driver {
    id: "github-copilot",
    name: "Copilot CLI",
    asks: "copilot --allow-all -p",
    ships: "copilot -p '/kit:ship boxes today'",
    skill: "<name>plan</name>",
    agent: "**kit:helper**: Helps.",
    shell: |line| call("bash", json!({ "command": line, "description": "Runs it" })),
    write: |path| call("create", json!({ "path": path, "file_text": "x\n" })),
    server_tool: "tools-touch",
    delegate: Some(|name| {
        call(
            "task",
            json!({ "agent_type": format!("kit:{name}"), "name": name, "description": "Go", "prompt": "Go", "mode": "sync" }),
        )
    }),
    set_up: |world, project, _| {
        let trust = json!({ "trustedFolders": [root(project)] });
        world.home.write(".copilot/config.json", trust.to_string());
    },
    waits_for: None,
    approve: |_, _| {},
};
