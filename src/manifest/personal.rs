//! `skills.local.toml` as it is written. Its doc comments are the descriptions in the JSON Schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Tables;
use crate::model::{Entry, GroupName, Kind, Server, ServerName, SkillName};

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
    /// More rules, as in skills.toml.
    pub rules: BTreeMap<SkillName, Entry>,
    /// More agents, as in skills.toml.
    pub agents: BTreeMap<SkillName, Entry>,
    /// More commands, as in skills.toml.
    pub commands: BTreeMap<SkillName, Entry>,
    /// More MCP servers, as in skills.toml.
    pub mcp: BTreeMap<ServerName, Server>,
    /// Entries and servers that are switched on or off, whatever their groups.
    pub enabled: BTreeMap<String, bool>,
    /// Groups that are switched on or off, whatever `default-groups` says.
    pub enabled_groups: BTreeMap<GroupName, bool>,
}

impl RawPersonal {
    /// The entries of each kind.
    pub fn tables(&self) -> Tables<'_> {
        [
            (Kind::Skill, &self.skills),
            (Kind::Plugin, &self.plugins),
            (Kind::Rule, &self.rules),
            (Kind::Agent, &self.agents),
            (Kind::Command, &self.commands),
        ]
    }
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PersonalProject {
    /// More agent programs that get skills and MCP servers.
    pub hosts: Vec<String>,
}
