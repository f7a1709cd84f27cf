//! `skillpm validate`.

use std::path::PathBuf;

use console::Style;

use crate::author::validate::Rules;
use crate::cli::args::Global;
use crate::cli::line::Line;
use crate::cli::{Exit, Ui};
use crate::model::{Result, count, list};
use crate::ops::SkillFolders;
use crate::ops::author::validate::{self, Tolerance, ValidateRow};

/// Check skills strictly, without running them
#[derive(clap::Args)]
pub struct Args {
    /// Skills by path or name, or folders to search [default: the skill here, or else the project's]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Treat warnings as errors
    #[arg(long)]
    strict: bool,
    /// Hold them to the Agent Skills standard alone
    #[arg(long)]
    spec: bool,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let rules = if self.spec { Rules::Standard } else { Rules::Skillpm };
        let tolerance = if self.strict { Tolerance::Nothing } else { Tolerance::Warnings };
        let folders = SkillFolders::open(global.context(ui)?, None)?;
        let report = validate::validate(&folders, &global.cwd()?, &self.paths, rules, tolerance)?;
        let invalid = report.skills.iter().filter(|row| !row.valid).count();
        ui.report(&report, |report| {
            let warnings = report.skills.iter().map(|row| row.verdict.warnings.len()).sum();
            let (total, warnings) =
                (count(report.skills.len(), "skill"), count(warnings, "warning"));
            let summary = Line::from(format!("Checked {total}: {invalid} invalid, {warnings}"));
            report.skills.iter().flat_map(lines).chain([summary]).collect()
        });
        Ok(Exit::no_if(invalid > 0))
    }
}

fn lines(ValidateRow { path, verdict, .. }: &ValidateRow) -> Vec<Line> {
    let tiers = [
        ("error:", Style::new().red(), &verdict.errors),
        ("warning:", Style::new().yellow(), &verdict.warnings),
    ];
    let mut lines = Vec::new();
    for (label, style, findings) in tiers {
        for finding in findings {
            let place = finding.line.map_or(format!("{path}: "), |line| format!("{path}:{line}: "));
            lines.push(
                Line::from(place)
                    .styled(style.clone().bold(), label)
                    .plain(format!(" {}", finding.message)),
            );
            lines
                .extend(finding.hint.iter().map(|hint| Line::new().dim(format!("  hint: {hint}"))));
        }
    }
    lines.extend(
        verdict
            .handlers
            .first()
            .map(|_| format!("{path}: handlers: {}", list(&verdict.handlers)).into()),
    );
    lines
}
