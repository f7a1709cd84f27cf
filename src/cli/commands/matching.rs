//! `skillpm match`.

use super::list::HostArg;
use crate::agent::matching::{self, Match};
use crate::cli::args::Global;
use crate::cli::line::Line;
use crate::cli::{Exit, Ui};
use crate::model::Result;

/// Score the installed skills against a task
#[derive(clap::Args)]
pub struct Args {
    /// The work to be done
    #[arg(required = true)]
    task: Vec<String>,
    /// The role of the agent that will do it
    #[arg(long)]
    role: Option<String>,
    #[command(flatten)]
    roots: HostArg,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let registry = self.roots.folders(global, ui)?.survey();
        let report = matching::matches(&registry, &self.task.join(" "), self.role.as_deref());
        let cells = |row: &Match| {
            vec![
                format!("{:.1}", row.score).into(),
                Line::new().bold(&row.name),
                Line::from(&row.reason),
            ]
        };
        ui.report(&report, |report| Line::table(report.skills.iter().map(cells).collect()));
        if report.skills.is_empty() {
            ui.status("No skill's triggers or roles fit");
        }
        Ok(Exit::Done)
    }
}
