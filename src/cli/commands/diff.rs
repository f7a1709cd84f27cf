//! `skillpm diff`.

use console::Style;

use crate::cli::args::Global;
use crate::cli::changes::package_line;
use crate::cli::line::Line;
use crate::cli::ui::Detail;
use crate::cli::{Exit, Ui, capabilities};
use crate::model::Result;
use crate::ops::Workspace;
use crate::ops::inspect::diff::{self, DiffReport};

/// Show local edits, or what update would bring
#[derive(clap::Args)]
pub struct Args {
    /// Show only these skills
    #[arg(value_name = "SKILL")]
    skills: Vec<String>,
    /// Show what `update` would bring
    #[arg(long)]
    upstream: bool,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let mut workspace = Workspace::read(&global.context(ui)?)?;
        let report = if self.upstream {
            diff::upstream(&mut workspace, &self.skills)?
        } else {
            diff::local(&workspace, &self.skills)?
        };
        if ui.is_json {
            ui.json(&report)
        } else {
            ui.page(lines(&report))
        }
        if report.skills.is_empty() && report.packages.is_empty() {
            ui.status(if self.upstream { "No changes upstream" } else { "No local edits" });
        }
        Ok(Exit::Done)
    }
}

/// Every skill's capability changes come before any diff, so that a long one cannot bury them.
fn lines(report: &DiffReport) -> Vec<Line> {
    let mut lines = Vec::from_iter(report.packages.iter().map(package_line));
    for row in report.skills.iter() {
        lines.push(Line::new().bold(&row.name).plain(format!(" {} -> {}", row.from, row.to)));
        lines.extend(capabilities::lines("  ", &row.capabilities, Detail::Full));
        let unshown = row.files.iter().filter(|file| !row.diff.contains(&file.path));
        lines.extend(unshown.map(|file| Line::from("  ").sign(file.change).dim(&file.path)));
    }
    for row in report.skills.iter().filter(|row| !row.diff.is_empty()) {
        lines.push(Line::new());
        lines.extend(diff_lines(&row.diff));
    }
    lines
}

/// A unified diff in colour.
pub(super) fn diff_lines(diff: &str) -> impl Iterator<Item = Line> {
    let mut is_in_hunk = false;
    diff.lines().map(move |line| {
        is_in_hunk = line.starts_with("@@") || is_in_hunk && !line.starts_with("diff ");
        let style = match line.chars().next() {
            _ if !is_in_hunk => Style::new().bold(),
            Some('+') => Style::new().green(),
            Some('-') => Style::new().red(),
            Some('@') => Style::new().cyan(),
            _ => Style::new(),
        };
        Line::new().styled(style, line)
    })
}
