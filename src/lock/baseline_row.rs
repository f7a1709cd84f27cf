//! A baseline's row in the lock. Its doc comments are the descriptions in the JSON Schema.
//!
//! A baseline's own lock repeats the pins of all that it extends, so along a chain the same pins
//! would be written again and again. A row instead names the rows whose pins it shares.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::row::Row;
use super::{
    Baseline, Baselines, Graph, Locked, LockedTree, MOST_BASELINES, Pins, step, sure_steps,
    too_many_baselines,
};
use crate::model::{Kind, Location, ObjectId, PackageRequest, Range, Request, Result};
use crate::requirements::{Keys, Requirements, RootFiles, THROUGH};

/// A manifest that the project extends.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Baseline")]
pub struct BaselineRow {
    /// Where it is. A baseline's own baseline is called `outer > inner`.
    name: String,
    #[serde(flatten)]
    location: Location,
    /// Absent for a local path.
    #[serde(skip_serializing_if = "Option::is_none")]
    commit: Option<ObjectId>,
    /// What `extends` asked for.
    #[serde(default, skip_serializing_if = "Request::is_empty")]
    request: Request,
    /// The names of its own baselines.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    extends: Vec<String>,
    /// The tables of its manifest that the project inherits.
    #[serde(default)]
    manifest: Keys,
    /// The certificates in each of its `trust` files, in base64.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    roots: RootFiles,
    #[serde(default)]
    pins: RawPins,
}

/// What a baseline's own lock has chosen.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "Pins")]
struct RawPins {
    /// The baselines whose pins it has too, unless it gives others, each with its short commit.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    shared: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    baseline: BTreeMap<String, ObjectId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skill: Vec<Row>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    plugin: Vec<Row>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    rule: Vec<Row>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    agent: Vec<Row>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    command: Vec<Row>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    package: BTreeMap<PackageRequest, Range>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tree: Vec<LockedTree>,
}

impl Pins {
    fn extend(&mut self, more: &Self) {
        self.skills.extend(more.skills.clone());
        self.packages.extend(more.packages.clone());
        self.trees.extend(more.trees.clone());
        self.baselines.extend(more.baselines.clone());
    }

    /// Whether it pins everything that `other` pins, in whatever way.
    fn covers(&self, other: &Self) -> bool {
        other.skills.keys().all(|name| self.skills.contains_key(name))
            && other.packages.keys().all(|name| self.packages.contains_key(name))
            && other.trees.keys().all(|name| self.trees.contains_key(name))
            && other.baselines.keys().all(|name| self.baselines.contains_key(name))
    }
}

impl BaselineRow {
    pub fn of(name: &str, baseline: &Baseline, all: &Baselines) -> Self {
        let Baseline { location, commit, request, extends, manifest, roots, pins } =
            baseline.clone();
        let mut raw = RawPins::default();
        let mut shared = Pins::default();
        for (name, inner) in sharers(baseline, all) {
            raw.shared.insert(name.clone(), inner.label());
            shared.extend(&inner.pins);
        }
        raw.baseline = without(&pins.baselines, &shared.baselines);
        raw.package = without(&pins.packages, &shared.packages);
        raw.tree = without(&pins.trees, &shared.trees).into_values().collect();
        for entry in without(&pins.skills, &shared.skills).into_values() {
            let rows = match entry.id.kind {
                Kind::Skill => &mut raw.skill,
                Kind::Plugin => &mut raw.plugin,
                Kind::Rule => &mut raw.rule,
                Kind::Agent => &mut raw.agent,
                Kind::Command => &mut raw.command,
            };
            rows.push(Row::of(Locked { is_abridged: true, ..Arc::unwrap_or_clone(entry) }));
        }
        Self {
            name: name.to_owned(),
            location,
            commit,
            request,
            extends,
            manifest,
            roots,
            pins: raw,
        }
    }

    /// `shared` are the pins that it takes from other rows.
    fn check(self, mut shared: Pins) -> Result<(String, Baseline)> {
        let Self { name, location, commit, request, extends, manifest, roots, pins: raw } = self;
        shared.baselines.extend(raw.baseline);
        shared.packages.extend(raw.package);
        shared.trees.extend(raw.tree.into_iter().map(|tree| (tree.name.clone(), tree)));
        let tables = [raw.skill, raw.plugin, raw.rule, raw.agent, raw.command];
        for (kind, row) in Row::with_kinds(tables) {
            let entry = Locked { is_abridged: false, ..row.check(kind)? };
            shared.skills.insert(entry.name().clone(), entry.into());
        }
        let pins = Arc::new(shared);
        Ok((name, Baseline { location, commit, request, extends, manifest, roots, pins }))
    }
}

/// The nearest baselines below this one that have pins, and none that it lacks.
fn sharers<'a>(baseline: &'a Baseline, all: &'a Baselines) -> BTreeMap<&'a String, &'a Baseline> {
    let mut sharers = BTreeMap::new();
    let mut pending = Vec::from_iter(&baseline.extends);
    let mut seen = BTreeSet::new();
    while let Some(name) = pending.pop() {
        let Some(inner) = all.get(name).filter(|_| seen.insert(name)) else { continue };
        if *inner.pins != Pins::default() && baseline.pins.covers(&inner.pins) {
            sharers.insert(name, inner);
        } else {
            pending.extend(&inner.extends);
        }
    }
    sharers
}

fn without<Key: Ord + Clone, Value: PartialEq + Clone>(
    all: &BTreeMap<Key, Value>,
    shared: &BTreeMap<Key, Value>,
) -> BTreeMap<Key, Value> {
    let own = all.iter().filter(|(key, value)| shared.get(key) != Some(value));
    own.map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// The baselines in a lock of this format. A merge may move or remove a row that another shares
/// pins with. That other is then left out, so that it is pinned afresh.
pub fn check_all(mut rows: Vec<BaselineRow>, format: u32) -> Result<Baselines> {
    if rows.len() > MOST_BASELINES {
        return Err(too_many_baselines());
    }
    let mut baselines = Baselines::new();
    let is_ready = |row: &BaselineRow, known: &Baselines| {
        let is_known =
            |(name, label)| known.get::<String>(name).map(Baseline::label).as_ref() == Some(label);
        row.pins.shared.iter().all(is_known)
    };
    while let Some(at) = rows.iter().position(|row| is_ready(row, &baselines)) {
        let row = rows.remove(at);
        let mut shared = Pins::default();
        row.pins.shared.keys().for_each(|name| shared.extend(&baselines[name].pins));
        baselines.extend([row.check(shared)?]);
    }
    if format >= 3 {
        return Ok(baselines);
    }
    let mut graph = Graph::default();
    let direct = baselines.keys().filter(|name| !name.contains(THROUGH));
    let direct: Vec<_> =
        direct.map(|name| add_by_way(&mut graph, name, &baselines)).try_collect()?;
    Ok(graph.named(&direct))
}

/// Format 2 has a row for each way to a baseline, and names that row and its pin by the whole way.
fn add_by_way(graph: &mut Graph, way: &str, rows: &Baselines) -> Result<usize> {
    let mut baseline = rows[way].clone();
    let own_name = baseline.own_name();
    let steps = baseline.pins.baselines.iter().filter_map(|(way, commit)| {
        let (inner, outer) = way.rsplit(THROUGH).chain([&*own_name]).next_tuple()?;
        Some((step(outer, inner), *commit))
    });
    Arc::make_mut(&mut baseline.pins).baselines = sure_steps(steps);
    // A manifest that cannot be read is reported when it is taken in.
    let extends = Requirements::of_baseline(&baseline.manifest).map(|alone| alone.extends);
    let ways = extends.iter().flatten().map(|extend| step(way, &extend.name()));
    let inner = ways.filter(|way| rows.contains_key(way)).map(|way| add_by_way(graph, &way, rows));
    let inner = inner.try_collect()?;
    graph.add(baseline, inner)
}
