//! `skills.audit.toml`: the findings that someone has read, and found harmless.

use std::collections::BTreeSet;

use serde::Deserialize;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, value};

use super::{Finding, Rule, Severity};
use crate::model::{Digest, Error, Result};
use crate::project::{Project, syntax};
use crate::sys::fs::Mode;
use crate::sys::text::{self, Text};

pub const ACCEPTED: &str = "skills.audit.toml";

pub struct Accepted {
    text: Text,
    /// In the order of the file.
    keys: Vec<Key>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawAccepted {
    #[serde(default)]
    accepted: Vec<Key>,
}

/// What makes two findings the same. It has no line number, so text may move within its file.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct Key {
    skill: String,
    rule: String,
    file: String,
    content: Digest,
    /// The worst that it accepts, since a change elsewhere can make the same line serious.
    #[serde(default = "serious")]
    severity: Severity,
}

fn serious() -> Severity {
    Severity::Serious
}

impl Key {
    fn of(skill: &str, finding: &Finding) -> Self {
        Self {
            skill: skill.to_owned(),
            rule: finding.rule.id().to_owned(),
            file: finding.file.clone(),
            content: finding.content,
            severity: finding.severity,
        }
    }

    fn covers(&self, found: &Self) -> bool {
        self == found || *self == Self { severity: Severity::Serious, ..found.clone() }
    }

    fn to_table(&self, reason: &str) -> Table {
        let content = self.content.to_string();
        let keys = ["skill", "rule", "file", "content", "reason"];
        let values = [&*self.skill, &self.rule, &self.file, &content, reason];
        let mut table = Table::from_iter(keys.into_iter().zip(values.map(value)));
        if self.severity == Severity::Warning {
            table["severity"] = value("warning");
        }
        table
    }
}

impl Accepted {
    pub fn read(project: &Project) -> Result<Self> {
        let text = text::read(&project.destination(ACCEPTED)?)?.unwrap_or_default();
        let keys = syntax::parse::<RawAccepted>(ACCEPTED, &text.content)?.accepted;
        Ok(Self { text, keys })
    }

    fn covers(&self, found: &Key) -> bool {
        self.keys.iter().any(|key| key.skill == found.skill && key.covers(found))
    }

    /// Takes the accepted ones out of a skill's findings, and gives them.
    pub fn take_from(&self, skill: &str, findings: &mut Vec<Finding>) -> Vec<Finding> {
        let is_accepted = |finding: &mut Finding| {
            finding.rule != Rule::FalseLock && self.covers(&Key::of(skill, finding))
        };
        findings.extract_if(.., is_accepted).collect()
    }

    /// Makes `findings` the accepted ones of a skill. Those that already are keep their reason.
    pub fn record(
        &self,
        project: &Project,
        skill: &str,
        findings: &[&Finding],
        reason: &str,
    ) -> Result<()> {
        let acceptable = findings.iter().filter(|finding| finding.rule != Rule::FalseLock);
        let present = BTreeSet::from_iter(acceptable.map(|finding| Key::of(skill, finding)));
        let malformed = || Error::new(format!("{ACCEPTED} must hold only `[[accepted]]` tables"));
        let mut document: DocumentMut = self.text.content.parse().map_err(|_| malformed())?;
        let tables =
            document.entry("accepted").or_insert(Item::ArrayOfTables(ArrayOfTables::new()));
        let tables = tables.as_array_of_tables_mut().ok_or_else(malformed)?;
        for (at, key) in self.keys.iter().enumerate().rev() {
            if key.skill == skill && !present.iter().any(|found| key.covers(found)) {
                tables.remove(at);
            }
        }
        for key in present.iter().filter(|key| !self.covers(key)) {
            tables.push(key.to_table(reason));
        }
        let new = self.text.rewritten(&text::with_lf(&document.to_string()));
        if new.content == self.text.content {
            return Ok(());
        }
        project.write(&project.destination(ACCEPTED)?, &new.to_bytes(), Mode::Plain)
    }
}
