//! `skillpm new`.

use clap::builder::ArgPredicate;

use crate::author::scaffold::Blueprint;
use crate::cli::args::{Global, one_of};
use crate::cli::line::Line;
use crate::cli::{Exit, Ui, changes};
use crate::model::{Result, SkillName};
use crate::ops::SkillFolders;
use crate::ops::author::new;
use crate::skill::{Runtime, SkillType};

/// Start a skill of your own
#[derive(clap::Args)]
pub struct Args {
    /// Lower-case letters, digits and single hyphens
    name: SkillName,
    /// What it does, and when an agent should use it
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    /// How it does its work; `script` if `--runtime` is given
    #[arg(
        long = "type",
        value_name = "TYPE",
        default_value = "prompt",
        default_value_if("runtime", ArgPredicate::IsPresent, "script")
    )]
    #[arg(value_parser = one_of(&KINDS))]
    kind: SkillType,
    /// The language of its script
    #[arg(long, default_value = "node", value_parser = one_of(&RUNTIMES))]
    runtime: Runtime,
    /// Add a scripts/ folder
    #[arg(long)]
    scripts: bool,
    /// Add a references/ folder
    #[arg(long)]
    references: bool,
    /// Add an assets/ folder
    #[arg(long)]
    assets: bool,
}

const KINDS: [(&str, SkillType); 4] = [
    ("prompt", SkillType::Prompt),
    ("script", SkillType::Script),
    ("mcp", SkillType::Mcp),
    ("hybrid", SkillType::Hybrid),
];
const RUNTIMES: [(&str, Runtime); 3] =
    [("node", Runtime::Node), ("python", Runtime::Python), ("bash", Runtime::Bash)];

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let Self { name, description, kind, runtime, scripts, references, assets } = self;
        let folders = [("scripts", scripts), ("references", references), ("assets", assets)];
        let folders = folders
            .into_iter()
            .filter_map(|(folder, is_wanted)| is_wanted.then_some(folder))
            .collect();
        let blueprint = Blueprint { name, description, kind, runtime, folders };
        let report = new::create(
            &SkillFolders::open(global.context(ui)?, None)?,
            &blueprint.name,
            &blueprint.files()?,
        )?;
        ui.report(&report, |it| {
            it.files.iter().map(|file| Line::from(format!("Wrote {}/{file}", it.path))).collect()
        });
        Ok(report.change.map_or(Exit::Done, |change| changes::problems(&change, ui)))
    }
}
