//! `skillpm audit`.

use console::Style;

use crate::audit::{ACCEPTED, Finding};
use crate::cli::args::Global;
use crate::cli::capabilities::phrases;
use crate::cli::line::Line;
use crate::cli::{Exit, Ui, sarif};
use crate::model::{CapabilityKind, Notice, Result, count, list};
use crate::ops::inspect::audit::{self, AuditReport, AuditRow, Depth};
use crate::ops::{SkillState, Workspace, tally};

/// List what each skill can do, and what in it a reviewer should look at
#[derive(clap::Args)]
pub struct Args {
    /// Audit only these skills
    #[arg(value_name = "SKILL")]
    skills: Vec<String>,
    /// Also ask each source whether it has what the lock says, on the requested ref
    #[arg(long)]
    upstream: bool,
    /// Only prove the lock against the sources, and look for nothing in the files
    #[arg(long)]
    upstream_only: bool,
    /// Print SARIF, for a code-scanning service
    #[arg(long, conflicts_with = "json")]
    sarif: bool,
    /// Record this skill's present findings in skills.audit.toml, so that only new ones count
    #[arg(long, value_name = "SKILL", requires = "reason")]
    #[arg(conflicts_with_all = ["skills", "upstream", "upstream_only"])]
    accept: Option<String>,
    /// With --accept: why the findings are harmless
    #[arg(long, value_name = "TEXT", requires = "accept")]
    reason: Option<String>,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let depth = match (self.upstream_only, self.upstream) {
            (true, _) => Depth::UpstreamOnly,
            (_, true) => Depth::Upstream,
            _ => Depth::Files,
        };
        let context = global.context(ui)?;
        let open = if self.accept.is_some() { Workspace::edit } else { Workspace::read };
        let workspace = open(&context)?;
        let report = match self.accept.zip(self.reason) {
            Some((name, reason)) => audit::accept(&workspace, &name, &reason)?,
            None => audit::audit(&workspace, &self.skills, depth)?,
        };
        if self.sarif {
            ui.json(&sarif::audit(&report, &workspace));
        } else {
            ui.report(&report, lines);
        }
        let (serious, warnings): (Vec<_>, Vec<_>) =
            report.all_findings().partition(|(_, finding)| finding.is_serious());
        let read = report.skills.iter().filter(|row| row.unchecked.is_none());
        ui.status(format!(
            "Audited {}: {}, {}",
            tally(read),
            count(serious.len(), "serious finding"),
            count(warnings.len(), "warning")
        ));
        let accepted = report.skills.iter().map(|row| row.accepted.len()).sum();
        if accepted > 0 {
            ui.status(format!("{ACCEPTED} accepts {}", count(accepted, "other finding")));
        }
        let mut exit = Exit::no_if(!serious.is_empty());
        for row in report.skills.iter() {
            let Some(why) = &row.unchecked else { continue };
            let message = format!("could not check `{}`: {}", row.name, why.message);
            ui.error(&Notice { message, ..why.clone() });
            exit = Exit::Failed;
        }
        Ok(exit)
    }
}

fn lines(report: &AuditReport) -> Vec<Line> {
    let mut lines = Vec::from_iter(report.skills.iter().flat_map(skill));
    if !report.findings.is_empty() {
        lines.push(Line::new().bold("The project's own servers"));
        lines.extend(Line::table(report.findings.iter().map(|it| finding("", it)).collect()));
    }
    lines
}

fn skill(row: &AuditRow) -> Vec<Line> {
    let head = Line::new().bold(&row.name);
    let head = match (&row.version, row.state) {
        (Some(version), _) => head.plain(format!(" {version}")),
        (None, SkillState::Unmanaged) => head.dim(format!(" (your own, in {})", row.path)),
        (None, _) => head.dim(format!(" (the copy in {}, which is not as locked)", row.path)),
    };
    let head = if row.proven { head.dim(" (proven upstream)") } else { head };
    let (scripts, others): (Vec<_>, Vec<_>) =
        row.capabilities.iter().partition(|it| it.kind == CapabilityKind::Script);
    let scripts = (!scripts.is_empty())
        .then(|| ("scripts".to_owned(), list(scripts.iter().map(|s| &s.what))));
    let facts = others.iter().flat_map(|it| {
        phrases(it.kind, &it.what).into_iter().map(|phrase| (it.kind.to_string(), phrase))
    });
    let facts = facts.chain(scripts).map(|(kind, what)| {
        let text = Line::from(what);
        vec![Line::from("  ").dim(&kind), if kind == "scripts" { text } else { text.exact() }]
    });
    let findings = row.findings.iter().map(|it| finding(&row.path, it));
    [head].into_iter().chain(Line::table(facts.chain(findings).collect())).collect()
}

pub(super) fn finding(folder: &str, it: &Finding) -> Vec<Line> {
    let (style, word) = match it.is_serious() {
        true => (Style::new().red().bold(), "serious"),
        false => (Style::new().yellow(), "warning"),
    };
    let what = Line::from(format!("{}:{}: {}", it.path(folder), it.line, it.message));
    vec![Line::from("  ").styled(style, word), what.dim(format!(" [{}]", it.rule.id()))]
}
