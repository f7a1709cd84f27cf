//! `skills.local.lock`: the pins that only one person's entries need.
//!
//! In memory there is one lock, which knows the entries that belong in that file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Lock, TreeName};
use crate::model::{PackageRequest, SkillName};
use crate::project::{PERSONAL_TREES, TREES};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PersonalPins {
    pub skills: BTreeSet<SkillName>,
    packages: BTreeSet<PackageRequest>,
    trees: BTreeSet<TreeName>,
}

impl Lock {
    /// Takes in each pin of `other` that this lock lacks, as a personal one.
    pub fn add_personal(&mut self, other: &Lock) {
        for (name, entry) in &other.skills {
            if !self.skills.contains_key(name) {
                self.skills.insert(name.clone(), entry.clone());
                self.personal.skills.insert(name.clone());
            }
        }
        for (package, version) in &other.packages {
            if !self.packages.contains_key(package) {
                self.packages.insert(package.clone(), version.clone());
                self.personal.packages.insert(package.clone());
            }
        }
        for (name, tree) in &other.trees {
            if !self.trees.contains_key(name) {
                self.trees.insert(name.clone(), tree.clone());
                self.personal.trees.insert(name.clone());
            }
        }
    }

    /// The file of one of its trees, from the manifest's folder.
    pub fn path_of(&self, tree: &TreeName) -> PathBuf {
        let folder = if self.personal.trees.contains(tree) { PERSONAL_TREES } else { TREES };
        Path::new(folder).join(tree.as_str())
    }

    /// The project's pins, and the person's.
    pub fn split(&self) -> (Lock, Lock) {
        let (mut shared, mut own) = (self.clone(), Lock::default());
        let PersonalPins { skills, packages, trees } = std::mem::take(&mut shared.personal);
        own.skills.extend(skills.iter().filter_map(|it| shared.skills.remove_entry(it)));
        own.packages.extend(packages.iter().filter_map(|it| shared.packages.remove_entry(it)));
        own.trees.extend(trees.iter().filter_map(|name| shared.trees.remove_entry(name)));
        (shared, own)
    }
}
