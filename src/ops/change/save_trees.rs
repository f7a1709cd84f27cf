//! Bringing the files under `skills.locks/` into line with the lock.
//!
//! A tree keeps its name when it moves, so its file and the lock cannot change in one step. The new
//! text waits under `.skillpm` while the lock is written, and is read from there after a crash.

use std::path::PathBuf;

use super::undo::Undo;
use crate::lock::{Lock, LockedTree, TreeName};
use crate::model::Result;
use crate::ops::Workspace;
use crate::project::{PERSONAL_TREES, Scope, TREES, exclude_for_good};
use crate::sync::StateDir;
use crate::sys::fs::{self, Mode};
use crate::sys::text;

impl Workspace {
    /// The trees whose files are not as `lock` says, each with its place. This puts them in waiting.
    pub(super) fn stage_trees<'a>(&self, lock: &'a Lock) -> Result<Vec<(PathBuf, &'a LockedTree)>> {
        let project = self.project();
        let mut unwritten = Vec::new();
        for tree in lock.trees.values().filter(|tree| tree.is_whole()) {
            let path = project.destination(lock.path_of(&tree.name))?;
            if !text::read(&path)?.is_some_and(|found| tree.is_in(&found.content)) {
                project.write(
                    &tree.waiting_place(project)?,
                    tree.text()?.as_bytes(),
                    Mode::Plain,
                )?;
                unwritten.push((path, tree));
            }
        }
        Ok(unwritten)
    }

    pub(super) fn write_trees(
        &self,
        unwritten: Vec<(PathBuf, &LockedTree)>,
        undo: &mut Undo,
    ) -> Result<()> {
        let project = self.project();
        let is_new =
            |path: &PathBuf| path.starts_with(project.root.join(TREES)) && !fs::exists(path);
        if project.scope == Scope::Project && unwritten.iter().any(|(path, _)| is_new(path)) {
            // `git commit -a` would leave it out, and no teammate could sync.
            self.context
                .progress
                .status(&format!("Commit what is new in `{TREES}/` with the lock"));
        }
        for (path, tree) in unwritten {
            if path.starts_with(project.root.join(PERSONAL_TREES)) {
                exclude_for_good(&project.root.join(PERSONAL_TREES))?;
            }
            self.keep_if_edited(&path, &tree.name)?;
            undo.write(project, path, tree.text()?.as_bytes())?;
        }
        Ok(())
    }

    /// Removes the trees that `lock` does not have. Any other file there is the user's.
    pub(super) fn remove_unused_trees(&self, lock: &Lock, undo: &mut Undo) -> Result<()> {
        let project = self.project();
        for folder in [TREES, PERSONAL_TREES] {
            let real_folder = project.destination(folder)?;
            for entry in fs::entries(&real_folder)? {
                let Ok(name) = entry.file_name().to_string_lossy().parse() else { continue };
                if !lock.trees.contains_key(&name) || !lock.path_of(&name).starts_with(folder) {
                    self.keep_if_edited(&entry.path(), &name)?;
                    undo.remove(project, entry.path())?;
                    fs::remove_empty(&real_folder, &project.root);
                }
            }
        }
        Ok(())
    }

    fn keep_if_edited(&self, path: &std::path::Path, name: &TreeName) -> Result<()> {
        let Some(found) = text::read(path)? else { return Ok(()) };
        if !self.lock.trees.get(name).is_some_and(|old| old.is_in(&found.content)) {
            StateDir::of(self.project())?.copy_to_trash(path)?;
        }
        Ok(())
    }
}
