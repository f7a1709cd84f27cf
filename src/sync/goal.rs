//! Every folder and config entry that should exist. Nothing here touches a disk.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::choice::GroupFlags;
use super::wanted::{Copies, Settings, WantedCopy};
use super::wanted_servers::{Servers, WantedServer};
use crate::host::{ConfigFile, Folder, Launch, Layout};
use crate::lock::{Lock, Locked};
use crate::model::{Notice, ServerName, SkillName};
use crate::project::Scope;

/// Which of the lock's entries a command is about.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Sync these and touch no other. `None` is all.
    pub only: Option<BTreeSet<SkillName>>,
    /// The entries that are installed even if they are switched off.
    pub named: BTreeSet<SkillName>,
    pub groups: GroupFlags,
}

impl Selection {
    pub fn includes(&self, name: &SkillName) -> bool {
        self.only.as_ref().is_none_or(|only| only.contains(name))
    }
}

/// What a goal owes to personal choices.
#[derive(Default)]
pub struct PersonalPart {
    /// The copies that a teammate does not have, which are never vendored.
    pub copies: BTreeSet<PathBuf>,
    /// The config files that a teammate does not have, by name.
    pub files: BTreeSet<String>,
    /// The hosts' ignore files that git tracks, which stay as they are.
    pub tracked_ignore_files: Vec<&'static str>,
    /// The choices that were not followed.
    pub skipped: Vec<Notice>,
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
    /// Those of `skills` that no selected group holds, or that the person has disabled.
    pub switched_off: BTreeSet<SkillName>,
    pub personal: PersonalPart,
    /// For a file that personal choices must not change, the servers that stand in for `servers`.
    pub shared_servers: BTreeMap<PathBuf, Servers>,
}

impl Goal {
    /// The goal for the skills and the servers. [`Goal::chosen`] also places plugins, and heeds choices.
    pub fn new(lock: &Lock, servers: Servers, selection: Selection, layout: &Layout) -> Self {
        let mut copies = Copies::new();
        for (name, entry) in lock.skills.iter().filter(|(_, entry)| !entry.is_plugin()) {
            copies.insert(name.clone(), WantedCopy { entry: Arc::clone(entry), piece: None });
        }
        Self {
            folders: layout.folders.iter().map(|folder| (folder.clone(), copies.clone())).collect(),
            skills: lock.skills.clone(),
            configs: layout.configs.clone(),
            servers,
            served: Vec::new(),
            switched_off: BTreeSet::new(),
            personal: PersonalPart::default(),
            shared_servers: BTreeMap::new(),
            settings: BTreeMap::new(),
            selection,
            scope: layout.scope,
            launch: layout.launch,
            is_vendored: layout.is_vendored,
            host_ignore_files: layout.hosts.iter().filter_map(|host| host.ignore_file).collect(),
        }
    }

    /// `lock` without the entries that are switched off.
    pub fn switched_on<'a>(&self, lock: &'a Lock) -> Cow<'a, Lock> {
        let mut lock = Cow::Borrowed(lock);
        for name in &self.switched_off {
            lock.to_mut().skills.remove(name);
        }
        lock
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
        let is_for_it = |server: &WantedServer| {
            let is_read = file.readers().iter().any(|host| server.audience.has(host));
            !(is_served && server.is_plugins) && (is_read || file.readers().is_empty())
        };
        let servers = self.shared_servers.get(&file.path).unwrap_or(&self.servers);
        let servers = servers.0.iter().filter(|(_, server)| is_for_it(server));
        servers.map(|(name, server)| (name.as_str(), (name, server))).collect()
    }

    pub fn settings_in(&self, file: &ConfigFile) -> &Settings {
        static NONE: Settings = Settings::new();
        self.settings.get(&file.path).map_or(&NONE, |(_, settings)| settings)
    }
}
