//! Fault injection, which exists only in debug builds.
//!
//! With `SKILLPM_FAULT=KIND:N`, the Nth change to a disk does not happen. `stop` ends the process
//! there, `denied` fails that one change, and `full` fails it and every later one that needs room.

use std::io;
use std::path::Path;

/// What a change asks of the disk.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    Room,
    /// A rename, a delete or a new mode.
    NoRoom,
}

/// Called just before each write, rename and delete.
pub fn point(path: &Path, needs: Needs) -> io::Result<()> {
    // A run that changes a disk is no run with nothing to do.
    super::inputs::give_up();
    inject(path, needs)
}

#[cfg(not(debug_assertions))]
fn inject(_: &Path, _: Needs) -> io::Result<()> {
    Ok(())
}

#[cfg(debug_assertions)]
fn inject(path: &Path, needs: Needs) -> io::Result<()> {
    use std::io::Write;
    use std::sync::{LazyLock, Mutex};

    static PLAN: LazyLock<Option<(String, usize)>> = LazyLock::new(|| {
        let plan = super::env::var("SKILLPM_FAULT")?;
        let (kind, at) = plan.split_once(':')?;
        Some((kind.to_owned(), at.parse().ok()?))
    });
    static COUNT: Mutex<usize> = Mutex::new(0);

    let Some((kind, at)) = &*PLAN else { return Ok(()) };
    // Held to the end, so that no other thread gets past a stop.
    let mut count = super::locked(&COUNT);
    *count += 1;
    let is_now = *count == *at;
    if is_now {
        writeln!(io::stderr(), "injected fault at {}", path.display())?;
    }
    let error = match kind.as_str() {
        "stop" if is_now => std::process::exit(137),
        "denied" if is_now => io::ErrorKind::PermissionDenied,
        "full" if is_now || *count > *at && needs == Needs::Room => io::ErrorKind::StorageFull,
        _ => return Ok(()),
    };
    Err(super::describe(error.into(), "change", path))
}
