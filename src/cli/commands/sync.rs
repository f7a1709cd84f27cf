//! `skillpm sync`.

use crate::cli::args::Global;
use crate::cli::{Exit, Ui, changes, hosts};
use crate::model::{GroupName, Result};
use crate::ops::change::held::Trigger;
use crate::ops::{Change, ChangeOptions, Extent, Workspace};
use crate::resolve::Intent;
use crate::sync::GroupFlags;

/// Make the project match the lock, locking whatever is new
#[derive(clap::Args)]
pub struct Args {
    /// Sync only these skills, and what they require
    #[arg(value_name = "SKILL")]
    skills: Vec<String>,
    /// Install this group too, until the next sync
    #[arg(long = "group", value_name = "GROUP")]
    groups: Vec<GroupName>,
    /// Install every group, until the next sync
    #[arg(long)]
    all_groups: bool,
    /// Leave out the manifest's `default-groups`, until the next sync
    #[arg(long)]
    no_default_groups: bool,
    /// Also install the packages of servers and scripts, which otherwise waits for their first start
    #[arg(long, conflicts_with_all = ["check", "dry_run"])]
    servers: bool,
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
    /// Whoever asks for a check, a preview or force wants every file read.
    pub fn trusts_index(&self) -> bool {
        !self.check && !self.dry_run && !self.force && !self.servers
    }

    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let writes = !self.check && !self.dry_run;
        let open = if writes { Workspace::edit } else { Workspace::read };
        let workspace = open(&global.context(ui)?)?;
        let options = ChangeOptions {
            intent: if self.locked || self.check { Intent::Frozen } else { Intent::Complete },
            extent: if self.check { Extent::Offline } else { Extent::Everything },
            only: self.skills,
            trigger: Trigger::Sync,
            groups: GroupFlags {
                more: self.groups,
                all: self.all_groups,
                no_defaults: self.no_default_groups,
            },
            ..ChangeOptions::forcing(changes::force(self.force))
        };
        let mut change = Change::new(workspace, options)?;
        let mut report = if writes { changes::apply(&mut change, ui)? } else { change.preview() };
        if self.check {
            report.problems.extend(change.unmanaged()?);
        }
        if self.servers {
            report.problems.extend(change.build_environments());
        }
        let exit = changes::conclude(&report, ui);
        hosts::warn_if_unread(&change.workspace, &report, ui);
        Ok(if self.check && report.changes_anything() { Exit::No } else { exit })
    }
}
