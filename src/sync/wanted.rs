//! What a goal is made of.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::host::PromptPlace;
use crate::lock::Locked;
use crate::model::{Part, SkillName};
use crate::plugin::loose::Root;

/// What a folder should hold, by the name of each copy.
pub type Copies = BTreeMap<SkillName, WantedCopy>;

#[derive(Clone, Debug)]
pub struct WantedCopy {
    pub entry: Arc<Locked>,
    /// It is only this piece of a plugin.
    pub piece: Option<Piece>,
}

#[derive(Clone, Debug)]
pub struct Piece {
    pub of: PieceOf,
    /// What the plugin calls it.
    pub name: SkillName,
    pub root: Root,
}

#[derive(Clone, Copy, Debug)]
pub enum PieceOf {
    Skill,
    Prompt(Part, &'static PromptPlace),
}

/// What a config file should hold beside servers, by a pointer to each value.
pub type Settings = BTreeMap<String, WantedSetting>;

#[derive(Clone, Debug)]
pub struct WantedSetting {
    pub value: Value,
    /// The plugins that need it.
    pub plugins: Vec<SkillName>,
}
