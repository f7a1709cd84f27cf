//! A rule, an agent or a command: one Markdown file, in any host's dialect.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde_json::Value;

use super::{Document, Frontmatter};
use crate::model::{Error, FileGlob, Kind, Result, pattern};
use crate::sys::text::{self, Text};

/// Every prompt may carry a rule whole.
const LIMIT: usize = 1 << 20;

/// What Claude Code, Copilot, Cursor and Kiro call a rule's patterns, in lower case.
const PATH_KEYS: [&str; 4] = ["paths", "applyto", "globs", "filematchpattern"];

/// rulesync keeps one host's own fields in a map, which is named after that host.
pub const CLAUDE_NEST: &str = "claudecode";
const OTHER_NESTS: [&str; 2] = ["cursor", "copilot"];

#[derive(Clone)]
pub struct Single {
    pub document: Document,
    /// The whole file, with `\n` line ends and no blank lines at its end.
    pub text: String,
    /// Anything but a rule always applies.
    pub applies: Applies,
}

/// When an agent is to follow a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Applies {
    Always,
    /// While it works on such files.
    To(Vec<FileGlob>),
    /// When the rule's description fits the task, or a person asks for it.
    OnRequest,
}

impl Single {
    /// `address` ends with the file's name in its source. Any `paths` take the place of a rule's own.
    pub fn read(kind: Kind, address: &str, bytes: &[u8], paths: &[FileGlob]) -> Result<Self> {
        let read = || {
            if bytes.len() > LIMIT {
                return Err(Error::new(format!(
                    "it is over the limit of 1 MiB for {}",
                    kind.with_article()
                )));
            }
            let text = text::with_lf(&Text::decode(bytes)?.content).replace('\r', "\n");
            if text.trim().is_empty() {
                return Err(Error::new("it is empty"));
            }
            let text = format!("{}\n", text.trim_end());
            let mut document = Document::parse(text.as_bytes())?;
            if let Some(Value::Object(own)) = document.fields.get(CLAUDE_NEST).cloned() {
                document.fields.extend(own);
                document.frontmatter = Frontmatter::read(&document.fields);
            }
            document.refuse_text_link()?;
            // A rule may open with a horizontal line, and a field that is missed there is found below.
            if kind != Kind::Rule {
                document.check_closed()?;
            }
            let applies = match (kind, paths) {
                (Kind::Rule, []) => scope(&document, &text, address).map_err(|why| {
                    why.context("its scope cannot be read").hint(
                        "list its files like `paths: [\"src/**/*.py\"]`, or give its entry `paths`; \
                         `**` means always",
                    )
                })?,
                _ => Applies::to(paths.to_vec()),
            };
            Ok(Self { document, text, applies })
        };
        read().map_err(|why: Error| why.context(format!("`{}`", address.trim_start_matches("./"))))
    }
}

impl Applies {
    fn to(paths: Vec<FileGlob>) -> Self {
        let is_all = paths.is_empty() || paths.iter().any(FileGlob::matches_everything);
        if is_all { Self::Always } else { Self::To(paths) }
    }
}

fn scope(document: &Document, text: &str, address: &str) -> Result<Applies> {
    let nested = OTHER_NESTS.iter().filter_map(|host| document.fields.get(*host)?.as_object());
    let fields = document.fields.iter().chain(nested.flatten());
    let fields: Vec<_> = fields
        .map(|(key, value)| (key.to_lowercase().replace(['-', '_'], ""), key, value))
        .collect();
    let mut paths = Vec::new();
    let mut is_always = None;
    let mut is_said = false;
    for (plain_key, key, value) in fields {
        let wrong = |what| Error::new(format!("`{key}` {what}"));
        let word = super::yaml::text(value).map(|word| word.to_lowercase());
        match (plain_key.as_str(), word.as_deref()) {
            ("alwaysapply" | "root", Some("true")) => is_always = Some(true),
            ("alwaysapply", Some("false")) => is_always = is_always.or(Some(false)),
            ("alwaysapply", _) => return Err(wrong("is neither true nor false")),
            ("trigger" | "inclusion", Some("always_on" | "always")) => is_always = Some(true),
            ("trigger" | "inclusion", Some("manual" | "model_decision" | "auto")) => {
                is_always = Some(false);
            }
            (plain_key, _) if PATH_KEYS.contains(&plain_key) => {
                let own = patterns(value).ok_or_else(|| wrong("is no list of patterns"))?;
                // Cursor writes an empty `globs` into every rule that has none.
                if own.is_empty() && plain_key != "globs" {
                    return Err(wrong("is empty"));
                }
                paths.extend(own.into_iter().map(str::parse).collect::<Result<Vec<_>>>()?);
            }
            _ => continue,
        }
        is_said = true;
    }
    if !is_said && let Some(key) = stray_key(document, text) {
        return Err(Error::new(format!(
            "`{key}` is not a field of frontmatter between two lines of `---`"
        )));
    }
    Ok(match is_always {
        Some(true) => Applies::Always,
        _ if !paths.is_empty() => {
            Applies::to(paths.into_iter().unique_by(FileGlob::to_string).collect())
        }
        Some(false) => Applies::OnRequest,
        None if address.ends_with(".mdc") && document.has_frontmatter => Applies::OnRequest,
        None => Applies::Always,
    })
}

/// The patterns in a list, or in one text with commas between them. Text that YAML rejects comes here
/// with its brackets, quotes and comment.
fn patterns(value: &Value) -> Option<Vec<&str>> {
    match value {
        Value::Null => Some(Vec::new()),
        Value::Array(items) => {
            Some(items.iter().map(patterns).collect::<Option<Vec<_>>>()?.concat())
        }
        Value::String(text) => {
            let text = text.split(" #").next()?.trim();
            let inner = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
            let mut depth = 0u32;
            let separates = |c: char| {
                depth = depth.saturating_add_signed(i32::from(c == '{') - i32::from(c == '}'));
                depth == 0 && (c == ',' || c == '\n')
            };
            let items = inner.unwrap_or(text).split(separates);
            let items = items.map(|item| item.trim().trim_matches(['"', '\'', '“', '”', '‘', '’']));
            Some(items.filter(|item| !item.is_empty()).collect())
        }
        _ => None,
    }
}

/// A key for a scope that stands at the top of the file, and was not read as a field.
fn stray_key<'a>(document: &Document, text: &'a str) -> Option<&'a str> {
    const NEAR_THE_TOP: usize = 12;
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(?i)^\s*["']?(paths?|applyTo|globs?|alwaysApply)["']?\s*[:=]"#)
    });
    let lines = if document.has_frontmatter { document.body_line - 1 } else { NEAR_THE_TOP };
    // What follows a heading is the rule's own text.
    let is_before_text = |line: &&str| document.has_frontmatter || !line.starts_with('#');
    let mut top = text.lines().take(lines).take_while(is_before_text);
    top.find_map(|line| Some(KEY.captures(line)?.get(1)?.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(file: &str, header: &str) -> Result<Applies> {
        let text = format!("---\n{header}\n---\nBody\n");
        Single::read(Kind::Rule, file, text.as_bytes(), &[]).map(|rule| rule.applies)
    }

    #[test]
    fn every_way_of_writing_a_scope_means_the_same() {
        let wanted =
            Applies::To(["**/*.{ts,tsx}", "src/**"].map(|glob| glob.parse().unwrap()).into());
        for header in [
            "paths:\n  - \"**/*.{ts,tsx}\"\n  - src/**",
            "paths:\n  - **/*.{ts,tsx}\n  - src/**",
            "paths: [**/*.{ts,tsx}, src/**]",
            "paths: **/*.{ts,tsx}, src/** # the code",
            "applyTo: '**/*.{ts,tsx},src/**'",
            "ApplyTo: '**/*.{ts,tsx}', 'src/**'",
            "applyTo:'**/*.{ts,tsx}, src/**'",
            "applyTo: “**/*.{ts,tsx}, src/**”",
            "description: Use when: typing\nglobs: **/*.{ts,tsx},src/**\nalwaysApply: false",
            "root: false\ncursor:\n  globs: ['**/*.{ts,tsx}', 'src/**']",
        ] {
            assert_eq!(read("a.md", header).unwrap(), wanted, "{header}");
        }
    }

    #[test]
    fn line_ends_change_nothing_and_an_empty_file_is_refused() {
        let read = |text: &str| {
            Single::read(Kind::Agent, "a.md", text.as_bytes(), &[]).map(|agent| agent.text)
        };
        for text in [
            "---\rname: a\r---\rText.\r",
            "---\nname: a\n---\nText.",
            "---\r\nname: a\r\n---\r\nText.\r\n \r\n",
        ] {
            assert_eq!(read(text).unwrap(), "---\nname: a\n---\nText.\n");
        }
        assert!(read("\n").is_err());
    }

    #[test]
    fn a_rule_without_paths_follows_its_own_host() {
        assert_eq!(read("a.md", "description: A").unwrap(), Applies::Always);
        assert_eq!(read("a.md", "applyTo: '**'").unwrap(), Applies::Always);
        assert_eq!(read("a.mdc", "description: A\nglobs:").unwrap(), Applies::OnRequest);
        assert_eq!(read("a.mdc", "globs: *.py\nalwaysApply: true").unwrap(), Applies::Always);
    }

    #[test]
    fn a_scope_that_cannot_be_read_never_becomes_always() {
        for header in [
            "paths: { a: b }",
            "paths: []",
            "applyTo:",
            "paths: '*.{ts'",
            "alwaysApply: maybe",
            "path: src/**",
            "applyTo = '*.py'",
        ] {
            let error = read("rules/a.md", header).unwrap_err();
            assert!(error.notice().message.contains("`rules/a.md`"), "{header}");
        }
        for text in ["---\npaths: '*.py'\nBody\n", "<!-- a -->\n---\napplyTo: '*.py'\n---\nBody\n"]
        {
            assert!(Single::read(Kind::Rule, "a.md", text.as_bytes(), &[]).is_err(), "{text}");
        }
    }
}
