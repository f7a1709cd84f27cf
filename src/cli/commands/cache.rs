//! `skillpm cache`.

use schemars::JsonSchema;
use serde::Serialize;

use crate::cli::line::Line;
use crate::cli::{Exit, Ui};
use crate::model::{Result, count};
use crate::source::{Cache, Swept};

/// Show or clear the cache that all projects share
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print its path
    Dir,
    /// Remove what has not been used for 30 days, and what interrupted runs left
    Prune,
    /// Remove everything
    Clean,
}

#[derive(Serialize, JsonSchema)]
pub struct CacheReport {
    dir: String,
    removed: Option<Swept>,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let cache = Cache::locate()?;
        let removed = match self.action {
            Action::Dir => None,
            Action::Prune => Some(cache.prune(&*ui.progress())?),
            Action::Clean => Some(cache.clean(&*ui.progress())?),
        };
        ui.report(&CacheReport { dir: cache.root.display().to_string(), removed }, |report| {
            let words = |swept: &Swept| {
                format!(
                    "Removed {} ({})",
                    count(swept.entries, "item"),
                    indicatif::HumanBytes(swept.bytes)
                )
            };
            vec![Line::from(report.removed.as_ref().map_or(report.dir.clone(), words)).exact()]
        });
        Ok(Exit::Done)
    }
}
