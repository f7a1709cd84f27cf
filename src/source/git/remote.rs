//! Running the user's `git` against one remote. Every git process starts here.
//!
//! Each fetch goes into a fresh scratch repository. One that git fetched into twice would skip
//! blobs it believes are promised, trip over another run's `shallow.lock`, and keep the URL.

use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::process::{Command, Output};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use tempfile::TempDir;

use super::refs::Refs;
use crate::model::{Error, GitUrl, Location, ObjectId, Result, Secret, Task};
use crate::source::Setting;
use crate::sys::fs::{self, Mode};
use crate::sys::{env, locked, process};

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

/// Gives git the token that is in its environment, so that it is in no argument and no file.
const TOKEN_HELPER: &str = "!f() { test \"$1\" = get && echo username=x-access-token && \
                            echo \"password=${GITHUB_TOKEN:-$GH_TOKEN}\"; }; f";

/// What to ask a server for, from the most frugal to the plainest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Want {
    /// Trees with all that they hold, or blobs.
    Objects(Vec<ObjectId>),
    /// Commits with their trees, but no blobs and no parents.
    Outlines(Vec<ObjectId>),
    /// A commit and its ancestors with their trees, but no blobs.
    History(ObjectId),
    /// Commits with all their files, but no parents.
    Snapshots(Vec<ObjectId>),
    /// Every branch and tag with its history, but no blobs.
    AllHistory,
    Everything,
}

/// How git may authenticate. Each is tried only when those before it have failed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    /// With the user's credential helpers and SSH agent, asking nothing.
    Quiet,
    /// With `GITHUB_TOKEN`. The user's helpers are off, or git would have them store it.
    Token,
    /// Asking on the terminal for a password or passphrase.
    Asking,
}

pub struct Remote {
    url: GitUrl,
    setting: Arc<Setting>,
    access: Mutex<Access>,
    refs: OnceLock<Result<Refs>>,
    /// Set once git stalls or cannot start, so that the other skills do not each wait as long.
    broken: OnceLock<Error>,
}

impl Remote {
    pub fn new(url: &GitUrl, setting: &Arc<Setting>) -> Self {
        let (url, setting) = (url.clone(), Arc::clone(setting));
        let access = Mutex::new(Access::Quiet);
        Self { url, setting, access, refs: OnceLock::new(), broken: OnceLock::new() }
    }

    /// The remote's refs. This is also the test of whether it can be reached at all.
    pub fn refs(&self) -> Result<&Refs> {
        self.refs.get_or_init(|| self.list_refs()).as_ref().map_err(Error::clone)
    }

    fn list_refs(&self) -> Result<Refs> {
        let has_token = env::var("GITHUB_TOKEN").or_else(|| env::var("GH_TOKEN")).is_some();
        let token = has_token && self.url.as_str().starts_with("https://github.com/");
        let asking = env::is_interactive() && !self.url.is_path();
        let mut others =
            [(Access::Token, token), (Access::Asking, asking)].into_iter().filter(|way| way.1);
        loop {
            let output = self.ls_remote()?;
            if output.status.success() {
                return Refs::parse(&String::from_utf8_lossy(&output.stdout));
            }
            let Some((access, _)) = others.next() else {
                return Err(self
                    .failure("could not reach it", &output)
                    .hint(format!("check that `git ls-remote {}` works", self.url)));
            };
            *locked(&self.access) = access;
        }
    }

    /// Version 0 of the protocol gives the refs in its first answer, where version 2 takes a second
    /// request. A server that speaks only version 2 seems to it to have none.
    fn ls_remote(&self) -> Result<Output> {
        let list = ["-c", "protocol.version=0", "ls-remote", "--", "o"];
        match self.run("Checking", &list, "")?.1 {
            output if output.status.success() && output.stdout.is_empty() => {
                Ok(self.run("Checking", &list[2..], "")?.1)
            }
            output => Ok(output),
        }
    }

    /// Fetches into a scratch repository. The inner error is a refusal, after which a plainer way
    /// may work; the outer one means that nothing will.
    pub fn fetch(&self, want: &Want) -> Result<Result<TempDir>> {
        if let Some(Err(unreachable)) = self.refs.get() {
            return Err(unreachable.clone());
        }
        let lines = |ids: &[ObjectId]| ids.iter().map(|id| format!("{id}\n")).collect();
        let all = || "+refs/heads/*:refs/heads/*\n+refs/tags/*:refs/tags/*\n".to_owned();
        let (options, input): (&[&str], String) = match want {
            Want::Objects(ids) => (&[], lines(ids)),
            Want::Outlines(ids) => (&["--filter=blob:none", "--depth=1"], lines(ids)),
            Want::History(id) => (&["--filter=blob:none"], lines(&[*id])),
            Want::Snapshots(ids) => (&["--depth=1"], lines(ids)),
            Want::AllHistory => (&["--filter=blob:none", "--update-shallow"], all()),
            Want::Everything => (&["--update-shallow"], all()),
        };
        let fetch = ["fetch", "--progress", "--no-tags", "--no-write-fetch-head", "--stdin"];
        let args = [&fetch, options, &["--", "o"]].concat();
        let access = *locked(&self.access);
        let (scratch, output) = self.run("Fetching", &args, &input)?;
        if output.status.success() {
            return Ok(Ok(scratch));
        }
        // Git's wording is never trusted to say why. If the refs can be had, it was a refusal.
        self.refs()?;
        if access != *locked(&self.access) {
            return self.fetch(want);
        }
        Ok(Err(self.failure("the fetch failed", &output)))
    }

    fn run(&self, verb: &str, args: &[&str], input: &str) -> Result<(TempDir, Output)> {
        if let Some(error) = self.broken.get() {
            return Err(error.clone());
        }
        let location = Location::Git(self.url.clone());
        self.setting.require_network("the repository")?;
        let scratch = self.setting.cache.scratch()?;
        fs::create_dirs(&scratch.path().join("objects"))?;
        fs::create_dirs(&scratch.path().join("refs"))?;
        fs::create(&scratch.path().join("HEAD"), Mode::Plain)?.write_all(b"ref: refs/heads/_\n")?;

        let progress = &*self.setting.progress;
        let _task = Task::start(progress, format!("{verb} {location}"));
        progress.trace(&format!("git {} ({})", args.join(" "), self.url));
        let access = *locked(&self.access);
        let mut git = self.command(scratch.path(), access);
        let mut run = |silence| process::capture(git.args(args), input.as_bytes(), silence);
        let mut output = Err(ErrorKind::Interrupted.into());
        match access {
            Access::Asking => progress.lend_terminal(&mut || output = run(Duration::MAX)),
            _ => output = run(env::stall_timeout()),
        }
        let output = output.map_err(|error| self.could_not_run(&error))?;
        Ok((scratch, output))
    }

    fn could_not_run(&self, error: &io::Error) -> Error {
        let error = match error.kind() {
            ErrorKind::NotFound => {
                Error::new("`git` was not found").hint("install git 2.31 or later")
            }
            ErrorKind::TimedOut => Error::new(format!("the server stalled: {error}"))
                .hint("try again, or allow more seconds with `SKILLPM_STALL_TIMEOUT`"),
            _ => Error::new(format!("could not run git: {error}")),
        };
        self.broken.get_or_init(|| error).clone()
    }

    fn command(&self, scratch: &Path, access: Access) -> Command {
        let mut git = process::command("git");
        git.current_dir(scratch).arg("--git-dir").arg(scratch).env("GIT_NO_LAZY_FETCH", "1");
        for name in FOREIGN {
            git.env_remove(name);
        }
        let url = match self.url.is_path() {
            true => self.setting.root.join(self.url.as_str()).to_string_lossy().into_owned(),
            false => self.url.with_credentials().to_owned(),
        };
        let hooks = scratch.join("hooks");
        let (hooks, stall) = (hooks.to_string_lossy(), env::stall_timeout().as_secs() + 2);
        let stall = stall.to_string();
        let mut config = vec![
            ("remote.o.url", &*url),
            ("protocol.version", "2"),
            ("protocol.ext.allow", "never"),
            ("fetch.unpackLimit", "1"),
            ("fetch.recurseSubmodules", "false"),
            ("fetch.writeCommitGraph", "false"),
            ("gc.auto", "0"),
            ("maintenance.auto", "false"),
            ("core.hooksPath", &hooks),
            ("core.fsync", "none"),
            // Git checks what it fetched through a map of the pack, which would grow with it.
            ("core.packedGitWindowSize", "1m"),
            ("core.packedGitLimit", "8m"),
            // Ends git's HTTP helper too, which would outlive a git that was killed for stalling.
            ("http.lowSpeedLimit", "1"),
            ("http.lowSpeedTime", &stall),
        ];
        if access == Access::Token {
            config.push(("credential.helper", ""));
            config.push(("credential.https://github.com.helper", TOKEN_HELPER));
        }
        if access != Access::Asking {
            git.env("GIT_TERMINAL_PROMPT", "0");
            if env::var("SSH_ASKPASS").is_none() {
                git.env("SSH_ASKPASS", "false").env("SSH_ASKPASS_REQUIRE", "force");
            }
        }
        // Through the environment, after the user's own, so that the URL is in no argument.
        let first: usize = env::var("GIT_CONFIG_COUNT").and_then(|n| n.parse().ok()).unwrap_or(0);
        for (index, (key, value)) in (first..).zip(&config) {
            git.env(format!("GIT_CONFIG_KEY_{index}"), key);
            git.env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        git.env("GIT_CONFIG_COUNT", (first + config.len()).to_string());
        git
    }

    fn failure(&self, message: &str, output: &Output) -> Error {
        let mut said = self.url.redact(&String::from_utf8_lossy(&output.stderr));
        for token in ["GITHUB_TOKEN", "GH_TOKEN"].into_iter().filter_map(env::var) {
            said = Secret::new(token).hide_in(&said);
        }
        // A progress meter redraws its line; only its last state is worth showing.
        let lines = said.lines().filter_map(|line| line.trim_end().rsplit('\r').next());
        let lines = Vec::from_iter(lines.filter(|line| !line.trim().is_empty()));
        let last = &lines[lines.len().saturating_sub(6)..];
        Error::new(message).details(last.iter().map(|line| format!("git: {}", line.trim())))
    }
}
