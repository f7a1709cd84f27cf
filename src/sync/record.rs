//! `.skillpm/record.json`: what skillpm put where, so that it never touches anything else.
//!
//! It comes with a clone as easily as any file, so the paths in it are checked like any other.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::host::{Dialect, Scaffold};
use crate::lock::Locked;
use crate::model::{Error, LocalPath, Notice, Progress, RelPath, Result, SkillName};
use crate::project::Project;
use crate::skill::Listing;
use crate::sys::fs::{self, Mode};

const FILE: &str = "record.json";
const FORMAT: u32 = 1;
/// Room for some two million installed files.
const LIMIT: u64 = 256 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// A copy has one state, or while it is being swapped, the old one and the new.
    #[serde(default)]
    pub folders: BTreeMap<LocalPath, BTreeMap<SkillName, Vec<State>>>,
    #[serde(default)]
    pub configs: BTreeMap<LocalPath, ConfigRecord>,
}

/// One installed copy of a skill.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub files: Listing,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub executables: BTreeSet<RelPath>,
    /// It was there before skillpm, so it goes to the trash rather than being deleted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub adopted: bool,
    /// The pin that it came from, which local edits are measured against.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Locked>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConfigRecord {
    pub dialect: Dialect,
    /// Like a copy, an entry has two values while it is being replaced.
    pub entries: BTreeMap<String, Vec<Value>>,
    #[serde(default)]
    pub scaffold: Scaffold,
}

#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
}

#[derive(Serialize)]
struct Versioned<'a> {
    version: u32,
    #[serde(flatten)]
    record: &'a Record,
}

impl Record {
    /// A damaged record reads as empty, which can only make skillpm leave more alone.
    pub fn read(project: &Project, progress: &dyn Progress) -> Result<Self> {
        let path = project.state(FILE)?;
        let Some(bytes) = fs::read(&path, LIMIT)? else { return Ok(Self::default()) };
        // A record that this release wrote starts so, and need not be parsed twice.
        let is_current = bytes.starts_with(format!("{{\"version\":{FORMAT},").as_bytes());
        if !is_current
            && serde_json::from_slice::<Header>(&bytes).is_ok_and(|header| header.version > FORMAT)
        {
            let message = format!("`{}` was written by a newer skillpm", project.show(&path));
            return Err(Error::new(message).hint("upgrade skillpm"));
        }
        Ok(serde_json::from_slice(&bytes).unwrap_or_else(|why| {
            progress.warn(Notice::new(format!(
                "`{}` is damaged, and was ignored: {why}",
                project.show(&path)
            )));
            Self::default()
        }))
    }

    pub(super) fn exists(project: &Project) -> bool {
        project.state(FILE).is_ok_and(|path| path.exists())
    }

    pub(super) fn write(&self, project: &Project) -> Result<()> {
        let bytes = serde_json::to_vec(&Versioned { version: FORMAT, record: self });
        project.write(&project.state(FILE)?, &bytes.map_err(std::io::Error::from)?, Mode::Plain)
    }
}
