//! What plugins need of this machine, and of the user.

use super::Patient;
use crate::host::{Host, PLUGINS, Plugins};
use crate::model::{Kind, Notice, ServerName};
use crate::ops::{Status, Workspace};
use crate::package::Servers;
use crate::project::Scope;
use crate::sys::fs;

/// Where no host takes pieces, the servers of plugins run from the whole copy that a host loads.
pub(super) fn point_at_installed(servers: &mut Servers, workspace: &Workspace, status: &Status) {
    let survey = &status.plan.survey;
    let has_home = survey
        .target
        .places
        .folder(&PLUGINS)
        .is_ok_and(|home| !survey.goal.copies_in(home).is_empty());
    let mut copies = status.plan.copies.iter().map(|(copy, _)| copy);
    let whole = copies.find(|copy| copy.owner.kind == Kind::Plugin && copy.wanted.is_some());
    let Some(whole) = whole.filter(|_| !has_home) else { return };
    let folder = fs::relative(&whole.folder.path, &workspace.project().root);
    let moved = Servers::with_plugins_in(&folder, &workspace.requirements, &status.lock)
        .unwrap_or_default();
    for (name, wanted) in moved.0 {
        if wanted.is_plugins
            && let Some(known) = servers.0.get_mut(&name)
        {
            known.server = wanted.server;
        }
    }
}

impl Patient<'_> {
    /// The servers by the names that `host` asks about them under.
    pub(super) fn server_names_in(&self, host: &Host) -> Vec<String> {
        let mut names = Vec::new();
        for (name, wanted) in &self.servers.0 {
            let starts_from_plugin = wanted.is_plugins && host.plugins == Plugins::AmongSkills;
            if wanted.audience.has(host.id) && !starts_from_plugin {
                names.push(name.to_string());
            }
        }
        if host.plugins == Plugins::AmongSkills {
            for plugin in self.status.lock.plugins() {
                let can = &plugin.capabilities;
                // One that only a skill defines has an entry of its own.
                let servers = can.mcp.keys().filter(|name| !can.uses_mcp.contains(*name));
                let is_on = |name: &&ServerName| {
                    let mut its = self
                        .servers
                        .0
                        .iter()
                        .filter(|(_, wanted)| wanted.skills.contains(plugin.name()));
                    its.any(|(known, wanted)| {
                        known.as_str().ends_with(name.as_str()) && wanted.audience.has(host.id)
                    })
                };
                names.extend(
                    servers.filter(is_on).map(|name| format!("plugin:{}:{name}", plugin.id)),
                );
            }
        }
        names
    }

    pub(super) fn plugins_held_back_by(&self, host: &Host) -> Option<Notice> {
        let project = self.workspace.project();
        if project.scope == Scope::User || self.status.lock.plugins().next().is_none() {
            return None;
        }
        let pieces = self
            .status
            .plan
            .copies
            .iter()
            .filter(|(copy, _)| copy.wanted.is_some() && !copy.is_whole());
        host.approval_warning(&project.root, &Vec::from_iter(pieces.map(|(copy, _)| copy.path())))
    }
}
