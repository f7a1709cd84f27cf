//! Atomic writes, file locks, processes and the environment: all that differs by platform.
#![allow(clippy::disallowed_methods)]

pub mod env;
mod fault;
pub mod flock;
pub mod fs;
pub mod inputs;
pub mod memo;
pub mod parallel;
mod paths;
pub mod process;
pub mod signal;
mod stamp;
pub mod text;

use std::io;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

fn describe(error: io::Error, verb: &str, path: &Path) -> io::Error {
    io::Error::new(error.kind(), format!("could not {verb} `{}`: {error}", path.display()))
}

/// Locks a mutex. If its last holder panicked, that panic is the one worth reporting.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
