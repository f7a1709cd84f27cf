//! How each host spells a server.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::json::Json;
use crate::model::{Result, Template, Transport, VarName};
use crate::project::Scope;

/// What the ids of skillpm's own members of a file's `inputs` start with.
pub const INPUT_PREFIX: &str = "skillpm-";

/// The way in which one kind of MCP file is written. Each host's file defines its own.
pub type Dialect = &'static Spelling;

#[derive(Debug)]
pub struct Spelling {
    /// What the record calls it.
    pub(super) name: &'static str,
    pub(super) syntax: Syntax,
    /// The key that a file's servers are under, and one below it that they may be under instead.
    pub(super) key: &'static str,
    pub(super) inner_key: Option<&'static str>,
    pub(super) allows_name: fn(&str) -> bool,
    /// How an entry refers to the variable `NAME`, and how an HTTP entry does, if that differs.
    pub(super) reference: &'static str,
    pub(super) http_reference: Option<&'static str>,
    /// Whether the host expands references outside `env` and `headers`.
    pub(super) expands_everywhere: bool,
    /// Whether it takes `${NAME:-default}`.
    pub(super) has_defaults: bool,
    pub(super) environment: Environment,
    /// How an entry in a project refers to the project's folder, if it can.
    pub(super) project_dir: Option<&'static str>,
    /// Whether an entry may have a `cwd`.
    pub(super) has_cwd: bool,
    pub(super) has_sse: bool,
    /// The keys that say how long to wait for a server, each with how many units make a second.
    pub(super) timeouts: &'static [(&'static str, u32)],
    pub(super) launcher: Launcher,
    pub(super) stdio: fn(&Stdio) -> Value,
    pub(super) http: fn(&Http) -> Result<Value, &'static str>,
    /// Whether the host trusts a hook by its place, so that an empty group must keep later ones in theirs.
    pub(super) holds_places: bool,
    /// A key and its value that the host needs in a file, or would add to it.
    pub(super) header: Option<fn() -> (&'static str, Value)>,
    /// Brings the file's `inputs` into line with its entries.
    pub(super) after_edit: Option<fn(&mut Json) -> Result<()>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Json,
    /// The host takes comments, but no trailing comma.
    CommentedJson,
    /// The host ignores a file with a comment or a trailing comma.
    StrictJson,
    Toml,
    /// Prose of the user's, with a block of rules.
    Markdown,
}

/// What a server gets of the host's own environment, beside what its entry names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Environment {
    Whole,
    /// It may lack secrets.
    Filtered,
    /// Little more than `PATH` and `HOME`.
    Bare,
}

/// When a server that needs variables from `.env` is started through `skillpm exec`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launcher {
    Always,
    /// The host reads a project's `.env` itself.
    OnlyForUser,
    /// The file is only looked at, and nothing is started from it.
    Never,
}

/// The parts of an entry that starts a program, with references as the host spells them.
pub struct Stdio<'a> {
    pub command: &'a String,
    pub args: &'a [String],
    pub env: Map<String, Value>,
    /// The same in two parts: the variables that are passed on by name, and those with values.
    pub passed: BTreeSet<VarName>,
    pub values: Map<String, Value>,
}

/// The parts of an entry that calls a URL.
pub struct Http<'a> {
    /// `http` or `sse`.
    pub transport: Transport,
    pub url: String,
    pub headers: Map<String, Value>,
    /// The headers as the manifest spells them.
    pub templates: &'a Headers,
    /// The command that prints the headers with their secrets.
    pub helper: Option<String>,
}

/// How servers come by their variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launch {
    /// From the host's own environment.
    Plain,
    /// Through skillpm, from the `.env` beside this scope's manifest, where the host reads none.
    Dotenv(Scope),
}

pub type Headers = BTreeMap<String, Template>;

impl PartialEq for Spelling {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Spelling {}

impl Serialize for Spelling {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(self.name)
    }
}

impl Spelling {
    /// The spelling that most hosts share.
    pub(super) const fn new(name: &'static str) -> Self {
        Self {
            name,
            syntax: Syntax::Json,
            key: "mcpServers",
            inner_key: None,
            allows_name: |_| true,
            reference: "${NAME}",
            http_reference: None,
            expands_everywhere: true,
            has_defaults: false,
            environment: Environment::Filtered,
            project_dir: None,
            has_cwd: false,
            has_sse: true,
            timeouts: &[],
            launcher: Launcher::Always,
            stdio: |it| json!({ "command": it.command, "args": it.args, "env": it.env }),
            http: |it| Ok(json!({ "type": it.transport, "url": it.url, "headers": it.headers })),
            holds_places: false,
            header: None,
            after_edit: None,
        }
    }
}

/// A JSON file that holds settings, and no servers.
pub const SETTINGS: Dialect = &Spelling::new("settings");

/// A file of instructions, such as `AGENTS.md`.
pub const MARKDOWN: Dialect = &Spelling { syntax: Syntax::Markdown, ..Spelling::new("markdown") };
