//! What is installed, and what it is called.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::SkillName;

/// The kinds of thing that a project can install. All go through one resolver, lock and plan.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumIter,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    #[default]
    Skill,
    Plugin,
}

impl Kind {
    /// The manifest's table for this kind.
    pub fn table(self) -> &'static str {
        match self {
            Self::Skill => "skills",
            Self::Plugin => "plugins",
        }
    }
}

/// One thing in a project. No two share a name, whatever their kinds, so maps go by the name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id {
    pub kind: Kind,
    pub name: SkillName,
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)
    }
}
