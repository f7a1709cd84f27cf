//! `sync --servers`: building now what would otherwise be built at its first start.

use std::collections::BTreeSet;

use crate::model::Notice;
use crate::ops::Change;
use crate::source::Environment;
use crate::sys::parallel;

impl Change {
    /// Builds the environment of each server and script that is switched on, and says which failed.
    pub fn build_environments(&self) -> Vec<Notice> {
        let Some(plan) = &self.plan else { return Vec::new() };
        let lock = &self.resolution.live;
        let goal = &plan.survey.goal;
        let selection = &plan.survey.selection;
        let requirements = &self.workspace.requirements;
        let entries = lock.entries().filter(|entry| {
            !goal.switched_off.contains(entry.name()) && selection.includes(entry.name())
        });
        let mut sets: BTreeSet<_> =
            entries.flat_map(|entry| entry.package_sets(requirements)).collect();
        let servers = goal.servers.0.values().filter(|wanted| {
            selection.only.is_none() || wanted.skills.iter().any(|name| selection.includes(name))
        });
        sets.extend(servers.filter_map(|wanted| Some(wanted.unpinned.runner()?.set)));

        let sources = &self.workspace.sources;
        let trees = sets.iter().filter_map(|set| Some((lock.pinned(set), lock.tree_of(set)?)));
        let outcomes = parallel::map(trees, |(set, tree)| {
            Environment::of(&sources.setting.cache, &set, tree)?.build(sources, || Ok(tree.clone()))
        });
        outcomes.into_iter().filter_map(|built| Some(built.err()?.into_notice())).collect()
    }
}
