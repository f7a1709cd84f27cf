//! An MCP server, as a skill or the manifest defines it. It holds names of secrets, never values.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Ecosystem, Error, PackageRequest, Result, VarName};

/// Text in which `${NAME}` stands for a variable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct Template(pub String);

impl Template {
    /// The text with each reference replaced by whatever `spell` makes of its variable.
    pub fn render(&self, mut spell: impl FnMut(&VarName) -> String) -> String {
        let (mut out, mut rest) = (String::new(), self.0.as_str());
        while let Some((before, after)) = rest.split_once("${") {
            out += before;
            let name =
                after.split_once('}').and_then(|(name, end)| Some((name.parse().ok()?, end)));
            let (text, end) = name.map_or(("${".to_owned(), after), |(n, end)| (spell(&n), end));
            out += &text;
            rest = end;
        }
        out + rest
    }

    pub fn variables(&self) -> Vec<VarName> {
        let mut found = Vec::new();
        self.render(|name| {
            found.push(name.clone());
            String::new()
        });
        found
    }

    /// Its variable, if it is exactly `prefix` and one reference.
    pub fn variable_after(&self, prefix: &str) -> Option<VarName> {
        self.0.strip_prefix(prefix)?.strip_prefix("${")?.strip_suffix('}')?.parse().ok()
    }
}

/// The keys of `[mcp.NAME]`: `command`, `args` and `env`, or `url` and `headers`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ServerTable {
    /// The program to start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<Template>,
    /// The names of the variables that the program needs.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub env: BTreeSet<VarName>,
    /// The address of an HTTP server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<Template>,
    /// A value that is a variable's name, or holds `${NAME}`, is a reference.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, Template>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "ServerTable", into = "ServerTable")]
pub enum Server {
    Stdio { command: String, args: Vec<Template>, env: BTreeSet<VarName> },
    Http { url: Template, headers: BTreeMap<String, Template> },
}

impl TryFrom<ServerTable> for Server {
    type Error = Error;

    fn try_from(table: ServerTable) -> Result<Self> {
        let ServerTable { command, args, mut env, url, mut headers } = table;
        match (command.filter(|command| !command.trim().is_empty()), url) {
            (Some(command), None) if headers.is_empty() => {
                env.extend(args.iter().flat_map(Template::variables));
                Ok(Self::Stdio { command, args, env })
            }
            (None, Some(url)) if args.is_empty() => {
                if !["https://", "http://", "${"].iter().any(|start| url.0.starts_with(start)) {
                    return Err(Error::new(
                        "a server's `url` must start with `https://` or `http://`",
                    ));
                }
                for value in headers.values_mut() {
                    let is_upper = !value.0.contains(|c: char| c.is_ascii_lowercase());
                    if value.0.parse().is_ok_and(|name| is_upper || env.contains::<VarName>(&name))
                    {
                        value.0 = format!("${{{}}}", value.0);
                    }
                }
                Ok(Self::Http { url, headers })
            }
            _ => {
                Err(Error::new("a server needs `command` (with `args`) or `url` (with `headers`)"))
            }
        }
    }
}

impl From<Server> for ServerTable {
    fn from(server: Server) -> Self {
        match server {
            Server::Stdio { command, args, env } => {
                Self { command: Some(command), args, env, ..Self::default() }
            }
            Server::Http { url, headers } => Self { url: Some(url), headers, ..Self::default() },
        }
    }
}

impl Server {
    pub fn variables(&self) -> BTreeSet<VarName> {
        match self {
            Self::Stdio { env, .. } => env.clone(),
            Self::Http { url, headers } => {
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

/// The whole command or URL, as a reviewer needs to see it.
impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |word: &str| match word.is_empty() || word.contains([' ', '"', '\'']) {
            true => format!("{word:?}"),
            false => word.to_owned(),
        };
        match self {
            Self::Stdio { command, args, .. } => {
                f.write_str(&quoted(command))?;
                args.iter().try_for_each(|arg| write!(f, " {}", quoted(&arg.0)))
            }
            Self::Http { url, headers } => {
                f.write_str(&url.0)?;
                headers.iter().try_for_each(|(name, value)| write!(f, " [{name}: {}]", value.0))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pinned(line: &str) -> String {
        let mut words = line.split(' ').map(str::to_owned);
        let command = words.next().unwrap();
        let server = Server::Stdio { command, args: words.map(Template).collect(), env: [].into() };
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

    #[test]
    fn only_whole_references_are_replaced() {
        let template = Template("${A}/${ not }/${B_1}${".to_owned());
        assert_eq!(template.render(|name| format!("<{name}>")), "<A>/${ not }/<B_1>${");
    }
}
