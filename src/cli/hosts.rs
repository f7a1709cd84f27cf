//! Settling which hosts a project is for, and saying how full their listings are.

use itertools::Itertools;

use super::Ui;
use crate::host::{self, Host};
use crate::manifest::DEFAULT_HOST;
use crate::model::{Notice, Result};
use crate::ops::Workspace;
use crate::ops::change::report::{ChangeReport, Outcome};
use crate::ops::inspect::budget::BudgetRow;
use crate::project::{Project, Scope};
use crate::requirements::Requirements;

/// The hosts for a new manifest: those `named`, or those that the user ticks on a terminal. With
/// none, it is left to [`host::detect`].
pub fn choose(project: &Project, named: &[String], ui: &Ui) -> Result<Vec<String>> {
    if !named.is_empty() || !ui.has_picker() {
        return Ok(named.to_vec());
    }
    let on_machine = ", found on this machine";
    let here = if project.scope == Scope::Project { ", found in this project" } else { on_machine };
    let labelled =
        |hosts: Vec<&'static Host>, label| hosts.into_iter().map(move |host| (host, label));
    let found = labelled(host::calling(), ", which started this command")
        .chain(labelled(host::in_project(project), here))
        .chain(labelled(host::on_machine(), on_machine));
    let mut offered = Vec::from_iter(found.unique_by(|(host, _)| host.id));
    let detected = host::detect(project);
    offered.sort_by_key(|(host, _)| !detected.contains(&host.id));
    let ticked = offered.iter().filter(|(host, _)| detected.contains(&host.id)).count();
    if offered.is_empty() {
        offered.extend(labelled(host::common().collect(), ""));
        offered.push((Host::find(host::SHARED_HOST)?, ""));
        offered
            .extend((project.scope == Scope::Project).then_some((Host::find(DEFAULT_HOST)?, "")));
    }
    let row = |(host, label): &(&Host, &str)| (host.id.to_owned(), format!("{}{label}", host.name));
    let rows = Vec::from_iter(offered.iter().map(row));
    let picked = ui.pick_among("Which agent programs?", &rows, 0..ticked)?;
    Ok(picked.into_iter().map(|at| offered[at].0.id.to_owned()).collect())
}

/// A warning if a new manifest gets the default host only because nothing points to another.
pub fn unread(project: &Project, chosen: &[String]) -> Option<Notice> {
    let detected = Vec::from_iter(host::detect(project).into_iter().map(str::to_owned));
    host::unread(project, &detected).filter(|_| chosen.is_empty())
}

/// Gives the same warning when a change puts new skills in `skills/` and nowhere else.
pub fn warn_if_unread(workspace: &Workspace, report: &ChangeReport, ui: &Ui) {
    let Requirements { hosts, dirs, .. } = &workspace.requirements;
    if report.changed_skills().any(|row| row.change == Outcome::Added)
        && dirs.is_empty()
        && let Some(warning) = host::unread(workspace.project(), hosts)
    {
        ui.warn(warning);
    }
}

/// Speaks of each listing budget that is at least half used.
pub fn show_budgets(workspace: &Workspace, ui: &Ui) {
    for host in &workspace.layout.hosts {
        if let Some(row) = BudgetRow::of(host, workspace.project())
            && row.percent() >= 50
        {
            show_budget(&row, ui);
        }
    }
}

pub fn show_budget(row: &BudgetRow, ui: &Ui) {
    if row.is_exceeded() { ui.warn(row.notice()) } else { ui.status(row.notice().message) }
}
