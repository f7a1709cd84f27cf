//! `new`: starts a skill of the project's own.

use schemars::JsonSchema;
use serde::Serialize;

use super::add::{AddOptions, Offer};
use super::report::ChangeReport;
use super::{Shelf, Workspace};
use crate::model::{RelPath, Result, SkillName};
use crate::runtime::scaffold;
use crate::skill::Files;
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
