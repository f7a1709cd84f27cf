//! `skillpm man`, for packagers.

use std::path::PathBuf;

use crate::cli::args::Global;
use crate::cli::{Exit, help};
use crate::model::Result;
use crate::sys::fs;

/// Write a man page for each command
#[derive(clap::Args)]
pub struct Args {
    /// The folder to write them in
    dir: PathBuf,
}

impl Args {
    pub(super) fn run(self, global: &Global) -> Result<Exit> {
        let dir = global.cwd()?.join(self.dir);
        fs::create_dirs(&dir)?;
        clap_mangen::generate_to(help::command(), dir)?;
        Ok(Exit::Done)
    }
}
