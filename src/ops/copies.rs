//! Telling skillpm's copies from the project's own folders, where a source lies over a host's folder.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::OnceLock;

use super::Workspace;
use crate::model::{Location, Subdir};
use crate::sync::Record;
use crate::sys::fs;

/// The places of the copies. They are worked out only if a local source is listed.
pub struct Copies<'a> {
    workspace: &'a Workspace,
    paths: OnceLock<BTreeSet<PathBuf>>,
}

impl Workspace {
    pub fn copies(&self) -> Copies<'_> {
        Copies { workspace: self, paths: OnceLock::new() }
    }
}

impl Copies<'_> {
    /// Whether that folder of a source is a copy, or lies in one.
    pub fn hold(&self, location: &Location, subdir: &Subdir) -> bool {
        let Location::Path(source) = location else { return false };
        let Ok(source) = fs::real_path(&source.under(&self.workspace.project().root)) else {
            return false;
        };
        let paths = self.paths.get_or_init(|| self.find());
        source.join(subdir.as_path()).ancestors().any(|folder| paths.contains(folder))
    }

    /// The record knows of this checkout's copies, and the lock of those that came with a clone.
    fn find(&self) -> BTreeSet<PathBuf> {
        let Workspace { context, layout, lock, .. } = self.workspace;
        let root = &context.project.root;
        let mut paths = BTreeSet::new();
        for (folder, copies) in
            Record::read(&context.project, &*context.progress).unwrap_or_default().folders
        {
            let folder = fs::real_path(&folder.under(root)).unwrap_or_default();
            paths.extend(copies.keys().map(|name| folder.join(name.as_str())));
        }
        for entry in lock.entries().filter(|entry| !entry.id.kind.is_file()) {
            let source = entry.pin.local_folder(root).ok().flatten();
            let places = layout.folders.iter().map(|folder| folder.path_of(entry.name()));
            paths.extend(places.filter(|place| Some(place) != source.as_ref()));
        }
        paths
    }
}
