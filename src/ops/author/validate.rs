//! `validate`: finds the skills that are meant, and has each judged.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use crate::agent::Skill;
use crate::author::validate::{self, Rules, Verdict};
use crate::model::{Error, Result, Subdir};
use crate::ops::SkillFolders;
use crate::skill::{DirTree, SKILL_FILE, Search};
use crate::sys::fs;

#[derive(Debug, Serialize, JsonSchema)]
pub struct ValidateReport {
    pub skills: Vec<ValidateRow>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ValidateRow {
    pub name: String,
    /// Its SKILL.md.
    pub path: String,
    pub valid: bool,
    #[serde(flatten)]
    pub verdict: Verdict,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tolerance {
    Warnings,
    /// Warnings are errors.
    Nothing,
}

/// `paths` are relative to `cwd`. With none, it takes the skill there, or else the project's.
pub fn validate(
    folders: &SkillFolders,
    cwd: &Path,
    paths: &[PathBuf],
    rules: Rules,
    tolerance: Tolerance,
) -> Result<ValidateReport> {
    let mut files = Vec::new();
    for path in paths {
        let by_name = || Some(folders.registry().get(path.to_str()?)?.file()?.to_owned());
        match tidy(&cwd.join(path)) {
            Ok(path) => files.extend(skill_files(&path)?),
            Err(error) => files.push(by_name().ok_or(error)?),
        }
    }
    if paths.is_empty() && !cwd.join(SKILL_FILE).exists() {
        let registry = folders.registry();
        files.extend(registry.iter().filter_map(Skill::file).map(Path::to_owned));
        files.extend(registry.broken.iter().map(|broken| broken.file.clone()));
    }
    if files.is_empty() {
        files = skill_files(cwd)?;
    }
    let hosts = Vec::from_iter(
        folders.requirements.iter().flat_map(|it| it.hosts.iter()).map(String::as_str),
    );
    let judge = |file: &PathBuf| {
        let mut verdict = validate::validate(file, rules, &hosts);
        if tolerance == Tolerance::Nothing {
            verdict.errors.append(&mut verdict.warnings);
        }
        let path = if file.starts_with(cwd) {
            fs::relative(file, cwd)
        } else {
            file.display().to_string()
        };
        ValidateRow { name: Skill::name_at(file), path, valid: verdict.errors.is_empty(), verdict }
    };
    Ok(ValidateReport { skills: files.par_iter().map(judge).collect() })
}

/// A path whose last part is its name, as that of `..` is not. A link keeps the name it was given.
pub(super) fn tidy(path: &Path) -> Result<PathBuf> {
    if !path.exists() {
        return Err(Error::missing(format!("there is no `{}`", path.display())));
    }
    Ok(match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if path.is_dir() => fs::real_path(parent)?.join(name),
        (Some(parent), Some(name)) => tidy(parent)?.join(name),
        _ => fs::real_path(path)?,
    })
}

/// The skill at `path`, or those below it. A folder with none is a skill that lacks its SKILL.md.
fn skill_files(path: &Path) -> Result<Vec<PathBuf>> {
    let own = if path.is_dir() { path.join(SKILL_FILE) } else { path.to_owned() };
    if own.symlink_metadata().is_ok() {
        return Ok(vec![own]);
    }
    let search = Search::new(Arc::new(DirTree::new(path.to_owned())), "", Subdir::default());
    let mut files =
        Vec::from_iter(search.folders()?.iter().map(|it| path.join(it.join(SKILL_FILE))));
    // The search follows no link, but hosts load a linked folder.
    let links =
        fs::entries(path)?.into_iter().map(|entry| entry.path()).filter(|it| it.is_symlink());
    files.extend(links.map(|link| link.join(SKILL_FILE)).filter(|file| file.exists()));
    Ok(if files.is_empty() { vec![own] } else { files })
}
