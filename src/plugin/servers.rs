//! A plugin's MCP servers: from any format into Claude Code's words, and from those into a [`Server`].

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Map, Value, json};

use super::format::{CODEX, CURSOR, Format, GEMINI, Reading};
use super::manifest::{Fields, inside};
use super::references::{DATA, ROOT, Settings, respelled};
use super::{DATA_VARIABLE, ROOT_VARIABLE};
use crate::model::pattern;
use crate::model::{Server, Template};
use crate::skill::marketplace::strings;
use crate::skill::{Files, is_script_by_name};

/// The key that says why an entry may not be started. The lock lists the entry all the same.
pub(super) const REFUSED: &str = "refused";

/// The keys that one host alone takes, and that the others can do without.
const OPTIONS: [(&str, &str); 1] = [(
    CODEX,
    "startup_timeout_sec startup_timeout_ms tool_timeout_sec oauth_resource scopes required \
         supports_parallel_tool_calls",
)];

/// The keys without which a server would not work, or would offer more than it should. Only the host
/// that takes them gets the server.
const CONDITIONS: [(&str, &str); 3] = [
    (CODEX, "enabled enabled_tools disabled_tools"),
    (CURSOR, "auth"),
    (GEMINI, "includeTools excludeTools authProviderType targetAudience targetServiceAccount"),
];

/// Keys that only describe a server, or that would approve its tools in the user's place.
const DROPPED: &str = "description note title trust default_tools_approval_mode";

/// An entry of any format as Claude Code would spell it.
pub(super) fn translated(entry: &Value, format: Format, files: &Files) -> Value {
    let Ok(mut fields) = serde_json::from_str::<Fields>(&respelled(&entry.to_string())) else {
        return entry.clone();
    };
    if !fields.contains_key("url")
        && let Some(url) = fields.shift_remove("httpUrl")
    {
        fields.extend([("type".to_owned(), json!("http")), ("url".to_owned(), url)]);
    }
    let is_remote = fields.contains_key("url");
    match fields.get("type").and_then(Value::as_str) {
        Some("local") => fields["type"] = json!("stdio"),
        Some("streamable-http" | "streamable_http") => fields["type"] = json!("http"),
        None if is_remote => drop(fields.insert("type".to_owned(), json!("http"))),
        _ => {}
    }
    if fields.get("tools").is_some_and(|tools| strings(tools).eq(["*"])) {
        fields.shift_remove("tools");
    }
    refer_to_named_variables(&mut fields);
    if format != Format::Claude && !is_remote {
        anchor(&mut fields, files);
    }
    fields.into()
}

/// Codex names variables in keys of their own, where the others write `${NAME}`.
fn refer_to_named_variables(fields: &mut Fields) {
    let mut added = Vec::new();
    let mut take = |key| fields.shift_remove(key).unwrap_or_default();
    if let Some(name) = take("bearer_token_env_var").as_str() {
        added.push(("headers", "Authorization".to_owned(), json!(format!("Bearer ${{{name}}}"))));
    }
    for (header, value) in take("http_headers").as_object().into_iter().flatten() {
        added.push(("headers", header.clone(), value.clone()));
    }
    for (header, name) in take("env_http_headers").as_object().into_iter().flatten() {
        let name = name.as_str().unwrap_or_default();
        added.push(("headers", header.clone(), json!(format!("${{{name}}}"))));
    }
    for name in strings(&take("env_vars")) {
        added.push(("env", name.to_owned(), json!(format!("${{{name}:-}}"))));
    }
    for (key, name, value) in added {
        add_to(fields, key, name, value);
    }
}

pub(super) fn add_to(fields: &mut Fields, key: &str, name: String, value: Value) {
    if let Some(table) = fields.entry(key).or_insert(json!({})).as_object_mut() {
        table.entry(name).or_insert(value);
    }
}

/// Gives a server of the standard the folder and the variables that it may count on.
pub(super) fn with_standard_setting(mut entry: Value) -> Value {
    if let Some(fields) = entry.as_object_mut().filter(|fields| fields.contains_key("command")) {
        fields.entry("cwd").or_insert(ROOT.into());
        add_to(fields, "env", "PLUGIN_ROOT".to_owned(), ROOT.into());
        add_to(fields, "env", "PLUGIN_DATA".to_owned(), DATA.into());
    }
    entry
}

/// Makes relative paths start at the plugin's folder. Claude Code ignores `cwd`, so that goes for the
/// files that the arguments name too.
fn anchor(fields: &mut Fields, files: &Files) {
    let rooted = |path: &str| {
        let path = inside(path).ok().filter(|_| !path.starts_with(['$', '~']))?;
        Some(if path.is_root() { ROOT.to_owned() } else { format!("{ROOT}/{path}") })
    };
    if let Some(Value::String(command)) = fields.get_mut("command")
        && command.starts_with("./")
        && let Some(path) = rooted(command)
    {
        *command = path;
    }
    let Some(Value::String(cwd)) = fields.get_mut("cwd") else { return };
    *cwd = rooted(cwd).unwrap_or(cwd.clone());
    let Some(folder) = cwd.strip_prefix(ROOT).map(str::to_owned) else { return };
    for arg in fields.get_mut("args").and_then(Value::as_array_mut).into_iter().flatten() {
        let Some(text) = arg.as_str().filter(|text| !text.starts_with(['$', '/'])) else {
            continue;
        };
        let Ok(path) = inside(&format!(".{folder}/{text}")) else { continue };
        if files.get(path.as_path()).is_some() || text.starts_with("./") && is_script(text) {
            *arg = format!("{ROOT}/{path}").into();
        }
    }
}

fn is_script(path: &str) -> bool {
    path.trim_start_matches("./").parse().is_ok_and(|path| is_script_by_name(&path))
}

/// The programs and scripts that an entry looks for in the plugin, and that are not there.
pub(super) fn missing_files<'a>(entry: &'a Value, files: &Files) -> Vec<&'a str> {
    let in_plugin = |word: &'a str| word.strip_prefix(ROOT)?.strip_prefix('/');
    let scripts = strings(&entry["args"]).filter_map(in_plugin).filter(|path| is_script(path));
    let program = strings(&entry["command"]).filter_map(in_plugin);
    let is_missing = |path: &&str| inside(path).is_ok_and(|path| files.within(&path).count() == 0);
    program.chain(scripts).filter(|path| !path.contains(['$', ' '])).filter(is_missing).collect()
}

/// An entry in Claude Code's words as a server that hosts can be given, if that loses nothing of it.
pub(super) fn portable(entry: &Value, reading: Reading, settings: &Settings) -> Option<Server> {
    let is_whole = reading == Reading::Whole;
    let (entry, defaults) = match reading {
        Reading::Whole => without_defaults(entry, settings)?,
        Reading::Abridged if entry.to_string().contains(DATA_VARIABLE) => return None,
        Reading::Abridged => (entry.clone(), BTreeMap::new()),
    };
    let mut table = Map::new();
    let mut passed = BTreeSet::new();
    let mut values = Map::new();
    let mut options = BTreeMap::<_, Fields>::new();
    let mut hosts = BTreeSet::new();
    for (key, value) in entry.as_object()? {
        let has_key = |keys: &str| keys.split_whitespace().any(|known| known == key);
        let host_in = |all: &[(&'static str, &str)]| {
            all.iter().find(|(_, keys)| has_key(keys)).map(|(host, _)| *host)
        };
        match (key.as_str(), value.as_str()) {
            ("type", Some("stdio" | "local" | "http" | "streamable-http")) | ("description", _) => {
            }
            ("type", Some("sse")) => drop(table.insert("transport".to_owned(), value.clone())),
            // A `cwd` may hold no `${…}` but the project's folder.
            ("cwd", Some(folder)) => {
                let folder = folder.replace(ROOT, &format!("${ROOT_VARIABLE}"));
                table
                    .insert(key.clone(), folder.replace(DATA, &format!("${DATA_VARIABLE}")).into());
            }
            ("command" | "args" | "url" | "headers", _) => {
                table.insert(key.clone(), value.clone());
            }
            ("env", _) => {
                for (name, value) in value.as_object()? {
                    if *value == format!("${{{name}}}") {
                        passed.insert(name.clone());
                    } else {
                        values.insert(name.clone(), value.clone());
                    }
                }
            }
            _ if key.starts_with('_') => {}
            _ if !is_whole => return None,
            _ if has_key(DROPPED) => {}
            ("timeout", _) => {
                table.insert(key.clone(), format!("{}s", value.as_u64()?.div_ceil(1000)).into());
            }
            _ => {
                hosts.extend(host_in(&CONDITIONS));
                let host = host_in(&OPTIONS).or(host_in(&CONDITIONS))?;
                options.entry(host).or_default().insert(key.clone(), in_words_of(host, value)?);
            }
        }
    }
    let in_command = Template(entry["command"].as_str().unwrap_or_default().to_owned()).variables();
    let in_command = in_command.iter().map(ToString::to_string);
    passed.extend(in_command.filter(|name| name.starts_with(Settings::PREFIX)));
    let more = [
        ("env", json!(passed)),
        ("set-env", values.into()),
        ("defaults", json!(defaults)),
        ("options", json!(options)),
        ("hosts", json!(hosts)),
    ];
    table.extend(more.map(|(key, value)| (key.to_owned(), value)));
    let has_other_references = Template(entry.to_string()).render(|_| String::new()).contains("${");
    if has_other_references { None } else { serde_json::from_value(table.into()).ok() }
}

/// Options are passed on as they are, and Cursor fills in `${NAME}` only in a plugin's own file.
fn in_words_of(host: &str, option: &Value) -> Option<Value> {
    if host != CURSOR {
        return Some(option.clone());
    }
    let text = Template(option.to_string()).render(|name| format!("${{env:{name}}}"));
    serde_json::from_str(&text).ok()
}

/// The entry with `${NAME}` for each `${NAME:-default}` and `${user_config.KEY}`, and the defaults.
/// It is `None` if one variable has two of them.
fn without_defaults(
    entry: &Value,
    settings: &Settings,
) -> Option<(Value, BTreeMap<String, String>)> {
    static WITH_DEFAULT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"\$\{(\w+):-((?:\$\{\w+\}|[^{}"])*)\}"#));
    let mut defaults = BTreeMap::new();
    let mut has_conflict = false;
    let text = Settings::as_variables(&entry.to_string());
    let text = WITH_DEFAULT.replace_all(&text, |found: &Captures| {
        let is_always_set =
            [ROOT_VARIABLE, DATA_VARIABLE, "CLAUDE_PROJECT_DIR"].contains(&&found[1]);
        if !is_always_set {
            let default: String =
                serde_json::from_str(&format!("\"{}\"", &found[2])).unwrap_or_default();
            has_conflict |=
                *defaults.entry(found[1].to_owned()).or_insert(default.clone()) != default;
        }
        format!("${{{}}}", &found[1])
    });
    for name in Template(text.to_string()).variables() {
        if let Some(default) = settings.0.get(name.as_str()) {
            defaults.entry(name.to_string()).or_insert(default.clone());
        }
    }
    (!has_conflict).then_some((serde_json::from_str(&text).ok()?, defaults))
}
