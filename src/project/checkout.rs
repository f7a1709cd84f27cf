//! What the user's own git checkout tracks and ignores. It is only ever read.

use std::path::{Path, PathBuf};

use git2::{Index, Repository};

use crate::sys::fs;

pub struct Checkout {
    repository: Repository,
    index: Index,
    root: PathBuf,
    /// Whether what is staged, and not yet committed, is known too.
    pub sees_staged: bool,
}

impl Checkout {
    /// A clone can ship a folder that passes for a repository, but never one called `.git`.
    pub fn around(dir: &Path) -> Option<Self> {
        let root = Self::root_above(dir)?.to_owned();
        let repository = Repository::open(root.join(".git")).ok()?;
        // `git2` reads neither a sparse nor a split index, and the last commit is the next best.
        let committed = || {
            let mut index = Index::new()?;
            index.read_tree(&repository.head()?.peel_to_tree()?).map(|()| index)
        };
        let staged = repository.index();
        let sees_staged = staged.is_ok();
        let index = staged.or_else(|_| committed()).ok()?;
        Some(Self { repository, index, root, sees_staged })
    }

    /// Where the checkout that holds `dir` starts, whether or not it can be read.
    pub fn root_above(dir: &Path) -> Option<&Path> {
        dir.ancestors().find(|dir| dir.join(".git").exists())
    }

    /// Whether `dir` is part of the checkout, and was not merely unpacked somewhere inside it.
    pub fn covers(&self, dir: &Path) -> bool {
        dir == self.root || self.tracks(dir)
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
