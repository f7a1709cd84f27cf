//! The strict judge of a skill. Everything else in skillpm forgives what it can.

mod blocks;
mod hosts;
mod standard;

use std::path::Path;

use percent_encoding::percent_decode_str;
use schemars::JsonSchema;
use serde::Serialize;

pub(super) use self::standard::name_fault;
use crate::agent::Skill;
use crate::agent::handlers::Handlers;
use crate::model::{Error, Result};
use crate::skill::yaml::{self, YamlError};
use crate::skill::{Document, MAX_BYTES, SKILL_FILE, relative_links};
use crate::sys::fs;
use crate::sys::text::Text;

/// Whose rules a skill is held to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    Skillpm,
    /// The Agent Skills standard alone, as its reference validator reads it.
    Standard,
}

/// One thing that is wrong with a skill.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Finding {
    /// The line of SKILL.md, from 1.
    pub line: Option<usize>,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl Finding {
    fn new(line: Option<usize>, message: impl Into<String>) -> Self {
        Self { line, message: message.into(), hint: None }
    }

    fn of(line: Option<usize>, error: &Error) -> Self {
        Self { hint: error.notice().hint.clone(), ..Self::new(line, &error.notice().message) }
    }

    fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Verdict {
    pub errors: Vec<Finding>,
    pub warnings: Vec<Finding>,
    /// The stems of its handler scripts, none of which was run.
    pub handlers: Vec<&'static str>,
}

/// The skill that is being judged.
struct Subject<'a> {
    file: &'a Path,
    dir: &'a Path,
    /// The name that its place gives it.
    folder: String,
    /// The file up to its body.
    header: String,
    document: Document,
}

impl<'a> Subject<'a> {
    fn read(file: &'a Path) -> Result<Self> {
        let (bytes, document) = read(file)?;
        let text = Text::decode(&bytes).map(|text| text.content);
        let text = text.unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into_owned());
        let header = text.split_inclusive('\n').take(document.body_line - 1).collect();
        let dir = file.parent().unwrap_or(file);
        Ok(Self { file, dir, folder: Skill::name_at(file), header, document })
    }

    fn at(&self, field: &str, message: impl Into<String>) -> Finding {
        Finding::new(self.line_of(field), message)
    }

    fn line_of(&self, field: &str) -> Option<usize> {
        yaml::line_of(&self.header, field)
    }
}

/// Judges a SKILL.md, or a bare `.md` file, which need not exist. `file` is absolute.
pub fn validate(file: &Path, rules: Rules, hosts: &[&str]) -> Verdict {
    let mut verdict = Verdict::default();
    let subject = match Subject::read(file) {
        Ok(subject) => subject,
        Err(error) => return Verdict { errors: vec![Finding::of(None, &error)], ..verdict },
    };
    if let Some(YamlError { line, message }) = &subject.document.yaml_error {
        let rejected = Finding::new(Some(*line), format!("the frontmatter is not YAML: {message}"));
        let hint = "put quotes around a value that holds `: ` or starts with punctuation";
        verdict.errors.push(rejected.hint(hint));
    }
    verdict.errors.extend(standard::required(&subject, rules));
    let departures = standard::departures(&subject, rules);
    match rules {
        Rules::Standard => verdict.errors.extend(departures),
        Rules::Skillpm => {
            verdict.warnings.extend(departures);
            verdict.errors.extend(blocks::unworkable(&subject));
            verdict.warnings.extend(blocks::ignored(&subject));
        }
    }
    match Handlers::find(subject.dir) {
        _ if !file.ends_with(SKILL_FILE) => {}
        Ok(handlers) => verdict.handlers = handlers.stems(),
        Err(error) if rules == Rules::Skillpm => verdict.errors.push(Finding::of(None, &error)),
        Err(error) => verdict.warnings.push(Finding::of(None, &error)),
    }
    for (line, target) in relative_links(&subject.document.body) {
        if !subject.dir.join(&*percent_decode_str(&target).decode_utf8_lossy()).exists() {
            let message = format!("the link to `{target}` leads to no file");
            verdict.warnings.push(Finding::new(Some(subject.document.body_line + line), message));
        }
    }
    verdict.warnings.extend(hosts::refusals(&subject, hosts));
    verdict.errors.sort_by_key(|finding| finding.line);
    verdict.warnings.sort_by_key(|finding| finding.line);
    verdict
}

/// Why any of these hosts would pass over the skill whose SKILL.md this is.
pub fn refusals(file: &Path, hosts: &[&str]) -> Vec<String> {
    let findings = Subject::read(file).map(|subject| hosts::refusals(&subject, hosts));
    findings.into_iter().flatten().map(|finding| finding.message).collect()
}

fn read(file: &Path) -> Result<(Vec<u8>, Document)> {
    // The listing is asked, because a file system that ignores case would open `skill.md` too.
    let entries = fs::entries(file.parent().unwrap_or(file))?;
    let is_listed = entries.iter().any(|entry| entry.path() == file);
    let (Some(bytes), true) = (fs::read(file, MAX_BYTES)?, is_listed) else {
        let hint = "the file must have exactly that name, in capitals";
        return Err(Error::new(format!("there is no {SKILL_FILE}")).hint(hint));
    };
    let document = Document::parse(&bytes)?;
    document.refuse_text_link()?;
    document.check_closed()?;
    if !document.has_frontmatter {
        return Err(Error::new("there is no frontmatter, and so no `name` or `description`")
            .hint("start the file with those two fields between `---` lines"));
    }
    Ok((bytes, document))
}
