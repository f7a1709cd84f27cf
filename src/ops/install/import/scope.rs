//! What an import looks at: all of the project, or the file or folder that the user named.

use std::path::Path;

use itertools::Itertools;

use crate::host::{ConfigFile, Folder};
use crate::import::{Copy, ToolFile, skills_folders};
use crate::model::{Error, Result, Subdir};
use crate::project::Project;
use crate::skill::SKILL_FILE;
use crate::sys::fs;

pub struct Finds {
    pub files: Vec<ToolFile>,
    /// The hosts' MCP files, each with the folder that it is for.
    pub configs: Vec<(Subdir, ConfigFile)>,
    pub copies: Vec<Copy>,
    pub focus: Focus,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Focus {
    Everything,
    /// Only the skills that the files speak of.
    Files,
    /// Only the skills that there are copies of.
    Copies,
}

impl Finds {
    /// `more` are folders to look in besides the hosts' own.
    pub fn everywhere(project: &Project, more: &[Folder]) -> Result<Self> {
        let mut folders = skills_folders(project);
        folders.extend(Vec::from_iter(more.iter().filter(|it| !folders.contains(it)).cloned()));
        let copies = folders.iter().map(Copy::all_in).collect::<Result<Vec<_>>>()?.concat();
        let configs = ConfigFile::of_any_host(project).unwrap_or_default().into_iter();
        let configs =
            configs.unique_by(|file| file.path.clone()).map(|file| (Subdir::default(), file));
        Ok(Self {
            files: ToolFile::of(project)?,
            configs: configs.collect(),
            copies,
            focus: Focus::Everything,
        })
    }

    pub fn at(path: &Path, project: &Project, more: &[Folder]) -> Result<Self> {
        let (all, real) = (Self::everywhere(project, more)?, fs::real_path(path)?);
        if real == project.root {
            return Ok(all);
        }
        let files = ToolFile::at(&real).map_or_else(|| ToolFile::all_in(&real), |file| vec![file]);
        let configs =
            Vec::from_iter(all.configs.iter().filter(|(_, file)| file.path == real).cloned());
        if !files.is_empty() || !configs.is_empty() {
            return Ok(Self { files, configs, focus: Focus::Files, ..all });
        }
        let copies = if real.is_dir() && !real.join(SKILL_FILE).exists() {
            Copy::all_in(&Folder::new(project, &real)?)?
        } else {
            Vec::new()
        };
        if copies.is_empty() {
            return Err(Error::new(format!("`{}` is neither another tool's file nor a folder of skills", project.show(&real)))
                .hint("import reads skills-lock.json, apm.yml, agents.toml, skillcask's skills.toml, hosts' MCP files, and folders like `skills`"));
        }
        // The same skills in other hosts' folders come along, so that all of them stay alike.
        let is_twin =
            |it: &Copy| it.folder.path != real && copies.iter().any(|copy| copy.name == it.name);
        let twins = Vec::from_iter(all.copies.into_iter().filter(is_twin));
        Ok(Self {
            files: all.files,
            configs: Vec::new(),
            copies: [copies, twins].concat(),
            focus: Focus::Copies,
        })
    }
}
