use super::*;

#[rustfmt::skip]
pub const HOST: Host = Host {
    shell_variable: "CURSOR_AGENT",
    traces: &[".cursor", ".cursorrules"],
    loads: &[
        ".agents/skills", ".cursor/skills", ".claude/skills", ".codex/skills",
        "~/.agents/skills", "~/.cursor/skills", "~/.claude/skills", "~/.codex/skills",
    ],
    habits: Habits::RECURSIVE,
    project_mcp: &[(DIALECT, &[".cursor/mcp.json"])],
    user_mcp: &[(DIALECT, &["~/.cursor/mcp.json"])],
    ..Host::new("cursor", "Cursor", ".agents/skills", "~/.cursor/skills")
};

const DIALECT: Dialect = &Spelling {
    reference: "${env:NAME}",
    project_dir: Some("${workspaceFolder}"),
    stdio: vscode::DIALECT.stdio,
    http: |it| Ok(json!({ "url": it.url, "headers": it.headers })),
    ..Spelling::new("cursor")
};
