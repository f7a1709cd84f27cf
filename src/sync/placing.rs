//! From who gets each entry to the folders and files that it goes in.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::audience::Audience;
use super::choice::Choice;
use super::goal::{Goal, Selection};
use super::wanted::WantedCopy;
use super::wanted_servers::Servers;
use crate::host::{Folder, Layout, PluginLayout};
use crate::lock::{Lock, Locked};
use crate::model::Result;
use crate::project::{Project, Scope};

impl Goal {
    /// The goal for the entries that `choice` switches on. The disk is asked only where links lead.
    pub fn chosen(
        project: &Project,
        layout: &Layout,
        lock: &Lock,
        servers: &Servers,
        choice: &Choice,
    ) -> Result<Self> {
        let deliveries = choice.deliveries(lock);
        let mut servers = choice.servers(servers, &deliveries);
        servers
            .add_on_demand(&deliveries, if project.scope == Scope::User { &["-g"] } else { &[] })?;
        let mut goal = Self::new(&Lock::default(), servers, Selection::default(), layout);
        goal.skills.clone_from(&lock.skills);

        let (mut listed, mut on_demand) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (name, entry) in &lock.skills {
            let Some(delivery) = deliveries.get(name) else {
                goal.switched_off.insert(name.clone());
                continue;
            };
            if layout.hosts.iter().any(|host| delivery.on_demand.has(host.id))
                || delivery.on_demand == Audience::Everybody
            {
                on_demand.push(Arc::clone(entry));
            }
            listed.entry(&delivery.listed).or_default().push(Arc::clone(entry));
        }

        // Skills come before plugins, whose pieces take the names that are left.
        let mut plugins = Vec::new();
        for (audience, entries) in listed {
            let layout = match audience {
                Audience::Nobody => continue,
                Audience::Hosts(ids) => &layout.narrowed(project, ids)?,
                Audience::Everybody => layout,
            };
            let rest = goal.add_skills(entries, &layout.folders);
            if !rest.is_empty() {
                plugins.push((rest, PluginLayout::new(project, layout)?));
            }
        }
        if !on_demand.is_empty() {
            let rest = goal.add_skills(on_demand, &[Folder::on_demand(project)?]);
            plugins.push((rest, PluginLayout::on_demand(project)?));
        }
        for (entries, places) in &plugins {
            goal.add_plugins(entries, places);
        }
        Ok(goal)
    }

    /// Puts the skills among `entries` in each of `folders`, and gives back the plugins.
    fn add_skills(&mut self, entries: Vec<Arc<Locked>>, folders: &[Folder]) -> Vec<Arc<Locked>> {
        let (plugins, skills): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|it| it.is_plugin());
        for folder in folders {
            let copies = self.folder(folder);
            for entry in &skills {
                copies.insert(
                    entry.name().clone(),
                    WantedCopy { entry: Arc::clone(entry), piece: None },
                );
            }
        }
        plugins
    }
}
