//! `skillpm sbom`.

use crate::cli::args::Global;
use crate::cli::{Exit, Ui};
use crate::model::Result;
use crate::ops::Workspace;
use crate::ops::inspect::sbom::sbom;

/// Print the lock as a CycloneDX bill of materials
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        ui.json(&sbom(&Workspace::read_shared(&global.context(ui)?)?)?);
        Ok(Exit::Done)
    }
}
