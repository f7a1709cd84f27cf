//! The manifest as it is written. Its doc comments are the descriptions in the JSON Schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::DEFAULT_HOST;
use crate::model::{Entry, EntryTable, LocalPath, Server, ServerName, SkillName};

/// The skills that a project uses, and who gets them.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "skills.toml")]
pub struct RawManifest {
    pub(super) project: RawProject,
    /// Named sources. `default` is Opensquad's catalog unless it is set here.
    pub(super) sources: BTreeMap<SkillName, EntryTable>,
    /// Each key is the folder that the skill is installed as.
    pub(super) skills: BTreeMap<SkillName, Entry>,
    /// MCP servers that the project defines itself, or overrides.
    pub(super) mcp: BTreeMap<ServerName, Server>,
    pub(super) policy: RawPolicy,
}

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Project")]
pub(super) struct RawProject {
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
pub(super) struct RawPolicy {
    /// If set, no other source is ever fetched: `github.com/org/*`, `npm:@org/*`.
    pub allow: Option<Vec<String>>,
    /// Pick nothing published more recently than this: `12h`, `3d`, `2w`.
    pub min_age: Option<String>,
}
