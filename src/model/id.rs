//! What is installed, and what it is called.

use std::fmt;

use super::SkillName;

/// The kinds of thing that a project can install. All go through one resolver, lock and plan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    #[default]
    Skill,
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
