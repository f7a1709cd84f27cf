//! `skillpm list`.

use crate::agent::Summary;
use crate::cli::args::Global;
use crate::cli::line::Line;
use crate::cli::{Exit, Ui, hosts};
use crate::model::{Result, count, list};
use crate::ops::SkillFolders;
use crate::ops::inspect::list::{self, ListRow, PluginRow, Shadows};
use crate::skill::SkillType;

/// Show the installed skills, their state and the variables they need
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
        let report = list::installed(&folders, shadows)?;
        ui.report(&report, |report| {
            let mut lines =
                Vec::from_iter(report.skills.iter().flat_map(|row| lines(row, shadows)));
            lines.extend(report.plugins.iter().flat_map(plugin_lines));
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

fn lines(row: &ListRow, shadows: Shadows) -> Vec<Line> {
    let mut place = row.state.to_string();
    place.extend(row.source.iter().map(|source| format!(", from {source}")));
    place.extend(row.plugin.iter().map(|plugin| format!(", in the plugin {plugin}")));
    place.extend(row.baseline.iter().map(|baseline| format!(", by the baseline {baseline}")));
    // A host has many roots, so which one a skill is in matters.
    if shadows == Shadows::All {
        place += &format!(", in {}{}", row.path, if row.read_only { ", read-only" } else { "" });
    }
    let mut lines = describe(&row.summary, row.scripts, &place);
    lines.extend(row.error.iter().map(|_| Line::from("   broken: it cannot be loaded")));
    let state = |is_set| if is_set { "configured" } else { "missing" };
    lines.extend(
        row.env.iter().map(|it| format!("   {}: {}", it.name, state(it.configured)).into()),
    );
    lines
}

fn plugin_lines(row: &PluginRow) -> Vec<Line> {
    let head = Line::from("📦 ").bold(&row.name).plain(format!(" {} (plugin)  ", row.version));
    let mut place = format!("{}, from {}", row.state, row.source);
    place.extend(row.baseline.iter().map(|baseline| format!(", by the baseline {baseline}")));
    let mut lines = vec![head.dim(place)];
    if !row.provides.is_empty() {
        lines.push(format!("   {}", row.provides).into());
    }
    if !row.lacks.is_empty() {
        lines.push(format!("   this host goes without its {}", row.lacks.join(", ")).into());
    }
    lines
}

/// A skill's heading, with `note` at its end, and what it says of itself.
pub(super) fn describe(skill: &Summary, scripts: usize, note: &str) -> Vec<Line> {
    let icon = match skill.kind {
        SkillType::Mcp => "🔌 ",
        SkillType::Script => "📜 ",
        SkillType::Hybrid => "🔀 ",
        SkillType::Prompt => "💡 ",
    };
    let version = skill.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
    // The type says how skillpm would run a skill, and most that have scripts leave that to the agent.
    let mut kind = skill.kind.to_string();
    if scripts > 0 && matches!(skill.kind, SkillType::Prompt | SkillType::Mcp) {
        kind += &format!(", with {}", count(scripts, "script"));
    }
    let head = Line::from(icon).bold(&skill.name).plain(format!("{version} ({kind})  ")).dim(note);
    let description = skill.description.iter().map(|text| {
        Line::from(format!("   {}", Vec::from_iter(text.split_whitespace()).join(" "))).brief()
    });
    let categories = skill
        .categories
        .first()
        .map(|_| Line::new().dim(format!("   categories: {}", list(&skill.categories))));
    [head].into_iter().chain(description).chain(categories).collect()
}
