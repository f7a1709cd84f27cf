//! What each host can take of a plugin, and where that goes.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::dialect::{Dialect, Spelling};
use crate::lock::Locked;
use crate::model::{SkillName, count, list, shell_word};
use crate::plugin::{DATA_VARIABLE, ROOT_VARIABLE};

/// Where whole plugins lie for the hosts that get pieces of them, from the manifest's folder.
pub const PLUGINS_FOLDER: &str = ".agents/plugins";

/// A JSON file that holds settings, and no servers.
pub const SETTINGS: Dialect = &Spelling::new("settings");

#[derive(Clone, Copy, Debug)]
pub enum PluginSupport {
    /// It loads a whole plugin from its skills folder.
    Whole,
    /// It loads whole plugins from [`PLUGINS_FOLDER`], once a project's settings name them there. It reads
    /// those only at the root of a git repository.
    Enabled(Enabling),
    /// It gets skills and servers as from anywhere else, and these parts where it has a place for them.
    Pieces {
        agents: Option<&'static PromptPlace>,
        commands: Option<&'static PromptPlace>,
        hooks: Option<&'static HookPlace>,
    },
}

impl PluginSupport {
    pub const SKILLS_AND_SERVERS: Self = Self::Pieces { agents: None, commands: None, hooks: None };
}

/// A file of the project, a JSON pointer into it, and the value there.
pub type Setting = (&'static str, String, Value);

/// Where a host reads agents or commands, a file for each.
#[derive(Debug)]
pub struct PromptPlace {
    /// For a project and for a user, each like `.gemini/agents/*.md`.
    pub files: [&'static str; 2],
    pub spell: fn(&Prompt) -> String,
}

/// What every host understands of an agent or a command. Its tools and model are named in Claude
/// Code's words, which make other hosts drop the file.
pub struct Prompt<'a> {
    pub name: &'a str,
    pub description: &'a str,
    pub body: &'a str,
}

impl Prompt<'_> {
    /// As Markdown with frontmatter.
    pub(super) fn markdown(&self, more: &str) -> String {
        format!("---\ndescription: {}\n{more}---\n{}", json!(self.description), self.body)
    }
}

pub(super) fn toml_lines(fields: &[(&str, &str)]) -> String {
    fields.iter().map(|(key, text)| format!("{key} = {}\n", toml::Value::from(*text))).collect()
}

#[derive(Debug)]
pub struct HookPlace {
    /// For a project and for a user.
    pub files: [&'static str; 2],
    /// The events that it has, each by Claude Code's name and its own.
    pub events: &'static [(&'static str, &'static str)],
    pub timeout_units: u64,
    /// Whether a matcher is compared as it is, so that `a|b` takes a group for each.
    pub matches_exactly: bool,
}

impl HookPlace {
    /// The settings that run a plugin's hooks, and the events whose hooks this host cannot run.
    /// `start` is the words that run a program with the plugin's variables set.
    pub fn spell<'a>(
        &self,
        plugin: &'a Locked,
        start: &str,
    ) -> (BTreeMap<String, Value>, Vec<&'a str>) {
        let (mut settings, mut lacking) = (BTreeMap::new(), Vec::new());
        for (event, groups) in &plugin.capabilities.hooks {
            let own_name = self.events.iter().find(|(claudes, _)| claudes == event);
            let groups: Vec<Value> = serde_json::from_str(groups).unwrap_or_default();
            let spelled =
                Vec::from_iter(groups.iter().filter_map(|group| self.groups(group, start)));
            if own_name.is_none() || spelled.len() < groups.len() {
                lacking.push(event.as_str());
            }
            let Some((_, own_name)) = own_name else { continue };
            for group in spelled.into_iter().flatten() {
                settings.insert(
                    format!("/hooks/{own_name}/{}", super::json::member_name(&group)),
                    group,
                );
            }
        }
        (settings, lacking)
    }

    /// `None` unless every hook of the group is a plain shell command.
    fn groups(&self, group: &Value, start: &str) -> Option<Vec<Value>> {
        let mut hooks = Vec::new();
        for hook in group["hooks"].as_array()? {
            let shell = hook["shell"].as_str().unwrap_or("sh");
            if hook["type"] != "command"
                || !matches!(shell, "sh" | "bash")
                || hook["command"].as_str()?.contains(DATA_VARIABLE)
                || ["args", "if"].iter().any(|key| hook.get(key).is_some())
            {
                return None;
            }
            let command = format!("{start} {shell} -c {}", shell_word(hook["command"].as_str()?));
            let mut spelled = json!({ "type": "command", "command": command });
            if let Some(seconds) = hook["timeout"].as_u64() {
                spelled["timeout"] = seconds.saturating_mul(self.timeout_units).into();
            }
            hooks.push(spelled);
        }
        Some(match group["matcher"].as_str().unwrap_or_default() {
            "" | "*" => vec![json!({ "hooks": hooks })],
            matcher if self.matches_exactly => {
                matcher.split('|').map(|it| json!({ "matcher": it, "hooks": hooks })).collect()
            }
            matcher => vec![json!({ "matcher": matcher, "hooks": hooks })],
        })
    }
}

/// The words that start a plugin's hook in the project's folder, wherever the host was started.
pub fn hook_start(plugin: &SkillName) -> String {
    format!(
        "skillpm exec --cwd=. --set 'CLAUDE_PROJECT_DIR={{PROJECT_DIR}}' --set '{ROOT_VARIABLE}={{PROJECT_DIR}}/{PLUGINS_FOLDER}/{plugin}' --"
    )
}

impl PluginSupport {
    /// The parts of a plugin that a host does not get.
    pub(super) fn gaps(self, plugin: &Locked, has_servers: bool) -> Vec<String> {
        let Self::Pieces { agents, commands, hooks } = self else { return Vec::new() };
        let (provides, can) = (&plugin.provides, &plugin.capabilities);
        let mut gaps = Vec::new();
        for (place, names, noun) in
            [(agents, &provides.agents, "agent"), (commands, &provides.commands, "command")]
        {
            if place.is_none() && !names.is_empty() {
                gaps.push(count(names.len(), noun));
            }
        }
        let events = match hooks {
            Some(place) => place.spell(plugin, "").1,
            None => can.hooks.keys().map(String::as_str).collect(),
        };
        let mut servers = Vec::from_iter(can.other_mcp.keys().map(String::as_str));
        if !has_servers {
            servers.extend(can.mcp.keys().map(|name| name.as_str()));
        }
        let languages = can.lsp.keys().map(String::as_str).collect();
        for (names, what) in
            [(events, "hooks"), (servers, "MCP servers"), (languages, "language servers")]
        {
            if !names.is_empty() {
                gaps.push(format!("{what} ({})", list(names)));
            }
        }
        let limited = provides.agents.iter().filter(|agent| has_limited_tools(plugin, agent));
        let limited = list(limited);
        if agents.is_some() && !limited.is_empty() {
            gaps.push(format!("agents' limits on tools ({limited})"));
        }
        gaps
    }
}

fn has_limited_tools(plugin: &Locked, agent: &SkillName) -> bool {
    !plugin.capabilities.allowed_tools.contains(&format!("agent {agent}: every tool"))
}

/// The settings that tell a host to load the plugin with this name.
pub type Enabling = fn(&SkillName) -> Vec<Setting>;
