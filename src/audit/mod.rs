//! Looking through a skill for what a reviewer should see first.
//!
//! These are patterns, so they find the careless and the common, not the determined. A finding
//! never quotes its line, which may hold a secret or speak to the agent that is reading the report.

mod accepted;
mod commands;
mod concealed;
mod finding;
mod secrets;
mod servers;
#[cfg(test)]
mod tests;
mod unicode;
pub mod upstream;

pub use accepted::{ACCEPTED, Accepted};
pub use finding::{Finding, Rule, Severity};
pub use servers::{of_manifest, of_servers};

use itertools::Itertools;

use self::finding::Hit;
use crate::model::secrets::pattern;
pub use crate::model::secrets::redact;
use crate::model::{Capabilities, Digest, Result};
use crate::plugin;
use crate::skill::{File, Files, SKILL_FILE, is_binary};
use crate::sys::text::Text;

/// A file could otherwise ask for a report many times its own size.
const MOST_OF_A_KIND: usize = 20;

/// What a file is to whatever reads it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    /// A machine does what it says.
    Run,
    Read,
}

/// The findings in a skill's files, by file and line.
pub fn scan(files: &Files, capabilities: &Capabilities) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for file in files.iter() {
        let is_script = capabilities.scripts.contains_key(&file.path);
        findings.extend(scan_file(file, if is_script { Use::Run } else { Use::Read })?);
    }
    // YAML can spell a command with escapes, or over many lines, so it is also read as parsed.
    if let Some(file) = files.get(SKILL_FILE).or(files.get(plugin::MANIFEST)) {
        for (field, command) in declared_commands(capabilities) {
            for hit in hits(&command, Use::Run) {
                let is_known = |known: &Finding| {
                    (known.file == file.path.as_str() || known.file.ends_with(".json"))
                        && known.rule == hit.rule
                        && known.severity == hit.severity
                };
                if let Some(known) = findings.iter_mut().find(|known| is_known(known)) {
                    known.content = joined(known.content, hit.content);
                } else {
                    findings.push(
                        Hit { line: line_of(file, field)?, ..hit }.in_file(file.path.as_str()),
                    );
                }
            }
        }
    }
    findings.sort();
    Ok(findings)
}

fn scan_file(file: &File, purpose: Use) -> Result<Vec<Finding>> {
    let bytes = file.content.read()?;
    let is_markdown = file.path.as_str().to_ascii_lowercase().ends_with(".md");
    let hits = match Text::decode(&bytes) {
        Ok(text) => hits(&text.content, purpose),
        // One stray byte stops neither a shell nor an agent.
        Err(_) if is_markdown || file.has_shebang || !is_binary(&bytes) => {
            hits(&String::from_utf8_lossy(&bytes), purpose)
        }
        // Compressed data holds any short run of bytes by chance, so only long patterns count.
        Err(_) => commands::find(&bytes, Use::Read).chain(secrets::find(&bytes)).collect(),
    };
    let hits = hits.into_iter().chain(concealed::in_file(file, &bytes));
    Ok(hits.map(|hit| hit.in_file(file.path.as_str())).collect())
}

fn hits(text: &str, purpose: Use) -> Vec<Hit> {
    let visible = unicode::visible(text);
    let bytes = visible.as_bytes();
    let hits = unicode::find(text).chain(commands::find(bytes, purpose));
    hits.chain(secrets::find(bytes)).chain(concealed::in_text(&visible)).collect()
}

/// The first few of each severity, so that warnings cannot crowd out what is serious.
fn few(hits: impl Iterator<Item = Hit>) -> impl Iterator<Item = Hit> {
    let mut kept: [Vec<Hit>; 2] = Default::default();
    for hit in hits {
        let alike = &mut kept[hit.severity as usize];
        match alike.get_mut(MOST_OF_A_KIND - 1) {
            // The last stands for the rest, so that accepting it accepts none that comes later.
            Some(last) => last.content = joined(last.content, hit.content),
            None => alike.push(hit),
        }
    }
    kept.into_iter().flatten().sorted_by_key(|hit| hit.line)
}

/// The content of a finding that stands for two.
fn joined(first: Digest, second: Digest) -> Digest {
    Digest::of(format!("{first}{second}"))
}

/// What the frontmatter has a host run, each with its field.
fn declared_commands(it: &Capabilities) -> impl Iterator<Item = (&'static str, String)> {
    let servers = it.mcp.values().map(|server| ("mcp", server.to_string()));
    let as_json = it.hooks.values().chain(it.other_mcp.values()).chain(it.lsp.values());
    let hooks = as_json.map(|hook| ("hooks", hook.into()));
    servers.chain(hooks).chain(it.run.iter().map(|command| ("script", command.into())))
}

/// The line of a SKILL.md on which a field starts.
fn line_of(file: &File, field: &str) -> Result<usize> {
    let text = Text::decode(&file.content.read()?).unwrap_or_default();
    Ok(crate::skill::yaml::line_of(&text.content, field).unwrap_or(1))
}
