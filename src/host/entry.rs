//! A server's entry in some dialect. No entry holds a secret, a marker or a path of this machine.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Map, Value, json};

use super::dialect::{Environment, Headers, Http, Launch, Launcher, Spelling, Stdio};
use crate::model::{
    Defaults, PROJECT_DIR, Server, ServerName, Template, Transport, TreeMark, VarName, WORKING_DIR,
};
use crate::plugin::DATA_VARIABLE;
use crate::project::Scope;
use crate::sys::fs;

impl Spelling {
    /// The entry for a server, or why this host cannot have it.
    pub(super) fn entry(
        &self,
        name: &ServerName,
        server: &Server,
        launch: Launch,
        scope: Scope,
    ) -> Result<Value, &'static str> {
        if !(self.allows_name)(name.as_str()) {
            return Err("the host does not allow that name");
        }
        let mut server = self.as_spelled(server, launch);
        if launch == Launch::Plain || self.launcher == Launcher::Never {
            server = server.standing_alone();
        }
        let server = &server;
        let mut entry = match server {
            Server::Stdio { command, args, env, set_env, cwd, defaults, tree, .. } => {
                let mut args = args.clone();
                // An editor may start it anywhere, and it finds the skills by the project's folder.
                if command == "skillpm"
                    && self.project_dir.is_some()
                    && args.iter().map(|it| &*it.0).eq(["serve", "--on-demand"])
                {
                    args.extend(["-C", "${PROJECT_DIR}"].map(|word| Template(word.to_owned())));
                }
                let program = Program {
                    command,
                    args: &args,
                    env,
                    set_env,
                    cwd: cwd.as_deref(),
                    defaults,
                    tree: tree.as_ref(),
                };
                match launch {
                    _ if tree.is_some() && self.launcher != Launcher::Never => {
                        self.launched(&program, scope)
                    }
                    Launch::Dotenv(_) if self.needs_launcher(&program, scope) => {
                        self.launched(&program, scope)
                    }
                    _ => self.direct(&program, scope)?,
                }
            }
            Server::Http { url, headers, transport, defaults, .. } => {
                self.http(name, url, headers, defaults, *transport, launch)?
            }
        };
        if let Some(timeout) = server.timeout() {
            for (key, units) in self.timeouts {
                entry[key] = json!(timeout.seconds * units);
            }
        }
        if let Some(fields) = entry.as_object_mut() {
            let empty = [Value::Null, json!({}), json!([])];
            fields.retain(|key, value| key == "args" || !empty.contains(value));
        }
        Ok(entry)
    }

    /// The server with each default written out that neither the host nor the launcher can apply. An
    /// empty one needs no applying, where the host can refer to its variable.
    fn as_spelled(&self, server: &Server, launch: Launch) -> Server {
        let has_launcher = launch != Launch::Plain && self.launcher != Launcher::Never;
        server.with_defaults(|name, default| {
            let is_in_url =
                matches!(server, Server::Http { url, .. } if url.variables().contains(name));
            let is_left_to_launcher = has_launcher && matches!(server, Server::Stdio { .. });
            let is_left_to_host = self.has_defaults && default.variables().is_empty();
            let needs_none = default.0.is_empty() && (self.expands_everywhere || !is_in_url);
            !(is_left_to_launcher || is_left_to_host || needs_none)
        })
    }

    /// The keys of a server that its entry goes without, since the host has no such setting.
    pub fn lacks(&self, server: &Server, launch: Launch) -> Vec<&'static str> {
        let mut keys = Vec::new();
        if server.timeout().is_some() && self.timeouts.is_empty() {
            keys.push("timeout");
        }
        if let Server::Stdio { cwd: Some(folder), .. } = server
            && launch == Launch::Plain
            && !(self.has_cwd || self.can_start_in(folder))
        {
            keys.push("cwd");
        }
        if self.as_spelled(server, launch).defaults() != server.defaults() {
            keys.push("${NAME:-…}");
        }
        if self.launcher == Launcher::Never { Vec::new() } else { keys }
    }

    /// A variable in the form of `reference`, with its default if the host takes one.
    fn refer_or(&self, reference: &str, name: &VarName, defaults: &Defaults) -> String {
        match defaults.get(name) {
            Some(default) if self.has_defaults => format!("${{{name}:-{}}}", default.0),
            _ => reference.replace("NAME", name.as_str()),
        }
    }

    /// Whether the host can start a program in `folder` of a project, wherever it was started itself.
    fn can_start_in(&self, folder: &str) -> bool {
        self.project_dir.is_some() && (self.has_cwd || folder == ".")
    }

    fn needs_launcher(&self, program: &Program, scope: Scope) -> bool {
        let is_project = scope == Scope::Project;
        let reads_dotenv = is_project && self.launcher == Launcher::OnlyForUser;
        let needs_variables = !program.env.is_empty() && !reads_dotenv;
        let needs_folder = program.cwd.is_some_and(|cwd| !(is_project && self.can_start_in(cwd)));
        let has_nested_default =
            program.defaults.values().any(|value| !value.variables().is_empty());
        let needs_help =
            needs_variables || needs_folder || has_nested_default || program.keeps_data();
        self.launcher != Launcher::Never && needs_help
    }

    /// An entry that starts the program through `skillpm exec`. Where that is to fill in the
    /// project's folder or a `--set` value, the reference is `{NAME}`, which no host expands.
    fn launched(&self, program: &Program, scope: Scope) -> Value {
        let mut args = Vec::from_iter(["exec".to_owned()]);
        let mut option = |words: &[&str]| args.extend(words.iter().map(|word| word.to_string()));
        if scope == Scope::User {
            option(&["-g"]);
        } else if let Some(project_dir) = self.project_dir {
            // An editor may start it anywhere. Its `envFile` would hand a server every secret.
            option(&["-C", project_dir]);
        }
        for name in program.env {
            option(&["--env", name.as_str()]);
        }
        for (name, value) in program.defaults {
            option(&["--default", &format!("{name}={}", value.braced())]);
        }
        let mut values = Map::new();
        for (name, value) in program.set_env {
            if value.variables().is_empty() && !value.0.contains(WORKING_DIR) {
                values.insert(name.to_string(), json!(value));
            } else {
                option(&["--set", &format!("{name}={}", value.braced())]);
            }
        }
        if let Some(folder) = program.cwd {
            option(&[&format!("--cwd={folder}")]);
        }
        if let Some(tree) = program.tree {
            option(&["--tree", tree.as_str()]);
        }
        option(&["--"]);
        args.extend(program.words().map(|word| program.with_project_dir(word, "{PROJECT_DIR}")));

        let mut passed = program.env.clone();
        // Without these, the launcher would look for the environment in another cache.
        if self.environment == Environment::Bare && program.tree.is_some() {
            passed.extend(["SKILLPM_CACHE_DIR", "XDG_CACHE_HOME"].into_iter().flat_map(str::parse));
        }
        match self.environment {
            Environment::Whole => passed.clear(),
            // Without it, the launcher would look for the user's `.env` in the wrong place.
            Environment::Bare if scope == Scope::User => passed.extend("XDG_CONFIG_HOME".parse()),
            _ => {}
        }
        self.stdio(&"skillpm".to_owned(), &args, passed, values, &Defaults::new())
    }

    /// An entry that starts the program itself, and leaves its references to the host.
    fn direct(&self, program: &Program, scope: Scope) -> Result<Value, &'static str> {
        if program.keeps_data() && self.launcher != Launcher::Never {
            return Err("a plugin's data folder needs `dotenv = true`");
        }
        let refer = |name: &VarName| self.refer_or(self.reference, name, program.defaults);
        // A host that cannot name the project's folder is taken to have been started in it.
        let project_dir = match (program.cwd, self.project_dir) {
            (Some(_), _) if scope == Scope::User => {
                return Err("under `-g`, `cwd` and `${PROJECT_DIR}` need `dotenv = true`");
            }
            (_, Some(reference)) => reference.to_owned(),
            (Some(folder), None) if self.has_cwd => {
                fs::relative(Path::new("/project"), &Path::new("/project").join(folder))
            }
            _ => ".".to_owned(),
        };
        let spell = |text: &str, refusal| {
            // The host's own name for the project's folder must not be taken for a variable.
            let text = Template(program.with_project_dir(text, "\0"));
            if !self.expands_everywhere && !text.variables().is_empty() {
                return Err(refusal);
            }
            Ok(text.render(refer).replace('\0', &project_dir))
        };
        let mut command = program.with_project_dir(program.command, &project_dir);
        for name in program.defaults.keys() {
            command = command.replace(&format!("${{{name}}}"), &refer(name));
        }
        let (mut args, mut values) = (Vec::new(), Map::new());
        for arg in program.args {
            args.push(spell(&arg.0, "the host cannot put a variable in an argument")?);
        }
        for (name, value) in program.set_env {
            let value = spell(&value.0, "the host cannot put a variable in `set-env`")?;
            values.insert(name.to_string(), value.into());
        }
        let mut entry = self.stdio(&command, &args, program.env.clone(), values, program.defaults);
        if self.has_cwd
            && let Some(folder) = program.cwd
        {
            entry["cwd"] = match self.project_dir {
                Some(root) if folder == "." => json!(root),
                Some(root) if !Path::new(folder).has_root() => json!(format!("{root}/{folder}")),
                _ => json!(folder),
            };
        }
        Ok(entry)
    }

    fn stdio(
        &self,
        command: &String,
        args: &[String],
        passed: BTreeSet<VarName>,
        values: Map<String, Value>,
        defaults: &Defaults,
    ) -> Value {
        let refer = |name| self.refer_or(self.reference, name, defaults);
        let references = passed.iter().map(|name| (name.to_string(), refer(name).into()));
        let env = references.chain(values.clone()).collect();
        (self.stdio)(&Stdio { command, args, env, passed, values })
    }

    fn http(
        &self,
        name: &ServerName,
        url: &Template,
        templates: &Headers,
        defaults: &Defaults,
        transport: Transport,
        launch: Launch,
    ) -> Result<Value, &'static str> {
        if !self.expands_everywhere && !url.variables().is_empty() {
            return Err("the host cannot put a variable in a URL");
        } else if transport == Transport::Sse && !self.has_sse {
            return Err("the host does not speak the `sse` transport");
        }
        let reference = self.http_reference.unwrap_or(self.reference);
        let refer = |name: &VarName| self.refer_or(reference, name, defaults);
        let headers = templates.iter().map(|(key, it)| (key.clone(), it.render(refer).into()));
        let helper = match launch {
            _ if templates.values().all(|value| value.variables().is_empty()) => None,
            Launch::Plain => None,
            Launch::Dotenv(Scope::Project) => Some(format!("skillpm headers {name}")),
            Launch::Dotenv(Scope::User) => Some(format!("skillpm headers -g {name}")),
        };
        let (url, headers) = (url.render(refer), headers.collect());
        (self.http)(&Http { transport, url, headers, templates, helper })
    }
}

/// The keys of a server that starts a program.
struct Program<'a> {
    command: &'a str,
    args: &'a [Template],
    env: &'a BTreeSet<VarName>,
    set_env: &'a BTreeMap<VarName, Template>,
    cwd: Option<&'a str>,
    defaults: &'a Defaults,
    tree: Option<&'a TreeMark>,
}

impl Program<'_> {
    /// The launcher makes a plugin's data folder.
    fn keeps_data(&self) -> bool {
        self.set_env.keys().any(|name| name.as_str() == DATA_VARIABLE)
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        [self.command].into_iter().chain(self.args.iter().map(|arg| arg.0.as_str()))
    }

    fn with_project_dir(&self, text: &str, spelled: &str) -> String {
        if self.env.iter().any(|name| name.as_str() == PROJECT_DIR) {
            return text.to_owned();
        }
        text.replace("${PROJECT_DIR}", spelled)
    }
}
