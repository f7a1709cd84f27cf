//! `skillpm remove`.

use crate::cli::args::Global;
use crate::cli::line::Line;
use crate::cli::{Exit, Ui, changes, whereabouts};
use crate::model::{Error, Notice, Result};
use crate::ops::Workspace;
use crate::ops::install::remove;

/// Take skills out of the manifest, the lock and the project
#[derive(clap::Args)]
pub struct Args {
    /// The skills to remove
    #[arg(value_name = "SKILL", required = true)]
    skills: Vec<String>,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let workspace = Workspace::edit(&global.context(ui)?)?;
        whereabouts::name_manifest(workspace.project(), &global.cwd()?, ui);
        let left = remove::own_files(&workspace, &self.skills);
        let mut change = remove::prepare(workspace, &self.skills)?;
        mind_squads(&remove::squads_that_use(&change)?, ui)?;
        let exit = changes::conclude(&changes::apply(&mut change, ui)?, ui);
        left.iter().for_each(|path| ui.status(format!("`{path}` is yours, and stays")));
        Ok(exit)
    }
}

/// A squad that lists a skill will not run without it, so that takes the user's word.
fn mind_squads(uses: &[String], ui: &Ui) -> Result<()> {
    if uses.is_empty() || ui.goes_ahead {
        uses.iter()
            .for_each(|line| ui.warn(Notice::new(line).hint("take it out of their `skills`")));
        return Ok(());
    }
    if !ui.asks() {
        let error = Error::no("squads would lose a skill, so nothing was removed").details(uses);
        return Err(error.hint("pass `--yes` to remove it anyway; no squad is edited"));
    }
    ui.show(uses.iter().map(Line::from));
    ui.insist("Remove anyway?", false)
}
