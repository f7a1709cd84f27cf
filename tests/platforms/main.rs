//! What `scripts/dist` makes, used as on a machine with no Rust. `scripts/test-packages` and
//! `scripts/test-windows` build it, install what these need, and run them.
#![cfg(unix)]
#![allow(clippy::disallowed_methods, clippy::unwrap_used)]

#[path = "../cli/support/mod.rs"]
mod support;

mod packages;
mod windows;

use std::path::{Path, PathBuf};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Something that the script has installed.
fn tool(path: &str) -> PathBuf {
    let tools = std::env::var_os("SKILLPM_TEST_TOOLS").expect("run these with their script");
    Path::new(&tools).join(path)
}
