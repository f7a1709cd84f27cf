//! Entries that someone else wrote: what they mean, whatever their spelling, and the secrets in them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value, json};

use crate::model::{PROJECT_DIR, Secret, Server, ServerTable, Template, VarName};

pub type Pasted = BTreeMap<VarName, Secret>;

/// An entry of any host, in one spelling and without the keys that only spell out a default.
/// Two entries do the same if their meanings are equal.
pub fn meaning(entry: &Value) -> Value {
    let mut meant = json!({ "args": [], "env": {}, "headers": {} });
    let fields = |value: &Value| value.as_object().cloned().unwrap_or_default();
    let items = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let reference = |name: &Value| format!("${{{}}}", name.as_str().unwrap_or_default());
    for (key, value) in fields(entry) {
        match (key.as_str(), &value) {
            _ if is_default(&key, &value) => {}
            ("command", Value::Array(words)) if !words.is_empty() => {
                meant["command"] = plain(&words[0]);
                meant["args"] = words[1..].iter().map(plain).collect();
            }
            ("args", Value::Array(words)) => meant["args"] = words.iter().map(plain).collect(),
            ("command", _) => meant["command"] = plain(&value),
            ("url" | "serverUrl" | "httpUrl", _) => meant["url"] = plain(&value),
            ("type" | "transport", _) => meant["transport"] = value,
            ("env" | "environment", Value::Object(values)) => {
                for (name, value) in values {
                    meant["env"][name] = plain(value);
                }
            }
            ("env_vars", Value::Array(_)) => {
                for name in items(&value) {
                    meant["env"][name.as_str().unwrap_or_default()] = reference(&name).into();
                }
            }
            ("headers" | "http_headers", Value::Object(values)) => {
                for (header, value) in values {
                    meant["headers"][header.to_lowercase()] = plain(value);
                }
            }
            ("env_http_headers", Value::Object(names)) => {
                for (header, name) in names {
                    meant["headers"][header.to_lowercase()] = reference(name).into();
                }
            }
            ("bearer_token_env_var", name) => {
                meant["headers"]["authorization"] = format!("Bearer {}", reference(name)).into();
            }
            ("cwd", Value::String(folder)) => {
                let folder = plain_text(folder).replacen("${PROJECT_DIR}", ".", 1);
                let folder = folder.trim_start_matches("./").trim_end_matches('/');
                if !matches!(folder, "" | ".") {
                    meant["cwd"] = folder.into();
                }
            }
            // Codex writes 90 as 90.0.
            (_, Value::Number(number)) => meant[key] = number.as_f64().into(),
            // An odd value under one of the three keys above must not take the place of their maps.
            _ => meant[format!("other {key}")] = value,
        }
    }
    meant
}

fn is_default(key: &str, value: &Value) -> bool {
    match key {
        "enabled" => *value == true,
        "disabled" | "trust" | "required" => *value == false,
        "tools" => *value == json!(["*"]),
        "type" | "transport" => {
            ["stdio", "local", "http", "remote", "streamable-http"].iter().any(|it| value == it)
        }
        "args" | "env_vars" | "disabledTools" | "disabled_tools" | "excludeTools"
        | "autoApprove" => *value == json!([]),
        _ => value.is_null(),
    }
}

/// A value as the text that a program gets.
fn plain(value: &Value) -> Value {
    value.as_str().map_or_else(|| value.to_string(), plain_text).into()
}

/// Text with its references spelled as the manifest spells them.
fn plain_text(text: &str) -> String {
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$?\{env:(\w+)\}|(?:^|\B)\$([A-Z_][A-Z0-9_]*)$").expect("valid")
    });
    let text = text.replace("${workspaceFolder}", "${PROJECT_DIR}");
    REFERENCE.replace_all(&text, "$${$1$2}").into_owned()
}

/// The secrets in `theirs`, if it means the same as `server` but for having values where the
/// references go. `ours` is the entry that skillpm would write, with the host's own keys.
pub fn pasted_secrets(server: &Server, ours: &Value, theirs: &Value) -> Option<Pasted> {
    // In `ours`, these may be the launcher's.
    let ServerTable { command, args, env, set_env, cwd, url, headers, .. } = server.clone().into();
    let references = env.iter().map(|name| (name.to_string(), json!(format!("${{{name}}}"))));
    let values = set_env.iter().map(|(name, value)| (name.to_string(), json!(value)));
    let env = Map::from_iter(references.chain(values));
    let mut wanted = json!({ "command": command, "args": args, "env": env, "cwd": cwd, "url": url, "headers": headers });
    for (key, value) in ours.as_object()? {
        if !ServerTable::says(key) || matches!(key.as_str(), "type" | "transport") {
            wanted[key] = value.clone();
        }
    }
    let (mut wanted, theirs) = (meaning(&wanted), meaning(theirs));
    // A variable that is only filled into an argument or another value need not be passed on too.
    for name in args.iter().chain(set_env.values()).flat_map(Template::variables) {
        if theirs["env"].get(name.as_str()).is_none() {
            wanted["env"].as_object_mut()?.remove(name.as_str());
        }
    }
    let mut pasted = Pasted::new();
    fits(&wanted, &theirs, &mut pasted).then_some(pasted)
}

fn fits(wanted: &Value, found: &Value, pasted: &mut Pasted) -> bool {
    match (wanted, found) {
        _ if wanted == found => true,
        (Value::String(wanted), Value::String(found)) => {
            capture(&Template(wanted.clone()), found, pasted).is_some()
        }
        (Value::Array(wanted), Value::Array(found)) if wanted.len() == found.len() => {
            wanted.iter().zip(found).all(|(wanted, found)| fits(wanted, found, pasted))
        }
        (Value::Object(wanted), Value::Object(found)) if wanted.len() == found.len() => wanted
            .iter()
            .all(|(key, it)| found.get(key).is_some_and(|found| fits(it, found, pasted))),
        _ => false,
    }
}

/// Matches text against a template, noting what stands in place of its variable.
fn capture(template: &Template, found: &str, pasted: &mut Pasted) -> Option<()> {
    if let Some(path) = template.0.strip_prefix("${PROJECT_DIR}/") {
        return (path == found.trim_start_matches("./")).then_some(());
    }
    let [name] = &template.variables()[..] else { return None };
    let (before, after) = template.0.split_once(&format!("${{{name}}}"))?;
    let value = found.strip_prefix(before)?.strip_suffix(after)?;
    // A reference to some other variable, or another folder, is the user's choice and no secret.
    if value.starts_with(['$', '{']) || name.as_str() == PROJECT_DIR {
        return None;
    }
    let is_same = value.is_empty()
        || pasted.entry(name.clone()).or_insert(Secret::new(value)).expose() == value;
    is_same.then_some(())
}

/// `entry` with every value hidden, but for its program and what is also in `ours`.
pub fn masked(entry: &Value, ours: &Value) -> Value {
    fn holds(value: &Value, text: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().any(|item| holds(item, text)),
            Value::Object(fields) => fields.values().any(|field| holds(field, text)),
            other => other == text,
        }
    }
    match entry {
        Value::Array(items) => items.iter().map(|item| masked(item, ours)).collect(),
        Value::Object(fields) => {
            let is_program = |key: &str, value: &Value| {
                key == "command" && value.as_str().is_some_and(|v| !v.contains(' '))
            };
            let mask = |(key, value): (&String, &Value)| {
                (
                    key.clone(),
                    if is_program(key, value) { value.clone() } else { masked(value, ours) },
                )
            };
            Value::Object(fields.iter().map(mask).collect())
        }
        Value::String(_) | Value::Number(_) if !holds(ours, entry) => "***".into(),
        other => other.clone(),
    }
}
