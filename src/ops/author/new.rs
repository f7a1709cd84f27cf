//! `new`: starts a skill of the project's own.

use schemars::JsonSchema;
use serde::Serialize;

use crate::author::{builtin, scaffold};
use crate::model::{RelPath, Result, SkillName};
use crate::ops::change::report::ChangeReport;
use crate::ops::install::add::{AddOptions, Offer};
use crate::ops::install::init::{InitReport, init};
use crate::ops::{Context, SkillFolders, Workspace};
use crate::project::MANIFEST;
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
pub fn create(folders: &SkillFolders, name: &SkillName, files: &Files) -> Result<NewReport> {
    let workspace =
        folders.requirements.as_ref().map(|_| Workspace::edit(&folders.context)).transpose()?;
    let dir = folders.first_folder()?.join(name.as_str());
    scaffold::create(files, &dir)?;
    let options = AddOptions {
        source: format!("./{}", fs::relative(&dir, &folders.project().root)),
        editable: true,
        cwd: folders.project().root.clone(),
        ..AddOptions::default()
    };
    let declare =
        |workspace| Offer::of(&workspace, &options)?.prepare(workspace, &options)?.apply();
    let change = workspace.map(declare).transpose().inspect_err(|_| drop(fs::remove(&dir)))?;
    let files = files.iter().map(|file| file.path.clone()).collect();
    Ok(NewReport { name: name.clone(), path: folders.project().show(&dir), files, change })
}

/// Installs skillpm's own skill, after `init` if the project has no manifest yet.
pub fn init_with_skill(context: &Context, hosts: &[String]) -> Result<InitReport> {
    let (project, path) = (&context.project, context.project.destination(MANIFEST)?);
    let is_new = !project.has_manifest() || !hosts.is_empty();
    if is_new {
        init(project, hosts)?;
    }
    let install = || {
        let folders = SkillFolders::open(context.clone(), None)?;
        let skill = create(&folders, &builtin::NAME.parse()?, &builtin::files()?)?.path;
        let hosts =
            folders.requirements.map(|requirements| requirements.hosts.value).unwrap_or_default();
        Ok(InitReport { manifest: project.show(&path), hosts, skill: Some(skill) })
    };
    install().inspect_err(|_| drop(is_new.then(|| fs::remove(&path))))
}
