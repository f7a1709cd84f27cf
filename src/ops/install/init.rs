//! `init`: a first manifest.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Error, Result};
use crate::ops::workspace::first_manifest;
use crate::project::{MANIFEST, Project};
use crate::requirements::Requirements;
use crate::sys::fs::Mode;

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
