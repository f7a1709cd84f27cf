//! All that a folder can do in any host: the one source of the capabilities in the lock.

use std::collections::BTreeSet;

use serde_json::Value;

use super::manifest::{LOADED, NAMES, inside};
use super::{Parts, declared, inputs};
use crate::model::{Capabilities, Kind, Result};
use crate::skill::marketplace::strings;
use crate::skill::{self, Document, File, Files, SKILL_FILE, Tools, is_litter};

/// The limit of a skill with `disable-model-invocation`.
pub const FOR_PEOPLE: &str = "only a person starts it";

/// What a folder is taken for.
#[derive(Clone, Copy)]
pub enum Whole<'a> {
    Skill(&'a Document),
    Plugin(&'a Parts),
}

/// Finding the files that commands use means reading every script, and no host's files depend on it.
#[derive(Clone, Copy)]
pub enum Inputs<'a> {
    Find,
    AsIn(&'a Capabilities),
}

/// `is_executable` comes from the caller because a mode on disk must never reach the lock.
pub fn capabilities(
    files: &Files,
    whole: Whole,
    inputs: Inputs,
    is_executable: impl Fn(&File) -> bool,
) -> Result<Capabilities> {
    let (mut can, kind) = match whole {
        Whole::Skill(document) => (of_skill(files, document, &is_executable)?, Kind::Skill),
        Whole::Plugin(parts) => (of_plugin(files, parts, &is_executable)?, Kind::Plugin),
    };
    for file in files.iter().filter(|file| !is_litter(file.path.as_str())) {
        let path = format!("/{}", file.path);
        let is_hosts_own = path.ends_with(".md")
            && ["/.claude/agents/", "/.claude/commands/"]
                .iter()
                .any(|folder| path.contains(folder));
        let is_inner_skill = kind == Kind::Skill
            && file.path.file_name() == SKILL_FILE
            && file.path.as_str() != SKILL_FILE;
        // One that is past the limits is a sample of a bad skill, and no host's to load.
        if (is_hosts_own || is_inner_skill)
            && let Ok(document) = Document::parse(&file.content.read()?)
        {
            let mut inner = skill::capabilities(&Files::default(), &document, |_| false);
            inner.limits = limits(&document).collect();
            if path.contains("/.claude/agents/") {
                declared::add_agent(&mut inner, "agent", &document);
            }
            can.inner.insert(file.path.to_string(), inner);
        }
    }
    can.inner.retain(|_, inner| !inner.is_empty());
    match inputs {
        Inputs::Find => inputs::add(&mut can, files, &is_executable)?,
        Inputs::AsIn(listed) => inputs::copy(&mut can, listed),
    }
    can.mask(kind);
    Ok(can)
}

/// Claude Code loads a skill's folder as a plugin too if it has a plugin's manifest.
fn of_skill(
    files: &Files,
    document: &Document,
    is_executable: &dyn Fn(&File) -> bool,
) -> Result<Capabilities> {
    let mut can = skill::capabilities(files, document, is_executable);
    can.limits = limits(document).collect();
    if NAMES[..LOADED].iter().all(|name| files.get(name).is_none()) {
        return Ok(can);
    }
    let is_other =
        |file: &&File| file.path.as_str() != SKILL_FILE && !is_litter(file.path.as_str());
    let others = Files::new(files.iter().filter(is_other).cloned().collect())?;
    if let Ok(parts) = Parts::read(&others) {
        let mut plugin = of_plugin(&others, &parts, is_executable)?;
        plugin.scripts.retain(|path, _| !can.scripts.contains_key(path));
        can.inner.insert("plugin".to_owned(), plugin);
    } else {
        // A host may make more of it than skillpm does, so every change counts.
        can.inputs.extend(others.iter().map(|file| (file.path.clone(), file.text_digest)));
    }
    Ok(can)
}

fn of_plugin(
    files: &Files,
    parts: &Parts,
    is_executable: &dyn Fn(&File) -> bool,
) -> Result<Capabilities> {
    let mut can = declared::capabilities(files, parts, is_executable);
    for (kind, name, prompt) in parts.prompts() {
        can.limits.extend(limits(&prompt.document).map(|limit| format!("{kind} {name}: {limit}")));
    }
    for (host, own) in &parts.written_for {
        let own = of_plugin(&Files::default(), own, is_executable)?;
        can.inner.insert(host.clone(), beyond(own, &can));
    }
    let named = parts.manifest.get("outputStyles").into_iter().flat_map(strings);
    let folders: BTreeSet<_> = named.chain(["output-styles"]).flat_map(inside).collect();
    for file in folders.iter().flat_map(|folder| files.within(folder)) {
        let document = Document::parse(&file.content.read()?).unwrap_or_default();
        if is_on(document.fields.get("force-for-plugin")) {
            can.styles.insert(file.path.clone(), file.text_digest);
        }
    }
    Ok(can)
}

/// What a host's own manifest declares that is not `common`. Its servers take the place of the common
/// ones, so they are listed all or none.
fn beyond(mut own: Capabilities, common: &Capabilities) -> Capabilities {
    if own.mcp == common.mcp {
        own.mcp.clear();
    }
    let as_json = [
        (&mut own.hooks, &common.hooks),
        (&mut own.other_mcp, &common.other_mcp),
        (&mut own.lsp, &common.lsp),
    ];
    for (own, common) in as_json {
        own.retain(|name, json| common.get(name) != Some(json));
    }
    let lines = [
        (&mut own.allowed_tools, &common.allowed_tools),
        (&mut own.commands, &common.commands),
        (&mut own.limits, &common.limits),
    ];
    for (own, common) in lines {
        own.retain(|line| !common.contains(line));
    }
    own
}

/// What a skill, an agent or a command says that it must not do.
fn limits(document: &Document) -> impl Iterator<Item = String> {
    let denied = ["disallowedTools", "disallowed-tools"].into_iter();
    let denied = denied.filter_map(|key| document.fields.get(key)).flat_map(skill::tool_names);
    let denied: Vec<_> = denied.collect();
    // A list has been taken as it is written, since it may limit one use of a tool.
    let unlisted = |agent: &Document| {
        let mut agent = agent.clone();
        agent.fields.retain(|key, _| !key.starts_with("disallowed"));
        let Tools { denied, is_in_doubt, .. } = Tools::of(&agent);
        denied
            .into_iter()
            .chain(is_in_doubt.then(|| "tools beyond a limit that cannot be read".to_owned()))
    };
    let in_one_host = skill::for_other_hosts(document).flat_map(|(host, agent)| {
        let only = Tools::of(&agent).allowed.map(|tools| format!("tools but {}", tools.join(", ")));
        unlisted(&agent).chain(only).map(move |tool| format!("{tool} in {host}"))
    });
    Vec::from_iter(denied.into_iter().chain(unlisted(document)).chain(in_one_host))
        .into_iter()
        .map(|tool| format!("no {tool}"))
        .chain(is_for_people(document).then(|| FOR_PEOPLE.to_owned()))
}

pub fn is_for_people(skill: &Document) -> bool {
    const KEY: &str = "disable-model-invocation";
    is_on(skill.fields.get(KEY)) || skill.garbles(KEY)
}

fn is_on(switch: Option<&Value>) -> bool {
    switch.is_some_and(|value| *value == true || *value == "true")
}
