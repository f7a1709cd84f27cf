//! What `add` and `update` show of an audit before they install anything.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::report::{ChangeReport, SkillRow};
use crate::audit::{self, Accepted, Finding};
use crate::lock::Locked;
use crate::model::{Result, SkillName};
use crate::ops::Change;

/// The serious findings in skills that are about to be installed, by skill.
pub type Concerns = BTreeMap<SkillName, Vec<Finding>>;

impl Change {
    /// Reads the skills that this change brings in or moves, and no others.
    pub fn concerns(&self) -> Result<Concerns> {
        let Self { workspace, resolution, .. } = self;
        let (old, new) = (&workspace.lock, &resolution.lock);
        let moves = |entry: &&Locked| {
            let name = entry.name();
            SkillRow::between(name, old.get(name), new.get(name)).pin_changed
        };
        let read = |entry: &Locked| {
            let files = workspace.files_of(entry, &resolution.patches)?;
            let mut findings = audit::scan(&files, &entry.capabilities)?;
            findings.retain(Finding::is_serious);
            Ok((entry.name().clone(), findings))
        };
        let moved = Vec::from_iter(resolution.live.entries().filter(moves));
        let mut concerns: Concerns = moved.into_par_iter().map(read).collect::<Result<_>>()?;
        if concerns.values().any(|findings| !findings.is_empty()) {
            let accepted = Accepted::read(workspace.project())?;
            for (name, findings) in &mut concerns {
                accepted.take_from(name.as_str(), findings);
            }
        }
        concerns.retain(|_, findings| !findings.is_empty());
        Ok(concerns)
    }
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
