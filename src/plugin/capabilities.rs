//! What a plugin can make a machine do: all that its skills can, and what its other parts add.

use serde_json::{Map, Value, json};

use super::Parts;
use crate::model::{Capabilities, Server, Template};
use crate::skill::{self, Document, File, Files};

pub fn capabilities(
    files: &Files,
    parts: &Parts,
    is_executable: impl Fn(&File) -> bool,
) -> Capabilities {
    // A host puts a plugin's `bin` on the PATH.
    let is_program = |file: &File| is_executable(file) || file.path.as_str().starts_with("bin/");
    let mut all = skill::capabilities(files, &Document::default(), is_program);
    for (kind, name, prompt) in parts.prompts() {
        let (its, fields) = (
            skill::capabilities(&Files::default(), &prompt.document, |_| false),
            &prompt.document.fields,
        );
        let who = format!("{kind} {name}");
        all.allowed_tools.extend(its.allowed_tools.iter().map(|tool| format!("{who}: {tool}")));
        all.hooks.extend(
            its.hooks.iter().map(|(event, hook)| (format!("{who}: {event}"), hook.clone())),
        );
        all.run.extend(its.run.iter().map(|command| format!("{who}: {command}")));
        all.commands.extend(its.commands);
        all.packages.extend(its.packages);
        all.uses_mcp.extend(its.uses_mcp);
        all.env.extend(its.env);
        all.mcp.extend(its.mcp);
        if kind == "agent" {
            // An agent with no `tools` has them all, so losing that line must show as a gain.
            let tools = fields.get("tools").map_or("every tool".to_owned(), words);
            all.allowed_tools.insert(format!("{who}: {tools}"));
            all.allowed_tools.extend(
                fields.get("permissionMode").map(|it| format!("{who}: mode {}", words(it))),
            );
            all.other_mcp.extend(fields.get("mcpServers").map(|it| (who, it.to_string())));
        }
    }
    for (event, groups) in parts.hooks.iter().filter(|(_, groups)| !groups.is_empty()) {
        all.hooks.insert(event.clone(), json!(groups).to_string());
    }
    for (name, entry) in &parts.mcp {
        match (name.parse(), server(entry)) {
            (Ok(name), Some(server)) if !all.mcp.contains_key(&name) => {
                drop(all.mcp.insert(name, server))
            }
            _ => drop(all.other_mcp.insert(name.clone(), entry.to_string())),
        }
    }
    all.lsp.extend(parts.lsp.iter().map(|(name, entry)| (name.clone(), entry.to_string())));
    all
}

fn words(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// An entry of `.mcp.json` as a server that any host can be given, if that loses nothing of it.
fn server(entry: &Value) -> Option<Server> {
    let mut table = Map::new();
    let (mut passed, mut values) = (Vec::new(), Map::new());
    for (key, value) in entry.as_object()? {
        match (key.as_str(), value.as_str()) {
            ("type", Some("stdio" | "local" | "http" | "streamable-http")) | ("description", _) => {
            }
            ("type", Some("sse")) => drop(table.insert("transport".to_owned(), value.clone())),
            // A `cwd` may hold no `${…}` but the project's folder.
            ("cwd", Some(folder)) => drop(table.insert(
                key.clone(),
                folder.replace("${CLAUDE_PLUGIN_ROOT}", "$CLAUDE_PLUGIN_ROOT").into(),
            )),
            ("command" | "args" | "url" | "headers", _) => {
                table.insert(key.clone(), value.clone());
            }
            ("env", _) => {
                for (name, value) in value.as_object()? {
                    match *value == format!("${{{name}}}") {
                        true => passed.push(name),
                        false => drop(values.insert(name.clone(), value.clone())),
                    }
                }
            }
            _ if key.starts_with('_') => {}
            _ => return None,
        }
    }
    table.extend([("env".to_owned(), json!(passed)), ("set-env".to_owned(), values.into())]);
    // Such as `${NAME:-default}` or `${user_config.key}`, which only Claude Code fills in.
    let has_other_references = Template(entry.to_string()).render(|_| String::new()).contains("${");
    if has_other_references { None } else { serde_json::from_value(table.into()).ok() }
}
