//! What a plugin's parts say that they can do.

use serde_json::{Value, json};

use super::parts::BURIED;
use super::{Parts, gemini, servers};
use crate::model::{Capabilities, Part, Server, pasted, secrets};
use crate::skill::{self, Document, File, Files};

pub(super) fn capabilities(
    files: &Files,
    parts: &Parts,
    is_executable: impl Fn(&File) -> bool,
) -> Capabilities {
    let commands: String = parts
        .readings()
        .map(|parts| json!([parts.hooks, parts.mcp, parts.lsp]).to_string())
        .collect();
    let is_program = |file: &File| {
        let path = file.path.as_str();
        let as_hooks = (Part::Hooks, file.path.clone());
        let declares_hooks = parts.readings().any(|parts| parts.declared_in.contains(&as_hooks));
        // A host puts a plugin's `bin` on the PATH, and a command can run a file of any name.
        is_executable(file)
            || path.starts_with("bin/")
            || path.starts_with("hooks/") && !declares_hooks
            || commands.contains(&format!("/{path}"))
    };
    let mut all = skill::capabilities(files, &Document::default(), is_program);
    for (name, entry) in &parts.mcp {
        match (name.parse(), server(entry, parts)) {
            (Ok(name), Some(server)) => drop(all.mcp.insert(name, server)),
            _ => drop(all.other_mcp.insert(name.clone(), shown(entry))),
        }
    }
    for (kind, name, prompt) in parts.prompts() {
        let its = skill::capabilities(&Files::default(), &prompt.document, |_| false);
        let who = format!("{kind} {name}");
        all.allowed_tools.extend(its.allowed_tools.iter().map(|tool| format!("{who}: {tool}")));
        all.hooks.extend(
            its.hooks.iter().map(|(event, hook)| (format!("{who}: {event}"), hook.clone())),
        );
        all.run.extend(its.run.iter().map(|command| format!("{who}: {command}")));
        all.commands.extend(its.commands);
        if kind == "command" {
            all.commands.extend(
                prompt
                    .for_gemini
                    .iter()
                    .flat_map(|text| gemini::shell_spans(text))
                    .map(str::to_owned),
            );
            // OpenCode runs one even where no space comes before it.
            let spans =
                prompt.document.body.split("!`").skip(1).filter_map(|rest| rest.split_once('`'));
            all.commands.extend(
                spans.map(|(command, _)| command.trim().to_owned()).filter(|it| !it.is_empty()),
            );
        } else if kind == BURIED {
            continue;
        }
        all.packages.extend(its.packages);
        all.uses_mcp.extend(its.uses_mcp);
        all.env.extend(its.env);
        for (name, server) in its.mcp {
            // No host starts a server that only a skill's frontmatter defines, so the plugin uses one of the project's.
            if *all.mcp.entry(name.clone()).or_insert(server.clone()) == server {
                all.uses_mcp.insert(name);
            } else {
                all.other_mcp.insert(format!("{who}: {name}"), shown(&json!(server)));
            }
        }
        if kind == "agent" {
            add_agent(&mut all, &who, &prompt.document);
        }
    }
    for (event, groups) in parts.hooks.iter().filter(|(_, groups)| !groups.is_empty()) {
        all.hooks.insert(event.clone(), json!(groups).to_string());
    }
    all.uses_mcp.retain(|name| !parts.mcp.contains_key(name.as_str()));
    all.lsp.extend(parts.lsp.iter().map(|(name, entry)| (name.clone(), shown(entry))));
    all
}

pub(super) fn add_agent(all: &mut Capabilities, who: &str, agent: &Document) {
    let fields = &agent.fields;
    // An agent with no `tools` has them all, so losing that line must show as a gain.
    let tools = fields.get("tools").map_or("every tool".to_owned(), words);
    all.allowed_tools.insert(format!("{who}: {tools}"));
    let mode = fields.get("permissionMode");
    all.allowed_tools.extend(mode.map(|mode| format!("{who}: mode {}", words(mode))));
    all.other_mcp.extend(fields.get("mcpServers").map(|servers| (who.to_owned(), shown(servers))));
}

/// An entry as JSON for the lock, which is committed.
fn shown(entry: &Value) -> String {
    masked("", entry).to_string()
}

/// `value` with stars for each secret that was pasted into it.
fn masked(key: &str, value: &Value) -> Value {
    match value {
        Value::String(text)
            if pasted::is_secret_name(key) && pasted::is_secret_setting(key, text) =>
        {
            "***".into()
        }
        Value::String(text) => secrets::redact_stated(text).into(),
        Value::Array(items) => items.iter().map(|item| masked("", item)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, it)| (key.clone(), masked(key, it))).collect()
        }
        other => other.clone(),
    }
}

fn words(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// An entry of `.mcp.json` as a server that hosts can be given.
fn server(entry: &Value, parts: &Parts) -> Option<Server> {
    // A secret stays in the plugin's own file, and is copied to no host's.
    servers::portable(entry, parts.reading, &parts.settings).filter(|_| masked("", entry) == *entry)
}
