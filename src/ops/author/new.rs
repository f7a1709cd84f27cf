//! `new`: starts a skill of the project's own.

use schemars::JsonSchema;
use serde::Serialize;

use crate::author::{builtin, scaffold};
use crate::model::{RelPath, Result, SkillName};
use crate::ops::change::report::ChangeReport;
use crate::ops::install::add::{AddOptions, Offer};
use crate::ops::install::init::{InitReport, init};
use crate::ops::{Change, ChangeOptions, Context, SkillFolders, Workspace};
use crate::project::MANIFEST;
use crate::skill::{Files, SkillType};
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

/// Puts a skill of the project's own in `own`, or else in the first skills folder. If there is a
/// manifest, it is declared unless `own` gives it all that it needs.
pub fn create(folders: &SkillFolders, name: &SkillName, files: &Files) -> Result<NewReport> {
    let workspace =
        folders.requirements.as_ref().map(|_| Workspace::edit(&folders.context)).transpose()?;
    let own = workspace.as_ref().and_then(|workspace| workspace.requirements.own.first());
    let folder = match own {
        Some(own) => folders.project().destination(own.join("skills"))?,
        None => folders.first_folder()?.to_owned(),
    };
    let needs_no_entry = own.is_some() && files.document()?.frontmatter.kind == SkillType::Prompt;
    let dir = folder.join(name.as_str());
    scaffold::create(files, &dir)?;
    let options = AddOptions {
        source: format!("./{}", fs::relative(&dir, &folders.project().root)),
        editable: true,
        cwd: folders.project().root.clone(),
        ..AddOptions::default()
    };
    let declare = |workspace| match needs_no_entry {
        true => Change::new(workspace, ChangeOptions::default())?.apply(),
        false => Offer::of(&workspace, &options)?.prepare(workspace, &options)?.apply(),
    };
    let change = workspace.map(declare).transpose().inspect_err(|_| drop(fs::remove(&dir)))?;
    let files = files.iter().map(|file| file.path.clone()).collect();
    Ok(NewReport { name: name.clone(), path: folders.project().show(&dir), files, change })
}

/// Installs skillpm's own skill, after `init` if the project has no manifest yet.
pub fn init_with_skill(context: &Context, hosts: &[String]) -> Result<InitReport> {
    let (project, path) = (&context.project, context.project.destination(MANIFEST)?);
    let is_new = !project.has_manifest() || !hosts.is_empty();
    let own = if is_new { init(context, hosts)?.own } else { Vec::new() };
    let install = || {
        let folders = SkillFolders::open(context.clone(), None)?;
        let skill = create(&folders, &builtin::NAME.parse()?, &builtin::files()?)?.path;
        let hosts =
            folders.requirements.map(|requirements| requirements.hosts.value).unwrap_or_default();
        Ok(InitReport { manifest: project.show(&path), hosts, own, skill: Some(skill) })
    };
    install().inspect_err(|_| drop(is_new.then(|| fs::remove(&path))))
}
