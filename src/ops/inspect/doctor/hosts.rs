//! What each host will make of the project: skills it refuses or shadows, servers it holds back.

use super::{DoctorReport, Patient};
use crate::agent::{Registry, Roots};
use crate::author::validate;
use crate::host::{Gap, Host};
use crate::model::{Notice, list};
use crate::project::Scope;

impl Patient<'_> {
    pub(super) fn check_hosts(&self, report: &mut DoctorReport) {
        let (project, layout) = (self.workspace.project(), &self.workspace.layout);
        let mut problems =
            Vec::from_iter(self.registry.errors().map(|error| error.notice().clone()));
        let mut doubts = Vec::from_iter(layout.without_folder(project.scope));
        let goal = &self.status.plan.survey.goal;
        doubts.extend(goal.doubts.iter().cloned());
        for host in &layout.hosts {
            problems.extend(self.refused_by(host));
            doubts.extend(self.shadowed_in(host));
            doubts.extend(self.held_back_by(host));
            doubts.extend(self.plugins_held_back_by(host));
            doubts.extend(Gap::warning(goal.gaps.iter().filter(|gap| gap.host == host.name)));
        }
        let pitfalls = layout.hosts.iter().filter_map(|host| (host.pitfall)(&project.root));
        doubts.extend(std::collections::BTreeSet::from_iter(pitfalls));
        let names = list(layout.hosts.iter().map(|host| host.name));
        report.add(
            "hosts",
            problems,
            doubts,
            (!names.is_empty()).then(|| format!("nothing in the way of {names}")),
        );
    }

    fn refused_by(&self, host: &Host) -> Vec<Notice> {
        let mut refusals = Vec::new();
        for skill in &self.registry {
            let fix = match self
                .status
                .lock
                .skills
                .get(skill.name())
                .filter(|entry| !entry.pin.is_path())
            {
                Some(entry) => {
                    format!("mend it, and keep the edit with `skillpm patch {}`", entry.id)
                }
                None => "mend its SKILL.md".to_owned(),
            };
            let reasons =
                skill.file().into_iter().flat_map(|file| validate::refusals(file, &[host.id]));
            refusals.extend(
                reasons.map(|why| Notice::new(format!("`{}`: {why}", skill.name())).hint(&fix)),
            );
        }
        refusals
    }

    /// The project's skills that lose their name to another that the host finds.
    fn shadowed_in(&self, host: &Host) -> Vec<Notice> {
        let project = self.workspace.project();
        let loaded = Registry::of(&Roots { dirs: host.roots(project), habits: host.habits });
        let folders = self.workspace.layout.folder_paths();
        let is_ours = |dir: &&std::path::Path| {
            crate::sys::fs::real_path(dir)
                .is_ok_and(|dir| folders.iter().any(|it| dir.starts_with(it)))
        };
        let describe = |shadowed: &crate::agent::Shadowed| {
            let ours = shadowed.skill.dir().filter(is_ours)?;
            let winner = loaded.get(&shadowed.by)?.dir().filter(|dir| !is_ours(dir))?;
            let (ours, winner) = (project.show(ours), project.show(winner));
            Some(
                Notice::new(format!("{} loads `{winner}` instead of `{ours}`", host.name))
                    .hint("remove or rename one of them"),
            )
        };
        loaded.shadowed.iter().filter_map(describe).collect()
    }

    fn held_back_by(&self, host: &Host) -> Option<Notice> {
        let project =
            Some(self.workspace.project()).filter(|project| project.scope == Scope::Project)?;
        let names = self.server_names_in(host);
        let waiting = host
            .awaiting_approval(&project.root, &Vec::from_iter(names.iter().map(String::as_str)));
        let notice = Notice::new(format!(
            "{} will not start {} until you approve",
            host.name,
            list(&waiting)
        ));
        (!waiting.is_empty()).then(|| {
            notice.hint(format!("start `{}` here, and answer its questions", host.program))
        })
    }
}
