//! `skillpm list`.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::agent::Summary;
use crate::cli::args::Global;
use crate::cli::line::Line;
use crate::cli::ui::Detail;
use crate::cli::{Exit, Ui, hosts};
use crate::model::{FolderGlob, Result, SkillName, count, list};
use crate::ops::SkillFolders;
use crate::ops::inspect::list::{self, FileRow, ListReport, ListRow, PluginRow, Shadows};
use crate::skill::SkillType;

/// Show what is installed, its state and the variables that it needs
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    roots: HostArg,
}

#[derive(clap::Args)]
pub struct HostArg {
    /// Use every folder that this host loads skills from, in its order
    #[arg(long, value_name = "ID")]
    host: Option<String>,
}

impl HostArg {
    pub(super) fn folders(&self, global: &Global, ui: &Ui) -> Result<SkillFolders> {
        SkillFolders::open(global.context(ui)?, self.host.as_deref())
    }
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let folders = self.roots.folders(global, ui)?.with_on_demand();
        let shadows = if self.roots.host.is_some() { Shadows::All } else { Shadows::Differing };
        let report = list::installed(&folders, shadows, &global.cwd()?)?;
        if let Some(member) = &report.member {
            ui.status(format!("An agent that is started in `{member}` gets these:"));
        }
        ui.report(&report, |report| {
            let mut lines = table(report, self.roots.host.is_some(), ui.detail);
            if lines.is_empty()
                && folders.requirements.as_ref().is_some_and(|it| !it.skills.is_empty())
            {
                let advice = "Run `skillpm sync` to install the skills that skills.toml declares.";
                lines.push(ui.invocation().spell(advice).into());
            } else if lines.is_empty() {
                let advice = "No skills are installed. Find one with `skillpm search WORDS`, \
                              and install it with `skillpm add NAME`.";
                lines.push(ui.invocation().spell(advice).into());
            }
            let shadowed = report
                .shadowed
                .iter()
                .map(|row| format!("`{}` is shadowed by `{}`", row.path, row.by));
            lines.extend(shadowed.map(|text| Line::new().dim(text)));
            lines
        });
        report.budget.iter().for_each(|row| hosts::show_budget(row, ui));
        Ok(Exit::Done)
    }
}

/// A line for each entry, and under each the lines that belong to it. A host has many folders, so
/// `has_host` adds the one that each skill is in.
fn table(report: &ListReport, has_host: bool, detail: Detail) -> Vec<Line> {
    let skills = report.skills.iter().filter(|row| row.plugin.is_none());
    let skills = skills.map(|row| skill_row(row, has_host, detail));
    let plugins =
        report.plugins.iter().map(|row| plugin_row(row, &report.skills, has_host, detail));
    let (mut rows, mut below): (Vec<_>, Vec<_>) =
        skills.chain(plugins).chain(report.files.iter().map(file_row)).unzip();
    if rows.is_empty() {
        return Vec::new();
    }
    rows.insert(
        0,
        ["Name", "Version", "Type", "State", "Source"].map(|title| Line::new().dim(title)).into(),
    );
    below.insert(0, Vec::new());
    Line::table(rows)
        .into_iter()
        .zip(below)
        .flat_map(|(line, below)| [line].into_iter().chain(below))
        .collect()
}

fn source(source: Option<&str>, baseline: Option<&str>, within: &BTreeSet<FolderGlob>) -> Line {
    let baseline = baseline.map(|baseline| format!(", by the baseline {baseline}"));
    let within = (!within.is_empty()).then(|| format!(", within {}", list(within)));
    Line::from(source.unwrap_or("-")).dim(baseline.into_iter().chain(within).join(""))
}

fn file_row(row: &FileRow) -> (Vec<Line>, Vec<Line>) {
    let cells = vec![
        Line::from("📄 ").bold(&row.name),
        row.version.as_deref().unwrap_or("-").into(),
        row.kind.to_string().into(),
        row.state.to_string().into(),
        source(Some(&row.source), row.baseline.as_deref(), &row.within),
    ];
    (cells, Vec::new())
}

fn skill_row(row: &ListRow, has_host: bool, detail: Detail) -> (Vec<Line>, Vec<Line>) {
    let skill = &row.summary;
    let mut notes =
        Vec::from_iter(row.error.iter().map(|_| "broken: it cannot be loaded".to_owned()));
    notes.extend(
        has_host
            .then(|| format!("in {}{}", row.path, if row.read_only { ", read-only" } else { "" })),
    );
    let state = |is_set| if is_set { "configured" } else { "missing" };
    notes.extend(
        row.env.iter().map(|variable| format!("{}: {}", variable.name, state(variable.configured))),
    );
    if detail == Detail::Full && !skill.categories.is_empty() {
        notes.push(format!("categories: {}", list(&skill.categories)));
    }
    let below = (!notes.is_empty()).then(|| Line::from("     ").plain(notes.join(", ")));
    let description = skill.description.as_deref().unwrap_or_default();
    let cells = vec![
        Line::from(icon(skill)).bold(&skill.name),
        skill.version.as_deref().unwrap_or("-").into(),
        kind(skill, row.scripts).into(),
        row.state.to_string().into(),
        source(row.source.as_deref(), row.baseline.as_deref(), &row.within),
        Line::new().dim(description.split_whitespace().join(" ")).brief(),
    ];
    (cells, Vec::from_iter(below))
}

fn plugin_row(
    row: &PluginRow,
    skills: &[ListRow],
    has_host: bool,
    detail: Detail,
) -> (Vec<Line>, Vec<Line>) {
    let cells = vec![
        Line::from("📦 ").bold(&row.name),
        (&row.version).into(),
        "plugin".into(),
        row.state.to_string().into(),
        source(Some(&row.source), row.baseline.as_deref(), &row.within),
    ];
    let names =
        |names: &BTreeSet<SkillName>| names.iter().map(ToString::to_string).collect::<Vec<_>>();
    let as_loaded = skills.iter().filter(|skill| skill.plugin.as_ref() == Some(&row.name));
    let as_loaded = as_loaded.map(|skill| skill.summary.name.clone()).collect();
    let parts = [
        ("skill", if has_host { as_loaded } else { names(&row.provides.skills) }),
        ("agent", names(&row.provides.agents)),
        ("command", names(&row.provides.commands)),
        ("hook", row.hooks.clone()),
        ("server", row.servers.clone()),
    ];
    let parts = parts.into_iter().filter(|(_, names)| !names.is_empty());
    let mut below: Vec<_> = parts
        .map(|(noun, names)| format!("{}: {}", count(names.len(), noun), detail.list(8, &names)))
        .collect();
    below.extend(
        (!row.off.is_empty()).then(|| format!("switched off for you: {}", row.off.join(", "))),
    );
    below.extend(
        (!row.lacks.is_empty())
            .then(|| format!("this host goes without its {}", row.lacks.join(", "))),
    );
    (cells, below.iter().map(|text| Line::from("     ").plain(text)).collect())
}

fn icon(skill: &Summary) -> &'static str {
    match skill.kind {
        SkillType::Mcp => "🔌 ",
        SkillType::Script => "📜 ",
        SkillType::Hybrid => "🔀 ",
        SkillType::Prompt => "💡 ",
    }
}

/// The type says how skillpm would run a skill, and most that have scripts leave that to the agent.
fn kind(skill: &Summary, scripts: usize) -> String {
    if scripts > 0 && matches!(skill.kind, SkillType::Prompt | SkillType::Mcp) {
        return format!("{}, with {}", skill.kind, count(scripts, "script"));
    }
    skill.kind.to_string()
}

/// A skill's heading, with `note` at its end, and what it says of itself.
pub(super) fn describe(skill: &Summary, scripts: usize, note: &str) -> Vec<Line> {
    let version = skill.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
    let head = Line::from(icon(skill)).bold(&skill.name);
    let head = head.plain(format!("{version} ({})  ", kind(skill, scripts))).dim(note);
    let description = skill
        .description
        .iter()
        .map(|text| Line::from("   ").plain(text.split_whitespace().join(" ")).brief());
    let categories = skill
        .categories
        .first()
        .map(|_| Line::new().dim(format!("   categories: {}", list(&skill.categories))));
    [head].into_iter().chain(description).chain(categories).collect()
}
