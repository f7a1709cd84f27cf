//! The manifest as it is written. Its doc comments are the descriptions in the JSON Schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::{Entry, EntryTable, LocalPath, Server, ServerName, SkillName};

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
}

impl Default for RawProject {
    fn default() -> Self {
        Self { hosts: vec![DEFAULT_HOST.to_owned()], dirs: Vec::new(), vendor: false, dotenv: true }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "Policy")]
pub struct RawPolicy {
    /// If set, no other source is ever fetched: `github.com/org/*`, `npm:@org/*`.
    pub allow: Option<Vec<String>>,
    /// Pick nothing published more recently than this: `12h`, `3d`, `2w`.
    pub min_age: Option<String>,
}
