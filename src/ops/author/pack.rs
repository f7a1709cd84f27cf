//! `pack`: a skill as a zip, written only where it replaces nothing of the user's.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use crate::agent::Skill;
use crate::author::pack;
use crate::author::validate::{self, Rules};
use crate::model::secrets::Secrets;
use crate::model::{Digest, Error, Notice, RelPath, Result, SkillName, shell_word};
use crate::ops::SkillFolders;
use crate::sync::Force;
use crate::sys::fs;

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
    folders: &SkillFolders,
    cwd: &Path,
    wanted: &str,
    output: Option<&Path>,
    force: Force,
    secrets: Secrets,
) -> Result<PackReport> {
    let skill = match folders.registry().find(wanted) {
        Ok(skill) => skill.clone(),
        Err(_) if cwd.join(wanted).exists() => {
            Skill::load(super::validate::tidy(&cwd.join(wanted))?)?
        }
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
    let (dir, shown) = (skill.folder().unwrap_or(file), folders.project().show(&output));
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
    let (files, skipped) = pack::pack(dir, &name, &output, secrets)?;
    skipped.into_iter().for_each(|warning| folders.warn(warning));
    let errors = validate::validate(file, Rules::Skillpm, &[]).errors;
    if !errors.is_empty() {
        let warning = Notice::new(format!("`{name}` is not valid"))
            .details(errors.into_iter().map(|it| it.message));
        folders.warn(warning.hint(format!("see `skillpm validate {}`", shell_word(wanted))));
    }
    Ok(PackReport {
        name,
        path: shown,
        files: files.iter().map(|it| it.path.clone()).collect(),
        hash: files.hash(),
    })
}
