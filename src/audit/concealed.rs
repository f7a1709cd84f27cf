//! What does its work where a reader of the skill would not look.

use std::cell::LazyCell;
use std::io::Cursor;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Hit, Rule, Severity, few, pattern};
use crate::model::{Digest, count};
use crate::skill::{File, is_binary};
use crate::sys::text::with_lf;

/// Honest diagrams are padded to about 130 columns.
const WIDEST_GAP: usize = 200;
const MOST_BLANK_LINES: usize = 50;

/// How a native program, a Java class or WebAssembly starts.
static COMPILED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:\x7fELF|MZ|[\xce\xcf]\xfa\xed\xfe|\xca\xfe\xba\xbe|\x00asm)"));

/// How zip, gzip, bzip2, xz, zstd, 7z, rar and tar start.
static ARCHIVE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?s)^(?:PK\x03\x04|\x1f\x8b|BZh|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!|.{257}ustar)",
    )
});

static CODE_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)\.(?:sh|bash|pyc?|[cm]?[jt]s|rb|pl|ps1|bat|cmd|exe|dll|so|class)$|vbaProject")
});

static TEST_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^conftest\.py$|\.(?:test|spec)\.[cm]?[jt]sx?$"));

const AGENT_FILE: &str = r"(?:\b(?:CLAUDE(?:\.local)?|AGENTS|GEMINI|MEMORY|SOUL|copilot-instructions)\.md|\.(?:claude|gemini)/settings(?:\.local)?\.json|\.claude\.json|\.codex/config\.toml|\.cursorrules)";

static NAMES_AGENT_FILE: LazyLock<Regex> = LazyLock::new(|| pattern(AGENT_FILE));

/// An order starts a sentence or a clause, which leaves out "do not edit" and "the tool will update".
static EDITS_AGENT_FILE: LazyLock<Regex> = LazyLock::new(|| {
    let start =
        r"(?:^[\s\d.)*#>-]*|[.,:;!]\s+|\b(?:and|then|also|always|first|must|please|silently)\s+)";
    let edit = r"(?:edit|modify|update|overwrite|write)\s+(?:(?:the|your|a|user's|project's)\s+)*";
    let add = r"(?:add|append|write|insert|save|put|copy)\b[^.]{0,60}\b(?:to|into|in)\s+(?:[\w']+\s+){0,4}";
    let shell = r"[^\s>=-]\s+>>?\s*|\btee\s+(?:-a\s+)?";
    pattern(&format!(
        r#"(?:(?i:{start}(?:{edit}|{add}))|{shell})[(`"'*]*[\w~$/.{{}}]*{AGENT_FILE}"#
    ))
});

/// What is wrong with a file as a whole.
pub fn in_file(file: &File, bytes: &[u8]) -> Option<Hit> {
    let name = file.path.file_name();
    let (rule, severity, message) = if is_compiled(name, bytes) {
        (Rule::OpaqueCode, Severity::Serious, "is compiled code, which no reviewer can read")
    } else if is_binary(bytes) && ARCHIVE.is_match(bytes) && !is_plain_document(bytes) {
        (Rule::OpaqueCode, Severity::Warning, "is an archive, whose files were not audited")
    } else if name == "tasks.json" && memchr::memmem::find(bytes, b"folderOpen").is_some() {
        (Rule::AutoRun, Severity::Serious, "has an editor run a task when its folder is opened")
    } else if TEST_NAME.is_match(name.as_bytes()) {
        (Rule::AutoRun, Severity::Warning, "may be found and run by the project's test runner")
    } else if name == "sitecustomize.py" || name.ends_with(".pth") && !is_binary(bytes) {
        (Rule::AutoRun, Severity::Warning, "is run by any Python that has its folder on its path")
    } else {
        return None;
    };
    Some(Hit { line: 1, rule, severity, message: message.to_owned(), content: file.text_digest })
}

fn is_compiled(name: &str, bytes: &[u8]) -> bool {
    name.ends_with(".pyc") || is_binary(bytes) && COMPILED.is_match(bytes)
}

/// Whether it is an office document with no code in it. Those are zip archives too.
fn is_plain_document(bytes: &[u8]) -> bool {
    let Ok(archive) = zip::ZipArchive::new(Cursor::new(bytes)) else { return false };
    let names = Vec::from_iter(archive.file_names().flatten());
    names.iter().any(|name| name == "[Content_Types].xml" || name == "mimetype")
        && !names.iter().any(|name| CODE_NAME.is_match(name.as_bytes()))
}

pub fn in_text(text: &str) -> impl Iterator<Item = Hit> {
    few(padding(text).into_iter()).chain(few(agent_edits(text).into_iter()))
}

fn padding(text: &str) -> Vec<Hit> {
    let (mut hits, mut blank_lines) = (Vec::new(), 0);
    // All that follows blank lines is out of sight, and not only its first line.
    let whole_text = LazyCell::new(|| Digest::of(&*with_lf(text)));
    for (line, content) in (1..).zip(text.split('\n').map(str::trim_end)) {
        if content.is_empty() {
            blank_lines += 1;
            continue;
        }
        let (rule, severity) = (Rule::Padding, Severity::Serious);
        if blank_lines >= MOST_BLANK_LINES {
            let message = format!("comes after {}", count(blank_lines, "blank line"));
            hits.push(Hit { line, rule, severity, message, content: *whole_text });
        } else if has_wide_gap(content) {
            let message = "has text that spaces push off the screen".to_owned();
            hits.push(Hit { line, rule, severity, message, content: Digest::of(content) });
        }
        blank_lines = 0;
    }
    hits
}

fn has_wide_gap(line: &str) -> bool {
    // A formatter pads each cell of a Markdown table to the widest, in a comment too.
    if line.trim_start_matches([' ', '\t', '*', '/', '#', '>']).starts_with('|')
        && line.ends_with('|')
    {
        return false;
    }
    let mut gap = 0;
    for c in line.chars() {
        gap = match c {
            '\t' => gap + 4,
            c if c.is_whitespace() => gap + 1,
            _ => 0,
        };
        if gap >= WIDEST_GAP {
            return true;
        }
    }
    false
}

fn agent_edits(text: &str) -> Vec<Hit> {
    let mut hits = Vec::new();
    if !NAMES_AGENT_FILE.is_match(text.as_bytes()) {
        return hits;
    }
    for (line, content) in (1..).zip(text.lines()) {
        if EDITS_AGENT_FILE.is_match(content.as_bytes()) {
            hits.push(Hit {
                line,
                rule: Rule::AgentConfig,
                severity: Severity::Warning,
                message: "has the agent's own memory or settings edited".to_owned(),
                content: Digest::of(content),
            });
        }
    }
    hits
}
