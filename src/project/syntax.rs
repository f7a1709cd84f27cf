//! Reading TOML so that every error has its file, its line and what to try.

use serde::de::DeserializeOwned;

use crate::model::{Error, Result, list, nearest};
use crate::sys::text::line_at;

/// The offending line is never quoted, since it may hold a password.
pub fn parse<T: DeserializeOwned>(file: &str, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        let line = text.lines().nth(line_at(text, offset) - 1).unwrap_or_default();
        explain(error.message(), line).context(format!("{file}:{}", line_at(text, offset)))
    })
}

fn explain(message: &str, line: &str) -> Error {
    if let Some(rest) = message.strip_prefix("unknown field `")
        && let Some((key, expected)) = rest.split_once("`, ")
    {
        let known: Vec<&str> = expected.split('`').skip(1).step_by(2).collect();
        return Error::new(format!("unknown key `{key}`")).hint(
            match nearest(key, known.clone()) {
                Some(known) => format!("did you mean `{known}`?"),
                None => format!("the keys here are {}", list(known)),
            },
        );
    }
    let (message, hint) = message.split_once("\n  hint: ").unwrap_or((message, ""));
    let error = Error::new(message.trim());
    if !hint.is_empty() {
        error.hint(hint)
    } else if ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|marker| line.starts_with(marker)) {
        error.hint("this is a merge conflict; settle it first")
    } else if line.starts_with("```") {
        error.hint("this is a Markdown fence; take it out, and the one that closes it")
    } else if line.contains(['“', '”', '‘', '’', '\u{a0}']) {
        error.hint("the line has curly quotes or a no-break space; retype them")
    } else if line.contains('\\') {
        error.hint("write a Windows path with `/`")
    } else {
        error
    }
}

/// The line of the key that `keys` lead to.
pub fn line_of(text: &str, keys: &[&str]) -> Option<usize> {
    let document = toml_edit::Document::parse(text).ok()?;
    let (last, parents) = keys.split_last()?;
    let table = parents.iter().try_fold(document.as_item(), |item, key| item.get(key))?;
    Some(line_at(text, table.as_table_like()?.get_key_value(last)?.0.span()?.start))
}

/// Puts the line of the key that `keys` lead to in front of an error.
pub fn at_key(file: &str, text: &str, keys: &[&str], error: Error) -> Error {
    let line = line_of(text, keys).map_or(String::new(), |line| format!(":{line}"));
    error.context(format!("{file}{line}: in `{}`", keys.join(".")))
}

pub fn belongs_to_skillcask(file: &str) -> Error {
    Error::new(format!("{file} belongs to skillcask, another tool that uses the same file names"))
        .hint("move it in with `skillpm import`, which keeps skillcask's files under new names")
}

/// A value as TOML, on one line. Characters that could hide text from a reviewer are escaped.
pub fn inline(value: &serde_json::Value) -> String {
    use serde_json::Value;
    match value {
        Value::String(text) => string(text),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(inline)).join(", ")),
        Value::Object(map) if map.is_empty() => "{}".to_owned(),
        Value::Object(map) => {
            let pairs =
                map.iter().map(|(name, value)| format!("{} = {}", key(name), inline(value)));
            format!("{{ {} }}", Vec::from_iter(pairs).join(", "))
        }
        other => other.to_string(),
    }
}

pub fn key(name: &str) -> String {
    let is_bare = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if is_bare && !name.is_empty() { name.to_owned() } else { string(name) }
}

fn string(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            '\n' => quoted += "\\n",
            c if crate::model::is_deceptive(c) => quoted += &format!("\\U{:08X}", u32::from(c)),
            c => quoted.push(c),
        }
    }
    quoted + "\""
}

/// Whether a `skills.lock` is that of skillcask, which names itself on the first line.
pub fn is_skillcask_lock(text: &str) -> bool {
    text.lines().next().is_some_and(|line| line.starts_with('#') && line.contains("skillcask"))
}
