//! A plugin's servers as pieces: started as a host would start them, with all that the plugin counts on.

use serde_json::{Value, json};

use crate::formats::{codex_servers, with_kit};
use crate::support::{Project, World};

/// What the program of an entry of Codex's prints.
fn start(project: &Project, entry: &Value) -> String {
    assert_eq!(entry["command"], "skillpm");
    let args = entry["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap());
    let output = project.command("").args(args).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    String::from_utf8(output.stdout).unwrap().replace(project.path.to_str().unwrap(), "APP")
}

#[test]
fn defaults_settings_and_the_data_folder_reach_a_server_and_a_skill() {
    let world = World::new();
    let args = [
        "${CLAUDE_PLUGIN_ROOT}/go.sh",
        "${PORT:-80}",
        "${user_config.zone}",
        "${CLAUDE_PLUGIN_DATA}",
    ];
    let skill = "Run `tally now` in ${user_config.zone}, into ${CLAUDE_PLUGIN_DATA}.";
    let files = json!({
        ".claude-plugin/plugin.json": { "name": "kit", "userConfig": { "zone": { "default": "eu" } } },
        ".mcp.json": {
            "s": { "command": "sh", "args": args, "env": { "MODE": "${MODE:-fast}" } },
            "plain": { "command": "serve", "args": ["${PORT:-80}"] },
            "web": { "type": "http", "url": "${SITE:-https://example.com}/mcp" },
        },
        "go.sh": "test -d \"$3\" && echo \"$* $MODE\"\n", "bin/tally": "true\n",
        "skills/count/SKILL.md": crate::support::skill("count", "", skill),
    });
    let project = with_kit(&world, "codex gemini-cli", files);
    project.ok("add --plugin ./kit").omits("needs `").omits("goes without");
    let servers = codex_servers(&project.read(".codex/config.toml"));
    assert_eq!(start(&project, &servers["s"]), "80 eu APP/.skillpm/data/kit fast\n");
    project.write(".env", "CLAUDE_PLUGIN_OPTION_ZONE=us\nMODE=slow\n");
    let exported = project.with_env("PORT", "81");
    assert_eq!(start(&exported, &servers["s"]), "81 us APP/.skillpm/data/kit slow\n");

    assert_eq!(servers["web"]["url"], "https://example.com/mcp");
    let for_gemini = &project.json(".gemini/settings.json")["mcpServers"];
    assert_eq!(for_gemini["plain"]["args"], json!(["${PORT:-80}"]));
    assert_eq!(for_gemini["web"]["url"], "${SITE:-https://example.com}/mcp");

    project.sync();
    let piece = project.read(".agents/skills/count/SKILL.md");
    assert!(
        piece.contains("in ${CLAUDE_PLUGIN_OPTION_ZONE:-eu}, into .skillpm/data/kit."),
        "{piece}"
    );
    assert!(piece.contains("`.agents/plugins/kit/bin/tally`"), "{piece}");
}

#[test]
fn a_standard_plugins_server_starts_in_its_folder_and_knows_both_of_its_own() {
    let world = World::new();
    let schema = |kind| format!("https://agent-plugins.org/schemas/1.0.0/{kind}.schema.json");
    let server = json!({ "type": "stdio", "command": "sh", "args": ["./go.sh"] });
    let files = json!({
        "plugin.json": { "$schema": schema("plugin"), "name": "kit" },
        "mcp.json": { "$schema": schema("mcp"), "mcpServers": { "s": server } },
        "go.sh": "test -d \"$PLUGIN_DATA\" && echo $(pwd -P) $PLUGIN_ROOT\n",
    });
    let project = with_kit(&world, "codex", files);
    project.settles("add --plugin ./kit").omits("needs `");
    let servers = codex_servers(&project.read(".codex/config.toml"));
    assert_eq!(start(&project, &servers["s"]), "APP/.agents/plugins/kit APP/.agents/plugins/kit\n");
}

#[test]
fn a_users_own_plugin_starts_its_server_in_the_hosts_project() {
    let world = World::new();
    let server = json!({ "command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/go.sh", "${CLAUDE_PROJECT_DIR}/a"] });
    let files = json!({
        ".claude-plugin/plugin.json": { "name": "kit" }, ".mcp.json": { "s": server },
        "go.sh": "echo $(pwd -P) $1 $CLAUDE_PROJECT_DIR\n",
    });
    let project = with_kit(&world, "codex", files);
    project.ok("add -g --plugin ./kit --host codex");
    let config = std::fs::read_to_string(project.home.join(".codex/config.toml")).unwrap();
    assert_eq!(start(&project, &codex_servers(&config)["s"]), "APP APP/a APP\n");
}

#[test]
fn a_server_that_cannot_start_is_named() {
    let world = World::new();
    let server = json!({ "command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/dist/main.js"] });
    let files =
        json!({ ".claude-plugin/plugin.json": { "name": "kit" }, ".mcp.json": { "s": server } });
    let project = with_kit(&world, "claude-code", files);
    let missing = "the server `s` runs `dist/main.js`, which is not there";
    project.settles("add --plugin ./kit").says(missing);
    project.run("doctor").says(missing);
    project.append("skills.toml", "\n[mcp.workspace]\ncommand = 'serve'\n");
    project.sync().says("Claude Code never starts a server called `workspace`");
}
