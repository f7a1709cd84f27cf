//! The tree of each set of packages: the one that is locked, a baseline's, or a new one.

use super::packages::{Failures, Use, Uses};
use super::unresolved::{Result, Unresolved};
use super::{Resolver, baselines};
use crate::lock::{Lock, LockedTree, TreeName};
use crate::model::{Error, Notice, PackageSet};
use crate::source::FOR_EVERY_PLATFORM;
use crate::sys::parallel;

impl Resolver<'_> {
    /// Fills in `lock.trees`, for the versions in `lock.packages`.
    pub(super) fn pin_trees(
        &self,
        uses: &Uses,
        lock: &mut Lock,
        failures: &mut Failures,
    ) -> Result<()> {
        let sets = || uses.iter().filter(|(_, used)| used.needs_tree);
        let mut trees = Vec::new();
        let mut to_resolve = Vec::new();
        for (set, used) in sets() {
            let pinned = lock.pinned(set);
            let has_failed = set.packages.iter().any(|package| failures.contains_key(package));
            match self.known_tree(set, &pinned, used)? {
                Some(tree) => trees.push(tree),
                None if has_failed => {}
                None => to_resolve.push((set, pinned)),
            }
        }
        let resolve =
            |(set, pinned)| (set, self.sources.package_tree(set, &pinned, self.whole(set)));
        for (set, outcome) in parallel::map(to_resolve, resolve) {
            match outcome {
                Ok(tree) => {
                    if tree.is_for_one_platform() && self.whole(set) != Some(&tree) {
                        let message = format!("pip has locked {set} for this platform alone");
                        self.warn(Notice::new(message).hint(FOR_EVERY_PLATFORM));
                    }
                    trees.push(tree);
                }
                Err(error) => {
                    failures.extend(set.packages.first().map(|first| (first.clone(), error)));
                    // A server that works stays as it is.
                    for package in set.packages.iter().filter(|_| self.whole(set).is_some()) {
                        let old = self.old.packages.get(package).cloned().flatten();
                        lock.packages.insert(package.clone(), old);
                    }
                }
            }
        }
        for (set, _) in sets() {
            let name = TreeName::of(set);
            let packages = lock.pinned(set).packages;
            let mut candidates = trees.iter().chain(self.whole(set));
            let tree = candidates.find(|tree| tree.name == name && tree.packages == packages);
            tree.iter().try_for_each(|tree| tree.enforce(&self.requirements.policy))?;
            let tree = tree.cloned().unwrap_or(LockedTree::unresolved(name.clone(), packages));
            lock.trees.insert(name, tree);
        }
        Ok(())
    }

    fn whole(&self, set: &PackageSet) -> Option<&LockedTree> {
        self.old.tree_of(set).filter(|tree| tree.is_whole())
    }

    /// The tree that `set` keeps, or takes from a baseline. `None` if it has to be resolved.
    fn known_tree(
        &self,
        set: &PackageSet,
        pinned: &PackageSet,
        used: &Use,
    ) -> Result<Option<LockedTree>> {
        let fits = |tree: &LockedTree| tree.hash.is_some() && tree.packages == pinned.packages;
        let old = self.old.tree_of(set).filter(|tree| fits(tree));
        let reviewed = self.reviewed.trees.get(&TreeName::of(set)).filter(|(_, tree)| fits(tree));
        if let Some(&(baseline, tree)) = reviewed {
            if let Some(old) = old.filter(|old| *old == tree && old.is_whole()) {
                return Ok(Some(old.clone()));
            }
            self.may_fetch(|| format!("{set} is not locked as its baseline locks it"))?;
            return Ok(Some(baselines::tree_of(self.sources, baseline, tree)?));
        }
        let Some(old) = old else {
            self.may_fetch(|| format!("what {set} depends on is not locked"))?;
            return Ok(None);
        };
        // Where both sides of a merge moved a tree, its file is neither's.
        if used.moves || !old.is_whole() && self.file.theirs.is_some() {
            return Ok(None);
        }
        let stale = |error: Error| match self.may_fetch(|| error.notice().message.clone()) {
            Ok(()) => Unresolved::from(error),
            Err(stale) => stale,
        };
        old.members().map_err(stale)?;
        Ok(Some(old.clone()))
    }
}
