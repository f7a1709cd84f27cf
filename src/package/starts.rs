//! How the servers in a whole plugin are to start, so that they run what the lock says.

use std::collections::BTreeMap;

use crate::lock::{Lock, Locked};
use crate::model::{PackageRequest, PackageSet, Result, Runner, TreeMark};
use crate::plugin::{self, Restart};
use crate::project::Scope;
use crate::requirements::Requirements;
use crate::skill::{Files, Rewritten};

#[derive(Debug)]
pub struct Starts {
    versions: BTreeMap<PackageRequest, String>,
    /// The tree of each set that starts through skillpm.
    trees: BTreeMap<PackageSet, TreeMark>,
    scope: Scope,
}

impl Starts {
    /// `None` if no host starts a package from the entry's own files.
    pub fn of(
        entry: &Locked,
        lock: &Lock,
        requirements: &Requirements,
        scope: Scope,
    ) -> Option<Self> {
        let sets = entry.sets_in_own_files();
        let version = |package: &PackageRequest| {
            Some((package.clone(), lock.version_of(package)?.to_owned()))
        };
        let stands_alone = !requirements.dotenv || is_vendored(entry, lock, requirements);
        let tree = |set: &PackageSet| {
            let is_launched = !stands_alone || !lock.pinned(set).is_exact();
            Some((set.clone(), lock.tree_of(set).filter(|_| is_launched)?.mark()))
        };
        (!sets.is_empty()).then(|| Self {
            versions: sets.iter().flat_map(|set| &set.packages).filter_map(version).collect(),
            trees: sets.iter().filter_map(tree).collect(),
            scope,
        })
    }

    pub fn need_skillpm(&self) -> bool {
        !self.trees.is_empty()
    }

    /// What differs in a copy of these files.
    pub fn rewrite(&self, files: &Files) -> Result<Rewritten> {
        plugin::restarted(files, |runner: &Runner| {
            let launcher = self.trees.get(&runner.set).into_iter().flat_map(|tree| {
                let scope = (self.scope == Scope::User).then_some("-g");
                ["exec"].into_iter().chain(scope).chain(["--tree", tree.as_str(), "--"])
            });
            Restart {
                pins: runner.pins(|package| self.versions.get(package).map(String::as_str)),
                launcher: launcher.map(str::to_owned).collect(),
            }
        })
    }
}

/// Whether the entry is committed, so that a clone has it without skillpm.
pub(super) fn is_vendored(entry: &Locked, lock: &Lock, requirements: &Requirements) -> bool {
    let source = || Some(&requirements.sources.get(entry.included_by.as_ref()?)?.spec);
    let own =
        requirements.spec(entry.name()).or_else(source).and_then(|spec| spec.placement.vendor);
    own.unwrap_or(requirements.vendor) && !lock.personal.skills.contains(entry.name())
}
