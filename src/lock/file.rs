//! Reading the lock from its file, which a merge may have left with two sides.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Value;

use super::baseline_row::{self, BaselineRow};
use super::emit::emit;
use super::row::{Package, Row};
use super::{Expansion, FORMAT, Lock, Locked, LockedTree};
use crate::model::{Error, Result, list};
use crate::project::markers::{self, Gaps};
use crate::project::{LOCK, PERSONAL_LOCK, PERSONAL_TREES, Project, TREES, syntax};
use crate::sys::text::{self, Text};

/// Exactly which skills a project has. Written by skillpm.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "skills.lock")]
pub struct RawLock {
    /// The format's version.
    pub version: u32,
    #[serde(default)]
    pub baseline: Vec<BaselineRow>,
    #[serde(default)]
    pub source: Vec<Expansion>,
    #[serde(default)]
    pub skill: Vec<Row>,
    #[serde(default)]
    pub plugin: Vec<Row>,
    #[serde(default)]
    pub rule: Vec<Row>,
    #[serde(default)]
    pub agent: Vec<Row>,
    #[serde(default)]
    pub command: Vec<Row>,
    #[serde(default)]
    pub package: Vec<Package>,
    #[serde(default)]
    pub tree: Vec<LockedTree>,
}

/// The lock as it was found on disk. It reads as our side, or as empty if there is no file.
#[derive(Clone, Debug, Default)]
pub struct LockFile {
    ours: Lock,
    /// The other side of a merge conflict.
    pub theirs: Option<Lock>,
    pub text: Text,
    /// Its entries have been made whole since it was read.
    pub is_upgraded: bool,
    is_older: bool,
    before_upgrade: Option<Lock>,
}

impl Deref for LockFile {
    type Target = Lock;

    fn deref(&self) -> &Lock {
        &self.ours
    }
}

impl LockFile {
    pub fn read(project: &Project) -> Result<Self> {
        Self::read_with(project, &|path| Ok(text::read(path)?))
    }

    /// The lock and its trees, from the files that `read` gives.
    pub fn read_with(project: &Project, read: &ReadFile) -> Result<Self> {
        let found = read(&project.destination(LOCK)?)?;
        let mut file = found.map_or_else(|| Ok(Self::default()), Self::parse)?;
        for lock in [&mut file.ours].into_iter().chain(&mut file.theirs) {
            read_trees(lock, project, TREES, read)?;
        }
        Ok(file)
    }

    /// A lock that is in no file.
    pub fn of(lock: Lock) -> Self {
        Self { ours: lock, ..Self::default() }
    }

    /// Takes in the person's own pins.
    pub fn with_personal(mut self, project: &Project) -> Result<Self> {
        if let Some(text) = text::read(&project.destination(PERSONAL_LOCK)?)? {
            let mut own = parse(&text.content).map_err(|error| {
                error.context(PERSONAL_LOCK).hint("delete it to lock your own skills afresh")
            })?;
            read_trees(&mut own, project, PERSONAL_TREES, &|path| Ok(text::read(path)?))?;
            self.ours.add_personal(&own);
        }
        Ok(self)
    }

    /// What `skills.lock` itself holds.
    pub fn shared(&self) -> Self {
        self.split_file().0
    }

    /// The project's file alone, and the person's pins.
    pub fn split_file(&self) -> (Self, Lock) {
        let (ours, own) = self.ours.split();
        (
            Self {
                ours,
                theirs: self.theirs.clone(),
                text: self.text.clone(),
                before_upgrade: self.before_upgrade.as_ref().map(|lock| lock.split().0),
                ..*self
            },
            own,
        )
    }

    pub fn parse(text: Text) -> Result<Self> {
        let (ours, theirs) = match markers::sides(LOCK, &text.content, Gaps::Blank)? {
            Some((ours, theirs)) => (parse(&ours)?, Some(parse(&theirs)?)),
            None => (parse(&text.content)?, None),
        };
        let is_older = !ours.skills.is_empty() && ours.entries().all(|entry| entry.is_abridged);
        Ok(Self { ours, theirs, text, is_upgraded: false, is_older, before_upgrade: None })
    }

    /// Whether what is added to it must be abridged too, so that it stays in its format.
    pub fn is_older(&self) -> bool {
        self.is_older
    }

    /// Takes these entries in place of their abridged selves.
    pub fn upgrade(&mut self, whole: Vec<Locked>) {
        self.is_upgraded |= !whole.is_empty() || self.ours.skills.is_empty();
        self.before_upgrade.get_or_insert_with(|| self.ours.clone());
        self.is_older = false;
        self.ours.predates_trees &= !self.is_upgraded;
        whole.into_iter().for_each(|entry| self.ours.insert(entry));
    }

    /// The lock that the project's files were installed from. An upgrade may reshape a plugin.
    pub fn as_installed(&self) -> &Lock {
        self.before_upgrade.as_ref().unwrap_or(&self.ours)
    }

    /// Whether the file does not say what `lock` says. No file is as good as one that locks nothing.
    pub fn is_behind(&self, lock: &Lock) -> bool {
        self.theirs.is_some() || self.is_upgraded || self.ours != *lock
    }

    /// The bytes to write for `lock`, with the line ends that the file has.
    pub fn replacement(&self, lock: &Lock) -> Vec<u8> {
        emit(lock).replace('\n', text::line_end(&self.text.content)).into_bytes()
    }

    /// Refuses to have the file rewritten if it says something that this release would leave out.
    pub fn check_rewritable(&self) -> Result<()> {
        let text = &self.text.content;
        let (ours, theirs) =
            markers::sides(LOCK, text, Gaps::Blank)?.unwrap_or((text.clone(), String::new()));
        let mut unknown = Vec::new();
        for text in [ours, theirs].into_iter().filter(|side| !side.is_empty()) {
            let found = syntax::parse(LOCK, &text)?;
            let kept = syntax::parse(LOCK, &emit(&parse(&text)?))?;
            lost_keys("", &found, &kept, &mut unknown);
        }
        // A baseline's pins are only a copy of its own lock, and may move from one row to another.
        // A server that is found to hold a secret moves to `other-mcp`.
        let may_go = ["`baseline.pins", ".capabilities.mcp"];
        unknown.retain(|key| !may_go.iter().any(|part| key.contains(part)));
        if unknown.is_empty() {
            return Ok(());
        }
        unknown.sort();
        unknown.dedup();
        Err(Error::new(format!("{LOCK} has {}, which this skillpm does not know", list(unknown)))
            .hint("upgrade skillpm, or take that out of the lock"))
    }
}

type ReadFile<'a> = dyn Fn(&Path) -> Result<Option<Text>> + 'a;

fn read_trees(lock: &mut Lock, project: &Project, folder: &str, read: &ReadFile) -> Result<()> {
    for tree in lock.trees.values_mut() {
        let file = project.destination(Path::new(folder).join(tree.name.as_str()))?;
        for path in [file, tree.waiting_place(project)?] {
            if !tree.is_whole() {
                tree.read(read(&path)?.as_ref().map(|text| text.content.as_str()));
            }
        }
    }
    Ok(())
}

/// Notes each key that has a value in `found` and is not in `kept`. Rows are paired by name.
fn lost_keys(path: &str, found: &Value, kept: &Value, lost: &mut Vec<String>) {
    match (found, kept) {
        (Value::Table(found), Value::Table(kept)) => {
            for (key, value) in found {
                match kept.get(key) {
                    Some(kept) => lost_keys(&format!("{path}{key}."), value, kept, lost),
                    None if ["[]", "{}", "false", "\".\""].contains(&&*value.to_string()) => {}
                    None => lost.push(format!("`{path}{key}`")),
                }
            }
        }
        (Value::Array(found), Value::Array(kept)) => {
            let kept = BTreeMap::from_iter(
                kept.iter().filter_map(|row| Some((row.get("name")?.as_str(), row))),
            );
            for row in found {
                if let Some(kept) = row.get("name").and_then(|name| kept.get(&name.as_str())) {
                    lost_keys(path, row, kept, lost);
                }
            }
        }
        _ => {}
    }
}

fn parse(text: &str) -> Result<Lock> {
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
        return Err(Error::new(format!("{LOCK} is in format {version}, newer than this skillpm"))
            .hint("upgrade skillpm"));
    }
    parsed
        .and_then(check)
        .map_err(|error| error.hint("restore it from git, or delete it to lock every skill afresh"))
}

fn check(raw: RawLock) -> Result<Lock> {
    let mut skills = BTreeMap::new();
    for (kind, row) in Row::with_kinds([raw.skill, raw.plugin, raw.rule, raw.agent, raw.command]) {
        let name = row.name.clone();
        let at = |error: Error| error.context(format!("{LOCK}: in `{name}`"));
        if skills.insert(name.clone(), row.check(kind).map_err(at)?.into()).is_some() {
            return Err(at(Error::new("the skill is there twice")));
        }
    }
    let baselines = baseline_row::check_all(raw.baseline, raw.version);
    let mut lock = Lock {
        predates_trees: raw.version < FORMAT,
        trees: raw.tree.into_iter().map(|tree| (tree.name.clone(), tree)).collect(),
        baselines: baselines.map_err(|error| error.context(format!("{LOCK}: in a baseline")))?,
        skills,
        personal: Default::default(),
        sources: raw.source.into_iter().map(|source| (source.name.clone(), source)).collect(),
        packages: raw.package.into_iter().map(|pin| (pin.name, pin.version)).collect(),
    };
    lock.settle_format();
    Ok(lock)
}
