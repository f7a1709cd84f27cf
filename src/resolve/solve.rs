//! One version of each skill, such that every `requires` is met.
//!
//! Listing a skill's versions costs a fetch, so each skill starts with one candidate: its locked or
//! its newest pin. Only the skills that a conflict involves have their other versions listed, and
//! the solver runs again. A conflict among fully listed skills is a real one.
//!
//! To `pubgrub`, a version is an index into a skill's candidates. That lets pins with no version,
//! or from different sources, take part.

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use pubgrub::{
    Dependencies, DependencyProvider, PackageResolutionStatistics, PubGrubError, Ranges,
};

use super::slot::{Package, Slot};
use super::unresolved::Result;
use super::{Unresolved, Want, explain, fit};
use crate::lock::Locked;
use crate::model::{Entry, SkillName, parse_version};

/// The preferred pin for a requirement.
pub enum Choice {
    /// This one, though any that the requirement admits will do.
    Any(Locked),
    /// This one, unless that leads to a conflict: a sibling from its dependent's commit.
    Only(Locked),
    None,
}

/// The world as the solver sees it.
pub trait Catalog {
    /// Where to look for a skill that the project does not declare, and what to try first.
    fn first_choice(
        &self,
        parent: &Locked,
        name: &SkillName,
        reference: &str,
        need: &Entry,
    ) -> Result<(Want, Choice)>;

    fn every_choice(&self, want: &Want) -> Result<Vec<Locked>>;

    /// Whether this is a locked pin that should stay if it can.
    fn is_kept(&self, entry: &Locked) -> bool;

    /// Whether the skill is being updated, so that others give way to its newest version.
    fn is_moving(&self, name: &SkillName) -> bool;
}

struct Solver<'a> {
    catalog: &'a dyn Catalog,
    declared: &'a BTreeMap<SkillName, Want>,
    /// The declared skills that require another. The rest keep their first pin unless one needs them.
    roots: BTreeSet<SkillName>,
    slots: RefCell<BTreeMap<SkillName, Slot>>,
    /// Whether a run found a candidate, and so may have ruled on too few.
    has_grown: Cell<bool>,
}

/// `first` holds the preferred pin of each declared skill.
pub fn solve(
    catalog: &dyn Catalog,
    declared: &BTreeMap<SkillName, Want>,
    first: Vec<Locked>,
) -> Result<BTreeMap<SkillName, Locked>> {
    let roots =
        first.iter().filter(|entry| !entry.requires.is_empty()).map(|entry| entry.name().clone());
    let roots = roots.collect();
    let slot = |entry: Locked| {
        let places = Vec::from_iter(declared.get(entry.name()).cloned());
        (entry.name().clone(), Slot { candidates: vec![entry], places, listed: 0 })
    };
    let slots = RefCell::new(first.into_iter().map(slot).collect());
    let solver = Solver { catalog, declared, roots, slots, has_grown: Cell::new(false) };
    loop {
        solver.has_grown.set(false);
        match pubgrub::resolve(&solver, Package::Project, 0usize) {
            Ok(chosen) => {
                let pick = |(name, mut slot): (SkillName, Slot)| {
                    let index = chosen.get(&Package::Skill(name.clone())).copied();
                    let index = index.or(declared.contains_key(&name).then_some(0))?;
                    Some((name, slot.candidates.swap_remove(index)))
                };
                return Ok(solver.slots.take().into_iter().filter_map(pick).collect());
            }
            Err(PubGrubError::NoSolution(_)) if solver.has_grown.get() => {}
            Err(PubGrubError::NoSolution(proof)) => {
                if !solver.widen(proof.packages().into_iter().collect())? {
                    return Err(explain::conflict(&proof, declared, &solver.slots.borrow()).into());
                }
            }
            Err(
                PubGrubError::ErrorRetrievingDependencies { source, .. }
                | PubGrubError::ErrorChoosingVersion { source, .. }
                | PubGrubError::ErrorInShouldCancel(source),
            ) => return Err(source),
        }
    }
}

impl Solver<'_> {
    /// Lists every version of the skills in a conflict, and says whether any had not been listed.
    fn widen(&self, involved: BTreeSet<&Package>) -> Result<bool> {
        let mut has_widened = false;
        for package in involved {
            let Package::Skill(name) = package else { continue };
            let unlisted = self.slots.borrow_mut().get_mut(name).map_or(Vec::new(), |slot| {
                let from = std::mem::replace(&mut slot.listed, slot.places.len());
                slot.places[from..].to_vec()
            });
            for place in unlisted {
                has_widened = true;
                for entry in self.catalog.every_choice(&place)? {
                    self.offer(entry);
                }
            }
        }
        Ok(has_widened)
    }

    /// Adds a candidate, unless one just like it is there, and gives its index.
    fn offer(&self, entry: Locked) -> usize {
        let mut slots = self.slots.borrow_mut();
        let candidates = &mut slots.entry(entry.name().clone()).or_default().candidates;
        let is_alike = |known: &Locked| {
            known.has_same_files(&entry)
                && known.pin.version() == entry.pin.version()
                && known.request == entry.request
        };
        candidates.iter().position(is_alike).unwrap_or_else(|| {
            self.has_grown.set(true);
            candidates.push(entry);
            candidates.len() - 1
        })
    }

    fn matching(&self, name: &SkillName, admits: impl Fn(&Locked) -> bool) -> Ranges<usize> {
        let slots = self.slots.borrow();
        let candidates =
            slots.get(name).into_iter().flat_map(|slot| slot.candidates.iter().enumerate());
        let admitted = candidates.filter(|(_, entry)| admits(entry));
        admitted.fold(Ranges::empty(), |set, (index, _)| set.union(&Ranges::singleton(index)))
    }

    /// The candidates that meet one requirement. `None` is a bare name that is found nowhere.
    fn meeting(
        &self,
        parent: &Locked,
        name: &SkillName,
        reference: &str,
        need: &Entry,
    ) -> Result<Option<Ranges<usize>>> {
        let in_range = |entry: &Locked| need.range().is_none_or(|r| r.admits(entry.pin.version()));
        if self.declared.contains_key(name) {
            return Ok(Some(self.matching(name, in_range)));
        }
        let (mut place, choice) = self.catalog.first_choice(parent, name, reference, need)?;
        let request = place.spec.request.clone();
        let location = place.spec.location.clone();
        place.spec.request.selector.take_if(|_| request.range().is_some());
        let is_listed = {
            let mut slots = self.slots.borrow_mut();
            let slot = slots.entry(name.clone()).or_default();
            if !slot.places.contains(&place) {
                slot.places.push(place);
            }
            slot.listed > 0
        };
        match choice {
            Choice::None if need.range().is_none() => return Ok(None),
            Choice::Only(entry) if !is_listed => {
                return Ok(Some(Ranges::singleton(self.offer(entry))));
            }
            Choice::Any(entry) | Choice::Only(entry) => drop(self.offer(entry)),
            Choice::None => {}
        }
        Ok(Some(self.matching(name, |entry| {
            let is_selected = request.selector.is_none() || fit::selects(&request, entry);
            entry.source() == location && is_selected && entry.request.skill == request.skill
        })))
    }
}

impl DependencyProvider for Solver<'_> {
    type P = Package;
    type V = usize;
    type VS = Ranges<usize>;
    type M = String;
    type Err = Unresolved;
    type Priority = (bool, bool, bool, Reverse<Package>);

    fn prioritize(
        &self,
        package: &Package,
        _: &Self::VS,
        _: &PackageResolutionStatistics,
    ) -> Self::Priority {
        let Package::Skill(name) = package else {
            return (true, true, true, Reverse(Package::Project));
        };
        let slots = self.slots.borrow();
        let mut candidates = slots.get(name).into_iter().flat_map(|slot| &slot.candidates);
        let has_pin = candidates.any(|entry| self.catalog.is_kept(entry));
        (
            self.catalog.is_moving(name),
            has_pin,
            self.declared.contains_key(name),
            Reverse(package.clone()),
        )
    }

    fn choose_version(&self, package: &Package, range: &Self::VS) -> Result<Option<usize>> {
        let Package::Skill(name) = package else { return Ok(Some(0)) };
        let slots = self.slots.borrow();
        let candidates =
            slots.get(name).into_iter().flat_map(|slot| slot.candidates.iter().enumerate());
        let preference = |(index, entry): &(usize, &Locked)| {
            let version = entry.pin.version().and_then(parse_version);
            (
                *index == 0 && self.declared.contains_key(name),
                self.catalog.is_kept(entry),
                version,
                Reverse(*index),
            )
        };
        Ok(candidates
            .filter(|(index, _)| range.contains(index))
            .max_by_key(preference)
            .map(|(index, _)| index))
    }

    fn get_dependencies(
        &self,
        package: &Package,
        index: &usize,
    ) -> Result<Dependencies<Package, Self::VS, String>> {
        let Package::Skill(name) = package else {
            let all = self
                .roots
                .iter()
                .map(|name| (Package::Skill(name.clone()), self.matching(name, |_| true)));
            return Ok(Dependencies::Available(all.collect()));
        };
        let parent = self.slots.borrow()[name].candidates[*index].clone();
        let mut needs = Vec::new();
        for (name, reference, need) in parent.needs() {
            needs.extend(
                self.meeting(&parent, &name, reference, need)?
                    .map(|set| (Package::Skill(name), set)),
            );
        }
        Ok(Dependencies::Available(needs.into_iter().collect()))
    }
}
