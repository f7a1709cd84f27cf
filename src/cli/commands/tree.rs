//! `skillpm tree`.

use std::collections::{BTreeMap, BTreeSet};

use crate::cli::args::Global;
use crate::cli::line::Line;
use crate::cli::{Exit, Ui};
use crate::model::{Result, SkillName};
use crate::ops::Workspace;
use crate::ops::inspect::graph::{self, Edge, TreeRow};

/// Show which skill requires which
#[derive(clap::Args)]
pub struct Args {
    /// Start from these skills
    #[arg(value_name = "SKILL")]
    skills: Vec<String>,
    /// Show under each skill the ones that require it
    #[arg(long, short)]
    invert: bool,
}

struct Drawing<'a> {
    rows: BTreeMap<&'a SkillName, &'a TreeRow>,
    children: fn(&TreeRow) -> &[Edge],
    expanded: BTreeSet<&'a SkillName>,
    lines: Vec<Line>,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let workspace = Workspace::read(&global.context(ui)?)?;
        let (named, report) = (workspace.named(&self.skills)?, graph::tree(&workspace));
        ui.report(&report, |report| {
            let children: fn(&TreeRow) -> &[Edge] =
                if self.invert { |row| &row.required_by } else { |row| &row.requires };
            let rows = report.skills.iter().map(|row| (&row.name, row)).collect();
            let mut drawing =
                Drawing { rows, children, expanded: BTreeSet::new(), lines: Vec::new() };
            let is_root = |row: &&TreeRow| match &named {
                Some(names) => names.contains(&row.name),
                None if self.invert => row.requires.is_empty(),
                None => row.declared,
            };
            for row in report.skills.iter().filter(is_root) {
                drawing.draw(&Edge { name: row.name.clone(), range: None }, "", "");
            }
            // A cycle has no end to start from.
            for row in report.skills.iter().filter(|_| named.is_none()) {
                if !drawing.expanded.contains(&row.name) {
                    drawing.draw(&Edge { name: row.name.clone(), range: None }, "", "");
                }
            }
            drawing.lines
        });
        if report.skills.is_empty() {
            ui.status("No skills are locked");
        }
        Ok(Exit::Done)
    }
}

impl Drawing<'_> {
    fn draw(&mut self, edge: &Edge, lead: &str, below: &str) {
        let line = Line::new().exact().dim(lead).bold(&edge.name);
        let Some(row) = self.rows.get(&edge.name).copied() else {
            return self.lines.push(line.plain(" (not found)"));
        };
        let line = line.plain(format!(" {}", row.version));
        let line = edge.range.iter().fold(line, |line, range| line.dim(format!(" ({range})")));
        let line = match &row.baseline {
            Some(baseline) => line.dim(format!(" (baseline {baseline})")),
            None => line,
        };
        let children = (self.children)(row);
        if !self.expanded.insert(&row.name) && !children.is_empty() {
            return self.lines.push(line.dim(" (see above)"));
        }
        self.lines.push(line);
        for (index, child) in children.iter().enumerate() {
            let (branch, stem) = if index + 1 == children.len() {
                ("└── ", "    ")
            } else {
                ("├── ", "│   ")
            };
            self.draw(child, &format!("{below}{branch}"), &format!("{below}{stem}"));
        }
    }
}
