//! The solver against brute force, over small random catalogs.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Want;
use super::solve::{Catalog, Choice, solve};
use super::unresolved::Result;
use crate::lock::Locked;
use crate::model::{
    Digest, Entry, Location, ObjectId, Pin, Range, Request, Selector, SkillName, Spec,
};

const CATALOG: &str = "https://host/catalog";
const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];
const VERSIONS: [&str; 4] = ["1.0.0", "1.1.0", "2.0.0", "3.0.0"];
const RANGES: [&str; 8] = ["*", "^1", "~1.0", "^2", ">=1.1", "<3", ">=2", "=3.0.0"];

type Solution = BTreeMap<SkillName, Locked>;

#[derive(Clone, Debug)]
struct World {
    /// Oldest first.
    releases: Vec<Locked>,
    declared: BTreeMap<SkillName, Want>,
    lock: Solution,
}

fn want(name: &SkillName, range: Option<&Range>) -> Want {
    let selector = range.filter(|range| !range.is_any()).cloned().map(Selector::Version);
    let location = Location::Git(CATALOG.parse().unwrap());
    Want::new(name, Spec::new(location, Request { selector, ..Request::default() }))
}

fn admits(range: Option<&Range>, entry: &Locked) -> bool {
    range.is_none_or(|range| range.admits(entry.pin.version()))
}

impl World {
    fn preferred(&self, want: &Want) -> Option<Locked> {
        let locked =
            self.lock.get(&want.name).filter(|entry| admits(want.spec.request.range(), entry));
        locked.cloned().or_else(|| self.every_choice(want).unwrap().pop())
    }

    fn solve(&self) -> Option<Solution> {
        let first =
            self.declared.values().map(|want| self.preferred(want)).collect::<Option<_>>()?;
        solve(self, &self.declared, first).ok()
    }

    fn is_valid(&self, solution: &Solution) -> bool {
        let has =
            |name: &SkillName, range| solution.get(name).is_some_and(|entry| admits(range, entry));
        self.declared.values().all(|want| has(&want.name, want.spec.request.range()))
            && solution
                .values()
                .flat_map(Locked::needs)
                .all(|(name, _, need)| has(&name, need.range()))
    }

    fn has_solution(&self, chosen: &mut Solution, names: &[&str]) -> bool {
        let Some((name, rest)) = names.split_first() else { return self.is_valid(chosen) };
        self.has_solution(chosen, rest)
            || self.releases.iter().filter(|entry| entry.name().as_str() == *name).any(|entry| {
                chosen.insert(entry.name().clone(), entry.clone());
                let found = self.has_solution(chosen, rest);
                chosen.remove(*name);
                found
            })
    }
}

impl Catalog for World {
    fn first_choice(
        &self,
        _: &Locked,
        name: &SkillName,
        _: &str,
        need: &Entry,
    ) -> Result<(Want, Choice)> {
        let want = want(name, need.range());
        let choice = match self.preferred(&want) {
            Some(entry) if need.range().is_none() && !self.is_kept(&entry) => Choice::Only(entry),
            other => other.map_or(Choice::None, Choice::Any),
        };
        Ok((want, choice))
    }

    fn every_choice(&self, want: &Want) -> Result<Vec<Locked>> {
        let fits = |entry: &&Locked| {
            *entry.name() == want.name && admits(want.spec.request.range(), entry)
        };
        Ok(self.releases.iter().filter(fits).cloned().collect())
    }

    fn is_kept(&self, entry: &Locked) -> bool {
        self.lock.get(entry.name()) == Some(entry)
    }

    fn is_moving(&self, _: &SkillName) -> bool {
        false
    }
}

fn worlds() -> impl Strategy<Value = World> {
    use prop::collection::{btree_map, vec};
    use prop::sample::select;
    let needs = |least| btree_map(select(&NAMES[..]), select(&RANGES[..]), least..=2);
    let skill = btree_map(select(&VERSIONS[..]), (needs(0), prop::bool::weighted(0.2)), 1..=4);
    (vec(skill, NAMES.len()), needs(1)).prop_map(|(skills, declared)| {
        let mut world =
            World { releases: Vec::new(), declared: BTreeMap::new(), lock: Solution::new() };
        for (name, versions) in NAMES.iter().zip(skills) {
            let name: SkillName = name.parse().unwrap();
            for (version, (needs, is_locked)) in versions {
                let pin = Pin::Git {
                    external: Default::default(),
                    url: CATALOG.parse().unwrap(),
                    subdir: Default::default(),
                    version: Some(version.to_owned()),
                    versions: None,
                    tag: None,
                    commit: ObjectId([0; 20]),
                    tree: None,
                    hash: Digest::of(version),
                };
                let mut entry = Locked::new(want(&name, None).id(), pin);
                entry.requires = needs
                    .iter()
                    .map(|(n, r)| (n.to_string(), Entry::Range(r.parse().unwrap())))
                    .collect();
                world.lock.extend(is_locked.then(|| (name.clone(), entry.clone())));
                world.releases.push(entry);
            }
        }
        for (name, range) in declared {
            let name = name.parse().unwrap();
            world.declared.insert(Clone::clone(&name), want(&name, Some(&range.parse().unwrap())));
        }
        world
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_solver_agrees_with_brute_force(world in worlds()) {
        let solution = world.solve();
        prop_assert_eq!(solution.is_some(), world.has_solution(&mut Solution::new(), &NAMES));
        if let Some(solution) = solution {
            prop_assert!(world.is_valid(&solution));
            let lock = crate::lock::tests::lock_of(solution.values().cloned());
            prop_assert_eq!(lock.closure(world.declared.keys().cloned()).len(), solution.len());
            prop_assert_eq!(World { lock: solution.clone(), ..world }.solve(), Some(solution));
        }
    }
}
