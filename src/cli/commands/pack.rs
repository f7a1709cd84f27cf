//! `skillpm pack`.

use std::path::PathBuf;

use crate::cli::args::Global;
use crate::cli::line::Line;
use crate::cli::{Exit, Ui, changes};
use crate::model::{Result, count};
use crate::ops::SkillFolders;
use crate::ops::author::pack;

/// Export a skill as a reproducible zip
#[derive(clap::Args)]
pub struct Args {
    /// An installed skill's name, or a path
    skill: String,
    /// Where to write it [default: NAME.zip]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace a zip that `pack` did not write
    #[arg(long)]
    force: bool,
    /// Pack it even if a file holds what looks like a secret
    #[arg(long)]
    allow_secrets: bool,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let (folders, force) =
            (SkillFolders::open(global.context(ui)?, None)?, changes::force(self.force));
        let secrets = changes::secrets(self.allow_secrets);
        let report = pack::pack(
            &folders,
            &global.cwd()?,
            &self.skill,
            self.output.as_deref(),
            force,
            secrets,
        )?;
        ui.report(&report, |it| {
            vec![Line::from(format!("Packed {} into {}", count(it.files.len(), "file"), it.path))]
        });
        Ok(Exit::Done)
    }
}
