//! `skillpm search`.

use std::collections::BTreeMap;

use super::list::describe;
use crate::agent::ranking::Query;
use crate::cli::args::Global;
use crate::cli::line::Line;
use crate::cli::{Exit, Ui};
use crate::model::{Error, Result, shell_word};
use crate::ops::SkillFolders;
use crate::ops::inspect::search::{self, SearchRow};
use crate::ops::install::add::AddOptions;

/// Find skills, installed or in the project's sources
#[derive(clap::Args)]
pub struct Args {
    /// What to look for in names, categories and descriptions [default: every skill]
    words: Vec<String>,
    /// Keep only this category, or those of a kind of squad: research, content, communication or
    /// automation
    #[arg(long, value_delimiter = ',')]
    category: Vec<String>,
    /// Pick from the results, and install those
    #[arg(long)]
    install: bool,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let folders = SkillFolders::open(global.context(ui)?, None)?;
        let report = search::search(&folders, &Query::new(&self.words, &self.category))?;
        let available = report.skills.iter().filter(|row| !row.installed);
        let available =
            Vec::from_iter(available.filter_map(|row| Some((row.source.as_ref()?, row))));
        if self.install && ui.has_picker() && !available.is_empty() {
            return install(&folders, &available, ui);
        }
        ui.report(&report, |report| report.skills.iter().flat_map(lines).collect());
        let Some((source, best)) = available.first() else {
            ui.status(if report.skills.is_empty() {
                "No skill was found"
            } else {
                "All of these are installed"
            });
            return Ok(Exit::Done);
        };
        let add =
            format!("`skillpm add {} {}`", shell_word(source), shell_word(&best.summary.name));
        if self.install {
            return Err(Error::new("`--install` needs a terminal to pick on")
                .hint(format!("install one with {add}")));
        }
        ui.status(format!("Install one with {add}"));
        Ok(Exit::Done)
    }
}

fn lines(row: &SearchRow) -> Vec<Line> {
    let from = row.source.iter().map(|source| format!("from {source}"));
    let note =
        Vec::from_iter(row.installed.then(|| "installed".to_owned()).into_iter().chain(from));
    describe(&row.summary, row.scripts, &note.join(", "))
}

fn install(folders: &SkillFolders, available: &[(&String, &SearchRow)], ui: &Ui) -> Result<Exit> {
    let choices = available.iter().map(|(source, row)| {
        let description = row.summary.description.as_deref().unwrap_or_default();
        (row.summary.name.clone(), format!("[{source}] {description}"))
    });
    let mut by_source = BTreeMap::<&String, Vec<String>>::new();
    for (source, row) in ui.pick(choices.collect())?.into_iter().map(|at| available[at]) {
        by_source.entry(source).or_default().push(row.summary.name.clone());
    }
    let mut exit = Exit::Done;
    for (source, skills) in by_source {
        let options = AddOptions {
            source: source.clone(),
            skills,
            cwd: folders.project().root.clone(),
            ..AddOptions::default()
        };
        if super::add::install(&folders.context, &options, None, ui)? != Exit::Done {
            exit = Exit::No;
        }
    }
    Ok(exit)
}
