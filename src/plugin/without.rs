//! Taking out of a plugin what its entry's `without` names, wherever the plugin declares it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::format::Extra;
use super::manifest::{self, ByPath, Fields, NAMES, edit_other_manifests, inside, remove_keys};
use super::parts::{Parts, Prompt, Prompts};
use super::references::respelled;
use crate::model::{Error, Omission, Part, PartKind, PathGlob, RelPath, Result, SkillName};
use crate::skill::marketplace::parse_object;
use crate::skill::{Files, SKILL_FILE, remove_fields};

/// The keys under which a manifest names paths.
const PATH_KEYS: [&str; 9] = [
    "skills",
    "agents",
    "commands",
    "rules",
    "contextFileName",
    "hooks",
    "mcpServers",
    "lspServers",
    "outputStyles",
];

/// The keys under which frontmatter defines servers.
const SERVER_KEYS: [&str; 3] = ["mcpServers", "mcp", "mcp-servers"];

/// `whole` is the plugin that `files` and `fields`, its manifest, still are, and `parts` are its parts.
pub(super) fn leave_out(
    (files, fields): (&mut ByPath, &mut Fields),
    (whole, parts): (&Files, &Parts),
    without: &BTreeSet<Omission>,
    keep: &BTreeSet<PathGlob>,
) -> Result<()> {
    let mut kinds = BTreeSet::new();
    let mut gone = BTreeSet::new();
    let keep = PathGlob::any_of(keep)?;
    for omission in without {
        let mut its = files_of(omission, whole, parts)?;
        match omission {
            Omission::Every(part) => drop(kinds.insert(*part)),
            Omission::Path(_) => its.retain(|path| !keep.is_match(path.as_str())),
            Omission::One(PartKind::Mcp, name) => leave_out_server(files, parts, name)?,
            Omission::Rules | Omission::One(..) => {}
        }
        gone.extend(its);
    }
    // A hook whose program is missing fails, and a failure can refuse every prompt.
    let hooks = Value::from_iter(parts.readings().map(|reading| json!(reading.hooks))).to_string();
    let declaring = || parts.readings().flat_map(|reading| &reading.declared_in);
    let keeps_hooks = !kinds.contains(&Part::Hooks)
        && declaring().all(|(part, path)| *part != Part::Hooks || !gone.contains(path.as_str()));
    if let Some(path) = gone.iter().find(|path| keeps_hooks && hooks.contains(&format!("/{path}")))
    {
        return Err(Error::new(format!(
            "`without` takes out `{path}`, which one of its hooks runs"
        ))
        .hint("leave out `hooks` too, or take that hook out with a patch"));
    }
    files.retain(|path, _| !gone.contains(path));
    let forget = |manifest: &mut Fields| forget(manifest, without, whole, &gone);
    forget(fields);
    edit_other_manifests(files, forget)?;
    leave_out_kinds(files, fields, parts, &kinds)
}

/// The items of `without` and `keep` that name nothing in a plugin from which nothing is left out yet.
pub fn idle_items(
    whole: &Files,
    without: &BTreeSet<Omission>,
    keep: &BTreeSet<PathGlob>,
) -> Result<Vec<String>> {
    let parts = Parts::read(whole)?;
    let kept = keep.iter().map(|glob| ("keep", Omission::Path(glob.clone())));
    let mut idle = Vec::new();
    for (key, item) in without.iter().map(|item| ("without", item.clone())).chain(kept) {
        let is_declared = |reading: &Parts| match &item {
            Omission::Every(_) | Omission::Rules => true,
            Omission::One(PartKind::Command, name) => reading.commands.contains_key(name.as_str()),
            Omission::One(PartKind::Mcp, name) => {
                let mut prompts = reading.prompts();
                reading.mcp.contains_key(name)
                    || prompts.any(|(.., prompt)| defines(prompt, name).is_some())
            }
            Omission::One(..) | Omission::Path(_) => false,
        };
        if !parts.readings().any(is_declared) && files_of(&item, whole, &parts)?.is_empty() {
            idle.push(format!("its `{key}` has `{item}`, which matches nothing in it"));
        }
    }
    Ok(idle)
}

/// The files that go with one item. Of a skill that is its SKILL.md, since other parts may use the rest.
fn files_of(omission: &Omission, whole: &Files, parts: &Parts) -> Result<Vec<RelPath>> {
    let named = |prompts: fn(&Parts) -> &Prompts, name: &str| -> Vec<_> {
        parts.readings().filter_map(|reading| prompts(reading).get(name)?.file.clone()).collect()
    };
    let paths = whole.iter().map(|file| file.path.clone());
    Ok(match omission {
        Omission::Every(_) | Omission::One(PartKind::Mcp, _) => Vec::new(),
        Omission::One(PartKind::Skill, name) => named(|parts| &parts.skills, name),
        Omission::One(PartKind::Agent, name) => named(|parts| &parts.agents, name),
        Omission::One(PartKind::Command, name) => {
            let files = named(|parts| &parts.commands, name).into_iter();
            files.filter(|path| !is_in_skill(parts, path)).collect()
        }
        Omission::Rules => paths.filter(|path| parts.rule_in(path).is_some()).collect(),
        Omission::One(PartKind::Rule, name) => {
            let name = SkillName::slug(name);
            paths.filter(|path| name.is_some() && parts.rule_in(path) == name).collect()
        }
        Omission::Path(glob) => {
            let glob = PathGlob::any_of([glob])?;
            paths
                .filter(|path| glob.is_match(path.as_str()) && !NAMES.contains(&path.as_str()))
                .collect()
        }
    })
}

impl Parts {
    /// The name of the rule or the context file at `path`, if it is one.
    pub fn rule_in(&self, path: &RelPath) -> Option<SkillName> {
        let is_named = |reading: &Self| {
            [Extra::Rules, Extra::Context]
                .iter()
                .any(|kind| reading.extras.contains(&(*kind, path.to_string())))
        };
        let (stem, ending) = path.file_name().rsplit_once('.')?;
        let is_in_usual_place =
            path.as_str().starts_with("rules/") && ["md", "mdc"].contains(&ending);
        let name = SkillName::slug(stem.trim_end_matches(".instructions"));
        name.filter(|_| is_in_usual_place || self.readings().any(is_named))
    }
}

/// A manifest may offer its skills as commands too, and they stay skills.
fn is_in_skill(parts: &Parts, path: &RelPath) -> bool {
    let mut folders = parts.skills.values().map(Prompt::folder).filter(|folder| !folder.is_root());
    folders.any(|folder| path.as_str().starts_with(&folder.join("")))
}

/// Takes out of a manifest what it holds of the parts that go. Claude Code refuses a plugin whose
/// manifest names a path that is not there, so those go too.
fn forget(
    manifest: &mut Fields,
    without: &BTreeSet<Omission>,
    whole: &Files,
    gone: &BTreeSet<RelPath>,
) {
    let is_named = |kind, name: &str| without.contains(&Omission::One(kind, name.to_owned()));
    manifest.retain(|key, value| {
        let is_gone = |path: &Value| {
            let Some(Ok(path)) = path.as_str().map(|text| inside(&respelled(text))) else {
                return false;
            };
            let files = whole.within(&path).map(|file| &file.path);
            let mut files =
                files.filter(|path| key != "skills" || path.file_name() == SKILL_FILE).peekable();
            files.peek().is_some() && files.all(|path| gone.contains(path))
        };
        let stays = |item: &mut Value| {
            match (key.as_str(), item.as_object_mut()) {
                ("mcpServers", Some(servers)) => {
                    servers.retain(|name, _| !is_named(PartKind::Mcp, name))
                }
                ("commands", Some(commands)) => commands.retain(|name, command| {
                    let name = SkillName::slug(name);
                    !name.is_some_and(|name| is_named(PartKind::Command, name.as_str()))
                        && !is_gone(&command["source"])
                }),
                _ => {}
            }
            !is_gone(item)
        };
        match value {
            Value::Object(hosts) if key == "extensions" => {
                let own = hosts.values_mut().filter_map(Value::as_object_mut);
                own.for_each(|own| forget(own, without, whole, gone));
            }
            _ if !PATH_KEYS.contains(&key.as_str()) => {}
            Value::Array(items) => items.retain_mut(stays),
            item => return stays(item),
        }
        true
    });
}

/// Takes one server out of the files and the frontmatter that define it.
fn leave_out_server(files: &mut ByPath, parts: &Parts, name: &str) -> Result<()> {
    let declared_in = parts.readings().flat_map(|parts| &parts.declared_in);
    for (_, path) in declared_in.filter(|(part, _)| *part == Part::Mcp) {
        let Some(file) = files.get_mut(path) else { continue };
        let Ok(mut fields) = parse_object(path.as_str(), &file.content.read()?) else {
            if path.as_str() == name {
                files.remove(path);
            }
            continue;
        };
        let removed = match fields.get_mut("mcpServers").and_then(Value::as_object_mut) {
            Some(servers) => servers.shift_remove(name),
            None => fields.shift_remove(name),
        };
        if removed.is_some() {
            *file = file.holding(format!("{:#}\n", json!(fields)))?;
        }
    }
    for (kind, its_name, prompt) in parts.readings().flat_map(Parts::prompts) {
        match defines(prompt, name) {
            Some((key, 1)) => remove_from_frontmatter(files, (kind, its_name, prompt), &[key])?,
            Some(_) => return Err(stuck(kind, its_name)),
            None => {}
        }
    }
    Ok(())
}

/// The key under which a prompt defines a server, and how many it defines there.
fn defines(prompt: &Prompt, server: &str) -> Option<(&'static str, usize)> {
    SERVER_KEYS.into_iter().find_map(|key| {
        let value = prompt.document.fields.get(key)?;
        let tables = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let names: Vec<_> =
            tables.iter().filter_map(Value::as_object).flat_map(Fields::keys).collect();
        if value["server_name"] == server {
            return Some((key, 1));
        }
        names.iter().any(|name| *name == server).then_some((key, names.len()))
    })
}

/// Takes each kind of part out of the manifest, the files and the frontmatter, which can all declare it.
fn leave_out_kinds(
    files: &mut ByPath,
    fields: &mut Fields,
    parts: &Parts,
    without: &BTreeSet<Part>,
) -> Result<()> {
    let mut keys = Vec::from_iter(
        without.iter().flat_map(|part| manifest::places(*part)).map(|(key, _)| *key),
    );
    fields.retain(|key, _| !keys.contains(&key.as_str()));
    edit_other_manifests(files, |other| remove_keys(other, &keys))?;
    let declared_in = parts.readings().flat_map(|parts| &parts.declared_in);
    for (part, path) in declared_in.filter(|(part, _)| without.contains(part)) {
        if *part != Part::Commands || !is_in_skill(parts, path) {
            files.remove(path);
        }
    }
    keys.retain(|key| matches!(*key, "hooks" | "mcpServers"));
    if without.contains(&Part::Mcp) {
        keys.extend(["mcp", "mcp-servers"]);
    }
    for (kind, name, prompt) in parts.readings().flat_map(Parts::prompts) {
        let is_left_out = kind == "command" && without.contains(&Part::Commands);
        if is_left_out || !keys.iter().any(|key| prompt.document.fields.contains_key(*key)) {
            continue;
        }
        remove_from_frontmatter(files, (kind, name, prompt), &keys)?;
    }
    Ok(())
}

fn remove_from_frontmatter(
    files: &mut ByPath,
    (kind, name, prompt): (&str, &SkillName, &Prompt),
    keys: &[&str],
) -> Result<()> {
    let path = prompt.file.as_ref().ok_or_else(|| stuck(kind, name))?;
    if let Some(file) = files.get_mut(path) {
        let bytes = remove_fields(&file.content.read()?, keys).ok_or_else(|| stuck(kind, name))?;
        *file = file.holding(bytes)?;
    }
    Ok(())
}

fn stuck(kind: &str, name: &SkillName) -> Error {
    Error::new(format!("the {kind} `{name}` declares a part that cannot be taken out of it"))
}
