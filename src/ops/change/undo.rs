//! Putting the project's own files back after a failure.

use std::path::{Path, PathBuf};

use crate::model::Result;
use crate::project::Project;
use crate::skill::MAX_BYTES;
use crate::sys::fs::{self, Draft, Mode};

/// The files that a command replaced, so that a failure can put them back. What each held is
/// drafted beforehand, since a disk that has filled up still allows a rename.
#[derive(Default)]
pub struct Undo(Vec<(PathBuf, Option<Draft>)>);

impl Undo {
    pub fn write(&mut self, project: &Project, path: PathBuf, bytes: &[u8]) -> Result<()> {
        let old = draft_of(project, &path)?;
        project.write(&path, bytes, Mode::Plain)?;
        self.0.push((path, old));
        Ok(())
    }

    pub fn remove(&mut self, project: &Project, path: PathBuf) -> Result<()> {
        let old = draft_of(project, &path)?;
        fs::remove(&path)?;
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

fn draft_of(project: &Project, path: &Path) -> Result<Option<Draft>> {
    let old = fs::read(path, 2 * MAX_BYTES)?;
    old.map(|old| project.draft(path, &old, Mode::Plain)).transpose()
}
