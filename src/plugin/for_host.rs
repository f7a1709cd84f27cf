//! Which of a plugin's parts one host gets: those written for it, and otherwise the common ones.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::format::{CLAUDE_CODE, COPILOT, CURSOR, Extra, Format, GEMINI};
use super::manifest::inside;
use super::parts::Parts;
use super::references::ROOT;
use crate::model::Part;
use crate::skill::Files;

const GEMINI_EVENTS: [&str; 8] = [
    "BeforeTool",
    "AfterTool",
    "BeforeAgent",
    "AfterAgent",
    "BeforeModel",
    "AfterModel",
    "BeforeToolSelection",
    "PreCompress",
];

/// Groups of hooks in Claude Code's shape, with each `timeout` in seconds. They are kept by their event
/// and the id of the host whose words it, their input and their answer are in, if not Claude Code.
type HookGroups = BTreeMap<(String, Option<&'static str>), Vec<Value>>;

impl Parts {
    /// The reading that `host` takes one kind of part from.
    pub fn for_host(&self, host: &str, part: Part) -> &Self {
        let declares = |own: &&Self| own.declares.contains(&part);
        let own = self.written_for.get(host).filter(declares);
        // Hooks that Claude Code would refuse are not in the manifest that was written for it.
        let has_none = part == Part::Hooks && self.hooks.is_empty();
        let original = self.original().filter(|_| has_none);
        own.or(original).unwrap_or(self)
    }

    /// The reading of the manifest that Claude Code's was made from.
    fn original(&self) -> Option<&Self> {
        self.written_for.get(self.format.host())
    }

    /// Hooks in a third host's dialect are among them only if there are no others.
    pub fn hooks_for(&self, host: &str, files: &Files) -> HookGroups {
        let reading = self.for_host(host, Part::Hooks);
        let mut groups = HookGroups::new();
        for (event, declared) in &reading.hooks {
            for group in declared {
                let dialect = reading.dialect(event, group);
                let group = reading.regrouped(group, dialect, files);
                groups.entry((event.clone(), dialect)).or_default().push(group);
            }
        }
        let is_understood =
            |(_, dialect): &(String, Option<&str>)| dialect.is_none_or(|id| id == host);
        if groups.keys().any(is_understood) {
            groups.retain(|key, _| is_understood(key));
        }
        groups
    }

    /// The host whose own dialect a group of hooks is in.
    pub(super) fn dialect(&self, event: &str, group: &Value) -> Option<&'static str> {
        let has = |key| group.get(key).is_some();
        if has("hooks") {
            let is_geminis = self.format == Format::Gemini
                || GEMINI_EVENTS.contains(&event)
                || group.to_string().contains("${extensionPath}");
            return is_geminis.then_some(GEMINI);
        }
        let is_copilots_format = matches!(self.format, Format::Copilot | Format::Standard);
        let is_event =
            !event.contains('.') && !["monitors", "experimental", "settings"].contains(&event);
        if !is_event {
            None
        } else if has("bash") || has("powershell") || has("command") && is_copilots_format {
            Some(COPILOT)
        } else {
            (has("command") || has("prompt")).then_some(CURSOR)
        }
    }

    fn regrouped(&self, group: &Value, dialect: Option<&str>, files: &Files) -> Value {
        let mut group = group.clone();
        if matches!(dialect, Some(COPILOT | CURSOR)) {
            let matcher = group.as_object_mut().and_then(|hook| hook.shift_remove("matcher"));
            group = serde_json::json!({ "matcher": matcher, "hooks": [group] });
        }
        let hooks = group.get_mut("hooks").and_then(Value::as_array_mut).into_iter().flatten();
        for hook in hooks.filter_map(Value::as_object_mut) {
            if dialect.is_some() {
                hook.entry("type").or_insert("command".into());
                for (theirs, ours) in [("bash", "command"), ("timeoutSec", "timeout")] {
                    if let Some(value) = hook.shift_remove(theirs) {
                        hook.insert(ours.to_owned(), value);
                    }
                }
            }
            if dialect == Some(GEMINI)
                && let Some(milliseconds) = hook.get("timeout").and_then(Value::as_f64)
            {
                hook["timeout"] = (milliseconds / 1000.0).into();
            }
            if (self.format != Format::Claude || dialect.is_some())
                && let Some(Value::String(command)) = hook.get_mut("command")
            {
                *command = anchored(&command.replace("${/}", "/"), files);
            }
        }
        group
    }

    /// What `host` has to go without, since no piece can hold it.
    pub fn extras_for(&self, host: &str) -> BTreeSet<(Extra, String)> {
        let own = self.written_for.get(host);
        let readings = [Some(self), own, self.original()].into_iter().flatten();
        let mut extras: BTreeSet<_> = readings.flat_map(|parts| parts.extras.clone()).collect();
        extras.retain(|(extra, _)| host != CLAUDE_CODE || *extra != Extra::OutputStyles);
        extras
    }
}

/// A command line with the plugin's folder in front of each `./path` that is a file of the plugin.
fn anchored(command: &str, files: &Files) -> String {
    let anchor = |word: &str| match word.strip_prefix("./").map(inside) {
        Some(Ok(path)) if files.get(path.as_path()).is_some() => format!("\"{ROOT}\"/{path}"),
        _ => word.to_owned(),
    };
    command.split(' ').map(anchor).collect::<Vec<_>>().join(" ")
}
