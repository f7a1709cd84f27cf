//! `skills.local.toml` as it is written. Its doc comments are the descriptions in the JSON Schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::{Entry, GroupName, Server, ServerName, SkillName};

/// One person's choices in a project. Git never sees this file.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(title = "skills.local.toml")]
pub struct RawPersonal {
    pub project: PersonalProject,
    /// More skills, as in skills.toml.
    pub skills: BTreeMap<SkillName, Entry>,
    /// More plugins, as in skills.toml.
    pub plugins: BTreeMap<SkillName, Entry>,
    /// More MCP servers, as in skills.toml.
    pub mcp: BTreeMap<ServerName, Server>,
    /// Skills, plugins and servers that are switched on or off, whatever their groups.
    pub enabled: BTreeMap<String, bool>,
    /// Groups that are switched on or off, whatever `default-groups` says.
    pub enabled_groups: BTreeMap<GroupName, bool>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PersonalProject {
    /// More agent programs that get skills and MCP servers.
    pub hosts: Vec<String>,
}
