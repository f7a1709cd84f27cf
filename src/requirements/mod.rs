//! What a project asks for: its manifest flattened, with inheritance applied.
//!
//! `pdf = { source = "team" }` means nothing until `[sources]` is read too. That is worked out here,
//! once, and nothing past this step sees a manifest.

mod declared;
mod earlier;
mod extend;
mod groups;
mod inherit;
mod layer;
mod named_source;
mod pattern;
mod personal;
mod policy;
mod portable;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use declared::{Declared, Origin};
pub use earlier::patch_in;
pub use extend::{Extend, THROUGH};
pub use inherit::{Demands, Inherited, RootFiles};
pub use named_source::NamedSource;
pub use pattern::may_be_same;
pub use personal::Personal;
pub use policy::Policy;
pub use portable::{Keys, portable, trust_files};

use self::declared::File;
use self::layer::Layer;
use crate::manifest::Manifest;
use crate::model::{
    Entry, EntryTable, FolderGlob, GroupName, Kind, LocalPath, Location, Result, Server,
    ServerName, SkillName, Spec, Subdir,
};
use crate::project::{MANIFEST, Project, syntax};
use crate::sys::text::Text;

pub const DEFAULT_SOURCE: &str = "default";

#[derive(Clone)]
pub struct Requirements {
    pub hosts: Declared<Vec<String>>,
    pub dirs: Declared<Vec<LocalPath>>,
    /// The folders of the project's own parts.
    pub own: Declared<Vec<Subdir>>,
    /// What lies in those and is no part.
    pub not_own: Vec<Subdir>,
    pub members: Declared<Vec<FolderGlob>>,
    pub vendor: bool,
    pub dotenv: bool,
    pub default_groups: Declared<Vec<GroupName>>,
    /// The choices of the person at this checkout, whose entries are among those below.
    pub personal: Option<Personal>,
    /// Always holds `default`.
    pub sources: BTreeMap<SkillName, NamedSource>,
    /// The entries of every kind.
    pub skills: BTreeMap<SkillName, Declared<Spec>>,
    pub servers: BTreeMap<ServerName, Declared<Server>>,
    pub policy: Policy,
    /// The baselines that the project names itself. [`Requirements::extended`] takes them in.
    pub extends: Vec<Extend>,
    /// The signatures that baselines demand. A `trust` in the entries above is the project's own.
    pub demands: Vec<Arc<Demands>>,
    /// For each baseline of a baseline, the one through which the project has it.
    through: BTreeMap<String, String>,
    manifest: Arc<Manifest>,
}

impl Requirements {
    /// What the project asks for, if it has a manifest.
    pub fn read(project: &Project) -> Result<Option<Self>> {
        Manifest::read(project)?.map(Self::flatten).transpose()
    }

    /// What a manifest with this text asks for.
    pub fn parse(text: Text) -> Result<Self> {
        Self::flatten(Manifest::parse(text)?)
    }

    fn flatten(manifest: Manifest) -> Result<Self> {
        let manifest = Arc::new(manifest);
        let mut flat = Self::without_entries(Arc::clone(&manifest))?;
        let file = File::Manifest(Arc::clone(&manifest));
        let layer = Layer::of(file, &manifest.keys, flat.sources.clone());
        flat.add(&Layer { awaits_sources: !flat.extends.is_empty(), ..layer })?;
        Ok(flat)
    }

    /// A manifest's settings, its own sources and its policy.
    fn without_entries(manifest: Arc<Manifest>) -> Result<Self> {
        let keys = &manifest.keys;
        let file = File::Manifest(Arc::clone(&manifest));
        let at = |table, key: &str| file.origin(table, key);
        let mut sources = BTreeMap::from([(DEFAULT_SOURCE.parse()?, NamedSource::catalog()?)]);
        for (name, table) in &keys.sources {
            let source =
                NamedSource::check(table).map_err(|e| at("sources", name.as_str()).blame(e));
            sources.insert(name.clone(), source?);
        }
        let policy = Policy::check(&keys.policy).map_err(|error| {
            syntax::at_key(MANIFEST, &manifest.text.content, &["policy"], error)
        })?;
        let extends = Extend::check_all(&keys.project.extends)
            .map_err(|error| at("project", "extends").blame(error))?;
        let (own, not_own) =
            keys.project.own.checked().map_err(|error| at("project", "own").blame(error))?;
        Ok(Self {
            own: Declared { value: own, origin: at("project", "own") },
            not_own,
            members: Declared {
                value: keys.project.members.clone(),
                origin: at("project", "members"),
            },
            hosts: Declared { value: keys.project.hosts.clone(), origin: at("project", "hosts") },
            dirs: Declared { value: keys.project.dirs.clone(), origin: at("project", "dirs") },
            vendor: keys.project.vendor,
            dotenv: keys.project.dotenv,
            default_groups: Declared {
                value: keys.project.default_groups.clone(),
                origin: at("project", "default-groups"),
            },
            personal: None,
            sources,
            skills: BTreeMap::new(),
            servers: BTreeMap::new(),
            policy,
            extends,
            demands: Vec::new(),
            through: BTreeMap::new(),
            manifest,
        })
    }

    /// The text of the project's own manifest, for the commands that edit it.
    pub fn text(&self) -> &Text {
        &self.manifest.text
    }

    /// Whether the file on disk has conflict markers, which [`Self::text`] settles.
    pub fn is_merging(&self) -> bool {
        self.manifest.is_merging
    }

    /// How the skill `name` is declared, if it has an entry of its own.
    pub fn spec(&self, name: &SkillName) -> Option<&Spec> {
        self.skills.get(name).map(|declared| &declared.value)
    }

    /// What an entry under `[skills]` means in this project.
    pub fn spec_of(&self, table: &EntryTable) -> Result<Spec> {
        self.spec_as(Kind::Skill, table)
    }

    pub fn spec_as(&self, kind: Kind, table: &EntryTable) -> Result<Spec> {
        layer::spec_in(&self.sources, kind, table)
    }

    /// The shortest way to write `table`. A bare `"*"` would override a source's `tag`, so an entry
    /// that inherits one stays a table.
    pub fn shortest(&self, table: EntryTable) -> Result<Entry> {
        let range = Entry::Range(table.version.clone().map_or_else(|| "*".parse(), Ok)?);
        let is_bare =
            table == EntryTable { version: table.version.clone(), ..EntryTable::default() };
        if is_bare && self.spec_of(&range.to_table())? == self.spec_of(&table)? {
            return Ok(range);
        }
        Ok(Entry::Table(table.into()))
    }

    /// Every location that it names.
    pub fn locations(&self) -> impl Iterator<Item = &Location> {
        let sources = self.sources.values().map(|source| &source.spec.location);
        let baselines = self.extends.iter().map(|extend| &extend.location);
        self.skills.values().map(|spec| &spec.location).chain(sources).chain(baselines)
    }

    pub fn names(&self, location: &Location) -> bool {
        self.locations().any(|named| named == location)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Requirements> {
        Requirements::parse(Text::decode(text.as_bytes())?)
    }

    #[test]
    fn the_example_manifest_parses() {
        let manifest = parse(include_str!("../../skills.toml.example")).unwrap();
        assert!(manifest.skills.len() > 8 && manifest.servers.len() == 2);
    }

    #[test]
    fn a_skill_inherits_from_its_source_and_may_override_it() {
        let manifest = parse(
            "[sources]\nteam = { git = 'https://h/r', branch = 'dev', subdir = 'all' }\n\
             [skills]\na = { source = 'team' }\nb = { source = 'team', tag = 'v1' }\n\
             c = { source = 'team', version = '*' }",
        )
        .unwrap();
        let selector =
            |name: &str| manifest.skills[name].request.selector.as_ref().map(|s| s.to_string());
        assert_eq!(selector("a").unwrap(), "branch dev");
        assert_eq!(selector("b").unwrap(), "tag v1");
        assert_eq!(selector("c"), None);
        assert_eq!(manifest.skills["b"].request.within.as_ref().unwrap().as_path(), "all");
    }
}
