//! `skillpm lock`.

use crate::cli::args::Global;
use crate::cli::{Exit, Ui, changes};
use crate::model::Result;
use crate::ops::{Change, ChangeOptions, Extent, Workspace};
use crate::resolve::Intent;

/// Bring the lock into line with the manifest, and install nothing
#[derive(clap::Args)]
pub struct Args {
    /// Write nothing, use no network, and exit 1 if the lock does not fit
    #[arg(long)]
    check: bool,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let open = if self.check { Workspace::read } else { Workspace::edit };
        let mut workspace = open(&global.context(ui)?)?;
        if !self.check {
            workspace.upgrade_lock();
        }
        let intent = if self.check { Intent::Frozen } else { Intent::Complete };
        let options = ChangeOptions { intent, extent: Extent::Lock, ..ChangeOptions::default() };
        let mut change = Change::new(workspace, options)?;
        let report = if self.check { change.preview() } else { changes::apply(&mut change, ui)? };
        Ok(changes::conclude(&report, ui))
    }
}
