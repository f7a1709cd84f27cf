//! The pins that the solver may choose from: the lock's if they fit, else the sources'.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::pin::relabel;
use super::solve::{Catalog, Choice};
use super::unresolved::Result;
use super::{Finding, Intent, Resolver, Unresolved, Want, fit};
use crate::lock::Locked;
use crate::model::{Entry, Error, Location, Release, Request, Scheme, SkillName, Spec, present};
use crate::source::Role;
use crate::sys::{locked, parallel};

/// What has to be done to get a skill its pin.
enum Step<'a> {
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
    fn step(&self, want: &Want) -> Result<Step<'_>> {
        let old = self.old.get(&want.name);
        Ok(match (old, fit::misfit(&want.spec, old)) {
            _ if want.spec.location.is_path() => Step::Read,
            (Some(old), None) if self.may_move(&want.name) => Step::Refresh(old),
            (Some(old), None) if self.is_intact(want, old)? => Step::Keep(old),
            (Some(old), None) => Step::Rebuild(old),
            (_, why) => Step::Pin(why.unwrap_or_default()),
        })
    }

    fn meet(&self, want: &Want, step: &Step) -> Result<Locked> {
        self.may_fetch_for(want, step)?;
        match step {
            Step::Keep(old) => Ok(relabel(old, want)),
            Step::Rebuild(old) => self.rebuild(want, old),
            Step::Refresh(old) => self.refresh(want, old),
            Step::Pin(_) | Step::Read => self.pin_newest(want).map_err(|why| {
                why.context(format!("could not lock `{}` from {}", want.name, want.spec.location))
            }),
        }
    }

    /// The newest pin that `want` admits, or if none can be had, `old`.
    fn refresh(&self, want: &Want, old: &Locked) -> Result<Locked> {
        let kept = if self.is_intact(want, old)? {
            Ok(relabel(old, want))
        } else {
            self.rebuild(want, old)
        };
        let kept = match kept {
            // A URL has no history, so the locked files may be gone for good.
            Err(lost) if matches!(want.spec.location, Location::Url(_)) => {
                let new = self.pin_newest(want)?;
                return if self.is_out_of_bounds(&new) { Err(lost) } else { Ok(new) };
            }
            kept => kept?,
        };
        match self.pin_newest(want) {
            Ok(new) if self.is_out_of_bounds(&new) => Ok(kept),
            attempt => Ok(self.replace(want, kept, attempt)),
        }
    }

    /// Whether a new version requires a skill from a source that may not be fetched. That is noted,
    /// and is no reason for the other skills not to move.
    fn is_out_of_bounds(&self, new: &Locked) -> bool {
        for (name, reference, need) in new.needs() {
            if !self.requirements.skills.contains_key(&name)
                && let Err(error) = self.want_for(new, &name, reference, need)
            {
                let why = format!("it requires `{name}`, and {}", error.notice().message);
                let finding = Finding::OutOfReach { version: new.pin.label(), why };
                locked(&self.findings).insert(new.name().clone(), finding);
                return true;
            }
        }
        false
    }

    fn may_fetch_for(&self, want: &Want, step: &Step) -> Result<()> {
        match step {
            Step::Pin(why) => self.may_fetch(|| format!("`{}` {why}", want.name)),
            Step::Rebuild(old) if !old.request.takes_the_same(&want.spec.request) => self
                .may_fetch(|| {
                    format!("`{}` is locked with another `without` or `keep`", want.name)
                }),
            Step::Rebuild(_) => self
                .may_fetch(|| format!("`{}` has another patch than it is locked with", want.name)),
            _ => Ok(()),
        }
    }

    /// The preferred pin of each declared skill. Every source is asked at once, for all its skills.
    pub(super) fn first_choices(&self, wants: &BTreeMap<SkillName, Want>) -> Result<Vec<Locked>> {
        let steps =
            wants.values().map(|want| Ok((want, self.step(want)?))).collect::<Result<Vec<_>>>()?;
        let mut reasons = Vec::new();
        for (want, step) in &steps {
            if let Err(Unresolved::Stale(more)) = self.may_fetch_for(want, step) {
                reasons.extend(more);
            }
        }
        if !reasons.is_empty() {
            return Err(Unresolved::Stale(reasons));
        }
        let (local, remote): (Vec<_>, Vec<_>) =
            steps.iter().partition(|(_, step)| matches!(step, Step::Keep(_) | Step::Read));
        let mut groups = BTreeMap::<&Location, Vec<_>>::new();
        for item in remote {
            groups.entry(&item.0.spec.location).or_default().push(item);
        }
        let fetched = parallel::map(groups, |(location, group)| {
            self.prepare(location, &group);
            Vec::from_iter(group.iter().map(|(want, step)| self.meet(want, step)))
        });
        let local: Vec<_> = local.par_iter().map(|(want, step)| self.meet(want, step)).collect();
        local.into_iter().chain(fetched.into_iter().flatten()).collect()
    }

    fn prepare(&self, location: &Location, group: &[&(&Want, Step)]) {
        let Ok(source) = self.sources.get(location) else { return };
        let is_update = matches!(self.intent, Intent::Update(_));
        let needs_old_files = group.iter().filter_map(|(_, step)| match step {
            Step::Refresh(old) if is_update => Some(&old.pin),
            Step::Rebuild(old) => Some(&old.pin),
            _ => None,
        });
        let lacking = needs_old_files
            .filter(|old| old.location() == *location && self.sources.at_hand(old).is_none());
        source.prepare_restore(&Vec::from_iter(lacking));
        let moving = group.iter().filter(|(_, step)| !matches!(step, Step::Rebuild(_)));
        source.prepare(&Vec::from_iter(moving.map(|(want, _)| self.query(want))));
    }

    /// Where to look for a skill that `parent` requires and the project does not declare.
    fn want_for(
        &self,
        parent: &Locked,
        name: &SkillName,
        reference: &str,
        need: &Entry,
    ) -> Result<Want, Error> {
        let table = need.to_table();
        let spec = if table.source.is_some() || table.location()?.is_some() {
            let spec = self.requirements.spec_of(&table)?;
            let is_named =
                self.requirements.names(&spec.location) || spec.location == parent.pin.location();
            if !is_named && !self.requirements.policy.lists(&spec.location) {
                return Err(Error::new(format!(
                    "it is in {}, which the project does not name",
                    spec.location
                ))
                .hint("if you trust that source, name it under `[sources]` or in `policy.allow`"));
            }
            spec
        } else {
            let location = parent.sibling_location(name);
            let within =
                if location == parent.source() { parent.request.within.clone() } else { None };
            table.to_spec(&Spec::new(location, Request { within, ..Request::default() }))?
        };
        let role = if spec.location == parent.source() { Role::Named } else { Role::Addressed };
        // A skill has no say over the project's own files.
        let spec = Spec { kind: parent.id.kind, patch: None, editable: false, ..spec };
        Ok(Want { reference: reference.to_owned(), role, ..Want::new(name, spec) })
    }

    /// A sibling with no range: the locked one while `parent` stays put, else the one beside it.
    fn sibling(&self, parent: &Locked, want: &Want) -> Result<Choice> {
        let (was, location) = (self.old.get(parent.name()), &want.spec.location);
        // A URL has no version by which to tell that the sibling has changed too.
        let may_hide_a_move = matches!(location, Location::Url(_)) && self.may_move(parent.name());
        let has_stayed = !may_hide_a_move
            && was.is_some_and(|was| {
                was.has_same_files(parent)
                    && was.pin.commit() == parent.pin.commit()
                    && was.pin.version() == parent.pin.version()
            });
        let is_newcomer = was.is_none_or(|was| !was.requires.contains_key(&want.reference));
        let stays =
            has_stayed || self.is_held(&want.name) || is_newcomer && !self.may_move(&want.name);
        let old = self.old.get(&want.name);
        let old = old.filter(|old| old.source() == *location && old.request.skill.is_none());
        if stays && let Some(old) = old {
            let step =
                if self.is_intact(want, old)? { Step::Keep(old) } else { Step::Rebuild(old) };
            return self.meet(want, &step).map(Choice::Any);
        }
        if has_stayed && parent.unmet.contains(&want.reference) {
            return Ok(Choice::None);
        }
        self.may_fetch_for(want, &Step::Pin("is not locked".to_owned()))?;

        let mut release = parent.pin.release();
        // The parent's own version says nothing of its sibling's.
        if !location.is_package() && release.versions != Some(Scheme::RepositoryTags) {
            release = Release { commit: release.commit, ..Default::default() };
        }
        // Whatever goes wrong here comes up again for the sibling that it concerns.
        drop(self.fetch_siblings_ahead(want, &release));
        match (self.pin(want, release), old) {
            (gone @ Err(Unresolved::Missing(_)), Some(old)) if self.may_move(parent.name()) => {
                Ok(Choice::Any(self.replace(want, relabel(old, want), gone)))
            }
            (Err(Unresolved::Missing(_)), _) => Ok(Choice::None),
            (pinned, _) => pinned.map(Choice::Only),
        }
    }

    fn choose(&self, parent: &Locked, want: &Want) -> Result<Choice> {
        let is_bare =
            want.spec.location == parent.pin.location() && want.spec.request.selector.is_none();
        if is_bare && !parent.pin.is_path() {
            return self.sibling(parent, want);
        }
        // The ranges on a dependency are in its dependents' entries, not in its own.
        let unranged = |entry: Locked| match entry.request.range() {
            Some(_) if !entry.pin.location().is_package() => {
                Locked { request: Request { selector: None, ..entry.request }, ..entry }
            }
            _ => entry,
        };
        let is_optional = want.spec.location == parent.sibling_location(&want.name)
            || want.spec.request.range().is_some();
        match self.meet(want, &self.step(want)?) {
            Err(Unresolved::Missing(_)) if is_optional => Ok(Choice::None),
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
        choose().map_err(|why| match why {
            Unresolved::Refused(_) => why,
            _ => why.context(format!("`{}` requires `{reference}`", parent.name())),
        })
    }

    fn every_choice(&self, want: &Want) -> Result<Vec<Locked>> {
        let query = self.query(want);
        let mut choices = Vec::new();
        if let Some(old) = query.locked
            && !old.pin.is_path()
            && fit::selects(&want.spec.request, old)
            && self.is_intact(want, old)?
        {
            choices.push(relabel(old, want));
        }
        let is_git = matches!(want.spec.location, Location::Git(_));
        if !is_git || want.spec.request.names_a_ref() || self.is_held(&want.name) {
            return Ok(choices);
        }
        self.may_fetch(|| {
            format!("`{}` is locked at a version that `requires` does not admit", want.name)
        })?;
        let versions = present(self.sources.get(&want.spec.location)?.versions(&query));
        let versions =
            versions.map_err(|why| why.context(&want.spec.location))?.unwrap_or_default();
        let range = want.spec.request.range();
        for release in versions
            .into_iter()
            .filter(|r| range.is_none_or(|range| range.admits(r.version.as_deref())))
        {
            match self.pin(want, release) {
                Ok(entry) => choices.push(entry),
                // The skill is not in that version, or its patch conflicts there.
                Err(Unresolved::Missing(_) | Unresolved::Refused(_)) => {}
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
        let is_old =
            |old: &Locked| old.has_same_files(entry) && old.pin.version() == entry.pin.version();
        !self.may_move(entry.name()) && self.old.get(entry.name()).is_some_and(is_old)
    }

    fn is_moving(&self, name: &SkillName) -> bool {
        self.may_move(name)
    }
}
