//! A file for each command: its arguments, its questions, and how its report reads.

mod add;
mod audit;
mod cache;
mod check;
mod completions;
mod diff;
mod doctor;
mod exec;
mod headers;
pub mod help;
mod hook;
mod import;
mod info;
mod init;
mod list;
mod lock;
mod man;
mod matching;
mod new;
mod outdated;
mod pack;
mod patch;
mod prompt;
mod remove;
mod review;
mod run;
mod sbom;
mod search;
mod serve;
mod switch;
mod sync;
mod tree;
mod update;
mod validate;

#[cfg(test)]
pub use cache::CacheReport;

use super::args::Global;
use super::{Exit, Ui};
use crate::model::Result;
use crate::ops::install::switch::Switch;

/// A package manager for AI agent skills
#[derive(clap::Parser)]
#[command(
    name = "skillpm",
    bin_name = "skillpm",
    version,
    max_term_width = 80,
    arg_required_else_help = true
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

/// Each command's line in `--help` is the doc comment of its arguments.
#[derive(clap::Subcommand)]
pub enum Command {
    Init(init::Args),
    Doctor(doctor::Args),
    Import(import::Args),
    Hook(hook::Args),
    Add(add::Args),
    #[command(visible_alias = "rm", alias = "uninstall")]
    Remove(remove::Args),
    #[command(visible_alias = "install")]
    Sync(sync::Args),
    Lock(lock::Args),
    /// Switch skills or groups on, for you alone
    Enable(switch::Args),
    /// Switch skills or groups off, for you alone
    Disable(switch::Args),
    Outdated(outdated::Args),
    Update(update::Args),
    Diff(diff::Args),
    Patch(patch::Args),
    Tree(tree::Args),
    Info(info::Args),
    Audit(audit::Args),
    Review(review::Args),
    Sbom(sbom::Args),
    #[command(visible_alias = "ls")]
    List(list::Args),
    Search(search::Args),
    Check(check::Args),
    Prompt(prompt::Args),
    Match(matching::Args),
    Serve(serve::Args),
    Run(run::Args),
    New(new::Args),
    Validate(validate::Args),
    Pack(pack::Args),
    Exec(exec::Args),
    #[command(hide = true)]
    Headers(headers::Args),
    Cache(cache::Args),
    Completions(completions::Args),
    #[command(hide = true)]
    Man(man::Args),
}

impl Command {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        match self {
            Self::Init(args) => args.run(global, ui),
            Self::Doctor(args) => args.run(global, ui),
            Self::Import(args) => args.run(global, ui),
            Self::Hook(args) => args.run(global, ui),
            Self::Add(args) => args.run(global, ui),
            Self::Remove(args) => args.run(global, ui),
            Self::Sync(args) => args.run(global, ui),
            Self::Lock(args) => args.run(global, ui),
            Self::Enable(args) => args.run(Switch::On, global, ui),
            Self::Disable(args) => args.run(Switch::Off, global, ui),
            Self::Outdated(args) => args.run(global, ui),
            Self::Update(args) => args.run(global, ui),
            Self::Diff(args) => args.run(global, ui),
            Self::Patch(args) => args.run(global, ui),
            Self::Tree(args) => args.run(global, ui),
            Self::Info(args) => args.run(global, ui),
            Self::Audit(args) => args.run(global, ui),
            Self::Review(args) => args.run(global, ui),
            Self::Sbom(args) => args.run(global, ui),
            Self::List(args) => args.run(global, ui),
            Self::Search(args) => args.run(global, ui),
            Self::Check(args) => args.run(global, ui),
            Self::Prompt(args) => args.run(global, ui),
            Self::Match(args) => args.run(global, ui),
            Self::Serve(args) => args.run(global, ui),
            Self::Run(args) => args.run(global, ui),
            Self::New(args) => args.run(global, ui),
            Self::Validate(args) => args.run(global, ui),
            Self::Pack(args) => args.run(global, ui),
            Self::Exec(args) => args.run(global, ui),
            Self::Headers(args) => args.run(global, ui),
            Self::Man(args) => args.run(global),
            Self::Cache(args) => args.run(ui),
            Self::Completions(args) => args.run(ui),
        }
    }
}
