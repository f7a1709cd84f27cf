//! An MCP server, as a skill or the manifest defines it. It holds names of secrets, never values.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::secrets::{self, redact};
use super::server_table::Defaults;
use super::{
    Ecosystem, Error, Options, PackageRequest, Placement, Result, ServerTable, Template, Timeout,
    Transport, VarName,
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

/// The Python that a package's version is chosen for.
#[derive(Clone, Copy, Debug)]
pub enum Python<'a> {
    /// This machine's, which is the one that runs a skill's script.
    Local,
    /// `uvx` fetches a Python that suits the package, so this machine's has no say.
    Any,
    /// The one that `uvx --python` names, such as `3.11`.
    Version(&'a str),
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
        let Placement { groups, hosts, .. } = server.placement().clone();
        let rest = Self { groups, hosts, defaults: server.defaults().clone(), ..Self::default() };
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
            ..
        } = table;
        let placement = Placement { groups, hosts, ..Placement::default() };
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
        Ok(Self::Stdio { command, args, env, set_env, cwd, defaults, timeout, options, placement })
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
            ..
        } = table;
        let placement = Placement { groups, hosts, ..Placement::default() };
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

    /// The registry packages that an `npx` or `uvx` command runs, each with the argument it is in.
    /// The argument is a prefix, such as `--from=`, and then the package.
    pub fn packages(&self) -> Vec<(usize, &str, PackageRequest)> {
        let Self::Stdio { command, args, .. } = self else { return Vec::new() };
        // Options that give the package, options that add one, and options that take no value.
        let (ecosystem, gives, adds, switches): (_, &[&str], &[&str], &[&str]) = match &**command {
            "npx" => (Ecosystem::Npm, &["-p", "--package"], &[], &["-y", "--yes", "-q", "--quiet"]),
            "uvx" => (Ecosystem::Pypi, &["--from"], &["--with"], &["-q", "--quiet", "--isolated"]),
            _ => return Vec::new(),
        };
        let (mut found, mut is_given) = (Vec::new(), false);
        let mut args = args.iter().map(|arg| arg.0.as_str()).enumerate();
        while let Some((at, arg)) = args.next() {
            let (option, inline) = arg.split_once('=').map_or((arg, None), |(a, b)| (a, Some(b)));
            if !arg.starts_with('-') {
                found.extend((!is_given).then_some((at, "", arg)));
                break;
            } else if gives.contains(&option) || adds.contains(&option) {
                is_given |= gives.contains(&option);
                let next = || args.next().map(|(at, value)| (at, "", value));
                found.extend(inline.map(|value| (at, &arg[..=option.len()], value)).or_else(next));
            } else if option == "--python" {
                inline.or_else(|| args.next().map(|(_, value)| value));
            } else if arg != "--" && !switches.contains(&arg) {
                // It may take a value or name another registry, so nothing after it is certain.
                return Vec::new();
            }
        }
        let parse = |text| PackageRequest::parse(ecosystem, text).ok();
        found.into_iter().filter_map(|(at, lead, text)| Some((at, lead, parse(text)?))).collect()
    }

    /// The Python that its packages from PyPI will run under.
    pub fn python(&self) -> Python<'_> {
        self.named_python().map_or(Python::Any, Python::Version)
    }

    fn named_python(&self) -> Option<&str> {
        let Self::Stdio { args, .. } = self else { return None };
        let mut args = args.iter().map(|arg| arg.0.as_str());
        let option = args.find(|arg| arg.split('=').next() == Some("--python"))?;
        let version = option.strip_prefix("--python=").or_else(|| args.next())?;
        let is_number = version.split('.').all(|part| part.parse::<u8>().is_ok());
        (is_number && version.contains('.')).then_some(version)
    }

    pub fn requests(&self) -> Vec<PackageRequest> {
        self.packages().into_iter().map(|(.., package)| package).collect()
    }

    /// This server with its packages at the versions that `version_of` knows.
    pub fn pinned<'a>(&self, version_of: impl Fn(&PackageRequest) -> Option<&'a str>) -> Self {
        let mut pinned = self.clone();
        for (at, lead, package) in self.packages() {
            let exact = version_of(&package).and_then(|version| package.at(version).ok());
            if let (Some(exact), Self::Stdio { args, .. }) = (exact, &mut pinned) {
                args[at] = Template(format!("{lead}{}", exact.spelled()));
            }
        }
        pinned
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

#[cfg(test)]
mod tests {
    use super::*;

    fn pinned(line: &str) -> String {
        let mut words = line.split(' ').map(str::to_owned);
        let command = words.next().unwrap();
        let table = ServerTable { args: words.map(Template).collect(), ..ServerTable::default() };
        let server = Server::stdio(command, table).unwrap();
        server.pinned(|_| Some("1.2.3")).to_string()
    }

    #[test]
    fn only_the_package_arguments_are_pinned() {
        assert_eq!(pinned("npx -y @a/b@latest x --y"), "npx -y @a/b@1.2.3 x --y");
        assert_eq!(pinned("npx --package=a -p b tool"), "npx --package=a@1.2.3 -p b@1.2.3 tool");
        assert_eq!(pinned("uvx --python 3.12 a@latest"), "uvx --python 3.12 a==1.2.3");
        assert_eq!(pinned("uvx --from a[x] tool"), "uvx --from a[x]==1.2.3 tool");
        for untouched in
            ["npx ./local", "npx --registry r a", "node a", "uvx --from git+https://h/r t"]
        {
            assert_eq!(pinned(untouched), untouched);
        }
    }
}
