//! `.skillpm/record.json`: what skillpm put where, so that it never touches anything else.
//!
//! It comes with a clone as easily as any file, so the paths in it are checked like any other.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::host::{ConfigFile, Dialect, Folder, Key, Scaffold, Target, WantedCopy, hook_owner};
use crate::model::{Error, Id, Kind, LocalPath, Notice, Pin, Progress, RelPath, Result, SkillName};
use crate::project::{Project, Scope};
use crate::skill::Listing;
use crate::sys::fs::{self, Draft, Mode};

const FILE: &str = "record.json";

/// Room for some two million installed files.
const LIMIT: u64 = 256 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    #[serde(default)]
    version: Format,
    /// A copy has one state, or while it is being swapped, the old one and the new.
    #[serde(default)]
    pub folders: BTreeMap<LocalPath, BTreeMap<SkillName, Vec<RecordedCopy>>>,
    #[serde(default)]
    pub configs: BTreeMap<LocalPath, ConfigRecord>,
    /// Under `-g`, the hosts that each of those was for. A variable such as `CLAUDE_CONFIG_DIR` moves
    /// a host's places from run to run, and the ones that it is not using just now must stay.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub hosts: BTreeMap<LocalPath, BTreeSet<String>>,
}

/// The record by where each place really is. Links can give one place several names.
#[derive(Default)]
pub struct Recorded {
    pub folders: BTreeMap<Folder, BTreeMap<SkillName, Vec<RecordedCopy>>>,
    pub configs: BTreeMap<ConfigFile, (Scaffold, BTreeMap<Key, Vec<Value>>)>,
}

impl Recorded {
    /// Also gives the part of the record that is about a host's other homes.
    pub fn of(
        record: &Record,
        project: &Project,
        target: &Target,
        progress: &dyn Progress,
    ) -> (Self, Record) {
        let in_use = target.hosts_by_path();
        let hosts_elsewhere = |name: &LocalPath, path: &PathBuf| {
            let hosts = record.hosts.get(name).filter(|_| project.scope == Scope::User)?;
            let is_still_a_host = target.layout.hosts.iter().any(|host| hosts.contains(host.id));
            (is_still_a_host && !in_use.contains_key(path)).then(|| (name.clone(), hosts.clone()))
        };
        let mut recorded = Self::default();
        let mut kept = Record::default();
        for (name, copies) in &record.folders {
            match Folder::new(project, &name.under(&project.root)) {
                Ok(folder) if let Some(hosts) = hosts_elsewhere(name, &folder.path) => {
                    kept.folders.insert(name.clone(), copies.clone());
                    kept.hosts.extend([hosts]);
                }
                Ok(folder) => recorded.folders.entry(folder).or_default().extend(copies.clone()),
                Err(why) => progress.warn(Notice::new(format!(
                    "the record's skills were left alone, since {}",
                    why.notice().message
                ))),
            }
        }
        for (name, config) in &record.configs {
            // A path that may not be written is not skillpm's, whatever the record says.
            let Ok(file) = ConfigFile::new(project, &name.under(&project.root), config.dialect)
            else {
                continue;
            };
            if let Some(hosts) = hosts_elsewhere(name, &file.path) {
                kept.configs.insert(name.clone(), config.clone());
                kept.hosts.extend([hosts]);
            } else {
                recorded.configs.insert(file, (config.scaffold.clone(), config.by_key()));
            }
        }
        (recorded, kept)
    }
}

/// One installed copy of a skill.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedCopy {
    pub files: Listing,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub executables: BTreeSet<RelPath>,
    /// It was there before skillpm, so it goes to the trash rather than being deleted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub adopted: bool,
    /// It was meant to be committed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub vendored: bool,
    /// The pin that it came from, which local edits are measured against.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) from: Option<Pinned>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Pinned {
    name: SkillName,
    #[serde(default, skip_serializing_if = "is_usual")]
    kind: Kind,
    #[serde(flatten)]
    pin: Pin,
}

fn is_usual(kind: &Kind) -> bool {
    *kind == Kind::default()
}

impl RecordedCopy {
    pub fn new(files: Listing, copy: &WantedCopy) -> Self {
        let entry = &copy.entry;
        let from = Some(Pinned {
            name: entry.name().clone(),
            kind: entry.id.kind,
            pin: entry.pin.clone(),
        });
        Self {
            files,
            executables: copy.executables().into_owned(),
            adopted: false,
            vendored: copy.is_vendored,
            from,
        }
    }

    /// The skill that it is a copy of, or the plugin that it is a copy or a piece of.
    pub fn owner(&self) -> Option<Id> {
        self.from.as_ref().map(|from| Id { kind: from.kind, name: from.name.clone() })
    }

    pub fn pin(&self) -> Option<&Pin> {
        self.from.as_ref().map(|from| &from.pin)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConfigRecord {
    pub dialect: Dialect,
    /// Like a copy, an entry has two values while it is being replaced.
    pub entries: BTreeMap<String, Vec<Value>>,
    #[serde(default)]
    pub scaffold: Scaffold,
}

impl ConfigRecord {
    fn by_key(&self) -> BTreeMap<Key, Vec<Value>> {
        let mut entries = BTreeMap::<_, Vec<_>>::new();
        for (name, values) in &self.entries {
            // Release 0.2 named each group of hooks by its digest.
            if let Some((event, _)) = name.split_once("/#").filter(|_| name.starts_with("/hooks/"))
                && let Some(plugin) = values
                    .iter()
                    .find_map(|group| hook_owner(group["hooks"][0]["command"].as_str()?))
                && let Ok(key) = format!("{event}/@{plugin}").parse()
            {
                entries.entry(key).or_default().push(values.clone().into());
            } else if let Ok(key) = name.parse() {
                entries.insert(key, values.clone());
            }
        }
        entries
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Format(u32);

impl Default for Format {
    fn default() -> Self {
        Self(1)
    }
}

/// All that can be relied on in a record of a later format.
#[derive(Default, Deserialize)]
struct Header {
    version: Format,
}

impl Record {
    /// A damaged record reads as empty, which can only make skillpm leave more alone.
    pub fn read(project: &Project, progress: &dyn Progress) -> Result<Self> {
        let path = project.state(FILE)?;
        let Some(bytes) = fs::read(&path, LIMIT)? else { return Ok(Self::default()) };
        let parsed = serde_json::from_slice::<Self>(&bytes);
        let version = match &parsed {
            Ok(record) => record.version.0,
            Err(_) => serde_json::from_slice::<Header>(&bytes).unwrap_or_default().version.0,
        };
        if version > Format::default().0 {
            let message = format!("`{}` was written by a newer skillpm", project.show(&path));
            return Err(Error::new(message).hint("upgrade skillpm"));
        }
        Ok(parsed.unwrap_or_else(|why| {
            progress.warn(Notice::new(format!(
                "`{}` is damaged, and was ignored: {why}",
                project.show(&path)
            )));
            Self::default()
        }))
    }

    /// Gives a project that has nothing to record an empty record, so that its `.skillpm` folder
    /// stays and the next run has none to make.
    pub fn ensure(project: &Project) {
        if !Self::exists(project) {
            drop(Self::default().draft(project).map(Draft::publish));
        }
    }

    pub(super) fn exists(project: &Project) -> bool {
        project.state(FILE).is_ok_and(|path| fs::exists(&path))
    }

    pub(super) fn draft(&self, project: &Project) -> Result<Draft> {
        let bytes = serde_json::to_vec(self);
        project.draft(&project.state(FILE)?, &bytes.map_err(std::io::Error::from)?, Mode::Plain)
    }
}
