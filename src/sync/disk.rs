//! What was found in every place where a copy or an entry is, was, or should be.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::ignore_file::IgnoreFiles;
use super::record::RecordedCopy;
use crate::host::{Config, ConfigFile, Folder, Key, files_of_link};
use crate::model::{Id, Result, SkillName};
use crate::skill::{Content, File, Files, Installed, Listing};
use crate::sys::fs;

#[derive(Default)]
pub struct Disk {
    pub folders: BTreeMap<Folder, BTreeMap<SkillName, CopyOnDisk>>,
    pub configs: Vec<ConfigOnDisk>,
    pub ignore_files: IgnoreFiles,
    /// The files that skillpm hides from git in this worktree.
    pub hidden: BTreeMap<PathBuf, HiddenFile>,
    /// Those that it hides in another, by rules which hold here too.
    pub hidden_elsewhere: BTreeSet<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct CopyOnDisk {
    /// The entry that it is, was or should be a copy of.
    pub owner: Id,
    pub found: Found,
    pub recorded: Vec<RecordedCopy>,
    /// A `path` skill came from here. However like a copy it is, it is the user's.
    pub was_source: bool,
    /// The source ships scripts in a `node_modules` or `.venv`, and the copy does not have them.
    pub lacks_packages: bool,
}

pub struct ConfigOnDisk {
    pub file: ConfigFile,
    pub config: Config,
    pub recorded: BTreeMap<Key, Vec<Value>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct HiddenFile {
    pub is_tracked: bool,
    /// It was overwritten or deleted, and its spare copy holds something of the user's.
    pub is_lost: bool,
}

#[derive(Clone, Debug, Default)]
pub enum Found {
    #[default]
    Absent,
    /// A link or a file, where a folder should be.
    Other,
    /// The source of a `path` skill, a folder that holds one, or a host's own version of a part of
    /// the project's.
    Source,
    Folder(Installed, Listing),
}

impl Found {
    /// What is at `path`, where the copy called `name` in `folder` is or has been moved to. An agent or
    /// a command is a copy of one file.
    pub fn of(folder: &Folder, name: &SkillName, path: &Path) -> Result<Self> {
        if fs::kind(path)?.is_some_and(|kind| kind.is_symlink()) {
            let files = files_of_link(&fs::read_link(path)?.to_string_lossy())?;
            return Ok(Self::holding(Installed { files, ..Installed::default() }));
        }
        if !folder.holds_files() {
            return Self::at(path);
        }
        Ok(match fs::kind(path)? {
            None => Self::Absent,
            Some(kind) if kind.is_file() => {
                // It is held in memory, since it is compared again after it has been moved.
                let content = Content::Disk(path.to_owned()).read()?.into();
                let file = File::new(folder.file_name(name).parse()?, false, content)?;
                Self::holding(Installed { files: Files::new(vec![file])?, ..Installed::default() })
            }
            Some(_) => Self::Other,
        })
    }

    pub fn at(path: &Path) -> Result<Self> {
        Ok(match fs::kind(path)? {
            None => Self::Absent,
            Some(kind) if kind.is_dir() => Self::holding(Installed::read(path)?),
            Some(_) => Self::Other,
        })
    }

    pub fn holding(copy: Installed) -> Self {
        let listing = copy.files.listing();
        Self::Folder(copy, listing)
    }
}
