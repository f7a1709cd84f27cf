//! `skillpm sync`.

use crate::cli::args::Global;
use crate::cli::{Exit, Ui, changes};
use crate::model::{Error, Result};
use crate::ops::{SyncOptions, Workspace};
use crate::resolve::Intent;
use crate::sync::Reach;

/// Make the project match the lock, locking whatever is new
#[derive(clap::Args)]
pub struct Args {
    /// Sync only these skills, and what they require
    #[arg(value_name = "SKILL")]
    skills: Vec<String>,
    /// Fail rather than change the lock
    #[arg(long, visible_alias = "frozen")]
    locked: bool,
    /// Write nothing, use no network, and exit 1 if anything would change
    #[arg(long, conflicts_with = "dry_run")]
    check: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Move whatever is in the way to the trash
    #[arg(long)]
    force: bool,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let writes = !self.check && !self.dry_run;
        let open = if writes { Workspace::edit } else { Workspace::read };
        let workspace = open(&global.context(ui)?)?;
        let resolution = workspace.resolve(if self.locked || self.check {
            Intent::Frozen
        } else {
            Intent::Complete
        })?;
        let named = self
            .skills
            .iter()
            .map(|name| resolution.lock.named(name).map(|entry| entry.name.clone()));
        let add = || format!("to add a skill, use {}", workspace.project().command("add SOURCE"));
        let hint = |error: Error| {
            let known = error.notice().hint.clone().unwrap_or_default();
            error.hint(format!("{known}{} {}", if known.ends_with('?') { "" } else { ";" }, add()))
        };
        let options = SyncOptions {
            only: (!self.skills.is_empty()).then(|| named.collect()).transpose().map_err(hint)?,
            force: changes::force(self.force),
            reach: if self.check { Reach::Local } else { Reach::Fetch },
        };
        let mut change = workspace.plan(resolution, options)?;
        let report = if writes { changes::apply(&mut change, ui)? } else { change.preview() };
        let exit = changes::conclude(&report, ui);
        Ok(if self.check && report.changes_anything() { Exit::No } else { exit })
    }
}
