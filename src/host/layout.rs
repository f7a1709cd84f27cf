//! The folders and MCP files that a manifest's hosts come to. Hosts that share one share a copy.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{ConfigFile, Folder, HOSTS, Host, Launch, expand, named};
use crate::model::{Error, FolderGlob, Notice, Result};
use crate::project::{Project, Scope};
use crate::requirements::Requirements;
use crate::sys::fs;

impl ConfigFile {
    /// The MCP files that are there, of every host that skillpm knows, once for each host.
    pub fn of_any_host(project: &Project) -> Result<Vec<Self>> {
        Self::in_folders(project, &[])
    }

    /// The same, with those in the project's `members`.
    pub fn in_folders(project: &Project, members: &[Project]) -> Result<Vec<Self>> {
        let mut files = Vec::new();
        let in_each = |path: PathBuf| {
            [project].into_iter().chain(members).map(move |folder| folder.root.join(&path))
        };
        for host in HOSTS.iter() {
            for (dialect, names) in host.mcp_files(project.scope) {
                let paths = names.iter().filter_map(|name| expand(name)).flat_map(in_each);
                for path in paths.filter(|path| fs::is_file(path)) {
                    files.push(Self {
                        readers: vec![host.id],
                        ..Self::new(project, &path, dialect)?
                    });
                }
            }
        }
        Ok(files)
    }
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub scope: Scope,
    pub launch: Launch,
    /// The copies are committed.
    pub is_vendored: bool,
    pub hosts: Vec<&'static Host>,
    pub folders: Vec<Folder>,
    pub configs: Vec<ConfigFile>,
    /// The patterns in any `within`.
    pub within: BTreeSet<FolderGlob>,
    /// Those, and the ones in `members`.
    pub members: BTreeSet<FolderGlob>,
    /// The folders of the project's own parts, from its root.
    pub own: Vec<String>,
}

impl Layout {
    pub fn new(project: &Project, requirements: &Requirements) -> Result<Self> {
        let hosts = requirements.hosts.iter().map(|id| Host::find(id)).collect::<Result<Vec<_>>>();
        let mut hosts = hosts.map_err(|error| requirements.hosts.origin.blame(error))?;
        hosts.extend(named::personal_hosts(requirements)?);
        named::check_entry_hosts(requirements)?;
        let within: BTreeSet<_> =
            requirements.placements().flat_map(|placement| &placement.within).cloned().collect();
        let members: BTreeSet<_> =
            within.iter().chain(requirements.members.iter()).cloned().collect();
        if project.scope == Scope::User && !members.is_empty() {
            return Err(Error::new(
                "`within` and `members` name folders of a project, so `-g` has neither",
            ));
        }
        let mut layout = Self {
            within,
            members,
            own: requirements.own.iter().map(ToString::to_string).collect(),
            scope: project.scope,
            launch: if requirements.dotenv { Launch::Dotenv(project.scope) } else { Launch::Plain },
            is_vendored: requirements.vendor,
            hosts,
            folders: Vec::new(),
            configs: Vec::new(),
        };
        layout.add_hosts_folders(project, &Path::to_owned)?;
        for dir in requirements.dirs.iter() {
            let added =
                Folder::new(project, &dir.under(&project.root)).and_then(|f| layout.add_folder(f));
            added.map_err(|error| requirements.dirs.origin.blame(error))?;
        }
        for server in requirements.servers.values() {
            for id in server.options().keys() {
                Host::find(id).map_err(|error| server.origin.blame(error))?;
            }
        }
        layout.add_configs(project, &Path::to_owned)?;
        Ok(layout)
    }

    /// `locate` gives the place that stands for a host's own, which differs in a member.
    pub(super) fn add_hosts_folders(
        &mut self,
        project: &Project,
        locate: &dyn Fn(&Path) -> PathBuf,
    ) -> Result<()> {
        let paths = Vec::from_iter(self.hosts.iter().filter_map(|host| host.folder(project.scope)));
        paths.iter().try_for_each(|path| self.add_folder(Folder::new(project, &locate(path))?))
    }

    pub(super) fn add_configs(
        &mut self,
        project: &Project,
        locate: &dyn Fn(&Path) -> PathBuf,
    ) -> Result<()> {
        let mut files = Vec::new();
        for host in &self.hosts {
            files.extend(host.mcp_files(project.scope).iter().map(|file| (host.id, file)));
        }
        // A file that some host must have settles which name another's goes by.
        files.sort_by_key(|(_, (_, names))| names.len());
        for (host, (dialect, names)) in files {
            let paths = names.iter().filter_map(|name| expand(name));
            let choices = paths.map(|path| ConfigFile::new(project, &locate(&path), dialect));
            self.add_config(host, choices.collect::<Result<_>>()?);
        }
        Ok(())
    }

    /// Of the names that a host's file may have, takes one that is listed already, or else one that
    /// exists, or else the first.
    fn add_config(&mut self, host: &'static str, choices: Vec<ConfigFile>) {
        let is_choice =
            |file: &&mut ConfigFile| choices.iter().any(|choice| choice.path == file.path);
        if let Some(listed) = self.configs.iter_mut().find(is_choice) {
            listed.readers.push(host);
        } else if let Some(file) =
            choices.iter().find(|file| fs::exists(&file.path)).or(choices.first())
        {
            self.configs.push(ConfigFile { readers: vec![host], ..file.clone() });
        }
    }

    fn add_folder(&mut self, new: Folder) -> Result<()> {
        let overlaps =
            |old: &&Folder| old.path.starts_with(&new.path) || new.path.starts_with(&old.path);
        match self.folders.iter().find(overlaps) {
            None => self.folders.push(new),
            Some(old) if old.path == new.path => {}
            Some(old) => {
                return Err(Error::new(format!(
                    "of the skills folders `{}` and `{}`, one lies in the other",
                    old.name, new.name
                )));
            }
        }
        Ok(())
    }

    pub fn folder_paths(&self) -> Vec<PathBuf> {
        self.folders.iter().map(|folder| folder.path.clone()).collect()
    }

    /// A warning for each host that has no skills folder in this scope.
    pub fn without_folder(&self, scope: Scope) -> impl Iterator<Item = Notice> {
        self.hosts.iter().filter(move |host| host.folder(scope).is_none()).map(|host| {
            Notice::new(format!(
                "{} has no folder for a user's own skills, so it gets none",
                host.name
            ))
            .hint("name another host under `[project]`")
        })
    }

    /// A warning for each host that cannot be given servers in this scope.
    pub fn without_servers(&self, scope: Scope) -> impl Iterator<Item = Notice> {
        // Beside others, `universal` is there for a folder and a file that many programs read.
        let is_program = |host: &&&Host| host.id != super::SHARED_HOST || self.hosts.len() == 1;
        self.hosts
            .iter()
            .filter(is_program)
            .filter(move |host| host.mcp_files(scope).is_empty())
            .map(|host| match host.user_mcp {
                [] => Notice::new(format!(
                    "skillpm knows no MCP file of {}, so it gets no servers",
                    host.name
                ))
                .hint("add them in the host's own settings"),
                _ => Notice::new(format!(
                    "{} reads MCP servers only from a file in your home",
                    host.name
                ))
                .hint("to give it the servers, add the skills with `-g`"),
            })
    }
}
