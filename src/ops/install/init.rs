//! `init`: a first manifest, and the hosts that `add` names.

use schemars::JsonSchema;
use serde::Serialize;

use super::import;
use crate::host::Host;
use crate::model::{Error, Result};
use crate::ops::workspace::first_manifest;
use crate::ops::{Context, Workspace};
use crate::project::MANIFEST;
use crate::requirements::Requirements;
use crate::sys::fs::Mode;

#[derive(Debug, Serialize, JsonSchema)]
pub struct InitReport {
    pub manifest: String,
    pub hosts: Vec<String>,
    /// The folders in which the project's own parts were found.
    pub own: Vec<String>,
    /// The folder of the skill that `--with-skill` installed.
    pub skill: Option<String>,
}

pub fn init(context: &Context, hosts: &[String]) -> Result<InitReport> {
    let project = &context.project;
    if Requirements::read(project)?.is_some() {
        let hint = match hosts {
            [] => "add skills to it with `skillpm add SOURCE`",
            _ => "change `hosts` under its `[project]`, and run `skillpm sync`",
        };
        return Err(Error::new(format!("there is a {MANIFEST} here already")).hint(hint));
    }
    let requirements = import::with_own(context, first_manifest(project, hosts)?)?;
    let path = project.destination(MANIFEST)?;
    project.write(&path, &requirements.text().to_bytes(), Mode::Plain)?;
    Ok(InitReport {
        manifest: project.show(&path),
        own: requirements.own.iter().map(ToString::to_string).collect(),
        hosts: requirements.hosts.value,
        skill: None,
    })
}

/// Adds hosts to the manifest's. In a new manifest they replace those that were guessed.
pub fn add_hosts(workspace: &mut Workspace, ids: &[String]) -> Result<()> {
    let mut hosts =
        if workspace.is_new() { Vec::new() } else { workspace.requirements.hosts.to_vec() };
    let before = hosts.len();
    for id in ids {
        Host::find(id)?;
        if !hosts.contains(id) {
            hosts.push(id.clone());
        }
    }
    if hosts.len() == before {
        return Ok(());
    }
    let mut editor = workspace.editor()?;
    editor.set(&["project", "hosts"], &hosts)?;
    workspace.edit_manifest(editor)
}
