//! `skillpm check`.

use crate::cli::args::Global;
use crate::cli::line::Line;
use crate::cli::{Exit, Ui, changes};
use crate::model::{ErrorKind, Result, list, shell_word};
use crate::ops::change::report::ChangeReport;
use crate::ops::squad::{self, SquadRow};
use crate::ops::{Change, SkillFolders};

/// Say whether squads have the skills, servers and variables they need
#[derive(clap::Args)]
pub struct Args {
    /// The squads' codes [default: every squad]
    #[arg(value_name = "SQUAD")]
    squads: Vec<String>,
    /// Install the skills that are missing
    #[arg(long)]
    install: bool,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let folders = SkillFolders::open(global.context(ui)?, None)?;
        let mut report = squad::check(&folders, &self.squads)?;
        let missing = Vec::from_iter(
            report.skills.iter().filter(|row| !row.installed).map(|row| row.name.clone()),
        );
        let unready = report.skills.iter().filter(|row| !row.installed || row.awaits_sync);
        let unready = list(unready.map(|row| &row.name));
        let agrees = || {
            Ok::<_, crate::model::Error>(
                ui.asks() && ui.confirm(&format!("Install {unready}?"), true)?,
            )
        };
        let mut has_failed = false;
        if !unready.is_empty() && (self.install || ui.goes_ahead || agrees()?) {
            // One at a time, so that a skill which cannot be had keeps no other out.
            let mut changes = Vec::new();
            for name in &missing {
                match squad::install(&folders.context, name).and_then(|change| apply(change, ui)) {
                    Ok(change) => changes.push(change),
                    Err(error) => {
                        has_failed |= error.kind() == ErrorKind::Failed;
                        ui.error(error.context(format!("could not install `{name}`")).notice());
                    }
                }
            }
            let check =
                || squad::check(&SkillFolders::open(folders.context.clone(), None)?, &self.squads);
            report = check()?;
            if report.skills.iter().any(|row| row.awaits_sync) {
                match squad::write_servers(&folders.context).and_then(|change| apply(change, ui)) {
                    Ok(change) => changes.push(change),
                    Err(error) => {
                        has_failed |= error.kind() == ErrorKind::Failed;
                        ui.error(error.context("could not write the servers").notice());
                    }
                }
                report = check()?;
            }
            report.changes = changes;
            for row in report.skills.iter_mut().filter(|row| !row.installed) {
                let hint = format!(
                    "mend what stopped it, or name its source: `skillpm add SOURCE {}`",
                    shell_word(&row.name)
                );
                row.problems.iter_mut().for_each(|problem| problem.hint = Some(hint.clone()));
            }
        }
        ui.report(&report, |report| Line::table(report.squads.iter().map(cells).collect()));
        if report.squads.is_empty() {
            ui.status("There are no squads in `squads/`");
        }
        let errors = Vec::from_iter(report.squads.iter().flat_map(|squad| &squad.errors));
        errors
            .iter()
            .copied()
            .chain(report.skills.iter().flat_map(|row| &row.problems))
            .for_each(|it| ui.error(it));
        let is_ready = report.squads.iter().all(|squad| squad.ready);
        Ok(if has_failed || !errors.is_empty() { Exit::Failed } else { Exit::no_if(!is_ready) })
    }
}

fn apply(mut change: Change, ui: &Ui) -> Result<ChangeReport> {
    let concerns = changes::approve(&change, ui)?;
    let report = changes::apply_approved(&mut change, concerns, ui)?;
    if !ui.is_json {
        changes::conclude(&report, ui);
        changes::introduce(&change, ui);
    }
    Ok(report)
}

fn cells(squad: &SquadRow) -> Vec<Line> {
    let state = if squad.ready { "ready" } else { "not ready" };
    vec![Line::new().bold(&squad.code), state.into(), Line::new().dim(list(&squad.skills))]
}
