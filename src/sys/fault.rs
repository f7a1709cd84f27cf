//! Fault injection, which exists only in debug builds.
//!
//! With `SKILLPM_FAULT=KIND:N`, the Nth change to a disk does not happen. `stop` ends the process
//! there, `denied` fails that one change, and `full` fails it and every later one.

use std::io;
use std::path::Path;

/// Called just before each write, rename and delete.
#[cfg(debug_assertions)]
pub fn point(path: &Path) -> io::Result<()> {
    use std::io::Write;
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicUsize, Ordering};

    static PLAN: LazyLock<Option<(String, usize)>> = LazyLock::new(|| {
        let plan = super::env::var("SKILLPM_FAULT")?;
        let (kind, at) = plan.split_once(':')?;
        Some((kind.to_owned(), at.parse().ok()?))
    });
    static COUNT: AtomicUsize = AtomicUsize::new(0);

    let Some((kind, at)) = &*PLAN else { return Ok(()) };
    let count = COUNT.fetch_add(1, Ordering::SeqCst) + 1;
    if count == *at {
        writeln!(io::stderr(), "injected fault at {}", path.display())?;
    }
    let error = match kind.as_str() {
        "stop" if count >= *at => std::process::exit(137),
        "denied" if count == *at => io::ErrorKind::PermissionDenied,
        "full" if count >= *at => io::ErrorKind::StorageFull,
        _ => return Ok(()),
    };
    Err(super::fs::describe(error.into(), "change", path))
}

#[cfg(not(debug_assertions))]
pub fn point(_: &Path) -> io::Result<()> {
    Ok(())
}
