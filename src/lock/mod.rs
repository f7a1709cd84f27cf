//! `skills.lock`: exactly what a project got.
//!
//! Entries are sorted and self-contained, and no line is shared between them, so branches that
//! move different pins merge. Nothing in it depends on the machine, the time or the hosts.

mod emit;
mod entry;
mod markers;
mod record;

use std::collections::{BTreeMap, BTreeSet};

pub use entry::{Expansion, Locked};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Error, PackageRequest, Range, Result, SkillName};
use crate::project::{LOCK, Project, syntax};
use crate::sys::text::{self, Text};

const FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lock {
    pub skills: BTreeMap<SkillName, Locked>,
    /// The sources whose `include` has been expanded.
    pub sources: BTreeMap<SkillName, Expansion>,
    /// The exact version of each package that a server or script runs.
    pub packages: BTreeMap<PackageRequest, Option<Range>>,
}

/// Exactly which skills a project has. Written by skillpm.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "skills.lock")]
pub struct RawLock {
    /// The format's version.
    version: u32,
    #[serde(default)]
    source: Vec<Expansion>,
    #[serde(default)]
    skill: Vec<Locked>,
    #[serde(default)]
    package: Vec<Package>,
}

/// A package that an `npx` or `uvx` server, or a script, runs.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Package {
    /// What was asked for: `npm:NAME@RANGE` or `pypi:NAME>=1`.
    name: PackageRequest,
    /// Absent for a package of the project's own servers whose registry could not be asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<Range>,
}

/// The lock as it was found on disk.
#[derive(Clone, Debug, Default)]
pub struct LockFile {
    /// Our side, if there are conflict markers. Empty, if there is no file.
    pub lock: Lock,
    /// The other side of a merge conflict.
    pub theirs: Option<Lock>,
    pub text: Option<Text>,
}

impl LockFile {
    pub fn read(project: &Project) -> Result<Self> {
        text::read(&project.destination(LOCK)?)?.map_or_else(|| Ok(Self::default()), Self::parse)
    }

    pub fn parse(text: Text) -> Result<Self> {
        let (lock, theirs) = match markers::sides(&text.content)? {
            Some((ours, theirs)) => (Lock::parse(&ours)?, Some(Lock::parse(&theirs)?)),
            None => (Lock::parse(&text.content)?, None),
        };
        Ok(Self { lock, theirs, text: Some(text) })
    }

    /// Whether the file does not say what `lock` says. No file is as good as one that locks nothing.
    pub fn is_behind(&self, lock: &Lock) -> bool {
        self.theirs.is_some() || self.lock != *lock
    }

    /// The bytes to write for `lock`, unless the file says that already.
    pub fn replacement(&self, lock: &Lock) -> Option<Vec<u8>> {
        let end = self.text.as_ref().map_or("\n", |text| text::line_end(&text.content));
        self.is_behind(lock).then(|| emit::emit(lock).replace('\n', end).into_bytes())
    }
}

impl Lock {
    fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        if syntax::is_skillcask_lock(text) {
            return Err(syntax::belongs_to_skillcask(LOCK));
        }
        let parsed = syntax::parse::<RawLock>(LOCK, text);
        let version = match &parsed {
            Ok(raw) => Some(raw.version),
            Err(_) => toml::from_str::<Header>(text).ok().map(|header| header.version),
        };
        if let Some(version) = version.filter(|version| *version > FORMAT) {
            return Err(Error::new(format!(
                "{LOCK} is in format {version}, newer than this skillpm"
            ))
            .hint("upgrade skillpm"));
        }
        parsed.and_then(Self::check).map_err(|error| {
            error.hint("restore it from git, or delete it to lock every skill afresh")
        })
    }

    fn check(raw: RawLock) -> Result<Self> {
        let mut skills = BTreeMap::new();
        for entry in raw.skill {
            let at = format!("{LOCK}: in `{}`", entry.name);
            entry.check().map_err(|error| error.context(&at))?;
            if skills.insert(entry.name.clone(), entry).is_some() {
                return Err(Error::new("the skill is there twice").context(at));
            }
        }
        Ok(Self {
            skills,
            sources: raw.source.into_iter().map(|source| (source.name.clone(), source)).collect(),
            packages: raw.package.into_iter().map(|pin| (pin.name, pin.version)).collect(),
        })
    }

    /// The exact version that a package is pinned at.
    pub fn version_of<'a>(&'a self, package: &PackageRequest) -> Option<&'a str> {
        self.packages.get(package)?.as_ref().map(Range::as_str)
    }

    /// The locked skills that `entry` requires.
    pub fn dependencies<'a>(&'a self, entry: &'a Locked) -> impl Iterator<Item = &'a Locked> {
        entry.needs().filter_map(|(name, ..)| self.skills.get(&name))
    }

    /// The locked skills that require `name`.
    pub fn dependents<'a>(&'a self, name: &'a SkillName) -> impl Iterator<Item = &'a Locked> {
        self.skills.values().filter(move |entry| entry.needs().any(|(need, ..)| need == *name))
    }

    /// `names`, and all that they require.
    pub fn closure(&self, names: impl IntoIterator<Item = SkillName>) -> BTreeSet<SkillName> {
        let (mut pending, mut all) = (Vec::from_iter(names), BTreeSet::new());
        while let Some(name) = pending.pop() {
            let entry = self.skills.get(&name);
            if all.insert(name) {
                let needed = entry.into_iter().flat_map(|entry| self.dependencies(entry));
                pending.extend(needed.map(|entry| entry.name.clone()));
            }
        }
        all
    }

    /// The entry of a skill that the user named.
    pub fn named(&self, name: &str) -> Result<&Locked> {
        self.skills.get(name).ok_or_else(|| {
            let known = self.skills.keys().map(SkillName::as_str);
            let hint = match crate::model::nearest(name, known) {
                Some(known) => format!("did you mean `{known}`?"),
                None => "see the project's skills with `skillpm list`".to_owned(),
            };
            Error::missing(format!("the project has no skill `{name}`")).hint(hint)
        })
    }
}
