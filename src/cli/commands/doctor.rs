//! `skillpm doctor`.

use std::time::Duration;

use console::Style;
use itertools::Itertools;

use crate::cli::args::Global;
use crate::cli::line::Line;
use crate::cli::ui::Detail;
use crate::cli::{Exit, Ui};
use crate::model::{Notice, Result};
use crate::ops::Workspace;
use crate::ops::inspect::doctor::{self, Check, DoctorReport, Health};

/// Say whether this machine can run the project's skills, and what to fix
#[derive(clap::Args)]
pub struct Args {
    /// Also start or call each MCP server, and complete a handshake
    #[arg(long)]
    probe: bool,
    /// How long a server may take to answer
    #[arg(long, value_name = "SECONDS", default_value = "30", requires = "probe")]
    timeout: u16,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let probe = self.probe.then(|| Duration::from_secs(self.timeout.into()));
        let report =
            doctor::doctor(&Workspace::read(&global.context(ui)?)?, &global.cwd()?, probe)?;
        ui.report(&report, |report| lines(report, ui));
        Ok(Exit::no_if(report.checks.iter().any(|check| check.status == Health::Problem)))
    }
}

/// A line for each thing to do, the worst first, and then what is well.
fn lines(report: &DoctorReport, ui: &Ui) -> Vec<Line> {
    let mut tasks = Vec::<Vec<&Check>>::new();
    for check in report.checks.iter().filter(|check| check.status != Health::Ok) {
        // One command mends all that it is the fix for.
        let fix = check
            .notice
            .hint
            .as_ref()
            .filter(|fix| fix.starts_with("run `") || fix.starts_with("start `"));
        match tasks.iter_mut().find(|task| fix.is_some() && task[0].notice.hint.as_ref() == fix) {
            Some(task) => task.push(check),
            None => tasks.push(vec![check]),
        }
    }
    let is_problem = |task: &[&Check]| task.iter().any(|check| check.status == Health::Problem);
    tasks.sort_by_key(|task| !is_problem(task));

    let mut rows = Vec::new();
    for task in &tasks {
        let word = match is_problem(task) {
            true => Line::new().styled(Style::new().red().bold(), "problem"),
            false => Line::new().styled(Style::new().yellow(), "warning"),
        };
        let mut text =
            Line::from(task.iter().map(|check| fault(&check.notice, ui.detail)).join("; "));
        if let Some(fix) = &task[0].notice.hint {
            text = text
                .plain(". ")
                .styled(Style::new().cyan(), "Fix: ")
                .plain(ui.invocation().spell(fix));
        }
        rows.push(vec![word, Line::new().bold(task[0].topic), text]);
    }
    let well = report.checks.iter().filter(|check| check.status == Health::Ok);
    rows.extend(well.map(|check| {
        let word = Line::new().styled(Style::new().green(), "ok");
        vec![word, Line::new().bold(check.topic), fault(&check.notice, ui.detail).into()]
    }));
    Line::table(rows)
}

fn fault(notice: &Notice, detail: Detail) -> String {
    let details =
        detail.list(3, notice.details.iter().map(|text| text.split_whitespace().join(" ")));
    if details.is_empty() {
        notice.message.clone()
    } else {
        format!("{} ({details})", notice.message)
    }
}
