//! Every change that skillpm makes to a disk, and every look that `sync` takes at one, which is
//! noted among the run's [inputs]. Each error names its path.

use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::{NamedTempFile, TempDir, TempPath};

use super::describe;
use super::fault::{self, Needs};
use super::inputs::{self, Depth};
pub use super::paths::{follow, real_path, relative};

/// Turns "there is no such file" into `None`.
pub fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

/// Whether an error says that the place cannot be written at all.
pub fn is_read_only(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)
}

/// Whether files can be made in `dir`. Only trying tells: modes, owners and mounts all have a say.
pub fn is_writable(dir: &Path) -> bool {
    inputs::give_up();
    !tempfile::tempfile_in(dir).is_err_and(|error| is_read_only(&error))
}

/// Whether `path` leads to anything.
pub fn exists(path: &Path) -> bool {
    inputs::note(path, Depth::Kind);
    path.exists()
}

pub fn is_dir(path: &Path) -> bool {
    inputs::note(path, Depth::Kind);
    path.is_dir()
}

pub fn is_file(path: &Path) -> bool {
    inputs::note(path, Depth::Kind);
    path.is_file()
}

/// What is at `path`, if anything. A link is not followed.
pub fn kind(path: &Path) -> io::Result<Option<std::fs::FileType>> {
    inputs::note(path, Depth::Kind);
    Ok(optional(fs_err::symlink_metadata(path))?.map(|metadata| metadata.file_type()))
}

/// Whether anything is at `path`, if only a link that leads nowhere.
pub fn is_taken(path: &Path) -> bool {
    matches!(kind(path), Ok(Some(_)))
}

pub fn read_link(path: &Path) -> io::Result<PathBuf> {
    inputs::note(path, Depth::Kind);
    fs_err::read_link(path)
}

pub fn metadata(path: &Path) -> io::Result<std::fs::Metadata> {
    inputs::note(path, Depth::Content);
    fs_err::metadata(path)
}

pub fn open(path: &Path) -> io::Result<fs_err::File> {
    inputs::note(path, Depth::Content);
    // A failure may pass, as when too many files are open, and no `stat` would show that it has.
    fs_err::File::open(path).inspect_err(|_| inputs::give_up())
}

/// Reads a regular file of at most `limit` bytes, if it exists.
pub fn read(path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
    inputs::note(path, Depth::Kind);
    let Some(metadata) = optional(fs_err::metadata(path))? else { return Ok(None) };
    let refuse = |why: String| Err(describe(io::Error::other(why), "read", path));
    if !metadata.is_file() {
        return refuse("it is not a regular file".to_owned());
    }
    inputs::note(path, Depth::Content);
    if metadata.len() > limit {
        return refuse(format!("it is over the limit of {} MiB", limit >> 20));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

pub fn create_dirs(path: &Path) -> io::Result<()> {
    if is_dir(path) {
        return Ok(());
    }
    fault::point(path, Needs::Room)?;
    fs_err::create_dir_all(path)
}

/// The permissions of a new file, before the umask.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Plain = 0o666,
    Executable = 0o777,
    /// For the owner's eyes only.
    Private = 0o600,
}

/// Creates a file that must not exist yet.
pub fn create(path: &Path, mode: Mode) -> io::Result<fs_err::File> {
    fault::point(path, Needs::Room)?;
    creating(mode).open(path)
}

#[cfg_attr(not(unix), allow(unused_variables))]
fn creating(mode: Mode) -> fs_err::OpenOptions {
    let mut options = fs_err::OpenOptions::new();
    #[cfg(unix)]
    fs_err::os::unix::fs::OpenOptionsExt::mode(&mut options, mode as u32);
    options.read(true).write(true).create_new(true);
    options
}

/// A file in `dir` that disappears unless it is [published](publish).
pub fn temp_file(dir: &Path, mode: Mode) -> io::Result<NamedTempFile> {
    create_dirs(dir)?;
    fault::point(dir, Needs::Room)?;
    // On Windows `tempfile` would mark it as temporary, and the mark outlasts a rename.
    let open = |path: &Path| creating(mode).options().open(path);
    let made = tempfile::Builder::new().prefix(".skillpm-").make_in(dir, open);
    made.map_err(|error| describe(error, "write in", dir))
}

/// A folder in `dir` that disappears when dropped.
pub fn temp_dir(dir: &Path) -> io::Result<TempDir> {
    create_dirs(dir)?;
    fault::point(dir, Needs::Room)?;
    let made = tempfile::Builder::new().prefix(".skillpm-").tempdir_in(dir);
    made.map_err(|error| describe(error, "write in", dir))
}

pub fn publish(file: NamedTempFile, path: &Path) -> io::Result<()> {
    let mut temp = file.into_temp_path();
    rename(&temp, path)?;
    temp.disable_cleanup(true);
    Ok(())
}

/// Whether a draft waits for the disk.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flush {
    Now,
    /// For a file that may as well be empty after a power cut.
    Never,
}

/// A file's new bytes, safely on disk, and one rename away from replacing the old ones.
pub struct Draft {
    /// Closed, since Linux stalls every thread each time that a process outgrows its table of open files.
    file: TempPath,
    path: PathBuf,
    trash: Option<PathBuf>,
}

impl Draft {
    /// A crash leaves the draft in `scratch`, or beside `path` if that is on another file system.
    /// An existing file keeps its permissions; `mode` is for a new one.
    pub fn new(
        scratch: &Path,
        path: &Path,
        bytes: &[u8],
        mode: Mode,
        flush: Flush,
    ) -> io::Result<Self> {
        let beside = path.parent().unwrap_or(path);
        let mut file =
            temp_file(if same_file_system(scratch, beside) { scratch } else { beside }, mode)?;
        fault::point(path, Needs::Room)?;
        let mut fill = || {
            if let Ok(metadata) = path.metadata() {
                file.as_file().set_permissions(metadata.permissions())?;
            }
            file.write_all(bytes)?;
            if flush == Flush::Now { file.as_file().sync_data() } else { Ok(()) }
        };
        fill().map_err(|error| describe(error, "write", path))?;
        Ok(Self { file: file.into_temp_path(), path: path.to_owned(), trash: None })
    }

    /// Lets the draft replace a file that is a mount of its own, as a container is often given one.
    /// Nothing can be renamed over that, so it is copied to `trash` and then written in place.
    pub fn with_trash(self, trash: PathBuf) -> Self {
        Self { trash: Some(trash), ..self }
    }

    pub fn publish(self) -> io::Result<()> {
        let (mut temp, path) = (self.file, &self.path);
        let beside = path.parent().unwrap_or(path);
        create_dirs(beside)?;
        match rename(&temp, path) {
            Ok(()) => temp.disable_cleanup(true),
            // Two mounts of one file system look alike until a rename is tried.
            Err(error) if error.kind() == ErrorKind::CrossesDevices => {
                let near = temp_file(beside, Mode::Private)?;
                copy(&temp, near.path())?;
                near.as_file().sync_data()?;
                publish(near, path)?;
            }
            Err(error) if error.kind() == ErrorKind::ResourceBusy => {
                overwrite(path, &temp, &self.trash.ok_or(error)?)?;
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

fn overwrite(path: &Path, new: &Path, trash: &Path) -> io::Result<()> {
    // A link there could lead the copy anywhere.
    if real_path(trash)? != trash {
        return Err(describe(io::Error::other("it is or lies behind a link"), "write in", trash));
    }
    let stamp = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S-%f");
    let kept = trash.join(format!("{stamp}-{}", path.file_name().unwrap_or_default().display()));
    copy(path, &kept)?;
    flush(&kept)?;
    fault::point(path, Needs::Room)?;
    let mut file = fs_err::File::create(path)?;
    io::copy(&mut fs_err::File::open(new)?, &mut file)?;
    file.sync_all()
}

/// Replaces a file so that a reader, or a crash, finds the old bytes or the new ones.
/// The draft lies beside it, so this is not for a folder that is committed or loaded.
pub fn write_atomic(path: &Path, bytes: &[u8], mode: Mode) -> io::Result<()> {
    Draft::new(path.parent().unwrap_or(path), path, bytes, mode, Flush::Now)?.publish()
}

/// Makes a link at `path` that leads to `target`. Windows lets few users make one.
pub fn link(target: &Path, path: &Path) -> io::Result<()> {
    create_dirs(path.parent().unwrap_or(path))?;
    fault::point(path, Needs::Room)?;
    #[cfg(unix)]
    return fs_err::os::unix::fs::symlink(target, path);
    #[cfg(not(unix))]
    Err(io::Error::other(format!("no link can lead to `{}` here", target.display())))
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fault::point(to, Needs::NoRoom)?;
    retry_while_busy(RETRIES, || fs_err::rename(from, to))
}

/// On Windows a virus scanner or a watcher holds a file for a moment, and meanwhile neither it nor
/// its folder can be renamed or deleted.
const RETRIES: u32 = if cfg!(windows) { 8 } else { 0 };

fn retry_while_busy(retries: u32, mut action: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    use ErrorKind::{AlreadyExists, CrossesDevices, NotADirectory, NotFound, StorageFull};
    // Rust has no kind for a sharing violation, so it is the lasting errors that are listed.
    const LASTING: [ErrorKind; 5] =
        [AlreadyExists, CrossesDevices, NotADirectory, NotFound, StorageFull];
    for attempt in 0..retries {
        match action() {
            Err(error) if !LASTING.contains(&error.kind()) => {
                std::thread::sleep(Duration::from_millis(10 << attempt));
            }
            result => return result,
        }
    }
    action()
}

/// Copies one file, with its permissions, making the folders it needs.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    create_dirs(to.parent().unwrap_or(to))?;
    fault::point(to, Needs::Room)?;
    fs_err::copy(from, to).map(drop)
}

/// Gives a file a second name in place of what has it, or where that cannot be done, a copy.
/// A file that is absent counts as empty.
pub fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    remove(to)?;
    create_dirs(to.parent().unwrap_or(to))?;
    if !exists(from) {
        return create(to, Mode::Private).map(drop);
    }
    fault::point(to, Needs::Room)?;
    fs_err::hard_link(from, to).or_else(|_| copy(from, to))
}

/// Waits until a file and its name in its folder are on the disk, so that a power cut loses neither.
pub fn flush(path: &Path) -> io::Result<()> {
    // Windows flushes only what is open for writing, and opens no folder.
    fs_err::OpenOptions::new().read(true).write(cfg!(windows)).open(path)?.sync_all()?;
    if let Some(folder) = path.parent() {
        // Some file systems cannot flush a folder, and there is then nothing better to do.
        drop(fs_err::File::open(folder).and_then(|folder| folder.sync_all()));
    }
    Ok(())
}

/// Removes a file, a link or a whole folder, if it exists. Links are not followed.
pub fn remove(path: &Path) -> io::Result<()> {
    let Some(kind) = kind(path)? else { return Ok(()) };
    fault::point(path, Needs::NoRoom)?;
    let is_folder = kind.is_dir() || (cfg!(windows) && path.is_dir());
    let remove = if is_folder { fs_err::remove_dir_all } else { fs_err::remove_file };
    let remove = || remove(path).inspect_err(|_| clear_read_only(path));
    optional(retry_while_busy(RETRIES, remove))?;
    Ok(())
}

/// Windows replaces no file that is marked read-only, as git marks its packs, and on FAT and on
/// shares it deletes none.
pub fn clear_read_only(path: &Path) {
    if !cfg!(windows) {
        return;
    }
    for entry in walkdir::WalkDir::new(path).follow_root_links(false).into_iter().flatten() {
        if let Ok(metadata) = entry.path().symlink_metadata()
            && metadata.is_file()
        {
            let mut permissions = metadata.permissions();
            #[allow(clippy::permissions_set_readonly_false, reason = "on Windows it is one flag")]
            permissions.set_readonly(false);
            drop(std::fs::set_permissions(entry.path(), permissions));
        }
    }
}

/// Removes `dir` and its parents below `root` for as long as they are empty.
pub fn remove_empty(dir: &Path, root: &Path) {
    for dir in dir.ancestors().take_while(|dir| *dir != root && dir.starts_with(root)) {
        if fault::point(dir, Needs::NoRoom).and_then(|()| std::fs::remove_dir(dir)).is_err() {
            return;
        }
    }
}

/// The entries of a folder, sorted by name. A missing folder has none.
pub fn entries(dir: &Path) -> io::Result<Vec<fs_err::DirEntry>> {
    inputs::note(dir, Depth::Content);
    let Some(entries) = optional(fs_err::read_dir(dir))? else { return Ok(Vec::new()) };
    let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_cached_key(fs_err::DirEntry::file_name);
    Ok(entries)
}

/// Whether this platform has executable bits at all.
pub const HAS_MODES: bool = cfg!(unix);

#[cfg(unix)]
pub fn is_executable(metadata: &std::fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0
}

#[cfg(not(unix))]
pub fn is_executable(_: &std::fs::Metadata) -> bool {
    false
}

#[cfg_attr(not(unix), allow(unused_variables))]
pub fn make_executable(path: &Path) -> io::Result<()> {
    fault::point(path, Needs::NoRoom)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = fs_err::metadata(path)?.permissions().mode();
        fs_err::set_permissions(path, PermissionsExt::from_mode(mode | ((mode & 0o444) >> 2)))?;
    }
    Ok(())
}

/// Whether a rename can move something between two places, which need not exist yet.
#[cfg(unix)]
pub fn same_file_system(a: &Path, b: &Path) -> bool {
    let device = |path: &Path| {
        let metadata = path.ancestors().find_map(|path| path.metadata().ok());
        metadata.as_ref().map(std::os::unix::fs::MetadataExt::dev)
    };
    device(a) == device(b)
}

#[cfg(not(unix))]
pub fn same_file_system(a: &Path, b: &Path) -> bool {
    a.components().next() == b.components().next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_file_is_retried_but_not_for_ever() {
        let busy_for = |times: u32| {
            let mut calls = 0;
            retry_while_busy(2, move || {
                calls += 1;
                if calls > times { Ok(()) } else { Err(ErrorKind::PermissionDenied.into()) }
            })
        };
        assert!(busy_for(2).is_ok());
        assert!(busy_for(3).is_err());
    }

    #[test]
    fn an_error_of_no_known_kind_is_retried_and_a_missing_file_is_not() {
        for (kind, expected) in [(ErrorKind::Other, 2), (ErrorKind::NotFound, 1)] {
            let mut calls = 0;
            let outcome = retry_while_busy(1, || {
                calls += 1;
                Err(kind.into())
            });
            assert_eq!((outcome.is_err(), calls), (true, expected));
        }
    }
}
