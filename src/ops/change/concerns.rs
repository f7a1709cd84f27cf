//! What an audit finds in the files that a change newly pins, before they are installed.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::report::ChangeReport;
use crate::audit::{self, Accepted, Finding};
use crate::lock::Locked;
use crate::model::{Error, Result, SkillName};
use crate::ops::Workspace;
use crate::resolve::Resolution;

/// The findings that are new, by skill.
pub type Concerns = BTreeMap<SkillName, Vec<Finding>>;

impl Workspace {
    /// Reads the skills that `resolution` brings in or moves, and no others. An edit to a folder of
    /// the user's own is no move.
    pub fn concerns(
        &self,
        resolution: &Resolution,
        counts: fn(&Finding) -> bool,
    ) -> Result<Concerns> {
        let moves = |entry: &&Locked| {
            self.lock.get(entry.name()).is_none_or(|old| {
                old.pin.location() != entry.pin.location()
                    || !entry.pin.is_path()
                        && (!old.has_same_files(entry)
                            || old.request.without != entry.request.without)
            })
        };
        let read = |entry: &Locked| {
            let files = self.files_of(entry, &resolution.patches)?;
            let mut findings = audit::scan(&files, &entry.capabilities)?;
            findings.retain(counts);
            if !findings.is_empty() {
                let known = self.findings_as_locked(entry.name()).unwrap_or_default();
                let known = BTreeSet::from_iter(known.iter().map(Finding::identity));
                findings.retain(|finding| !known.contains(&finding.identity()));
                Accepted::read(self.project())?.take_from(entry.name().as_str(), &mut findings);
            }
            Ok((entry.name().clone(), findings))
        };
        let moved: Vec<_> = resolution.live.entries().filter(moves).collect();
        let mut concerns: Concerns = moved.into_par_iter().map(read).collect::<Result<_>>()?;
        concerns.retain(|_, findings| !findings.is_empty());
        Ok(concerns)
    }

    fn findings_as_locked(&self, name: &SkillName) -> Option<Vec<Finding>> {
        let old = self.lock.get(name).filter(|old| !old.pin.is_path())?;
        audit::scan(&self.files_of(old, &self.patches).ok()?, &old.capabilities).ok()
    }
}

pub(super) fn refuse(concerns: &Concerns) -> Result<()> {
    let Some((name, findings)) = concerns.first_key_value() else { return Ok(()) };
    Err(Error::no(format!("nothing was changed, because of what was found in `{name}`"))
        .details(findings.iter().map(ToString::to_string))
        .hint("if you have read that and trust it, run `skillpm sync --yes` first"))
}

impl ChangeReport {
    /// This report with each skill's concerns in its row.
    pub fn with(mut self, mut concerns: Concerns) -> Self {
        for row in self.skills.iter_mut() {
            row.findings = concerns.remove(&row.name).unwrap_or_default();
        }
        self
    }
}
