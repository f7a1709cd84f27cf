//! MCP servers as apm and dotagents declare them. Names of secrets carry over; values never do.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::import::Claims;
use crate::model::{Error, Notice, Result, Server, ServerName, ServerTable, Template, VarName};

#[derive(Deserialize)]
pub struct Declared {
    name: String,
    command: Option<String>,
    #[serde(default)]
    args: Vec<String>,
    url: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    /// Names, or a map from names to values.
    #[serde(default)]
    env: Value,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl Declared {
    pub fn is_defined(&self) -> bool {
        self.command.is_some() || self.url.is_some()
    }

    pub fn carry(self, file: &str, claims: &mut Claims) {
        let what = format!("`{file}`: the MCP server `{}`", self.name);
        match self.convert(&what, &mut claims.left) {
            Ok((name, server))
                if *claims.servers.entry(name.clone()).or_insert(server.clone()) != server =>
            {
                claims.leave(format!("{what}, which another tool defines differently"));
            }
            Ok(_) => {}
            Err(why) => claims.leave_because(what, why),
        }
    }

    fn convert(self, what: &str, left: &mut Vec<Notice>) -> Result<(ServerName, Server)> {
        let name: ServerName = self.name.parse()?;
        if self.rest.get("transport").is_some_and(|transport| transport == "sse") {
            return Err(Error::new("skillpm does not write the `sse` transport"));
        }
        let mut table = ServerTable {
            command: self.command,
            args: self.args.iter().map(|arg| template(arg)).collect(),
            url: self.url.as_deref().map(template),
            ..ServerTable::default()
        };
        if holds_secret(&table) {
            return Err(Error::new("its address or arguments seem to hold a secret")
                .hint("define it under `[mcp.NAME]`, with `${NAME}` for the secret"));
        }
        let mut values = Vec::new();
        for variable in self.env.as_array().into_iter().flatten().filter_map(Value::as_str) {
            table.env.insert(variable.parse()?);
        }
        for (variable, value) in self.env.as_object().into_iter().flatten() {
            let variable: VarName = variable.parse()?;
            let reference = template(value.as_str().unwrap_or_default()).variable_after("");
            values.extend((reference.as_ref() != Some(&variable)).then(|| variable.clone()));
            table.env.insert(variable);
        }
        for (header, value) in self.headers {
            let mut value = template(&value);
            if is_secret_header(&header, &value.0) {
                let variable = variable_for(&format!("{name}_{header}"));
                value = Template(format!("${{{variable}}}"));
                values.push(variable.parse()?);
            }
            table.headers.insert(header, value);
        }
        let server = table.try_into()?;
        left.extend(values.iter().map(|variable| {
            Notice::new(format!("{what} has a value for `{variable}`")).hint("put it in `.env`")
        }));
        let unused = self.rest.keys().filter(|key| !matches!(&***key, "registry" | "transport"));
        left.extend(unused.map(|key| Notice::new(format!("{what} has `{key}`"))));
        Ok((name, server))
    }
}

/// Text with apm's `${env:NAME}`, `${input:id}` and `<NAME>` spelled `${NAME}`.
fn template(text: &str) -> Template {
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$\{env:(\w+)\}|\$\{input:([\w-]+)\}|<([A-Z_][A-Z0-9_]*)>").expect("valid")
    });
    let spell = |found: &regex::Captures| {
        let (_, [name]) = found.extract();
        format!("${{{}}}", if found.get(2).is_some() { variable_for(name) } else { name.into() })
    };
    Template(REFERENCE.replace_all(text, spell).into_owned())
}

fn variable_for(words: &str) -> String {
    words.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

fn is_secret_name(name: &str) -> bool {
    const ENDINGS: [&str; 7] =
        ["key", "token", "secret", "password", "auth", "authorization", "cookie"];
    ENDINGS.iter().any(|ending| name.to_lowercase().ends_with(ending))
}

fn is_literal(value: &str) -> bool {
    !value.is_empty() && !value.contains("${")
}

/// Whether there is a value after `Bearer` or `Basic`, or one with a prefix that an issuer uses.
fn has_token(text: &str) -> bool {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let scheme = r"(?:^|[:=]\s*)(?i:bearer|basic) +[^\s$]";
        let prefix =
            r"gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_live_|xox[abeprs]-|AKIA|AIza|pypi-AgE";
        let common_prefix = r"(?:hf|npm)_[A-Za-z0-9]{30}";
        Regex::new(&format!(r"{scheme}|(?:^|[\s:=/])(?:(?:{prefix})[\w-]{{6}}|{common_prefix})"))
            .expect("valid")
    });
    TOKEN.is_match(text)
}

/// A header can be called anything, so its literal value is a secret unless known to be none.
fn is_secret_header(name: &str, value: &str) -> bool {
    const HARMLESS: [&str; 6] = [
        "accept",
        "accept-encoding",
        "accept-language",
        "cache-control",
        "content-type",
        "user-agent",
    ];
    let name = name.to_lowercase();
    let is_harmless = HARMLESS.contains(&&*name) || name.ends_with("-version");
    has_token(value) || is_literal(value) && !is_harmless
}

/// Whether an argument is a secret header. Without a space, `a:b` is more often an image or address.
fn is_secret_header_argument(option: &str, argument: &str) -> bool {
    let attached = argument.split_once('=').filter(|_| argument.starts_with('-'));
    let (option, argument) = attached.unwrap_or((option, argument));
    argument.split_once(':').is_some_and(|(name, value)| {
        let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let is_header = matches!(option, "-H" | "--header" | "--headers")
            || value.starts_with(' ')
            || is_secret_name(name);
        is_name && is_header && is_secret_header(name, value.trim())
    })
}

/// Whether there is a token, a secret header, a password in a URL,
/// or a value after something like `--api-key` or `token=`.
fn holds_secret(table: &ServerTable) -> bool {
    let in_word = |word: &Template| {
        let authority = word.0.split_once("://").and_then(|(_, rest)| rest.split('/').next());
        let login = authority.and_then(|authority| authority.rsplit_once('@')?.0.split_once(':'));
        let mut pairs = word.0.split(['?', '&']).filter_map(|pair| pair.split_once('='));
        has_token(&word.0)
            || login.is_some_and(|(_, password)| is_literal(password))
            || pairs.any(|(name, value)| is_secret_name(name) && is_literal(value))
    };
    let after_option = |[option, value]: &[Template; 2]| {
        let is_value = is_literal(&value.0) && !value.0.starts_with('-');
        option.0.starts_with('-')
            && !option.0.contains('=')
            && is_secret_name(&option.0)
            && is_value
    };
    let args = || table.args.iter().map(|arg| arg.0.as_str());
    let mut with_options = std::iter::once("").chain(args()).zip(args());
    with_options.any(|(option, argument)| is_secret_header_argument(option, argument))
        || table.args.iter().chain(&table.url).any(in_word)
        || table.args.array_windows().any(after_option)
}
