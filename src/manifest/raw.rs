//! The manifest as it is written. Its doc comments are the descriptions in the JSON Schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::extends::RawExtend;
use super::policy::RawPolicy;
use crate::model::{
    Entry, EntryTable, Error, FolderGlob, GroupName, Kind, LocalPath, Range, Result, Server,
    ServerName, SkillName, Subdir,
};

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
    /// Plugins, which take the keys that skills take. Entries of all kinds share one set of names.
    pub plugins: BTreeMap<SkillName, Entry>,
    /// Rules: Markdown files that an agent is always given, or given for certain `paths`.
    pub rules: BTreeMap<SkillName, Entry>,
    /// Agents, each one Markdown file.
    pub agents: BTreeMap<SkillName, Entry>,
    /// Commands, each one Markdown file.
    pub commands: BTreeMap<SkillName, Entry>,
    /// MCP servers that the project defines itself, or overrides.
    pub mcp: BTreeMap<ServerName, Server>,
    pub policy: RawPolicy,
}

pub type Tables<'a> = [(Kind, &'a BTreeMap<SkillName, Entry>); 5];

impl RawManifest {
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

/// One folder, or a list of them.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a folder like \".claude\", or a list of folders")]
#[schemars(inline)]
pub enum Folders {
    One(String),
    Many(Vec<String>),
}

impl Folders {
    /// The folders, and the paths after a `!`.
    pub fn checked(&self) -> Result<(Vec<Subdir>, Vec<Subdir>)> {
        let texts = match self {
            Self::One(text) => std::slice::from_ref(text),
            Self::Many(texts) => texts,
        };
        let check = |text: &str| {
            let is_absolute = text.starts_with(['/', '~']) || text.contains(':');
            let folder = text.parse().ok().filter(|_| !is_absolute);
            folder.ok_or_else(|| Error::new(format!("`{text}` is not a folder inside the project")))
        };
        let folders = texts.iter().filter(|text| !text.starts_with('!')).map(|text| check(text));
        let passed_over = texts.iter().filter_map(|text| text.strip_prefix('!')).map(check);
        Ok((folders.collect::<Result<_>>()?, passed_over.collect::<Result<_>>()?))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Project")]
pub struct RawProject {
    /// The agent programs that get skills and MCP servers.
    pub hosts: Vec<String>,
    /// More folders to install into.
    pub dirs: Vec<LocalPath>,
    /// The folders that hold the project's own `skills`, `agents`, `commands` and `rules`.
    /// A path after a `!` stays where it is, and reaches no other host.
    pub own: Folders,
    /// The folders in which people start an agent, beside the root. Globs are allowed.
    pub members: Vec<FolderGlob>,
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
            own: Folders::Many(Vec::new()),
            members: Vec::new(),
            vendor: false,
            dotenv: true,
            extends: Vec::new(),
            requires_skillpm: None,
            default_groups: Vec::new(),
        }
    }
}
