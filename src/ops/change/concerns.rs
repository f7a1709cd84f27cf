//! What an audit finds in the files that a change newly pins, before they are installed.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::report::ChangeReport;
use crate::audit::{self, Accepted, Finding};
use crate::lock::Locked;
use crate::model::{Error, Result, SkillName, list};
use crate::ops::Workspace;
use crate::package::PLUGINS_FOLDER;
use crate::resolve::Resolution;
use crate::skill::Installed;
use crate::sys::fs;

/// The findings that are new, by skill.
pub type Concerns = BTreeMap<SkillName, Vec<Finding>>;

impl Workspace {
    /// Reads the skills that `resolution` brings in or moves, and no others. An `editable` one has no
    /// hash, so an edit to it is no move.
    pub fn concerns(
        &self,
        resolution: &Resolution,
        counts: fn(&Finding) -> bool,
    ) -> Result<Concerns> {
        let moves = |entry: &&Locked| {
            self.lock.get(entry.name()).is_none_or(|old| {
                old.pin.location() != entry.pin.location()
                    || !old.has_same_files(entry)
                    || !old.request.takes_the_same(&entry.request)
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
            }
            Ok((entry.name().clone(), findings))
        };
        let moved: Vec<_> = resolution.live.entries().filter(moves).collect();
        let mut concerns: Concerns = moved.into_par_iter().map(read).collect::<Result<_>>()?;
        if concerns.values().any(|findings| !findings.is_empty()) {
            let accepted = Accepted::read(self.project())?;
            for (name, findings) in &mut concerns {
                accepted.take_from(name.as_str(), findings);
            }
        }
        concerns.retain(|_, findings| !findings.is_empty());
        Ok(concerns)
    }

    fn findings_as_locked(&self, name: &SkillName) -> Option<Vec<Finding>> {
        let old = self.lock.get(name)?;
        // A folder has no past, so only an installed copy shows what it held.
        let files = if old.pin.is_path() {
            let copies = self.layout.folders.iter().map(|folder| folder.path_of(name));
            let mut copies =
                copies.chain([self.project().root.join(PLUGINS_FOLDER).join(name.as_str())]);
            Installed::read(&copies.find(|copy| fs::is_dir(copy))?).ok()?.files
        } else {
            self.files_of(old, &self.patches).ok()?
        };
        audit::scan(&files, &old.capabilities).ok()
    }
}

/// Why a change was not made. The findings are listed unless they have been shown.
pub fn refusal(concerns: &Concerns, are_shown: bool) -> Error {
    let names = list(concerns.keys().map(|name| format!("`{name}`")));
    let findings = concerns
        .iter()
        .flat_map(|(name, all)| all.iter().map(move |finding| format!("{name}/{finding}")));
    Error::no(format!("nothing was changed, because of what was found in {names}"))
        .details(findings.filter(|_| !are_shown))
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
