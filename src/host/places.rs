//! Paths as the hosts' files spell them, and the settings found there.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::sys::{env, text};

/// Spells out a path that may start with `~`, `<config>`, `<settings>`, `${NAME:-default}` or
/// `${NAME}`. `None` if it is empty, or rests on a variable that is not set.
pub fn expand(template: &str) -> Option<PathBuf> {
    let variable = template.strip_prefix("${").and_then(|rest| rest.rsplit_once('}'));
    let (mut path, rest) = match (variable, template.split_once('/').unwrap_or((template, ""))) {
        (Some((inside, rest)), _) => {
            let (name, default) = inside.split_once(":-").unwrap_or((inside, ""));
            (env::path_var(name).or_else(|| expand(default))?, rest)
        }
        (_, ("~", rest)) => (env::home().ok()?, rest),
        (_, ("<config>", rest)) => (env::config_home().ok()?, rest),
        (_, ("<settings>", rest)) => (env::native_config_home().ok()?, rest),
        _ => return (!template.is_empty()).then(|| template.into()),
    };
    path.extend(rest.split('/').filter(|part| !part.is_empty()));
    Some(path)
}

/// A host's own settings, or null if they are absent or unreadable.
pub fn settings(root: &Path, template: &str) -> Value {
    let text = expand(template).and_then(|path| text::read(&root.join(path)).ok()?);
    let parse = if template.ends_with(".toml") { super::toml::parse } else { super::json::parse };
    parse(&text.unwrap_or_default().content).unwrap_or_default()
}

pub fn lists(list: &Value, item: &str) -> bool {
    list.as_array().is_some_and(|items| items.iter().any(|it| it == item))
}
