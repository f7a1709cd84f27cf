//! The hosts that get an entry.

use std::collections::BTreeSet;

use crate::model::Placement;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Audience {
    #[default]
    Nobody,
    Hosts(BTreeSet<String>),
    /// Every host, and the project's `dirs`.
    Everybody,
}

impl Audience {
    pub fn of(placement: &Placement) -> Self {
        if placement.hosts.is_empty() {
            Self::Everybody
        } else {
            Self::Hosts(placement.hosts.clone())
        }
    }

    pub fn add(&mut self, other: &Self) {
        match (&mut *self, other) {
            (Self::Everybody, _) | (_, Self::Nobody) => {}
            (Self::Hosts(ids), Self::Hosts(more)) => ids.extend(more.iter().cloned()),
            _ => self.clone_from(other),
        }
    }

    pub fn has(&self, host: &str) -> bool {
        match self {
            Self::Nobody => false,
            Self::Hosts(ids) => ids.contains(host),
            Self::Everybody => true,
        }
    }
}
