//! `skillpm search`.

use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;

use super::list::describe;
use crate::agent::ranking::Query;
use crate::cli::args::Global;
use crate::cli::line::Line;
use crate::cli::{Exit, Ui};
use crate::model::{Error, Kind, Result, shell_word};
use crate::ops::SkillFolders;
use crate::ops::inspect::search::{self, SearchRow};
use crate::ops::install::add::AddOptions;

/// Find skills and plugins, installed or in the project's sources
#[derive(clap::Args)]
pub struct Args {
    /// What to look for in names, categories and descriptions [default: every skill]
    words: Vec<String>,
    /// Keep only this category, or those of a kind of squad: research, content, communication or
    /// automation
    #[arg(long, value_delimiter = ',')]
    category: Vec<String>,
    /// Search this source, which the project need not have
    #[arg(long = "in", value_name = "SOURCE")]
    source: Option<String>,
    /// Pick from the results, and install those
    #[arg(long)]
    install: bool,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let folders = SkillFolders::open(global.context(ui)?, None)?;
        let query = Query::new(&self.words.join(" "), &self.category);
        let cwd =
            if self.source.is_some() { global.cwd()? } else { folders.project().root.clone() };
        let report = match &self.source {
            Some(source) => search::search_in(&folders.workspace()?, source, &query, &cwd)?,
            None => search::search(&folders, &query)?,
        };
        let rows = Vec::from_iter(report.rows.iter());
        let available = rows.iter().filter(|row| !row.installed);
        let available =
            Vec::from_iter(available.filter_map(|&row| Some((row.source.as_ref()?, row))));
        if self.install && ui.has_picker() && !available.is_empty() {
            return install(&folders, &available, &cwd, ui);
        }
        ui.report(&report, |_| rows.iter().flat_map(|row| lines(row)).collect());
        let Some((source, best)) = available.first() else {
            ui.status(if rows.is_empty() {
                "No skill was found"
            } else {
                "All of these are installed"
            });
            return Ok(Exit::Done);
        };
        let flag =
            if best.kind == Kind::Skill { String::new() } else { format!("--{} ", best.kind) };
        let add = format!(
            "`skillpm add {flag}{} {}`",
            shell_word(source),
            shell_word(&best.summary.name)
        );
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
    let note = row.installed.then(|| "installed".to_owned()).into_iter().chain(from).join(", ");
    match row.kind {
        Kind::Skill => describe(&row.summary, row.scripts, &note),
        Kind::Plugin | Kind::Rule | Kind::Agent | Kind::Command => {
            let head = Line::from("📦 ")
                .bold(&row.summary.name)
                .plain(format!(" ({})  ", row.kind))
                .dim(note);
            [head].into_iter().chain(describe(&row.summary, 0, "").into_iter().skip(1)).collect()
        }
    }
}

fn install(
    folders: &SkillFolders,
    available: &[(&String, &SearchRow)],
    cwd: &Path,
    ui: &Ui,
) -> Result<Exit> {
    let choices = available.iter().map(|(source, row)| {
        let kind = if row.kind == Kind::Skill { String::new() } else { format!(", {}", row.kind) };
        let description = row.summary.description.as_deref().unwrap_or_default();
        (row.summary.name.clone(), format!("[{source}{kind}] {description}"))
    });
    let mut by_source = BTreeMap::<(Kind, &String), Vec<String>>::new();
    for (source, row) in ui.pick(choices.collect())?.into_iter().map(|at| available[at]) {
        by_source.entry((row.kind, source)).or_default().push(row.summary.name.clone());
    }
    let mut exit = Exit::Done;
    for ((kind, source), skills) in by_source {
        let options = AddOptions {
            source: source.clone(),
            skills,
            kind,
            cwd: cwd.to_owned(),
            ..AddOptions::default()
        };
        if super::add::install(&folders.context, &options, None, &[], ui)? != Exit::Done {
            exit = Exit::No;
        }
    }
    Ok(exit)
}
