//! `skillpm remove`.

use crate::cli::args::Global;
use crate::cli::{Exit, Ui, changes};
use crate::model::Result;
use crate::ops::{Workspace, remove};

/// Take skills out of the manifest, the lock and the project
#[derive(clap::Args)]
pub struct Args {
    /// The skills to remove
    #[arg(value_name = "SKILL", required = true)]
    skills: Vec<String>,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let mut change = remove::prepare(Workspace::edit(&global.context(ui)?)?, &self.skills)?;
        Ok(changes::conclude(&changes::apply(&mut change, ui)?, ui))
    }
}
