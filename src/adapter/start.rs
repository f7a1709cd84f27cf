//! Starting one hook, with the variables and the working folder that Claude Code gives it.

use std::collections::BTreeMap;
use std::io::{self, Seek, Write};
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use serde_json::Value;

use super::Adapter;
use crate::model::SkillName;
use crate::package::Hook;
use crate::plugin::Settings;
use crate::sys::{env, process};

/// The names that hosts have for a plugin's folder, and for the folder that outlives its updates.
const ROOT: [&str; 4] =
    ["CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT", "CURSOR_PLUGIN_ROOT", "extensionPath"];
const DATA: [&str; 2] = ["CLAUDE_PLUGIN_DATA", "PLUGIN_DATA"];

/// A hook that sees one of these takes itself to be in that host, and answers as that host expects.
const MARKS_OF_HOSTS: [&str; 2] = ["COPILOT_CLI", "CURSOR_PLUGIN_ROOT"];

pub struct Surroundings {
    pub plugin: SkillName,
    pub root: PathBuf,
    pub data: PathBuf,
    /// Where hooks start.
    pub project: PathBuf,
    /// The value of each key of the plugin's `userConfig` that has one.
    pub settings: BTreeMap<String, String>,
}

impl Adapter<'_> {
    pub(super) fn start(&self, hook: &Hook, input: &Value) -> io::Result<Output> {
        let time = Duration::from_secs_f64(hook.seconds());
        process::capture_within(&mut self.command(hook)?, input.to_string().as_bytes(), time)
    }

    /// Starts a hook that nobody waits for.
    pub(super) fn detach(&self, hook: &Hook, input: &Value) -> io::Result<()> {
        let mut file = tempfile::tempfile()?;
        write!(file, "{input}")?;
        file.rewind()?;
        self.command(hook)?
            .stdin(file)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map(drop)
    }

    fn command(&self, hook: &Hook) -> io::Result<Command> {
        let Surroundings { root, data, project, settings, .. } = &self.around;
        // Each reference that Claude Code fills in itself, with its variable and its value.
        let mut known = Vec::new();
        let paths =
            [(&ROOT[..], root), (&DATA, data), (&["CLAUDE_PROJECT_DIR", "workspacePath"], project)];
        for (names, path) in paths {
            known.extend(names.iter().map(|name| {
                (format!("${{{name}}}"), (*name).to_owned(), path.display().to_string())
            }));
        }
        for (key, value) in settings {
            known.push((format!("${{user_config.{key}}}"), Settings::variable(key), value.clone()));
        }
        let filled = |text: &str| {
            known
                .iter()
                .fold(text.to_owned(), |text, (reference, _, value)| text.replace(reference, value))
        };
        let line = hook.command.replace("${/}", "/");
        let (program, args) = match (&hook.args, hook.shell.as_deref()) {
            (Some(args), _) => (filled(&line), args.iter().map(|arg| filled(arg)).collect()),
            (None, Some("powershell")) => {
                let line = known.iter().fold(line, |line, (reference, name, _)| {
                    line.replace(reference, &format!("${{env:{name}}}"))
                });
                let program = if cfg!(windows) { "powershell" } else { "pwsh" };
                (program.to_owned(), vec!["-NoProfile".to_owned(), "-Command".to_owned(), line])
            }
            (None, shell) => {
                (shell.unwrap_or("sh").to_owned(), vec!["-c".to_owned(), quoted(&line, &known)])
            }
        };
        let mut command = process::command(program);
        command.args(args).current_dir(project);
        command.envs(known.iter().map(|(_, name, value)| (name, value)));
        if self.set.written_for.is_none() {
            for name in MARKS_OF_HOSTS.iter().filter(|name| !hook.command.contains(**name)) {
                command.env_remove(name);
            }
        }
        let path = env::path_as_given("PATH").unwrap_or_default();
        let folders = std::env::split_paths(&path).chain([root.join("bin")]);
        command.env("PATH", std::env::join_paths(folders).map_err(io::Error::other)?);
        Ok(command)
    }
}

/// A shell line in which each known reference is one word, whatever quotes it stands in and
/// whatever its value holds. Claude Code pastes the value in, so authors quote it in any way.
fn quoted(line: &str, known: &[(String, String, String)]) -> String {
    let (mut out, mut open, mut rest) = (String::new(), Vec::new(), line);
    while let Some(next) = rest.chars().next() {
        if let Some((reference, name, _)) =
            known.iter().find(|(reference, ..)| rest.starts_with(reference))
        {
            out += &match open.last() {
                Some('"') => format!("${{{name}}}"),
                Some('\'') => format!("'\"${{{name}}}\"'"),
                _ => format!("\"${{{name}}}\""),
            };
            rest = &rest[reference.len()..];
            continue;
        }
        let mut length = next.len_utf8();
        match (open.last(), next) {
            (Some(quote), _) if *quote == next => drop(open.pop()),
            (Some('\''), _) => {}
            (_, '\\') => length += rest[1..].chars().next().map_or(0, char::len_utf8),
            (_, '$') if rest.starts_with("$(") => open.push(')'),
            (Some('"'), _) => {}
            (_, '"' | '\'') => open.push(next),
            _ => {}
        }
        out += &rest[..length];
        rest = &rest[length..];
    }
    out
}
