use super::*;

const USER_SKILLS: &str = "${SKILLS_DIR:-${OPENAGENTD_CONFIG_DIR:-~/.config/openagentd}/skills}";

pub const HOST: Host = Host {
    loads: &[".openagentd/skills", ".opencode/skills", USER_SKILLS, "~/.config/opencode/skills"],
    habits: Habits { groups: 1, ..Habits::USUAL },
    user_mcp: &[(DIALECT, &["${OPENAGENTD_CONFIG_DIR:-~/.config/openagentd}/mcp.json"])],
    ..Host::new("openagentd", "OpenAgentd", ".openagentd/skills", USER_SKILLS)
};

const DIALECT: Dialect = &Spelling {
    syntax: Syntax::StrictJson,
    key: "servers",
    allows_name: |name| name.starts_with(char::is_alphabetic) && !name.contains('.'),
    expands_everywhere: false,
    environment: Environment::Bare,
    has_sse: false,
    stdio: |it| json!({ "transport": "stdio", "command": it.command, "args": it.args, "env": it.env }),
    http: |it| Ok(json!({ "transport": "http", "url": it.url, "headers": it.headers })),
    ..Spelling::new("openagentd")
};
