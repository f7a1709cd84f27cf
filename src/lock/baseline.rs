//! What the lock keeps of a baseline, so that no command needs its repository again.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use itertools::Itertools;

use super::entry::Locked;
use super::tree::{LockedTree, TreeName};
use crate::model::{Error, Location, ObjectId, PackageRequest, Range, Request, Result, SkillName};
use crate::requirements::{Extend, Inherited, Keys, RootFiles, THROUGH};

/// The most baselines that a project may have, those of its baselines included.
pub const MOST_BASELINES: usize = 64;

/// By name, as [`Graph::named`] gives it.
pub type Baselines = BTreeMap<String, Baseline>;

/// The fields are those of its [row](super::baseline_row::BaselineRow), which says what each means.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Baseline {
    pub location: Location,
    pub commit: Option<ObjectId>,
    pub request: Request,
    pub extends: Vec<String>,
    pub manifest: Keys,
    pub roots: RootFiles,
    pub pins: Arc<Pins>,
}

/// What a baseline's own lock has chosen.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pins {
    /// Without what follows from their files.
    pub skills: BTreeMap<SkillName, Arc<Locked>>,
    pub packages: BTreeMap<PackageRequest, Range>,
    /// Without their files.
    pub trees: BTreeMap<TreeName, LockedTree>,
    /// By [`step`].
    pub baselines: BTreeMap<String, ObjectId>,
}

/// `outer > inner`: one baseline extending another, whatever leads to the first.
pub fn step(outer: &str, inner: &str) -> String {
    format!("{outer}{THROUGH}{inner}")
}

/// The commit that each step leads to. One that leads to several says nothing, and is left out.
pub fn sure_steps(steps: impl Iterator<Item = (String, ObjectId)>) -> BTreeMap<String, ObjectId> {
    let sure = |(step, commits): (String, Vec<ObjectId>)| {
        commits.iter().all_equal().then(|| (step, commits[0]))
    };
    steps.into_group_map().into_iter().filter_map(sure).collect()
}

impl Baseline {
    /// What `extends` calls it.
    pub fn own_name(&self) -> String {
        Extend { location: self.location.clone(), request: self.request.clone() }.name()
    }

    pub fn inherited(&self) -> Inherited<'_> {
        let Self { location: home, manifest: keys, roots, extends, .. } = self;
        Inherited { home, keys, roots, extends }
    }

    pub fn fits(&self, extend: &Extend) -> bool {
        self.location == extend.location && self.request == extend.request
    }

    /// Its commit, as a report shows it.
    pub fn label(&self) -> String {
        self.commit.map_or_else(|| "local".to_owned(), |commit| commit.short())
    }
}

/// Baselines that have no names yet, each once however many others extend it.
#[derive(Default)]
pub struct Graph {
    /// Each with the places in this list of those that it extends.
    pub nodes: Vec<(Baseline, Vec<usize>)>,
}

impl Graph {
    /// Adds a baseline unless it is there, and returns its place.
    pub fn add(&mut self, baseline: Baseline, inner: Vec<usize>) -> Result<usize> {
        let node = (Baseline { extends: Vec::new(), ..baseline }, inner);
        if let Some(place) = self.nodes.iter().position(|known| *known == node) {
            return Ok(place);
        }
        if self.nodes.len() == MOST_BASELINES {
            return Err(too_many_baselines());
        }
        self.nodes.push(node);
        Ok(self.nodes.len() - 1)
    }

    /// Names the project's `direct` baselines as it does, and each other by the nearest [`step`]
    /// that leads to it. The order of `direct`, which the lock does not keep, makes no difference.
    pub fn named(&self, direct: &[usize]) -> Baselines {
        let mut names = BTreeMap::<usize, String>::new();
        let direct = direct.iter().sorted_by_key(|&&place| self.nodes[place].0.own_name());
        let mut pending = VecDeque::from_iter(direct.map(|&place| (place, None::<String>)));
        while let Some((place, outer)) = pending.pop_front() {
            if names.contains_key(&place) {
                continue;
            }
            let (baseline, inner) = &self.nodes[place];
            let own_name = baseline.own_name();
            let mut name = outer.map_or_else(|| own_name.clone(), |outer| step(&outer, &own_name));
            // Two commits of one baseline may extend two commits of another.
            while names.values().contains(&name) {
                name.push('\'');
            }
            names.insert(place, name);
            pending.extend(inner.iter().map(|&place| (place, Some(own_name.clone()))));
        }
        let named = names.iter().map(|(&place, name)| {
            let (baseline, inner) = &self.nodes[place];
            let extends = inner.iter().map(|place| names[place].clone()).collect();
            (name.clone(), Baseline { extends, ..baseline.clone() })
        });
        named.collect()
    }
}

pub fn too_many_baselines() -> Error {
    Error::new(format!("the project has more than {MOST_BASELINES} baselines"))
}
