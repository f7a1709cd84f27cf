//! What the manifest declares: its skills, and every match of a source's `include`.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::unresolved::Result;
use super::{Finding, Resolver, Unresolved, Want};
use crate::lock::{Expansion, Lock, Locked};
use crate::model::{Error, Notice, Release, SkillName, Subdir};
use crate::requirements::NamedSource;
use crate::source::Role;
use crate::sys::{locked, parallel};

type Members = BTreeMap<SkillName, Option<Subdir>>;

impl Resolver<'_> {
    pub(super) fn declared(
        &self,
    ) -> Result<(BTreeMap<SkillName, Want>, BTreeMap<SkillName, Expansion>)> {
        let explicit = self.requirements.skills.iter();
        let mut wants = BTreeMap::from_iter(
            explicit.map(|(n, spec)| (n.clone(), Want::new(n, spec.value.clone()))),
        );
        let including =
            Vec::from_iter(self.requirements.sources.iter().filter(|(_, s)| !s.include.is_empty()));
        if !including.is_empty() && self.targets().is_some_and(|targets| targets.names.is_none()) {
            // Every repository is about to be asked, and none should wait for another's expansion.
            let all = BTreeSet::from_iter(self.old.entries().map(|entry| entry.pin.location()));
            let named = all.into_iter().filter(|location| self.requirements.names(location));
            parallel::map(named, |location| {
                drop(self.sources.get(&location).map(|it| it.ref_names()))
            });
        }
        let members = parallel::map(&including, |(name, source)| self.members(name, source));
        for ((source_name, source), members) in including.iter().zip(members) {
            for (name, found_in) in members? {
                if let Some(other) = wants.get(&name).and_then(|want| want.included_by.as_ref()) {
                    return Err(Error::new(format!(
                        "the sources `{other}` and `{source_name}` both include a skill `{name}`"
                    ))
                    .hint(
                        "`exclude` it from one; to have both, add that one again with `--as NAME`",
                    )
                    .into());
                }
                let included_by = Some((*source_name).clone());
                let want = Want {
                    role: Role::Named,
                    included_by,
                    found_in,
                    ..Want::new(&name, source.spec.clone())
                };
                wants.entry(name).or_insert(want);
            }
        }
        let expansions =
            including.iter().map(|(name, s)| ((*name).clone(), Expansion::of(name, s)));
        Ok((wants, expansions.collect()))
    }

    /// Pins that are all at a repository's tip show that it holds nothing new, unless this says not.
    pub(super) fn mark_partial(&self, lock: &mut Lock) {
        for (name, expansion) in &mut lock.sources {
            let mut included =
                lock.skills.values().filter(|it| it.included_by.as_ref() == Some(name));
            let has_moved = included.any(|it| {
                self.old.get(it.name()).is_none_or(|old| old.pin.release() != it.pin.release())
            });
            expansion.partial = match self.targets() {
                Some(targets) if has_moved => {
                    targets.names.is_some()
                        || targets.held.iter().any(|it| !self.old.skills.contains_key(it))
                }
                _ => self.old.sources.get(name).is_some_and(|old| old.partial),
            };
        }
    }

    /// The skills that a source includes. One that is gone upstream stays until it is excluded.
    fn members(&self, name: &SkillName, source: &NamedSource) -> Result<Members> {
        if let Some(members) = self.reviewed.members.get(name) {
            return Ok(members.iter().map(|name| ((*name).clone(), None)).collect());
        }
        let location = &source.spec.location;
        let matching = self
            .old
            .entries()
            .filter(|entry| entry.id.kind == source.spec.kind && source.includes(entry.name()));
        let (pinned, others): (Vec<_>, Vec<_>) =
            matching.partition(|entry| entry.included_by.as_ref() == Some(name));
        let pinned =
            Vec::from_iter(pinned.into_iter().filter(|entry| entry.pin.location() == *location));
        let mut members =
            Members::from_iter(pinned.iter().map(|entry| (entry.name().clone(), None)));

        // An entry of its own, now gone from the manifest, may have stood in front of a match.
        let dependents = LazyCell::new(|| self.old.dependents());
        let is_uncovered = others.iter().any(|entry| {
            let is_dependency = !dependents.of(entry.name()).is_empty();
            !self.requirements.skills.contains_key(entry.name())
                && entry.included_by.is_none()
                && !is_dependency
        });
        let was_expanded =
            self.old.sources.get(name).is_some_and(|old| old.covers(&Expansion::of(name, source)));
        let is_current = was_expanded && !is_uncovered;
        let is_new_match =
            |name: &SkillName| source.includes(name) && !self.old.skills.contains_key(name);
        let looks_for_more = self.targets().is_some_and(|targets| {
            targets.names.as_ref().is_none_or(|names| names.iter().any(is_new_match))
        });
        let is_complete = is_current && self.old.sources.get(name).is_some_and(|old| !old.partial);
        let within = source.spec.request.within.clone().unwrap_or_default();
        if location.is_path() {
            // A folder is read afresh, but what is locked stays for as long as it is there.
            let search = self.sources.get(location)?.search(&Release::default(), &within);
            let is_there = |entry: &&&Locked| {
                search
                    .as_ref()
                    .is_ok_and(|search| search.still_has(entry.name(), entry.pin.subdir()))
            };
            members = pinned.iter().filter(is_there).map(|it| (it.name().clone(), None)).collect();
        } else if !is_current {
            self.may_fetch(|| format!("what the source `{name}` includes has changed"))?;
        } else if !looks_for_more {
            return Ok(members);
        }

        let found = || -> Result<_, Error> {
            let opened = self.sources.get(location)?;
            let release = opened.browse(&source.spec.request)?;
            let is_seen = |entry: &&Locked| entry.pin.commit() == release.commit;
            if is_complete
                && release.commit.is_some()
                && !pinned.is_empty()
                && pinned.iter().all(is_seen)
            {
                return Ok((Vec::new(), Vec::new()));
            }
            let search = opened.search(&release, &within)?;
            let (mut found, mut notes) =
                search.all_and_named(|key| source.includes(key), |key| source.names(key))?;
            found.retain(|found| !(self.is_copy)(location, &found.subdir));
            // A pinned skill keeps its key, whichever it would get today.
            let folders =
                HashMap::<_, _>::from_iter(pinned.iter().map(|it| (it.pin.subdir(), it.name())));
            found.retain(|found| {
                !folders.get(&found.subdir).is_some_and(|name| {
                    **name != found.key && search.still_has(name, &found.subdir)
                })
            });
            notes.extend(search.drop_broken(&mut found));
            notes.extend(found.iter().filter_map(|found| search.other_variants(found)));
            Ok((found, notes))
        };
        let (found, passed_over) = match found() {
            // Its skills each say that they could not be checked.
            Err(error) if is_current && !pinned.is_empty() && !location.is_path() => {
                let finding = match Unresolved::from(error) {
                    Unresolved::Missing(error) => Finding::Gone(error),
                    other => Finding::Unreachable(other.into()),
                };
                locked(&self.findings).insert(pinned[0].name().clone(), finding);
                return Ok(members);
            }
            found => found.map_err(|error| error.context(format!("could not list {location}")))?,
        };
        let takes =
            |key| !self.is_held(key) && (!is_current || location.is_path() || self.may_move(key));
        for found in found.iter().filter(|found| takes(&found.key)).cloned() {
            members.entry(found.key).or_insert(Some(found.subdir));
        }
        if !is_current {
            let none = Notice::new(format!("`include` matches no skill in the source `{name}`"));
            passed_over
                .into_iter()
                .chain(members.is_empty().then_some(none))
                .for_each(|n| self.warn(n));
        }
        Ok(members)
    }
}
