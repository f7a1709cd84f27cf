//! What skillpm has left in a clone that has no record, beyond what the old lock shows.

use super::choice::{Chosen, Selection};
use super::goal::{Goal, goal};
use super::observe::Git;
use crate::host::{HOSTS, Layout, Target};
use crate::lock::Lock;
use crate::model::Result;
use crate::package::{PLUGINS_FOLDER, Package, Packages};
use crate::project::{Checkout, MANIFEST, Project};
use crate::requirements::Requirements;

pub struct FreshClone<'a> {
    pub project: &'a Project,
    pub old_lock: &'a Lock,
    /// The project's, without the person's.
    pub requirements: &'a Requirements,
}

impl FreshClone<'_> {
    /// Adds what was committed for the manifest as it was before its edits, which may have taken
    /// away a server or a member. Says whether there are such edits.
    pub fn add_committed(
        &self,
        previous: &mut Goal,
        git: &Git,
        packages: &Packages,
        selection: &Selection,
    ) -> bool {
        let project = self.project;
        let manifest = self.requirements.text().to_bytes();
        if Checkout::has_committed(&project.root.join(MANIFEST), &manifest) {
            return false;
        }
        let draw = |(requirements, _): &(Requirements, Lock)| -> Result<Goal> {
            let target = Target::new(project, Layout::new(project, requirements)?)?;
            let lock = self.old_lock.split().0;
            goal(&Chosen::new(requirements, &lock, selection, project.scope), packages, &target)
        };
        let Some(Ok(committed)) = git.last_commit().map(draw) else { return false };
        for (file, config) in committed.configs {
            let known = previous.configs.entry(file).or_default();
            for (key, entry) in config.entries {
                known.entries.entry(key).or_insert(entry);
            }
            known.retired.extend(config.retired);
            known.unread.extend(config.unread);
        }
        for (folder, mut copies) in committed.folders {
            copies.retain(|_, copy| copy.is_vendored);
            if !copies.is_empty() {
                previous.folders.entry(folder).or_default().extend(copies);
            }
        }
        true
    }

    /// The files of a host that the manifest no longer names may be anybody's, so only the entries
    /// that name skillpm or its plugins count as left behind.
    pub fn add_dropped_hosts(&self, previous: &mut Goal, layout: &Layout, before: &Chosen) {
        let is_dropped = |id: &str| layout.hosts.iter().all(|host| host.id != id);
        for host in
            HOSTS.iter().filter(|host| is_dropped(host.id) && host.has_config_in(self.project))
        {
            let packages = Package::all_unread(self.old_lock);
            let target = Target::of_host(self.project, self.requirements, host);
            let Ok(dropped) = target.and_then(|target| goal(before, &packages, &target)) else {
                continue;
            };
            for (file, mut wanted) in dropped.configs {
                wanted.entries.retain(|_, entry| {
                    let text = entry.value.to_string();
                    entry.server.is_none()
                        || text.contains("\"skillpm")
                        || text.contains(PLUGINS_FOLDER)
                });
                previous.configs.entry(file).or_insert(wanted);
            }
        }
    }
}
