//! The kinds of part.

use serde::Deserialize;
use serde_json::Value;

use crate::lock::Locked;
use crate::model::{Result, SkillName, Subdir};
use crate::plugin::{self, Parts};
use crate::skill::Files;

#[derive(Debug)]
pub enum Part {
    /// The entry's files, which are one skill.
    Skill,
    /// The entry's files, which are a plugin. The parts below lie inside it.
    Plugin,
    /// The skill in one of the entry's folders.
    InnerSkill(SkillName, Subdir),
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
    /// It may use only some tools.
    pub is_limited: bool,
}

/// What runs at one event, in order.
#[derive(Debug)]
pub struct Hooks {
    /// By Claude Code's name for it.
    pub event: String,
    /// `None` for a group in a form that only Claude Code reads.
    pub groups: Vec<Option<HookGroup>>,
}

#[derive(Debug, Deserialize)]
pub struct HookGroup {
    pub matcher: Option<String>,
    pub hooks: Vec<Hook>,
}

#[derive(Debug, Deserialize)]
pub struct Hook {
    #[serde(rename = "type")]
    pub kind: String,
    pub command: String,
    pub shell: Option<String>,
    pub args: Option<Vec<String>>,
    #[serde(rename = "if")]
    pub condition: Option<String>,
    /// In seconds.
    pub timeout: Option<f64>,
}

/// The parts that lie inside a plugin.
pub(super) fn of_plugin(entry: &Locked, files: &Files) -> Result<Vec<Part>> {
    let plugin = Parts::read(files)?;
    let mut parts = Vec::new();
    for (name, skill) in &plugin.skills {
        parts.push(Part::InnerSkill(name.clone(), skill.folder()));
    }
    parts.extend(plugin.agents.iter().map(prompt).map(Part::Agent));
    parts.extend(plugin.commands.iter().map(prompt).map(Part::Command));

    for (event, groups) in plugin.hooks.iter().filter(|(_, groups)| !groups.is_empty()) {
        let groups = groups.iter().map(|group| HookGroup::deserialize(group).ok()).collect();
        parts.push(Part::Hooks(Hooks { event: event.clone(), groups }));
    }
    for (kind, name, prompt) in plugin.prompts() {
        let events = prompt.document.fields.get("hooks").and_then(Value::as_object);
        for (event, _) in events.into_iter().flatten() {
            let event = format!("{kind} {name}: {event}");
            parts.push(Part::Hooks(Hooks { event, groups: vec![None] }));
        }
    }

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
        is_limited: document.fields.contains_key("tools"),
    }
}
