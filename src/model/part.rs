//! The parts of a plugin.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{SkillName, count, list};

/// A part of a plugin that can be left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    Agents,
    Commands,
    Hooks,
    Mcp,
    Lsp,
}

/// What a plugin gives an agent to read, by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Provides {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub skills: BTreeSet<SkillName>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub agents: BTreeSet<SkillName>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub commands: BTreeSet<SkillName>,
}

/// Such as "14 skills, 1 agent".
impl fmt::Display for Provides {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let present = self.by_kind().into_iter().filter(|(names, _)| !names.is_empty());
        f.write_str(&list(present.map(|(names, noun)| count(names.len(), noun))))
    }
}

impl Provides {
    pub fn by_kind(&self) -> [(&BTreeSet<SkillName>, &'static str); 3] {
        [(&self.skills, "skill"), (&self.agents, "agent"), (&self.commands, "command")]
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
