//! Writing the manifest, the lock and the patches.

use std::path::Path;

use super::report::TrashRow;
use super::undo::Undo;
use crate::lock::LockFile;
use crate::model::{Notice, Result};
use crate::ops::Workspace;
use crate::project::{LOCK, MANIFEST, PERSONAL_LOCK, PERSONAL_MANIFEST, exclude_for_good};
use crate::resolve::Resolution;
use crate::skill::patch;
use crate::sync::StateDir;
use crate::sys::fs::{self, Mode};

impl Workspace {
    pub fn move_to_trash(&self, path: &Path) -> Result<TrashRow> {
        let (project, area) =
            (self.project(), StateDir::near(self.project(), path.parent().unwrap_or(path))?);
        area.prepare()?;
        let to = area.trash(&path.file_name().unwrap_or_default().to_string_lossy())?;
        fs::rename(path, &to)?;
        Ok(TrashRow { path: project.show(path), to: project.show(&to) })
    }

    /// Writes the manifest, the lock and the patches, in an order that `sync` can finish from.
    pub(super) fn save(&self, resolution: &Resolution, undo: &mut Undo) -> Result<()> {
        let (project, patches) = (self.project(), &resolution.patches);
        let changes_lock = self.lock.is_behind(&resolution.lock);
        if self.changes_manifest() || changes_lock || self.personal_change().is_some() {
            self.check_untouched()?;
        }
        let mut waiting = Vec::new();
        for (path, bytes) in &patches.unwritten {
            let destination = project.destination(path.as_str())?;
            match patches.on_disk(path)? {
                None => undo.write(project, destination, bytes)?,
                Some(old) => {
                    if bytes.is_empty() && !patch::notes(&old).is_empty() {
                        let place = StateDir::of(project)?.copy_to_trash(&destination)?;
                        self.warn(Notice::new(format!(
                            "the notes in `{path}` are now in `{}`",
                            project.show(&place)
                        )));
                    }
                    project.write(
                        &patches.waiting_place(&old, patch::digest(bytes))?,
                        bytes,
                        Mode::Plain,
                    )?;
                    waiting.push((destination, bytes));
                }
            }
        }
        let unwritten_trees = self.stage_trees(&resolution.lock)?;
        if self.changes_manifest() {
            undo.write(
                project,
                project.destination(MANIFEST)?,
                &self.requirements.text().to_bytes(),
            )?;
        }
        if self.requirements.personal.is_some() {
            for file in [PERSONAL_MANIFEST, PERSONAL_LOCK] {
                exclude_for_good(&project.root.join(file))?;
            }
        }
        if let Some(bytes) = self.personal_change() {
            undo.write(project, project.destination(PERSONAL_MANIFEST)?, &bytes)?;
        }
        if changes_lock {
            let ((file, old_own), (shared, own)) =
                (self.lock.split_file(), resolution.lock.split());
            if file.is_behind(&shared) {
                undo.write(project, project.destination(LOCK)?, &file.replacement(&shared))?;
            }
            if own != old_own {
                undo.write(
                    project,
                    project.destination(PERSONAL_LOCK)?,
                    &LockFile::default().replacement(&own),
                )?;
            }
        }
        self.write_trees(unwritten_trees, undo)?;
        if changes_lock {
            self.remove_unused_trees(&resolution.lock, undo)?;
        }
        waiting.into_iter().try_for_each(|(path, bytes)| undo.write(project, path, bytes))
    }
}
