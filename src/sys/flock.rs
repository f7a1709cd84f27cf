//! A lock that the operating system releases when its process ends, however it ends.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::Path;

use same_file::Handle;

use super::describe;
use super::fault::{self, Needs};
use super::fs::{create_dirs, optional};

/// Held until dropped.
pub struct FileLock {
    _file: File,
}

impl FileLock {
    /// Takes the lock at `path`, calling `on_wait` if another process has it.
    /// An existing lock file is never changed, so that a run with nothing to do writes nothing.
    pub fn acquire(path: &Path, on_wait: &dyn Fn()) -> io::Result<Self> {
        Self::take(path, File::try_lock, File::lock, on_wait)
    }

    /// Like [`FileLock::acquire`], but any number of processes may have it in this way at once.
    pub fn share(path: &Path) -> io::Result<Self> {
        Self::take(path, File::try_lock_shared, File::lock_shared, &|| {})
    }

    fn take(
        path: &Path,
        try_lock: fn(&File) -> Result<(), TryLockError>,
        lock: fn(&File) -> io::Result<()>,
        on_wait: &dyn Fn(),
    ) -> io::Result<Self> {
        loop {
            let Some(file) = open(path)? else { continue };
            match try_lock(&file) {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => {
                    super::inputs::give_up();
                    on_wait();
                    lock(&file).map_err(|error| describe(error, "lock", path))?;
                }
                // Some network file systems have no locks; working unguarded beats not working.
                Err(TryLockError::Error(error)) if error.kind() == ErrorKind::Unsupported => {}
                Err(TryLockError::Error(error)) => return Err(describe(error, "lock", path)),
            }
            // The holder may have removed the file before letting go.
            if is_still_at(&file, path) {
                return Ok(Self { _file: file });
            }
        }
    }

    /// Whether another process has the lock at `path` just now.
    pub fn is_held(path: &Path) -> bool {
        File::open(path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

/// `None` if the folder vanished meanwhile.
fn open(path: &Path) -> io::Result<Option<File>> {
    // NFS gives an exclusive lock only to a writer and a shared one only to a reader, and a
    // read-only disk only admits a reader.
    let writable = fs_err::OpenOptions::new().read(true).write(true).open(path);
    if let Some(file) = optional(writable.or_else(|_| fs_err::File::open(path)))? {
        return Ok(Some(file.into_file()));
    }
    create_dirs(path.parent().unwrap_or(path))?;
    fault::point(path, Needs::Room)?;
    // Windows cannot lock a file that is open only for appending.
    let created =
        fs_err::OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path);
    Ok(optional(created)?.map(fs_err::File::into_file))
}

fn is_still_at(file: &File, path: &Path) -> bool {
    match (file.try_clone().and_then(Handle::from_file), Handle::from_path(path)) {
        (Ok(held), Ok(there)) => held == there,
        _ => path.exists(),
    }
}
