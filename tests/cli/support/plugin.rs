//! A plugin with one of each part.

use super::Dir;

impl Dir {
    /// Writes a plugin with only a manifest, which has `more` keys.
    pub fn bare_plugin(&self, folder: &str, name: &str, more: &str) -> &Self {
        self.write(
            &format!("{folder}/.claude-plugin/plugin.json"),
            format!(r#"{{"name": "{name}"{more}}}"#),
        )
    }

    /// Writes the plugin `kit`: a skill, an agent, a command, a hook and a server.
    pub fn kit(&self, folder: &str) -> &Self {
        let kit = self.dir(folder);
        kit.bare_plugin(".", "kit", r#", "version": "1.0.0", "description": "A kit.""#);
        kit.skill(
            "skills/plan",
            "",
            "Run ${CLAUDE_PLUGIN_ROOT}/hooks/start, and read [this](../../notes/style.md).",
        );
        kit.write("notes/style.md", "Be brief.\n");
        kit.write("agents/critic.md", "---\nname: critic\ndescription: Finds faults.\ntools: Read, Grep\ncolor: red\n---\nFind faults.\n");
        kit.write(
            "commands/ship.md",
            "---\ndescription: Ships it.\nallowed-tools: Bash\n---\nShip $ARGUMENTS.\n",
        );
        kit.write("hooks/start", "echo started\n");
        kit.write("hooks/hooks.json", hooks("sh ${CLAUDE_PLUGIN_ROOT}/hooks/start"));
        kit.write(".mcp.json", r#"{"mcpServers": {"tools": {"command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/server.mjs"]}}}"#);
        kit.write("server.mjs", "// A server.\n");
        self
    }

    /// Writes a marketplace with these entries.
    pub fn marketplace(&self, entries: serde_json::Value) -> &Self {
        let market = serde_json::json!({ "name": "market", "plugins": entries });
        self.write(".claude-plugin/marketplace.json", market.to_string())
    }
}

/// A `hooks.json` that runs `command` when a session starts.
pub fn hooks(command: &str) -> String {
    let hook = serde_json::json!({ "type": "command", "command": command, "timeout": 5 });
    serde_json::json!({ "hooks": { "SessionStart": [{ "matcher": "startup|clear", "hooks": [hook] }] } }).to_string()
}
