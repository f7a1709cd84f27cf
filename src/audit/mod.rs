//! Looking through a skill for what a reviewer should see first.
//!
//! These are patterns, so they find the careless and the common, not the determined. A finding
//! never quotes its line, which may hold a secret or speak to the agent that is reading the report.

mod accepted;
mod commands;
mod concealed;
mod credentials;
mod finding;
mod lines;
mod secrets;
mod servers;
#[cfg(test)]
mod tests;
mod unicode;
pub mod upstream;

pub use accepted::{ACCEPTED, Accepted};
pub use finding::{Finding, Rule, Severity};
pub use servers::{of_manifest, of_servers};

use self::finding::Hit;
use crate::model::secrets::pattern;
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
                        && are_alike(known, &hit)
                };
                if let Some(known) = findings.iter_mut().find(|known| is_known(known)) {
                    known.content = joined(known.content, hit.content);
                    known.severity = known.severity.min(hit.severity);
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
        Err(_) => long_patterns(&bytes, purpose).collect(),
    };
    let hits = hits.into_iter().chain(concealed::in_file(file, &bytes));
    Ok(hits.map(|hit| hit.in_file(file.path.as_str())).collect())
}

fn hits(text: &str, purpose: Use) -> Vec<Hit> {
    let visible = unicode::visible(text);
    let hits = unicode::find(text).chain(long_patterns(visible.as_bytes(), purpose));
    hits.chain(concealed::in_text(&visible)).collect()
}

fn long_patterns(bytes: &[u8], purpose: Use) -> impl Iterator<Item = Hit> {
    let commands = commands::find(bytes, purpose).chain(credentials::find(bytes, purpose));
    commands.chain(secrets::find(bytes))
}

/// The first few. The last of them stands for the rest, so that accepting it accepts none that
/// comes later, and it shows the worst of them, so that warnings cannot crowd out what is serious.
fn few(mut hits: impl Iterator<Item = Hit>) -> impl Iterator<Item = Hit> {
    let first = Vec::from_iter(hits.by_ref().take(MOST_OF_A_KIND - 1));
    let last = hits.reduce(|last, hit| Hit {
        content: joined(last.content, hit.content),
        ..std::cmp::min_by_key(last, hit, |hit| hit.severity)
    });
    first.into_iter().chain(last)
}

/// Whether two findings may be one line, read once as it is written and once as it is parsed.
fn are_alike(written: &Finding, parsed: &Hit) -> bool {
    let is_mention = |message: &str| message.starts_with(credentials::MENTIONS);
    written.rule == parsed.rule
        && match parsed.rule {
            // Only the parsed form shows that a host runs it, so the severities may differ.
            Rule::DownloadAndRun | Rule::CredentialFile => {
                is_mention(&written.message) == is_mention(&parsed.message)
            }
            _ => written.severity == parsed.severity,
        }
}

/// The content of a finding that stands for two.
fn joined(first: Digest, second: Digest) -> Digest {
    Digest::of(format!("{first}{second}"))
}

/// What the frontmatter has a host run, each with its field.
fn declared_commands(can: &Capabilities) -> Vec<(&'static str, String)> {
    let servers = can.mcp.values().map(|server| ("mcp", server.to_string()));
    let as_json = can.hooks.values().chain(can.other_mcp.values()).chain(can.lsp.values());
    let hooks = as_json.map(|hook| ("hooks", hook.into()));
    let run = can.run.iter().map(|command| ("script", command.into()));
    servers.chain(hooks).chain(run).chain(can.inner.values().flat_map(declared_commands)).collect()
}

/// The line of a SKILL.md on which a field starts.
fn line_of(file: &File, field: &str) -> Result<usize> {
    let text = Text::decode(&file.content.read()?).unwrap_or_default();
    Ok(crate::skill::yaml::line_of(&text.content, field).unwrap_or(1))
}
