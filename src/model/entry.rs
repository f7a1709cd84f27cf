//! A skill's entry as it is written, in the manifest or in another skill's `requires`.

use std::fmt;

use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize};

use super::{
    Error, FileGlob, FolderGlob, GitUrl, GroupName, Kept, Kind, LocalPath, Location, Omission,
    PackageName, Range, RefName, RelPath, Request, Result, Rev, Scheme, Selector, SkillName, Skip,
    Spec, Subdir, WebUrl,
};

/// A version range alone, or a table of keys.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Entry {
    Range(Range),
    Table(Box<EntryTable>),
}

impl Entry {
    pub fn to_table(&self) -> EntryTable {
        match self {
            Self::Range(range) => EntryTable { version: Some(range.clone()), ..Default::default() },
            Self::Table(table) => (**table).clone(),
        }
    }

    /// The range it asks for, unless that is any version at all.
    pub fn range(&self) -> Option<&Range> {
        match self {
            Self::Range(range) => Some(range),
            Self::Table(table) => table.version.as_ref(),
        }
        .filter(|range| !range.is_any())
    }
}

// By hand, because `untagged` would hide which key is wrong, and on which line.
impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = Entry;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a range like \"^1.2\", or a table like { github = \"owner/repo\" }")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Entry, E> {
                text.parse().map(Entry::Range).map_err(E::custom)
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Entry, A::Error> {
                Deserialize::deserialize(MapAccessDeserializer::new(map)).map(Entry::Table)
            }
        }

        from.deserialize_any(Either)
    }
}

/// Declares a struct whose fields may each be left out, and are not written when they are.
macro_rules! optional_keys {
    ($(#[$meta:meta])* $name:ident { $($(#[$field_meta:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$meta])*
        pub struct $name {
            $(
                $(#[$field_meta])*
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $field: Option<$type>,
            )*
        }
    };
}

optional_keys! {
    /// The keys of a skill or a named source.
    #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
    #[serde(deny_unknown_fields)]
    EntryTable {
        /// A source named under `[sources]`.
        source: SkillName,
        /// A repository on GitHub, as `owner/repo`.
        github: String,
        /// Any git repository.
        git: GitUrl,
        /// A folder or `.md` file, relative to the manifest.
        path: LocalPath,
        /// A SKILL.md, an archive, or a site with a skills index.
        url: WebUrl,
        /// An npm package.
        npm: PackageName,
        /// A Python package.
        pypi: PackageName,
        /// A Rust crate.
        #[serde(rename = "crate")]
        krate: PackageName,
        /// An installed R package.
        r: PackageName,
        /// A range of versions.
        version: Range,
        /// Where the versions come from: `tags` or `frontmatter`.
        versions: Scheme,
        /// A git tag.
        tag: RefName,
        /// A git branch.
        branch: RefName,
        /// A git commit.
        rev: Rev,
        /// Versions and commits that are never picked.
        skip: Vec<Skip>,
        /// On a skill, its own folder. On a rule, an agent or a command, its file. On a source, the
        /// folder to search.
        subdir: Subdir,
        /// The skill's name in its source, when the key differs.
        skill: String,
        /// The plugin's name in its source, when the key differs.
        plugin: String,
        /// On a plugin: what to leave out, such as `hooks`, `skill:NAME` or `path:GLOB`.
        without: Vec<Omission>,
        /// On a plugin: `agent:NAME` installs that agent even where its limit on tools cannot hold, and
        /// `path:GLOB` installs files that would be left out.
        keep: Vec<Kept>,
        /// On a rule: the files that it is for, in place of those that it names itself.
        paths: Vec<FileGlob>,
        /// A patch to apply, relative to the manifest.
        patch: RelPath,
        /// A PEM file of root certificates, relative to the manifest. It demands a signature.
        trust: LocalPath,
        /// The skill is being written here, so it is locked without a hash.
        editable: bool,
        /// It is installed only when one of these groups is selected.
        groups: Vec<GroupName>,
        /// Only these hosts get it.
        hosts: Vec<String>,
        /// Only agents that work in these folders get it. Globs are allowed.
        within: Vec<FolderGlob>,
        /// Whether its copies are committed, whatever `[project]` says.
        vendor: bool,
        /// It is kept out of the hosts' folders, and an agent finds it by searching.
        #[serde(rename = "on-demand")]
        on_demand: bool,
        /// On a source: globs over skill names, which declare every match.
        include: Vec<String>,
        /// On a source: globs over skill names that `include` leaves out.
        exclude: Vec<String>,
    }
}

fn at_most_one<T>(
    options: impl IntoIterator<Item = (&'static str, Option<T>)>,
) -> Result<Option<T>> {
    let mut given = options.into_iter().filter_map(|(key, value)| Some((key, value?)));
    match (given.next(), given.next()) {
        (Some((a, _)), Some((b, _))) => {
            Err(Error::new(format!("`{a}` and `{b}` cannot be used together")).hint("keep one"))
        }
        (first, _) => Ok(first.map(|(_, value)| value)),
    }
}

impl EntryTable {
    /// The keys that spell `location`.
    pub fn at(location: &Location) -> Self {
        let mut table = Self::default();
        match location.clone() {
            Location::Git(url) => match url.github_slug() {
                Some(slug) => table.github = Some(slug.to_owned()),
                None => table.git = Some(url),
            },
            Location::Path(path) => table.path = Some(path),
            Location::Url(url) => table.url = Some(url),
            Location::Npm(name) => table.npm = Some(name),
            Location::Pypi(name) => table.pypi = Some(name),
            Location::Crate(name) => table.krate = Some(name),
            Location::R(name) => table.r = Some(name),
        }
        table
    }

    pub fn select(&mut self, selector: Selector) {
        match selector {
            Selector::Version(range) => self.version = Some(range),
            Selector::Tag(tag) => self.tag = Some(tag),
            Selector::Branch(branch) => self.branch = Some(branch),
            Selector::Rev(rev) => self.rev = Some(rev),
        }
    }

    /// The location that it gives itself, rather than through `source`.
    pub fn location(&self) -> Result<Option<Location>> {
        let github = self.github.as_deref().map(GitUrl::github).transpose()?;
        let own = [
            ("github", github.map(Location::Git)),
            ("git", self.git.clone().map(Location::Git)),
            ("path", self.path.clone().map(Location::Path)),
            ("url", self.url.clone().map(Location::Url)),
            ("npm", self.npm.clone().map(Location::Npm)),
            ("pypi", self.pypi.clone().map(Location::Pypi)),
            ("crate", self.krate.clone().map(Location::Crate)),
            ("r", self.r.clone().map(Location::R)),
        ];
        let named = ("source", self.source.as_ref().map(|_| None));
        let own = own.map(|(key, location)| (key, location.map(Some)));
        Ok(at_most_one([named].into_iter().chain(own))?.flatten())
    }

    pub fn selector(&self) -> Result<Option<Selector>> {
        at_most_one([
            ("version", self.version.clone().map(Selector::Version)),
            ("tag", self.tag.clone().map(Selector::Tag)),
            ("branch", self.branch.clone().map(Selector::Branch)),
            ("rev", self.rev.clone().map(Selector::Rev)),
        ])
    }

    /// Checks the entry. Unless it gives a location of its own, it builds on `source`.
    pub fn to_spec(&self, source: &Spec) -> Result<Spec> {
        let mut spec = match self.location()? {
            Some(location) => Spec { kind: source.kind, ..Spec::new(location, Request::default()) },
            None => source.clone(),
        };
        if let Some(selector) = self.selector()? {
            let is_any = matches!(&selector, Selector::Version(range) if range.is_any());
            spec.request.selector = (!is_any).then_some(selector);
        }
        spec.request.versions = self.versions.or(spec.request.versions);
        spec.request.skip.extend(self.skip.iter().flatten().cloned());
        spec.request.subdir.clone_from(&self.subdir);
        spec.request.skill = match spec.kind {
            Kind::Skill | Kind::Rule | Kind::Agent | Kind::Command
                if self.plugin.is_some()
                    || self.without.is_some()
                    || self.keep.is_some() && spec.kind != Kind::Agent =>
            {
                return Err(Error::new("`plugin`, `without` and `keep` are keys of a plugin")
                    .hint("move the entry under `[plugins]`"));
            }
            Kind::Plugin if self.skill.is_some() => {
                return Err(Error::new("`skill` is a key of a skill")
                    .hint("a plugin's name in its source is `plugin`"));
            }
            Kind::Skill | Kind::Rule | Kind::Agent | Kind::Command => self.skill.clone(),
            Kind::Plugin => self.plugin.clone(),
        };
        spec.request.without = self.without.iter().flatten().cloned().collect();
        spec.placement.keep = self.keep.iter().flatten().cloned().collect();
        spec.request.keep = spec.placement.keep.iter().filter_map(Kept::path).collect();
        if let Some(paths) = &self.paths {
            if spec.kind != Kind::Rule || paths.is_empty() {
                return Err(Error::new(
                    "`paths` is a key of a rule, and holds at least one pattern",
                )
                .hint("for a rule that always applies, write `paths = [\"**\"]`"));
            }
            spec.request.paths.clone_from(paths);
        }
        spec.patch.clone_from(&self.patch);
        spec.trust = self.trust.clone().or(spec.trust);
        spec.editable = self.editable.unwrap_or(spec.editable);
        if let Some(groups) = &self.groups {
            spec.placement.groups = groups.iter().cloned().collect();
        }
        if let Some(hosts) = &self.hosts {
            spec.placement.hosts = hosts.iter().cloned().collect();
        }
        if let Some(within) = &self.within {
            spec.placement.within = within.iter().cloned().collect();
        }
        spec.placement.vendor = self.vendor.or(spec.placement.vendor);
        spec.placement.is_on_demand = self.on_demand.unwrap_or(spec.placement.is_on_demand);
        if spec.placement.is_on_demand && !spec.placement.within.is_empty() {
            return Err(Error::new("`on-demand` and `within` do not go together")
                .hint("what is on demand takes no room in any prompt, so it needs no `within`"));
        }
        if spec.kind.is_file() {
            if self.on_demand == Some(true) {
                return Err(Error::new("`on-demand` is for skills and plugins"));
            }
            spec.placement.is_on_demand = false;
        }

        let is_git = matches!(spec.location, Location::Git(_));
        if !is_git && (spec.request.names_a_ref() || spec.request.versions.is_some()) {
            return Err(Error::new("`tag`, `branch`, `rev` and `versions` are for git sources"));
        }
        if !is_git && !spec.request.skip.is_empty() {
            return Err(Error::new("`skip` is for git sources")
                .hint("leave a package's version out with its range"));
        }
        if spec.editable && (!spec.location.is_path() || spec.patch.is_some()) {
            return Err(Error::new("`editable` is for `path` sources, and takes no `patch`"));
        }
        if let Some(range) = spec.request.range().filter(|_| !spec.location.is_package()) {
            range.requirement()?;
        }
        Ok(spec)
    }
}
