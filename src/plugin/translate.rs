//! A manifest that Claude Code accepts. It loads nothing of a plugin whose manifest has one wrong field.

use serde_json::{Value, json};

use super::format::Format;
use super::manifest::{Fields, inside};
use super::parts::Parts;
use super::references::respelled;
use super::servers::{REFUSED, translated};
use crate::model::{Part, SkillName};
use crate::skill::Files;

const PATH_KEYS: [&str; 7] =
    ["skills", "agents", "commands", "hooks", "mcpServers", "lspServers", "outputStyles"];

fn items(value: &Value) -> Vec<Value> {
    value.as_array().cloned().unwrap_or(vec![value.clone()])
}

/// Says in Claude Code's words what a plugin of another format holds. `parts` were read with `fields`.
pub(super) fn translate(fields: &mut Fields, parts: &Parts) {
    let host = parts.format.host();
    // These take the place of any servers of the same names in a `.mcp.json`.
    let mut servers = parts.mcp.clone();
    servers.retain(|_, entry| entry.get("command").or(entry.get("url")).is_some());
    servers.retain(|_, entry| entry.get(REFUSED).is_none());
    set(fields, "mcpServers", servers);

    let mut language_servers = parts.for_host(host, Part::Lsp).lsp.clone();
    language_servers.retain(|_, entry| entry.get("command").is_some());
    for entry in language_servers.values_mut().filter_map(Value::as_object_mut) {
        if let Some(languages) = entry.shift_remove("fileExtensions") {
            entry.insert("extensionToLanguage".to_owned(), languages);
        }
    }
    language_servers.retain(|_, entry| entry.get("extensionToLanguage").is_some());
    set(fields, "lspServers", language_servers);

    let is_foreign = |(event, groups): (&String, &Vec<Value>)| {
        groups.iter().any(|group| parts.dialect(event, group).is_some())
    };
    if parts.hooks.iter().any(is_foreign) && parts.written_for.contains_key(host) {
        fields.shift_remove("hooks");
    }

    let Some(own) = parts.written_for.get(host) else { return };
    if parts.format == Format::Standard && !own.agents.is_empty() {
        let agents = own
            .agents
            .iter()
            .chain(parts.agents.iter().filter(|(name, _)| !own.agents.contains_key(*name)));
        fields.insert("agents".to_owned(), agents.map(|(_, agent)| json!(agent.file)).collect());
    }
    if matches!(parts.format, Format::Standard | Format::Gemini) && parts.commands.is_empty() {
        let mut commands = Fields::new();
        for (name, command) in &own.commands {
            let document = &command.document;
            let mut entry = match (&command.file, &command.for_gemini) {
                (Some(file), None) => json!({ "source": format!("./{file}") }),
                _ => json!({ "content": document.body }),
            };
            if let Some(description) = &document.frontmatter.description {
                entry["description"] = json!(description);
            }
            commands.insert(name.to_string(), entry);
        }
        set(fields, "commands", commands);
    }
}

fn set(fields: &mut Fields, key: &str, table: Fields) {
    if table.is_empty() {
        fields.shift_remove(key);
    } else {
        fields.insert(key.to_owned(), table.into());
    }
}

/// Mends each field that Claude Code would refuse, and leaves every other as it is.
pub(super) fn mend(fields: &mut Fields, name: &SkillName, files: &Files) {
    if fields
        .get("name")
        .and_then(Value::as_str)
        .is_none_or(|own| own.is_empty() || own.contains(' '))
    {
        fields.insert("name".to_owned(), json!(name));
    }
    if let Some(version) = fields.get_mut("version").filter(|version| version.is_number()) {
        *version = version.to_string().into();
    }
    fields.retain(|key, value| match key.as_str() {
        "version" | "description" | "license" => value.is_string(),
        "dependencies" | "keywords" => value.is_array(),
        _ => !value.is_null(),
    });
    for (key, value) in fields.iter_mut().filter(|(key, _)| PATH_KEYS.contains(&key.as_str())) {
        let mended: Vec<_> =
            items(value).into_iter().flat_map(|item| mended_item(key, item, files)).collect();
        if mended != items(value) {
            *value = if value.is_object() { mended[0].clone() } else { mended.into() };
        }
    }
    let settings = fields.get_mut("userConfig").and_then(Value::as_object_mut);
    for (key, setting) in settings.into_iter().flatten() {
        let Some(setting) = setting.as_object_mut() else { continue };
        for (field, filler) in [("type", "string"), ("title", key), ("description", key)] {
            setting.entry(field).or_insert(filler.into());
        }
    }
}

/// A path starts with `./`, an agent is named by its file, and a server says how it is spoken to.
fn mended_item(key: &str, mut item: Value, files: &Files) -> Vec<Value> {
    if let ("mcpServers", Some(servers)) = (key, item.as_object_mut()) {
        let is_refused = |entry: &&mut Value| {
            entry["type"] == "local" || entry.get("type").or(entry.get("command")).is_none()
        };
        for entry in servers.values_mut().filter(is_refused) {
            *entry = translated(entry, Format::Claude, files);
        }
    }
    let Some(text) = item.as_str().filter(|text| !text.contains("://")) else { return vec![item] };
    let Ok(path) = inside(&respelled(text)) else { return vec![item] };
    if key == "agents" && !text.ends_with(".md") {
        let agents = files.within(&path).filter(|file| file.path.as_str().ends_with(".md"));
        let agents = agents.filter(|file| file.path.file_name() != "README.md");
        return agents.map(|file| json!(format!("./{}", file.path))).collect();
    }
    let is_accepted = text.starts_with("./") || text == ".";
    vec![if is_accepted { item } else { json!(format!("./{}", path.as_path())) }]
}
