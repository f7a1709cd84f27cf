//! The built binary with real package clients, R and sshd, against servers on loopback.
//! `scripts/test-clients` installs what these need, and runs them.
#![cfg(unix)]
#![allow(clippy::disallowed_methods, clippy::unwrap_used)]

mod registry;
mod servers;
#[path = "../cli/support/mod.rs"]
mod support;

mod agents;
mod audit;
mod crates;
mod docs;
mod environments;
mod https;
mod lfs;
mod lockfiles;
#[cfg(target_os = "linux")]
mod mounts;
mod npm;
mod on_demand;
mod plugin_trees;
mod pypi;
mod python_trees;
mod r;
mod scripts;
mod ssh;
mod terminal;
mod trees;

use std::path::{Path, PathBuf};

/// Something that `scripts/test-clients` installed, such as `node_modules/@modelcontextprotocol/sdk`.
fn tool(path: &str) -> PathBuf {
    let tools =
        std::env::var_os("SKILLPM_TEST_TOOLS").expect("run these with scripts/test-clients");
    Path::new(&tools).join(path)
}

/// The project, with the programs in `folder` ahead of all others.
fn preferring(project: &support::Project, folder: &Path) -> support::Project {
    project.with_env("PATH", format!("{}:{}", folder.display(), *support::PATH))
}

/// The project on a machine that has pip, and no uv.
fn without_uv(project: &support::Project, python: &str) -> support::Project {
    let others = std::env::split_paths(&*support::PATH).filter(|dir| !dir.join("uv").exists());
    let path = std::env::join_paths([tool(python).join("bin")].into_iter().chain(others));
    project.with_env("PATH", path.unwrap().to_str().unwrap())
}

/// Runs a program that a test needs in order to set itself up.
#[track_caller]
fn set_up(dir: &support::Dir, line: &str) -> String {
    let words = shlex::split(line).unwrap();
    let mut command = support::isolated(&words[0], &dir.home);
    let output = command.current_dir(&dir.path).args(&words[1..]).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}
