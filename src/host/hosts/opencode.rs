use super::*;

const USER_SKILLS: &str = "${XDG_CONFIG_HOME:-~/.config}/opencode/skills";

#[rustfmt::skip]
pub const HOST: Host = Host {
    traces: &[".opencode", "opencode.json", "opencode.jsonc"],
    loads: &[
        "~/.opencode/skills", ".opencode/skills", ".opencode/skill", "${OPENCODE_CONFIG_DIR}/skills",
        USER_SKILLS, ".agents/skills", "~/.agents/skills", ".claude/skills", "~/.claude/skills",
    ],
    habits: Habits { loads_hidden: true, ..Habits::RECURSIVE },
    plugins: PluginSupport::Pieces { agents: Some(&AGENTS), commands: Some(&COMMANDS), hooks: None },
    refuses: &[NoName],
    project_mcp: &[(DIALECT, &["opencode.json", "opencode.jsonc", ".opencode/opencode.json"])],
    user_mcp: &[(DIALECT, &[
        "${XDG_CONFIG_HOME:-~/.config}/opencode/opencode.json",
        "${XDG_CONFIG_HOME:-~/.config}/opencode/opencode.jsonc",
    ])],
    ..Host::new("opencode", "OpenCode", ".agents/skills", USER_SKILLS)
};

/// OpenCode 2 has its servers under `mcp.servers`, beside `mcp.timeout`.
const DIALECT: Dialect = &Spelling {
    key: "mcp",
    inner_key: Some("servers"),
    allows_name: |name| !matches!(name, "servers" | "timeout"),
    reference: "{env:NAME}",
    environment: Environment::Whole,
    has_cwd: true,
    timeouts: &[("timeout", 1000)],
    stdio: |it| {
        let command = [std::slice::from_ref(it.command), it.args].concat();
        json!({ "type": "local", "command": command, "environment": it.env })
    },
    http: |it| Ok(json!({ "type": "remote", "url": it.url, "headers": it.headers })),
    ..Spelling::new("opencode")
};

const AGENTS: PromptPlace = PromptPlace {
    files: [".opencode/agents/*.md", "${XDG_CONFIG_HOME:-~/.config}/opencode/agents/*.md"],
    spell: |it| it.markdown("mode: subagent\n"),
};

const COMMANDS: PromptPlace = PromptPlace {
    files: [".opencode/commands/*.md", "${XDG_CONFIG_HOME:-~/.config}/opencode/commands/*.md"],
    spell: |it| it.markdown(""),
};
