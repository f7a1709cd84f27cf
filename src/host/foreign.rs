//! Entries that someone else wrote, which may hold secrets.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::model::{Secret, Server, Template, VarName};

pub type Pasted = BTreeMap<VarName, Secret>;

/// The secrets in `entry`, if it is `server` in all but having values where the references go.
pub fn pasted_secrets(server: &Server, entry: &Value) -> Option<Pasted> {
    let mut fields = entry.as_object()?.clone();
    let mut take = |keys: &[&str]| keys.iter().find_map(|key| fields.remove(*key));
    let (mut pasted, none) = (Pasted::new(), || Value::Object(Map::new()));
    let kind = take(&["type", "transport"]);
    let (expected, found): (BTreeMap<String, Template>, Value) = match server {
        Server::Stdio { command, args, env } => {
            let words = [take(&["command"]), take(&["args"])].into_iter().flatten();
            let words = Vec::from_iter(
                words.flat_map(|value| value.as_array().cloned().unwrap_or(vec![value])),
            );
            let (program, rest) = words.split_first()?;
            (program == command && rest.len() == args.len()).then_some(())?;
            args.iter().zip(rest).try_for_each(|(arg, word)| capture(arg, word, &mut pasted))?;
            let reference = |name: &VarName| (name.to_string(), Template(format!("${{{name}}}")));
            (
                env.iter().map(reference).collect(),
                take(&["env", "environment"]).unwrap_or_else(none),
            )
        }
        Server::Http { url, headers } => {
            capture(url, &take(&["url", "serverUrl", "httpUrl"])?, &mut pasted)?;
            (headers.clone(), take(&["headers", "http_headers"]).unwrap_or_else(none))
        }
    };
    let found = found.as_object().filter(|found| found.len() == expected.len())?;
    expected.iter().try_for_each(|(key, value)| capture(value, found.get(key)?, &mut pasted))?;
    (fields.is_empty() && kind.is_none_or(|kind| kind != "sse")).then_some(pasted)
}

/// Matches text against a template, noting what stands in place of its variable.
fn capture(template: &Template, found: &Value, pasted: &mut Pasted) -> Option<()> {
    let found = found.as_str()?;
    let [name] = &template.variables()[..] else { return (template.0 == found).then_some(()) };
    let (before, after) = template.0.split_once(&format!("${{{name}}}"))?;
    let value = found.strip_prefix(before)?.strip_suffix(after)?;
    let references =
        [format!("${{{name}}}"), format!("${{env:{name}}}"), format!("{{env:{name}}}")];
    if value.is_empty() || references.iter().any(|reference| reference == value) {
        return Some(());
    }
    // A reference to some other variable is the user's choice, not a secret.
    if value.starts_with(['$', '{']) {
        return None;
    }
    (pasted.entry(name.clone()).or_insert(Secret::new(value)).expose() == value).then_some(())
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
