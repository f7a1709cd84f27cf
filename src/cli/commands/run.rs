//! `skillpm run`.

use std::ffi::OsString;
use std::sync::Arc;

use serde_json::Value;

use crate::agent::handlers::Session;
use crate::cli::args::Global;
use crate::cli::{Exit, Ui};
use crate::model::{Error, Result};
use crate::ops::SkillFolders;
use crate::ops::agent::run;
use crate::sys::process;
use crate::sys::signal::{self, Ending};

/// Run a skill's script, or one of its handlers
#[derive(clap::Args)]
pub struct Args {
    /// An installed skill
    skill: String,
    /// Follow `script.invoke`, with this value for {NAME}
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Call `scripts/STEM.js` with Node, and print its result as JSON
    #[arg(long, value_name = "STEM", conflicts_with_all = ["set", "rest"])]
    handler: Option<String>,
    /// The handler's arguments
    #[arg(long, value_name = "JSON", default_value = "{}", requires = "handler")]
    args: String,
    /// The handler's settings
    #[arg(long, value_name = "JSON", default_value = "{}", requires = "handler")]
    config: String,
    /// The script's arguments
    #[arg(last = true, value_name = "ARGS")]
    rest: Vec<OsString>,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("it has no `=`")?;
    Ok((name.to_owned(), value.to_owned()))
}

/// Not a parser for clap, whose errors quote the value and any secret in it.
pub(super) fn json_object(flag: &str, text: &str) -> Result<Value> {
    match serde_json::from_str::<Value>(text) {
        Ok(value) if value.is_object() => Ok(value),
        Ok(_) => Err(Error::new(format!("`{flag}` is not a JSON object"))),
        Err(why) => Err(Error::new(format!("`{flag}` is not JSON: {why}"))),
    }
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let (folders, cwd) =
            (SkillFolders::open(global.context(ui)?, None)?.with_on_demand(), global.cwd()?);
        let Some(stem) = self.handler else {
            let mut command = run::script(&folders, &self.skill, &self.set.into_iter().collect())?;
            ui.flush_warnings();
            let why = process::replace_with(command.args(self.rest).current_dir(cwd));
            return Err(Error::new(format!(
                "could not start `{}`: {why}",
                command.get_program().display()
            )));
        };
        let (args, config) =
            (json_object("--args", &self.args)?, json_object("--config", &self.config)?);
        let session = Arc::new(run::session(&folders, &self.skill, &config, &cwd)?);
        ui.flush_warnings();
        let calling = Arc::clone(&session);
        let ending = signal::until_stopped(async move {
            let call = tokio::task::spawn_blocking(move || calling.call(&stem, &args));
            // Printed before `dispose`, which may take its time.
            call.await.map_err(std::io::Error::other)?.map(|result| ui.json(&result))
        })?;
        wind_up(ending, std::slice::from_ref(&*session), ui).map(|()| Exit::Done)
    }
}

/// Lets the handlers dispose, however the work ended. After a signal, it exits as that asked.
pub(super) fn wind_up(ending: Ending<Result<()>>, sessions: &[Session], ui: &Ui) -> Result<()> {
    Session::close_all(sessions).iter().for_each(|error| ui.warn(error.notice().clone()));
    match ending {
        Ending::Finished(result) => result,
        Ending::Stopped(code) => {
            ui.flush_warnings();
            std::process::exit(code.into())
        }
    }
}
