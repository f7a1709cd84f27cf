//! The goal of a workspace: its lock, narrowed by groups, hosts and personal choices.

use super::Workspace;
use crate::host::Layout;
use crate::lock::Lock;
use crate::model::Result;
use crate::requirements::Requirements;
use crate::sync::{Choice, Goal, GroupFlags, Selection, Servers};

impl Workspace {
    /// The goal for `lock`, and the one for the lock that the command started from.
    pub(in crate::ops) fn goals(
        &self,
        lock: &Lock,
        servers: Servers,
        selection: Selection,
    ) -> Result<[Goal; 2]> {
        let (project, requirements) = (self.project(), &self.requirements);
        let choice = |personal| {
            let mut choice = Choice::new(requirements, personal, &selection.groups);
            choice.named.clone_from(&selection.named);
            choice
        };
        let mut goal = Goal::chosen(
            project,
            &self.layout,
            lock,
            &servers,
            &choice(requirements.personal.as_ref()),
        )?;
        let previous = if requirements.personal.is_some() {
            let (shared, lock) = (requirements.clone().without_personal(), lock.split().0);
            let layout = Layout::new(project, &shared)?;
            // A caller that leaves the servers out must not fail on them.
            let servers =
                if servers.0.is_empty() { servers } else { Servers::wanted(&shared, &lock)? };
            goal.spare_shared_files(
                &Goal::chosen(project, &layout, &lock, &servers, &choice(None))?,
                project,
            )?;
            self.previous_goal(&shared, &layout, &self.lock.split().0)?
        } else {
            self.previous_goal(requirements, &self.layout, &self.lock)?
        };
        goal.selection = selection;
        Ok([goal, previous])
    }

    /// Whoever committed a copy or an entry may have had any group selected, but no personal choice.
    fn previous_goal(&self, shared: &Requirements, layout: &Layout, lock: &Lock) -> Result<Goal> {
        let any_group =
            Choice::new(shared, None, &GroupFlags { all: true, ..GroupFlags::default() });
        let servers = Servers::wanted(shared, lock).unwrap_or_default();
        Goal::chosen(self.project(), layout, lock, &servers, &any_group)
    }
}
