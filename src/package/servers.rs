//! The MCP servers that a project should have.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::PLUGINS_FOLDER;
use super::audience::Audience;
use super::cut::Root;
use crate::lock::{Lock, Locked};
use crate::model::{Error, Kind, Result, Server, ServerName, ServerTable, SkillName};
use crate::plugin::ROOT_VARIABLE;
use crate::requirements::Requirements;

#[derive(Clone, Debug)]
pub struct WantedServer {
    /// With its packages at their locked versions.
    pub server: Server,
    /// As its skill or the manifest spells it.
    pub unpinned: Server,
    /// The skills that define or name it.
    pub skills: Vec<SkillName>,
    /// Only a plugin defines it, so a host that loads the plugin whole needs no entry for it.
    pub is_plugins: bool,
    pub audience: Audience,
}

#[derive(Clone, Debug, Default)]
pub struct Servers(pub BTreeMap<ServerName, WantedServer>);

impl Servers {
    pub fn get(&self, name: &str) -> Option<(&ServerName, &WantedServer)> {
        self.0.get_key_value(&name.parse().ok()?)
    }

    /// Skills may share a server if they define it alike, or if `[mcp.NAME]` settles it.
    pub fn wanted(requirements: &Requirements, lock: &Lock) -> Result<Self> {
        Self::with_plugins_in(PLUGINS_FOLDER, requirements, lock)
    }

    /// `folder` holds the whole plugins, and is given from the project's.
    pub fn with_plugins_in(folder: &str, requirements: &Requirements, lock: &Lock) -> Result<Self> {
        let wanted = |server: &Server| WantedServer {
            server: server.pinned(|package| lock.version_of(package)),
            unpinned: server.clone(),
            skills: Vec::new(),
            is_plugins: false,
            audience: Audience::Everybody,
        };
        let mut servers = BTreeMap::from_iter(
            requirements.servers.iter().map(|(name, server)| (name.clone(), wanted(server))),
        );
        for entry in lock.of_kind(Kind::Skill) {
            for (name, server) in entry.servers() {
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
        let of_plugins = lock.plugins().flat_map(Locked::servers).into_group_map();
        for plugin in lock.plugins() {
            for (name, server) in plugin.servers() {
                let is_contested = of_plugins[name].len() > 1
                    && (!of_plugins[name].iter().all_equal()
                        || server.variables().iter().any(|name| name.as_str() == ROOT_VARIABLE));
                // Hosts start the servers in a plugin's `.mcp.json`, but ignore those in a skill's frontmatter.
                let is_plugins = !plugin.capabilities.uses_mcp.contains(name);
                let (mut name, server) = (name.clone(), rooted(server, plugin, folder)?);
                // Plugins are written apart from each other, and Claude Code keeps their servers apart too.
                if !requirements.servers.contains_key(&name)
                    && (is_contested
                        || servers.get(&name).is_some_and(|known| known.unpinned != server))
                {
                    name = format!("{}-{name}", plugin.id).parse()?;
                }
                let known =
                    servers.entry(name).or_insert(WantedServer { is_plugins, ..wanted(&server) });
                known.skills.push(plugin.name().clone());
            }
        }
        for entry in lock.entries() {
            for name in entry
                .capabilities
                .uses_mcp
                .iter()
                .filter(|name| !entry.servers().contains_key(name))
            {
                servers
                    .entry(name.clone())
                    .and_modify(|known| known.skills.push(entry.name().clone()));
            }
        }
        Ok(Self(servers))
    }
}

/// A plugin's server with the plugin's folder in place of the variable for it.
fn rooted(server: &Server, plugin: &Locked, folder: &str) -> Result<Server> {
    let mut table = ServerTable::from(server.clone());
    table.env.retain(|name| ![ROOT_VARIABLE, "CLAUDE_PROJECT_DIR"].contains(&name.as_str()));
    let root = Root {
        from_project: format!("${{PROJECT_DIR}}/{folder}/{}", plugin.id),
        from_folder: String::new(),
    };
    let text = root.fill_in(&serde_json::json!(table).to_string());
    serde_json::from_str(&text.replace("${CLAUDE_PROJECT_DIR}", "${PROJECT_DIR}"))
        .map_err(|why| Error::new(format!("a server of `{}`: {why}", plugin.id)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lock::tests::{entry, lock_of};
    use crate::model::Digest;
    use crate::sys::text::Text;

    #[test]
    fn skills_share_a_server_only_if_they_agree_or_the_manifest_settles_it() {
        let with_server = |name, command: &str| {
            let mut entry = entry(name, Digest::of(name));
            let server =
                ServerTable { command: Some(command.to_owned()), ..ServerTable::default() };
            entry.capabilities.mcp =
                BTreeMap::from([("s".parse().unwrap(), server.try_into().unwrap())]);
            entry
        };
        let wanted = |manifest: &str, second| {
            let requirements =
                Requirements::parse(Text::decode(manifest.as_bytes()).unwrap()).unwrap();
            Servers::wanted(
                &requirements,
                &lock_of([with_server("a", "one"), with_server("b", second)]),
            )
        };
        assert_eq!(wanted("", "one").unwrap().get("s").unwrap().1.skills.len(), 2);
        assert!(
            wanted("", "two")
                .unwrap_err()
                .to_string()
                .contains("define the server `s` differently")
        );
        let settled = wanted("mcp.s.command = 'three'", "two").unwrap();
        assert_eq!(settled.get("s").unwrap().1.server.to_string(), "three");
    }
}
