//! An installed copy as it is on disk now, whatever has been done to it.

use std::path::{Path, PathBuf};

use super::tree::join;
use super::{Content, File, Files, MAX_DEPTH, holds_secrets, is_in_packages, is_litter};
use crate::model::Result;
use crate::sys::fs;

#[derive(Clone, Debug, Default)]
pub struct Installed {
    /// Every file is read and hashed: sizes and times cannot be trusted to show an edit.
    pub files: Files,
    /// What no source could have put here: links, special files, illegal names.
    pub strays: Vec<String>,
    /// Its `.env` files, relative to the copy.
    pub dotenvs: Vec<PathBuf>,
    /// Whether it has a `node_modules` or `.venv`, which is not looked into.
    pub has_packages: bool,
}

impl Installed {
    pub fn holds_secrets(&self) -> bool {
        !self.dotenvs.is_empty() || self.files.iter().any(|file| holds_secrets(file.path.as_str()))
    }

    pub fn read(dir: &Path) -> Result<Self> {
        let (mut copy, mut files) = (Self::default(), Vec::new());
        let mut pending = vec![(dir.to_owned(), String::new(), 1)];
        while let Some((folder, prefix, level)) = pending.pop() {
            for entry in fs::entries(&folder)? {
                let (name, kind) = (entry.file_name(), entry.file_type()?);
                let path = join(&prefix, &name.to_string_lossy());
                if name == ".env" {
                    copy.dotenvs.push(path.into());
                } else if is_in_packages(&path) {
                    copy.has_packages = true;
                } else if !is_litter(&path) {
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
        copy.files = Files::found(files);
        Ok(copy)
    }
}
