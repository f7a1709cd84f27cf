//! The agent programs that get skills and MCP servers: where each reads them, and in what dialect.

mod approval;
mod config;
mod dialect;
mod foreign;
mod json;
mod known;
mod layout;
mod toml;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;

pub use config::{Config, Scaffold};
pub use dialect::{Dialect, Launch};
pub use foreign::{masked, pasted_secrets};
pub use layout::{ConfigFile, Folder, Layout};

use crate::manifest::DEFAULT_HOST;
use crate::model::{Error, Result, Server, VarName, nearest};
use crate::project::{Project, Scope};
use crate::sys::env;

#[derive(Debug)]
pub struct Host {
    pub id: &'static str,
    pub name: &'static str,
    project_folder: &'static str,
    user_folder: Option<&'static str>,
    known: &'static known::Known,
}

pub static HOSTS: LazyLock<Vec<Host>> = LazyLock::new(|| {
    let rows = include_str!("folders.txt").lines().filter(|line| !line.starts_with('#'));
    let host = |row: &'static str| {
        let mut cells = row.split('|').map(str::trim).filter(|cell| !cell.is_empty());
        let (id, name, project_folder) = (cells.next()?, cells.next()?, cells.next()?);
        Some(Host { id, name, project_folder, user_folder: cells.next(), known: known::about(id) })
    };
    rows.filter_map(host).collect()
});

impl Host {
    pub fn find(id: &str) -> Result<&'static Self> {
        HOSTS.iter().find(|host| host.id == id).ok_or_else(|| {
            let ids = || HOSTS.iter().map(|host| host.id);
            let is_part = |known: &&str| known.split('-').any(|word| word == id.to_lowercase());
            let hint = match ids().find(is_part).or_else(|| nearest(id, ids())) {
                Some(known) => format!("did you mean `{known}`?"),
                None => format!("the hosts are {}", Vec::from_iter(ids()).join(", ")),
            };
            Error::new(format!("there is no host `{id}`")).hint(hint)
        })
    }

    /// The folder that skillpm installs into for this host, relative to the project or absolute.
    pub fn folder(&self, scope: Scope) -> Option<PathBuf> {
        match scope {
            Scope::Project => Some(self.project_folder.into()),
            Scope::User => expand(self.user_folder?),
        }
    }

    /// Every folder that the host loads skills from in `project`. The first of a name wins.
    pub fn roots(&self, project: &Project) -> Vec<PathBuf> {
        let own = [Some(self.project_folder), self.user_folder].into_iter().flatten();
        let templates =
            if self.known.roots.is_empty() { own.collect() } else { self.known.roots.to_vec() };
        let paths = templates.into_iter().filter_map(expand);
        let paths = paths.filter(|path| project.scope == Scope::Project || path.is_absolute());
        paths.map(|path| project.root.join(path)).collect()
    }

    /// The server's variables that reach it only if they are in the host's own environment.
    pub fn needs_exported(
        &self,
        server: &Server,
        scope: Scope,
        launch: Launch,
    ) -> BTreeSet<VarName> {
        let has_launcher = launch != Launch::Plain;
        match (self.program(), server) {
            _ if self.mcp_files(scope).is_empty() => BTreeSet::new(),
            ("gemini", _) if scope == Scope::Project => BTreeSet::new(),
            (_, Server::Stdio { .. }) if has_launcher => BTreeSet::new(),
            // It asks for each value, and keeps it in its own secret storage.
            ("vscode", Server::Http { .. }) => BTreeSet::new(),
            ("claude", Server::Http { url, .. }) if has_launcher => {
                url.variables().into_iter().collect()
            }
            _ => server.variables(),
        }
    }

    fn mcp_files(&self, scope: Scope) -> &'static [known::McpFile] {
        match scope {
            Scope::Project => self.known.project_mcp,
            Scope::User => self.known.user_mcp,
        }
    }

    fn leaves_traces_in(&self, project: &Project) -> bool {
        let Some(folder) = self.folder(project.scope) else { return false };
        let home =
            folder.parent().filter(|home| !home.ends_with(".agents") && !home.ends_with("agents"));
        match project.scope {
            Scope::User => {
                let mut files = self.known.user_mcp.iter().flat_map(|(_, names)| *names);
                home.is_some_and(|home| home.is_dir())
                    || files.any(|name| expand(name).is_some_and(|file| file.exists()))
            }
            Scope::Project if !self.known.traces.is_empty() => {
                self.known.traces.iter().any(|trace| project.root.join(trace).exists())
            }
            Scope::Project => {
                self.project_folder.starts_with('.')
                    && home.is_some_and(|home| project.root.join(home).is_dir())
            }
        }
    }
}

/// The ids of the hosts that a project, or the user's home, shows signs of.
pub fn detect(project: &Project) -> Vec<&'static str> {
    let mut found = Vec::from_iter(HOSTS.iter().filter(|host| host.leaves_traces_in(project)));
    // Opensquad sets up other hosts' folders too, but gives them its skills itself.
    if found.iter().any(|host| host.id == DEFAULT_HOST) {
        return vec![DEFAULT_HOST];
    }
    found.dedup_by(|b, a| {
        b.known.traces.is_empty() && a.folder(project.scope) == b.folder(project.scope)
    });
    let mut ids = Vec::from_iter(found.iter().map(|host| host.id));
    let is_shared_folder_unclaimed = project.root.join(".agents/skills").is_dir()
        && !found.iter().any(|host| host.project_folder == ".agents/skills");
    if is_shared_folder_unclaimed || ids.is_empty() && project.scope == Scope::User {
        ids.push("universal");
    }
    if ids.is_empty() { vec![DEFAULT_HOST] } else { ids }
}

/// Spells out a path that may start with `~`, `${NAME:-default}` or `${NAME}`.
/// `None` if it rests on a variable that is not set.
fn expand(template: &str) -> Option<PathBuf> {
    let below = |base: PathBuf, rest: &str| {
        rest.split('/').filter(|p| !p.is_empty()).fold(base, |b, p| b.join(p))
    };
    if let Some((inside, rest)) = template.strip_prefix("${").and_then(|rest| rest.rsplit_once('}'))
    {
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(n, d)| (n, Some(d)));
        return Some(below(env::path_var(name).or_else(|| expand(default?))?, rest));
    }
    Some(match template.split_once('/').unwrap_or((template, "")) {
        ("~", rest) => below(env::home().ok()?, rest),
        ("<config>", rest) => below(env::config_home().ok()?, rest),
        ("<settings>", rest) => below(env::native_config_home().ok()?, rest),
        _ => template.into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_of_the_table_is_a_host_with_its_own_id() {
        let rows = include_str!("folders.txt").lines().filter(|line| !line.starts_with('#'));
        assert_eq!(HOSTS.len(), rows.count());
        assert!(HOSTS.is_sorted_by(|a, b| a.id < b.id));
        assert!(known::KNOWN.iter().all(|known| Host::find(known.id).is_ok()));
    }

    #[test]
    fn a_host_loads_the_folders_that_it_is_installed_to() {
        for host in HOSTS.iter().filter(|host| !host.known.roots.is_empty()) {
            let roots = Vec::from_iter(host.known.roots.iter().filter_map(|root| expand(root)));
            let mut folders =
                [Scope::Project, Scope::User].into_iter().filter_map(|s| host.folder(s));
            assert!(folders.all(|folder| roots.contains(&folder)), "{}", host.id);
        }
    }
}
