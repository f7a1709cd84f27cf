//! The formats that plugins are written in, and which host each manifest speaks to.

use serde::{Deserialize, Serialize};

use super::manifest::{Fields, MANIFEST, note};
use super::standard;

pub const CLAUDE_CODE: &str = "claude-code";
pub const CODEX: &str = "codex";
pub const COPILOT: &str = "github-copilot";
pub const CURSOR: &str = "cursor";
pub const GEMINI: &str = "gemini-cli";

/// The hosts that a plugin can have a manifest for.
pub const HOSTS: [&str; 5] = [CLAUDE_CODE, CODEX, COPILOT, CURSOR, GEMINI];

/// The host whose manifest `host` goes by. VS Code shares its files with Copilot CLI.
pub fn manifest_reader(host: &str) -> &str {
    if host == "vscode" { COPILOT } else { host }
}

/// The folder, and the key in `extensions`, for Copilot's own parts of a standard plugin.
pub const COPILOT_NAMESPACE: &str = "com.github.copilot";
pub const CODEX_NAMESPACE: &str = "com.openai";

/// How much of a plugin is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reading {
    #[default]
    Whole,
    /// For an entry of a lock of format 1 or 2, whose hashes and lists must stay true. Every
    /// manifest is taken for Claude Code's.
    Abridged,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    #[default]
    Claude,
    /// Agent Plugins 1.0.
    #[serde(rename = "agent-plugins")]
    Standard,
    Copilot,
    Codex,
    Cursor,
    Gemini,
}

impl Format {
    /// The format of the manifest in `file`. The one that skillpm writes notes what it was made from.
    pub fn of(file: &str, fields: &Fields) -> Self {
        match file {
            MANIFEST => Self::deserialize(note(fields, "format")).unwrap_or_default(),
            "plugin.json" if standard::is_claimed_by(fields) => Self::Standard,
            ".codex-plugin/plugin.json" => Self::Codex,
            ".cursor-plugin/plugin.json" => Self::Cursor,
            "gemini-extension.json" => Self::Gemini,
            _ => Self::Copilot,
        }
    }

    /// The id of the host that reads its manifest.
    pub fn host(self) -> &'static str {
        match self {
            Self::Claude => CLAUDE_CODE,
            Self::Standard | Self::Copilot => COPILOT,
            Self::Codex => CODEX,
            Self::Cursor => CURSOR,
            Self::Gemini => GEMINI,
        }
    }

    /// Where its host finds a part that no manifest names, and Claude Code does not.
    pub fn own_places(self, key: &str) -> &'static [&'static str] {
        match (self, key) {
            (Self::Standard, "agents") => &["com.github.copilot/agents"],
            (Self::Standard, "commands") => &["com.github.copilot/commands"],
            (Self::Standard, "hooks") => &["com.github.copilot/hooks/hooks.json"],
            (Self::Standard, "lspServers") => &["com.github.copilot/lsp.json"],
            (Self::Standard, "mcpServers") => &["mcp.json"],
            (Self::Gemini, "commands") => &["commands"],
            _ => &[],
        }
    }

    /// What skillpm can give no host as a piece, each with the key that names it and its usual place.
    pub fn extras(self) -> &'static [(Extra, &'static str, &'static str)] {
        match self {
            Self::Claude => &[(Extra::OutputStyles, "outputStyles", "output-styles")],
            Self::Standard => &[(Extra::Rules, "rules", "com.github.copilot/rules")],
            Self::Copilot => &[],
            Self::Codex => &[(Extra::Connectors, "apps", ".app.json")],
            Self::Cursor => &[(Extra::Rules, "rules", "rules")],
            Self::Gemini => &[
                (Extra::Context, "contextFileName", "GEMINI.md"),
                (Extra::Policies, "policies", "policies"),
            ],
        }
    }
}

/// A kind of part that only a host which loads the plugin whole can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Extra {
    #[strum(to_string = "rules")]
    Rules,
    #[strum(to_string = "context files")]
    Context,
    #[strum(to_string = "policies")]
    Policies,
    #[strum(to_string = "app connectors")]
    Connectors,
    #[strum(to_string = "output styles")]
    OutputStyles,
}
