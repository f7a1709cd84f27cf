//! The groups that entries name, and which of them are selected.

use std::collections::BTreeSet;

use super::Requirements;
use crate::model::{Error, GroupName, Placement, Result, list, nearest};

impl Requirements {
    pub fn placements(&self) -> impl Iterator<Item = &Placement> {
        let sources = self.sources.values().map(|source| &source.spec.placement);
        let servers = self.servers.values().map(|server| server.value.placement());
        self.skills.values().map(|spec| &spec.placement).chain(sources).chain(servers)
    }

    pub fn has_on_demand(&self) -> bool {
        self.placements().any(|it| it.is_on_demand)
    }

    /// A group exists once some entry names it.
    pub fn groups(&self) -> BTreeSet<GroupName> {
        self.placements().flat_map(|it| &it.groups).cloned().collect()
    }

    pub fn check_group(&self, group: &GroupName) -> Result<()> {
        let known = self.groups();
        if known.contains(group) {
            return Ok(());
        }
        let hint = match nearest(group.as_str(), known.iter().map(GroupName::as_str)) {
            Some(near) => format!("did you mean `{near}`?"),
            None if known.is_empty() => "no entry has `groups`".to_owned(),
            None => format!("the groups are {}", list(&known)),
        };
        Err(Error::new(format!("there is no group `{group}`")).hint(hint))
    }
}
