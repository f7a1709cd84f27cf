//! The built binary, run on real projects against real git repositories served on loopback.
#![allow(clippy::disallowed_methods, clippy::unwrap_used)]

mod support;

mod sync;
mod urls;
