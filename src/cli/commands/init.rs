//! `skillpm init`.

use crate::cli::args::Global;
use crate::cli::line::Line;
use crate::cli::{Exit, Ui};
use crate::model::{Result, list};
use crate::ops::init;

/// Write a manifest, for the hosts found in the project
#[derive(clap::Args)]
pub struct Args {
    /// Install for this host, instead of those that are found
    #[arg(long = "host", value_name = "ID", value_delimiter = ',')]
    hosts: Vec<String>,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let context = global.context_here(ui)?;
        let report = init::init(&context.project, &self.hosts)?;
        ui.report(&report, |it| {
            vec![Line::from(format!("Wrote {} for {}", it.manifest, list(&it.hosts)))]
        });
        ui.status(format!("Add a skill with {}", context.project.command("add SOURCE")));
        Ok(Exit::Done)
    }
}
