//! An MCP server, as a skill or the manifest defines it. It holds names of secrets, never values.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::secrets::{self, redact};
use super::server_table::Defaults;
use super::{
    Error, Options, Placement, Result, Runner, ServerTable, Template, Timeout, Transport, TreeMark,
    VarName,
};

/// In what starts a program, `${PROJECT_DIR}` is the manifest's folder, unless `env` names it.
pub const PROJECT_DIR: &str = "PROJECT_DIR";

/// What `skillpm exec` fills in with the folder that it was started in.
pub const WORKING_DIR: &str = "{WORKING_DIR}";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "ServerTable", into = "ServerTable")]
pub enum Server {
    Stdio {
        command: String,
        args: Vec<Template>,
        /// Every variable that it needs, those in `args` and `set_env` too.
        env: BTreeSet<VarName>,
        set_env: BTreeMap<VarName, Template>,
        /// It is there whenever `${PROJECT_DIR}` is used.
        cwd: Option<String>,
        defaults: Defaults,
        timeout: Option<Timeout>,
        options: Options,
        placement: Placement,
        /// The tree that its packages start from, once the lock has had its say.
        tree: Option<TreeMark>,
    },
    Http {
        url: Template,
        headers: BTreeMap<String, Template>,
        transport: Transport,
        defaults: Defaults,
        timeout: Option<Timeout>,
        options: Options,
        placement: Placement,
    },
}

impl TryFrom<ServerTable> for Server {
    type Error = Error;

    fn try_from(table: ServerTable) -> Result<Self> {
        table.check_values()?;
        let has_program_keys =
            !table.args.is_empty() || !table.set_env.is_empty() || table.cwd.is_some();
        let has_url_keys = !table.headers.is_empty() || table.transport.is_some();
        match (table.command.clone(), table.url.clone()) {
            (Some(command), None) if !has_url_keys && !command.trim().is_empty() => {
                Self::stdio(command, table)
            }
            (command, Some(url))
                if !has_program_keys && command.as_deref().unwrap_or("").trim().is_empty() =>
            {
                Self::http(url, table)
            }
            _ if !table.set_env.is_empty() || table.cwd.is_some() || table.transport.is_some() => {
                Err(Error::new(
                    "`set-env` and `cwd` go with `command` alone, and `transport` with `url` alone",
                ))
            }
            _ => {
                Err(Error::new("a server needs `command` (with `args`) or `url` (with `headers`)"))
            }
        }
    }
}

impl From<Server> for ServerTable {
    fn from(server: Server) -> Self {
        let Placement { groups, hosts, within, .. } = server.placement().clone();
        let rest =
            Self { groups, hosts, within, defaults: server.defaults().clone(), ..Self::default() };
        match server {
            Server::Stdio { command, args, mut env, set_env, cwd, timeout, options, .. } => {
                env.retain(|name| !set_env.contains_key(name));
                let command = Some(command);
                Self { command, args, env, set_env, cwd, timeout, options, ..rest }
            }
            Server::Http { url, headers, transport, timeout, options, .. } => {
                let transport = (transport == Transport::Sse).then_some(transport);
                Self { url: Some(url), headers, transport, timeout, options, ..rest }
            }
        }
    }
}

/// `./tools` and `${PROJECT_DIR}/tools` are both `tools`.
fn from_project(folder: &str) -> Result<String> {
    let folder = folder.replacen("${PROJECT_DIR}", ".", 1);
    if folder.is_empty() || folder.contains("${") {
        return Err(Error::new("`cwd` must be a folder, with no variable but `${PROJECT_DIR}`"));
    }
    let plain = folder.trim_start_matches("./");
    Ok(if plain.is_empty() { "." } else { plain }.to_owned())
}

impl Server {
    fn stdio(command: String, table: ServerTable) -> Result<Self> {
        let ServerTable {
            args,
            mut env,
            set_env,
            cwd,
            defaults,
            timeout,
            options,
            groups,
            hosts,
            within,
            ..
        } = table;
        let placement = Placement { groups, hosts, within, ..Placement::default() };
        let mut cwd = cwd.as_deref().map(from_project).transpose()?;
        let mut uses_project = command.contains("${PROJECT_DIR}");
        env.extend(defaults.keys().cloned());
        for name in args
            .iter()
            .chain(set_env.values())
            .chain(defaults.values())
            .flat_map(Template::variables)
        {
            if name.as_str() == PROJECT_DIR {
                uses_project = true;
            } else {
                env.insert(name);
            }
        }
        if uses_project && !env.iter().any(|name| name.as_str() == PROJECT_DIR) {
            cwd.get_or_insert_with(|| ".".to_owned());
        }
        Ok(Self::Stdio {
            command,
            args,
            env,
            set_env,
            cwd,
            defaults,
            timeout,
            options,
            placement,
            tree: None,
        })
    }

    fn http(url: Template, table: ServerTable) -> Result<Self> {
        let ServerTable {
            env,
            mut headers,
            transport,
            defaults,
            timeout,
            options,
            groups,
            hosts,
            within,
            ..
        } = table;
        let placement = Placement { groups, hosts, within, ..Placement::default() };
        if !["https://", "http://", "${"].iter().any(|start| url.0.starts_with(start)) {
            return Err(Error::new("a server's `url` must start with `https://` or `http://`"));
        }
        for value in headers.values_mut() {
            let is_upper = !value.0.contains(|c: char| c.is_ascii_lowercase());
            if value.0.parse().is_ok_and(|name| is_upper || env.contains::<VarName>(&name)) {
                value.0 = format!("${{{}}}", value.0);
            }
        }
        let transport = transport.unwrap_or(Transport::Http);
        Ok(Self::Http { url, headers, transport, defaults, timeout, options, placement })
    }

    pub fn timeout(&self) -> Option<Timeout> {
        let (Self::Stdio { timeout, .. } | Self::Http { timeout, .. }) = self;
        *timeout
    }

    pub fn options(&self) -> &Options {
        let (Self::Stdio { options, .. } | Self::Http { options, .. }) = self;
        options
    }

    pub fn placement(&self) -> &Placement {
        let (Self::Stdio { placement, .. } | Self::Http { placement, .. }) = self;
        placement
    }

    pub fn defaults(&self) -> &Defaults {
        let (Self::Stdio { defaults, .. } | Self::Http { defaults, .. }) = self;
        defaults
    }

    /// This server with the defaults that `is_taken` picks in place of their variables.
    pub fn with_defaults(&self, is_taken: impl Fn(&VarName, &Template) -> bool) -> Self {
        let mut server = self.clone();
        let (Self::Stdio { defaults, .. } | Self::Http { defaults, .. }) = &mut server;
        let taken: Defaults =
            defaults.extract_if(.., |name, value| is_taken(name, value)).collect();
        let fill = |text: &mut String| {
            let value = |name: &VarName| {
                taken.get(name).map_or(format!("${{{name}}}"), |value| value.0.clone())
            };
            *text = Template(text.clone()).render(value);
        };
        match &mut server {
            Self::Stdio { command, args, env, set_env, .. } => {
                fill(command);
                args.iter_mut().chain(set_env.values_mut()).for_each(|text| fill(&mut text.0));
                env.retain(|name| !taken.contains_key(name));
                for (name, value) in &taken {
                    set_env.entry(name.clone()).or_insert(value.clone());
                }
            }
            Self::Http { url, headers, .. } => {
                headers.values_mut().chain([url]).for_each(|text| fill(&mut text.0));
            }
        }
        server
    }

    /// Those of its variables that have no default.
    pub fn required_variables(&self) -> BTreeSet<VarName> {
        self.variables().into_iter().filter(|name| !self.defaults().contains_key(name)).collect()
    }

    pub fn variables(&self) -> BTreeSet<VarName> {
        match self {
            Self::Stdio { env, .. } => env.clone(),
            Self::Http { url, headers, .. } => {
                headers.values().chain([url]).flat_map(Template::variables).collect()
            }
        }
    }

    /// Its command, if that fetches a package and runs it.
    pub fn runner(&self) -> Option<Runner> {
        let Self::Stdio { command, args, .. } = self else { return None };
        Runner::parse(command, &Vec::from_iter(args.iter().map(|arg| &arg.0)))
    }

    /// Locks of format 1 and 2 pin the packages of no other runner.
    pub fn is_npx_or_uvx(&self) -> bool {
        matches!(self, Self::Stdio { command, .. } if command == "npx" || command == "uvx")
    }

    pub fn tree(&self) -> Option<&TreeMark> {
        let Self::Stdio { tree, .. } = self else { return None };
        tree.as_ref()
    }

    pub fn with_tree(mut self, mark: Option<TreeMark>) -> Self {
        if let Self::Stdio { tree, .. } = &mut self {
            *tree = mark;
        }
        self
    }

    /// This server as its own runner starts it, with no need of skillpm. One whose package has no
    /// exact version stays as it is, since it is better refused than run at any.
    pub fn standing_alone(&self) -> Self {
        let is_exact = self.runner().is_some_and(|runner| runner.set.is_exact());
        if is_exact { self.clone().with_tree(None) } else { self.clone() }
    }
}

/// The whole command or URL, as a reviewer needs to see it, with stars for a secret.
impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&redact(&fmt::from_fn(|f| self.spell(f)).to_string()))
    }
}

impl Server {
    pub fn holds_secret(&self) -> bool {
        !secrets::find(serde_json::json!(self).to_string().as_bytes()).is_empty()
    }

    fn spell(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |word: &str| match word.is_empty() || word.contains([' ', '"', '\'']) {
            true => format!("{word:?}"),
            false => word.to_owned(),
        };
        match self {
            Self::Stdio { command, args, set_env, cwd, .. } => {
                for (name, value) in set_env {
                    write!(f, "{name}={} ", quoted(&value.0))?;
                }
                f.write_str(&quoted(command))?;
                args.iter().try_for_each(|arg| write!(f, " {}", quoted(&arg.0)))?;
                if let Some(folder) = cwd
                    && folder != "."
                {
                    write!(f, " (in {})", quoted(folder))?;
                }
            }
            Self::Http { url, headers, transport, .. } => {
                f.write_str(&url.0)?;
                headers.iter().try_for_each(|(name, value)| write!(f, " [{name}: {}]", value.0))?;
                if *transport == Transport::Sse {
                    f.write_str(" (sse)")?;
                }
            }
        }
        for (name, value) in self.defaults() {
            write!(f, " ({name} or {})", quoted(&value.0))?;
        }
        for (host, options) in self.options() {
            write!(f, " ({host}: {})", serde_json::json!(options))?;
        }
        Ok(())
    }
}
