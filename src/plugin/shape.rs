//! A plugin's files as they are installed. Most are installed byte for byte. A manifest is written
//! only for one that has none which Claude Code reads, is renamed, or has parts left out.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::manifest::{self, COMPONENTS, Fields, MANIFEST, NAMES};
use super::parts::{Parts, Prompt, inside};
use crate::model::{Error, Part, RelPath, Result, SkillName};
use crate::skill::marketplace::{parse_object, strings};
use crate::skill::{File, Files, SKILL_FILE, remove_fields};

/// `definition` is what the marketplace's entry says of the plugin's parts, as JSON.
pub fn shape(
    source: &Files,
    name: &SkillName,
    is_renamed: bool,
    definition: Option<&str>,
    without: &BTreeSet<Part>,
) -> Result<Files> {
    let mut fields = own_manifest(source)?;
    let is_whole = !is_renamed && definition.is_none() && without.is_empty();
    let named_marketplaces = localise_dependencies(&mut fields);
    if is_whole && !named_marketplaces && source.get(MANIFEST).is_some() {
        return Ok(source.clone());
    }
    let mut files =
        BTreeMap::from_iter(source.iter().map(|file| (file.path.clone(), file.clone())));
    // With no other manifest left, every host goes by the one that is written here.
    files.retain(|path, _| !NAMES.contains(&path.as_str()));
    if let Some(definition) = definition {
        let mut entry = parse_object("skills.lock", definition.as_bytes())?;
        if entry.remove("strict") == Some(false.into()) || fields.is_empty() {
            fields.retain(|key, _| !COMPONENTS.contains(&key.as_str()));
            keep_listed_skills(&mut files, &entry)?;
        }
        merge(&mut fields, entry);
        localise_dependencies(&mut fields);
    }
    if is_renamed || !fields.contains_key("name") {
        fields.shift_insert(0, "name".to_owned(), json!(name));
    }
    if !without.is_empty() {
        let parts = Parts::read(&with_manifest(files.clone(), &fields)?)?;
        leave_out(&mut files, &mut fields, &parts, without)?;
    }
    with_manifest(files, &fields)
}

/// The plugin's own manifest, in the words that Claude Code uses.
fn own_manifest(files: &Files) -> Result<Fields> {
    const DESCRIBING: [&str; 7] =
        ["name", "version", "description", "author", "homepage", "repository", "license"];
    let Some(name) = NAMES.into_iter().find(|name| files.get(name).is_some()) else {
        return Ok(Fields::new());
    };
    let (_, mut fields) = manifest::read(files, &[name])?.remove(0);
    if name != MANIFEST {
        fields.retain(|key, _| {
            COMPONENTS.contains(&key.as_str()) || DESCRIBING.contains(&key.as_str())
        });
        if files.get("mcp.json").is_some() {
            fields.entry("mcpServers").or_insert("./mcp.json".into());
        }
        let text = json!(fields).to_string().replace("${extensionPath}", "${CLAUDE_PLUGIN_ROOT}");
        fields = parse_object(name, text.replace("${/}", "/").as_bytes())?;
    }
    Ok(fields)
}

/// Claude Code refuses a plugin whose dependency is to come from a marketplace, even with a copy of that
/// dependency beside it. This takes the marketplaces out, and says whether there were any.
fn localise_dependencies(fields: &mut Fields) -> bool {
    let mut has_changed = false;
    for item in fields.get_mut("dependencies").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some((name, _)) = item.as_str().and_then(|it| it.split_once('@')) {
            (*item, has_changed) = (name.into(), true);
        } else if let Some(fields) = item.as_object_mut() {
            has_changed |= fields.shift_remove("marketplace").is_some();
        }
    }
    has_changed
}

/// An entry's parts are added to those of the manifest.
fn merge(fields: &mut Fields, entry: Fields) {
    let items = |value: &Value| value.as_array().cloned().unwrap_or(vec![value.clone()]);
    for (key, value) in entry {
        match (fields.get_mut(&key), value) {
            (Some(Value::Object(known)), Value::Object(more)) => merge(known, more),
            (Some(known), more) if known.is_array() || COMPONENTS.contains(&key.as_str()) => {
                *known = [items(known), items(&more)].concat().into();
            }
            (Some(_), _) => {}
            (None, value) => drop(fields.insert(key, value)),
        }
    }
}

/// Several plugins may share one folder of skills, and differ only in which of them they list.
fn keep_listed_skills(files: &mut BTreeMap<RelPath, File>, entry: &Fields) -> Result<()> {
    let Some(listed) = entry.get("skills") else { return Ok(()) };
    let listed: Vec<_> = strings(listed).map(inside).collect::<Result<_>>()?;
    let mut others = Vec::new();
    for path in files.keys().filter(|path| path.file_name() == SKILL_FILE) {
        let folder = inside(path.as_str().trim_end_matches(SKILL_FILE))?;
        if !listed.iter().any(|it| it.holds(&folder) || folder.holds(it)) {
            others.push(folder.join(""));
        }
    }
    files.retain(|path, _| !others.iter().any(|folder| path.as_str().starts_with(folder)));
    Ok(())
}

/// Takes each part out of the manifest, the files and the frontmatter, which can all declare it.
fn leave_out(
    files: &mut BTreeMap<RelPath, File>,
    fields: &mut Fields,
    parts: &Parts,
    without: &BTreeSet<Part>,
) -> Result<()> {
    let mut keys =
        Vec::from_iter(without.iter().flat_map(|part| manifest::places(*part)).map(|it| it.0));
    fields.retain(|key, _| !keys.contains(&key.as_str()));
    let skills = Vec::from_iter(
        parts.skills.values().map(Prompt::folder).filter(|it| !it.is_root()).map(|it| it.join("")),
    );
    for (part, path) in parts.declared_in.iter().filter(|(part, _)| without.contains(part)) {
        // A manifest may offer its skills as commands too, and they stay skills.
        if *part != Part::Commands || !skills.iter().any(|it| path.as_str().starts_with(it)) {
            files.remove(path);
        }
    }
    keys.retain(|key| matches!(*key, "hooks" | "mcpServers"));
    if without.contains(&Part::Mcp) {
        keys.extend(["mcp", "mcp-servers"]);
    }
    for (kind, name, prompt) in parts.prompts() {
        let is_left_out = kind == "command" && without.contains(&Part::Commands);
        if is_left_out || !keys.iter().any(|key| prompt.document.fields.contains_key(*key)) {
            continue;
        }
        let stuck = || {
            Error::new(format!(
                "the {kind} `{name}` declares a part that cannot be taken out of it"
            ))
        };
        let Some(file) = files.get_mut(prompt.file.as_ref().ok_or_else(stuck)?) else { continue };
        let bytes = remove_fields(&file.content.read()?, &keys).ok_or_else(stuck)?;
        *file = File::new(file.path.clone(), file.executable, bytes.into())?;
    }
    Ok(())
}

fn with_manifest(files: BTreeMap<RelPath, File>, fields: &Fields) -> Result<Files> {
    let text = format!("{:#}\n", json!(fields));
    let manifest = File::new(MANIFEST.parse()?, false, text.into_bytes().into())?;
    Files::new(files.into_values().chain([manifest]).collect())
}
