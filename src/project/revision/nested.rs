//! The projects in folders below a project. Each has a manifest and a lock of its own.

use std::collections::BTreeSet;
use std::path::Path;

use super::Revision;
use crate::model::{Error, Result};
use crate::project::checkout::{Checkout, git};
use crate::project::{LOCK, MANIFEST, Project, Scope};
use crate::sys::fs;

impl Project {
    /// The folders of the manifests that git tracks, from the project's.
    pub fn nested(&self) -> BTreeSet<String> {
        folders(self, &["ls-files", "-z"], &[MANIFEST]).unwrap_or_default()
    }

    /// The folders whose manifest or lock is not as it is at `base`.
    pub fn nested_changed_since(&self, base: &Revision) -> Result<BTreeSet<String>> {
        let differing =
            ["diff", "--no-ext-diff", "--no-renames", "--name-only", "-z", &base.commit];
        let mut changed = BTreeSet::new();
        for command in [&differing[..], &["ls-files", "-z", "--others", "--exclude-standard"]] {
            let found = folders(self, command, &[MANIFEST, LOCK]);
            changed.extend(
                found.ok_or_else(|| Error::new("git could not list the files that changed"))?,
            );
        }
        Ok(changed)
    }
}

/// The folders below the project in which a git `command` lists one of `files`.
fn folders(project: &Project, command: &[&str], files: &[&str]) -> Option<BTreeSet<String>> {
    if project.scope == Scope::User {
        return Some(BTreeSet::new());
    }
    let checkout = Checkout::root_above(&project.root)?;
    let patterns: Vec<_> = files.iter().map(|file| format!(":(glob)**/{file}")).collect();
    let patterns = patterns.iter().map(String::as_str);
    let arguments: Vec<_> = command.iter().copied().chain(["--"]).chain(patterns).collect();
    let listed = git(checkout, &arguments, b"")?;
    let listed = String::from_utf8_lossy(&listed);
    let folders = listed.split_terminator('\0').filter_map(|file| Path::new(file).parent());
    let folders = folders.map(|folder| checkout.join(folder));
    let below =
        folders.filter(|folder| folder.starts_with(&project.root) && *folder != project.root);
    Some(below.map(|folder| fs::relative(&folder, &project.root)).collect())
}
