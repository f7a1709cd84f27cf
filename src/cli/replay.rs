//! Answering from the index, with the very output of the run that wrote it.

use console::Term;

use super::args::Global;
use super::terminal::Printed;
use super::{Exit, Ui};
use crate::sync::Index;
use crate::sys::env;

/// Does `run`, unless the last one did nothing and all that it looked at is unchanged.
pub fn or_run(global: &Global, ui: &Ui, run: impl FnOnce() -> Exit) -> Exit {
    // Whatever fails here fails again in the run, which reports it.
    let Ok(index) = global.context(ui).and_then(|it| Index::of(it.project, &manner())) else {
        return run();
    };
    if let Some(transcript) = index.recall::<Vec<Printed>>() {
        ui.progress().trace("the index shows that nothing has changed");
        transcript.iter().for_each(|printed| ui.repeat(printed));
        return Exit::Done;
    }
    index.follow_run();
    ui.start_transcript();
    let exit = run();
    ui.flush_warnings();
    if exit == Exit::Done {
        drop(index.keep(&ui.take_transcript()));
    }
    exit
}

/// How the command was called, and what its output is fitted to.
fn manner() -> String {
    let call = (Vec::from_iter(std::env::args_os()), std::env::current_dir().ok());
    let windows = [Term::stdout(), Term::stderr()].map(|it| (it.is_term(), it.size_checked()));
    let colours = (console::colors_enabled(), console::colors_enabled_stderr());
    format!("{call:?} {windows:?} {colours:?} {}", env::is_interactive())
}
