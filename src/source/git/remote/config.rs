//! The user's git settings, as `git` sees them in the project.
//!
//! Git itself lists them, since only it knows where its own files are and which includes apply.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, OnceLock};

use crate::model::{Error, GitUrl, Result};
use crate::project::Checkout;
use crate::sys::{env, fs, process};

/// The variables that point git at a repository, as they are set inside a hook.
const FOREIGN: [&str; 14] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_SHALLOW_FILE",
    "GIT_GRAFT_FILE",
    "GIT_REPLACE_REF_BASE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_CONFIG",
];

/// How the keys start that say how to reach a server.
const FOR_SERVERS: [&str; 10] = [
    "url.",
    "http.",
    "credential.",
    "protocol.",
    "ssh.",
    "core.sshcommand",
    "core.askpass",
    "core.gitproxy",
    "lfs.customtransfer.",
    "lfs.http",
];

/// Keys with their values, in git's order. A key's first and last parts are in lower case.
pub type Settings = Vec<(String, String)>;

#[derive(Default)]
pub struct Config {
    pub entries: Settings,
    pub has_git: bool,
    for_scratch: OnceLock<Arc<Settings>>,
}

/// The user's git, in no repository yet.
pub fn git() -> Command {
    let mut git = process::command("git");
    for name in FOREIGN {
        git.env_remove(name);
    }
    git
}

/// Gives git settings after the user's own. They go through the environment, so that no URL or
/// token is in an argument.
pub fn pass<'a>(git: &mut Command, settings: impl IntoIterator<Item = &'a (String, String)>) {
    let mut count = count_in_environment();
    for (key, value) in settings {
        git.env(format!("GIT_CONFIG_KEY_{count}"), key);
        git.env(format!("GIT_CONFIG_VALUE_{count}"), value);
        count += 1;
    }
    git.env("GIT_CONFIG_COUNT", count.to_string());
}

impl Config {
    /// With a `remote`, the settings are those that git would have if the project had that one too.
    pub fn read(project: &Path, remote: Option<&GitUrl>) -> Result<Self> {
        let remote = remote.map(|url| ("remote.o.url".into(), url.with_credentials().into()));
        let git = || {
            let mut git = git();
            pass(&mut git, &remote);
            git
        };
        // A clone can ship a folder that passes for a repository, but never one called `.git`.
        if let Some(checkout) = Checkout::root_above(project)
            && let Ok(mut entries) =
                list(git().current_dir(checkout).args(["-c", "safe.bareRepository=explicit"]))
        {
            for (key, value) in &mut entries {
                // Git would look for these from the top of the checkout, and is run elsewhere.
                let is_file = [".sslcainfo", ".sslcapath", ".sslcert", ".sslkey", ".cookiefile"]
                    .iter()
                    .any(|end| key.ends_with(end));
                if is_file
                    && !value.is_empty()
                    && !value.starts_with(['~', '%'])
                    && fs::exists(&checkout.join(&*value))
                {
                    *value = checkout.join(&*value).display().to_string();
                }
            }
            return Ok(Self { entries, has_git: true, ..Self::default() });
        }
        let config = match list_outside_repositories(git()) {
            Ok(entries) => Ok(Self { entries, has_git: true, ..Self::default() }),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                list_without_git().map(|entries| Self { entries, ..Self::default() })
            }
            Err(error) => Err(error),
        };
        config.map_err(|error| Error::new(format!("could not read git's settings: {error}")))
    }

    /// Whether a file is included only for certain remotes.
    pub fn depends_on_remote(&self) -> bool {
        self.entries.iter().any(|(key, _)| key.starts_with("includeif.hasconfig:"))
    }

    /// What git must be told in a scratch repository, to reach servers as it does from the project.
    pub fn for_scratch(&self) -> Arc<Settings> {
        Arc::clone(self.for_scratch.get_or_init(|| self.unknown_outside().into()))
    }

    fn unknown_outside(&self) -> Settings {
        let known = list_outside_repositories(git()).unwrap_or_default();
        if known == self.entries {
            return Settings::new();
        }
        let entries = self
            .entries
            .iter()
            .filter(|(key, _)| FOR_SERVERS.iter().any(|start| key.starts_with(start)));
        // Most keys take their last value, so all are repeated in order. These add up, so they are emptied first.
        let lists = entries
            .clone()
            .filter(|(key, _)| key.ends_with(".helper") || key.ends_with(".extraheader"));
        lists.map(|(key, _)| (key.clone(), String::new())).chain(entries.cloned()).collect()
    }

    /// The address that git connects to for `url`: the longest `insteadOf` that fits is applied.
    pub fn rewrite(&self, url: &str) -> String {
        let mut best: Option<(&str, &str)> = None;
        for (key, old) in &self.entries {
            if let Some(new) =
                key.strip_prefix("url.").and_then(|rest| rest.strip_suffix(".insteadof"))
                && let Some(rest) = url.strip_prefix(old)
                && best.is_none_or(|(_, best_rest)| rest.len() < best_rest.len())
            {
                best = Some((new, rest));
            }
        }
        best.map_or_else(|| url.to_owned(), |(new, rest)| format!("{new}{rest}"))
    }
}

fn list_outside_repositories(mut git: Command) -> io::Result<Settings> {
    list(git.env("GIT_DIR", ""))
}

fn list(git: &mut Command) -> io::Result<Settings> {
    let output = git.args(["config", "--list", "--null"]).output()?;
    if !output.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim()));
    }
    let mut entries = Settings::new();
    for entry in String::from_utf8_lossy(&output.stdout).split_terminator('\0') {
        let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
        entries.push((key.to_owned(), value.to_owned()));
    }
    Ok(entries)
}

/// A mirror or a proxy that the user has set up still counts on a machine with no git.
fn list_without_git() -> io::Result<Settings> {
    let mut files = Vec::new();
    if env::var("GIT_CONFIG_NOSYSTEM").is_none() {
        files.extend(env::path_var("GIT_CONFIG_SYSTEM").or(git2::Config::find_system().ok()));
    }
    match env::path_var("GIT_CONFIG_GLOBAL") {
        Some(file) => files.push(file),
        None => {
            files.extend(git2::Config::find_xdg().into_iter().chain(git2::Config::find_global()))
        }
    }
    let mut entries = Settings::new();
    for file in files {
        entries.extend(read_file(&file).map_err(|error| io::Error::other(error.message()))?);
    }
    for index in 0..count_in_environment() {
        let Some(key) = env::var(&format!("GIT_CONFIG_KEY_{index}")) else { break };
        let value = env::var(&format!("GIT_CONFIG_VALUE_{index}")).unwrap_or_default();
        let (section, rest) = key.split_at(key.find('.').unwrap_or(0));
        let (middle, name) = rest.split_at(rest.rfind('.').unwrap_or(0));
        entries.push((format!("{}{middle}{}", section.to_lowercase(), name.to_lowercase()), value));
    }
    Ok(entries)
}

/// How many settings the user gives git through `GIT_CONFIG_KEY_0` and so on.
fn count_in_environment() -> usize {
    env::var("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0)
}

/// Reads any file in the syntax of git's settings.
pub fn read_file(file: &Path) -> Result<Settings, git2::Error> {
    let mut entries = Settings::new();
    git2::Config::open(file)?.entries(None)?.for_each(|entry| {
        let value = if entry.has_value() { entry.value_bytes() } else { b"true" };
        let [key, value] = [entry.name_bytes(), value].map(String::from_utf8_lossy);
        entries.push((key.into_owned(), value.into_owned()));
    })?;
    Ok(entries)
}
