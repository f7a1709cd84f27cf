//! `skillpm update`.

use crate::cli::args::Global;
use crate::cli::{Exit, Ui, changes, markdown};
use crate::model::Result;
use crate::ops::Workspace;
use crate::ops::install::update::{self, Caution, Ranges, UpdateOptions};

/// Move pins to the newest that their ranges admit, and sync
#[derive(clap::Args)]
pub struct Args {
    /// Update only these entries or servers
    #[arg(value_name = "SKILL")]
    skills: Vec<String>,
    /// Also widen the ranges in the manifest to the newest versions
    #[arg(long)]
    latest: bool,
    /// Hold back each skill that gains a power, loses a limit or has a new serious finding
    #[arg(long)]
    safe: bool,
    /// Also give each entry that was renamed upstream its new name
    #[arg(long)]
    follow_renames: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Print Markdown, for the body of a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Move whatever is in the way to the trash
    #[arg(long)]
    force: bool,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let open = if self.dry_run { Workspace::read } else { Workspace::edit };
        let options = UpdateOptions {
            names: self.skills,
            ranges: if self.latest { Ranges::Widen } else { Ranges::Keep },
            caution: if self.safe { Caution::Safe } else { Caution::None },
            follows_renames: self.follow_renames,
            force: changes::force(self.force),
        };
        let mut update = update::prepare(open(&global.context(ui)?)?, &options)?;
        let report = if self.dry_run {
            let concerns = changes::show_concerns(&update.change, ui)?;
            update.change.preview().with(concerns)
        } else {
            let concerns = changes::approve(&update.change, ui)?;
            changes::apply_approved(&mut update.change, concerns, ui)?
        };
        let report = update.complete(report);
        if self.markdown {
            ui.text(&markdown::update(&report));
            return Ok(changes::problems(&report, ui));
        }
        Ok(changes::conclude(&report, ui))
    }
}
