//! `skillpm exec`.

use std::ffi::OsString;

use crate::cli::args::Global;
use crate::cli::{Exit, Ui};
use crate::model::{Error, Result, VarName};
use crate::ops::agent::exec;
use crate::sys::process;

/// Run a command with variables from .env
#[derive(clap::Args)]
pub struct Args {
    /// Supply this variable, and fill in ${NAME} in the arguments [default: all that the project's
    /// skills and servers declare]
    #[arg(long, value_name = "NAME")]
    env: Vec<VarName>,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let (program, args) =
            self.command.split_first().ok_or_else(|| Error::new("no command was given"))?;
        let mut command = exec::command(&global.context(ui)?, &self.env, program, args)?;
        ui.flush_warnings();
        let error = process::replace_with(command.current_dir(global.cwd()?));
        Err(Error::new(format!("could not start `{}`: {error}", program.display())))
    }
}
