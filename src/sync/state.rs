//! The `.skillpm` folder: its lock, its staging area and its trash.

use std::path::{Path, PathBuf};

use crate::model::{Progress, Result};
use crate::project::{Project, STATE};
use crate::sys::flock::FileLock;
use crate::sys::fs::{self, Mode};

const LOCK: &str = "lock";
const IGNORE: &str = ".gitignore";

/// The right to change a project. Another run waits until this is dropped.
pub struct Guard {
    dir: PathBuf,
    is_first: bool,
    _lock: Option<FileLock>,
}

impl Guard {
    pub fn acquire(project: &Project, progress: &dyn Progress) -> Result<Self> {
        let (path, dir) = (project.state(LOCK)?, project.root.join(STATE));
        let is_first = !dir.exists();
        let waiting = || progress.status("Waiting for another skillpm to finish with this project");
        let lock = match FileLock::acquire(&path, &waiting) {
            // A read-only project can still turn out to need nothing.
            Err(error) if fs::is_read_only(&error) && !path.exists() => None,
            lock => Some(lock?),
        };
        Ok(Self { dir, is_first, _lock: lock })
    }
}

/// A command that came to nothing leaves no trace.
impl Drop for Guard {
    fn drop(&mut self) {
        let is_unused = || fs::entries(&self.dir).is_ok_and(|entries| entries.len() == 1);
        if self.is_first && is_unused() && fs::remove(&self.dir.join(LOCK)).is_ok() {
            fs::remove_empty(&self.dir, self.dir.parent().unwrap_or(&self.dir));
        }
    }
}

/// A `.skillpm` folder from which a rename reaches some skills folder or config.
pub struct Area {
    dir: PathBuf,
}

impl Area {
    /// The project's own, unless `place` is on another file system; then one beside it.
    pub fn near(project: &Project, place: &Path) -> Result<Self> {
        let beside = place.parent().filter(|_| !fs::same_file_system(&project.root, place));
        let owner =
            beside.map_or(project.clone(), |dir| Project { root: dir.to_owned(), ..*project });
        for part in [IGNORE, "stage", "trash"] {
            owner.state(part)?;
        }
        Ok(Self { dir: owner.root.join(STATE) })
    }

    /// Makes sure that the folder exists and that git ignores it.
    pub fn prepare(&self) -> Result<()> {
        if !self.dir.join(IGNORE).exists() {
            fs::write_atomic(&self.dir.join(IGNORE), b"*\n", Mode::Plain)?;
        }
        Ok(())
    }

    /// Whatever is in here is a spare copy, and may be deleted at any time.
    pub fn stage(&self) -> PathBuf {
        self.dir.join("stage")
    }

    /// A place in the trash that nothing has, named after what goes there.
    pub fn trash(&self, name: &str) -> Result<PathBuf> {
        let trash = self.dir.join("trash");
        fs::create_dirs(&trash)?;
        let stamp = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S").to_string();
        let mut places = (1..).map(|n| trash.join(format!("{stamp}-{n}-{name}")));
        Ok(places.find(|place| place.symlink_metadata().is_err()).unwrap_or(trash))
    }
}
