//! `skills.lock`: exactly what a project got.
//!
//! Entries are sorted and self-contained, and no line is shared between them, so branches that
//! move different pins merge. Nothing in it depends on the machine, the time or the hosts.

mod baseline;
mod baseline_row;
mod dependents;
mod describe;
mod emit;
mod entry;
mod expansion;
mod file;
mod members;
mod personal;
mod row;
mod runs;
#[cfg(test)]
pub mod tests;
mod tree;
mod trust;

use std::borrow::{Borrow, Cow};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use baseline::{
    Baseline, Baselines, Graph, MOST_BASELINES, Pins, step, sure_steps, too_many_baselines,
};
pub use dependents::Dependents;
pub use entry::{FORMAT, Locked};
pub use expansion::Expansion;
pub use file::LockFile;
#[cfg(test)]
pub use file::RawLock;
pub use members::{FOR_ONE_PLATFORM, Member};
pub use tree::{LockedTree, TreeName, WAITING as WAITING_TREES};
pub use trust::{Trust, certificates_in};

use crate::model::{Error, Kind, PackageRequest, Range, Result, SkillName};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lock {
    pub baselines: Baselines,
    /// The skills and the plugins. Each takes a kilobyte, so copies of a lock share them.
    pub skills: BTreeMap<SkillName, Arc<Locked>>,
    /// The sources whose `include` has been expanded.
    pub sources: BTreeMap<SkillName, Expansion>,
    /// The exact version of each package that a server or script runs.
    pub packages: BTreeMap<PackageRequest, Option<Range>>,
    /// All that each set of those depends on.
    pub trees: BTreeMap<TreeName, LockedTree>,
    /// It was read in format 1 or 2, and has not been upgraded since.
    pub predates_trees: bool,
    /// Those of the above that `skills.local.lock` holds.
    pub personal: personal::PersonalPins,
}

impl Lock {
    pub fn get<Name: Ord + ?Sized>(&self, name: &Name) -> Option<&Locked>
    where
        SkillName: Borrow<Name>,
    {
        self.skills.get(name).map(Arc::as_ref)
    }

    pub fn entries(&self) -> impl Iterator<Item = &Locked> + Clone {
        self.skills.values().map(Arc::as_ref)
    }

    pub fn insert(&mut self, entry: Locked) {
        self.skills.insert(entry.name().clone(), Arc::new(entry));
    }

    pub fn plugins(&self) -> impl Iterator<Item = &Locked> {
        self.of_kind(Kind::Plugin)
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Locked> {
        self.entries().filter(move |entry| entry.id.kind == kind)
    }

    /// This lock without the entries that have these names.
    pub fn without(&self, names: &BTreeSet<SkillName>) -> Cow<'_, Self> {
        let mut lock = Cow::Borrowed(self);
        for name in names {
            lock.to_mut().skills.remove(name);
        }
        lock
    }

    /// The exact version that a package is pinned at.
    pub fn version_of<'a>(&'a self, package: &PackageRequest) -> Option<&'a str> {
        self.packages.get(package)?.as_ref().map(Range::as_str)
    }

    /// Whether format 1 or 2 can say all that it says, and nothing has upgraded it.
    pub fn is_in_older_format(&self) -> bool {
        let needs_third = |baseline: &Baseline| {
            !baseline.extends.is_empty()
                || !baseline.roots.is_empty()
                || !baseline.pins.trees.is_empty()
        };
        (self.predates_trees || !self.skills.is_empty())
            && self.trees.is_empty()
            && self.entries().all(|entry| entry.is_abridged)
            && !self.baselines.values().any(needs_third)
    }

    /// Has it say of its format what it will say once it is written and read again.
    pub fn settle_format(&mut self) {
        self.predates_trees &= !self.packages.is_empty();
        self.predates_trees = self.is_in_older_format();
    }

    /// The locked skills that `entry` requires.
    pub fn dependencies<'a>(&'a self, entry: &'a Locked) -> impl Iterator<Item = &'a Locked> {
        entry.needs().filter_map(|(name, ..)| self.get(&name))
    }

    /// Which skills require each. It takes a pass over the lock, so keep it out of loops.
    pub fn dependents(&self) -> Dependents<'_> {
        Dependents::new(self.entries())
    }

    /// `names`, and all that they require.
    pub fn closure(&self, names: impl IntoIterator<Item = SkillName>) -> BTreeSet<SkillName> {
        let (mut pending, mut all) = (Vec::from_iter(names), BTreeSet::new());
        while let Some(name) = pending.pop() {
            let entry = self.get(&name);
            if all.insert(name) {
                let needed = entry.into_iter().flat_map(|entry| self.dependencies(entry));
                pending.extend(needed.map(|entry| entry.name().clone()));
            }
        }
        all
    }

    /// The entry of a skill that the user named.
    pub fn named(&self, name: &str) -> Result<&Locked> {
        self.get(name).ok_or_else(|| {
            let known = self.skills.keys().map(SkillName::as_str);
            let hint = match crate::model::nearest(name, known) {
                Some(known) => format!("did you mean `{known}`?"),
                None => "see the project's skills with `skillpm list`".to_owned(),
            };
            Error::missing(format!("the project has no skill `{name}`")).hint(hint)
        })
    }
}
