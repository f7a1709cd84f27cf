//! What the user's own git checkout tracks and ignores. It is only ever read.

use std::path::{Path, PathBuf};

use git2::{Index, Repository};

use crate::sys::fs;

pub struct Checkout {
    repository: Repository,
    index: Index,
    root: PathBuf,
}

impl Checkout {
    pub fn around(dir: &Path) -> Option<Self> {
        let repository = Repository::discover(dir).ok()?;
        // A project can ship a folder that passes for a repository, but never one under `.git`.
        repository.path().components().find(|part| part.as_os_str() == ".git")?;
        let root = fs::real_path(repository.workdir()?).ok()?;
        Some(Self { index: repository.index().ok()?, repository, root })
    }

    /// Whether `path` is tracked, holds something tracked, or lies in a submodule.
    pub fn tracks(&self, path: &Path) -> bool {
        if !path.starts_with(&self.root) {
            return false;
        }
        let path = fs::relative(path, &self.root);
        let is_at_or_below = |inner: &[u8], outer: &[u8]| {
            inner.get(..outer.len()).is_some_and(|start| start.eq_ignore_ascii_case(outer))
                && inner.get(outer.len()).is_none_or(|next| *next == b'/')
        };
        let path = path.as_bytes();
        self.index.iter().any(|it| is_at_or_below(&it.path, path) || is_at_or_below(path, &it.path))
    }

    /// What a file that is in conflict held before either side changed it.
    pub fn merge_base(&self, path: &Path) -> Option<Vec<u8>> {
        let base = self.index.get_path(fs::relative(path, &self.root).as_ref(), 1)?;
        Some(self.repository.find_blob(base.id).ok()?.content().to_vec())
    }

    /// Whether `path` is in the checkout, and a rule keeps it out of commits.
    pub fn ignores(&self, path: &Path) -> bool {
        let has_rule = || self.repository.is_path_ignored(fs::relative(path, &self.root));
        path.starts_with(&self.root) && has_rule().unwrap_or(false) && !self.tracks(path)
    }

    /// Whether `git add .` and a commit would take `path` along.
    pub fn would_commit(&self, path: &Path) -> bool {
        path.starts_with(&self.root) && !self.ignores(path)
    }
}
