//! How the packages of two locks differ: those that are asked for, and those in their trees.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use crate::lock::{Lock, LockedTree, Member};
use crate::model::{Difference, PackageRequest, count};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PackageRow {
    pub name: PackageRequest,
    pub from: Option<String>,
    pub version: Option<String>,
    /// The package in whose tree it is, if nothing asks for it by name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dependency_of: Option<PackageRequest>,
    /// For a package whose tree is new, how many others are in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dependencies: Option<usize>,
    /// It runs a script of its own when its environment is built.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub install_script: bool,
}

impl PackageRow {
    fn new(name: PackageRequest, from: Option<String>, version: Option<String>) -> Self {
        Self { name, from, version, dependency_of: None, dependencies: None, install_script: false }
    }

    /// Of a new tree, only the packages with install scripts get rows.
    pub fn between(old: &Lock, new: &Lock) -> Vec<Self> {
        let moved = |(name, _): (&PackageRequest, Difference)| {
            let [from, version] = [old, new].map(|lock| lock.version_of(name).map(str::to_owned));
            (from != version).then(|| Self::new(name.clone(), from, version))
        };
        let mut rows: Vec<_> = Difference::between(&old.packages, &new.packages)
            .into_iter()
            .filter_map(moved)
            .collect();
        for tree in new.trees.values().filter(|tree| old.trees.get(&tree.name) != Some(tree)) {
            for row in of_tree(predecessor(tree, old), tree) {
                let is_same_move = |known: &&mut Self| {
                    known.name.name == row.name.name
                        && known.version == row.version
                        && known.dependency_of.is_none()
                        && row.dependency_of.is_none()
                };
                match rows.iter_mut().find(is_same_move) {
                    Some(known) => {
                        *known = Self { name: known.name.clone(), from: known.from.clone(), ..row }
                    }
                    None => rows.push(row),
                }
            }
        }
        rows
    }

    /// Whether it says more than that a server or a script has come or gone.
    pub fn is_news(&self) -> bool {
        let has_moved = self.from.is_some() && self.version.is_some();
        has_moved || self.dependency_of.is_some() || self.install_script
    }

    /// What there is to say beside its versions, with a space in front.
    pub fn remark(&self) -> String {
        let remarks = [
            self.dependency_of.as_ref().map(|parent| format!("for {parent}")),
            self.dependencies.map(|others| format!("with {}", count(others, "other package"))),
            self.install_script.then(|| "runs an install script".to_owned()),
        ];
        let remarks = remarks.into_iter().flatten().join(", ");
        if remarks.is_empty() { remarks } else { format!(" ({remarks})") }
    }
}

/// A tree gets another name when the range of one of its packages is edited.
fn predecessor<'a>(tree: &LockedTree, old: &'a Lock) -> Option<&'a LockedTree> {
    let places =
        |tree: &LockedTree| Vec::from_iter(tree.packages.iter().map(PackageRequest::location));
    let namesake = || old.trees.values().find(|other| places(other) == places(tree));
    old.trees.get(&tree.name).or_else(namesake).filter(|tree| tree.is_whole())
}

fn of_tree(old: Option<&LockedTree>, new: &LockedTree) -> Vec<PackageRow> {
    let by_name = |tree: Option<&LockedTree>| {
        let mut by_name = BTreeMap::<_, BTreeSet<_>>::new();
        for member in tree.and_then(|tree| tree.members().ok()).unwrap_or_default() {
            by_name.entry(member.request(new.name.ecosystem())).or_default().insert(member);
        }
        by_name
    };
    let (before, after) = (by_name(old), by_name(Some(new)));
    if after.is_empty() {
        return Vec::new();
    }
    let parent = new.packages.first().map(|first| PackageRequest { range: None, ..first.clone() });
    let mut rows = Vec::new();
    for (name, _) in Difference::between(&before, &after) {
        let [was, is] = [&before, &after].map(|all| all.get(name));
        let is_asked_for = is.into_iter().flatten().any(|member| member.is_among(&new.packages));
        let mut row = PackageRow::new(name.clone(), was.map(label), is.map(label));
        if row.from == row.version {
            row.version = row.version.map(|version| format!("{version} with other hashes"));
        }
        row.install_script = is.into_iter().flatten().any(|member| member.has_install_script);
        row.dependency_of = parent.clone().filter(|_| !is_asked_for);
        row.dependencies = (old.is_none() && is_asked_for).then(|| after.len() - 1);
        let is_from_elsewhere = is.into_iter().flatten().any(|member| member.url.is_some());
        if old.is_some() || is_asked_for || row.install_script || is_from_elsewhere {
            rows.push(row);
        }
    }
    rows
}

/// A tree may have several versions of one package.
fn label(members: &BTreeSet<Member>) -> String {
    let label = |member: &Member| match &member.url {
        Some(url) => format!("{} from {url}", member.version),
        None => member.version.clone(),
    };
    members.iter().map(label).dedup().join(", ")
}
