//! A plugin's hooks in the file of a host that takes Claude Code's shape for them.

use serde_json::{Value, json};

use super::gaps::Lack;
use super::output::Key;
use super::places::{PLUGINS, Place};
use super::render::Rendering;
use crate::model::secrets::redact;
use crate::model::{Result, SkillName, shell_word};
use crate::package::{Hook, HookGroup, Hooks, PLUGINS_FOLDER};
use crate::plugin::{DATA_VARIABLE, ROOT_VARIABLE};
use crate::project::Scope;

#[derive(Debug)]
pub struct HookDialect {
    pub file: Place,
    /// The events that it has, each by Claude Code's name and its own.
    pub events: &'static [(&'static str, &'static str)],
    /// How many of its units make a second.
    pub timeout_units: f64,
    /// Whether a matcher is compared as it is, so that `a|b` takes a group for each.
    pub matches_exactly: bool,
}

impl HookDialect {
    pub fn render(&self, to: &mut Rendering, hooks: &Hooks) -> Result<()> {
        let start = start(to)?;
        let event = self.events.iter().find(|(claudes, _)| *claudes == hooks.event);
        let spell = |group: &Option<HookGroup>| self.groups(group.as_ref()?, &start);
        let groups: Vec<_> = hooks.groups.iter().filter_map(spell).collect();
        if event.is_none() || groups.len() < hooks.groups.len() {
            to.lacks(Lack::Hooks, &hooks.event);
        }
        let Some((_, event)) = event.filter(|_| !groups.is_empty()) else { return Ok(()) };
        let key = Key::Hooks { event: (*event).to_owned(), plugin: to.package.name().clone() };
        to.entry(&self.file, key, groups.concat().into())
    }

    /// `None` unless every hook of the group is a plain shell command.
    fn groups(&self, group: &HookGroup, start: &str) -> Option<Vec<Value>> {
        let hooks: Vec<_> =
            group.hooks.iter().map(|hook| self.hook(hook, start)).collect::<Option<_>>()?;
        Some(match group.matcher.as_deref().unwrap_or_default() {
            _ if hooks.is_empty() => Vec::new(),
            "" | "*" => vec![json!({ "hooks": hooks })],
            matcher if self.matches_exactly => {
                matcher.split('|').map(|word| json!({ "matcher": word, "hooks": hooks })).collect()
            }
            matcher => vec![json!({ "matcher": matcher, "hooks": hooks })],
        })
    }

    fn hook(&self, hook: &Hook, start: &str) -> Option<Value> {
        let shell = hook.shell.as_deref().unwrap_or("sh");
        let is_shell_command = hook.kind == "command" && matches!(shell, "sh" | "bash");
        let needs_claude_code =
            hook.args.is_some() || hook.condition.is_some() || hook.command.contains(DATA_VARIABLE);
        if !is_shell_command || needs_claude_code || redact(&hook.command) != hook.command {
            return None;
        }
        let command = format!("{start} {shell} -c {}", shell_word(&hook.command));
        let mut spelled = json!({ "type": "command", "command": command });
        if let Some(seconds) = hook.timeout {
            spelled["timeout"] = json!((seconds * self.timeout_units).ceil() as u64);
        }
        Some(spelled)
    }
}

/// The words that start a hook with its plugin's variables set, wherever the host was started.
fn start(to: &Rendering) -> Result<String> {
    let plugin = to.package.name();
    Ok(match to.places.scope {
        Scope::Project => start_in_project(plugin),
        Scope::User => {
            let root = to.places.folder(&PLUGINS)?.path_of(plugin);
            format!("{ROOT_VARIABLE}={}", shell_word(root.display()))
        }
    })
}

pub fn start_in_project(plugin: &SkillName) -> String {
    format!(
        "skillpm exec --cwd=. --set 'CLAUDE_PROJECT_DIR={{PROJECT_DIR}}' --set '{ROOT_VARIABLE}={{PROJECT_DIR}}/{PLUGINS_FOLDER}/{plugin}' --"
    )
}
