//! How each host spells a server. No entry holds a secret, a marker or a path of this machine.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::json::Json;
use crate::model::{Result, Server, ServerName, Template, VarName};
use crate::project::Scope;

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
    /// Whether a server gets the host's whole environment.
    pub(super) inherits_environment: bool,
    pub(super) launcher: Launcher,
    pub(super) stdio: fn(&Stdio) -> Value,
    pub(super) http: fn(&Http) -> Result<Value, &'static str>,
    /// Brings the file's `inputs` into line with its entries.
    pub(super) after_edit: Option<fn(&Value, &mut Json) -> Result<()>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Json,
    /// The host ignores a file with a comment or a trailing comma.
    StrictJson,
    Toml,
}

/// When a server that needs variables from `.env` is started through `skillpm exec`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launcher {
    Always,
    /// With `-C`, since an editor may start it anywhere. `envFile` would hand it every secret.
    InWorkspace,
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
    pub variables: &'a BTreeSet<VarName>,
}

/// The parts of an entry that calls a URL.
pub struct Http<'a> {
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

type Headers = BTreeMap<String, Template>;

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
            inherits_environment: false,
            launcher: Launcher::Always,
            stdio: |it| json!({ "command": it.command, "args": it.args, "env": it.env }),
            http: |it| Ok(json!({ "type": "http", "url": it.url, "headers": it.headers })),
            after_edit: None,
        }
    }

    /// The entry for a server, or why this host cannot have it.
    pub fn entry(
        &self,
        name: &ServerName,
        server: &Server,
        launch: Launch,
    ) -> Result<Value, &'static str> {
        if !(self.allows_name)(name.as_str()) {
            return Err("the host does not allow that name");
        }
        let mut entry = match server {
            Server::Stdio { command, args, env } => self.stdio(command, args, env, launch)?,
            Server::Http { url, headers } => self.http(name, url, headers, launch)?,
        };
        if let Some(fields) = entry.as_object_mut() {
            let empty = [Value::Null, json!({}), json!([])];
            fields.retain(|key, value| key == "args" || !empty.contains(value));
        }
        Ok(entry)
    }

    /// The words that start a server through skillpm, if that is how it gets its variables.
    fn launcher(&self, env: &BTreeSet<VarName>, launch: Launch) -> Option<Vec<String>> {
        let mut words = match (launch, self.launcher) {
            _ if env.is_empty() => return None,
            (Launch::Plain, _) | (_, Launcher::Never) => return None,
            (Launch::Dotenv(Scope::User), _) => vec!["skillpm", "exec", "-g"],
            (_, Launcher::OnlyForUser) => return None,
            (_, Launcher::InWorkspace) => vec!["skillpm", "exec", "-C", "${workspaceFolder}"],
            (_, Launcher::Always) => vec!["skillpm", "exec"],
        };
        words.extend(env.iter().flat_map(|name| ["--env", name.as_str()]).chain(["--"]));
        Some(words.into_iter().map(str::to_owned).collect())
    }

    fn stdio(
        &self,
        command: &str,
        args: &[Template],
        variables: &BTreeSet<VarName>,
        launch: Launch,
    ) -> Result<Value, &'static str> {
        let refer = |name: &VarName| self.reference.replace("NAME", name.as_str());
        let mut words = self.launcher(variables, launch).unwrap_or_default();
        let is_launched = !words.is_empty();
        words.push(command.to_owned());
        for arg in args {
            if !is_launched && !self.expands_everywhere && !arg.variables().is_empty() {
                return Err("the host cannot put a variable in an argument");
            }
            // The launcher fills in `${NAME}` itself.
            words.push(if is_launched { arg.0.clone() } else { arg.render(refer) });
        }
        let mut env = Map::new();
        if !(is_launched && self.inherits_environment) {
            env.extend(variables.iter().map(|name| (name.to_string(), refer(name).into())));
        }
        Ok((self.stdio)(&Stdio { command: &words[0], args: &words[1..], env, variables }))
    }

    fn http(
        &self,
        name: &ServerName,
        url: &Template,
        templates: &Headers,
        launch: Launch,
    ) -> Result<Value, &'static str> {
        if !self.expands_everywhere && !url.variables().is_empty() {
            return Err("the host cannot put a variable in a URL");
        }
        let reference = self.http_reference.unwrap_or(self.reference);
        let refer = |name: &VarName| reference.replace("NAME", name.as_str());
        let headers = templates.iter().map(|(key, it)| (key.clone(), it.render(refer).into()));
        let helper = match launch {
            _ if templates.values().all(|value| value.variables().is_empty()) => None,
            Launch::Plain => None,
            Launch::Dotenv(Scope::Project) => Some(format!("skillpm headers {name}")),
            Launch::Dotenv(Scope::User) => Some(format!("skillpm headers -g {name}")),
        };
        (self.http)(&Http { url: url.render(refer), headers: headers.collect(), templates, helper })
    }
}
