//! What is known about some hosts beyond their two skills folders.

use super::Dialect;

/// An MCP file. Where there are several names for it, the first that exists is used.
pub type McpFile = (Dialect, &'static [&'static str]);

#[derive(Debug)]
pub struct Known {
    pub id: &'static str,
    /// Every folder that it loads, the winner of a clash first.
    pub roots: &'static [&'static str],
    /// Files or folders that show a project uses it.
    pub traces: &'static [&'static str],
    pub project_mcp: &'static [McpFile],
    pub user_mcp: &'static [McpFile],
}

const NOTHING: Known = Known { id: "", roots: &[], traces: &[], project_mcp: &[], user_mcp: &[] };

pub fn about(id: &str) -> &'static Known {
    KNOWN.iter().find(|known| known.id == id).unwrap_or(&NOTHING)
}

const COPILOT_MCP: McpFile = (Dialect::Claude, &[".mcp.json", ".github/mcp.json"]);

#[rustfmt::skip]
pub const KNOWN: &[Known] = &[
    Known {
        id: "btw",
        roots: &[".agents/skills", ".btw/skills", "~/.btw/skills", "~/.config/btw/skills"],
        ..NOTHING
    },
    Known {
        id: "claude-code",
        roots: &["${CLAUDE_CONFIG_DIR:-~/.claude}/skills", ".claude/skills"],
        traces: &[".claude", "CLAUDE.md"],
        project_mcp: &[(Dialect::Claude, &[".mcp.json"])],
        user_mcp: &[(Dialect::Claude, &["${CLAUDE_CONFIG_DIR:-~}/.claude.json"])],
    },
    Known {
        id: "codex",
        roots: &[".agents/skills", ".codex/skills", "~/.agents/skills", "${CODEX_HOME:-~/.codex}/skills"],
        traces: &[".codex"],
        project_mcp: &[(Dialect::Codex, &[".codex/config.toml"])],
        user_mcp: &[(Dialect::Codex, &["${CODEX_HOME:-~/.codex}/config.toml"])],
    },
    Known {
        id: "cursor",
        roots: &[
            ".agents/skills", ".cursor/skills", ".claude/skills", ".codex/skills",
            "~/.agents/skills", "~/.cursor/skills", "~/.claude/skills", "~/.codex/skills",
        ],
        traces: &[".cursor", ".cursorrules"],
        project_mcp: &[(Dialect::Cursor, &[".cursor/mcp.json"])],
        user_mcp: &[(Dialect::Cursor, &["~/.cursor/mcp.json"])],
    },
    Known {
        id: "gemini-cli",
        roots: &[
            ".agents/skills", ".gemini/skills",
            "${GEMINI_CLI_HOME:-~}/.agents/skills", "${GEMINI_CLI_HOME:-~}/.gemini/skills",
        ],
        traces: &[".gemini", "GEMINI.md"],
        project_mcp: &[(Dialect::Gemini, &[".gemini/settings.json"])],
        user_mcp: &[(Dialect::Gemini, &["${GEMINI_CLI_HOME:-~}/.gemini/settings.json"])],
    },
    Known {
        id: "github-copilot",
        roots: &[
            ".github/skills", ".agents/skills", ".claude/skills",
            "${COPILOT_HOME:-~/.copilot}/skills", "${COPILOT_HOME:-~/.agents}/skills",
        ],
        traces: &[".github/copilot-instructions.md", ".github/mcp.json", ".copilot"],
        project_mcp: &[COPILOT_MCP],
        user_mcp: &[(Dialect::Claude, &["${COPILOT_HOME:-~/.copilot}/mcp-config.json"])],
    },
    Known {
        id: "openagentd",
        roots: &[
            ".openagentd/skills", ".opencode/skills",
            "${SKILLS_DIR:-${OPENAGENTD_CONFIG_DIR:-~/.config/openagentd}/skills}",
            "~/.config/opencode/skills",
        ],
        user_mcp: &[(Dialect::OpenAgentd, &["${OPENAGENTD_CONFIG_DIR:-~/.config/openagentd}/mcp.json"])],
        ..NOTHING
    },
    Known {
        id: "opencode",
        roots: &[
            "~/.opencode/skills", ".opencode/skills", ".opencode/skill",
            "${OPENCODE_CONFIG_DIR}/skills", "${XDG_CONFIG_HOME:-~/.config}/opencode/skills",
            ".agents/skills", "~/.agents/skills", ".claude/skills", "~/.claude/skills",
        ],
        traces: &[".opencode", "opencode.json", "opencode.jsonc"],
        project_mcp: &[(Dialect::OpenCode, &["opencode.json", "opencode.jsonc", ".opencode/opencode.json"])],
        user_mcp: &[(Dialect::OpenCode, &[
            "${XDG_CONFIG_HOME:-~/.config}/opencode/opencode.json",
            "${XDG_CONFIG_HOME:-~/.config}/opencode/opencode.jsonc",
        ])],
    },
    Known {
        id: "opensquad",
        traces: &["_opensquad", "squads"],
        // Its engine looks in the first file; Claude Code, which it runs in, loads only the second.
        project_mcp: &[
            (Dialect::Opensquad, &[".claude/settings.local.json"]),
            (Dialect::Claude, &[".mcp.json"]),
        ],
        ..NOTHING
    },
    Known {
        id: "squad",
        roots: &[".squad/skills", ".github/skills", ".copilot/skills", ".claude/skills", ".agents/skills"],
        traces: &[".squad"],
        project_mcp: &[COPILOT_MCP],
        ..NOTHING
    },
    Known {
        id: "vscode",
        roots: &[
            ".github/skills", ".agents/skills", ".claude/skills",
            "~/.copilot/skills", "~/.agents/skills", "~/.claude/skills",
        ],
        traces: &[".vscode/mcp.json"],
        project_mcp: &[(Dialect::VsCode, &[".vscode/mcp.json"])],
        user_mcp: &[(Dialect::VsCode, &["<settings>/Code/User/mcp.json"])],
    },
    Known {
        id: "windsurf",
        user_mcp: &[(Dialect::Windsurf, &["~/.codeium/windsurf/mcp_config.json", "<config>/devin/mcp_config.json"])],
        ..NOTHING
    },
];
