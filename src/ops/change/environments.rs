//! The last step of a sync: the packages that skills' scripts import.

use std::collections::BTreeSet;

use crate::model::{Result, SkillName};
use crate::ops::Change;
use crate::source::Environment;
use crate::sys::{fs, parallel};

impl Change {
    /// A skill is of use without its script, so whatever fails here is a warning.
    pub(super) fn sync_environments(&self) {
        let Some(plan) = &self.plan else { return };
        let (workspace, lock) = (&self.workspace, &self.resolution.live);
        let synced = BTreeSet::from_iter(
            plan.copies
                .iter()
                .filter(|(site, _)| !site.is_switched_off)
                .map(|(site, _)| &site.name),
        );
        let entries =
            synced.into_iter().filter_map(|name| lock.get(name)).filter(|it| !it.is_plugin());
        let environments = entries.filter_map(|entry| {
            let packages = &entry.capabilities.packages;
            Environment::of(workspace.project(), entry.name(), packages, lock).transpose()
        });
        // An unpinned package's registry was out of reach, and only `update` asks it again.
        let is_due = |it: &Environment| it.is_pinned() && !it.is_current();
        let due = environments.filter(|it| it.as_ref().map_or(true, is_due));
        let mut results =
            parallel::map(due, |it: Result<Environment>| it?.install(&workspace.sources));

        // `run` also makes environments for skills of the user's own.
        let is_wanted = |name: &SkillName| match lock.get(name) {
            Some(entry) => !entry.capabilities.packages.is_empty(),
            None => {
                workspace.layout.folders.iter().any(|it| fs::exists(&it.path.join(name.as_str())))
            }
        };
        results.push(Environment::prune(workspace.project(), is_wanted));
        for error in results.into_iter().filter_map(Result::err) {
            workspace.warn(error.notice().clone());
        }
    }
}
