//! `skillpm prompt`.

use std::path::PathBuf;

use super::list::HostArg;
use crate::cli::args::Global;
use crate::cli::{Exit, Ui};
use crate::model::Result;
use crate::ops::agent::prompt;

/// Print skills' instructions, or their index, for a model
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").args(["skills", "agent", "index"]).required(true))]
pub struct Args {
    /// Print these skills' instructions
    #[arg(value_name = "SKILL")]
    skills: Vec<String>,
    /// Print this agent's file, and then its skills
    #[arg(long, value_name = "FILE")]
    agent: Option<PathBuf>,
    /// Print every skill's name, description and location, as XML
    #[arg(long)]
    index: bool,
    #[command(flatten)]
    roots: HostArg,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let folders = self.roots.folders(global, ui)?;
        let report = match self.agent {
            Some(file) => prompt::agent(&folders, &global.cwd()?.join(file))?,
            None if self.index => prompt::index(&folders),
            None => prompt::named(&folders, &self.skills),
        };
        if ui.is_json {
            ui.json(&report)
        } else {
            ui.text(&report.text)
        }
        Ok(Exit::Done)
    }
}
