//! `skillpm review`.

use console::Style;

use super::audit::finding;
use super::diff::diff_lines;
use crate::cli::args::{Global, one_of};
use crate::cli::line::Line;
use crate::cli::{Exit, Ui, changes, comment};
use crate::model::{Error, Notice, Result};
use crate::ops::inspect::review::{self, FailOn, ReviewReport, ReviewRow};
use crate::ops::{Workspace, tally};
use crate::resolve::Unresolved;

/// Show what a change to the lock brings, and prove its pins
#[derive(clap::Args)]
pub struct Args {
    /// The git ref whose lock to compare with
    #[arg(long, value_name = "REF", default_value = "HEAD")]
    base: String,
    /// What makes the exit code 1, besides a failed proof
    #[arg(long, value_name = "WHAT", default_value = "never", value_parser = one_of(&FAIL_ON))]
    fail_on: FailOn,
    /// Print Markdown, for a pull request's comment
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

const FAIL_ON: [(&str, FailOn); 3] =
    [("capability", FailOn::Capability), ("finding", FailOn::Finding), ("never", FailOn::Never)];

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let report = review::review(&Workspace::read_shared(&global.context(ui)?)?, &self.base)?;
        if self.markdown {
            ui.text(&comment::review(&report));
        } else if ui.is_json {
            ui.json(&report);
        } else {
            ui.page(lines(&report));
        }
        if report.skills.is_empty() && report.packages.is_empty() && report.baselines.is_empty() {
            ui.status(format!("No pin differs from `{}`", report.base));
        } else {
            ui.status(format!("Compared {} with `{}`", tally(report.skills.iter()), report.base));
        }
        let mut exit = Exit::no_if(report.fails(self.fail_on));
        if !report.stale.is_empty() {
            ui.error(Error::from(Unresolved::Stale(report.stale.clone())).notice());
        }
        for why in &report.false_baselines {
            ui.error(&Notice::new(format!("the proof failed for {why}")));
        }
        for row in report.skills.iter() {
            if let Some(why) = &row.disproven {
                ui.error(&Notice::new(format!("the proof of `{}` failed: {why}", row.name)));
            }
            if let Some(why) = &row.unchecked {
                let message = format!("could not check `{}`: {}", row.name, why.message);
                ui.error(&Notice { message, ..why.clone() });
                exit = Exit::Failed;
            }
        }
        Ok(exit)
    }
}

/// Every skill's capabilities and findings come before any diff, so that a long one cannot bury them.
fn lines(report: &ReviewReport) -> Vec<Line> {
    let mut lines = Vec::from_iter(report.baselines.iter().map(changes::baseline_line));
    lines.extend(report.baseline_servers.iter().map(|it| changes::capability_line("     ", it)));
    lines.extend(report.manifest.iter().map(|change| changes::capability_line("", change)));
    lines.extend(report.skills.iter().flat_map(summary));
    lines.extend(report.packages.iter().map(changes::package_line));
    for file in report.skills.iter().flat_map(|row| &row.files) {
        lines.push(Line::new());
        lines.extend(diff_lines(&file.diff));
    }
    lines
}

fn summary(row: &ReviewRow) -> Vec<Line> {
    let [from, to] = [&row.from, &row.to].map(|label| label.as_deref().unwrap_or("nothing"));
    let head = Line::new().bold(&row.name).plain(format!(" {from} -> {to}"));
    let mut lines = vec![if row.proven {
        head.dim(format!(" (proven in {})", row.source))
    } else if row.disproven.is_some() {
        head.styled(Style::new().red().bold(), format!(" (not what {} holds)", row.source))
    } else {
        head.dim(format!(" (from {})", row.source))
    }];
    lines.extend(row.capabilities.iter().map(|it| changes::capability_line("  ", it)));
    let folder = row.name.as_str();
    lines.extend(Line::table(row.findings.iter().map(|it| finding(folder, it)).collect()));
    lines.extend(
        row.accepted.iter().map(|it| Line::from("  ").dim(format!("accepted  {folder}/{it}"))),
    );
    lines.extend(row.notes.iter().map(|note| Line::from("  ").dim("note: ").plain(note)));
    lines
}
