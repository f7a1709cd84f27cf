//! Which hosts to name, so that skills go on reaching the folders that have them now.

use itertools::Itertools;

use super::{Claims, Recognised, Tool};
use crate::host::{Folder, HOSTS, Host, SHARED_HOST, host_called};
use crate::manifest::DEFAULT_HOST;
use crate::model::{LocalPath, Notice, Result};
use crate::project::{Project, Scope};
use crate::requirements::Requirements;
use crate::sys::env;

const SHARED_FOLDER: &str = ".agents/skills";

/// The `hosts` and `dirs` of a manifest.
#[derive(Debug, Default)]
pub struct Audience {
    pub hosts: Vec<String>,
    pub dirs: Vec<LocalPath>,
}

impl Audience {
    pub fn of(requirements: &Requirements) -> Self {
        Self { hosts: requirements.hosts.to_vec(), dirs: requirements.dirs.to_vec() }
    }

    pub fn add(&mut self, host: &str) {
        if !self.hosts.iter().any(|id| id == host) {
            self.hosts.push(host.to_owned());
        }
    }

    /// Adds the agents that the tools name, and then whatever it takes to reach each copy.
    /// Gives back a note on each agent that skillpm does not know.
    pub fn widen(
        &mut self,
        project: &Project,
        claims: &Claims,
        skills: &[&Recognised],
        needs_shared_folder: bool,
    ) -> Result<Vec<Notice>> {
        let base = if project.scope == Scope::User { env::home()? } else { project.root.clone() };
        let copies = skills.iter().flat_map(|skill| &skill.copies);
        let mut folders = Vec::from_iter(copies.map(|copy| copy.folder.clone()));
        let mut agents = Vec::from_iter(claims.agents.iter().map(String::as_str));
        // In a fresh clone nothing is installed, and only the tool's habits say where it would be.
        if folders.is_empty() {
            if skills.iter().any(|skill| skill.tool != Some(Tool::Apm) || agents.is_empty()) {
                folders.push(Folder::new(project, &base.join(SHARED_FOLDER))?);
            }
            if agents.is_empty() && skills.iter().any(|skill| skill.tool == Some(Tool::Skillcask)) {
                agents.push("claude");
            }
        }
        agents.extend(needs_shared_folder.then_some("agent-skills"));
        let mut unknown = Vec::new();
        for agent in agents {
            match host_called(agent) {
                Ok(host) => self.add(host.id),
                Err(_) if agent == "all" => {}
                Err(_) if ["agent-skills", "agentsskills"].contains(&agent) => {
                    folders.push(Folder::new(project, &base.join(SHARED_FOLDER))?)
                }
                Err(_) if agent.contains('/') => {
                    folders.push(Folder::new(project, &agent.parse::<LocalPath>()?.under(&base))?)
                }
                Err(_) => unknown.push(Notice::new(format!(
                    "the agent `{agent}`, which is not one of skillpm's hosts"
                ))),
            }
        }
        let was_universal = self.hosts.iter().any(|id| id == SHARED_HOST);
        for folder in folders.iter().unique_by(|folder| &folder.path) {
            self.reach(project, folder)?;
        }
        // That host has no MCP file, and no agents, which each sync would warn of; a plain folder expects none.
        let has_more = !claims.servers.is_empty() || !claims.generators.is_empty();
        if has_more && self.hosts.len() > 1 && !was_universal && project.scope == Scope::Project {
            for _ in self.hosts.extract_if(.., |id| id == SHARED_HOST) {
                self.dirs.push(SHARED_FOLDER.parse()?);
            }
        }
        Ok(unknown)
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
