//! What the solver chooses among, which a conflict is explained in terms of.

use std::fmt;

use super::Want;
use crate::lock::Locked;
use crate::model::SkillName;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Package {
    Project,
    Skill(SkillName),
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Project => f.write_str("the project"),
            Self::Skill(name) => write!(f, "`{name}`"),
        }
    }
}

#[derive(Default)]
pub struct Slot {
    pub candidates: Vec<Locked>,
    /// The places to list its versions from, and how many of them have been listed.
    pub places: Vec<Want>,
    pub listed: usize,
}
