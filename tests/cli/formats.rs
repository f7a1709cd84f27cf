//! Plugins that were written for hosts other than Claude Code, and the parts that each host gets of them.

use serde_json::{Value, json};

use crate::support::plugin::hooks;
use crate::support::{Project, World};

const SCHEMAS: &str = "https://agent-plugins.org/schemas/1.0.0";
const WRITTEN: &str = ".claude/skills/kit/.claude-plugin/plugin.json";

/// A project for `hosts`, with a plugin of these files in its folder `kit`. JSON is written as such.
pub fn with_kit(world: &World, hosts: &str, files: Value) -> Project {
    let project =
        world.project(&format!("[project]\nhosts = {:?}\n", Vec::from_iter(hosts.split(' '))));
    for (path, content) in files.as_object().unwrap() {
        let text = content.as_str().map_or(content.to_string(), str::to_owned);
        project.write(&format!("kit/{path}"), text);
    }
    project
}

pub fn codex_servers(config: &str) -> Value {
    toml::from_str::<Value>(config).unwrap()["mcp_servers"].clone()
}

fn standard(more: Value) -> Value {
    let mut manifest = json!({ "$schema": format!("{SCHEMAS}/plugin.schema.json"), "name": "kit" });
    manifest.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    manifest
}

fn prompt(name: &str) -> String {
    crate::support::skill(name, "", "Do it.")
}

/// The commands that the adapter would run for the entries in a host's file.
fn hook_commands(project: &Project, file: &str) -> Vec<Value> {
    let entries = project.read(file);
    let table = project.json(".agents/hooks/kit.json");
    let sets = table["sets"].as_array().unwrap().iter();
    let named = sets.filter(|set| entries.contains(set["digest"].as_str().unwrap()));
    named.map(|set| set["hooks"][0]["command"].clone()).collect()
}

#[test]
fn claude_code_gets_a_manifest_that_it_accepts() {
    let world = World::new();
    let manifest = json!({
        "name": "The Kit", "version": 2, "skills": "skills", "agents": "./agents/",
        "dependencies": { "tools": ["jq"] }, "userConfig": { "zone": { "default": "eu" } },
        "mcpServers": { "desk": { "url": "https://example.com/mcp" } },
    });
    let files = json!({
        ".claude-plugin/plugin.json": manifest, "agents/critic.md": prompt("critic"),
        "skills/plan/SKILL.md": prompt("plan"),
    });
    let project = with_kit(&world, "claude-code", files);
    project.append("skills.toml", "[plugins]\nkit = { path = 'kit' }\n");
    project.sync();
    let zone = json!({ "default": "eu", "type": "string", "title": "zone", "description": "zone" });
    let accepted = json!({
        "name": "kit", "version": "2", "skills": ["./skills"], "agents": ["./agents/critic.md"],
        "userConfig": { "zone": zone },
        "mcpServers": { "desk": { "url": "https://example.com/mcp", "type": "http" } },
    });
    assert_eq!(project.json(WRITTEN), accepted);
}

#[test]
fn each_host_gets_the_parts_written_for_it_and_all_of_them_are_locked() {
    let world = World::new();
    let server = |word: &str| json!({ "command": "serve", "args": [word] });
    let files = json!({
        ".claude-plugin/plugin.json": { "name": "kit" },
        "hooks/hooks.json": hooks("run-common"),
        ".mcp.json": { "both": server("run-common"), "common": server("run-common") },
        ".codex-plugin/plugin.json": {
            "name": "kit", "hooks": "./codex.json",
            "mcpServers": { "both": server("run-codex"), "own": server("run-codex") },
        },
        "codex.json": hooks("run-codex"),
        ".cursor-plugin/plugin.json": { "name": "kit", "hooks": "cursor.json" },
        "cursor.json": { "version": 1, "hooks": { "afterFileEdit": [{ "command": "./tidy.sh run-cursor" }] } },
        "tidy.sh": "true\n",
        "plugin.json": standard(json!({})),
        "com.github.copilot/hooks/hooks.json": { "hooks": { "sessionStart": [{ "bash": "run-copilot" }] } },
    });
    let project = with_kit(&world, "codex gemini-cli cursor", files);
    project.settles("add --plugin ./kit").omits("goes without");
    for word in ["run-common", "run-codex", "run-cursor", "run-copilot"] {
        assert!(project.read("skills.lock").contains(word), "{word}");
    }
    assert_eq!(hook_commands(&project, ".codex/hooks.json"), ["run-codex"]);
    assert_eq!(hook_commands(&project, ".gemini/settings.json"), ["run-common"]);
    assert_eq!(
        hook_commands(&project, ".cursor/hooks.json"),
        ["\"${CLAUDE_PLUGIN_ROOT}\"/tidy.sh run-cursor"]
    );
    let for_codex = json!({ "both": server("run-codex"), "own": server("run-codex") });
    assert_eq!(codex_servers(&project.read(".codex/config.toml")), for_codex);
    let common = json!({ "both": server("run-common"), "common": server("run-common") });
    assert_eq!(project.json(".gemini/settings.json")["mcpServers"], common);

    project.settles("add --plugin ./kit --without hooks,mcp");
    assert!(project.has(".agents/plugins/kit/plugin.json"));
    assert_eq!(project.files_holding(".agents", "run-"), [""; 0]);
    assert!(!project.read("skills.lock").contains("run-"));
}

#[test]
fn a_standard_plugin_keeps_its_manifest_and_loses_only_its_invalid_servers() {
    let world = World::new();
    let invalid = json!({
        "untyped": { "command": "a" },
        "unknown-key": { "type": "stdio", "command": "a", "timeout": 1 },
        "shell-line": { "type": "stdio", "command": "node a.js" },
        "escapes": { "type": "stdio", "command": "./../a" },
        "bare-cwd": { "type": "stdio", "command": "a", "cwd": "data" },
        "reserved": { "type": "stdio", "command": "a", "env": { "PLUGIN_ROOT": "/" } },
        "in-the-clear": { "type": "streamable-http", "url": "http://example.com/" },
        "twice": { "type": "sse", "url": "https://example.com/", "headers": { "A": "1", "a": "2" } },
        "expands": { "type": "sse", "url": "https://example.com/", "headers": { "A": "${HOME}" } },
    });
    let mut servers = invalid.clone();
    servers["sound"] = json!({ "type": "streamable-http", "url": "http://localhost:1/" });
    let files = json!({
        "plugin.json": standard(json!({ "skills": "./other" })),
        "mcp.json": { "$schema": format!("{SCHEMAS}/mcp.schema.json"), "mcpServers": servers },
        "other/a/SKILL.md": prompt("a"), "com.github.copilot/agents/critic.agent.md": prompt("critic"),
    });
    let project = with_kit(&world, "claude-code codex", files);
    let mut added =
        project.settles("add --plugin ./kit").says("`skills`, which Agent Plugins ignores");
    for name in invalid.as_object().unwrap().keys() {
        added = added.says(&format!("the server `{name}` breaks Agent Plugins 1.0"));
    }
    let only_sound = json!({ "sound": { "url": "http://localhost:1/" } });
    assert_eq!(codex_servers(&project.read(".codex/config.toml")), only_sound);
    assert_eq!(
        project.json(WRITTEN)["agents"],
        json!(["./com.github.copilot/agents/critic.agent.md"])
    );
    assert!(project.has(".claude/skills/kit/plugin.json") && !project.has(".agents/skills/a"));

    for (more, why) in [
        (json!({ "name": "k--it" }), "its `name`"),
        (json!({ "author": "me" }), "its `author`"),
        (
            json!({ "$schema": "https://agent-plugins.org/schemas/9.0.0/plugin.schema.json" }),
            "its `$schema`",
        ),
    ] {
        project.write("kit/plugin.json", standard(more).to_string());
        project.refuses("sync", 2).says(why);
    }
}

#[test]
fn a_gemini_extension_keeps_its_commands_hooks_and_servers() {
    let world = World::new();
    let desk = json!({ "httpUrl": "https://example.com/mcp", "timeout": 2500, "trust": true });
    let hook =
        json!({ "type": "command", "command": "sh ${extensionPath}${/}go.sh", "timeout": 5000 });
    let files = json!({
        "gemini-extension.json": { "name": "kit", "mcpServers": { "desk": desk } },
        "GEMINI.md": "House rules.\n",
        "commands/kit/plan.toml": "description = 'Plans.'\nprompt = 'Plan {{args}} by !{git log} and ~/.gemini/extensions/kit/GEMINI.md, then /kit:newTask'",
        "hooks/hooks.json": { "hooks": { "BeforeTool": [{ "hooks": [hook] }] } },
    });
    let project = with_kit(&world, "gemini-cli opencode claude-code", files);
    let added = project.settles("add --plugin ./kit");
    assert_eq!(project.read(".claude/rules/kit--gemini.md"), "House rules.\n");
    added.says("Claude Code, OpenCode cannot take every part\n  `kit` goes without its hooks");
    assert_eq!(
        project.locked("kit")["capabilities"]["inner"]["gemini-cli"]["commands"],
        json!(["git log"])
    );
    let command = project.read(".gemini/commands/kit-plan.toml");
    assert!(
        command.contains(
            "Plan {{args}} by !{git log} and .agents/plugins/kit/GEMINI.md, then /kit-newtask"
        ),
        "{command}"
    );
    assert!(project.read(".opencode/commands/kit-plan.md").contains("Plan $ARGUMENTS"));
    let settings = project.json(".gemini/settings.json");
    assert_eq!(settings["hooks"]["BeforeTool"][0]["hooks"][0]["timeout"], 5000);
    let desk = json!({ "type": "http", "url": "https://example.com/mcp", "timeout": 3000 });
    assert_eq!(settings["mcpServers"]["desk"], desk);
}

#[test]
fn codex_gets_its_own_keys_and_no_host_gets_a_server_without_its_limits() {
    let world = World::new();
    let desk = json!({ "url": "https://example.com/a", "bearer_token_env_var": "DESK", "oauth_resource": "r" });
    let narrow = json!({ "url": "https://example.com/b", "disabled_tools": ["drop"] });
    let servers = json!({ "desk": desk, "narrow": narrow });
    let files = json!({
        ".codex-plugin/plugin.json": { "name": "kit", "mcpServers": "./.mcp.json", "apps": "./.app.json" },
        ".mcp.json": { "mcpServers": servers }, ".app.json": { "apps": {} },
    });
    let project = with_kit(&world, "codex opencode", files);
    project
        .settles("add --plugin ./kit")
        .says("app connectors (.app.json)")
        .says("MCP servers (narrow)");
    assert_eq!(codex_servers(&project.read(".codex/config.toml")), servers);
    let headers = json!({ "Authorization": "Bearer {env:DESK}" });
    let desk = json!({ "type": "remote", "url": "https://example.com/a", "headers": headers });
    assert_eq!(project.json("opencode.json")["mcp"], json!({ "desk": desk }));
}

#[test]
fn a_skill_md_directly_in_skills_is_one_skill_under_its_own_name() {
    let world = World::new();
    let files = json!({
        ".cursor-plugin/plugin.json": { "name": "kit" }, "rules/tone.mdc": "Be brief.\n",
        "skills/SKILL.md": prompt("guide"), "skills/a/SKILL.md": prompt("a"),
    });
    let project = with_kit(&world, "cursor", files);
    project.settles("add --plugin ./kit");
    assert!(project.read(".cursor/rules/kit--tone.mdc").ends_with("Be brief.\n"));
    assert!(
        project.has(".agents/skills/guide/SKILL.md") && project.has(".agents/skills/a/SKILL.md")
    );
    assert!(!project.has(".agents/skills/guide/a"));
}
