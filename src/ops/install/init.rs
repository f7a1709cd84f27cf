//! `init`: a first manifest.

use schemars::JsonSchema;
use serde::Serialize;

use crate::author::builtin;
use crate::model::{Error, Result};
use crate::ops::author::new;
use crate::ops::workspace::first_manifest;
use crate::ops::{Context, SkillFolders};
use crate::project::{MANIFEST, Project};
use crate::requirements::Requirements;
use crate::sys::fs::{self, Mode};

#[derive(Debug, Serialize, JsonSchema)]
pub struct InitReport {
    pub manifest: String,
    pub hosts: Vec<String>,
    /// The folder of the skill that `--with-skill` installed.
    pub skill: Option<String>,
}

pub fn init(project: &Project, hosts: &[String]) -> Result<InitReport> {
    if Requirements::read(project)?.is_some() {
        let hint = match hosts {
            [] => "add skills to it with `skillpm add SOURCE`",
            _ => "change `hosts` under its `[project]`, and run `skillpm sync`",
        };
        return Err(Error::new(format!("there is a {MANIFEST} here already")).hint(hint));
    }
    let (requirements, path) = (first_manifest(project, hosts)?, project.destination(MANIFEST)?);
    project.write(&path, &requirements.text().to_bytes(), Mode::Plain)?;
    Ok(InitReport { manifest: project.show(&path), hosts: requirements.hosts.value, skill: None })
}

/// Installs skillpm's own skill, after [`init`] if the project has no manifest yet.
pub fn with_skill(context: &Context, hosts: &[String]) -> Result<InitReport> {
    let (project, path) = (&context.project, context.project.destination(MANIFEST)?);
    let is_new = !project.has_manifest() || !hosts.is_empty();
    if is_new {
        init(project, hosts)?;
    }
    let install = || {
        let folders = SkillFolders::open(context.clone(), None)?;
        let skill = new::create(&folders, &builtin::NAME.parse()?, &builtin::files()?)?.path;
        let hosts =
            folders.requirements.map(|requirements| requirements.hosts.value).unwrap_or_default();
        Ok(InitReport { manifest: project.show(&path), hosts, skill: Some(skill) })
    };
    install().inspect_err(|_| drop(is_new.then(|| fs::remove(&path))))
}
