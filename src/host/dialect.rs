//! How each host spells a server. No entry holds a secret, a marker or a path of this machine.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::manifest::Manifest;
use crate::model::{Server, ServerName, Template, VarName};
use crate::project::{Project, Scope};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    /// Claude Code's `.mcp.json`, which Copilot CLI reads too.
    Claude,
    Opensquad,
    Codex,
    Gemini,
    OpenCode,
    Cursor,
    VsCode,
    Windsurf,
    OpenAgentd,
}

/// How servers come by their variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launch {
    /// From the host's own environment.
    Plain,
    /// Through skillpm, from the `.env` beside this scope's manifest, where the host reads none.
    Dotenv(Scope),
}

impl Launch {
    pub fn of(manifest: &Manifest, project: &Project) -> Self {
        if manifest.dotenv { Self::Dotenv(project.scope) } else { Self::Plain }
    }
}

/// The start of the ids of the prompts that skillpm adds to VS Code's `inputs`.
pub(super) const INPUT_PREFIX: &str = "skillpm-";

type Headers = BTreeMap<String, Template>;

impl Dialect {
    /// The key that a file's servers are under.
    pub(super) fn key(self) -> &'static str {
        match self {
            Self::Codex => "mcp_servers",
            Self::OpenCode => "mcp",
            Self::VsCode | Self::OpenAgentd => "servers",
            _ => "mcpServers",
        }
    }

    fn reference(self, name: &VarName) -> String {
        match self {
            Self::OpenCode => format!("{{env:{name}}}"),
            Self::Cursor | Self::VsCode | Self::Windsurf => format!("${{env:{name}}}"),
            _ => format!("${{{name}}}"),
        }
    }

    fn spell(self, template: &Template) -> String {
        template.render(|name| self.reference(name))
    }

    /// Whether the host expands references outside `env` and `headers`.
    fn expands_everywhere(self) -> bool {
        !matches!(self, Self::Codex | Self::OpenAgentd)
    }

    /// The entry for a server, or why this host cannot have it.
    pub fn entry(
        self,
        name: &ServerName,
        server: &Server,
        launch: Launch,
    ) -> Result<Value, &'static str> {
        let name = name.as_str();
        let is_word = name.starts_with(char::is_alphabetic) && !name.contains('.');
        if self == Self::OpenCode && matches!(name, "servers" | "timeout")
            || self == Self::OpenAgentd && !is_word
        {
            return Err("the host does not allow that name");
        }
        let mut entry = match server {
            Server::Stdio { command, args, env } => self.stdio(command, args, env, launch)?,
            Server::Http { url, headers } => self.http(name, url, headers, launch)?,
        };
        if let Some(fields) = entry.as_object_mut() {
            fields.retain(|key, value| {
                key == "args" || !(value.is_null() || *value == json!({}) || *value == json!([]))
            });
        }
        Ok(entry)
    }

    /// The words that start a server through skillpm, if that is how it gets its variables.
    fn launcher(self, env: &BTreeSet<VarName>, launch: Launch) -> Option<Vec<String>> {
        let options: &[&str] = match (launch, self) {
            _ if env.is_empty() => return None,
            // Gemini CLI reads a project's `.env` itself, and Opensquad's engine starts nothing.
            (Launch::Plain, _)
            | (Launch::Dotenv(Scope::Project), Self::Gemini)
            | (_, Self::Opensquad) => return None,
            (Launch::Dotenv(Scope::User), _) => &["-g"],
            // An editor may start it anywhere. Its `envFile` would hand a server every secret.
            (_, Self::Cursor | Self::VsCode) => &["-C", "${workspaceFolder}"],
            _ => &[],
        };
        let names = env.iter().flat_map(|name| ["--env", name.as_str()]);
        let words = ["skillpm", "exec"].iter().chain(options).copied().chain(names).chain(["--"]);
        Some(words.map(str::to_owned).collect())
    }

    fn stdio(
        self,
        command: &str,
        args: &[Template],
        env: &BTreeSet<VarName>,
        launch: Launch,
    ) -> Result<Value, &'static str> {
        let launcher = self.launcher(env, launch);
        let is_launched = launcher.is_some();
        if !is_launched
            && !self.expands_everywhere()
            && args.iter().any(|arg| !arg.variables().is_empty())
        {
            return Err("the host cannot put a variable in an argument");
        }
        // The launcher fills in `${NAME}` in arguments itself.
        let args = args.iter().map(|arg| if is_launched { arg.0.clone() } else { self.spell(arg) });
        let words =
            Vec::from_iter(launcher.into_iter().flatten().chain([command.to_owned()]).chain(args));
        // Hosts that hand on their whole environment need no references beside the launcher.
        let inherits = matches!(self, Self::Claude | Self::OpenCode | Self::VsCode);
        let references = env.iter().filter(|_| !(is_launched && inherits));
        let references =
            Map::from_iter(references.map(|name| (name.to_string(), self.reference(name).into())));
        let (command, args) = (&words[0], &words[1..]);
        Ok(match self {
            Self::Codex => json!({ "command": command, "args": args, "env_vars": env }),
            Self::OpenCode => {
                json!({ "type": "local", "command": words, "environment": references })
            }
            Self::VsCode | Self::Cursor => {
                json!({ "type": "stdio", "command": command, "args": args, "env": references })
            }
            Self::OpenAgentd => {
                json!({ "transport": "stdio", "command": command, "args": args, "env": references })
            }
            _ => json!({ "command": command, "args": args, "env": references }),
        })
    }

    fn http(
        self,
        name: &str,
        url: &Template,
        headers: &Headers,
        launch: Launch,
    ) -> Result<Value, &'static str> {
        if !self.expands_everywhere() && !url.variables().is_empty() {
            return Err("the host cannot put a variable in a URL");
        }
        let spell = |value: &Template| match self {
            Self::VsCode => value.render(|name| format!("${{input:{INPUT_PREFIX}{name}}}")),
            _ => self.spell(value),
        };
        let spelled =
            Map::from_iter(headers.iter().map(|(key, value)| (key.clone(), spell(value).into())));
        let url = spell(url);
        let helper = match launch {
            _ if headers.values().all(|value| value.variables().is_empty()) => None,
            Launch::Plain => None,
            Launch::Dotenv(Scope::Project) => Some(format!("skillpm headers {name}")),
            Launch::Dotenv(Scope::User) => Some(format!("skillpm headers -g {name}")),
        };
        Ok(match self {
            Self::Claude => {
                json!({ "type": "http", "url": url, "headers": spelled, "headersHelper": helper })
            }
            Self::Codex => codex_http(&url, headers)?,
            Self::OpenCode => json!({ "type": "remote", "url": url, "headers": spelled }),
            Self::Cursor => json!({ "url": url, "headers": spelled }),
            Self::Windsurf => json!({ "serverUrl": url, "headers": spelled }),
            Self::OpenAgentd => json!({ "transport": "http", "url": url, "headers": spelled }),
            Self::Opensquad | Self::Gemini | Self::VsCode => {
                json!({ "type": "http", "url": url, "headers": spelled })
            }
        })
    }
}

/// Codex expands nothing; it takes the names of variables in fields of their own.
fn codex_http(url: &str, headers: &Headers) -> Result<Value, &'static str> {
    let (mut bearer, mut by_name, mut fixed) = (None, Map::new(), Map::new());
    for (key, value) in headers {
        let token =
            value.variable_after("Bearer ").filter(|_| key.eq_ignore_ascii_case("authorization"));
        if token.is_some() {
            bearer = token;
        } else if let Some(name) = value.variable_after("") {
            by_name.insert(key.clone(), name.as_str().into());
        } else if value.variables().is_empty() {
            fixed.insert(key.clone(), value.0.as_str().into());
        } else {
            return Err("the host takes a variable only as a whole header or a bearer token");
        }
    }
    Ok(
        json!({ "url": url, "bearer_token_env_var": bearer, "env_http_headers": by_name, "http_headers": fixed }),
    )
}
