//! What only a Gemini extension has: commands in TOML, and settings that its servers are given.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::{Value, json};

use super::manifest::Fields;
use super::references::{ROOT, respelled};
use super::servers::add_to;
use crate::model::pattern;
use crate::model::{Error, Result};
use crate::skill::{Document, File};
use crate::sys::text::Text;

#[derive(Deserialize)]
struct Command {
    prompt: String,
    description: Option<String>,
}

/// A command of the extension called `extension`: as Claude Code would have it, and in its own words.
pub(super) fn command(file: &File, extension: &str) -> Result<(Document, String)> {
    let text = Text::decode(&file.content.read()?)?.content;
    let Command { prompt, description } = toml::from_str(&text)
        .map_err(|why| Error::new(format!("`{}`: {}", file.path, why.message())))?;
    let prompt = respelled(&prompt).replace(&format!("~/.gemini/extensions/{extension}"), ROOT);
    // As a piece, `/kit:newTask` is `/kit-newtask`.
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| pattern(r"\B/([\w-]+):[\w:-]*\w"));
    let as_piece = |found: &Captures| {
        let is_sibling = found[1] == *extension;
        if is_sibling { found[0].replace(':', "-").to_lowercase() } else { found[0].to_owned() }
    };
    let prompt = COMMAND.replace_all(&prompt, as_piece).into_owned();

    let mut document = Document::default();
    document.frontmatter.description = description;
    document.body = prompt.replace("{{args}}", "$ARGUMENTS");
    Ok((document, prompt))
}

/// The commands that Gemini CLI runs for each `!{…}` in a prompt. Braces in one come in pairs.
pub(super) fn shell_spans(prompt: &str) -> impl Iterator<Item = &str> {
    prompt.match_indices("!{").map(|(at, _)| {
        let rest = &prompt[at + 2..];
        let mut depth = 1;
        let end = rest.find(|c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            depth == 0
        });
        rest[..end.unwrap_or(rest.len())].trim()
    })
}

/// Says in each server of a manifest what Gemini CLI takes for granted.
pub(super) fn spell_out_servers(manifest: &mut Fields) {
    let settings = manifest.get("settings").and_then(Value::as_array).cloned().unwrap_or_default();
    let servers = manifest.get_mut("mcpServers").and_then(Value::as_object_mut);
    for server in servers.into_iter().flat_map(Fields::values_mut).filter_map(Value::as_object_mut)
    {
        if server.contains_key("command") {
            for name in settings.iter().filter_map(|setting| setting["envVar"].as_str()) {
                add_to(server, "env", name.to_owned(), json!(format!("${{{name}}}")));
            }
        }
    }
}
