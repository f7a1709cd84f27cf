//! Atomic writes, file locks, processes and the environment: all that differs by platform.
#![allow(clippy::disallowed_methods)]

pub mod env;
mod fault;
pub mod flock;
pub mod fs;
pub mod process;
pub mod text;
