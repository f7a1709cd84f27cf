use super::*;

const USER_SKILLS: &str = "${XDG_CONFIG_HOME:-~/.config}/devin/skills";
pub const USER_MCP: &str = "<config>/devin/mcp_config.json";

pub const HOST: Host = Host {
    project_mcp: &[(DIALECT, &[".devin/mcp_config.json"])],
    user_mcp: &[(DIALECT, &[USER_MCP])],
    ..Host::new("devin", "Devin for Terminal", ".devin/skills", USER_SKILLS)
};

/// It finds out by itself whether a server speaks the older transport.
pub const DIALECT: Dialect = &Spelling {
    reference: "${env:NAME}",
    http: |it| Ok(json!({ "url": it.url, "headers": it.headers })),
    ..Spelling::new("devin")
};
