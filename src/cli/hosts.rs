//! Settling which hosts a project is for, and saying how full their listings are.

use super::Ui;
use crate::host::{self, Host};
use crate::manifest::DEFAULT_HOST;
use crate::model::{Notice, Result};
use crate::ops::Workspace;
use crate::ops::inspect::budget::BudgetRow;
use crate::project::{Project, Scope};

/// The hosts for a new manifest: those `named`, or those that the user ticks on a terminal. With
/// none, it is left to what the project shows signs of.
pub fn choose(project: &Project, named: &[String], ui: &Ui) -> Result<Vec<String>> {
    if !named.is_empty() || !ui.has_picker() {
        return Ok(named.to_vec());
    }
    let mut offered = host::in_project(project);
    let in_project = offered.len();
    for host in host::on_machine() {
        if !offered.iter().any(|it| it.id == host.id) {
            offered.push(host);
        }
    }
    if offered.is_empty() {
        return Ok(Vec::new());
    }
    let row = |(at, host): (usize, &&Host)| {
        let is_here = at < in_project && project.scope == Scope::Project;
        let place = if is_here { "in this project" } else { "on this machine" };
        (host.id.to_owned(), format!("{}, found {place}", host.name))
    };
    let rows = Vec::from_iter(offered.iter().enumerate().map(row));
    let ticked = if in_project > 0 { in_project } else { offered.len() };
    let picked = ui.pick_among("Which agent programs?", &rows, 0..ticked)?;
    Ok(picked.into_iter().map(|at| offered[at].id.to_owned()).collect())
}

/// A warning if a new manifest gets the default host only because nothing points to another.
pub fn unread(project: &Project, chosen: &[String]) -> Option<Notice> {
    let is_a_guess = chosen.is_empty() && host::in_project(project).is_empty();
    (is_a_guess && host::detect(project) == [DEFAULT_HOST]).then(|| {
        Notice::new("skills go in `skills/`, which no agent program reads here").hint(
            "put yours, such as `claude-code` or `codex`, in `hosts` in skills.toml, and run `skillpm sync`",
        )
    })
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
