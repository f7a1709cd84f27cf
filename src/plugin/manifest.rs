//! A plugin's manifest, which each host looks for under a name of its own.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::model::{Entry, Error, Part, Range, RelPath, Result, Subdir};
use crate::skill::marketplace::parse_object;
use crate::skill::{File, Files};

pub type Fields = Map<String, Value>;

pub(super) type ByPath = BTreeMap<RelPath, File>;

/// The one that every installed plugin has.
pub const MANIFEST: &str = ".claude-plugin/plugin.json";

/// Every name that a manifest goes by, the most telling first.
pub const NAMES: [&str; 7] = [
    MANIFEST,
    "plugin.json",
    ".plugin/plugin.json",
    ".github/plugin/plugin.json",
    ".codex-plugin/plugin.json",
    ".cursor-plugin/plugin.json",
    "gemini-extension.json",
];

/// How many of [`NAMES`] some host reads from a plugin that it loads whole.
pub const LOADED: usize = 4;

/// The keys that say what is in a plugin, as opposed to describing it.
pub const COMPONENTS: [&str; 10] = [
    "skills",
    "agents",
    "commands",
    "hooks",
    "monitors",
    "mcpServers",
    "lspServers",
    "outputStyles",
    "dependencies",
    "userConfig",
];

/// The keys that declare a part, each with the places that hosts look in whatever it says.
pub fn places(part: Part) -> &'static [(&'static str, &'static [&'static str])] {
    match part {
        Part::Agents => &[("agents", &["agents"])],
        Part::Commands => &[("commands", &["commands"])],
        Part::Hooks => &[
            ("hooks", &["hooks/hooks.json", "hooks.json"]),
            // Like hooks, these can hold commands that run with nobody asking.
            ("monitors", &["monitors/monitors.json"]),
            ("experimental", &[]),
            ("settings", &["settings.json"]),
        ],
        Part::Mcp => &[("mcpServers", &[".mcp.json", "mcp.json", ".github/mcp.json"])],
        Part::Lsp => &[("lspServers", &[".lsp.json", "lsp.json", ".github/lsp.json"])],
    }
}

/// The manifests that are there under any of `names`, each with its file.
pub fn read(files: &Files, names: &[&'static str]) -> Result<Vec<(&'static str, Fields)>> {
    let mut manifests = Vec::new();
    for name in names {
        if let Some(file) = files.get(name) {
            manifests.push((*name, parse_object(name, &file.content.read()?)?));
        }
    }
    Ok(manifests)
}

/// Rewrites each other manifest that `edit` changes. One that cannot be read cannot be vouched for, and goes.
pub(super) fn edit_other_manifests(files: &mut ByPath, edit: impl Fn(&mut Fields)) -> Result<()> {
    for name in NAMES {
        let Some(file) = files.remove(&name.parse::<RelPath>()?) else { continue };
        let Ok(before) = parse_object(name, &file.content.read()?) else { continue };
        let mut after = before.clone();
        edit(&mut after);
        let edited =
            if after == before { file } else { file.holding(format!("{:#}\n", json!(after)))? };
        files.insert(edited.path.clone(), edited);
    }
    Ok(())
}

/// Takes keys out of a manifest, and out of what it says to each host under `extensions`.
pub(super) fn remove_keys(fields: &mut Fields, keys: &[&str]) {
    // A Gemini extension's `settings` are a list of variables, and run nothing.
    fields.retain(|key, value| {
        !keys.contains(&key.as_str()) || key == "settings" && value.is_array()
    });
    let extensions = fields.get_mut("extensions").and_then(Value::as_object_mut);
    for own in extensions.into_iter().flat_map(Fields::values_mut).filter_map(Value::as_object_mut)
    {
        remove_keys(own, keys);
    }
}

/// The version in the text of a manifest.
pub fn version(bytes: &[u8]) -> Option<String> {
    Some(parse_object(MANIFEST, bytes).ok()?.get("version")?.as_str()?.to_owned())
}

/// The plugins that one depends on. Each is a name, or an object with a `name` and a `version`. One
/// that is to come from a certain marketplace is given as `MARKETPLACE#NAME`.
pub fn dependencies(manifest: &Fields) -> Result<BTreeMap<String, Entry>> {
    let mut needs = BTreeMap::new();
    for item in manifest.get("dependencies").and_then(Value::as_array).into_iter().flatten() {
        let name = item.as_str().or(item["name"].as_str());
        let name =
            name.ok_or_else(|| Error::new(format!("`{MANIFEST}` has a dependency with no name")))?;
        let range: Range = item["version"].as_str().unwrap_or("*").parse()?;
        range.requirement().map_err(|why| why.context(format!("`{MANIFEST}`")))?;
        let marketplace = note(manifest, "marketplaces")[name].as_str();
        let name = marketplace.map_or(name.to_owned(), |market| format!("{market}#{name}"));
        needs.insert(name, Entry::Range(range));
    }
    Ok(needs)
}

/// What skillpm noted under `key` in the manifest that it wrote.
pub fn note<'a>(fields: &'a Fields, key: &str) -> &'a Value {
    fields.get("metadata").map_or(&Value::Null, |metadata| &metadata["skillpm"][key])
}

pub fn set_note(fields: &mut Fields, key: &str, value: Value) {
    let metadata = fields.entry("metadata").or_insert(Value::Null);
    if !metadata["skillpm"].is_object() {
        *metadata = Fields::new().into();
    }
    metadata["skillpm"][key] = value;
}

/// A path that a manifest gives, from the plugin's root.
pub fn inside(text: &str) -> Result<Subdir> {
    match text.trim_start_matches("${CLAUDE_PLUGIN_ROOT}/").parse() {
        Ok(path) if !text.starts_with('/') => Ok(path),
        _ => Err(Error::new(format!("the path `{text}` leaves the plugin"))),
    }
}
