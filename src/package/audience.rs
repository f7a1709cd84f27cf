//! The hosts that get an entry, or the folders that do.

use std::borrow::Borrow;
use std::collections::BTreeSet;
use std::path::Path;

use crate::model::FolderGlob;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Audience<T = String> {
    #[default]
    Nobody,
    Only(BTreeSet<T>),
    /// Every host and the project's `dirs`, or every folder.
    Everybody,
}

impl Audience<FolderGlob> {
    /// Whether an agent is among them that is started in `member`, which is given from the root.
    pub fn covers(&self, member: &Path) -> bool {
        *self == Self::Everybody || self.named().iter().any(|glob| glob.covers(member))
    }
}

impl<T: Ord + Clone> Audience<T> {
    /// What a key such as `hosts` stands for.
    pub fn of(named: &BTreeSet<T>) -> Self {
        if named.is_empty() { Self::Everybody } else { Self::Only(named.clone()) }
    }

    /// The key that stands for it.
    pub fn named(&self) -> BTreeSet<T> {
        if let Self::Only(named) = self { named.clone() } else { BTreeSet::new() }
    }

    pub fn add(&mut self, other: &Self) {
        match (&mut *self, other) {
            (Self::Everybody, _) | (_, Self::Nobody) => {}
            (Self::Only(named), Self::Only(more)) => named.extend(more.iter().cloned()),
            _ => self.clone_from(other),
        }
    }

    pub fn has<Q: Ord + ?Sized>(&self, one: &Q) -> bool
    where
        T: Borrow<Q>,
    {
        match self {
            Self::Nobody => false,
            Self::Only(named) => named.contains(one),
            Self::Everybody => true,
        }
    }
}
