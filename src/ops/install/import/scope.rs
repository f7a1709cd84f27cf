//! What an import looks at: all of the project, or the file or folder that the user named.

use std::path::Path;

use itertools::Itertools;

use crate::host::{Config, ConfigFile, Folder};
use crate::import::{Copy, GENERATORS, ToolFile, members, skills_folders};
use crate::model::{Error, Result, Subdir};
use crate::project::Project;
use crate::skill::SKILL_FILE;
use crate::sys::fs;

#[derive(Default)]
pub struct Finds {
    /// The root, and the folders below it that have any agent files.
    pub members: Vec<Subdir>,
    pub files: Vec<ToolFile>,
    /// The hosts' MCP files, each with the folder that it is for.
    pub configs: Vec<(Subdir, ConfigFile)>,
    pub copies: Vec<Copy>,
    pub focus: Focus,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Focus {
    #[default]
    Everything,
    /// Only the skills that the files speak of.
    Files,
    /// Only the skills that there are copies of.
    Copies,
}

impl Finds {
    /// `more` are folders to look in besides the hosts' own.
    pub fn everywhere(project: &Project, more: &[Folder]) -> Result<Self> {
        let mut all = Self::default();
        for member in members::candidates(project) {
            all.add(project, &member, if member.is_root() { more } else { &[] })?;
        }
        Ok(all)
    }

    pub fn has_servers(&self) -> bool {
        let mut configs =
            self.configs.iter().filter_map(|(_, file)| Config::read(file, Default::default()).ok());
        configs.any(|config| !config.server_names().is_empty())
    }

    fn add(&mut self, project: &Project, member: &Subdir, more: &[Folder]) -> Result<()> {
        let inner = Project { root: project.root.join(member.as_path()), scope: project.scope };
        if !member.is_root() && !members::has_agent_files(&inner.root) {
            return Ok(());
        }
        self.members.push(member.clone());
        let files = ToolFile::of(&inner)?.into_iter();
        self.files.extend(files.map(|file| ToolFile { member: member.clone(), ..file }));

        let mut folders = skills_folders(&inner);
        // A package's `skills` are what it ships, and so are those beside a generator's sources.
        let is_generated = GENERATORS.iter().any(|folder| fs::is_dir(&inner.root.join(folder)));
        folders.retain(|folder| folder.name.starts_with('.') || member.is_root() && !is_generated);
        for folder in folders.iter().chain(more.iter().filter(|folder| !folders.contains(folder))) {
            // A member's folder may be a link to the root's.
            if self.copies.iter().all(|copy| copy.folder != *folder) {
                self.copies.extend(Copy::all_in(folder, member)?);
            }
        }
        let configs = ConfigFile::of_any_host(&inner).unwrap_or_default().into_iter();
        let named = |file: ConfigFile| {
            (member.clone(), ConfigFile { name: member.join(&file.name), ..file })
        };
        self.configs.extend(configs.unique_by(|file| file.path.clone()).map(named));
        Ok(())
    }

    pub fn at(path: &Path, project: &Project, more: &[Folder]) -> Result<Self> {
        let (all, real) = (Self::everywhere(project, more)?, fs::real_path(path)?);
        if real == project.root {
            return Ok(all);
        }
        let is_named = |path: &Path| path == real || path.parent() == Some(&real);
        let mut files =
            Vec::from_iter(all.files.iter().filter(|file| is_named(&file.path)).cloned());
        if files.is_empty() {
            files = ToolFile::at(&real).map_or_else(|| ToolFile::all_in(&real), |file| vec![file]);
        }
        let configs =
            Vec::from_iter(all.configs.iter().filter(|(_, file)| file.path == real).cloned());
        if !files.is_empty() || !configs.is_empty() {
            return Ok(Self { files, configs, focus: Focus::Files, ..all });
        }
        let copies = if real.is_dir() && !real.join(SKILL_FILE).exists() {
            match Vec::from_iter(all.copies.iter().filter(|copy| copy.folder.path == real).cloned())
            {
                known if known.is_empty() => {
                    Copy::all_in(&Folder::new(project, &real)?, &Subdir::default())?
                }
                known => known,
            }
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
            members: Vec::new(),
            files: all.files,
            configs: Vec::new(),
            copies: [copies, twins].concat(),
            focus: Focus::Copies,
        })
    }
}
