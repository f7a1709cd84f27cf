//! An installed copy as it is on disk now, whatever has been done to it.

use std::path::{Path, PathBuf};

use super::rewrites::{self, Rewrite};
use super::tree::join;
use super::{Content, File, Files, MAX_DEPTH, is_in_packages, is_litter};
use crate::model::secrets::is_secret_file;
use crate::model::{Digest, RelPath, Result};
use crate::sys::fs;

/// The file that tells Codex to leave a skill to people, and what skillpm puts in it.
pub const SIDECAR: (&str, &str) = (
    "agents/openai.yaml",
    "# Written by skillpm, for `disable-model-invocation`.\npolicy:\n  allow_implicit_invocation: false\n",
);

#[derive(Clone, Debug, Default)]
pub struct Installed {
    /// Whether it has the [`SIDECAR`], which is not among its `files`.
    pub has_sidecar: bool,
    /// The words that skillpm changed in it. Its `files` have the old ones.
    pub rewrites: Vec<Rewrite>,
    /// Every file is read and hashed: sizes and times cannot be trusted to show an edit.
    pub files: Files,
    /// What no source could have put here: links, special files, illegal names.
    pub strays: Vec<String>,
    /// The user's `.env` files and the like, relative to the copy. They are not among its `files`.
    pub dotenvs: Vec<PathBuf>,
    /// The `files` that were edited and seem to hold a secret, once someone has looked.
    pub edits_with_secrets: Vec<RelPath>,
    /// Whether it has a `node_modules` or `.venv`, which is not looked into.
    pub has_packages: bool,
    /// Whether it has those, or compiled Python.
    pub has_unread_code: bool,
    /// What its own `.gitignore` excludes and its source lacks, once someone has looked. These are
    /// not among its `files`.
    pub built: Vec<String>,
}

impl Installed {
    pub fn read(dir: &Path) -> Result<Self> {
        let (mut copy, mut files) = (Self::default(), Vec::new());
        let mut pending = vec![(dir.to_owned(), String::new(), 1)];
        while let Some((folder, prefix, level)) = pending.pop() {
            for entry in fs::entries(&folder)? {
                let (name, kind) = (entry.file_name(), entry.file_type()?);
                let path = join(&prefix, &name.to_string_lossy());
                if name == ".env" || kind.is_symlink() && name.to_str().is_some_and(is_secret_file)
                {
                    copy.dotenvs.push(path.into());
                } else if is_litter(&path) {
                    copy.has_packages |= is_in_packages(&path);
                    copy.has_unread_code |= kind.is_dir() || path.ends_with(".pyc");
                } else {
                    match (path.parse(), name.to_str()) {
                        (Ok(_), Some(_)) if kind.is_dir() && level < MAX_DEPTH => {
                            pending.push((entry.path(), path, level + 1));
                        }
                        (Ok(path), Some(_)) if kind.is_file() => {
                            let executable = fs::is_executable(&entry.metadata()?);
                            files.push(File::new(path, executable, Content::Disk(entry.path()))?);
                        }
                        _ => copy.strays.push(path),
                    }
                }
            }
        }
        let is_sidecar = |file: &mut File| {
            file.path.as_str() == SIDECAR.0 && file.text_digest == Digest::of(SIDECAR.1)
        };
        copy.has_sidecar = files.extract_if(.., is_sidecar).count() > 0;
        copy.rewrites = rewrites::undo(&mut files)?;
        copy.files = Files::found(files);
        Ok(copy)
    }
}
