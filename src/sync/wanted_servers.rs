//! The MCP servers that a project should have.

use std::collections::BTreeMap;

use crate::lock::Lock;
use crate::model::{Error, Result, Server, ServerName, SkillName};
use crate::requirements::Requirements;

#[derive(Clone, Debug)]
pub struct WantedServer {
    /// With its packages at their locked versions.
    pub server: Server,
    /// As its skill or the manifest spells it.
    pub unpinned: Server,
    /// The skills that define or name it.
    pub skills: Vec<SkillName>,
}

#[derive(Clone, Debug, Default)]
pub struct Servers(pub BTreeMap<ServerName, WantedServer>);

impl Servers {
    pub fn get(&self, name: &str) -> Option<(&ServerName, &WantedServer)> {
        self.0.get_key_value(&name.parse().ok()?)
    }

    /// Skills may share a server if they define it alike, or if `[mcp.NAME]` settles it.
    pub fn wanted(requirements: &Requirements, lock: &Lock) -> Result<Self> {
        let wanted = |server: &Server| WantedServer {
            server: server.pinned(|package| lock.version_of(package)),
            unpinned: server.clone(),
            skills: Vec::new(),
        };
        let mut servers = BTreeMap::from_iter(
            requirements.servers.iter().map(|(name, server)| (name.clone(), wanted(server))),
        );
        for entry in lock.skills.values() {
            for (name, server) in &entry.capabilities.mcp {
                let known = servers.entry(name.clone()).or_insert_with(|| wanted(server));
                if known.unpinned != *server && !requirements.servers.contains_key(name) {
                    let describe = |skill: &SkillName, server: &Server| {
                        format!(
                            "`{skill}`: {server} (variables: {})",
                            crate::model::list(server.variables())
                        )
                    };
                    return Err(Error::new(format!(
                        "two skills define the server `{name}` differently"
                    ))
                    .details(known.skills.first().map(|first| describe(first, &known.unpinned)))
                    .details([describe(entry.name(), server)])
                    .hint(format!("say which to use under `[mcp.{name}]` in skills.toml")));
                }
                known.skills.push(entry.name().clone());
            }
        }
        for entry in lock.skills.values() {
            for name in &entry.capabilities.uses_mcp {
                servers
                    .entry(name.clone())
                    .and_modify(|known| known.skills.push(entry.name().clone()));
            }
        }
        Ok(Self(servers))
    }
}
