use super::*;

#[rustfmt::skip]
pub const HOST: Host = Host {
    user_mcp: &[(DIALECT, &["~/.codeium/windsurf/mcp_config.json", "<config>/devin/mcp_config.json"])],
    ..Host::new("windsurf", "Windsurf", ".windsurf/skills", "~/.codeium/windsurf/skills")
};

const DIALECT: Dialect = &Spelling {
    reference: "${env:NAME}",
    http: |it| Ok(json!({ "serverUrl": it.url, "headers": it.headers })),
    ..Spelling::new("windsurf")
};
