//! The options that every command takes.

use std::path::{Path, PathBuf};

use clap::ColorChoice;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::invocation::Invocation;
use super::terminal::Verbosity;
use super::ui::Ui;
use crate::model::{Error, Result};
use crate::ops::Context;
use crate::project::Project;
use crate::requirements::Policy;
use crate::source::{ClientFiles, Network};
use crate::sys::{env, fs};

#[derive(clap::Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Global {
    /// Run as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR")]
    directory: Option<PathBuf>,
    /// Use your own manifest and each host's user folders
    #[arg(short, long, global = true)]
    global: bool,
    /// Use only the cache
    #[arg(long, global = true)]
    offline: bool,
    /// Also hold the project to the policy in FILE
    #[arg(long, global = true, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Go ahead without asking; never implies --force
    #[arg(short, long, global = true)]
    pub yes: bool,
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    /// Print no progress, warnings or list of changes
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Print long lists in full, and each program that is run
    #[arg(short, long, global = true, overrides_with = "verbose")]
    pub verbose: bool,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
}

impl Global {
    /// Sets up the output as these options ask.
    pub fn ui(&self) -> Ui {
        if self.color != ColorChoice::Auto || env::var("NO_COLOR").is_some() {
            console::set_colors_enabled(self.color == ColorChoice::Always);
            console::set_colors_enabled_stderr(self.color == ColorChoice::Always);
        }
        let verbosity = match (self.quiet, self.verbose) {
            (true, _) => Verbosity::Quiet,
            (_, true) => Verbosity::Verbose,
            _ => Verbosity::Normal,
        };
        let mut ui = Ui::new(verbosity, Invocation::new(self.global, self.directory.as_deref()));
        (ui.is_json, ui.goes_ahead) = (self.json, self.yes);
        ui
    }

    /// What paths on the command line are relative to.
    pub fn cwd(&self) -> Result<PathBuf> {
        let dir = self.directory.as_deref().unwrap_or(".".as_ref());
        if !dir.is_dir() {
            return Err(Error::new(format!("`{}` is not a folder", dir.display())));
        }
        Ok(fs::real_path(dir)?)
    }

    /// The project that the working directory is in.
    pub fn context(&self, ui: &Ui) -> Result<Context> {
        self.context_of(Project::around, ui)
    }

    /// A project in the working directory itself, even if that lies inside another.
    pub fn context_here(&self, ui: &Ui) -> Result<Context> {
        self.context_of(Project::at, ui)
    }

    fn context_of(&self, find: fn(&Path) -> Result<Project>, ui: &Ui) -> Result<Context> {
        Ok(Context {
            project: if self.global { Project::user()? } else { find(&self.cwd()?)? },
            network: if self.offline { Network::Offline } else { Network::Online },
            client_files: ClientFiles::Read,
            policy: self.policy()?,
            progress: ui.progress(),
        })
    }

    /// The flag adds to the variable, so that a script of the project's cannot replace it.
    fn policy(&self) -> Result<Policy> {
        let mut policy = Policy::default();
        if let Some(file) = env::path_as_given("SKILLPM_POLICY") {
            if file.as_os_str().is_empty() {
                return Err(
                    Error::new("`SKILLPM_POLICY` is empty").hint("give it a file, or unset it")
                );
            }
            policy.tighten(&Policy::read(&file)?);
        }
        if let Some(file) = &self.policy {
            policy.tighten(&Policy::read(&self.directory.clone().unwrap_or_default().join(file))?);
        }
        Ok(policy)
    }
}

/// Reads one of a few words as its value, so that no lower layer need know of clap.
pub fn one_of<T: Copy + Send + Sync>(
    choices: &'static [(&str, T)],
) -> impl TypedValueParser<Value = T> {
    let choose = |word: String| {
        choices.iter().find(|it| it.0 == word).map(|it| it.1).ok_or("no such choice")
    };
    PossibleValuesParser::new(choices.iter().map(|it| it.0)).try_map(choose)
}
