//! `skillpm info`.

use itertools::Itertools;

use crate::cli::args::Global;
use crate::cli::line::Line;
use crate::cli::{Exit, Ui, capabilities};
use crate::model::secrets::redact;
use crate::model::{Kind, Result, list, shell_word};
use crate::ops::inspect::graph::Edge;
use crate::ops::inspect::info::{self, InfoReport, InfoRow, OfferedRow};
use crate::ops::{Workspace, tally};

/// Show where a skill or a plugin is from and what it can do, or what a source has
#[derive(clap::Args)]
pub struct Args {
    /// A locked skill or plugin, or a source as `add` takes it
    #[arg(value_name = "SKILL|SOURCE")]
    skill: String,
    /// A skill or a plugin in that source
    name: Option<String>,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let context = global.context(ui)?;
        let workspace = Workspace::read_or_start(&context)?;
        let report = if self.name.is_some() || info::is_source(&workspace, &self.skill) {
            info::offered(&workspace, &self.skill, self.name.as_deref(), &global.cwd()?)?
        } else if workspace.is_new() {
            return Err(Workspace::no_manifest(&context.project));
        } else {
            info::locked(&workspace, &self.skill)?
        };
        ui.report(&report, |report| {
            report.skills.iter().flat_map(lines).chain(listing(report)).collect()
        });
        if let Some(first) = report.offered.as_ref().and_then(|rows| rows.first()) {
            let source = shell_word(redact(&self.skill));
            ui.status(format!("See what one can do with `skillpm info {source} {}`", first.name));
        }
        Ok(Exit::Done)
    }
}

fn listing(report: &InfoReport) -> Vec<Line> {
    let mut lines = Vec::new();
    for rows in report.offered.iter().flat_map(|rows| rows.chunk_by(|a, b| a.kind == b.kind)) {
        lines.push(Line::new().bold(tally(rows)));
        let cells = |row: &OfferedRow| {
            let description =
                row.description.as_deref().unwrap_or_default().split_whitespace().join(" ");
            vec![Line::from("  ").plain(&row.name), Line::new().dim(description)]
        };
        lines.extend(Line::table(rows.iter().map(cells).collect()).into_iter().map(Line::brief));
    }
    lines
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
        ("left out", row.left_out.join(", ")),
        ("except", row.spared.iter().join(", ")),
        ("requires", edges(&row.node.requires)),
        ("required by", edges(&row.node.required_by)),
    ];
    let facts = facts.map(|(key, value)| (key.to_owned(), value)).into_iter().chain(
        row.capabilities.iter().flat_map(|capability| {
            let phrases = capabilities::phrases(capability.kind, &capability.what).into_iter();
            phrases.map(|phrase| (capability.kind.to_string(), phrase))
        }),
    );
    let facts = facts
        .filter(|(_, value)| !value.is_empty())
        .map(|(key, value)| vec![Line::from("  ").dim(key), value.into()]);
    let head = Line::new().bold(&row.node.name).plain(format!(" {}", row.node.version));
    let head = if row.node.kind == Kind::Plugin { head.dim(" (plugin)") } else { head };
    let description = row.description.iter().flat_map(|text| text.lines()).map(Line::from);
    let facts = Line::table(facts.collect()).into_iter().map(Line::exact);
    [head].into_iter().chain(description).chain(facts).collect()
}
