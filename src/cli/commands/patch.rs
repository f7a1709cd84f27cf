//! `skillpm patch`.

use crate::cli::args::Global;
use crate::cli::line::Line;
use crate::cli::ui::Detail;
use crate::cli::{Exit, Ui, changes};
use crate::model::Result;
use crate::ops::Workspace;
use crate::ops::install::patch::{self, Outcome, PatchReport};

/// Record a skill's local edits as a patch, which survives updates
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("step").args(["merge", "resume", "abort"]))]
pub struct Args {
    /// The skill whose installed copy you edited
    skill: String,
    /// Merge its patch onto the newest version, leaving any conflicts in .skillpm/merge
    #[arg(long)]
    merge: bool,
    /// Finish a merge whose conflicts you have settled
    #[arg(long = "continue")]
    resume: bool,
    /// Give a merge up
    #[arg(long)]
    abort: bool,
    /// Write the patch even if an edit looks like a secret
    #[arg(long, conflicts_with_all = ["merge", "abort"])]
    allow_secrets: bool,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let (workspace, name) = (Workspace::edit(&global.context(ui)?)?, &self.skill);
        let secrets = changes::secrets(self.allow_secrets);
        let mut patching = if self.abort {
            let report = patch::abort_merge(&workspace, name)?;
            ui.report(&report, |report| changes::lines(&report.change, ui.detail));
            return Ok(Exit::Done);
        } else if self.merge {
            patch::merge_upstream(workspace, name)?
        } else if self.resume {
            patch::continue_merge(workspace, name, secrets)?
        } else {
            match patch::from_edits(workspace, name, secrets)? {
                Outcome::Ready(patching) => *patching,
                Outcome::NoEdits(report) => {
                    ui.report(&*report, |_| Vec::new());
                    ui.status(format!("`{name}` has no local edits"));
                    return Ok(Exit::Done);
                }
            }
        };
        changes::approve(&patching.change, ui)?;
        let change = changes::apply(&mut patching.change, ui)?;
        let report = patching.complete(change)?;
        ui.report(&report, lines);
        Ok(changes::problems(&report.change, ui))
    }
}

fn lines(report: &PatchReport) -> Vec<Line> {
    let head = match report.patch.as_ref().map(ToString::to_string).or(report.original.clone()) {
        Some(path) => format!("Wrote {path}"),
        None => format!("`{}` is as its source has it, so it has no patch now", report.name),
    };
    let files = report.files.iter().map(|file| Line::from(" ").sign(file.change).plain(&file.path));
    changes::lines(&report.change, Detail::Brief)
        .into_iter()
        .chain([head.into()])
        .chain(files)
        .collect()
}
