//! The project's files as a commit of its own repository has them.

mod nested;

use std::path::{Path, PathBuf};

use super::checkout::{Checkout, git};
use crate::model::{Error, Result};
use crate::skill::{File, Files, is_litter};
use crate::sys::fs;
use crate::sys::text::Text;

pub struct Revision {
    /// That of the checkout.
    root: PathBuf,
    commit: String,
}

/// A line of `git ls-tree`.
struct Blob {
    path: String,
    id: String,
    executable: bool,
}

impl Revision {
    /// The commit that `name` means in the checkout around `dir`.
    pub fn named(dir: &Path, name: &str) -> Result<Self> {
        let root = Checkout::root_for_git(dir)?;
        let commit = format!("{name}^{{commit}}");
        let Some(id) = git(root, &["rev-parse", "--verify", "--end-of-options", &commit], b"")
        else {
            return Err(Error::new(format!("git finds no commit `{name}` in this repository"))
                .hint("a shallow clone, as in CI, may have to fetch it first"));
        };
        Ok(Self { root: root.to_owned(), commit: String::from_utf8_lossy(&id).trim().to_owned() })
    }

    /// The bytes of a file, if the commit has it.
    pub fn file(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        self.blobs(path)?.first().map(|blob| self.read(blob)).transpose()
    }

    pub fn text(&self, path: &Path) -> Result<Option<Text>> {
        Ok(self.file(path)?.map(|bytes| Text::decode(&bytes)).transpose()?)
    }

    /// The files in a folder, without links and litter.
    pub fn folder(&self, path: &Path) -> Result<Files> {
        let mut files = Vec::new();
        for blob in self.blobs(path)? {
            let inner = fs::relative(&self.root.join(&blob.path), path);
            if !is_litter(&inner) {
                files.push(File::new(inner.parse()?, blob.executable, self.read(&blob)?.into())?);
            }
        }
        Files::new(files)
    }

    /// The plain files at or below `path`.
    fn blobs(&self, path: &Path) -> Result<Vec<Blob>> {
        if !path.starts_with(&self.root) {
            return Err(Error::new(format!("`{}` is outside the repository", path.display())));
        }
        let path = format!("./{}", fs::relative(path, &self.root));
        let listing = self.ask(&["--literal-pathspecs", "ls-tree", "-rz", &self.commit, &path])?;
        let mut blobs = Vec::new();
        for line in String::from_utf8_lossy(&listing).split('\0') {
            if let Some((facts, path)) = line.split_once('\t')
                && let Some((mode @ ("100644" | "100755"), id)) = facts.split_once(" blob ")
            {
                blobs.push(Blob { path: path.into(), id: id.into(), executable: mode == "100755" });
            }
        }
        Ok(blobs)
    }

    fn read(&self, blob: &Blob) -> Result<Vec<u8>> {
        self.ask(&["cat-file", "blob", &blob.id])
    }

    fn ask(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        git(&self.root, arguments, b"")
            .ok_or_else(|| Error::new(format!("git could not read commit {}", self.commit)))
    }
}
