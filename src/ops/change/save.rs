//! Writing the manifest, the lock and the patches, and putting them back after a failure.

use std::path::PathBuf;

use crate::model::{Error, Notice, Result};
use crate::ops::Workspace;
use crate::project::{LOCK, MANIFEST, Project};
use crate::resolve::Resolution;
use crate::skill::{MAX_BYTES, patch};
use crate::sync::StateDir;
use crate::sys::fs::{self, Draft, Mode};
use crate::sys::text;

/// The files that a command replaced, so that a failure can put them back. What each held is
/// drafted beforehand, since a disk that has filled up still allows a rename.
#[derive(Default)]
pub struct Undo(Vec<(PathBuf, Option<Draft>)>);

impl Undo {
    fn write(&mut self, project: &Project, path: PathBuf, bytes: &[u8]) -> Result<()> {
        let old = fs::read(&path, 2 * MAX_BYTES)?;
        let old = old.map(|old| project.draft(&path, &old, Mode::Plain)).transpose()?;
        project.write(&path, bytes, Mode::Plain)?;
        self.0.push((path, old));
        Ok(())
    }

    /// Stops at a file that cannot be put back, since each earlier state is one that `sync` can finish.
    pub fn run(self) {
        let restore = |(path, old): (PathBuf, Option<Draft>)| match old {
            Some(draft) => draft.publish(),
            None => fs::remove(&path),
        };
        drop(self.0.into_iter().rev().try_for_each(restore));
    }
}

impl Workspace {
    /// An editor or a `git switch` does not wait for a slow fetch, and what it wrote must stay.
    fn check_untouched(&self) -> Result<()> {
        for (name, found) in &self.as_found {
            if fs::read(&self.project().destination(name)?, text::LIMIT)? != *found {
                return Err(Error::new(format!("{name} changed while skillpm was working"))
                    .hint("nothing was changed; run the command again"));
            }
        }
        Ok(())
    }

    /// Writes the manifest, the lock and the patches, in an order that `sync` can finish from.
    pub(super) fn save(&self, resolution: &Resolution, undo: &mut Undo) -> Result<()> {
        let (project, patches) = (self.project(), &resolution.patches);
        let lock = self.lock.replacement(&resolution.lock);
        if self.changes_manifest() || lock.is_some() {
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
        if self.changes_manifest() {
            undo.write(project, project.destination(MANIFEST)?, &self.manifest.text.to_bytes())?;
        }
        if let Some(bytes) = lock {
            undo.write(project, project.destination(LOCK)?, &bytes)?;
        }
        waiting.into_iter().try_for_each(|(path, bytes)| undo.write(project, path, bytes))
    }
}
