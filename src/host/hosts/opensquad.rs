use super::*;

/// Opensquad runs inside Claude Code.
pub const HOST: Host = Host {
    program: "claude",
    traces: &["_opensquad", "squads"],
    refuses: &[LinkedFolder],
    // Its engine looks in the first file, and Claude Code loads only the second.
    project_mcp: &[(DIALECT, &[".claude/settings.local.json"]), claude_code::HOST.project_mcp[0]],
    http_secrets: HttpSecrets::HeadersHelper,
    trusts: claude_code::HOST.trusts,
    keep_unapproved: claude_code::HOST.keep_unapproved,
    ..Host::new("opensquad", "Opensquad", "skills", "")
};

const DIALECT: Dialect = &Spelling {
    syntax: Syntax::StrictJson,
    launcher: Launcher::Never,
    ..Spelling::new("opensquad")
};
