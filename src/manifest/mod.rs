//! `skills.toml`: what a project asks for.

mod edit;
mod merge;
mod patches;
mod policy;
mod raw;

use std::collections::BTreeMap;

pub use edit::Editor;
use globset::{Glob, GlobMatcher};
pub use patches::Patches;
pub use policy::Policy;
pub use raw::RawManifest;

use crate::model::{
    EntryTable, Error, GitUrl, LocalPath, Location, Request, Result, Server, ServerName, SkillName,
    Spec, nearest,
};
use crate::project::{Checkout, MANIFEST, Project, syntax};
use crate::sys::text::{self, Text};

pub const DEFAULT_SOURCE: &str = "default";
pub const DEFAULT_HOST: &str = "opensquad";

#[derive(Clone, Debug)]
pub struct Manifest {
    pub hosts: Vec<String>,
    pub dirs: Vec<LocalPath>,
    pub vendor: bool,
    pub dotenv: bool,
    /// Always holds `default`.
    pub sources: BTreeMap<SkillName, NamedSource>,
    pub skills: BTreeMap<SkillName, Spec>,
    pub servers: BTreeMap<ServerName, Server>,
    pub policy: Policy,
    pub text: Text,
    /// The file has conflict markers, and `text` is what settles them.
    pub is_merging: bool,
}

#[derive(Clone, Debug)]
pub struct NamedSource {
    /// What its skills inherit.
    pub spec: Spec,
    pub include: Vec<GlobMatcher>,
    pub exclude: Vec<GlobMatcher>,
}

impl NamedSource {
    pub fn includes(&self, name: &SkillName) -> bool {
        let any = |globs: &[GlobMatcher]| globs.iter().any(|glob| glob.is_match(name.as_str()));
        any(&self.include) && !any(&self.exclude)
    }

    fn check(table: &EntryTable) -> Result<Self> {
        let for_skills = table.source.is_some() || table.skill.is_some() || table.patch.is_some();
        if for_skills {
            return Err(Error::new(
                "`source`, `skill` and `patch` are keys of a skill, not a source",
            ));
        }
        let location = table.location()?.ok_or_else(|| {
            Error::new("a source must say where it is")
                .hint("give it `github`, `git`, `path`, `url`, `npm`, `pypi`, `crate` or `r`")
        })?;
        let mut spec = table.to_spec(&Spec::new(location, Request::default()))?;
        spec.request.within = spec.request.subdir.take().filter(|subdir| !subdir.is_root());
        let globs = |patterns: &Option<Vec<String>>| -> Result<_> {
            patterns.iter().flatten().map(|pattern| glob(pattern)).collect()
        };
        Ok(Self { spec, include: globs(&table.include)?, exclude: globs(&table.exclude)? })
    }
}

fn glob(pattern: &str) -> Result<GlobMatcher> {
    let glob = Glob::new(pattern).map_err(|why| Error::new(why.to_string()))?;
    // Unlike `compile_matcher`, a set reports a pattern that is too large instead of panicking.
    globset::GlobSet::new([&glob]).map_err(|why| Error::new(why.kind().to_string()))?;
    Ok(glob.compile_matcher())
}

impl Manifest {
    /// The project's manifest, if it has one.
    pub fn read(project: &Project) -> Result<Option<Self>> {
        let path = project.destination(MANIFEST)?;
        let Some(text) = text::read(&path)? else { return Ok(None) };
        let settled = || {
            let base = Text::decode(&Checkout::around(&project.root)?.merge_base(&path)?).ok()?;
            let content = merge::both_additions(&text.content, &base.content)?;
            Some(Self { is_merging: true, ..Self::parse(Text { content, ..text }).ok()? })
        };
        Self::parse(text.clone()).or_else(|error| settled().ok_or(error)).map(Some)
    }

    pub fn require(project: &Project) -> Result<Self> {
        Self::read(project)?.ok_or_else(|| {
            let root = project.root.display();
            Error::new(format!("there is no {MANIFEST} in or above `{root}`")).hint(format!(
                "start one with {} or {}",
                project.command("init"),
                project.command("add SOURCE")
            ))
        })
    }

    /// The project's manifest, or one that declares nothing.
    pub fn read_or_empty(project: &Project) -> Result<Self> {
        Self::read(project)?.map_or_else(|| Self::parse(Text::default()), Ok)
    }

    pub fn parse(text: Text) -> Result<Self> {
        let raw: RawManifest = syntax::parse(MANIFEST, &text.content).map_err(|error| {
            if is_skillcask(&text.content) { syntax::belongs_to_skillcask(MANIFEST) } else { error }
        })?;
        let at = |keys: &[&str], error: Error| syntax::at_key(MANIFEST, &text.content, keys, error);

        let catalog = Request { within: Some("skills".parse()?), ..Request::default() };
        let catalog = Spec::new(Location::Git(GitUrl::github("renatoasse/opensquad")?), catalog);
        let catalog = NamedSource { spec: catalog, include: Vec::new(), exclude: Vec::new() };
        let mut sources = BTreeMap::from([(DEFAULT_SOURCE.parse()?, catalog)]);
        for (name, table) in &raw.sources {
            let source =
                NamedSource::check(table).map_err(|e| at(&["sources", name.as_str()], e))?;
            sources.insert(name.clone(), source);
        }
        let policy = Policy::check(&raw.policy).map_err(|error| at(&["policy"], error))?;
        let mut manifest = Self {
            hosts: raw.project.hosts,
            dirs: raw.project.dirs,
            vendor: raw.project.vendor,
            dotenv: raw.project.dotenv,
            sources,
            skills: BTreeMap::new(),
            servers: raw.mcp,
            policy,
            text: text.clone(),
            is_merging: false,
        };
        for (name, entry) in raw.skills {
            let spec = manifest.spec_of(&entry.to_table());
            let spec = spec.map_err(|error| at(&["skills", name.as_str()], error))?;
            manifest.skills.insert(name, spec);
        }
        Ok(manifest)
    }

    /// What an entry under `[skills]` means in this manifest.
    pub fn spec_of(&self, table: &EntryTable) -> Result<Spec> {
        if table.include.is_some() || table.exclude.is_some() {
            return Err(Error::new("`include` and `exclude` are keys of a source, not a skill")
                .hint("move the entry under `[sources]`"));
        }
        let name = table.source.as_ref().map_or(DEFAULT_SOURCE, SkillName::as_str);
        let source = self.sources.get(name).ok_or_else(|| {
            let hint = match nearest(name, self.sources.keys().map(SkillName::as_str)) {
                Some(known) => format!("did you mean `{known}`?"),
                None => "name it under `[sources]`".to_owned(),
            };
            Error::new(format!("there is no source `{name}`")).hint(hint)
        })?;
        table.to_spec(&source.spec)
    }

    /// Every location that it names.
    pub fn locations(&self) -> impl Iterator<Item = &Location> {
        let sources = self.sources.values().map(|source| &source.spec);
        self.skills.values().chain(sources).map(|spec| &spec.location)
    }

    pub fn names(&self, location: &Location) -> bool {
        self.locations().any(|named| named == location)
    }

    /// Puts the line of a key in front of an error about its value.
    pub fn at_key(&self, keys: &[&str], error: Error) -> Error {
        syntax::at_key(MANIFEST, &self.text.content, keys, error)
    }
}

/// Whether a `skills.toml` is that of skillcask, whose skills are named `vendor/name`.
pub fn is_skillcask(text: &str) -> bool {
    let Ok(table) = text.parse::<toml::Table>() else { return false };
    let has = |key: &str| table.contains_key(key);
    let skills = table.get("skills").and_then(toml::Value::as_table);
    let has_vendors = skills.is_some_and(|s| !s.is_empty() && s.keys().all(|k| k.contains('/')));
    (has("repositories") || has("agents") || has_vendors) && !has("project") && !has("sources")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Manifest> {
        Manifest::parse(Text::decode(text.as_bytes())?)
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
