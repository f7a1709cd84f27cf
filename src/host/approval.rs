//! Whether a host will start a project's servers. skillpm only looks; approving is the user's act.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Host, expand};
use crate::sys::text;

/// A host's own settings, or null if they are absent or unreadable.
fn settings(path: Option<PathBuf>) -> Value {
    let read = |path: PathBuf| {
        let text = text::read(&path).ok()??.content;
        let is_toml = path.extension().is_some_and(|end| end == "toml");
        if is_toml { super::toml::parse(&text) } else { super::json::parse(&text) }.ok()
    };
    path.and_then(read).unwrap_or_default()
}

fn lists(list: &Value, item: &str) -> bool {
    list.as_array().is_some_and(|items| items.iter().any(|it| it == item))
}

impl Host {
    /// The program that starts the host, where that is known.
    pub fn program(&self) -> &'static str {
        match self.id {
            "claude-code" | "opensquad" => "claude",
            "github-copilot" | "squad" => "copilot",
            "gemini-cli" => "gemini",
            other => other,
        }
    }

    /// Those of `servers` that the host will not start in `root` until the user says so.
    pub fn awaiting_approval<'a>(&self, root: &Path, servers: &[&'a str]) -> Vec<&'a str> {
        let folders = || root.ancestors().map(|dir| dir.to_string_lossy());
        let is_trusted = match self.program() {
            "claude" => return claude_awaits(root, servers),
            "codex" => {
                let config = settings(expand("${CODEX_HOME:-~/.codex}/config.toml"));
                folders().any(|dir| config["projects"][&*dir]["trust_level"] == "trusted")
            }
            "gemini" => {
                let trust = settings(expand("${GEMINI_CLI_HOME:-~}/.gemini/trustedFolders.json"));
                let nearest = folders().find_map(|dir| trust.get(&*dir).cloned());
                nearest.is_some_and(|level| level != "DO_NOT_TRUST")
            }
            "copilot" => {
                let config = settings(expand("${COPILOT_HOME:-~/.copilot}/config.json"));
                folders().any(|dir| lists(&config["trustedFolders"], &dir))
            }
            _ => true,
        };
        if is_trusted { Vec::new() } else { servers.to_vec() }
    }
}

fn claude_awaits<'a>(root: &Path, servers: &[&'a str]) -> Vec<&'a str> {
    let state = settings(expand("${CLAUDE_CONFIG_DIR:-~}/.claude.json"));
    let project = |dir: &Path| &state["projects"][dir.to_string_lossy().replace('\\', "/")];
    let is_trusted = root.ancestors().any(|dir| project(dir)["hasTrustDialogAccepted"] == true);
    let layers = [
        project(root).clone(),
        settings(Some(root.join(".claude/settings.local.json"))),
        settings(Some(root.join(".claude/settings.json"))),
        settings(expand("${CLAUDE_CONFIG_DIR:-~/.claude}/settings.json")),
    ];
    let approves = |layer: &Value, name: &str| {
        layer["enableAllProjectMcpServers"] == true || lists(&layer["enabledMcpjsonServers"], name)
    };
    let is_approved = |name: &str| is_trusted && layers.iter().any(|layer| approves(layer, name));
    servers.iter().copied().filter(|name| !is_approved(name)).collect()
}
