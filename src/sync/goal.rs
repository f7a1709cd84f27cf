//! Every folder and config entry that should exist. Nothing here touches a disk.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::wanted_servers::Servers;
use crate::host::{ConfigFile, Folder, Launch, Layout};
use crate::lock::{Lock, Locked};
use crate::model::SkillName;
use crate::project::Scope;

/// Which of the lock's entries a command is about.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Sync these and touch no other. `None` is all.
    pub only: Option<BTreeSet<SkillName>>,
}

impl Selection {
    pub fn includes(&self, name: &SkillName) -> bool {
        self.only.as_ref().is_none_or(|only| only.contains(name))
    }
}

pub type Copies = BTreeMap<SkillName, Arc<Locked>>;

pub struct Goal {
    pub skills: Copies,
    /// What each skills folder should hold, by the name of each copy.
    pub folders: Vec<(Folder, Copies)>,
    /// Each of `configs` should have an entry for each of `servers`.
    pub configs: Vec<ConfigFile>,
    pub servers: Servers,
    pub selection: Selection,
    pub scope: Scope,
    pub launch: Launch,
    /// The copies are committed, so git is not told to ignore them.
    pub is_vendored: bool,
    /// The hosts' own ignore files, which must take back what git is told to ignore.
    pub host_ignore_files: Vec<&'static str>,
}

impl Goal {
    pub fn new(lock: &Lock, servers: Servers, selection: Selection, layout: &Layout) -> Self {
        let skills = Copies::from_iter(
            lock.skills.iter().map(|(name, it)| (name.clone(), Arc::new(it.clone()))),
        );
        Self {
            folders: layout.folders.iter().map(|folder| (folder.clone(), skills.clone())).collect(),
            skills,
            configs: layout.configs.clone(),
            servers,
            selection,
            scope: layout.scope,
            launch: layout.launch,
            is_vendored: layout.is_vendored,
            host_ignore_files: layout.hosts.iter().filter_map(|host| host.ignore_file).collect(),
        }
    }

    /// What a folder should hold. One that no host reads any more should hold nothing.
    pub fn copies_in(&self, folder: &Folder) -> &Copies {
        static NONE: Copies = Copies::new();
        self.folders.iter().find(|(its, _)| its == folder).map_or(&NONE, |(_, copies)| copies)
    }

    /// The servers that a file should have entries for.
    pub fn servers_in(&self, file: &ConfigFile) -> &Servers {
        static NONE: Servers = Servers(BTreeMap::new());
        if self.configs.contains(file) { &self.servers } else { &NONE }
    }
}
