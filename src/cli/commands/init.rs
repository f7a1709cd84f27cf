//! `skillpm init`.

use crate::cli::args::Global;
use crate::cli::line::Line;
use crate::cli::{Exit, Ui, hosts};
use crate::model::{Result, list};
use crate::ops::Access;
use crate::ops::author::new;
use crate::ops::install::{import, init};

/// Write a manifest, for the hosts found in the project
#[derive(clap::Args)]
pub struct Args {
    /// Install for this host, instead of those that are found
    #[arg(long = "host", value_name = "ID", value_delimiter = ',')]
    hosts: Vec<String>,
    /// Also install the skill that teaches an agent to use skillpm
    #[arg(long)]
    with_skill: bool,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let context = global.context_here(ui)?;
        let has_skills = !context.project.has_manifest() && import::is_on_offer(&context.project);
        let (mut chosen, mut unread) = (self.hosts, None);
        if !context.project.has_manifest() {
            chosen = hosts::choose(&context.project, &chosen, ui)?;
            unread = hosts::unread(&context.project, &chosen);
        }
        let report = match self.with_skill {
            true => new::init_with_skill(&context, &chosen)?,
            false => init::init(&context, &chosen)?,
        };
        ui.report(&report, |it| {
            let wrote = format!("Wrote {} for {}", it.manifest, list(&it.hosts));
            let skill = it.skill.iter().map(|path| format!("Installed {path}"));
            let own = (!it.own.is_empty())
                .then(|| format!("`skillpm sync` gives each of them what is in {}", list(&it.own)));
            [wrote].into_iter().chain(own).chain(skill).map(Line::from).collect()
        });
        unread.into_iter().for_each(|warning| ui.warn(warning));
        if has_skills {
            if ui.asks()
                && ui.confirm("There are skills or servers here already. Import them?", true)?
            {
                return super::import::run(&context, None, Access::Write, ui);
            }
            ui.status(
                "There are skills or servers here already; take them over with `skillpm import`",
            );
        }
        ui.status("Add a skill with `skillpm add SOURCE`");
        Ok(Exit::Done)
    }
}
