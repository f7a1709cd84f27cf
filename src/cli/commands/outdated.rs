//! `skillpm outdated`.

use crate::cli::args::{Global, one_of};
use crate::cli::line::Line;
use crate::cli::{Exit, Ui, markdown};
use crate::model::Result;
use crate::ops::inspect::outdated::{self, FailOn, OutdatedReport, Standing};
use crate::ops::{Workspace, tally};

/// Show what is newer upstream, and exit 1 if update would help
#[derive(clap::Args)]
pub struct Args {
    /// Check only these skills
    #[arg(value_name = "SKILL")]
    skills: Vec<String>,
    /// What makes the exit code 1: what `update` can mend, also what is beyond a range, or nothing
    #[arg(long, value_name = "WHAT", default_value = "compatible", value_parser = one_of(&FAIL_ON))]
    fail_on: FailOn,
    /// Print Markdown, for a CI summary
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

const FAIL_ON: [(&str, FailOn); 3] =
    [("compatible", FailOn::Compatible), ("any", FailOn::Any), ("never", FailOn::Never)];

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let mut workspace = Workspace::read(&global.context(ui)?)?;
        let report = outdated::outdated(&mut workspace, &self.skills, self.fail_on)?;
        if self.markdown {
            ui.text(&markdown::outdated(&report))
        } else {
            ui.report(&report, table)
        }

        let has = |status| report.rows().any(|row| row.status == status);

        if has(Standing::Outdated) {
            ui.status("See the changes with `skillpm diff --upstream`, and take them with `skillpm update`");
        } else if has(Standing::Beyond) {
            ui.status("Widen the ranges with `skillpm update --latest`; a tag or rev moves only when you edit it");
        } else if report.rows().all(|row| row.status == Standing::Current) {
            ui.status(format!("Checked {}: all up to date", tally(report.skills.iter())));
        }
        report.errors.iter().for_each(|error| ui.error(error));
        Ok(if report.errors.is_empty() {
            Exit::no_if(report.is_behind(self.fail_on))
        } else {
            Exit::Failed
        })
    }
}

fn table(report: &OutdatedReport) -> Vec<Line> {
    let rows = report.rows().filter(|row| row.status != Standing::Current).map(|row| {
        let cells = [&row.locked, &row.in_range, &row.newest, &row.why]
            .map(|cell| cell.as_deref().unwrap_or("-").into());
        Vec::from_iter([Line::new().bold(&row.name)].into_iter().chain(cells))
    });
    let head = ["Skill", "Locked", "In range", "Newest", "Why"].map(|title| Line::new().dim(title));
    let rows = Vec::from_iter([head.to_vec()].into_iter().chain(rows));
    if rows.len() == 1 { Vec::new() } else { Line::table(rows) }
}
