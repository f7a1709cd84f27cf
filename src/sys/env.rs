//! Environment variables and the platform's folders.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::time::Duration;

use etcetera::BaseStrategy;

use super::inputs;

/// A variable's value. An empty one counts as unset.
pub fn var(name: &str) -> Option<String> {
    var_even_if_empty(name).filter(|value| !value.is_empty())
}

pub fn var_even_if_empty(name: &str) -> Option<String> {
    inputs::note_variable(name);
    std::env::var(name).ok()
}

/// A variable that names a folder, made absolute.
pub fn path_var(name: &str) -> Option<PathBuf> {
    inputs::note_variable(name);
    std::path::absolute(std::env::var_os(name)?).ok()
}

/// A variable that names a file. It counts as set even if it is empty or not Unicode.
pub fn path_as_given(name: &str) -> Option<PathBuf> {
    inputs::note_variable(name);
    std::env::var_os(name).map(PathBuf::from)
}

pub fn home() -> io::Result<PathBuf> {
    inputs::note_variable("HOME");
    etcetera::home_dir().map_err(io::Error::other)
}

fn base() -> io::Result<impl BaseStrategy> {
    ["HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"].into_iter().for_each(inputs::note_variable);
    etcetera::choose_base_strategy().map_err(io::Error::other)
}

pub fn cache_dir() -> io::Result<PathBuf> {
    // A host that is to pass on a variable which is not set may pass the reference to it.
    let given =
        path_var("SKILLPM_CACHE_DIR").filter(|path| !path.ends_with("${SKILLPM_CACHE_DIR}"));
    given.map_or_else(|| Ok(base()?.cache_dir().join("skillpm")), Ok)
}

/// `~/.config`, or `%APPDATA%` on Windows.
pub fn config_home() -> io::Result<PathBuf> {
    Ok(base()?.config_dir())
}

/// Where desktop applications keep their settings, which on macOS is not [`config_home`].
pub fn native_config_home() -> io::Result<PathBuf> {
    if cfg!(target_os = "macos") {
        return Ok(home()?.join("Library/Application Support"));
    }
    config_home()
}

/// Whether someone is there to answer a question.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// How long a transfer may be silent. A slow one may take as long as it likes.
pub fn stall_timeout() -> Duration {
    let seconds = var("SKILLPM_STALL_TIMEOUT").and_then(|text| text.parse().ok());
    Duration::from_secs(seconds.filter(|seconds| *seconds > 0).unwrap_or(60))
}
