//! `skillpm serve`.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::list::HostArg;
use super::run::{json_object, wind_up};
use crate::cli::args::Global;
use crate::cli::{Exit, Ui};
use crate::host::Folder;
use crate::model::Result;
use crate::ops::Access;
use crate::ops::agent::run;
use crate::serve;
use crate::sys::{env, signal};

/// Give skills to any MCP client, over stdio
#[derive(clap::Args)]
pub struct Args {
    /// Let the agent save new skills, and raise their confidence
    #[arg(long)]
    allow_write: bool,
    /// Offer this skill's handler scripts as tools
    #[arg(long, value_name = "SKILL")]
    allow_scripts: Vec<String>,
    /// The settings that the handlers are given
    #[arg(long, value_name = "JSON", default_value = "{}", requires = "allow_scripts")]
    config: String,
    /// Offer the skills on demand, through a search and with no list
    #[arg(long, conflicts_with_all = ["allow_write", "allow_scripts", "host"])]
    on_demand: bool,
    #[command(flatten)]
    roots: HostArg,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        if self.on_demand {
            let folder = Folder::on_demand(&global.context(ui)?.project)?.path;
            let ending = signal::until_stopped(serve::on_demand(folder))?;
            return wind_up(ending, &[], ui).map(|()| Exit::Done);
        }
        let (folders, cwd) = (self.roots.folders(global, ui)?, global.cwd()?);
        let config = json_object("--config", &self.config)?;
        let allowed = BTreeSet::from_iter(&self.allow_scripts).into_iter();
        let sessions = allowed
            .map(|name| run::session(&folders, name, &config, &cwd))
            .collect::<Result<_>>()?;
        let access = if self.allow_write { Access::Write } else { Access::Read };
        let tools = Arc::new(run::tools(&folders, access, sessions)?);
        ui.flush_warnings();
        if env::is_interactive() {
            ui.status("Waiting for an MCP client on stdin; Ctrl-C stops it");
        }
        let ending = signal::until_stopped(serve::serve(Arc::clone(&tools)))?;
        wind_up(ending, &tools.sessions, ui).map(|()| Exit::Done)
    }
}
