//! How far an agent trusts a skill that it wrote down itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::Skill;
use crate::skill::yaml;

/// How well a skill has proved itself. It only rises.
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
    JsonSchema,
    Display,
    EnumString,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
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
        yaml::text(skill.squad_field("confidence"))?.parse().ok()
    }
}
