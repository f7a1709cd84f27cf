//! `skillpm info`.

use crate::audit::redact;
use crate::cli::args::Global;
use crate::cli::line::Line;
use crate::cli::{Exit, Ui};
use crate::model::{Result, list};
use crate::ops::Workspace;
use crate::ops::inspect::graph::{self, Edge, InfoRow};

/// Show where a skill is from, why it is here and what it can do
#[derive(clap::Args)]
pub struct Args {
    /// A locked skill
    skill: String,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let report = graph::info(&Workspace::read(&global.context(ui)?)?, &self.skill)?;
        ui.report(&report, |report| report.skills.iter().flat_map(lines).collect());
        Ok(Exit::Done)
    }
}

fn lines(row: &InfoRow) -> Vec<Line> {
    let edges = |edges: &[Edge]| {
        list(edges.iter().map(|edge| {
            edge.range.as_ref().map_or(edge.name.to_string(), |r| format!("{} {r}", edge.name))
        }))
    };
    let declared = match (&row.included_by, row.node.declared) {
        (Some(source), _) => format!("by the `include` of `{source}`"),
        (None, true) => "in skills.toml".to_owned(),
        (None, false) => String::new(),
    };
    let facts = [
        ("state", row.state.to_string()),
        ("source", row.source.clone()),
        ("subdir", if row.subdir == "." { String::new() } else { row.subdir.clone() }),
        ("declared", declared),
        ("requested", row.requested.clone().unwrap_or_default()),
        ("commit", row.commit.map(|commit| commit.to_string()).unwrap_or_default()),
        ("hash", row.hash.map(|hash| hash.to_string()).unwrap_or_default()),
        ("patch", row.patch.clone().unwrap_or_default()),
        ("installed", list(&row.paths)),
        ("skills", list(&row.provides.skills)),
        ("agents", list(&row.provides.agents)),
        ("commands", list(&row.provides.commands)),
        ("requires", edges(&row.node.requires)),
        ("required by", edges(&row.node.required_by)),
    ];
    let facts = facts
        .map(|(key, value)| (key.to_owned(), value))
        .into_iter()
        .chain(row.capabilities.iter().map(|it| (it.kind.to_string(), redact(&it.what))));
    let facts = facts
        .filter(|(_, value)| !value.is_empty())
        .map(|(key, value)| vec![Line::from("  ").dim(key), value.into()]);
    let head = Line::new().bold(&row.node.name).plain(format!(" {}", row.node.version));
    let description = row.description.iter().flat_map(|text| text.lines()).map(Line::from);
    let facts = Line::table(facts.collect()).into_iter().map(Line::exact);
    [head].into_iter().chain(description).chain(facts).collect()
}
