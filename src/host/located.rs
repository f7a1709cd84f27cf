//! The folders and config files that skillpm writes, where they really are.
//!
//! Links are followed here, once, so that rendering need not touch a disk.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::dialect::{Dialect, Launch};
use super::places::{ON_DEMAND, Place};
use crate::model::{Error, Result, Server, ServerName, SkillName};
use crate::project::{Project, Scope};
use crate::skill::refuse_text_link;

/// Where each place of a project's hosts is. One that may not be written is an error only once
/// something is to go there.
pub struct Places {
    pub scope: Scope,
    pub is_repository_root: bool,
    pub is_member: bool,
    /// The ids of the hosts that read the project's `AGENTS.md`, if some host gets rules there.
    pub(super) agents_file_readers: Vec<&'static str>,
    pub(super) folders: BTreeMap<Place, Result<Folder>>,
    pub(super) files: BTreeMap<Place, Result<ConfigFile>>,
}

impl Places {
    pub fn folder(&self, place: &Place) -> Result<&Folder> {
        found(&self.folders, place)
    }

    pub fn file(&self, place: &Place) -> Result<&ConfigFile> {
        found(&self.files, place)
    }
}

fn found<'a, T>(located: &'a BTreeMap<Place, Result<T>>, place: &Place) -> Result<&'a T> {
    let unknown = || Error::new(format!("there is no telling where `{}` is", place.user));
    located.get(place).ok_or_else(unknown)?.as_ref().map_err(Error::clone)
}

/// The extension of a host's folder in a member, in which skillpm has only links. In their names, `_`
/// stands for a dot.
pub(super) const LINKS: &str = ".*";

/// The folder beside those links that they lead into, if the member has parts of its own.
pub const VIEW: &str = "synced";

/// A folder that holds skills or plugins, or a file for each agent or command.
#[derive(Clone, Debug)]
pub struct Folder {
    /// Where it really is, links followed.
    pub path: PathBuf,
    /// How the record and messages spell it.
    pub name: String,
    /// Such as `.md`, if what it holds are files.
    pub extension: String,
}

impl Folder {
    /// `path` is relative to the project, and is refused if it leads where skills may not go. One that
    /// ends like `*.md` is a folder of such files.
    pub fn new(project: &Project, path: &Path) -> Result<Self> {
        let (path, extension) = match (path.parent(), path.file_name().and_then(OsStr::to_str)) {
            (Some(folder), Some(files)) if files.starts_with("*.") => {
                (folder, files[1..].to_owned())
            }
            _ => (path, String::new()),
        };
        let (real, name) = (project.destination(path)?, project.show(&project.root.join(path)));
        refuse_text_link(&real)?;
        if project.root.starts_with(&real) {
            return Err(Error::new(format!(
                "`{name}` holds the project, so it cannot hold skills"
            )));
        }
        Ok(Self { path: real, name, extension })
    }

    pub fn on_demand(project: &Project) -> Result<Self> {
        Self::new(project, Path::new(ON_DEMAND.project))
    }

    /// How the record spells it, which [`Folder::new`] reads back.
    pub fn pattern(&self) -> String {
        if self.holds_files() {
            format!("{}/*{}", self.name, self.extension)
        } else {
            self.name.clone()
        }
    }

    pub fn holds_files(&self) -> bool {
        !self.extension.is_empty()
    }

    /// Where a file of the copy called `name` is. A copy of one file has no folder of its own.
    pub fn place_of(&self, name: impl ToString, file: &str) -> PathBuf {
        if self.holds_files() {
            self.path.join(file)
        } else {
            self.path.join(name.to_string()).join(file)
        }
    }

    /// Where the copy that is installed as `name` is.
    pub fn path_of(&self, name: &SkillName) -> PathBuf {
        self.path.join(self.file_name(name))
    }

    /// What the copy that is installed as `name` is called here.
    pub fn file_name(&self, name: &SkillName) -> String {
        if self.holds_links() {
            name.as_str().replace('_', ".")
        } else {
            format!("{name}{}", self.extension)
        }
    }

    pub fn holds_links(&self) -> bool {
        self.extension == LINKS
    }
}

#[derive(Clone, Debug)]
pub struct ConfigFile {
    /// Where it really is, links followed.
    pub path: PathBuf,
    /// How the record and messages spell it.
    pub name: String,
    pub dialect: Dialect,
    pub scope: Scope,
    /// The ids of the project's hosts that read it.
    pub readers: Vec<&'static str>,
}

impl ConfigFile {
    pub fn new(project: &Project, path: &Path, dialect: Dialect) -> Result<Self> {
        let name = project.show(&project.root.join(path));
        let path = project.destination(path)?;
        refuse_text_link(&path)?;
        Ok(Self { path, name, dialect, scope: project.scope, readers: Vec::new() })
    }

    pub(super) fn is_read_by(&self, host: &str) -> bool {
        self.readers.contains(&host)
    }

    /// The entry for a server, with the options of this file's hosts, or why it cannot have one.
    pub fn entry(
        &self,
        name: &ServerName,
        server: &Server,
        launch: Launch,
    ) -> Result<Value, &'static str> {
        if server.holds_secret() {
            return Err(
                "it holds what looks like a secret; write `${NAME}` there, and put the value in `.env`",
            );
        }
        let mut entry = self.dialect.entry(name, server, launch, self.scope)?;
        for (key, value) in self.readers.iter().filter_map(|id| server.options().get(*id)).flatten()
        {
            entry[key] = value.clone();
        }
        Ok(entry)
    }
}

/// Links can give a place several names, so it is told from others by where it really is.
macro_rules! compared_by_path {
    ($place:ty) => {
        impl Ord for $place {
            fn cmp(&self, other: &Self) -> std::cmp::Ordering {
                self.path.as_os_str().cmp(other.path.as_os_str())
            }
        }

        impl PartialOrd for $place {
            fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
                Some(self.cmp(other))
            }
        }

        impl PartialEq for $place {
            fn eq(&self, other: &Self) -> bool {
                self.cmp(other).is_eq()
            }
        }

        impl Eq for $place {}
    };
}
compared_by_path!(Folder);
compared_by_path!(ConfigFile);
