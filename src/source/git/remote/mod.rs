//! Reaching one repository, by the first way that works.
//!
//! | Way | Gives way to the next |
//! |---|---|
//! | skillpm's own request, if git's settings allow it | On any answer that it does not expect |
//! | The user's git, asking nothing | When it is denied |
//! | Git with `GITHUB_TOKEN`, for GitHub | When it is denied |
//! | Git with its prompts, on a terminal | |
//!
//! A server that throttles is waited for, unless a token is still to be tried.

mod config;
mod direct;
mod program;
mod protocol;
mod route;
mod transport;

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::blocking::Client;
use tempfile::TempDir;

pub use self::config::{Settings, read_file as read_settings};
pub use self::transport::Want;

use self::config::Config;
use self::direct::Direct;
use self::program::{Access, Git};
use self::route::{Connection, Route};
use self::transport::{Failure, Transport};
use super::refs::Refs;
use crate::model::{Error, GitUrl, Location, Result, Task};
use crate::source::Setting;
use crate::source::retry::{Pause, Retries};
use crate::sys::env;
use crate::sys::fs::{self, Mode};
use crate::sys::memo::Memo;

/// How long a repository is left to git after a direct request failed. The cause may have passed.
const LEFT_TO_GIT: Duration = Duration::from_secs(86_400);
const INSTALL_GIT: &str = "`git` was not found; install git 2.31 or later";

/// What all the repositories of one command share. Each part is made when it is first needed.
#[derive(Default)]
pub struct Shared {
    config: OnceLock<Result<Config>>,
    clients: Memo<Connection, Result<Client>>,
}

pub struct Remote {
    pub url: GitUrl,
    pub setting: Arc<Setting>,
    /// A file in the cache, whose age says when a direct request last failed.
    left_to_git: PathBuf,
    /// Git's settings, if some of them apply only to certain remotes.
    own_config: OnceLock<Result<Config>>,
    /// The error says why there is no direct way.
    direct: OnceLock<Result<Direct, String>>,
    gits: OnceLock<Vec<Git>>,
    /// How many of the ways have been given up.
    given_up: AtomicUsize,
    refs: OnceLock<Result<Refs>>,
    /// Set once the server is past trying, so that the other skills do not each wait as long.
    broken: OnceLock<Error>,
}

impl Remote {
    pub fn new(url: &GitUrl, setting: &Arc<Setting>, left_to_git: PathBuf) -> Self {
        Self {
            url: url.clone(),
            setting: Arc::clone(setting),
            left_to_git,
            own_config: OnceLock::new(),
            direct: OnceLock::new(),
            gits: OnceLock::new(),
            given_up: AtomicUsize::new(0),
            refs: OnceLock::new(),
            broken: OnceLock::new(),
        }
    }

    /// The remote's refs. This is also the test of whether it can be reached at all.
    pub fn refs(&self) -> Result<&Refs> {
        let list = || self.ask("Checking", |way| way.list_refs())?;
        self.refs.get_or_init(list).as_ref().map_err(Error::clone)
    }

    /// Fetches into a scratch folder. The inner error is a refusal, after which a plainer request
    /// may work; the outer one means that nothing will.
    pub fn fetch(&self, want: &Want) -> Result<Result<TempDir>> {
        if let Some(Err(unreachable)) = self.refs.get() {
            return Err(unreachable.clone());
        }
        let fetched = self.ask("Fetching", |way| way.fetch(want))?;
        if fetched.is_err() {
            // It was a refusal only if the refs can be had, and with no better credentials.
            let given_up = self.given_up.load(Ordering::Relaxed);
            self.refs()?;
            if given_up != self.given_up.load(Ordering::Relaxed) {
                return self.fetch(want);
            }
        }
        Ok(fetched)
    }

    /// The file that a Git LFS pointer stands for. Its server may want credentials of its own.
    pub fn large_file(&self, pointer: &[u8], server: Option<&GitUrl>) -> Result<Vec<u8>> {
        let gits = self.gits(self.config()?);
        let _task = self.task("Fetching large files of");
        let mut result = Err(Error::new("it is in Git LFS, and `git-lfs` was not found")
            .hint("install git and `git-lfs`, and run the command again"));
        for git in gits {
            match git.smudge(pointer, server) {
                Ok(bytes) => return Ok(bytes),
                Err(error) if git.has_lfs() => result = Err(error),
                Err(_) => break,
            }
        }
        result
    }

    /// Makes a request by the first way that works. The inner error is a refusal.
    fn ask<T>(
        &self,
        verb: &str,
        request: impl Fn(&dyn Transport) -> Result<T, Failure>,
    ) -> Result<Result<T>> {
        if let Some(error) = self.broken.get() {
            return Err(error.clone());
        }
        let config = self.config()?;
        let _task = self.task(verb);
        let has_direct = self.direct(config).is_ok();
        let mut retries = Retries::default();
        let failure = loop {
            let at = self.given_up.load(Ordering::Relaxed);
            let (way, is_last) = self.way(at, config)?;
            let is_direct = has_direct && at == 0;
            let gives_way = |failure: &Failure| match failure {
                Failure::Denied(_) => true,
                Failure::Passing(_, Pause::Throttled | Pause::Asked(_))
                    if self.has_token_after(at, config) =>
                {
                    true
                }
                Failure::Passing(_, Pause::Asked(_)) => is_direct && !retries.are_left(),
                _ => is_direct,
            };
            let (error, pause) = match request(way) {
                Ok(answer) => {
                    if has_direct && !is_direct {
                        self.leave_to_git();
                    }
                    return Ok(Ok(answer));
                }
                // The user has waited long enough, so it is the next command that tries git.
                Err(stalled @ Failure::Stalled(_)) if is_direct => {
                    self.leave_to_git();
                    break stalled;
                }
                Err(failure @ (Failure::Stalled(_) | Failure::Lasting(_))) => break failure,
                Err(failure) if !is_last && gives_way(&failure) => {
                    self.setting.progress.trace(&failure.into_error().notice().message);
                    self.given_up.fetch_max(at + 1, Ordering::Relaxed);
                    continue;
                }
                Err(Failure::Passing(error, pause)) if retries.are_left() => (error, pause),
                Err(Failure::Crashed(error)) if retries.are_left() => (error, Pause::Brief),
                Err(failure) => break failure,
            };
            let server = Location::Git(self.url.clone()).to_string();
            if let Err(too_long) = retries.wait(pause, error, &server, &*self.setting.progress) {
                break Failure::Lasting(too_long);
            }
        };
        let explain = |error: Error| match config.has_git {
            true => error,
            false => error.hint(format!("git may get further, but {INSTALL_GIT}")),
        };
        let error = match failure {
            Failure::Refused(refusal) | Failure::Crashed(refusal) => {
                return Ok(Err(explain(refusal)));
            }
            Failure::Denied(error) | Failure::Passing(error, _) => explain(error),
            Failure::Stalled(error) | Failure::Lasting(error) => error,
        };
        Err(self.broken.get_or_init(|| error).clone())
    }

    /// The way to try once `given_up` others have failed, and whether it is the last.
    fn way(&self, given_up: usize, config: &Config) -> Result<(&dyn Transport, bool)> {
        let index = match self.direct(config) {
            Ok(direct) if given_up == 0 => return Ok((direct, !config.has_git)),
            Ok(_) => given_up - 1,
            Err(why) if !config.has_git => {
                return Err(Error::new(format!("it needs git, since {why}")).hint(INSTALL_GIT));
            }
            Err(_) => given_up,
        };
        let gits = self.gits(config);
        Ok((&gits[index], index + 1 == gits.len()))
    }

    /// Whether a way after the one at `given_up` has a token, which a forge throttles less.
    fn has_token_after(&self, given_up: usize, config: &Config) -> bool {
        let tried = given_up + usize::from(self.direct(config).is_err());
        self.gits(config).iter().skip(tried).any(|git| matches!(git.access, Access::Token(_)))
    }

    fn direct(&self, config: &Config) -> &Result<Direct, String> {
        self.direct.get_or_init(|| self.connect(config))
    }

    fn connect(&self, config: &Config) -> Result<Direct, String> {
        if env::var("SKILLPM_FETCH").is_some() {
            return Err("`SKILLPM_FETCH` says so".to_owned());
        }
        if !config.has_git && config.depends_on_remote() {
            return Err("its settings have an `includeIf \"hasconfig:…\"`".to_owned());
        }
        if config.has_git && self.is_left_to_git() {
            return Err("a direct request failed before".to_owned());
        }
        let route = Route::to(&self.url, config)?;
        let clients = &self.setting.git.clients;
        let client = clients.get(route.connection.clone(), || direct::client(&route.connection));
        Ok(Direct::new(&route, client.map_err(|error| error.to_string())?, &self.setting))
    }

    fn gits(&self, config: &Config) -> &[Git] {
        self.gits.get_or_init(|| {
            if !config.has_git {
                return Vec::new();
            }
            let address = config.rewrite(self.url.with_credentials());
            let git = |access| Git {
                url: self.url.clone(),
                is_http: address.starts_with("https://") || address.starts_with("http://"),
                access,
                project_config: config.for_scratch(),
                setting: Arc::clone(&self.setting),
            };
            Access::all_for(&self.url).into_iter().map(git).collect()
        })
    }

    /// Every use of the network starts here.
    fn config(&self) -> Result<&Config> {
        self.setting.require_network("the repository")?;
        if let Some(other) = env::var("SKILLPM_FETCH").filter(|value| value != "git") {
            return Err(Error::new(format!("`SKILLPM_FETCH` is `{other}`, and can only be `git`")));
        }
        let root = &self.setting.root;
        let mut config = self.setting.git.config.get_or_init(|| Config::read(root, None));
        if config.as_ref().is_ok_and(Config::depends_on_remote) {
            config = self.own_config.get_or_init(|| Config::read(root, Some(&self.url)));
        }
        config.as_ref().map_err(Error::clone)
    }

    fn task(&self, verb: &str) -> Task<'_> {
        Task::start(&*self.setting.progress, format!("{verb} {}", Location::Git(self.url.clone())))
    }

    fn is_left_to_git(&self) -> bool {
        let since = self.left_to_git.metadata().and_then(|file| file.modified());
        since.is_ok_and(|time| time.elapsed().unwrap_or_default() < LEFT_TO_GIT)
    }

    /// Without this note the next command only makes one request more, so it may fail.
    fn leave_to_git(&self) {
        if !self.is_left_to_git() {
            drop(self.left_to_git.parent().map(fs::create_dirs));
            drop(fs::write_atomic(&self.left_to_git, b"", Mode::Plain));
        }
    }
}
