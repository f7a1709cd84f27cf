//! Which hosts to name, so that skills go on reaching the folders that have them now.

use super::{Claims, Recognised, Tool};
use crate::host::{Folder, HOSTS, Host};
use crate::manifest::DEFAULT_HOST;
use crate::model::{LocalPath, Result};
use crate::project::{Project, Scope};
use crate::requirements::Requirements;
use crate::sys::env;

const SHARED_HOST: &str = "universal";
const SHARED_FOLDER: &str = ".agents/skills";

/// The `hosts` and `dirs` of a manifest.
#[derive(Debug, Default)]
pub struct Audience {
    pub hosts: Vec<String>,
    pub dirs: Vec<LocalPath>,
}

/// skillpm's id for what another tool calls an agent.
fn host_called(name: &str) -> Result<&'static Host> {
    let aliased = HOSTS.iter().find(|host| !name.is_empty() && host.alias == name);
    Host::find(aliased.map_or(name, |host| host.id))
}

impl Audience {
    pub fn of(requirements: &Requirements) -> Self {
        Self { hosts: requirements.hosts.to_vec(), dirs: requirements.dirs.to_vec() }
    }

    /// Adds the agents that the tools name, and then whatever it takes to reach each copy.
    pub fn widen(
        &mut self,
        project: &Project,
        claims: &mut Claims,
        skills: &[Recognised],
    ) -> Result<()> {
        let base = if project.scope == Scope::User { env::home()? } else { project.root.clone() };
        let mut folders =
            Vec::from_iter(skills.iter().flat_map(|it| &it.copies).map(|it| it.folder.clone()));
        // In a fresh clone nothing is installed, and only the tool's habits say where it would be.
        for skill in skills.iter().filter(|_| skills.iter().all(|skill| skill.copies.is_empty())) {
            if skill.tool != Some(Tool::Apm) || claims.agents.is_empty() {
                folders.push(Folder::new(project, &base.join(SHARED_FOLDER))?);
            }
            if skill.tool == Some(Tool::Skillcask) && claims.agents.is_empty() {
                claims.agents.insert("claude".to_owned());
            }
        }
        for agent in std::mem::take(&mut claims.agents) {
            match host_called(&agent) {
                Ok(host) if self.hosts.iter().any(|id| id == host.id) => {}
                Ok(host) => self.hosts.push(host.id.to_owned()),
                Err(_) if agent == "all" => {}
                Err(_) if agent == "agent-skills" => {
                    folders.push(Folder::new(project, &base.join(SHARED_FOLDER))?)
                }
                Err(_) if agent.contains('/') => {
                    folders.push(Folder::new(project, &agent.parse::<LocalPath>()?.under(&base))?)
                }
                Err(_) => claims
                    .leave(format!("the agent `{agent}`, which is not one of skillpm's hosts")),
            }
        }
        let was_universal = self.hosts.iter().any(|id| id == SHARED_HOST);
        folders.iter().try_for_each(|folder| self.reach(project, folder))?;
        // That host has no MCP file, which each sync would warn of; a plain folder expects none.
        let has_servers = !claims.servers.is_empty() && self.hosts.len() > 1;
        if has_servers && !was_universal && project.scope == Scope::Project {
            for _ in self.hosts.extract_if(.., |id| id == SHARED_HOST) {
                self.dirs.push(SHARED_FOLDER.parse()?);
            }
        }
        Ok(())
    }

    fn reach(&mut self, project: &Project, folder: &Folder) -> Result<()> {
        let is_its = |host: &&Host| {
            host.folder(project.scope)
                .is_some_and(|path| project.show(&project.root.join(path)) == folder.name)
        };
        let owners = Vec::from_iter(HOSTS.iter().filter(is_its).map(|host| host.id));
        let dir: LocalPath = folder.name.parse()?;
        if self.dirs.contains(&dir) || self.hosts.iter().any(|id| owners.contains(&id.as_str())) {
            return Ok(());
        }
        let usual =
            [DEFAULT_HOST, SHARED_HOST, "claude-code"].into_iter().find(|id| owners.contains(id));
        // Of several hosts that read a folder, naming one would be a guess, and would give it servers.
        let path = dir.under(&project.root);
        let readers = HOSTS.iter().filter(|host| host.roots(project).contains(&path)).count();
        match (usual, &owners[..], readers) {
            (Some(id), ..) | (None, &[id], ..=1) => self.hosts.push(id.to_owned()),
            _ => self.dirs.push(dir),
        }
        Ok(())
    }
}
