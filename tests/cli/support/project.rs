//! A project to run the binary in, and what a run said.

use std::ops::Deref;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::sync::LazyLock;

use regex::Regex;

use super::Dir;

#[derive(Clone)]
pub struct Project {
    dir: Dir,
    pub cache: PathBuf,
    server: String,
    variables: Vec<(String, String)>,
    start: Vec<String>,
}

impl Deref for Project {
    type Target = Dir;

    fn deref(&self) -> &Dir {
        &self.dir
    }
}

impl Project {
    pub(super) fn new(dir: Dir, cache: PathBuf, server: &str) -> Self {
        let start = vec![env!("CARGO_BIN_EXE_skillpm").to_owned()];
        Self { dir, cache, server: server.to_owned(), variables: Vec::new(), start }
    }

    /// The same project, with one more variable in the environment of its runs.
    pub fn with_env(&self, name: &str, value: impl AsRef<str>) -> Self {
        let mut project = self.clone();
        project.variables.push((name.to_owned(), value.as_ref().to_owned()));
        project
    }

    /// Another folder, with the same cache and variables.
    pub fn moved_to(&self, path: &str) -> Self {
        let path = self.join(path).canonicalize().unwrap();
        Self { dir: Dir::new(path, self.home.clone()), ..self.clone() }
    }

    /// The same project, where this command line stands in for the built binary.
    pub fn started_by(&self, start: &[&str]) -> Self {
        Self { start: start.iter().map(|word| word.to_string()).collect(), ..self.clone() }
    }

    /// The binary, with arguments split as a shell would.
    pub fn command(&self, args: &str) -> Command {
        let mut command = self.program(&self.start[0]);
        command.args(&self.start[1..]).args(shlex::split(args).unwrap());
        command
    }

    /// Any program, in the folder and environment that the binary gets.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = super::isolated(program, &self.home);
        command.current_dir(&self.path).env("SKILLPM_CACHE_DIR", &self.cache);
        command.env("npm_config_registry", format!("{}/npm/", self.server));
        command.env("npm_config_update_notifier", "false");
        command.env("PIP_INDEX_URL", format!("{}/simple/", self.server));
        command.env("UV_DEFAULT_INDEX", format!("{}/simple/", self.server));
        command.env("UV_PYTHON_DOWNLOADS", "never");
        command.envs(self.variables.iter().cloned());
        command
    }

    pub fn run(&self, args: &str) -> Run {
        self.ran(args, self.command(args).output().unwrap())
    }

    pub(super) fn ran(&self, args: &str, output: Output) -> Run {
        let run = Run::of(args, output, &self.server, self.path.parent().unwrap());
        super::hints::check(args, &run);
        run
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn ok(&self, args: &str) -> Run {
        self.run(args).exits(0)
    }

    /// Runs a command that must end with `code` and leave every file as it was.
    #[track_caller]
    pub fn refuses(&self, args: &str, code: i32) -> Run {
        let before = self.files("");
        let run = self.run(args).exits(code);
        let after = self.files("");
        let changed =
            before.keys().chain(after.keys()).find(|path| before.get(*path) != after.get(*path));
        assert_eq!(changed, None, "`{args}` failed, yet changed a file");
        run
    }

    /// Runs a command that must succeed, and after which a `sync` must have nothing to write.
    #[track_caller]
    pub fn settles(&self, args: &str) -> Run {
        let run = self.ok(args);
        let before = self.times();
        let again = self.ok("sync --locked --offline");
        assert_eq!(again.stdout, "", "a sync after `{args}` had more to do");
        assert!(before == self.times(), "a sync after `{args}` wrote something");
        run
    }

    #[track_caller]
    pub fn sync(&self) -> Run {
        self.settles("sync")
    }

    /// A skill's entry in the lock, or null.
    pub fn locked(&self, name: &str) -> serde_json::Value {
        let lock: serde_json::Value = toml::from_str(&self.read("skills.lock")).unwrap();
        let mut skills =
            ["skill", "plugin"].into_iter().filter_map(|kind| lock[kind].as_array()).flatten();
        skills.find(|skill| skill["name"] == name).cloned().unwrap_or_default()
    }
}

#[derive(Debug)]
pub struct Run {
    args: String,
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    server: String,
    root: String,
}

impl Run {
    fn of(args: &str, output: Output, server: &str, root: &std::path::Path) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let (server, root) = (server.to_owned(), root.display().to_string());
        Self { args: args.to_owned(), code: output.status.code(), stdout, stderr, server, root }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "`{}`:\n{}", self.args, self.both());
        self
    }

    pub fn both(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.both().contains(text),
            "`{}` did not say {text:?}:\n{}",
            self.args,
            self.both()
        );
        self
    }

    #[track_caller]
    pub fn omits(self, text: &str) -> Self {
        assert!(!self.both().contains(text), "`{}` said {text:?}:\n{}", self.args, self.both());
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}", self.both()))
    }

    /// A skill's row in the JSON output, or null.
    #[track_caller]
    pub fn row(&self, name: &str) -> serde_json::Value {
        let json = self.json();
        let mut rows = json["skills"].as_array().unwrap().clone();
        rows.extend(json["plugins"].as_array().into_iter().flatten().cloned());
        rows.into_iter().find(|row| row["name"] == name).unwrap_or_default()
    }

    /// All that it printed, without what differs from run to run: for a snapshot.
    pub fn output(&self) -> String {
        mask(&self.both().replace(&self.server, "[SERVER]").replace(&self.root, "[ROOT]"))
    }
}

/// Hides times and hashes.
pub(super) fn mask(text: &str) -> String {
    static MASKS: LazyLock<[(Regex, &str); 4]> = LazyLock::new(|| {
        [
            (r"in [\d.]+m?s", "in [TIME]"),
            (r"\b[0-9a-f]{40,64}\b", "[HASH]"),
            (r"\b[0-9a-f]{7}\b", "[SHORT]"),
            (r"\d{8}-\d{6}", "[STAMP]"),
        ]
        .map(|(pattern, mask)| (Regex::new(pattern).unwrap(), mask))
    });
    let mut text = text.to_owned();
    for (pattern, mask) in &*MASKS {
        text = pattern.replace_all(&text, *mask).into_owned();
    }
    text
}
