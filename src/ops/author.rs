//! `new`, `validate` and `pack`: for those who write skills.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::add::{AddOptions, Offer};
use super::report::ChangeReport;
use super::{Shelf, Workspace};
use crate::model::{Digest, Error, Notice, RelPath, Result, SkillName, Subdir};
use crate::runtime::validate::{self, Rules, Verdict};
use crate::runtime::{Skill, pack, scaffold};
use crate::skill::{DirTree, Files, SKILL_FILE, Search};
use crate::sync::Force;
use crate::sys::fs;

#[derive(Debug, Serialize, JsonSchema)]
pub struct NewReport {
    pub name: SkillName,
    /// The new folder.
    pub path: String,
    pub files: Vec<RelPath>,
    /// The sync that followed, if there is a manifest.
    pub change: Option<ChangeReport>,
}

/// Puts a skill of the project's own in its first folder, and declares it if there is a manifest.
pub fn create(shelf: &Shelf, name: &SkillName, files: &Files) -> Result<NewReport> {
    let workspace = shelf.manifest.as_ref().map(|_| Workspace::edit(&shelf.context)).transpose()?;
    let dir = shelf.first_folder()?.join(name.as_str());
    scaffold::create(files, &dir)?;
    let options = AddOptions {
        source: format!("./{}", fs::relative(&dir, &shelf.project().root)),
        editable: true,
        cwd: shelf.project().root.clone(),
        ..AddOptions::default()
    };
    let declare =
        |workspace| Offer::of(&workspace, &options)?.prepare(workspace, &options)?.apply();
    let change = workspace.map(declare).transpose().inspect_err(|_| drop(fs::remove(&dir)))?;
    let files = files.iter().map(|file| file.path.clone()).collect();
    Ok(NewReport { name: name.clone(), path: shelf.project().show(&dir), files, change })
}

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
    shelf: &Shelf,
    cwd: &Path,
    paths: &[PathBuf],
    rules: Rules,
    tolerance: Tolerance,
) -> Result<ValidateReport> {
    let mut files = Vec::new();
    for path in paths {
        files.extend(skill_files(&tidy(&cwd.join(path))?)?);
    }
    if paths.is_empty() && !cwd.join(SKILL_FILE).exists() {
        let registry = shelf.registry();
        files.extend(registry.iter().filter_map(Skill::file).map(Path::to_owned));
        files.extend(registry.broken.iter().map(|broken| broken.file.clone()));
    }
    if files.is_empty() {
        files = skill_files(cwd)?;
    }
    let hosts = Vec::from_iter(shelf.manifest.iter().flat_map(|it| &it.hosts).map(String::as_str));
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
fn tidy(path: &Path) -> Result<PathBuf> {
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

#[derive(Debug, Serialize, JsonSchema)]
pub struct PackReport {
    pub name: SkillName,
    /// The archive.
    pub path: String,
    pub files: Vec<RelPath>,
    /// The hash that a lock records for these files.
    pub hash: Digest,
}

/// `wanted` is an installed skill's name, or a path. Paths are relative to `cwd`.
pub fn pack(
    shelf: &Shelf,
    cwd: &Path,
    wanted: &str,
    output: Option<&Path>,
    force: Force,
) -> Result<PackReport> {
    let skill = match shelf.registry().find(wanted) {
        Ok(skill) => skill.clone(),
        Err(_) if cwd.join(wanted).exists() => Skill::load(tidy(&cwd.join(wanted))?)?,
        Err(error) => return Err(error),
    };
    let (name, file) = (skill.key()?, skill.file().unwrap_or(cwd));
    let default = PathBuf::from(format!("{name}.zip"));
    let mut output = cwd.join(output.unwrap_or(&default));
    if output.is_dir() || output.to_string_lossy().ends_with(std::path::is_separator) {
        output.push(default);
    }
    // Until its folders exist, there is no telling what a path with `..` in it would replace.
    fs::create_dirs(output.parent().unwrap_or(cwd))?;
    let (dir, shown) = (skill.folder().unwrap_or(file), shelf.project().show(&output));
    if output.symlink_metadata().is_ok() && !pack::is_ours(&output) {
        let (home, hint) = (fs::real_path(dir)?, "name another file with `--output`");
        let is_inside = |path: &Path| fs::real_path(path).is_ok_and(|it| it.starts_with(&home));
        if is_inside(&output) || output.parent().is_some_and(is_inside) {
            return Err(Error::no(format!("`{shown}` is one of the skill's own files")).hint(hint));
        }
        if !pack::is_zip(&output) {
            return Err(Error::no(format!("`{shown}` exists, and is not a zip")).hint(hint));
        }
        if force == Force::Leave {
            return Err(Error::no(format!("`{shown}` exists, and `pack` did not write it"))
                .hint(format!("{hint}, or replace it with `--force`")));
        }
    }
    let (files, skipped) = pack::pack(dir, &name, &output)?;
    skipped.into_iter().for_each(|warning| shelf.warn(warning));
    let errors = validate::validate(file, Rules::Skillpm, &[]).errors;
    if !errors.is_empty() {
        let warning = Notice::new(format!("`{name}` is not valid"))
            .details(errors.into_iter().map(|it| it.message));
        shelf.warn(warning.hint("see `skillpm validate`"));
    }
    Ok(PackReport {
        name,
        path: shown,
        files: files.iter().map(|it| it.path.clone()).collect(),
        hash: files.hash(),
    })
}
