//! `skillpm enable` and `skillpm disable`.

use crate::cli::args::Global;
use crate::cli::{Exit, Ui, changes};
use crate::model::{GroupName, Result};
use crate::ops::Workspace;
use crate::ops::install::switch::{self, Switch};

#[derive(clap::Args)]
pub struct Args {
    /// The skills, plugins or servers, or one part of a plugin as PLUGIN:NAME
    #[arg(value_name = "NAME", required_unless_present = "groups")]
    names: Vec<String>,
    /// A whole group
    #[arg(long = "group", value_name = "GROUP")]
    groups: Vec<GroupName>,
}

impl Args {
    pub(super) fn run(self, switch: Switch, global: &Global, ui: &Ui) -> Result<Exit> {
        let workspace = Workspace::edit(&global.context(ui)?)?;
        let mut change = switch::prepare(workspace, &self.names, &self.groups, switch)?;
        changes::approve(&change, ui)?;
        Ok(changes::conclude(&changes::apply(&mut change, ui)?, ui))
    }
}
