//! The manifest as it is written. Its doc comments are the descriptions in the JSON Schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::extends::RawExtend;
use super::policy::RawPolicy;
use crate::model::{Entry, EntryTable, GroupName, LocalPath, Range, Server, ServerName, SkillName};

pub const DEFAULT_HOST: &str = "opensquad";

/// The skills that a project uses, and who gets them.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "skills.toml")]
pub struct RawManifest {
    pub project: RawProject,
    /// Named sources. `default` is Opensquad's catalog unless it is set here.
    pub sources: BTreeMap<SkillName, EntryTable>,
    /// Each key is the folder that the skill is installed as.
    pub skills: BTreeMap<SkillName, Entry>,
    /// Plugins, which take the keys that skills take. No plugin has the name of a skill.
    pub plugins: BTreeMap<SkillName, Entry>,
    /// MCP servers that the project defines itself, or overrides.
    pub mcp: BTreeMap<ServerName, Server>,
    pub policy: RawPolicy,
}

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Project")]
pub struct RawProject {
    /// The agent programs that get skills and MCP servers.
    pub hosts: Vec<String>,
    /// More folders to install into.
    pub dirs: Vec<LocalPath>,
    /// Installed skills are committed, so they are not git-ignored.
    pub vendor: bool,
    /// MCP entries get their variables from `.env`, through skillpm.
    pub dotenv: bool,
    /// The baselines: manifests whose sources, skills, plugins, servers and policy become the project's.
    pub extends: Vec<RawExtend>,
    /// The releases of skillpm that can read this manifest, like `>=0.2`.
    #[serde(rename = "requires-skillpm")]
    pub requires_skillpm: Option<Range>,
    /// The groups that are installed unless a command or a person says otherwise.
    #[serde(rename = "default-groups")]
    pub default_groups: Vec<GroupName>,
}

impl Default for RawProject {
    fn default() -> Self {
        Self {
            hosts: vec![DEFAULT_HOST.to_owned()],
            dirs: Vec::new(),
            vendor: false,
            dotenv: true,
            extends: Vec::new(),
            requires_skillpm: None,
            default_groups: Vec::new(),
        }
    }
}
