use super::*;

/// Windsurf is now Devin Desktop, and shares its MCP files with Devin for Terminal.
pub const HOST: Host = Host {
    project_mcp: devin::HOST.project_mcp,
    user_mcp: &[
        (devin::DIALECT, &[devin::USER_MCP]),
        (OLDER, &["~/.codeium/windsurf/mcp_config.json"]),
    ],
    ..Host::new("windsurf", "Windsurf", ".windsurf/skills", "~/.codeium/windsurf/skills")
};

/// For the releases that are still called Windsurf.
const OLDER: Dialect = &Spelling {
    reference: "${env:NAME}",
    http: |it| Ok(json!({ "serverUrl": it.url, "headers": it.headers })),
    ..Spelling::new("windsurf")
};
