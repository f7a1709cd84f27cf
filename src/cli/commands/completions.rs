//! `skillpm completions`.

use clap::builder::PossibleValuesParser;
use clap::{Arg, Command};

use super::help;
use crate::cli::{Exit, Ui};
use crate::host::HOSTS;
use crate::model::Result;

/// Print a completion script for a shell
#[derive(clap::Args)]
pub struct Args {
    /// The shell to complete in
    shell: clap_complete::Shell,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut completable(), "skillpm", &mut script);
        ui.text(&String::from_utf8_lossy(&script));
        Ok(Exit::Done)
    }
}

/// The commands that people type, with the hosts' ids to choose from.
fn completable() -> Command {
    let hosts = || PossibleValuesParser::new(HOSTS.iter().map(|host| host.id));
    let with_hosts =
        |arg: Arg| if arg.get_long() == Some("host") { arg.value_parser(hosts()) } else { arg };
    let all = help::command();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set());
    Command::new("skillpm")
        .version(env!("CARGO_PKG_VERSION"))
        .args(all.get_arguments())
        .subcommands(shown.map(|command| command.clone().mut_args(with_hosts)))
}
