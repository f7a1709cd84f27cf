//! Arguments, questions, rendering and exit codes. This is the only code that prints.

mod args;
mod ask;
mod blocks;
mod capabilities;
mod changes;
mod commands;
mod comment;
#[cfg(test)]
mod generated;
mod hosts;
mod invocation;
mod line;
mod markdown;
mod picker;
mod replay;
mod sarif;
mod terminal;
mod ui;
mod whereabouts;

use std::process::ExitCode;

use crate::sys::parallel;
use clap::Parser;
use commands::{Cli, Command};
use ui::Ui;

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Done = 0,
    /// It ran, and the answer is no.
    No = 1,
    /// It could not do what was asked.
    Failed = 2,
    /// As a shell reports Ctrl-C.
    Interrupted = 130,
}

impl Exit {
    fn no_if(is_no: bool) -> Self {
        if is_no { Self::No } else { Self::Done }
    }
}

/// Runs the `skillpm` command with this process's arguments.
pub fn run() -> ExitCode {
    let mut args: Vec<_> = std::env::args_os().collect();
    // Cursor's entries start so. A release without the adapter then prints its version, where it
    // would exit with 2, which is a refusal.
    if args.get(1..4).is_some_and(|start| start == ["-V", "hook", "call"]) {
        args.remove(1);
    }
    // The help text is put together only when the arguments call for it.
    let cli = Cli::try_parse_from(args).unwrap_or_else(|_| commands::help::explain());
    let ui = cli.global.ui();
    let trusts_index = match &cli.command {
        Command::Sync(sync) => sync.trusts_index(),
        Command::Hook(hook) => hook.trusts_index(),
        _ => false,
    };
    let run = || {
        // The adapter runs at every tool call, and has no work for other threads.
        if !matches!(&cli.command, Command::Hook(hook) if hook.is_call()) {
            parallel::join_pool();
        }
        cli.command.run(&cli.global, &ui).unwrap_or_else(|error| ui.fail(&error))
    };
    let exit = if trusts_index { replay::or_run(&cli.global, &ui, run) } else { run() };
    ExitCode::from(ui.finish(exit) as u8)
}
