//! `skillpm doctor`.

use std::time::Duration;

use console::Style;

use crate::cli::args::Global;
use crate::cli::line::Line;
use crate::cli::{Exit, Ui};
use crate::model::Result;
use crate::ops::Workspace;
use crate::ops::inspect::doctor::{self, DoctorReport, Health};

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
        let report = doctor::doctor(&Workspace::read(&global.context(ui)?)?, probe)?;
        ui.report(&report, |report| lines(report, ui));
        Ok(Exit::no_if(report.checks.iter().any(|check| check.status == Health::Problem)))
    }
}

fn lines(report: &DoctorReport, ui: &Ui) -> Vec<Line> {
    let mut rows = Vec::new();
    for check in &report.checks {
        let (word, style) = match check.status {
            Health::Ok => ("ok", Style::new().green()),
            Health::Warning => ("warning", Style::new().yellow()),
            Health::Problem => ("problem", Style::new().red().bold()),
        };
        rows.push(vec![
            Line::new().styled(style, word),
            Line::new().bold(check.topic),
            Line::from(&check.notice.message),
        ]);
        let details = check.notice.details.iter().map(|detail| Line::from(format!("  {detail}")));
        let fix = check.notice.hint.iter().map(|hint| {
            Line::from("  ").styled(Style::new().cyan(), "fix: ").plain(ui.invocation().spell(hint))
        });
        rows.extend(details.chain(fix).map(|line| vec![Line::new(), Line::new(), line]));
    }
    Line::table(rows)
}
