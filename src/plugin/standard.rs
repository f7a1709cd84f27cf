//! The rules of Agent Plugins 1.0: its two schemas, and what its text adds to them.

use itertools::Itertools;
use serde_json::Value;
use url::{Host, Url};

use super::manifest::Fields;
use crate::model::{Subdir, Template};

const SCHEMAS: &str = "https://agent-plugins.org/schemas/";
const TEXT_FIELDS: [&str; 6] =
    ["name", "version", "description", "homepage", "repository", "license"];
const VARIABLES: [&str; 2] = ["PLUGIN_ROOT", "PLUGIN_DATA"];

type Verdict = Result<(), String>;

/// Whether a manifest or an `mcp.json` says that it follows some version of the standard.
pub fn is_claimed_by(fields: &Fields) -> bool {
    fields.get("$schema").and_then(Value::as_str).is_some_and(|url| url.starts_with(SCHEMAS))
}

fn require(holds: bool, otherwise: impl Into<String>) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

fn check_schema(fields: &Fields, kind: &str) -> Verdict {
    let url = format!("{SCHEMAS}1.0.0/{kind}.schema.json");
    let is_known = fields.get("$schema").is_some_and(|given| *given == url);
    require(is_known, format!("its `$schema` is not `{url}`"))
}

fn check_keys(fields: &Fields, known: &[&str]) -> Verdict {
    let unknown = fields.keys().find(|key| !known.contains(&key.as_str()));
    unknown.map_or(Ok(()), |key| Err(format!("`{key}` is no key that it may have")))
}

fn is_list_of_text(value: &Value) -> bool {
    value.as_array().is_some_and(|items| items.iter().all(Value::is_string))
}

fn is_table_of_text(value: &Value) -> bool {
    value.as_object().is_some_and(|fields| fields.values().all(Value::is_string))
}

/// The keys of a manifest that are to be ignored, or why the whole plugin must be refused.
pub fn check_manifest(fields: &Fields) -> Result<Vec<String>, String> {
    check_schema(fields, "plugin")?;
    let name = fields.get("name").and_then(Value::as_str).unwrap_or_default();
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let has_plain_ends = name.starts_with(is_plain) && name.ends_with(is_plain);
    let has_only_allowed = name.chars().all(|c| is_plain(c) || "-.".contains(c));
    let has_repeat = name.contains("--") || name.contains("..");
    require(
        has_plain_ends && has_only_allowed && !has_repeat && name.len() <= 64,
        "its `name` must be 1 to 64 lower-case letters and digits, with single `-` or `.` between",
    )?;
    let mut ignored = Vec::new();
    for (key, value) in fields {
        let is_sound = match (key.as_str(), value) {
            ("$schema", _) => true,
            ("keywords", _) => is_list_of_text(value),
            ("author", Value::Object(author)) => {
                is_table_of_text(value) && check_keys(author, &["name", "email", "url"]).is_ok()
            }
            ("author", _) => false,
            ("extensions", Value::Object(namespaces)) => namespaces.values().all(Value::is_object),
            (key, _) if TEXT_FIELDS.contains(&key) => value.is_string(),
            _ => {
                ignored.push(key.clone());
                true
            }
        };
        require(is_sound, format!("its `{key}` has the wrong form"))?;
    }
    Ok(ignored)
}

/// Why no server of an `mcp.json` may be started.
pub fn check_servers(fields: &Fields) -> Verdict {
    check_schema(fields, "mcp")?;
    check_keys(fields, &["$schema", "mcpServers"])?;
    require(fields.get("mcpServers").is_some_and(Value::is_object), "it has no `mcpServers`")
}

/// Why one server may not be started.
pub fn check_server(entry: &Value) -> Verdict {
    let fields = entry.as_object().ok_or("it is no object")?;
    match entry["type"].as_str() {
        Some("stdio") => check_program(fields)?,
        Some("streamable-http" | "sse") => check_address(fields)?,
        _ => return Err("its `type` must be `stdio`, `streamable-http` or `sse`".to_owned()),
    }
    let mut variables = Template(entry.to_string()).variables();
    variables.retain(|name| entry["type"] != "stdio" || !VARIABLES.contains(&name.as_str()));
    let refuse =
        |name| format!("`${{{name}}}` must stay as it is written, and a host would fill it in");
    variables.first().map(refuse).map_or(Ok(()), Err)
}

fn stays_inside(path: &str) -> bool {
    path.parse::<Subdir>().is_ok()
}

fn check_program(fields: &Fields) -> Verdict {
    check_keys(fields, &["type", "command", "args", "env", "cwd"])?;
    let command = fields.get("command").and_then(Value::as_str).unwrap_or_default();
    let is_bare = !command.is_empty() && !command.contains(['/', '\\', ' ']);
    require(
        is_bare || command.starts_with("./") && stays_inside(command),
        "its `command` must be a program's name, or a path in the plugin that starts with `./`",
    )?;
    require(fields.get("args").is_none_or(is_list_of_text), "its `args` must be a list of text")?;
    if let Some(env) = fields.get("env") {
        require(is_table_of_text(env), "its `env` must hold only text")?;
        let sets_reserved = VARIABLES.iter().any(|name| env.get(name).is_some());
        require(!sets_reserved, "its `env` may not set `PLUGIN_ROOT` or `PLUGIN_DATA`")?;
    }
    let Some(cwd) = fields.get("cwd") else { return Ok(()) };
    let cwd = cwd.as_str().unwrap_or_default();
    let (start, rest) = cwd.split_once('/').unwrap_or((cwd, ""));
    let is_anchored =
        cwd.starts_with("./") || ["${PLUGIN_ROOT}", "${PLUGIN_DATA}"].contains(&start);
    require(is_anchored && stays_inside(rest), "its `cwd` must lie in the plugin or in its data")
}

fn check_address(fields: &Fields) -> Verdict {
    check_keys(fields, &["type", "url", "headers"])?;
    let url = fields.get("url").and_then(Value::as_str).unwrap_or_default();
    let url = Url::parse(url).map_err(|_| "its `url` is no URL")?;
    let is_loopback = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    let is_private = url.scheme() == "https" || url.scheme() == "http" && is_loopback;
    require(is_private, "its `url` must use HTTPS, unless it is on this machine")?;
    let has_login = !url.username().is_empty() || url.password().is_some();
    require(!has_login && url.fragment().is_none(), "its `url` may have no user and no `#`")?;
    let Some(headers) = fields.get("headers") else { return Ok(()) };
    let pairs = headers.as_object().into_iter().flatten();
    let is_valid = |(name, value): (&String, &Value)| {
        reqwest::header::HeaderName::try_from(name).is_ok()
            && value
                .as_str()
                .is_some_and(|text| reqwest::header::HeaderValue::try_from(text).is_ok())
    };
    let are_distinct = pairs.clone().map(|(name, _)| name.to_lowercase()).all_unique();
    require(
        headers.is_object() && are_distinct && pairs.into_iter().all(is_valid),
        "its `headers` must be valid, and each must come once",
    )
}
