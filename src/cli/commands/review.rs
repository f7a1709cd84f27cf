//! `skillpm review`.

use console::Style;

use super::audit::finding;
use super::diff::diff_lines;
use crate::cli::args::{Global, one_of};
use crate::cli::line::Line;
use crate::cli::ui::Detail;
use crate::cli::{Exit, Ui, capabilities, changes, comment};
use crate::model::{Error, Notice, Result};
use crate::ops::inspect::review::{self, FailOn, ReviewReport, ReviewRow};
use crate::ops::tally;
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
        let report = review::review(&global.context(ui)?, &self.base)?;
        let detail = if ui.detail == Detail::Full { Detail::Full } else { Detail::Review };
        if self.markdown {
            ui.text(&comment::review(&report, detail));
        } else if ui.is_json {
            ui.json(&report);
        } else {
            ui.page(lines(&report, detail));
        }
        let has_moved = |each: &ReviewReport| {
            !each.skills.is_empty() || !each.packages.is_empty() || !each.baselines.is_empty()
        };
        if report.all().any(has_moved) {
            let rows = report.all().flat_map(|each| each.skills.iter());
            ui.status(format!("Compared {} with `{}`", tally(rows), report.base));
        } else if report.errors.is_empty() {
            ui.status(format!("No pin differs from `{}`", report.base));
        }
        report.all().flat_map(errors).for_each(|error| ui.error(&error));
        let mut rows = report.all().flat_map(|each| each.skills.iter());
        if !report.errors.is_empty() || rows.any(|row| row.unchecked.is_some()) {
            return Ok(Exit::Failed);
        }
        Ok(Exit::no_if(report.all().any(|each| each.fails(self.fail_on))))
    }
}

fn errors(report: &ReviewReport) -> Vec<Notice> {
    let mut errors = report.errors.clone();
    if !report.stale.is_empty() {
        let stale = Error::from(Unresolved::Stale(report.stale.clone()));
        errors.push(
            report
                .folder
                .iter()
                .fold(stale, |why, folder| why.context(format!("`{folder}`")))
                .into_notice(),
        );
    }
    errors.extend(
        report.false_baselines.iter().map(|why| Notice::new(format!("the proof failed for {why}"))),
    );
    for row in report.skills.iter() {
        let name = report.label(&row.name);
        if let Some(why) = &row.disproven {
            errors.push(Notice::new(format!("the proof of `{name}` failed: {why}")));
        }
        if let Some(why) = &row.unchecked {
            let message = format!("could not check `{name}`: {}", why.message);
            errors.push(Notice { message, ..why.clone() });
        }
    }
    errors
}

/// Every entry's summary comes before any diff, so that a long one cannot bury it.
fn lines(report: &ReviewReport, detail: Detail) -> Vec<Line> {
    let mut lines = Vec::new();
    for each in report.all() {
        lines.extend(each.folder.iter().map(|folder| Line::new().bold(format!("In {folder}:"))));
        lines.extend(each.baselines.iter().map(changes::baseline_line));
        lines.extend(capabilities::lines("     ", &each.baseline_servers, Detail::Full));
        lines.extend(capabilities::lines("", &each.manifest, Detail::Full));
        lines.extend(each.skills.iter().flat_map(|row| summary(row, detail)));
        lines.extend(each.packages.iter().map(changes::package_line));
    }
    for (title, files) in comment::sections(report) {
        lines.extend([Line::new(), Line::new().bold(title)]);
        for (_, file) in files {
            lines.push(Line::new());
            lines.extend(diff_lines(&file.diff));
        }
    }
    lines
}

fn summary(row: &ReviewRow, detail: Detail) -> Vec<Line> {
    let [from, to] = [&row.from, &row.to].map(|label| label.as_deref().unwrap_or("nothing"));
    let head = Line::new().bold(&row.name).plain(format!(" {from} -> {to}"));
    let mut lines = vec![if row.proven {
        head.dim(format!(" (proven in {})", row.source))
    } else if row.disproven.is_some() {
        head.styled(Style::new().red().bold(), format!(" (not what {} holds)", row.source))
    } else {
        head.dim(format!(" (from {})", row.source))
    }];
    lines.extend(capabilities::lines("  ", &row.capabilities, detail));
    let folder = row.name.as_str();
    lines.extend(Line::table(row.findings.iter().map(|it| finding(folder, it)).collect()));
    lines.extend(
        row.accepted.iter().map(|it| Line::from("  ").dim(format!("accepted  {folder}/{it}"))),
    );
    lines.extend(
        row.parts
            .iter()
            .map(|part| Line::from("  ").sign(part.change).plain(comment::part(part, row))),
    );
    lines.extend(row.notes.iter().map(|note| Line::from("  ").dim("note: ").plain(note)));
    lines
}
