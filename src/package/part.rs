//! The kinds of part.

use serde_json::Value;

use super::{Hooks, Tools};
use crate::lock::Locked;
use crate::model::{Result, SkillName, Subdir};
use crate::plugin::{self, FOR_PEOPLE, Parts};
use crate::skill::{Files, tool_names};

#[derive(Debug)]
pub enum Part {
    /// The entry's files, which are one skill.
    Skill,
    /// The entry's files, which are a plugin. The parts below lie inside it.
    Plugin,
    /// The skill in one of the entry's folders.
    InnerSkill(SkillName, Subdir),
    /// Only a person may start the skill of this name, which is the part before this one.
    ForPeople(SkillName),
    Agent(Prompt),
    Command(Prompt),
    Hooks(Hooks),
    /// Entries may share a server, so hosts get each one from [`Servers`](super::Servers). One that
    /// is not portable starts only in a host that loads the plugin whole.
    Server {
        name: String,
        is_portable: bool,
    },
    Lsp(String),
}

/// An agent or a command.
#[derive(Debug)]
pub struct Prompt {
    pub name: SkillName,
    pub description: String,
    pub body: String,
    pub tools: Tools,
    /// The names that its text has for its arguments, in their order.
    pub arguments: Vec<String>,
    /// What to type after its name.
    pub hint: Option<String>,
}

/// The parts that the lock tells of in a plain skill.
pub(super) fn of_skill(entry: &Locked) -> Vec<Part> {
    let can = &entry.capabilities;
    let for_people = can.limits.contains(FOR_PEOPLE).then(|| Part::ForPeople(entry.name().clone()));
    let hooks = Hooks { unportable: can.hooks.keys().cloned().collect(), ..Hooks::default() };
    let hooks = (!hooks.is_empty()).then_some(Part::Hooks(hooks));
    [Part::Skill].into_iter().chain(for_people).chain(hooks).collect()
}

/// The parts that lie inside a plugin.
pub(super) fn of_plugin(entry: &Locked, files: &Files) -> Result<Vec<Part>> {
    let plugin = Parts::read(files)?;
    let mut parts = Vec::new();
    for (name, skill) in &plugin.skills {
        parts.push(Part::InnerSkill(name.clone(), skill.folder()));
        parts.extend(plugin::is_for_people(&skill.document).then(|| Part::ForPeople(name.clone())));
    }
    parts.extend(plugin.agents.iter().map(prompt).map(Part::Agent));
    parts.extend(plugin.commands.iter().map(prompt).map(Part::Command));

    parts.extend(Some(Hooks::of(&plugin)).filter(|hooks| !hooks.is_empty()).map(Part::Hooks));

    let others = entry.capabilities.other_mcp.keys().map(|name| (name.clone(), false));
    let portable = entry.servers().keys().map(|name| (name.to_string(), true));
    parts.extend(
        others.chain(portable).map(|(name, is_portable)| Part::Server { name, is_portable }),
    );
    parts.extend(plugin.lsp.keys().cloned().map(Part::Lsp));
    Ok(parts)
}

fn prompt((name, prompt): (&SkillName, &plugin::Prompt)) -> Prompt {
    let document = &prompt.document;
    Prompt {
        name: name.clone(),
        description: document.frontmatter.description.clone().unwrap_or(name.to_string()),
        body: document.body.clone(),
        tools: Tools::of(document),
        arguments: document.fields.get("arguments").map(tool_names).unwrap_or_default(),
        hint: document.fields.get("argument-hint").and_then(Value::as_str).map(str::to_owned),
    }
}
