//! Running the user's `git` against one remote.
//!
//! Each fetch goes into a fresh scratch repository. One that git fetched into twice would skip
//! blobs it believes are promised, trip over another run's `shallow.lock`, and keep the URL.

use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::process::{Command, Output};
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use tempfile::TempDir;

use super::config::{self, Settings};
use super::protocol::{self, Answer};
use super::transport::{Failure, Transport, Want};
use crate::model::{Error, GitUrl, ObjectId, Result, Secret};
use crate::source::Setting;
use crate::source::download::{MAX_DOWNLOAD, too_large};
use crate::source::git::refs::Refs;
use crate::source::retry::Pause;
use crate::sys::fs::{self, Mode};
use crate::sys::process::Quota;
use crate::sys::{env, process};

/// What curl and ssh say, in every language, when a connection breaks in mid-transfer.
const CUT_SHORT: [&str; 6] =
    ["curl 18 ", "curl 52 ", "curl 56 ", "curl 92 ", "transfer closed", "Connection reset"];

/// How git may authenticate.
#[derive(Clone, Debug)]
pub enum Access {
    /// With the user's credential helpers and SSH agent, asking nothing.
    Quiet,
    /// With `GITHUB_TOKEN`, sent unasked, since a forge that throttles strangers never asks.
    Token(Secret),
    /// Asking on the terminal for a password or passphrase.
    Asking,
}

impl Access {
    /// Those that are open for `url`, in the order that they are tried.
    pub fn all_for(url: &GitUrl) -> Vec<Self> {
        let mut all = vec![Self::Quiet];
        if url.as_str().starts_with("https://github.com/")
            && let Some(token) = env::var("GITHUB_TOKEN").or_else(|| env::var("GH_TOKEN"))
        {
            all.push(Self::Token(Secret::new(token)));
        }
        if env::is_interactive() && !url.is_path() {
            all.push(Self::Asking);
        }
        all
    }
}

pub struct Git {
    pub url: GitUrl,
    /// Whether the address is HTTP or HTTPS after `insteadOf`.
    pub is_http: bool,
    pub access: Access,
    /// The settings that git would see only in the project.
    pub project_config: Arc<Settings>,
    pub setting: Arc<Setting>,
}

impl Transport for Git {
    fn list_refs(&self) -> Result<Refs, Failure> {
        // `ls-remote` can ask for `HEAD` only by asking for every ref, those of pull requests too.
        // Git's HTTP helper signs in the same way, and passes on a request of ours.
        if self.is_http {
            let request = protocol::refs_request().map_err(Error::from)?;
            let inputs = [b"stateless-connect git-upload-pack\n", &request[..]];
            let (_, output) = self.run(&["remote-http", "o"], &inputs)?;
            if output.stdout.is_empty() && !output.status.success() {
                return Err(self.could_not_list(&output));
            }
            // It answers with an empty line if the server speaks version 2 of the protocol.
            if let Some(messages) = output.stdout.strip_prefix(b"\n") {
                let mut answer = Answer::new(messages);
                if let Ok(refs) = answer.skip_message().and_then(|()| answer.refs()) {
                    return Ok(refs);
                }
            }
        }
        let (_, output) = self.run(&["ls-remote", "--", "o"], &[])?;
        if !output.status.success() {
            return Err(self.could_not_list(&output));
        }
        Ok(Refs::parse(&String::from_utf8_lossy(&output.stdout))?)
    }

    fn fetch(&self, want: &Want) -> Result<TempDir, Failure> {
        let lines = |ids: &[ObjectId]| ids.iter().map(|id| format!("{id}\n")).collect();
        let all = "+refs/heads/*:refs/heads/*\n+refs/tags/*:refs/tags/*\n";
        let (options, input): (&[&str], String) = match want {
            Want::Objects(ids) => (&[], lines(ids)),
            Want::Outlines(ids) => (&["--filter=blob:none", "--depth=1"], lines(ids)),
            Want::History(ids) => (&["--filter=blob:none", "--update-shallow"], lines(ids)),
            Want::Snapshots(ids) => (&["--depth=1"], lines(ids)),
            Want::Everything => (&["--update-shallow"], all.to_owned()),
        };
        let fetch = ["fetch", "--progress", "--no-tags", "--no-write-fetch-head", "--stdin"];
        let args = [&fetch, options, &["--", "o"]].concat();
        let (scratch, output) = self.run(&args, &[input.as_bytes()])?;
        if !output.status.success() {
            return Err(classify(&output, self.error("the fetch failed", &output)));
        }
        Ok(scratch)
    }
}

/// Git exits alike for every failure, and translates its own words but not those of curl.
fn classify(output: &Output, error: Error) -> Failure {
    let said = String::from_utf8_lossy(&output.stderr);
    let status =
        said.split_once("returned error: ").and_then(|(_, rest)| rest.get(..3)?.parse().ok());
    match status {
        // Git does not pass `Retry-After` on.
        Some(status) => Failure::of_status(status, Pause::after(status, None), error),
        None if CUT_SHORT.iter().any(|words| said.contains(words)) => {
            Failure::Passing(error, Pause::Brief)
        }
        None => Failure::Refused(error),
    }
}

impl Git {
    /// The file that a Git LFS pointer stands for, from `server` or else from beside the repository.
    pub fn smudge(&self, pointer: &[u8], server: Option<&GitUrl>) -> Result<Vec<u8>> {
        let server = server.map(|url| format!("lfs.url={url}"));
        let mut args = Vec::from_iter(server.iter().flat_map(|setting| ["-c", setting]));
        args.extend(["lfs", "smudge"]);
        let (_, output) = self.run(&args, &[pointer]).map_err(Failure::into_error)?;
        match output.status.success() {
            true => Ok(output.stdout),
            false => Err(self.error("`git lfs` could not fetch it", &output)),
        }
    }

    pub fn has_lfs(&self) -> bool {
        self.run(&["lfs", "version"], &[]).is_ok_and(|(_, output)| output.status.success())
    }

    fn could_not_list(&self, output: &Output) -> Failure {
        let hint = format!("check that `git ls-remote {}` works", self.url);
        match classify(output, self.error("could not reach it", output).hint(hint)) {
            Failure::Refused(error) => Failure::Denied(error),
            other => other,
        }
    }

    fn run(&self, args: &[&str], inputs: &[&[u8]]) -> Result<(TempDir, Output), Failure> {
        let scratch = self.scratch_repository()?;
        let progress = &*self.setting.progress;
        progress.trace(&format!("git {} ({})", args.join(" "), self.url));
        let mut git = self.command(scratch.path());
        let quota = Quota { folder: scratch.path(), bytes: MAX_DOWNLOAD };
        let mut run = |silence| process::converse(git.args(args), inputs, silence, Some(quota));
        let mut output = Err(ErrorKind::Interrupted.into());
        match self.access {
            Access::Asking => progress.lend_terminal(&mut || output = run(Duration::MAX)),
            _ => output = run(env::stall_timeout()),
        }
        Ok((scratch, output.map_err(could_not_run)?))
    }

    fn scratch_repository(&self) -> Result<TempDir> {
        let scratch = self.setting.cache.scratch()?;
        fs::create_dirs(&scratch.path().join("objects"))?;
        fs::create_dirs(&scratch.path().join("refs"))?;
        fs::create(&scratch.path().join("HEAD"), Mode::Plain)?.write_all(b"ref: refs/heads/_\n")?;
        Ok(scratch)
    }

    fn command(&self, scratch: &Path) -> Command {
        let mut git = config::git();
        git.current_dir(scratch).arg("--git-dir").arg(scratch);
        git.env("GIT_NO_LAZY_FETCH", "1").env_remove("GIT_LFS_SKIP_SMUDGE");
        if !matches!(self.access, Access::Asking) {
            // A desktop sets `SSH_ASKPASS` to a dialog, which git and ssh both fall back on.
            // Git takes an empty one for none, where ssh needs a program that fails.
            let no_dialog = if self.is_http { "" } else { "false" };
            git.env("GIT_TERMINAL_PROMPT", "0").env("GCM_INTERACTIVE", "never");
            git.env("SSH_ASKPASS", no_dialog).env("SSH_ASKPASS_REQUIRE", "force");
        }
        config::pass(&mut git, self.project_config.iter().chain(&self.own_config(scratch)));
        git
    }

    fn own_config(&self, scratch: &Path) -> Settings {
        let url = match self.url.is_path() {
            true => self.setting.root.join(self.url.as_str()).to_string_lossy().into_owned(),
            false => self.url.with_credentials().to_owned(),
        };
        let hooks = scratch.join("hooks").to_string_lossy().into_owned();
        let stall = (env::stall_timeout().as_secs() + 2).to_string();
        let mut config = vec![
            ("remote.o.url", &*url),
            ("protocol.version", "2"),
            ("protocol.ext.allow", "never"),
            ("fetch.unpackLimit", "1"),
            ("fetch.recurseSubmodules", "false"),
            ("fetch.writeCommitGraph", "false"),
            ("gc.auto", "0"),
            ("maintenance.auto", "false"),
            ("core.bare", "true"),
            ("core.hooksPath", &hooks),
            ("core.fsync", "none"),
            // Git checks what it fetched through a map of the pack, which would grow with it.
            ("core.packedGitWindowSize", "1m"),
            ("core.packedGitLimit", "8m"),
            // Ends git's HTTP helper too, which would outlive a git that was killed for stalling.
            ("http.lowSpeedLimit", "1"),
            ("http.lowSpeedTime", &stall),
            ("remote.lfsdefault", "o"),
            ("lfs.storage", "lfs"),
            ("lfs.fetchinclude", ""),
            ("lfs.fetchexclude", ""),
        ];
        let header;
        if let Access::Token(token) = &self.access {
            let login = BASE64_STANDARD.encode(format!("x-access-token:{}", token.expose()));
            header = format!("Authorization: Basic {login}");
            // An empty value clears a list: here the helpers, and any token that CI's checkout left.
            config.push(("credential.helper", ""));
            config.push(("http.https://github.com/.extraHeader", ""));
            config.push(("http.https://github.com/.extraHeader", &header));
        }
        config.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
    }

    fn error(&self, message: &str, output: &Output) -> Error {
        let mut said = self.url.redact(&String::from_utf8_lossy(&output.stderr));
        if let Access::Token(token) = &self.access {
            said = token.hide_in(&said);
        }
        // A progress meter redraws its line; only its last state is worth showing.
        let lines = said.lines().filter_map(|line| line.trim_end().rsplit('\r').next());
        let lines = Vec::from_iter(lines.filter(|line| !line.trim().is_empty()));
        let last = &lines[lines.len().saturating_sub(6)..];
        Error::new(message).details(last.iter().map(|line| format!("git: {}", line.trim())))
    }
}

fn could_not_run(error: io::Error) -> Failure {
    match error.kind() {
        ErrorKind::TimedOut => Failure::stalled(),
        ErrorKind::FileTooLarge => too_large().into(),
        _ => Error::new(format!("could not run git: {error}")).into(),
    }
}
