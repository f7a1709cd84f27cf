//! A plugin with one of each part, in each real host. What counts is what the host sent to its model,
//! and the marks that the hook and the server left.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::plugin::hooks;
use crate::support::server::Response;
use crate::support::{Project, Server, World};
use crate::{quiet_project, run};

const FIVE: &str = "'claude-code', 'codex', 'gemini-cli', 'opencode', 'github-copilot'";

/// Copilot CLI reads a hook's context from another place than the others do.
const HOOK: &str = r#"
import { writeFileSync } from "node:fs";
writeFileSync(process.argv[2], process.env.CLAUDE_PLUGIN_ROOT);
const context = { additionalContext: "The hook has spoken." };
const nested = { hookSpecificOutput: { hookEventName: "SessionStart", ...context } };
console.log(JSON.stringify(process.env.COPILOT_CLI ? context : nested));
"#;

type Approve = fn(&World, &Project);

struct Agent {
    host: &'static str,
    /// Sends its model one prompt.
    asks: &'static str,
    /// How its requests name the skill and the agent.
    skill: &'static str,
    agent: &'static str,
    /// A line that uses the command, and what the model is then sent.
    command: Option<(&'static str, &'static str)>,
    /// The folder that its hook runs from, if it takes hooks.
    hook_root: Option<&'static str>,
    /// What `doctor` says that it goes without.
    lacks: Option<&'static str>,
    /// Points it at the model's address, and trusts the project's folder.
    set_up: fn(&World, &Project, &str),
    /// What it asks about beyond the folder, in `doctor`'s words, and how a user agrees.
    approval: Option<(&'static str, Approve)>,
}

struct Trial {
    world: World,
    project: Project,
    model: Server,
}

impl Trial {
    fn new(agent: &Agent) -> Self {
        // The request is all that matters, and a refusal ends each host's run at once.
        let refusal = json!({ "error": { "code": 400, "message": "Enough." } }).to_string();
        let model = Server::new(move |_| {
            Response::new(400, refusal.clone()).header("Content-Type", "application/json")
        });
        let world = World::new();
        let (repo, mark) = (world.repo("o/kit"), |name| world.root.join(name));
        let args = json!(["${CLAUDE_PLUGIN_ROOT}/server.mjs", mark("served")]);
        let servers = json!({ "mcpServers": { "tools": { "command": "node", "args": args } } });
        let hook = format!(
            "node \"${{CLAUDE_PLUGIN_ROOT}}/hooks/start.mjs\" {}",
            mark("hooked").display()
        );
        repo.kit(".").write("server.mjs", include_str!("server.mjs"));
        repo.write(".mcp.json", servers.to_string()).write("hooks/start.mjs", HOOK);
        repo.write("hooks/hooks.json", hooks(&hook).replace("\"timeout\":5", "\"timeout\":60"))
            .commit();

        let project = quiet_project(&world, FIVE)
            .with_env("ANTHROPIC_BASE_URL", &model.url)
            .with_env("ANTHROPIC_API_KEY", "none")
            .with_env("GOOGLE_GEMINI_BASE_URL", &model.url)
            .with_env("GEMINI_API_KEY", "none")
            .with_env("COPILOT_PROVIDER_BASE_URL", format!("{}/v1", model.url));
        // Only in a git repository does Codex run, and Copilot CLI read the project's settings.
        project.commit();
        project.settles("add --plugin o/kit");
        (agent.set_up)(&world, &project, &model.url);
        Self { world, project, model }
    }

    /// The longest request that the model got. Some hosts also ask it for a title.
    fn request_for(&self, line: &str) -> String {
        let said = run(&self.project, line);
        let bodies = self.model.take_log().into_iter().map(|(request, _)| request.body);
        let longest = bodies.max_by_key(Vec::len).unwrap_or_else(|| panic!("no request: {said}"));
        String::from_utf8(longest).unwrap()
    }

    /// What the hook or the server wrote since this was last asked.
    fn take_mark(&self, name: &str) -> Option<String> {
        let mark = std::fs::read_to_string(self.world.root.join(name)).ok()?;
        self.world.root.remove(name);
        Some(mark)
    }

    fn assert_has_skill_agent_and_server(&self, agent: &Agent, request: &str) {
        assert_eq!(request.matches(agent.skill).count(), 1, "the skill: {request}");
        assert!(request.matches("About plan.").count() <= 1, "the skill, twice: {request}");
        assert!(request.contains(agent.agent), "the agent: {request}");
        assert!(self.take_mark("served").is_some(), "the server: {request}");
    }
}

fn loads_each_part(agent: &Agent) {
    let trial = Trial::new(agent);
    let Trial { world, project, .. } = &trial;
    if let Some((waiting, approve)) = agent.approval {
        project.ok("doctor").says(waiting);
        approve(world, project);
        project.ok("doctor").omits(waiting);
    }

    // With all five hosts in the project, each can also see the others' copies.
    let request = trial.request_for(agent.asks);
    trial.assert_has_skill_agent_and_server(agent, &request);
    let root = agent.hook_root.map(|root| project.join(root).display().to_string());
    assert_eq!(trial.take_mark("hooked"), root);
    assert_eq!(request.matches("The hook has spoken.").count(), usize::from(root.is_some()));
    assert_eq!(project.ok("sync --check").stdout, "");

    project.replace("skills.toml", FIVE, &format!("'{}'", agent.host));
    project.sync();
    let doctor = project.ok("doctor").omits("until you approve");
    match agent.lacks {
        Some(parts) => doctor.says(&format!("`kit` goes without its {parts}\n")),
        None => doctor.omits("goes without"),
    };

    // Gemini CLI expands no command once a hook has spoken, so the command is tried in this run.
    project.settles("add --plugin o/kit --without hooks");
    let request = trial.request_for(agent.command.map_or(agent.asks, |(line, _)| line));
    trial.assert_has_skill_agent_and_server(agent, &request);
    assert_eq!(trial.take_mark("hooked"), None);
    match agent.command {
        Some((_, sent)) => assert!(request.contains(sent), "the command: {request}"),
        None => assert!(!request.contains("Ships it."), "it has commands after all: {request}"),
    }
}

fn root(project: &Project) -> &str {
    project.path.to_str().unwrap()
}

#[test]
fn claude_code() {
    loads_each_part(&Agent {
        host: "claude-code",
        asks: "claude -p hi",
        skill: "- kit:plan: About plan.",
        agent: "- kit:critic: Finds faults.",
        command: Some(("claude -p '/kit:ship today'", "Ship today.")),
        hook_root: Some(".claude/skills/kit"),
        lacks: None,
        set_up: |world, project, _| {
            let state =
                json!({ "projects": { root(project): { "hasTrustDialogAccepted": true } } });
            world.home.write(".claude.json", state.to_string());
        },
        approval: Some(("will not start plugin:kit:tools until", |_, project| {
            assert!(run(project, "claude mcp list").contains("Pending approval"));
            let approval = json!({ "enabledMcpjsonServers": ["plugin:kit:tools"] });
            project.write(".claude/settings.local.json", approval.to_string());
            let listing = run(project, "claude mcp list");
            assert_eq!(listing.matches("Connected").count(), 1, "{listing}");
            std::fs::remove_file(project.join("../served")).unwrap();
        })),
    });
}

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

#[test]
fn codex() {
    loads_each_part(&Agent {
        host: "codex",
        asks: "codex exec hi",
        skill: "- plan: ",
        agent: r"kit-critic: {\nFinds faults.",
        command: None,
        hook_root: Some(".agents/plugins/kit"),
        lacks: Some("1 command, agents' limits on tools (critic)"),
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
        approval: Some(("a SessionStart hook", trust_codex_hooks)),
    });
}

#[test]
fn gemini_cli() {
    loads_each_part(&Agent {
        host: "gemini-cli",
        asks: "gemini -m gemini-2.5-flash -p hi",
        skill: "<name>plan</name>",
        agent: "- kit-critic -> Finds faults.",
        command: Some(("gemini -m gemini-2.5-flash -p '/kit-ship today'", "Ship today.")),
        hook_root: Some(".agents/plugins/kit"),
        lacks: Some("agents' limits on tools (critic)"),
        set_up: |world, project, _| {
            let settings = json!({
                "security": { "auth": { "selectedType": "gemini-api-key" } },
                "privacy": { "usageStatisticsEnabled": false },
            });
            world.home.write(".gemini/settings.json", settings.to_string());
            let trust = json!({ root(project): "TRUST_FOLDER" });
            world.home.write(".gemini/trustedFolders.json", trust.to_string());
        },
        approval: Some(("the agent `kit-critic`", |world, project| {
            let digest = hex::encode(Sha256::digest(project.read(".gemini/agents/kit-critic.md")));
            let seen = json!({ root(project): { "kit-critic": digest } });
            world.home.write(".gemini/acknowledgments/agents.json", seen.to_string());
        })),
    });
}

#[test]
fn opencode() {
    loads_each_part(&Agent {
        host: "opencode",
        asks: "opencode run hi",
        skill: "<name>plan</name>",
        agent: "- kit-critic: Finds faults.",
        command: Some(("opencode run --command kit-ship today", "Ship today.")),
        hook_root: None,
        lacks: Some("hooks (SessionStart), agents' limits on tools (critic)"),
        set_up: |world, _, model| {
            let options = json!({ "baseURL": format!("{model}/v1"), "apiKey": "none" });
            let provider = json!({ "npm": "@ai-sdk/openai-compatible", "options": options, "models": { "m": {} } });
            let config = json!({ "model": "ours/m", "provider": { "ours": provider } });
            world.home.write(".config/opencode/opencode.json", config.to_string());
        },
        approval: None,
    });
}

#[test]
fn copilot_cli() {
    loads_each_part(&Agent {
        host: "github-copilot",
        asks: "copilot -p hi",
        skill: "<name>plan</name>",
        agent: "**kit:critic**: Finds faults.",
        // It offers a command to its model as a skill.
        command: Some(("copilot -p hi", "<name>ship</name>")),
        hook_root: Some(".agents/plugins/kit"),
        lacks: None,
        set_up: |world, project, _| {
            let trust = json!({ "trustedFolders": [root(project)] });
            world.home.write(".copilot/config.json", trust.to_string());
        },
        approval: None,
    });
}
