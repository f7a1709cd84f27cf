//! How a host speaks to a hook, and the entries that send it to skillpm's adapter.
//!
//! An entry holds a plugin's name and a digest, and none of the plugin's text.

use serde_json::{Value, json};

use super::gaps::Lack;
use super::output::Key;
use super::places::{HOOK_TABLES, Place};
use super::render::Rendering;
use crate::model::Result;
use crate::package::{HookSet, Hooks};
use crate::project::Scope;

/// What an entry says when skillpm is missing, or is too old to have the adapter.
pub const ADVICE: &str =
    "A plugin needs skillpm for its hooks. Install or upgrade it, and run skillpm sync";

/// Pairs of Claude Code's word and the host's own.
pub type Words = &'static [(&'static str, &'static str)];

#[derive(Debug)]
pub struct HookDialect {
    /// The id of the host, as entries spell it.
    pub id: &'static str,
    pub events: Words,
    /// A name that is not listed is passed on as it is.
    pub tools: Words,
    /// Claude Code's tools that it has none like, so that a hook on these alone never runs.
    pub unseen_tools: &'static [&'static str],
    /// The keys of a hook's input, and of a tool's arguments.
    pub keys: Words,
    /// How it names a server's tool: what comes first, and what between the server and the tool.
    /// With nothing between them, it does not name the server.
    pub server_tools: Words,
    /// Whether it can put a hook's question to the user.
    pub can_ask: bool,
    /// Whether an entry can say that the host is not to wait for it.
    pub has_async: bool,
    /// Its answer for an event, which is given by Claude Code's name.
    pub answer: fn(&str, &Verdict) -> Value,
}

/// What the hooks of one event have said, all together.
#[derive(Debug, Default)]
pub struct Verdict {
    /// Why the tool or the prompt is refused, or why the model may not stop yet.
    pub refusal: Option<String>,
    /// Why the user must be asked first.
    pub question: Option<String>,
    /// Why the whole turn is to end.
    pub halt: Option<String>,
    /// For the model.
    pub context: Option<String>,
    /// For the user.
    pub message: Option<String>,
    /// The tool's new arguments, under the host's keys.
    pub arguments: Option<Value>,
}

impl Verdict {
    /// As Claude Code takes it. Other hosts take most of that.
    pub fn as_usual(&self, event: &str) -> Value {
        let mut answer = json!({ "systemMessage": self.message, "stopReason": self.halt });
        answer["continue"] = json!(self.halt.as_ref().map(|_| false));
        let mut inner =
            json!({ "additionalContext": self.context, "updatedInput": self.arguments });
        match (event, &self.refusal, &self.question) {
            ("PreToolUse", Some(reason), _) | ("PreToolUse", _, Some(reason)) => {
                inner["permissionDecision"] =
                    json!(if self.refusal.is_some() { "deny" } else { "ask" });
                inner["permissionDecisionReason"] = json!(reason);
            }
            ("PermissionRequest", Some(reason), _) => {
                inner["decision"] = json!({ "behavior": "deny", "message": reason });
            }
            (_, Some(reason), _) => {
                (answer["decision"], answer["reason"]) = (json!("block"), json!(reason))
            }
            _ => {}
        }
        let mut inner = without_nulls(inner);
        if inner != json!({}) {
            inner["hookEventName"] = json!(event);
            answer["hookSpecificOutput"] = inner;
        }
        without_nulls(answer)
    }
}

pub fn without_nulls(mut object: Value) -> Value {
    object
        .as_object_mut()
        .into_iter()
        .for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}

/// One set of hooks on its way into a host's file.
pub struct Entry<'a> {
    /// In the host's words.
    pub event: &'a str,
    /// The arguments that start the adapter. None needs quoting in any shell.
    pub args: String,
    pub set: &'a HookSet,
}

impl HookDialect {
    /// Installs the plugin's table, and gives an entry for each set that the host has an event for.
    pub fn entries<'a>(&self, to: &mut Rendering, hooks: &'a Hooks) -> Result<Vec<Entry<'a>>> {
        hooks.unportable.iter().for_each(|event| to.lacks(Lack::Hooks, event));
        let scope = if to.places.scope == Scope::User { " -g" } else { "" };
        let mut entries = Vec::new();
        for set in &hooks.sets {
            let event = match &set.written_for {
                Some(host) => (host == self.id).then_some(&*set.event),
                None => self
                    .events
                    .iter()
                    .find(|(claudes, _)| *claudes == set.event)
                    .map(|(_, own)| *own),
            };
            for matcher in set.hooks.iter().filter_map(|hook| hook.matcher.as_deref()) {
                if set.written_for.is_none()
                    && matcher.split('|').all(|tool| self.unseen_tools.contains(&tool))
                {
                    to.lacks(Lack::Hooks, format!("{} on {matcher}", set.event));
                }
            }
            // An event's name becomes a key of the host's file.
            match event.filter(|event| event.chars().all(|c| c.is_ascii_alphabetic())) {
                Some(event) => {
                    let args = format!(
                        "hook call {} {} {}{scope}",
                        self.id,
                        to.package.name(),
                        set.digest
                    );
                    entries.push(Entry { event, args, set });
                }
                None => to.lacks(Lack::Hooks, &set.event),
            }
        }
        if !entries.is_empty() {
            to.file(&HOOK_TABLES, "", hooks.table_within(&to.placement.within))?;
        }
        Ok(entries)
    }

    /// For a host that keeps groups of hooks in a file that it shares with the user, as Claude Code does.
    pub fn in_groups(
        &self,
        to: &mut Rendering,
        hooks: &Hooks,
        file: &Place,
        spell: fn(&Entry) -> Value,
    ) -> Result<()> {
        for (event, entries) in
            by_event(&self.entries(to, hooks)?, |entry| json!({ "hooks": [spell(entry)] }))
        {
            to.entry(file, Key::Hooks { event, plugin: to.package.name().clone() }, entries)?;
        }
        Ok(())
    }
}

/// A list of what `spell` makes of the entries, for each of their events.
pub fn by_event(
    entries: &[Entry],
    spell: impl Fn(&Entry) -> Value,
) -> serde_json::Map<String, Value> {
    let list = |event| entries.iter().filter(|entry| entry.event == event).map(&spell).collect();
    entries.iter().map(|entry| (entry.event.to_owned(), list(entry.event))).collect()
}

impl Entry<'_> {
    /// For `sh` and `cmd`. The adapter itself always exits with 0.
    pub fn command_or_advice(&self) -> String {
        format!("skillpm {} || echo '{}'", self.args, json!({ "systemMessage": ADVICE }))
    }

    /// For `sh` and PowerShell, whose own complaint is then all that the user sees.
    pub fn command_that_passes(&self) -> String {
        format!("skillpm {}; exit 0", self.args)
    }

    pub fn timeout(&self, units_in_a_second: f64) -> u64 {
        (self.set.seconds() * units_in_a_second).ceil() as u64
    }
}
