//! MCP servers as other tools and the hosts declare them. Names of secrets carry over; values never do.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::host;
use crate::import::{ClaimedServer, Claims, Members};
use crate::model::pasted::{
    has_token, is_literal, is_secret_name, is_secret_setting, is_secret_word,
};
use crate::model::{
    Defaults, Error, Notice, Options, Result, Server, ServerName, ServerTable, Subdir, Template,
    Timeout, Transport, VarName,
};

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
    cwd: Option<String>,
    #[serde(flatten)]
    rest: Map<String, Value>,
    #[serde(skip)]
    options: Options,
}

/// Takes an entry in any host's spelling. If it is from a host's file, that host keeps its own keys.
pub fn carry_entry(name: &str, entry: &Value, file: &str, host: Option<&str>, claims: &mut Claims) {
    let what = format!("`{file}`: the MCP server `{name}`");
    if entry["enabled"] == false || entry["disabled"] == true {
        return claims.leave(format!("{what}, which is switched off"));
    }
    let mut fields = Map::from_iter([("name".to_owned(), name.into())]);
    let mut options = Map::new();
    for (key, value) in host::meaning(entry).as_object().into_iter().flatten() {
        let key = key.trim_start_matches("other ");
        match entry.get(key) {
            _ if ServerTable::says(key) => fields.insert(key.to_owned(), value.clone()),
            Some(own) if host.is_some() => options.insert(key.to_owned(), own.clone()),
            own => fields.insert(key.to_owned(), own.unwrap_or(value).clone()),
        };
    }
    match Declared::deserialize(Value::Object(fields)) {
        Ok(mut server) => {
            server
                .options
                .extend(host.filter(|_| !options.is_empty()).map(|id| (id.to_owned(), options)));
            server.carry(file, claims);
        }
        Err(_) => claims.leave(format!("{what}, which is in a form that skillpm does not know")),
    }
}

impl Declared {
    pub fn is_defined(&self) -> bool {
        self.command.is_some() || self.url.is_some()
    }

    pub fn carry(self, file: &str, claims: &mut Claims) {
        let what = format!("`{file}`: the MCP server `{}`", self.name);
        let notes = claims.left.len();
        let (name, server) = match self.convert(&what, &claims.member.clone(), &mut claims.left) {
            Ok(converted) => converted,
            Err(why) => return claims.leave_because(what, why),
        };
        let is_whole = claims.left.len() == notes;
        let known = claims.servers.entry(name).or_insert_with(|| ClaimedServer {
            server: server.clone(),
            members: Members::default(),
            files: Default::default(),
        });
        // Hosts' own keys are no difference, and each host keeps its own.
        let mut merged = ServerTable::from(known.server.clone());
        merged.options.extend(server.options().clone());
        let other = ServerTable { options: merged.options.clone(), ..server.into() };
        match [merged, other].map(Server::try_from) {
            [Ok(merged), Ok(other)] if merged == other => {
                known.server = merged;
                known.members.0.insert(claims.member.clone());
                known.files.extend(is_whole.then(|| file.to_owned()));
            }
            _ => claims.leave(format!("{what}, which another file defines differently")),
        }
    }

    fn convert(
        mut self,
        what: &str,
        member: &Subdir,
        left: &mut Vec<Notice>,
    ) -> Result<(ServerName, Server)> {
        let name: ServerName = self.name.parse()?;
        let kinds = ["transport", "type"].map(|key| self.rest.shift_remove(key));
        let is_sse = kinds.iter().flatten().any(|kind| kind == "sse");
        let timeout = self.rest.get("timeout").and_then(timeout);
        if timeout.is_some() {
            self.rest.shift_remove("timeout");
        }
        let mut defaults = Defaults::new();
        let mut template = |text: &str| template(text, &mut defaults);
        let mut table = ServerTable {
            options: self.options,
            command: self
                .command
                .map(|command| command.replace("${workspaceFolder}", "${PROJECT_DIR}")),
            cwd: self.cwd.map(|folder| template(&folder).0),
            transport: is_sse.then_some(Transport::Sse),
            timeout,
            args: self.args.iter().map(|arg| template(arg)).collect(),
            url: self.url.as_deref().map(&mut template),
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
            let value = template(&value.as_str().map_or_else(|| value.to_string(), str::to_owned));
            if value.variable_after("").as_ref() == Some(&variable) {
                table.env.insert(variable);
            } else if table.command.is_some() && is_plain(&variable, &value) {
                table.set_env.insert(variable, value);
            } else {
                values.push(variable.clone());
                table.env.insert(variable);
            }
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
        // A member's host starts a program in the member's folder.
        if table.command.is_some()
            && !member.is_root()
            && table.cwd.as_ref().is_none_or(|cwd| !cwd.starts_with(['/', '$']))
        {
            table.cwd = Some(table.cwd.map_or(member.to_string(), |cwd| member.join(&cwd)));
        }
        let unsafe_defaults = defaults
            .extract_if(.., |variable, value| !value.0.is_empty() && !is_plain(variable, value));
        values.extend(unsafe_defaults.map(|(variable, _)| variable));
        let server = ServerTable { defaults, ..table }.try_into()?;
        left.extend(values.iter().map(|variable| {
            Notice::new(format!("{what} has a value for `{variable}`")).hint("put it in `.env`")
        }));
        let unused = self.rest.keys().filter(|key| *key != "registry");
        left.extend(unused.map(|key| Notice::new(format!("{what} has `{key}`"))));
        Ok((name, server))
    }
}

/// Text such as `90s`, or a number. Hosts count in milliseconds, but nobody waits less than a second.
fn timeout(value: &Value) -> Option<Timeout> {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match text.parse::<u64>() {
        Ok(millis @ 1000..) => format!("{}s", millis.div_ceil(1000)).parse().ok(),
        Ok(seconds) => format!("{seconds}s").parse().ok(),
        Err(_) => text.parse().ok(),
    }
}

/// Nobody has looked at an imported value, so it is copied only if it is made of words and small
/// numbers, as `debug`, `us-east-1` and `http://localhost:8080/v1` are, and `hunter2` is not.
fn is_plain(name: &VarName, value: &Template) -> bool {
    let is_word = |part: &str| {
        let is_letters = part.chars().all(char::is_alphabetic) && part.len() <= 16;
        is_letters || part.len() <= 3 || part.len() <= 6 && part.parse::<u32>().is_ok()
    };
    let literal = value.render(|_| " ".to_owned());
    !matches!(value.0.as_str(), "" | "null")
        && !is_secret_setting(name.as_str(), &value.0)
        && literal.split(|c: char| !c.is_alphanumeric()).all(is_word)
}

/// Text with apm's `${env:NAME}`, `${input:id}` and `<NAME>` spelled `${NAME}`. So is
/// `${NAME:-value}`, whose value goes to `defaults`.
fn template(text: &str, defaults: &mut Defaults) -> Template {
    static DEFAULT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\{(\w+):-([^}]*)\}").expect("valid"));
    for (_, [name, value]) in DEFAULT.captures_iter(text).map(|found| found.extract()) {
        defaults.extend(name.parse().map(|name| (name, Template(value.to_owned()))));
    }
    let text = &DEFAULT.replace_all(text, "$${$1}");
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$\{env:(\w+)\}|\$\{input:([\w-]+)\}|<([A-Z_][A-Z0-9_]*)>").expect("valid")
    });
    let spell = |found: &regex::Captures| {
        let (_, [name]) = found.extract();
        format!("${{{}}}", if found.get(2).is_some() { variable_for(name) } else { name.into() })
    };
    Template(REFERENCE.replace_all(text, spell).replace("${workspaceFolder}", "${PROJECT_DIR}"))
}

fn variable_for(words: &str) -> String {
    words.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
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
        || table.args.iter().chain(&table.url).any(|word| is_secret_word(&word.0))
        || table.args.array_windows().any(after_option)
}
