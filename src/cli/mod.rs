//! Arguments, questions, rendering and exit codes. This is the only code that prints.

mod args;
mod changes;
mod commands;
#[cfg(test)]
mod generated;
mod help;
mod line;
mod markdown;
mod sarif;
mod terminal;
mod ui;

use std::process::ExitCode;

use args::Cli;
use clap::{FromArgMatches, Parser};
use ui::Ui;

use crate::model::ErrorKind;

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Done = 0,
    /// It ran, and the answer is no.
    No = 1,
    /// It could not do what was asked.
    Failed = 2,
}

impl Exit {
    fn no_if(is_no: bool) -> Self {
        if is_no { Self::No } else { Self::Done }
    }
}

/// Runs the `skillpm` command with this process's arguments.
pub fn run() -> ExitCode {
    // The help text is put together only when the arguments call for it.
    let with_help = |_| Cli::from_arg_matches(&help::command().get_matches());
    let cli = Cli::try_parse().or_else(with_help).unwrap_or_else(|error| error.exit());
    let ui = Ui::new(&cli.global);
    let exit = cli.command.run(&cli.global, &ui).unwrap_or_else(|error| {
        ui.fail(error.notice());
        if error.kind() == ErrorKind::No { Exit::No } else { Exit::Failed }
    });
    ExitCode::from(ui.finish(exit) as u8)
}
