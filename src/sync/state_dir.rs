//! The `.skillpm` folder: its lock, its staging area and its trash.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::InstalledCopy;
use crate::model::{Digest, Progress, Result};
use crate::project::{DRAFTS, Project, STATE, TRASH};
use crate::sys::flock::FileLock;
use crate::sys::fs::{self, Mode};

const LOCK: &str = "lock";
const IGNORE: &str = ".gitignore";
const STAGE: &str = "stage";
const PARKED: &str = "parked";

/// The right to change a project. Another run waits until this is dropped.
pub struct Guard {
    dir: PathBuf,
    /// `None` in a read-only project, which can still turn out to need nothing.
    lock: Option<FileLock>,
}

impl Guard {
    pub fn acquire(project: &Project, progress: &dyn Progress) -> Result<Self> {
        let (state_dir, path) = (StateDir::of(project)?, project.state(LOCK)?);
        for entry in fs::entries(&state_dir.dir)? {
            project.state(entry.file_name())?;
        }
        let waiting = || progress.status("Waiting for another skillpm to finish with this project");
        // Git must never see the lock. A failure comes up again below, where no other run races.
        drop(state_dir.prepare());
        let lock = match FileLock::acquire(&path, &waiting) {
            Err(error) if fs::is_read_only(&error) && !fs::exists(&path) => None,
            lock => Some(lock?),
        };
        let guard = Self { dir: state_dir.dir.clone(), lock };
        if guard.lock.is_some() {
            state_dir.prepare()?;
        }
        Ok(guard)
    }

    /// Whether another run is changing the project just now.
    pub(super) fn is_held(project: &Project) -> bool {
        FileLock::is_held(&project.root.join(STATE).join(LOCK))
    }
}

/// Clears the drafts of this run and of any that died. A command that came to nothing leaves no trace.
impl Drop for Guard {
    fn drop(&mut self) {
        let Some(lock) = self.lock.take() else { return };
        let tidy = || {
            fs::remove(&self.dir.join(DRAFTS))?;
            let entries = fs::entries(&self.dir)?;
            if entries.iter().all(|entry| entry.file_name() == LOCK || entry.file_name() == IGNORE)
            {
                // The lock goes last, since another run may start as soon as it is gone.
                [IGNORE, LOCK].iter().try_for_each(|name| fs::remove(&self.dir.join(name)))?;
                // Windows may keep a deleted file in its folder for as long as it is open.
                drop(lock);
                fs::remove_empty(&self.dir, self.dir.parent().unwrap_or(&self.dir));
            }
            io::Result::Ok(())
        };
        // What cannot be cleared now is cleared by the next run.
        drop(tidy());
    }
}

/// A `.skillpm` folder from which a rename reaches some skills folder or config.
#[derive(PartialEq, Eq, Hash)]
pub struct StateDir {
    dir: PathBuf,
}

impl StateDir {
    pub fn of(project: &Project) -> Result<Self> {
        for part in [IGNORE, STAGE, PARKED, TRASH] {
            project.state(part)?;
        }
        Ok(Self { dir: project.root.join(STATE) })
    }

    /// The project's own, unless `place` is on another file system; then one beside it.
    pub fn near(project: &Project, place: &Path) -> Result<Self> {
        match place.parent().filter(|_| !fs::same_file_system(&project.root, place)) {
            Some(dir) => Self::of(&Project { root: dir.to_owned(), ..*project }),
            None => Self::of(project),
        }
    }

    /// Makes sure that the folder exists and that git ignores it. The rule is written in place,
    /// since git would see a draft of it.
    pub fn prepare(&self) -> io::Result<()> {
        let path = self.dir.join(IGNORE);
        match fs::optional(fs::metadata(&path))? {
            Some(metadata) if metadata.len() > 0 => return Ok(()),
            Some(_) => fs::remove(&path)?,
            None => fs::create_dirs(&self.dir)?,
        }
        match fs::create(&path, Mode::Plain) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
            file => file?.write_all(b"*\n"),
        }
    }

    /// Whatever is in here is a spare copy, and may be deleted at any time.
    pub fn stage(&self) -> PathBuf {
        self.dir.join(STAGE)
    }

    /// An old copy may hold litter of another user's, as a container leaves. It can still be moved.
    pub fn clear_stage(&self) -> Result<()> {
        match fs::remove(&self.stage()) {
            Err(error) if fs::is_read_only(&error) => {
                Ok(fs::rename(&self.stage(), &self.trash("undeletable")?)?)
            }
            removed => Ok(removed?),
        }
    }

    /// Where copies wait between leaving their place and being disposed of. Unlike the stage it
    /// outlasts a crash, since a copy may hold a `.env` or an edit.
    pub fn parking(&self) -> PathBuf {
        self.dir.join(PARKED)
    }

    pub fn parked(&self, copy: &InstalledCopy) -> PathBuf {
        self.parking().join(format!("{}-{}", copy.name, Digest::of(&copy.folder.name).short()))
    }

    /// Copies a file that is about to change into the trash, and says where.
    pub fn copy_to_trash(&self, file: &Path) -> Result<PathBuf> {
        let place = self.trash(&file.file_name().unwrap_or_default().to_string_lossy())?;
        fs::copy(file, &place)?;
        fs::flush(&place)?;
        Ok(place)
    }

    /// A place in the trash that nothing has, named after what goes there.
    pub fn trash(&self, name: &str) -> Result<PathBuf> {
        let trash = self.dir.join(TRASH);
        fs::create_dirs(&trash)?;
        let stamp = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S").to_string();
        let mut places = (1..).map(|n| trash.join(format!("{stamp}-{n}-{name}")));
        Ok(places.find(|place| !fs::is_taken(place)).unwrap_or(trash))
    }
}
