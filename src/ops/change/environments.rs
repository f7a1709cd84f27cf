//! The last step of a sync: the packages that skills' scripts import.

use std::collections::BTreeSet;

use crate::model::{Kind, Result, SkillName};
use crate::ops::Change;
use crate::source::Environment;
use crate::sys::{fs, parallel};

impl Change {
    /// A skill is of use without its script, so whatever fails here is a warning.
    pub(super) fn sync_environments(&self) {
        let Some(plan) = &self.plan else { return };
        let workspace = &self.workspace;
        let lock = &self.resolution.live;
        let installed =
            plan.copies.iter().filter(|(copy, _)| copy.wanted.is_some() && !copy.is_skipped);
        let installed: BTreeSet<_> = installed.map(|(copy, _)| &copy.owner.name).collect();
        let entries = lock.of_kind(Kind::Skill).filter(|entry| installed.contains(entry.name()));
        let environments = entries.filter_map(|entry| {
            let packages = &entry.capabilities.packages;
            Environment::of(workspace.project(), entry.name(), packages, lock).transpose()
        });
        // An unpinned package's registry was out of reach, and only `update` asks it again.
        let is_due =
            |environment: &Environment| environment.is_pinned() && !environment.is_current();
        let due = environments.filter(|environment| environment.as_ref().map_or(true, is_due));
        let mut results = parallel::map(due, |environment: Result<Environment>| {
            environment?.install(&workspace.sources)
        });

        // `run` also makes environments for skills of the user's own.
        let is_wanted = |name: &SkillName| match lock.get(name) {
            Some(entry) => !entry.capabilities.packages.is_empty(),
            None => workspace
                .layout
                .folders
                .iter()
                .any(|folder| fs::exists(&folder.path.join(name.as_str()))),
        };
        results.push(Environment::prune(workspace.project(), is_wanted));
        for error in results.into_iter().filter_map(Result::err) {
            workspace.warn(error.notice().clone());
        }
    }
}
