use super::*;

/// Squad runs inside Copilot CLI.
#[rustfmt::skip]
pub const HOST: Host = Host {
    program: "copilot",
    traces: &[".squad"],
    loads: &[".squad/skills", ".github/skills", ".copilot/skills", ".claude/skills", ".agents/skills"],
    habits: Habits { clash: Clash::FirstWinsIgnoringCase, skips_links: true, ..Habits::USUAL },
    refuses: &[LinkedFolder],
    project_mcp: copilot::HOST.project_mcp,
    trusts: copilot::HOST.trusts,
    pitfall: copilot::HOST.pitfall,
    ..Host::new("squad", "Squad", ".github/skills", "")
};
