//! `skillpm completions`.

use crate::cli::{Exit, Ui, help};
use crate::model::Result;

/// Print a completion script for a shell
#[derive(clap::Args)]
pub struct Args {
    /// The shell to complete in
    shell: clap_complete::Shell,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut help::command(), "skillpm", &mut script);
        ui.text(&String::from_utf8_lossy(&script));
        Ok(Exit::Done)
    }
}
