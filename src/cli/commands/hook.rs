//! `skillpm hook`.

use std::io::{self, Read};

use crate::cli::args::Global;
use crate::cli::line::Line;
use crate::cli::{Exit, Ui, changes};
use crate::host::Host;
use crate::model::{Error, Result, SkillName, list};
use crate::ops::agent::hook::HookCall;
use crate::ops::change::held::{Known, Trigger};
use crate::ops::install::hook::{self, HookReport};
use crate::ops::{Change, ChangeOptions, Context, Workspace};
use crate::resolve::Intent;

/// Have git sync after a checkout, a merge, a rebase and in a new worktree
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add a line to the repository's git hooks
    Install,
    /// Take that line out
    Remove,
    /// What the line runs: `sync --locked`, holding back what is new to the repository
    Run,
    /// What a host's entry runs: a plugin's hooks, with the input and the answer translated
    Call {
        /// The host that is calling
        host: String,
        plugin: SkillName,
        /// Which of the plugin's hooks
        digest: String,
    },
}

impl Args {
    pub fn trusts_index(&self) -> bool {
        matches!(self.action, Action::Run)
    }

    pub fn is_call(&self) -> bool {
        matches!(self.action, Action::Call { .. })
    }

    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let context = global.context(ui)?;
        match self.action {
            Action::Install => ui.report(&hook::install(&context)?, |report| {
                lines(report, "Added skillpm to", "The hooks run skillpm already")
            }),
            Action::Remove => ui.report(&hook::remove(&context.project)?, |report| {
                lines(report, "Took skillpm out of", "No hook has skillpm's line")
            }),
            Action::Run => return sync(&context, ui),
            Action::Call { host, plugin, digest } => {
                let lacks_hooks = || Error::new(format!("skillpm gives `{host}` no hooks"));
                let dialect = Host::find(&host)?.hooks.ok_or_else(lacks_hooks)?;
                let mut input = Vec::new();
                io::stdin().read_to_end(&mut input)?;
                let call = HookCall { dialect, plugin: &plugin, digest: &digest };
                ui.text(&format!("{}\n", call.answer(&context, &global.cwd()?, &input)));
            }
        }
        Ok(Exit::Done)
    }
}

fn lines(report: &HookReport, done: &str, nothing: &str) -> Vec<Line> {
    let mut lines =
        Vec::from_iter(report.changed.iter().map(|file| Line::from(format!("{done} {file}"))));
    if !report.left_to_you.is_empty() {
        lines.push(
            format!("Have these hooks run the line below: {}", list(&report.left_to_you)).into(),
        );
        lines.push(Line::from(&report.line).exact());
    }
    if lines.is_empty() {
        lines.push(nothing.into());
    }
    lines
}

/// Asks nothing, since git may have been started by a program.
fn sync(context: &Context, ui: &Ui) -> Result<Exit> {
    if !context.project.has_manifest() {
        return Err(Workspace::no_manifest(&context.project));
    }
    let options =
        ChangeOptions { intent: Intent::Frozen, trigger: Trigger::Git, ..ChangeOptions::default() };
    let context =
        Context { client_files: Known::client_files(&context.project), ..context.clone() };
    let mut change = Change::new(Workspace::edit_as_locked(&context)?, options)?;
    let report = change.apply()?;
    Ok(changes::conclude(&report, ui))
}
