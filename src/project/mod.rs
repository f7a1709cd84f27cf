//! Where a project's files are, and where it may write.
//!
//! A cloned project is not trusted. Every path that is about to be written goes through
//! [`Project::destination`], so that no link it ships can lead out of it or into `.git`.

mod checkout;
mod checkout_inputs;
mod dependencies;
pub mod dotenv;
mod excludes;
mod hidden;
pub mod markers;
mod members;
mod patches;
mod programs;
mod revision;
pub mod syntax;
mod worktree;

use std::path::{Component, Path, PathBuf};

use itertools::Itertools;

pub use checkout::Checkout;
pub use dependencies::{Dependencies, Dependency, in_renv_library};
pub use dotenv::Variables;
pub use excludes::exclude_for_good;
pub use hidden::HiddenFiles;
pub use patches::Patches;
pub use programs::local_program;
pub use revision::Revision;

use crate::model::{Error, Result, SkillName, names_git};
use crate::sys::env;
use crate::sys::fs::{self, Draft, Flush, Mode};

pub use worktree::in_main_checkout;

pub const MANIFEST: &str = "skills.toml";
pub const LOCK: &str = "skills.lock";
/// The folder of the package trees.
pub const TREES: &str = "skills.locks";
pub const PERSONAL_MANIFEST: &str = "skills.local.toml";
pub const PERSONAL_LOCK: &str = "skills.local.lock";
pub const PERSONAL_TREES: &str = "skills.local.locks";
pub const STATE: &str = ".skillpm";
/// The folder in [`STATE`] for files that are about to replace others.
pub const DRAFTS: &str = "drafts";
/// The folder in [`STATE`] for the user's files that skillpm has replaced.
pub const TRASH: &str = "trash";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Project,
    /// The user's own manifest, which installs into each host's user folders.
    User,
}

#[derive(Clone, Debug)]
pub struct Project {
    /// The manifest's folder: absolute, with no link in it.
    pub root: PathBuf,
    pub scope: Scope,
}

impl Project {
    /// The project that `dir` is in, or the one that a manifest in `dir` would start.
    pub fn around(dir: &Path) -> Result<Self> {
        let here = Self::at(dir)?;
        let root = here.root.ancestors().find(|dir| fs::is_taken(&dir.join(MANIFEST)));
        let root = root.unwrap_or(&here.root).to_owned();
        Ok(Self::user().ok().filter(|user| user.root == root).unwrap_or(Self { root, ..here }))
    }

    pub fn at(dir: &Path) -> Result<Self> {
        Ok(Self { root: fs::real_path(dir)?, scope: Scope::Project })
    }

    pub fn user() -> Result<Self> {
        Ok(Self { root: fs::real_path(&env::config_home()?.join("skillpm"))?, scope: Scope::User })
    }

    /// The projects that a host's entry may belong to when it is started in `here`, the nearest first.
    /// No host looks beyond a repository.
    pub fn with_outer(&self, here: &Path) -> Vec<Self> {
        if self.scope == Scope::User {
            return vec![self.clone()];
        }
        let folders = here.ancestors().take_while_inclusive(|dir| !fs::exists(&dir.join(".git")));
        let projects =
            folders.map(|folder| Self { root: folder.to_owned(), scope: Scope::Project });
        projects.filter(Self::has_manifest).collect()
    }

    /// The folder of a plugin's own that outlives its updates.
    pub fn data_of(&self, plugin: &SkillName) -> Result<PathBuf> {
        self.state(Path::new("data").join(plugin.as_str()))
    }

    pub fn has_manifest(&self) -> bool {
        fs::is_taken(&self.root.join(MANIFEST))
    }

    /// Where `path`, which may be relative to the root, really is, if it may be written.
    pub fn destination(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.root.join(path);
        let mut links = Vec::new();
        let real = fs::follow(&self.root, &path, &mut |link| links.push(link.to_owned()))?;
        if self.scope == Scope::User {
            return Ok(real);
        }
        let refuse = |why: &str| Error::new(format!("`{}` {why}", self.show(&path)));
        let is_reserved = |part: &str| names_git(part) || part.eq_ignore_ascii_case(STATE);
        if fs::relative(&real, &self.root).split('/').any(is_reserved) {
            return Err(refuse("leads into `.git` or `.skillpm`, where skills may not go"));
        }
        // The way out must be the user's link itself: not `..` after it, nor a link of the system's.
        let goes_down = path.strip_prefix(&self.root).is_ok_and(|rest| {
            rest.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        });
        let is_users_own = |checkout: Checkout| {
            checkout.covers(&self.root) && !links.iter().any(|link| checkout.tracks(link))
        };
        if real.starts_with(&self.root)
            || goes_down && Checkout::around(&self.root).is_some_and(is_users_own)
        {
            return Ok(real);
        }
        Err(refuse("leads out of the project").hint(match links.is_empty() {
            true => "keep it inside the project, or install for yourself with `-g`",
            false => "a link that does is followed only if you made it: in a git checkout that tracks the project (`git add skills.toml`), but not the link",
        }))
    }

    /// A path in the folder that holds the record, the trash and the like. None may be a link.
    pub fn state(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.root.join(STATE).join(path);
        if fs::follow(&self.root, &path, &mut |_| {})? != path {
            return Err(Error::new(format!("`{}` is or lies behind a link", self.show(&path)))
                .hint("remove the link"));
        }
        Ok(path)
    }

    /// New bytes for the file at `path`, kept where a crash leaves nothing to commit or load.
    /// The caller holds the project's guard.
    pub fn draft(&self, path: &Path, bytes: &[u8], mode: Mode) -> Result<Draft> {
        self.draft_in(&self.state(DRAFTS)?, path, bytes, mode, Flush::Now)
    }

    /// A [draft](Self::draft) in another folder that the next run clears.
    pub fn draft_in(
        &self,
        dir: &Path,
        path: &Path,
        bytes: &[u8],
        mode: Mode,
        flush: Flush,
    ) -> Result<Draft> {
        let (draft, trash) =
            (Draft::new(dir, path, bytes, mode, flush), self.root.join(STATE).join(TRASH));
        draft.map(|draft| draft.with_trash(trash)).map_err(|why| {
            Error::from(why).context(format!("could not write `{}`", self.show(path)))
        })
    }

    /// Replaces the file at `path` in one step, by way of a [draft](Self::draft).
    pub fn write(&self, path: &Path, bytes: &[u8], mode: Mode) -> Result<()> {
        Ok(self.draft(path, bytes, mode)?.publish()?)
    }

    /// A path as messages and the record spell it: from the root, if it is in the project.
    pub fn show(&self, path: &Path) -> String {
        if self.scope == Scope::Project && path.starts_with(&self.root) {
            return fs::relative(path, &self.root);
        }
        match env::home() {
            Ok(home) if path.starts_with(&home) => format!("~/{}", fs::relative(path, &home)),
            _ => path.display().to_string(),
        }
    }
}
