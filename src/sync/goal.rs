//! Every folder and config entry that should exist. Nothing here touches a disk.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::wanted::{Copies, Settings, WantedCopy};
use super::wanted_servers::{Servers, WantedServer};
use crate::host::{ConfigFile, Folder, Launch, Layout};
use crate::lock::{Lock, Locked};
use crate::model::{ServerName, SkillName};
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

pub struct Goal {
    /// The skills and the plugins.
    pub skills: BTreeMap<SkillName, Arc<Locked>>,
    /// What each skills folder should hold, by the name of each copy.
    pub folders: Vec<(Folder, Copies)>,
    /// Each of `configs` should have an entry for each of `servers`.
    pub configs: Vec<ConfigFile>,
    pub servers: Servers,
    /// Those of `configs` whose hosts start a plugin's servers themselves.
    pub served: Vec<ConfigFile>,
    pub settings: BTreeMap<PathBuf, (ConfigFile, Settings)>,
    pub selection: Selection,
    pub scope: Scope,
    pub launch: Launch,
    /// The copies are committed, so git is not told to ignore them.
    pub is_vendored: bool,
    /// The hosts' own ignore files, which must take back what git is told to ignore.
    pub host_ignore_files: Vec<&'static str>,
}

impl Goal {
    /// The goal for the skills and the servers. [`Goal::with_plugins`] adds the plugins' places.
    pub fn new(lock: &Lock, servers: Servers, selection: Selection, layout: &Layout) -> Self {
        let (mut skills, mut copies) = (BTreeMap::new(), Copies::new());
        for (name, entry) in &lock.skills {
            let entry = Arc::new(entry.clone());
            if !entry.is_plugin() {
                copies.insert(name.clone(), WantedCopy { entry: Arc::clone(&entry), piece: None });
            }
            skills.insert(name.clone(), entry);
        }
        Self {
            folders: layout.folders.iter().map(|folder| (folder.clone(), copies.clone())).collect(),
            skills,
            configs: layout.configs.clone(),
            servers,
            served: Vec::new(),
            settings: BTreeMap::new(),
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
        self.folders
            .iter()
            .find(|(its, _)| its.path == folder.path)
            .map_or(&NONE, |(_, copies)| copies)
    }

    /// The servers that a file should have entries for.
    pub fn servers_in(&self, file: &ConfigFile) -> BTreeMap<&str, (&ServerName, &WantedServer)> {
        if !self.configs.contains(file) {
            return BTreeMap::new();
        }
        let is_served = self.served.contains(file);
        let servers = self.servers.0.iter().filter(|(_, it)| !(is_served && it.is_plugins));
        servers.map(|(name, server)| (name.as_str(), (name, server))).collect()
    }

    pub fn settings_in(&self, file: &ConfigFile) -> &Settings {
        static NONE: Settings = Settings::new();
        self.settings.get(&file.path).map_or(&NONE, |(_, settings)| settings)
    }
}
