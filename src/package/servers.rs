//! The MCP servers that a project should have.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::audience::Audience;
use super::cut::fill_in_folder;
use super::starts::is_vendored;
use super::{DATA_FOLDER, PLUGINS_FOLDER};
use crate::lock::{Lock, Locked};
use crate::model::{
    Error, FolderGlob, Kind, Result, Server, ServerName, ServerTable, SkillName, Template,
    WORKING_DIR,
};
use crate::plugin::{DATA_VARIABLE, ROOT_VARIABLE, manifest_reader};
use crate::project::Scope;
use crate::requirements::Requirements;

const PROJECT_VARIABLE: &str = "CLAUDE_PROJECT_DIR";

#[derive(Clone, Debug)]
pub struct WantedServer {
    /// With its packages at their locked versions, and started from their tree.
    pub server: Server,
    /// As its skill or the manifest spells it.
    pub unpinned: Server,
    /// The skills that define or name it.
    pub skills: Vec<SkillName>,
    /// Only a plugin defines it, so a host that loads the plugin whole needs no entry for it.
    pub is_plugins: bool,
    /// A clone has its entry without skillpm, so that should start without skillpm too.
    pub is_vendored: bool,
    pub audience: Audience,
    pub within: Audience<FolderGlob>,
    /// What its plugin has in its place for some hosts, by their ids. That may be nothing.
    pub by_host: BTreeMap<String, Option<Server>>,
}

impl WantedServer {
    /// The server as one host gets it, if that host does.
    pub fn for_host(&self, host: &str, scope: Scope) -> Option<Server> {
        if !self.is_plugins {
            return Some(self.server.clone());
        }
        let host = manifest_reader(host);
        let server = self.by_host.get(host).map_or(Some(&self.server), Option::as_ref)?;
        match scope {
            _ if !server.placement().reaches(host) => None,
            Scope::Project => Some(server.clone()),
            Scope::User => Some(in_working_dir(server)?.with_tree(server.tree().cloned())),
        }
    }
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
            server: lock.pin(server),
            unpinned: server.clone(),
            skills: Vec::new(),
            is_plugins: false,
            is_vendored: false,
            audience: Audience::Everybody,
            within: Audience::Everybody,
            by_host: BTreeMap::new(),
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
            let for_one_host = plugin.servers_by_host().flat_map(|(_, own)| own);
            let all = plugin.servers().iter().chain(for_one_host).unique_by(|(name, _)| *name);
            for (own_name, server) in all {
                let name = own_name;
                let namesakes = of_plugins.get(name).map_or(&[][..], Vec::as_slice);
                let is_contested = namesakes.len() > 1
                    && (!namesakes.iter().all_equal()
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
                let mut new = WantedServer { is_plugins, ..wanted(&server) };
                for (host, own) in plugin.servers_by_host() {
                    let own =
                        own.get(own_name).map(|own| rooted(own, plugin, folder)).transpose()?;
                    new.by_host.insert(host.to_owned(), own.map(|own| wanted(&own).server));
                }
                if !plugin.servers().contains_key(own_name) {
                    let (Server::Stdio { placement, .. } | Server::Http { placement, .. }) =
                        &mut new.server;
                    placement.hosts = new.by_host.keys().cloned().collect();
                }
                let known = servers.entry(name).or_insert(new);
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
        for (name, server) in &mut servers {
            let mut owners = server.skills.iter().filter_map(|skill| lock.get(skill));
            server.is_vendored = match requirements.servers.contains_key(name) {
                true => requirements.vendor && !requirements.is_personal_server(name),
                false => owners.any(|entry| is_vendored(entry, lock, requirements)),
            };
        }
        Ok(Self(servers))
    }
}

/// A plugin's server with the plugin's folders in place of the variables for them.
fn rooted(server: &Server, plugin: &Locked, folder: &str) -> Result<Server> {
    let mut table = ServerTable::from(server.clone());
    if table.command.is_some() && serde_json::json!(table).to_string().contains(DATA_VARIABLE) {
        table.set_env.insert(DATA_VARIABLE.parse()?, Template(format!("${{{DATA_VARIABLE}}}")));
    }
    table
        .env
        .retain(|name| ![ROOT_VARIABLE, DATA_VARIABLE, PROJECT_VARIABLE].contains(&name.as_str()));
    let mut text = serde_json::json!(table).to_string();
    for (variable, folder) in [(ROOT_VARIABLE, folder), (DATA_VARIABLE, DATA_FOLDER)] {
        text = fill_in_folder(&text, variable, &format!("${{PROJECT_DIR}}/{folder}/{}", plugin.id));
    }
    serde_json::from_str(&text.replace("${CLAUDE_PROJECT_DIR}", "${PROJECT_DIR}"))
        .map_err(|why| Error::new(format!("a server of `{}`: {why}", plugin.id)))
}

/// Under `-g` a plugin's own folders lie beside the user's manifest, but the project that its server
/// means is the one that the host was started in.
fn in_working_dir(server: &Server) -> Option<Server> {
    let mut table = ServerTable::from(server.clone());
    let Some(cwd) = &mut table.cwd else { return Some(server.clone()) };
    let is_plugins =
        |path: &str| [PLUGINS_FOLDER, DATA_FOLDER].iter().any(|own| path.starts_with(own));
    if cwd == "." {
        *cwd = WORKING_DIR.to_owned();
    } else if !is_plugins(cwd) && !std::path::Path::new(cwd).has_root() {
        *cwd = format!("{WORKING_DIR}/{cwd}");
    }
    table.set_env.insert(PROJECT_VARIABLE.parse().ok()?, Template(WORKING_DIR.to_owned()));
    let text = serde_json::json!(table).to_string();
    let mut parts = text.split("${PROJECT_DIR}");
    let start = parts.next()?.to_owned();
    let text = parts.fold(start, |text, rest| {
        let base =
            if is_plugins(rest.trim_start_matches('/')) { "${PROJECT_DIR}" } else { WORKING_DIR };
        text + base + rest
    });
    serde_json::from_str(&text).ok()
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
