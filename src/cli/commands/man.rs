//! `skillpm man`, for packagers.

use std::path::PathBuf;

use super::help;
use crate::cli::Exit;
use crate::cli::args::Global;
use crate::model::Result;
use crate::sys::fs;

const MORE: &str = "\
skillpm pins the skills that skills.toml declares into skills.lock, and makes each agent's skills \
folder and MCP settings match. Its record and its trash are in .skillpm.

The exit status is 0 when it is done, 1 when the answer is no (behind, a stale lock, an edit in the \
way, a failed check), and 2 when it could not be done.

SKILLPM_CACHE_DIR moves the cache. SKILLPM_STALL_TIMEOUT is how many seconds a transfer may be silent.
SKILLPM_FETCH=git leaves every request for a repository to your own git.
SKILLPM_PRIVATE_URLS lists downloads with their tokens or passwords, with spaces between.
SKILLPM_POLICY names a policy file that the project cannot edit, as --policy does.";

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
        clap_mangen::generate_to(help::command().after_long_help(MORE), dir)?;
        Ok(Exit::Done)
    }
}
