//! `skillpm headers`, which Claude Code runs as a server's `headersHelper`.

use std::io::{self, IsTerminal};

use crate::cli::args::Global;
use crate::cli::{Exit, Ui};
use crate::model::{Error, Result, ServerName};
use crate::ops::agent::exec;

/// Give a host an HTTP server's headers, with their values from .env
#[derive(clap::Args)]
pub struct Args {
    /// The server's name
    server: ServerName,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        if io::stdout().is_terminal() {
            return Err(Error::new(
                "this prints secrets for a host to read, so it does not print to a terminal",
            ));
        }
        ui.json(&exec::headers(&global.context(ui)?, &self.server)?);
        Ok(Exit::Done)
    }
}
