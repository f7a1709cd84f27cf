use super::*;

const USER_SKILLS: &str = "${CLAUDE_CONFIG_DIR:-~/.claude}/skills";
const STATE: &str = "${CLAUDE_CONFIG_DIR:-~}/.claude.json";

pub const HOST: Host = Host {
    alias: "claude",
    program: "claude",
    traces: &[".claude", "CLAUDE.md"],
    loads: &[USER_SKILLS, ".claude/skills"],
    habits: Habits { loads_hidden: true, ..Habits::USUAL },
    plugins: PluginSupport::Whole,
    refuses: &[NoDescription],
    project_mcp: &[(DIALECT, &[".mcp.json"])],
    user_mcp: &[(DIALECT, &[STATE])],
    http_secrets: HttpSecrets::HeadersHelper,
    trusts: |root| {
        let state = settings(root, STATE);
        root.ancestors().any(|dir| project(&state, dir)["hasTrustDialogAccepted"] == true)
    },
    keep_unapproved,
    ..Host::new("claude-code", "Claude Code", ".claude/skills", USER_SKILLS)
};

pub const DIALECT: Dialect = &Spelling {
    syntax: Syntax::StrictJson,
    environment: Environment::Whole,
    timeouts: &[("timeout", 1000)],
    http: |Http { transport, url, headers, helper, .. }| {
        Ok(json!({ "type": transport, "url": url, "headers": headers, "headersHelper": helper }))
    },
    ..Spelling::new("claude")
};

fn project<'a>(state: &'a Value, dir: &Path) -> &'a Value {
    &state["projects"][dir.to_string_lossy().replace('\\', "/")]
}

fn keep_unapproved(root: &Path, servers: &mut Vec<&str>) {
    for layer in [
        project(&settings(root, STATE), root),
        &settings(root, ".claude/settings.local.json"),
        &settings(root, ".claude/settings.json"),
        &settings(root, "${CLAUDE_CONFIG_DIR:-~/.claude}/settings.json"),
    ] {
        let enables_all = layer["enableAllProjectMcpServers"] == true;
        servers.retain(|name| !enables_all && !lists(&layer["enabledMcpjsonServers"], name));
    }
}
