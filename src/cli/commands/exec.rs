//! `skillpm exec`.

use std::ffi::OsString;

use crate::cli::args::Global;
use crate::cli::{Exit, Ui};
use crate::model::{Error, Result, TreeMark, VarName};
use crate::ops::agent::exec;
use crate::sys::process;

/// Run a command with variables from .env
#[derive(clap::Args)]
pub struct Args {
    /// Supply this variable, and fill in ${NAME} in the arguments [default: all that the project's
    /// skills and servers declare]
    #[arg(long, value_name = "NAME")]
    env: Vec<VarName>,
    /// Set a variable to text in which {NAME} stands for one that --env names
    #[arg(long, value_name = "NAME=TEXT", value_parser = assignment)]
    set: Vec<(VarName, String)>,
    /// Use this text for a variable that --env names and that is not set
    #[arg(long, value_name = "NAME=TEXT", value_parser = assignment)]
    default: Vec<(VarName, String)>,
    /// Start in this folder of the project, fill in {PROJECT_DIR} and {WORKING_DIR}, and supply no
    /// variable that is not named
    #[arg(long, value_name = "DIR")]
    cwd: Option<String>,
    /// Start what a command such as `npx PACKAGE` would, from the locked package tree with this
    /// digest, and supply no variable that is not named
    #[arg(long, value_name = "DIGEST")]
    tree: Option<TreeMark>,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

fn assignment(text: &str) -> Result<(VarName, String)> {
    let (name, value) = text.split_once('=').ok_or_else(|| Error::new("write `NAME=TEXT`"))?;
    Ok((name.parse()?, value.to_owned()))
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let (program, args) =
            self.command.split_first().ok_or_else(|| Error::new("no command was given"))?;
        let start = exec::Start {
            program: program.clone(),
            args: args.to_vec(),
            named: self.env.into_iter().collect(),
            set: self.set,
            defaults: self.default,
            cwd: self.cwd,
            working_dir: global.cwd()?,
            tree: self.tree,
        };
        let mut command = exec::command(&global.context(ui)?, &start)?;
        if start.cwd.is_none() {
            command.current_dir(global.cwd()?);
        }
        ui.flush_warnings();
        let error = process::replace_with(&mut command);
        Err(Error::new(format!("could not start `{}`: {error}", command.get_program().display())))
    }
}
