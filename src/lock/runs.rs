//! The packages that entries and servers run, and what the lock has for them.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::Value;

use super::{Lock, Locked, LockedTree, TreeName};
use crate::model::{Capabilities, Kind, PackageRequest, PackageSet, Runner, Server};
use crate::requirements::Requirements;
use crate::skill::marketplace::strings;

impl Locked {
    /// What its scripts import. Those of a plugin's skills are one set for each ecosystem.
    pub fn script_sets(&self) -> Vec<PackageSet> {
        PackageSet::by_ecosystem(&self.capabilities.packages)
    }

    /// What its servers run, but for those that the manifest has in their place.
    pub fn server_sets(&self, requirements: &Requirements) -> BTreeSet<PackageSet> {
        let servers = self.servers().iter().chain(self.servers_by_host().flat_map(|(_, own)| own));
        let own = servers.filter(|(name, _)| !requirements.servers.contains_key(*name));
        let own = own.filter(|(_, server)| !self.is_abridged || server.is_npx_or_uvx());
        let sets = own.filter_map(|(_, server)| Some(server.runner()?.set));
        sets.chain(self.sets_in_own_files()).collect()
    }

    /// What the servers and language servers run that a host starts from the entry's own files.
    pub fn sets_in_own_files(&self) -> BTreeSet<PackageSet> {
        let plugin = match self.id.kind {
            _ if self.is_abridged => None,
            Kind::Plugin => Some(&self.capabilities),
            Kind::Skill => self.capabilities.inner.get("plugin"),
            Kind::Rule | Kind::Agent | Kind::Command => None,
        };
        let for_hosts = plugin.into_iter().flat_map(|plugin| &plugin.inner);
        let for_hosts = for_hosts.filter(|(key, _)| !key.ends_with(".md")).map(|(_, own)| own);
        plugin.into_iter().chain(for_hosts).flat_map(runners).map(|runner| runner.set).collect()
    }

    pub fn package_sets(&self, requirements: &Requirements) -> BTreeSet<PackageSet> {
        self.server_sets(requirements).into_iter().chain(self.script_sets()).collect()
    }

    pub fn packages(&self, requirements: &Requirements) -> Vec<PackageRequest> {
        let sets = self.package_sets(requirements).into_iter();
        sets.flat_map(|set| set.packages).unique().collect()
    }
}

fn runners(plugin: &Capabilities) -> impl Iterator<Item = Runner> {
    // No host starts a server that only the frontmatter of a plugin's skill defines.
    let portable = plugin.mcp.iter().filter(|(name, _)| !plugin.uses_mcp.contains(*name));
    let in_json = plugin.other_mcp.values().chain(plugin.lsp.values()).filter_map(|text| {
        let entry: Value = serde_json::from_str(text).ok()?;
        Runner::parse(entry["command"].as_str()?, &Vec::from_iter(strings(&entry["args"])))
    });
    portable.filter_map(|(_, server)| server.runner()).chain(in_json)
}

impl Lock {
    /// `set` at the versions that are pinned.
    pub fn pinned(&self, set: &PackageSet) -> PackageSet {
        let pin = |package: &PackageRequest| {
            let exact = self.version_of(package).and_then(|version| package.at(version).ok());
            exact.unwrap_or_else(|| package.clone())
        };
        PackageSet { packages: set.packages.iter().map(pin).collect(), ..set.clone() }
    }

    /// A lock of format 1 or 2 has no trees.
    pub fn tree_of(&self, set: &PackageSet) -> Option<&LockedTree> {
        self.trees.get(&TreeName::of(set))
    }

    /// `server` with its packages at their pinned versions, and started from their tree.
    pub fn pin(&self, server: &Server) -> Server {
        let mut pinned = server.clone();
        if let Some(runner) = server.runner()
            && let Server::Stdio { args, tree, .. } = &mut pinned
        {
            for (at, pin) in runner.pins(|package| self.version_of(package)) {
                args[at].0 = pin;
            }
            *tree = self.tree_of(&runner.set).map(LockedTree::mark);
        }
        pinned
    }
}
