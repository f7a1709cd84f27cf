//! The kinds of part.

use serde_json::Value;

use super::Hooks;
use crate::lock::Locked;
use crate::model::{self, SkillName, Subdir};
use crate::plugin::{self, Extra, FOR_PEOPLE, Parts};
use crate::skill::{Applies, Document, Files, Tools, tool_names};

#[derive(Debug)]
pub enum Part {
    /// The entry's files, which are one skill.
    Skill,
    /// The entry's files, which are a plugin. The parts below lie inside it.
    Plugin,
    /// The entry's one file, which the rule, the agent or the command below is made from.
    Original,
    /// The skill in one of the entry's folders.
    InnerSkill(SkillName, Subdir),
    /// Only a person may start the skill of this name, which is the part before this one.
    ForPeople(SkillName),
    Agent(Prompt),
    Command(Prompt),
    Rule(Rule),
    Hooks(Hooks),
    /// Entries may share a server, so hosts get each one from [`Servers`](super::Servers). One that
    /// is not portable starts only in a host that loads the plugin whole.
    Server {
        name: String,
        is_portable: bool,
    },
    Lsp(String),
    /// A file, such as an output style, that no piece can stand for.
    Extra(Extra, String),
}

#[derive(Debug)]
pub struct Rule {
    pub name: SkillName,
    pub description: Option<String>,
    pub body: String,
    pub applies: Applies,
    /// Its file, if it lies in a plugin.
    pub path: Option<String>,
}

/// An agent or a command of its own, as its author wrote it.
#[derive(Debug)]
pub struct Written {
    /// The id of the host whose dialect it is in. That host gets `text`, with all that only it understands.
    pub host: Option<&'static str>,
    pub text: String,
    /// The fields that another dialect has for Claude Code alone.
    pub for_claude: Vec<(String, Value)>,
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
    /// Its text is in the words of the host that gets it, and needs no translating.
    pub is_native: bool,
    /// `None` for one that lies in a plugin.
    pub written: Option<Written>,
}

impl Prompt {
    pub(super) fn of(name: &SkillName, document: &Document) -> Self {
        Self {
            name: name.clone(),
            description: document.frontmatter.description.clone().unwrap_or(name.to_string()),
            body: document.body.clone(),
            is_native: false,
            tools: Tools::of(document),
            arguments: document.fields.get("arguments").map(tool_names).unwrap_or_default(),
            hint: document.fields.get("argument-hint").and_then(Value::as_str).map(str::to_owned),
            written: None,
        }
    }
}

/// The parts that the lock tells of in a plain skill.
pub(super) fn of_skill(entry: &Locked, name: &SkillName) -> Vec<Part> {
    let can = &entry.capabilities;
    let for_people = can.limits.contains(FOR_PEOPLE).then(|| Part::ForPeople(name.clone()));
    [Part::Skill].into_iter().chain(for_people).chain(hooks_in_frontmatter(entry)).collect()
}

/// Only Claude Code runs those.
pub(super) fn hooks_in_frontmatter(entry: &Locked) -> Option<Part> {
    let unportable = entry.capabilities.hooks.keys().cloned().collect();
    let hooks = Hooks { unportable, ..Hooks::default() };
    (!hooks.is_empty()).then_some(Part::Hooks(hooks))
}

/// The parts inside a plugin that the host with this id gets.
pub(super) fn of_plugin(entry: &Locked, plugin: &Parts, host: &str, files: &Files) -> Vec<Part> {
    let mut parts = Vec::new();
    for (name, skill) in &plugin.skills {
        parts.push(Part::InnerSkill(name.clone(), skill.folder()));
        parts.extend(plugin::is_for_people(&skill.document).then(|| Part::ForPeople(name.clone())));
    }
    let of_kind = |kind| plugin.for_host(host, kind);
    parts.extend(of_kind(model::Part::Agents).agents.iter().map(prompt).map(Part::Agent));
    parts.extend(of_kind(model::Part::Commands).commands.iter().map(prompt).map(Part::Command));

    let hooks = Hooks::of(plugin, host, files);
    parts.extend((!hooks.is_empty()).then_some(Part::Hooks(hooks)));

    let common = &entry.capabilities;
    let own = common.inner.get(host);
    let others = own.into_iter().chain([common]).flat_map(|can| can.other_mcp.keys());
    let servers = own.map(|own| &own.mcp).filter(|servers| !servers.is_empty());
    let is_replaced =
        |name: &&String| servers.is_some_and(|own| own.keys().any(|own| own.as_str() == *name));
    let others = others.filter(|name| !is_replaced(name)).map(|name| (name.clone(), false));
    let servers = servers.unwrap_or(entry.servers()).iter();
    let servers =
        servers.map(|(name, server)| (name.to_string(), server.placement().reaches(host)));
    parts.extend(
        others.chain(servers).map(|(name, is_portable)| Part::Server { name, is_portable }),
    );
    parts.extend(of_kind(model::Part::Lsp).lsp.keys().cloned().map(Part::Lsp));
    for (kind, path) in plugin.extras_for(host) {
        let is_rule = matches!(kind, Extra::Rules | Extra::Context);
        let rule = is_rule.then(|| Rule::in_plugin(entry.name(), files, &path)).flatten();
        parts.push(rule.map_or(Part::Extra(kind, path), Part::Rule));
    }
    parts
}

fn prompt((name, prompt): (&SkillName, &plugin::Prompt)) -> Prompt {
    let common = Prompt::of(name, &prompt.document);
    match prompt.for_gemini.clone() {
        Some(body) => Prompt { body, is_native: true, ..common },
        None => common,
    }
}
