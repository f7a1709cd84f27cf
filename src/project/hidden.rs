//! The files that skillpm hides from git, and their spare copies.
//!
//! Git overwrites an ignored file without a word when a pull brings one of that name. So each hidden
//! file has a hard link in the worktree's own part of `.git`, which outlasts that with every edit.
//!
//! Those links are also the list of what a worktree hides. All worktrees share `.git/info/exclude`,
//! so skillpm's rules there are written from the lists of them all.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::excludes::{self, Excludes};
use super::{Checkout, Project, Scope, worktree};
use crate::model::Result;
use crate::sys::{fs, text};

const SPARES: &str = "skillpm-hidden";

/// Where release 0.2 listed its hidden configs. Each had a rule outside the list, as had this file.
const OLD_LIST: &str = "personal-files";
const OLD_UNLISTED: &str = ".geminiignore";

#[derive(Default)]
pub struct HiddenFiles {
    pub here: BTreeSet<PathBuf>,
    /// What other worktrees hide, as paths in this one.
    pub elsewhere: BTreeSet<PathBuf>,
    /// `None` outside a checkout.
    folders: Option<GitFolders>,
}

struct GitFolders {
    /// That of the checkout.
    root: PathBuf,
    own: PathBuf,
    shared: PathBuf,
}

impl GitFolders {
    fn around(dir: &Path) -> Option<Self> {
        let root = Checkout::root_above(dir)?;
        let shared = fs::real_path(&Checkout::shared_folder(root)?).ok()?;
        let own = worktree::own_git_folder(root).unwrap_or(shared.clone());
        Some(Self { root: root.to_owned(), own, shared })
    }

    fn listed_in(&self, git_folder: &Path) -> Result<BTreeSet<PathBuf>> {
        let path_of = |name: &str| self.root.join(&*percent_decode_str(name).decode_utf8_lossy());
        let spares = fs::entries(&git_folder.join(SPARES))?;
        Ok(spares.iter().map(|spare| path_of(&spare.file_name().to_string_lossy())).collect())
    }

    fn listed_elsewhere(&self) -> Result<BTreeSet<PathBuf>> {
        let linked =
            fs::entries(&self.shared.join("worktrees"))?.into_iter().map(|entry| entry.path());
        let mut paths = BTreeSet::new();
        for folder in linked.chain([self.shared.clone()]).filter(|folder| *folder != self.own) {
            paths.extend(self.listed_in(&folder)?);
        }
        Ok(paths)
    }
}

impl HiddenFiles {
    pub fn read(project: &Project) -> Result<Self> {
        let Some(folders) =
            GitFolders::around(&project.root).filter(|_| project.scope == Scope::Project)
        else {
            return Ok(Self::default());
        };
        let mut here = folders.listed_in(&folders.own)?;
        here.extend(unlisted(project, &folders)?);
        Ok(Self { here, elsewhere: folders.listed_elsewhere()?, folders: Some(folders) })
    }

    pub fn spare_of(&self, path: &Path) -> PathBuf {
        let Some(GitFolders { root, own, .. }) = &self.folders else { return PathBuf::new() };
        own.join(SPARES)
            .join(utf8_percent_encode(&fs::relative(path, root), NON_ALPHANUMERIC).to_string())
    }

    /// Hides these files and no others, and brings their spare copies up to date.
    pub fn set(&self, project: &Project, paths: &BTreeSet<PathBuf>) -> Result<()> {
        let Some(folders) = &self.folders else { return Ok(()) };
        let paths: BTreeSet<_> =
            paths.iter().filter(|path| path.starts_with(&folders.root)).cloned().collect();
        for path in &paths {
            let spare = self.spare_of(path);
            let bytes = fs::read(path, text::LIMIT)?;
            if fs::read(&spare, text::LIMIT)? != Some(bytes.unwrap_or_default()) {
                fs::link_or_copy(path, &spare)?;
            }
        }
        for path in folders.listed_in(&folders.own)?.difference(&paths) {
            fs::remove(&self.spare_of(path))?;
        }
        let old = unlisted(project, folders)?;
        excludes::edit(&folders.shared, |excludes| {
            let all = &paths | &folders.listed_elsewhere()?;
            excludes.listed = all.iter().map(|path| excludes::rule(path, &folders.root)).collect();
            excludes
                .others
                .retain(|line| old.iter().all(|path| *line != excludes::rule(path, &folders.root)));
            Ok(())
        })?;
        let old_list = project.state(OLD_LIST)?;
        if fs::exists(&old_list) {
            fs::remove(&old_list)?;
        }
        Ok(())
    }
}

/// The files that release 0.2 hid.
fn unlisted(project: &Project, folders: &GitFolders) -> Result<Vec<PathBuf>> {
    let names = text::read(&project.state(OLD_LIST)?)?.unwrap_or_default().content;
    let mut paths: Vec<_> =
        names.lines().chain([OLD_UNLISTED]).map(|name| project.root.join(name)).collect();
    let excludes = Excludes::read(&folders.shared)?;
    paths.retain(|path| excludes.others.contains(&excludes::rule(path, &folders.root)));
    Ok(paths)
}
