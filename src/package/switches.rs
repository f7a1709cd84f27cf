//! The parts of plugins that one person can switch off, and a plugin without them.

use std::collections::BTreeSet;

use super::{Package, Servers};
use crate::lock::{Lock, Locked};
use crate::model::{Kind, Omission, PartKind, Result, SkillName};
use crate::plugin;
use crate::requirements::Requirements;

pub struct PartSwitch {
    /// Its key under `[enabled]`, such as `kit:skill:ship`.
    pub key: String,
    /// A server's name in hosts' files. It switches the server too, but changes as namesakes come and go.
    pub in_files: Option<String>,
    pub plugin: SkillName,
    pub kind: PartKind,
    /// What its plugin calls it.
    pub name: String,
}

impl PartSwitch {
    pub fn all(lock: &Lock, servers: &Servers) -> Vec<Self> {
        lock.plugins().flat_map(|plugin| Self::of(plugin, servers)).collect()
    }

    fn of(plugin: &Locked, servers: &Servers) -> Vec<Self> {
        let provides = &plugin.provides;
        let prompts = [
            (PartKind::Skill, &provides.skills),
            (PartKind::Agent, &provides.agents),
            (PartKind::Command, &provides.commands),
        ];
        let prompts = prompts
            .into_iter()
            .flat_map(|(kind, names)| names.iter().map(move |name| (kind, name.as_str())));
        let readings = [&plugin.capabilities].into_iter().chain(plugin.capabilities.inner.values());
        let own_servers = readings.flat_map(|can| {
            let portable = can.mcp.keys().map(|name| name.as_str());
            // The others are those of an agent or a skill, such as `agent critic`.
            portable
                .chain(can.other_mcp.keys().map(String::as_str).filter(|name| !name.contains(' ')))
        });
        let own_servers = own_servers.filter(|name| {
            plugin.capabilities.uses_mcp.iter().all(|only_used| only_used.as_str() != *name)
        });
        let parts: BTreeSet<_> =
            prompts.chain(own_servers.map(|name| (PartKind::Mcp, name))).collect();
        let switch = |(kind, name): (PartKind, &str)| {
            let is_its = |key: &String| {
                servers.get(key).is_some_and(|(_, server)| server.skills.contains(plugin.name()))
            };
            let as_server =
                [format!("{}-{name}", plugin.id), name.to_owned()].into_iter().find(is_its);
            let in_files = as_server.filter(|_| kind == PartKind::Mcp);
            let key = format!("{}:{kind}:{name}", plugin.id);
            Self { key, in_files, plugin: plugin.name().clone(), kind, name: name.to_owned() }
        };
        parts.into_iter().map(switch).collect()
    }

    /// Whether a user may mean it by `text`: `ship`, `kit:ship` or `kit:skill:ship`.
    pub fn answers_to(&self, text: &str) -> bool {
        let Self { key, in_files, plugin, name, .. } = self;
        [name, &format!("{plugin}:{name}"), key].into_iter().chain(in_files).any(|its| its == text)
    }

    /// The parts of `plugin` that the person has switched off.
    pub fn off(
        plugin: &Locked,
        requirements: &Requirements,
        servers: &Servers,
    ) -> BTreeSet<Omission> {
        let Some(personal) = &requirements.personal else { return BTreeSet::new() };
        if plugin.id.kind != Kind::Plugin {
            return BTreeSet::new();
        }
        let is_off = |switch: &Self| {
            let mut keys = [&switch.key].into_iter().chain(&switch.in_files);
            keys.any(|key| personal.enabled().get(key) == Some(&false))
        };
        let off = Self::of(plugin, servers).into_iter().filter(is_off);
        off.map(|switch| Omission::One(switch.kind, switch.name)).collect()
    }
}

impl Package {
    /// This plugin without some parts, if there are any and its files have been read.
    pub fn narrowed(&self, off: &BTreeSet<Omission>) -> Result<Option<Self>> {
        let Some(files) = self.files.as_ref().filter(|_| !off.is_empty()) else { return Ok(None) };
        let files = plugin::narrowed(files, self.name(), off, self.entry.reading())?;
        Self::read(&self.entry, files).map(Some)
    }
}
