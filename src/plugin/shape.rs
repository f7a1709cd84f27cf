//! A plugin's files as they are installed. Most are installed byte for byte. A manifest is written
//! only for one that has none which Claude Code accepts, is renamed, or has parts left out.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::format::{COPILOT_NAMESPACE, Format, Reading};
use super::manifest::{
    self, ByPath, COMPONENTS, Fields, LOADED, MANIFEST, NAMES, edit_other_manifests, inside,
    remove_keys, set_note,
};
use super::parts::Parts;
use super::translate::{mend, translate};
use super::without::leave_out;
use super::{gemini, standard};
use crate::model::{Error, Omission, PathGlob, Result, SkillName};
use crate::skill::marketplace::{parse_object, strings};
use crate::skill::{File, Files, SKILL_FILE};

/// What is asked of a plugin's files.
pub struct Shape<'a> {
    pub name: &'a SkillName,
    pub is_renamed: bool,
    /// What the marketplace's entry says of the plugin's parts, as JSON.
    pub definition: Option<&'a str>,
    pub without: &'a BTreeSet<Omission>,
    /// The files that stay though `without` has their path.
    pub keep: &'a BTreeSet<PathGlob>,
    pub reading: Reading,
}

/// An installed plugin without some more of its parts.
pub fn narrowed(
    files: &Files,
    name: &SkillName,
    without: &BTreeSet<Omission>,
    reading: Reading,
) -> Result<Files> {
    let keep = &BTreeSet::new();
    shape(files, &Shape { name, is_renamed: false, definition: None, without, keep, reading })
}

pub fn shape(source: &Files, shape: &Shape) -> Result<Files> {
    let Shape { name, is_renamed, definition, without, keep, reading } = *shape;
    let (format, mut fields) = own_manifest(source, reading)?;
    let as_written = fields.clone();
    let mut files = ByPath::from_iter(source.iter().map(|file| (file.path.clone(), file.clone())));
    files.retain(|path, _| match reading {
        Reading::Whole => path.as_str() != MANIFEST,
        Reading::Abridged => !NAMES.contains(&path.as_str()),
    });
    let mut adds_parts = false;
    if let Some(definition) = definition {
        let mut entry = parse_object("skills.lock", definition.as_bytes())?;
        if entry.remove("strict") == Some(false.into()) || fields.is_empty() {
            fields.retain(|key, _| !COMPONENTS.contains(&key.as_str()));
            edit_other_manifests(&mut files, |other| remove_keys(other, &COMPONENTS))?;
            keep_listed_skills(&mut files, &entry)?;
        }
        adds_parts = entry.keys().any(|key| COMPONENTS.contains(&key.as_str()));
        merge(&mut fields, entry);
    }
    localise_dependencies(&mut fields, reading);
    if is_renamed || !fields.contains_key("name") {
        fields.shift_insert(0, "name".to_owned(), json!(name));
    }
    if is_renamed {
        edit_other_manifests(&mut files, |other| {
            drop(other.insert("name".to_owned(), json!(name)))
        })?;
    }
    if reading == Reading::Whole {
        if format != Format::Claude {
            set_note(&mut fields, "format", json!(format));
            let parts = Parts::read(&with_manifest(files.clone(), &fields)?)?;
            translate(&mut fields, &parts);
        }
        mend(&mut fields, name, source);
        drop_manifests_that_hide(&mut files, format, adds_parts);
    }
    // Locks of format 1 and 2 have the hash of a manifest that lacks its name as it is.
    let is_nameless = reading == Reading::Abridged && !as_written.contains_key("name");
    let is_unchanged =
        fields.iter().filter(|(key, _)| !(is_nameless && *key == "name")).eq(&as_written);
    let is_asked = is_renamed || definition.is_some() || !without.is_empty();
    if is_unchanged && !is_asked && source.get(MANIFEST).is_some() {
        return Ok(source.clone());
    }
    if !without.is_empty() {
        let whole = with_manifest(files.clone(), &fields)?;
        let parts = Parts::read_as(&whole, reading)?;
        leave_out((&mut files, &mut fields), (&whole, &parts), without, keep)?;
    }
    with_manifest(files, &fields)
}

/// The plugin's own manifest, with only the keys that Claude Code has too.
fn own_manifest(files: &Files, reading: Reading) -> Result<(Format, Fields)> {
    const DESCRIBING: [&str; 7] =
        ["name", "version", "description", "author", "homepage", "repository", "license"];
    let name = NAMES.into_iter().find(|name| files.get(name).is_some());
    let Some((name, mut fields)) = manifest::read(files, name.as_slice())?.pop() else {
        return Ok(Default::default());
    };
    if name == MANIFEST {
        return Ok((Format::Claude, fields));
    }
    let format = Format::of(name, &fields);
    match (reading, format) {
        (Reading::Abridged, _) if files.get("mcp.json").is_some() => {
            fields.entry("mcpServers").or_insert("./mcp.json".into());
        }
        (Reading::Whole, Format::Gemini) => gemini::spell_out_servers(&mut fields),
        (Reading::Whole, Format::Standard) => {
            let broken = |why| Error::new(format!("`{name}` breaks Agent Plugins 1.0: {why}"));
            let ignored = standard::check_manifest(&fields).map_err(broken)?;
            fields.retain(|key, _| !ignored.contains(key));
        }
        _ => {}
    }
    fields
        .retain(|key, _| COMPONENTS.contains(&key.as_str()) || DESCRIBING.contains(&key.as_str()));
    let text = json!(fields).to_string().replace("${extensionPath}", "${CLAUDE_PLUGIN_ROOT}");
    Ok((format, parse_object(name, text.replace("${/}", "/").as_bytes())?))
}

/// Copilot CLI prefers its own manifests to the one that is written, and beside a standard one it finds
/// agents only in its own folder. Where either would hide parts, and there is no such folder, they go.
fn drop_manifests_that_hide(files: &mut ByPath, format: Format, adds_parts: bool) {
    let has = |start: &str| files.keys().any(|path| path.as_str().starts_with(start));
    let has_usual_parts =
        ["agents/", "commands/", "hooks/", "hooks.json", ".mcp.json"].into_iter().any(has);
    let would_hide = adds_parts || format == Format::Standard && has_usual_parts;
    if would_hide && !has(COPILOT_NAMESPACE) {
        files.retain(|path, _| !NAMES[..LOADED].contains(&path.as_str()));
    }
}

/// Claude Code refuses a plugin whose dependency is to come from a marketplace, even with a copy of that
/// dependency beside it. This moves the marketplaces to a note, which only skillpm reads.
fn localise_dependencies(fields: &mut Fields, reading: Reading) {
    let mut marketplaces = Fields::new();
    for item in fields.get_mut("dependencies").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some((name, marketplace)) = item.as_str().and_then(|text| text.split_once('@')) {
            marketplaces.insert(name.to_owned(), marketplace.into());
            *item = name.into();
        } else if let Some(marketplace) =
            item.as_object_mut().and_then(|need| need.shift_remove("marketplace"))
        {
            marketplaces.insert(item["name"].as_str().unwrap_or_default().to_owned(), marketplace);
        }
    }
    if reading == Reading::Whole && !marketplaces.is_empty() {
        set_note(fields, "marketplaces", marketplaces.into());
    }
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
fn keep_listed_skills(files: &mut ByPath, entry: &Fields) -> Result<()> {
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

fn with_manifest(files: ByPath, fields: &Fields) -> Result<Files> {
    let text = format!("{:#}\n", json!(fields));
    let manifest = File::new(MANIFEST.parse()?, false, text.into_bytes().into())?;
    Files::new(files.into_values().chain([manifest]).collect())
}
