//! Using the pins in the baselines' own locks, so that every project gets the bytes that were reviewed.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::unresolved::Result;
use super::{Resolver, fit};
use crate::lock::{Baseline, Baselines, Lock, Locked, LockedTree, TreeName};
use crate::model::{Difference, Error, Notice, PackageRequest, Range, SkillName};
use crate::requirements::{Extend, Requirements};

#[derive(Default)]
pub struct Reviewed<'a> {
    /// Each skill that a baseline has pinned, with that baseline's name.
    pub skills: BTreeMap<&'a SkillName, (&'a str, &'a Locked)>,
    /// For each source whose `include` a baseline has expanded, the skills that it took.
    pub members: BTreeMap<&'a SkillName, BTreeSet<&'a SkillName>>,
    pub packages: BTreeMap<&'a PackageRequest, &'a Range>,
    pub trees: BTreeMap<&'a TreeName, (&'a Baseline, &'a LockedTree)>,
}

impl<'a> Reviewed<'a> {
    pub fn of(requirements: &'a Requirements, baselines: &'a Baselines) -> Self {
        let mut reviewed = Self::default();
        // The locks that may pin what a baseline declares, from the outermost one to its own.
        let locks_over = |baseline| {
            let way = requirements.way_to(baseline);
            way.filter_map(|name| Some((name, &*baselines.get(name)?.pins)))
        };
        let mut pending = Vec::new();
        for (name, spec) in &requirements.skills {
            let mut locks = locks_over(spec.origin.baseline());
            pending.extend(locks.find_map(|(by, pins)| Some((by, pins, pins.skills.get(name)?))));
        }
        for (name, source) in &requirements.sources {
            if source.spec.location.is_path() {
                continue;
            }
            for (by, pins) in locks_over(source.baseline.as_deref()) {
                let included =
                    pins.skills.values().filter(|it| it.included_by.as_ref() == Some(name));
                let included = Vec::from_iter(included.filter(|it| source.includes(it.name())));
                if included.is_empty() {
                    continue;
                }
                reviewed.members.insert(name, included.iter().map(|it| it.name()).collect());
                let unnamed =
                    included.into_iter().filter(|it| requirements.spec(it.name()).is_none());
                pending.extend(unnamed.map(|entry| (by, pins, entry)));
                break;
            }
        }
        // What is declared is taken before what is only required.
        let mut seen = BTreeSet::from_iter(pending.iter().map(|(.., entry)| entry.name().clone()));
        while let Some((by, pins, entry)) = pending.pop() {
            // A folder in the baseline is pinned by the baseline's own commit, and each project has
            // a lockfile of its own.
            if !entry.pin.is_path() && !entry.request.follows_project() {
                reviewed.skills.insert(entry.name(), (by, entry));
            }
            for (name, ..) in entry.needs() {
                let mut own_sources =
                    requirements.sources.values().filter(|it| it.baseline.is_none());
                let is_declared =
                    requirements.spec(&name).is_some() || own_sources.any(|it| it.includes(&name));
                if let Some(needed) = pins.skills.get(&name)
                    && !is_declared
                    && seen.insert(name)
                {
                    pending.push((by, pins, needed));
                }
            }
        }
        // The later of the project's baselines wins, and each wins over those that it extends.
        let direct = requirements.extends.iter().map(Extend::name);
        let mut pending = Vec::from_iter(direct.filter_map(|name| baselines.get_key_value(&name)));
        let mut seen = BTreeSet::new();
        while let Some((name, baseline)) = pending.pop() {
            if seen.insert(name) {
                for (package, version) in &baseline.pins.packages {
                    reviewed.packages.entry(package).or_insert(version);
                }
                for (name, tree) in &baseline.pins.trees {
                    reviewed.trees.entry(name).or_insert((baseline, tree));
                }
                let inner =
                    baseline.extends.iter().filter_map(|name| baselines.get_key_value(name));
                pending.extend(inner.sorted_by_key(|(_, inner)| inner.own_name()).rev());
            }
        }
        reviewed
    }
}

fn is_same_pin(a: &Locked, b: &Locked) -> bool {
    a.id == b.id
        && a.listed == b.listed
        && a.pin.hash() == b.pin.hash()
        && a.pin.commit() == b.pin.commit()
        && a.pin.subdir() == b.pin.subdir()
        && a.pin.locations() == b.pin.locations()
        && (!a.pin.location().is_package() || a.pin.version() == b.pin.version())
}

impl Resolver<'_> {
    /// Puts the baselines' pins in place of the lock's. Their entries are then made from the files.
    pub(super) fn take_reviewed(&mut self) -> Result<()> {
        if let Some((name, change)) =
            Difference::between(&self.old.baselines, self.baselines).first()
        {
            self.may_fetch(|| match change {
                Difference::Added => format!("the baseline `{name}` is not locked"),
                Difference::Changed => {
                    format!("the baseline `{name}` has changed since it was locked")
                }
                Difference::Removed => {
                    format!("the baseline `{name}` is locked, but nothing extends it")
                }
            })?;
        }
        for (&name, &(baseline, entry)) in &self.reviewed.skills {
            let spec = match &entry.included_by {
                Some(source) => self.requirements.sources.get(source).map(|it| &it.spec),
                None => None,
            };
            if let Some(spec) = self.requirements.spec(name).or(spec)
                && let Some(why) = fit::misfit(spec, Some(entry))
            {
                let message =
                    format!("the lock of the baseline `{baseline}` does not fit its manifest");
                let error = Error::new(message).details([format!("`{name}` {why}")]);
                return Err(error.hint("its owner must lock it again").into());
            }
            if self.targets().and_then(|it| it.names.as_ref()).is_some_and(|it| it.contains(name)) {
                let notice =
                    Notice::new(format!("`{name}` is pinned by the baseline `{baseline}`"));
                self.warn(notice.hint("it moves with the baseline, on `skillpm update`"));
            }
            if !self.old.get(name).is_some_and(|old| is_same_pin(old, entry)) {
                self.may_fetch(|| {
                    format!("`{name}` is not locked as the baseline `{baseline}` pins it")
                })?;
                self.old.insert(entry.clone());
                self.suspect.insert(name.clone());
            }
        }
        for (&package, &version) in &self.reviewed.packages {
            self.old.packages.insert(package.clone(), Some(version.clone()));
        }
        Ok(())
    }

    /// Fails if what another skill requires has pushed one off its baseline's pin.
    pub(super) fn check_reviewed(&self, new: &Lock) -> Result<(), Error> {
        for (&name, &(baseline, entry)) in &self.reviewed.skills {
            if new.get(name).is_some_and(|new| !is_same_pin(new, entry)) {
                let label = entry.pin.label();
                return Err(Error::new(format!(
                    "`{name}` cannot stay at {label}, where the baseline `{baseline}` pins it"
                ))
                .hint("another skill requires another version; to choose one, declare it in skills.toml"));
            }
        }
        Ok(())
    }
}
