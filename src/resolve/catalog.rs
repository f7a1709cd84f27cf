//! The pins that the solver may choose from: the lock's if they fit, else the sources'.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::pin::relabel;
use super::solve::{Catalog, Choice};
use super::{Finding, Intent, Resolver, Want, fit, stale};
use crate::lock::Locked;
use crate::model::{
    Entry, Error, ErrorKind, Location, Release, Request, Result, Scheme, SkillName, Spec, present,
};
use crate::source::Role;
use crate::sys::{locked, parallel};

/// What is to become of a skill's pin.
enum Fate<'a> {
    Keep(&'a Locked),
    /// The pin stays, but its entry must be made again.
    Rebuild(&'a Locked),
    /// It moves if there is something newer.
    Refresh(&'a Locked),
    /// There is none that fits, for this reason.
    Pin(String),
    /// A local path is read afresh every time.
    Read,
}

impl Resolver<'_> {
    fn fate(&self, want: &Want) -> Result<Fate<'_>> {
        let old = self.old.skills.get(&want.name);
        Ok(match (old, fit::misfit(&want.spec, old)) {
            _ if want.spec.location.is_path() => Fate::Read,
            (Some(old), None) if self.may_move(&want.name) => Fate::Refresh(old),
            (Some(old), None) if self.is_intact(want, old)? => Fate::Keep(old),
            (Some(old), None) => Fate::Rebuild(old),
            (_, why) => Fate::Pin(why.unwrap_or_default()),
        })
    }

    fn meet(&self, want: &Want, fate: &Fate) -> Result<Locked> {
        self.may_fetch_for(want, fate)?;
        let pinned = match fate {
            Fate::Keep(old) => Ok(relabel(old, want)),
            Fate::Rebuild(old) => return self.rebuild(want, old),
            Fate::Refresh(old) => {
                let kept = if self.is_intact(want, old)? {
                    relabel(old, want)
                } else {
                    match self.rebuild(want, old) {
                        // A URL has no history, so the locked files may be gone for good.
                        Err(lost) if matches!(old.location, Location::Url(_)) => {
                            let new = self.pin_newest(want)?;
                            return if self.is_out_of_bounds(&new) { Err(lost) } else { Ok(new) };
                        }
                        rebuilt => rebuilt?,
                    }
                };
                match self.pin_newest(want) {
                    Ok(new) if self.is_out_of_bounds(&new) => Ok(kept),
                    attempt => Ok(self.replace(want, kept, attempt)),
                }
            }
            Fate::Pin(_) | Fate::Read => self.pin_newest(want),
        };
        pinned.map_err(|error| {
            error.context(format!("could not lock `{}` from {}", want.name, want.spec.location))
        })
    }

    /// Whether a new version requires a skill from a source that may not be fetched. That is noted,
    /// and is no reason for the other skills not to move.
    fn is_out_of_bounds(&self, new: &Locked) -> bool {
        let mut undeclared =
            new.needs().filter(|(name, ..)| !self.manifest.skills.contains_key(name));
        let refusal = undeclared.find_map(|(name, reference, need)| {
            let error = self.want_for(new, &name, reference, need).err()?;
            Some(format!("it requires `{name}`, and {}", error.notice().message))
        });
        let finding = refusal.map(|why| Finding::OutOfReach { version: new.label(), why });
        finding.map(|finding| locked(&self.findings).insert(new.name.clone(), finding)).is_some()
    }

    fn may_fetch_for(&self, want: &Want, fate: &Fate) -> Result<()> {
        match fate {
            Fate::Pin(why) => self.may_fetch(|| format!("`{}` {why}", want.name)),
            Fate::Rebuild(_) => self
                .may_fetch(|| format!("`{}` has another patch than it is locked with", want.name)),
            _ => Ok(()),
        }
    }

    /// The preferred pin of each declared skill. Every source is asked at once, for all its skills.
    pub(super) fn first_choices(&self, wants: &BTreeMap<SkillName, Want>) -> Result<Vec<Locked>> {
        let fates =
            wants.values().map(|want| Ok((want, self.fate(want)?))).collect::<Result<Vec<_>>>()?;
        let refusals = fates.iter().filter_map(|(want, fate)| self.may_fetch_for(want, fate).err());
        let reasons = Vec::from_iter(refusals.flat_map(|error| error.notice().details.clone()));
        if !reasons.is_empty() {
            return Err(stale(reasons));
        }
        let (local, remote): (Vec<_>, Vec<_>) =
            fates.iter().partition(|(_, fate)| matches!(fate, Fate::Keep(_) | Fate::Read));
        let mut groups = BTreeMap::<&Location, Vec<_>>::new();
        for item in remote {
            groups.entry(&item.0.spec.location).or_default().push(item);
        }
        let fetched = parallel::map(groups, |(location, group)| {
            self.prepare(location, &group);
            Vec::from_iter(group.iter().map(|(want, fate)| self.meet(want, fate)))
        });
        let local: Vec<_> = local.par_iter().map(|(want, fate)| self.meet(want, fate)).collect();
        local.into_iter().chain(fetched.into_iter().flatten()).collect()
    }

    fn prepare(&self, location: &Location, group: &[&(&Want, Fate)]) {
        let Ok(source) = self.sources.get(location) else { return };
        let is_update = matches!(self.intent, Intent::Update(_));
        let needs_old_files = group.iter().filter_map(|(_, fate)| match fate {
            Fate::Refresh(old) if is_update => Some(*old),
            Fate::Rebuild(old) => Some(*old),
            _ => None,
        });
        let lacking = needs_old_files.filter(|old| self.sources.at_hand(old).is_none());
        source.prepare_restore(&Vec::from_iter(lacking));
        let moving = group.iter().filter(|(_, fate)| !matches!(fate, Fate::Rebuild(_)));
        source.prepare(&Vec::from_iter(moving.map(|(want, _)| self.query(want))));
    }

    /// Where to look for a skill that `parent` requires and the project does not declare.
    fn want_for(
        &self,
        parent: &Locked,
        name: &SkillName,
        reference: &str,
        need: &Entry,
    ) -> Result<Want> {
        let table = need.to_table();
        let spec = if table.source.is_some() || table.location()?.is_some() {
            let spec = self.manifest.spec_of(&table)?;
            let is_named = self.manifest.names(&spec.location) || spec.location == parent.location;
            if !is_named && !self.manifest.policy.lists(&spec.location) {
                return Err(Error::new(format!(
                    "it is in {}, which the project does not name",
                    spec.location
                ))
                .hint("if you trust that source, name it under `[sources]` or in `policy.allow`"));
            }
            spec
        } else {
            let location = parent.sibling_location(name);
            let within = parent.request.within.clone().filter(|_| location == parent.location);
            table.to_spec(&Spec::new(location, Request { within, ..Request::default() }))?
        };
        let role = if spec.location == parent.location { Role::Named } else { Role::Addressed };
        // A skill has no say over the project's own files.
        let spec = Spec { patch: None, editable: false, ..spec };
        Ok(Want { reference: reference.to_owned(), role, ..Want::new(name, spec) })
    }

    /// A sibling with no range: the locked one while `parent` stays put, else the one beside it.
    fn sibling(&self, parent: &Locked, want: &Want) -> Result<Choice> {
        let was = self.old.skills.get(&parent.name);
        let has_stayed = was.is_some_and(|was| {
            let is_same = was.has_same_files(parent) && was.release.commit == parent.release.commit;
            let is_unversioned =
                matches!(parent.location, Location::Url(_)) && self.may_move(&parent.name);
            is_same && was.release.version == parent.release.version && !is_unversioned
        });
        let is_newcomer = was.is_none_or(|was| !was.requires.contains_key(&want.reference));
        let stays =
            has_stayed || self.is_held(&want.name) || is_newcomer && !self.may_move(&want.name);
        let old = self
            .old
            .skills
            .get(&want.name)
            .filter(|old| old.location == want.spec.location && old.request.skill.is_none());
        match old.filter(|_| stays) {
            Some(old) if self.is_intact(want, old)? => return Ok(Choice::Any(relabel(old, want))),
            Some(old) => {
                self.may_fetch_for(want, &Fate::Rebuild(old))?;
                return self.rebuild(want, old).map(Choice::Any);
            }
            None if has_stayed && parent.unmet.contains(&want.reference) => {
                return Ok(Choice::None);
            }
            None => self.may_fetch_for(want, &Fate::Pin("is not locked".to_owned()))?,
        }
        let mut release = parent.release.clone();
        // The parent's own version says nothing of its sibling's.
        if !parent.location.is_package() && release.versions != Some(Scheme::RepositoryTags) {
            release = Release { commit: release.commit, ..Default::default() };
        }
        match (self.pin(want, release), old.filter(|_| self.may_move(&parent.name))) {
            (Err(error), Some(old)) if error.is_missing() => {
                Ok(Choice::Any(self.replace(want, relabel(old, want), Err(error))))
            }
            (Err(error), None) if error.is_missing() => Ok(Choice::None),
            (pinned, _) => pinned.map(Choice::Only),
        }
    }

    fn choose(&self, parent: &Locked, want: &Want) -> Result<Choice> {
        let is_bare = want.spec.location == parent.location && want.spec.request.selector.is_none();
        if is_bare && !parent.location.is_path() {
            return self.sibling(parent, want);
        }
        // The ranges on a dependency are in its dependents' entries, not in its own.
        let unranged = |entry: Locked| match entry.request.range() {
            Some(_) if !entry.location.is_package() => {
                Locked { request: Request { selector: None, ..entry.request }, ..entry }
            }
            _ => entry,
        };
        let is_optional = want.spec.location == parent.sibling_location(&want.name)
            || want.spec.request.range().is_some();
        match self.meet(want, &self.fate(want)?) {
            Err(error) if error.is_missing() && is_optional => Ok(Choice::None),
            pinned => pinned.map(unranged).map(Choice::Any),
        }
    }
}

impl Catalog for Resolver<'_> {
    fn first_choice(
        &self,
        parent: &Locked,
        name: &SkillName,
        reference: &str,
        need: &Entry,
    ) -> Result<(Want, Choice)> {
        let choose = || {
            let want = self.want_for(parent, name, reference, need)?;
            self.choose(parent, &want).map(|choice| (want, choice))
        };
        choose().map_err(|error: Error| match error.kind() {
            ErrorKind::No => error,
            _ => error.context(format!("`{}` requires `{reference}`", parent.name)),
        })
    }

    fn every_choice(&self, want: &Want) -> Result<Vec<Locked>> {
        let query = self.query(want);
        let old = query
            .locked
            .filter(|old| fit::selects(&want.spec.request, old) && !old.location.is_path());
        let is_intact = old.map(|old| self.is_intact(want, old)).transpose()? == Some(true);
        let mut choices = Vec::from_iter(old.filter(|_| is_intact).map(|old| relabel(old, want)));
        let is_git = matches!(want.spec.location, Location::Git(_));
        if !is_git || want.spec.request.names_a_ref() || self.is_held(&want.name) {
            return Ok(choices);
        }
        self.may_fetch(|| {
            format!("`{}` is locked at a version that `requires` does not admit", want.name)
        })?;
        let versions =
            present(self.sources.get(&want.spec.location)?.versions(&query))?.unwrap_or_default();
        let range = want.spec.request.range();
        for release in versions
            .into_iter()
            .filter(|r| range.is_none_or(|range| range.admits(r.version.as_deref())))
        {
            match self.pin(want, release) {
                Ok(entry) => choices.push(entry),
                // The skill is not in that version, or its patch conflicts there.
                Err(error) if error.kind() != ErrorKind::Failed => {}
                Err(error) => {
                    return Err(
                        error.context(format!("could not read the versions of `{}`", want.name))
                    );
                }
            }
        }
        Ok(choices)
    }

    fn is_kept(&self, entry: &Locked) -> bool {
        let is_old = |old: &Locked| {
            old.has_same_files(entry) && old.release.version == entry.release.version
        };
        !self.may_move(&entry.name) && self.old.skills.get(&entry.name).is_some_and(is_old)
    }

    fn is_moving(&self, name: &SkillName) -> bool {
        self.may_move(name)
    }
}
