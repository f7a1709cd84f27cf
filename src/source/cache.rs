//! The cache that all projects share. It is disposable: whatever is damaged is fetched again.
//!
//! Each bucket's name carries its format number, so that releases share it without migrating it.
//! A command shares a lock on the cache from its first use of it, and a clean-up waits for that.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::model::{Digest, Progress, Result};
use crate::sys::flock::FileLock;
use crate::sys::fs::{self, Mode};

/// Verified skills, one file each.
pub(super) const SKILLS: &str = "skills-v1";
/// Git objects, a store for each repository.
pub(super) const GIT: &str = "git-v1";
/// Packages as their registries serve them, and files from Git LFS, by digest.
pub(super) const PACKAGES: &str = "packages-v1";
/// Package trees as they are installed.
pub(super) const ENVIRONMENTS: &str = "environments-v1";
/// What each project's last `sync` with nothing to do looked at.
const INDEXES: &str = "indexes-v1";
/// Work in progress.
pub(super) const SCRATCH: &str = "scratch-v1";

const BUCKETS: [&str; 6] = [SKILLS, GIT, PACKAGES, ENVIRONMENTS, INDEXES, SCRATCH];

/// The file that is locked.
const IN_USE: &str = "in-use";

#[derive(Clone)]
pub struct Cache {
    pub root: PathBuf,
    /// `None` in a cache that cannot be locked, such as a read-only one.
    in_use: Arc<OnceLock<Option<FileLock>>>,
}

/// What a clean-up removed.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Swept {
    pub entries: usize,
    pub bytes: u64,
}

impl Cache {
    pub fn locate() -> Result<Self> {
        Ok(Self::at(crate::sys::env::cache_dir()?))
    }

    pub(super) fn at(root: PathBuf) -> Self {
        Self { root, in_use: Arc::default() }
    }

    /// An empty cache inside this one, which goes with the folder.
    pub(super) fn nested(&self) -> Result<(Self, TempDir)> {
        let scratch = self.scratch()?;
        Ok((Self { root: scratch.path().to_owned(), ..self.clone() }, scratch))
    }

    /// Keeps clean-ups away until this is dropped.
    pub(super) fn hold(&self) {
        self.in_use.get_or_init(|| FileLock::share(&self.root.join(IN_USE)).ok());
    }

    /// Looking in a cache that nothing has written to creates nothing.
    pub(super) fn bucket(&self, name: &str) -> PathBuf {
        if self.in_use.get().is_none() && fs::exists(&self.root.join(IN_USE)) {
            self.hold();
        }
        self.root.join(name)
    }

    /// An empty folder on the cache's file system, gone when dropped.
    pub(super) fn scratch(&self) -> Result<TempDir> {
        self.hold();
        Ok(fs::temp_dir(&self.bucket(SCRATCH))?)
    }

    pub(super) fn scratch_file(&self) -> Result<tempfile::NamedTempFile> {
        self.hold();
        Ok(fs::temp_file(&self.bucket(SCRATCH), Mode::Plain)?)
    }

    /// An index may go at any time, so it needs no lock.
    pub fn index(&self, key: Digest) -> PathBuf {
        self.root.join(INDEXES).join(key.hex())
    }

    /// Replaces a file that only this user may read. It is not flushed, so its reader must check it.
    pub fn put(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        let mut file = fs::temp_file(path.parent().unwrap_or(path), Mode::Private)?;
        file.write_all(bytes)?;
        Ok(fs::publish(file, path)?)
    }

    /// Removes everything. Only skillpm's own buckets go, in case the folder holds other things.
    pub fn clean(&self, progress: &dyn Progress) -> Result<Swept> {
        self.sweep(progress, |_| Duration::ZERO)
    }

    /// Removes what interrupted runs left behind, and what has not been used for 30 days.
    pub fn prune(&self, progress: &dyn Progress) -> Result<Swept> {
        const DAY: Duration = Duration::from_secs(86_400);
        self.sweep(progress, |bucket| if bucket == SCRATCH { DAY } else { 30 * DAY })
    }

    fn sweep(&self, progress: &dyn Progress, keep_for: impl Fn(&str) -> Duration) -> Result<Swept> {
        let mut swept = Swept::default();
        if !fs::is_dir(&self.root) {
            return Ok(swept);
        }
        let in_use = self.root.join(IN_USE);
        let on_wait = || progress.status("Waiting for another skillpm to finish with the cache");
        let _alone = FileLock::acquire(&in_use, &on_wait)?;
        for bucket in BUCKETS {
            for entry in fs::entries(&self.root.join(bucket))? {
                let (bytes, idle) = measure(&entry.path());
                if idle >= keep_for(bucket) {
                    fs::remove(&entry.path())?;
                    swept.entries += 1;
                    swept.bytes += bytes;
                }
            }
            fs::remove_empty(&self.root.join(bucket), &self.root);
        }
        if !BUCKETS.iter().any(|bucket| fs::exists(&self.root.join(bucket))) {
            fs::remove(&in_use)?;
        }
        Ok(swept)
    }
}

/// The size of what is at `path`, and how long since any file in it was read or written.
fn measure(path: &Path) -> (u64, Duration) {
    let (mut bytes, mut idle) = (0, Duration::MAX);
    // Another skillpm may be removing things, and what has gone counts for nothing.
    let entries = WalkDir::new(path).follow_root_links(false).into_iter().flatten();
    for metadata in entries.filter_map(|entry| entry.metadata().ok()) {
        let mut used = metadata.modified().ok();
        if !metadata.is_dir() {
            bytes += metadata.len();
            used = used.max(metadata.accessed().ok());
        }
        idle = idle.min(used.map_or(Duration::MAX, |time| time.elapsed().unwrap_or_default()));
    }
    (bytes, idle)
}
