//! The skills that are in a project's folders already, whoever put them there.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::formatting;
use crate::host::{Folder, HOSTS};
use crate::model::{Error, Result, Subdir};
use crate::project::{Project, Scope};
use crate::skill::{Files, Installed, SKILL_FILE};
use crate::sys::{env, fs};

/// The folders from which ruler and rulesync write the hosts' files.
pub const GENERATORS: [&str; 2] = [".ruler", ".rulesync"];

/// One skill in one skills folder.
#[derive(Clone, Debug)]
pub struct Copy {
    /// Its name is from `member`, and so is the one that a host has for it.
    pub folder: Folder,
    pub member: Subdir,
    /// Its own folder's name.
    pub name: String,
    /// It may be a link, and may be one level down, under a namespace.
    pub path: PathBuf,
}

/// Every folder that some host loads skills from or a generator reads, unless it leads where skills may not go.
pub fn skills_folders(project: &Project) -> Vec<Folder> {
    let base = &match env::home() {
        Ok(home) if project.scope == Scope::User => home,
        _ => project.root.clone(),
    };
    let read = HOSTS.iter().flat_map(|host| host.roots(project)).filter(|it| it.starts_with(base));
    let written = HOSTS.iter().filter_map(|host| host.folder(project.scope));
    let sources = GENERATORS.map(|folder| Path::new(folder).join("skills"));
    let paths = written.chain(read).chain(sources).filter(|path| project.root.join(path).is_dir());
    paths.filter_map(|path| Folder::new(project, &path).ok()).sorted().dedup().collect()
}

impl Copy {
    pub fn all_in(folder: &Folder, member: &Subdir) -> Result<Vec<Self>> {
        let visible = |dir: &Path| -> Result<Vec<PathBuf>> {
            let entries = fs::entries(dir)?.into_iter();
            let entries = entries.filter(|it| !it.file_name().to_string_lossy().starts_with('.'));
            Ok(entries.map(|entry| entry.path()).filter(|path| path.is_dir()).collect())
        };
        let is_skill = |path: &PathBuf| path.join(SKILL_FILE).is_file();
        let (mut paths, namespaces): (Vec<_>, Vec<_>) =
            visible(&folder.path)?.into_iter().partition(is_skill);
        for namespace in namespaces.iter().filter(|path| !path.is_symlink()) {
            paths.extend(visible(namespace)?.into_iter().filter(is_skill));
        }
        let copy = |path: PathBuf| {
            let name = path.file_name()?.to_str()?.to_owned();
            Some(Self { folder: folder.clone(), member: member.clone(), name, path })
        };
        Ok(paths.into_iter().filter_map(copy).collect())
    }

    pub fn shown(&self) -> String {
        let inner = fs::relative(&self.path, &self.folder.path);
        self.member.join(&format!("{}/{inner}", self.folder.name))
    }

    /// Whether it is among a generator's sources, of which the hosts' copies are made.
    pub fn is_generators_source(&self) -> bool {
        GENERATORS.iter().any(|folder| self.folder.name == format!("{folder}/skills"))
    }

    pub fn is_nested(&self) -> bool {
        self.path.parent() != Some(&self.folder.path)
    }

    /// The files of `copies`, once for all that say the same. They may end up in a patch, so a link
    /// is followed only where skillpm would write.
    pub(super) fn variants(copies: &[Self], project: &Project) -> Result<Vec<Files>> {
        let mut variants = Vec::<Files>::new();
        for copy in copies {
            let Installed { files, strays, .. } =
                Installed::read(&project.destination(&copy.path)?)?;
            if !strays.is_empty() {
                let message = format!("`{}` holds what no patch can carry", copy.shown());
                return Err(Error::new(message).details(strays).hint("move that out of the skill"));
            }
            let kept = |files: &Files| files.without_ignored_beyond(&Files::default());
            let mut is_new = true;
            for known in &variants {
                is_new &= !formatting::say_the_same(&kept(known)?, &kept(&files)?)?;
            }
            variants.extend(is_new.then_some(files));
        }
        Ok(variants)
    }
}
