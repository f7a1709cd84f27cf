//! How far an agent trusts a skill that it wrote down itself.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Skill;
use crate::skill::yaml;

/// How well a skill has proved itself. It only rises.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Confidence {
    #[default]
    Low,
    Medium,
    High,
}

impl Confidence {
    pub fn of(skill: &Skill) -> Option<Self> {
        Self::named(&yaml::text(skill.squad_field("confidence"))?)
    }

    pub fn named(text: &str) -> Option<Self> {
        serde_json::from_value(text.to_lowercase().into()).ok()
    }
}

impl fmt::Display for Confidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
