//! Running a package client where nothing of the project's can reach it.
//!
//! Clients read their working folder and those above it: `python` would import a `pip.py` there,
//! and `cargo` would start the `rustc-wrapper` of a `.cargo/config.toml`.

use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, Output};
use std::time::Duration;

use tempfile::TempDir;

use crate::model::{Error, PackageRequest, Result, Secret, Task};
use crate::project::Checkout;
use crate::source::Setting;
use crate::sys::{env, fs, process};

/// Variables that name a file. A relative one must still be found from the client's own folder.
const FILE_VARIABLES: [&str; 10] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "CARGO_HTTP_CAINFO",
    "NETRC",
    "PIP_CERT",
    "PIP_CLIENT_CERT",
    "PIP_CONFIG_FILE",
];

/// How long a registry may be silent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    /// For an answer that the command can do without.
    Brief,
    Full,
}

impl Patience {
    pub fn timeout(self) -> Duration {
        match self {
            Self::Brief => env::stall_timeout().min(Duration::from_secs(4)),
            Self::Full => env::stall_timeout(),
        }
    }

    pub fn retries(self) -> u32 {
        if self == Self::Brief { 0 } else { 2 }
    }
}

/// A client program, and how to get it.
pub struct Program {
    pub name: &'static str,
    pub install: &'static str,
}

/// One run of a client, in an empty folder of its own.
pub struct Client<'a> {
    setting: &'a Setting,
    program: &'a Program,
    folder: TempDir,
    pub command: Command,
    /// What must not be repeated from its output.
    pub secrets: Vec<Secret>,
    /// When to give up on a client whose own time-out does not cover every wait.
    pub silence: Duration,
}

impl<'a> Client<'a> {
    pub fn new(setting: &'a Setting, program: &'a Program, executable: &str) -> Result<Self> {
        let folder = folder_outside(setting)?;
        let mut command = process::command(executable);
        command.current_dir(folder.path());
        for name in FILE_VARIABLES {
            if let Some(path) = env::path_var(name)
                && path.exists()
            {
                command.env(name, path);
            }
        }
        Ok(Self { setting, program, folder, command, secrets: Vec::new(), silence: Duration::MAX })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn run(&mut self, task: String) -> Result<Output> {
        let Program { name, install } = self.program;
        self.setting.progress.trace(&format!("{name}: {task}"));
        let _task = Task::start(&*self.setting.progress, task);
        process::capture(&mut self.command, &[], self.silence).map_err(|error| match error.kind() {
            ErrorKind::NotFound => self.program.not_found(),
            ErrorKind::TimedOut => Error::new(format!("the registry stalled: {error}")),
            _ => Error::new(format!("could not run `{name}`: {error}")).hint(*install),
        })
    }

    /// The first few of the client's own lines, to go under an error.
    pub fn quote<'t>(&self, lines: impl IntoIterator<Item = &'t str>) -> Vec<String> {
        let hide = |line: String, secret: &Secret| secret.hide_in(&line);
        let lines = lines.into_iter().map(str::trim).filter(|line| !line.is_empty());
        let quoted = lines.map(|line| format!("{}: {line}", self.program.name));
        quoted.take(4).map(|line| self.secrets.iter().fold(line, hide)).collect()
    }
}

impl Program {
    pub fn not_found(&self) -> Error {
        Error::new(format!("`{}` was not found", self.name)).hint(self.install)
    }
}

/// In the cache, unless that is in the project or its checkout, as it often is in CI.
fn folder_outside(setting: &Setting) -> Result<TempDir> {
    let checkout = Checkout::root_above(&setting.root);
    let project = checkout.unwrap_or(&setting.root);
    if fs::real_path(&setting.cache.root)?.starts_with(project) {
        return Ok(fs::temp_dir(&std::env::temp_dir())?);
    }
    setting.cache.scratch()
}

/// An exact version is exempt from `min-age`.
pub fn cutoff_for(package: &PackageRequest, cutoff: Option<i64>) -> Option<i64> {
    if package.exact_version().is_some() { None } else { cutoff }
}

/// The cut-off of `min-age`, as clients take it.
pub fn timestamp(seconds: i64) -> Result<String> {
    let time = jiff::Timestamp::from_second(seconds).map_err(|why| Error::new(why.to_string()))?;
    Ok(time.to_string())
}
