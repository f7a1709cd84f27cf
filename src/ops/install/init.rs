//! `init`: a first manifest.

use schemars::JsonSchema;
use serde::Serialize;

use crate::author::builtin;
use crate::host::{self, Host};
use crate::manifest::Manifest;
use crate::model::{Error, Result};
use crate::ops::author::new;
use crate::ops::{Context, SkillFolders};
use crate::project::{MANIFEST, Project, syntax};
use crate::sys::fs::{self, Mode};
use crate::sys::text::Text;

#[derive(Debug, Serialize, JsonSchema)]
pub struct InitReport {
    pub manifest: String,
    pub hosts: Vec<String>,
    /// The folder of the skill that `--with-skill` installed.
    pub skill: Option<String>,
}

/// A manifest with no skills, for `hosts`, or if none is given, for those the project shows signs of.
pub fn manifest(project: &Project, hosts: &[String]) -> Result<Manifest> {
    let given =
        hosts.iter().map(|id| Host::find(id).map(|host| host.id)).collect::<Result<Vec<_>>>()?;
    let hosts = if given.is_empty() { host::detect(project) } else { given };
    let content = format!("[project]\nhosts = {}\n\n[skills]\n", syntax::inline(&hosts.into()));
    Manifest::parse(Text { content, ..Text::default() })
}

pub fn init(project: &Project, hosts: &[String]) -> Result<InitReport> {
    if Manifest::read(project)?.is_some() {
        let hint = match hosts {
            [] => format!("add skills to it with {}", project.command("add SOURCE")),
            _ => {
                format!("change `hosts` under its `[project]`, and run {}", project.command("sync"))
            }
        };
        return Err(Error::new(format!("there is a {MANIFEST} here already")).hint(hint));
    }
    let (manifest, path) = (manifest(project, hosts)?, project.destination(MANIFEST)?);
    project.write(&path, &manifest.text.to_bytes(), Mode::Plain)?;
    Ok(InitReport { manifest: project.show(&path), hosts: manifest.hosts, skill: None })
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
        let hosts = folders.manifest.map(|manifest| manifest.hosts).unwrap_or_default();
        Ok(InitReport { manifest: project.show(&path), hosts, skill: Some(skill) })
    };
    install().inspect_err(|_| drop(is_new.then(|| fs::remove(&path))))
}
