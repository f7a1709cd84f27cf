//! What makes a host pass over a skill without a word.

use super::standard::{MAX_DESCRIPTION, length};
use super::{Finding, Subject};

pub(super) fn refusals(subject: &Subject, hosts: &[&str]) -> Vec<Finding> {
    let document = &subject.document;
    let lacks = |field: &str| !document.fields.contains_key(field);
    let has_bom = document.odd_encoding.is_some_and(|odd| odd.contains("byte order mark"));
    let is_long = length(subject, "description") > MAX_DESCRIPTION;
    let rules: [(bool, &str, &[&str]); 8] = [
        (has_bom, "starts with a byte order mark", &["codex"]),
        (document.yaml_error.is_some(), "is not strict YAML", &["github-copilot"]),
        (is_long, "has so long a description", &["github-copilot"]),
        (lacks("name"), "has no `name`", &["gemini-cli", "opencode"]),
        (lacks("description"), "has no `description`", &["claude-code", "codex", "gemini-cli"]),
        (subject.file.is_symlink(), "has a link for its SKILL.md", &["codex"]),
        (subject.dir.is_symlink(), "has a link for its folder", &["opensquad", "squad"]),
        (
            subject.folder.starts_with('.'),
            "is in a hidden folder",
            &["codex", "gemini-cli", "github-copilot"],
        ),
    ];
    let mut found = Vec::new();
    for (_, what, refusing) in rules.iter().filter(|(applies, ..)| *applies) {
        for host in refusing.iter().filter(|host| hosts.contains(host)) {
            found.push(Finding::new(None, format!("`{host}` will not load a skill that {what}")));
        }
    }
    found
}
