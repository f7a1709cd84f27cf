//! Capabilities in words. The lock has hooks and some servers as JSON, which no person is shown.

use itertools::Itertools;
use serde_json::{Map, Value};

use super::line::Line;
use super::ui::Detail;
use crate::model::{CapabilityChange, CapabilityKind, Difference, count};

/// How many lines of one kind are shown before they are counted instead.
const MOST_OF_A_KIND: usize = 5;
/// The same for what runs unasked, of which that many are shown and only the rest are counted.
const MOST_UNASKED: usize = 8;

/// When each event is, with `{}` for the tool or the cause that a hook's matcher names.
const EVENTS: [(&str, &str); 14] = [
    ("PreToolUse", "before each {} call"),
    ("PostToolUse", "after each {} call"),
    ("PostToolUseFailure", "after each {} call that fails"),
    ("PermissionRequest", "when a {} call needs permission"),
    ("BeforeTool", "before each {} call"),
    ("AfterTool", "after each {} call"),
    ("UserPromptSubmit", "before each prompt"),
    ("SessionStart", "when a session starts"),
    ("SessionEnd", "when a session ends"),
    ("Stop", "when the agent stops"),
    ("SubagentStart", "when a subagent starts"),
    ("SubagentStop", "when a subagent stops"),
    ("PreCompact", "before the context is compacted"),
    ("Notification", "on each notification"),
];

/// What a capability is, without its kind. An event gives a phrase for each of its hooks.
pub fn phrases(kind: CapabilityKind, what: &str) -> Vec<String> {
    let may_be_json = matches!(
        kind,
        CapabilityKind::Hook
            | CapabilityKind::Mcp
            | CapabilityKind::Lsp
            | CapabilityKind::AllowedTool
    );
    let as_json = what.match_indices(": ").filter(|_| may_be_json).find_map(|(at, _)| {
        let value: Value = serde_json::from_str(&what[at + 2..]).ok()?;
        let is_json = value.is_array() || value.is_object() || kind == CapabilityKind::Hook;
        is_json.then_some((&what[..at], value))
    });
    let phrases = match as_json {
        Some((name, groups)) if kind == CapabilityKind::Hook => hooks(name, &groups),
        Some((name, value)) => vec![format!("{name}: {}", flat(&value))],
        None => vec![what.to_owned()],
    };
    // Every path of a plugin's own starts with one of these.
    let roots = [
        "\"${CLAUDE_PLUGIN_ROOT}\"/",
        "${CLAUDE_PLUGIN_ROOT}/",
        "${PLUGIN_ROOT}/",
        "${extensionPath}/",
        "${extensionPath}${/}",
    ];
    phrases
        .into_iter()
        .map(|text| roots.iter().fold(text, |text, root| text.replace(root, "")))
        .collect()
}

/// `name` is an event, after the host, skill or agent that has the hooks, if one does.
fn hooks(name: &str, groups: &Value) -> Vec<String> {
    let (owner, event) = name.split_at(name.rfind(": ").map_or(0, |at| at + 2));
    let mut phrases = Vec::new();
    for group in items(groups) {
        let mut fields = group.as_object().cloned().unwrap_or_default();
        let matcher = fields.shift_remove("matcher").filter(|matcher| !matcher.is_null());
        let when = when(event, &matcher.as_ref().map(flat).unwrap_or_default());
        let inner = fields.shift_remove("hooks");
        for hook in inner.as_ref().map_or(std::slice::from_ref(group), items) {
            let action = hook.as_object().map_or(flat(hook), |own| {
                action(fields.clone().into_iter().chain(own.clone()).collect())
            });
            phrases.push(format!("{owner}{when}, {action}"));
        }
    }
    if phrases.is_empty() { vec![format!("{owner}{}, nothing", when(event, ""))] } else { phrases }
}

fn when(event: &str, matcher: &str) -> String {
    let names = matcher.split('|').filter(|name| !matches!(*name, "" | "*" | ".*")).join(" or ");
    let known = EVENTS.iter().find(|(known, _)| known.eq_ignore_ascii_case(event));
    let when = known.map_or(format!("on {event}"), |(_, words)| (*words).to_owned());
    match (when.contains("{}"), names.is_empty()) {
        (true, true) => when.replace("{}", "tool"),
        (true, false) => when.replace("{}", &names),
        (false, true) => when,
        (false, false) => format!("{when} ({names})"),
    }
}

/// What one hook does, with every key that bears on that.
fn action(mut hook: Map<String, Value>) -> String {
    hook.retain(|key, value| {
        let is_incidental =
            ["type", "matcher", "timeout", "timeoutSec", "statusMessage", "description"];
        !is_incidental.contains(&key.as_str()) && *value != false
    });
    let verb = match () {
        () if hook.contains_key("command") || hook.contains_key("bash") => "runs",
        () if hook.contains_key("url") => "calls",
        () if hook.contains_key("prompt") => "asks the model:",
        () => "has",
    };
    format!("{verb} {}", flat(&hook.into()))
}

/// A value as words: an entry's command line or address, and then its other keys in brackets.
fn flat(value: &Value) -> String {
    let Some(fields) = value.as_object() else {
        return match value {
            Value::String(text) => text.clone(),
            Value::Array(all) => all.iter().map(flat).join(", "),
            other => other.to_string(),
        };
    };
    let mut fields = fields.clone();
    let lead =
        ["command", "bash", "url", "prompt"].iter().find_map(|key| fields.shift_remove(*key));
    let arguments = lead.as_ref().and_then(|_| fields.shift_remove("args"));
    let lead = lead.iter().chain(arguments.iter().flat_map(items)).map(flat).join(" ");
    let pair = |(key, value): (&String, &Value)| match value {
        Value::Bool(true) => key.clone(),
        value => format!("{key} {}", flat(value)),
    };
    let rest = fields.iter().map(pair).join(", ");
    match (lead.is_empty(), rest.is_empty()) {
        (_, true) => lead,
        (true, false) => format!("({rest})"),
        (false, false) => format!("{lead} ({rest})"),
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// Each change with its sign, and long runs of one kind counted. What runs unasked comes first.
pub fn worded<'a>(
    capabilities: impl IntoIterator<Item = &'a CapabilityChange>,
    detail: Detail,
) -> Vec<(Difference, String)> {
    let starts = |kind: CapabilityKind| kind.runs_unasked() || kind == CapabilityKind::Mcp;
    let order = |capability: &&CapabilityChange| {
        (!starts(capability.kind), capability.kind, capability.change)
    };
    let mut lines = Vec::new();
    for ((_, kind, change), run) in &capabilities.into_iter().sorted_by_key(order).chunk_by(order) {
        let phrases: Vec<_> = run.flat_map(|change| phrases(kind, &change.what)).unique().collect();
        let is_for_a_reviewer = starts(kind) || kind == CapabilityKind::Limit;
        let shown = match detail {
            Detail::Full => phrases.len(),
            Detail::Review if is_for_a_reviewer => phrases.len(),
            _ if starts(kind) && phrases.len() > MOST_UNASKED + 1 => MOST_UNASKED,
            _ if starts(kind) || phrases.len() <= MOST_OF_A_KIND => phrases.len(),
            _ => 0,
        };
        let (shown, rest) = phrases.split_at(shown);
        let label = if kind == CapabilityKind::Hook { String::new() } else { format!("{kind} ") };
        lines.extend(shown.iter().map(|phrase| (change, format!("{label}{phrase}"))));
        if !rest.is_empty() {
            let noun = if kind == CapabilityKind::Mcp { "server" } else { &kind.to_string() };
            let noun = format!("{}{noun}", if shown.is_empty() { "" } else { "more " });
            lines.push((
                change,
                format!("{}{} (`-v` lists them)", count(rest.len(), &noun), groups(kind, rest)),
            ));
        }
    }
    lines
}

/// The folders that most of some files are in, the tools that most prompts may use, or what most hooks run.
fn groups(kind: CapabilityKind, phrases: &[String]) -> String {
    const MOST: usize = 4;
    let group = |phrase: &String| match kind {
        CapabilityKind::Script | CapabilityKind::Input | CapabilityKind::Style => {
            let folder = phrase.rsplit_once('/').map_or(".", |(folder, _)| folder);
            Some(folder.split('/').take(2).join("/"))
        }
        CapabilityKind::AllowedTool => {
            phrase.rsplit(": ").next()?.split(['(', ',']).next().map(str::to_owned)
        }
        CapabilityKind::Hook => Some(format!("run {}", phrase.split_once(", runs ")?.1)),
        _ => None,
    };
    let counts = phrases.iter().filter_map(group).counts();
    let others = if counts.len() > MOST { " and others" } else { "" };
    let largest =
        counts.iter().sorted_by_key(|(name, number)| (std::cmp::Reverse(**number), *name));
    let named = largest.take(MOST).map(|(name, number)| format!("{number} {name}")).join(", ");
    if named.is_empty() { named } else { format!(": {named}{others}") }
}

pub fn lines<'a>(
    indent: &str,
    capabilities: impl IntoIterator<Item = &'a CapabilityChange>,
    detail: Detail,
) -> Vec<Line> {
    let line = |(change, text)| Line::from(indent).exact().sign(change).plain(text);
    worded(capabilities, detail).into_iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn said(kind: CapabilityKind, name: &str, value: &Value) -> Vec<String> {
        phrases(kind, &format!("{name}: {value}"))
    }

    #[test]
    fn a_hook_is_a_sentence_that_drops_nothing_which_runs() {
        let guard = json!({ "type": "command", "command": "${CLAUDE_PLUGIN_ROOT}/hooks/guard.py", "timeout": 5 });
        let other = json!({ "bash": "a", "powershell": "b", "env": { "X": "1" }, "async": true });
        let groups = json!([{ "matcher": "Bash", "hooks": [guard] }, other, { "hooks": [{ "prompt": "Safe?" }] }]);
        assert_eq!(
            said(CapabilityKind::Hook, "PreToolUse", &groups),
            [
                "before each Bash call, runs hooks/guard.py",
                "before each tool call, runs a (powershell b, env (X 1), async)",
                "before each tool call, asks the model: Safe?"
            ]
        );
        let odd = json!([{ "matcher": "a|b", "hooks": ["x"] }]);
        assert_eq!(
            said(CapabilityKind::Hook, "cursor: afterEdit", &odd),
            ["cursor: on afterEdit (a or b), x"]
        );
        let server = json!({ "command": "gopls", "args": ["serve"], "cwd": "src" });
        assert_eq!(said(CapabilityKind::Lsp, "go", &server), ["go: gopls serve (cwd src)"]);
    }
}
