//! A plugin's hooks in the list of groups that a host keeps for one event.
//!
//! Whose a hook is goes by its command alone. So a hook is still the plugin's after the user has
//! edited it, copied it or put one of their own beside it, and in a clone that has no record.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::json::{Changes, Edits};
use super::json_scan::{self, Member, field, members};
use crate::model::SkillName;
use crate::package::PLUGINS_FOLDER;
use crate::plugin::ROOT_VARIABLE;

/// An empty group, which keeps those after it in their places.
static PLACEHOLDER: LazyLock<Value> = LazyLock::new(|| json!({ "hooks": [] }));

/// A hook that Codex counts and never runs, which does the same within a group.
static EMPTY_HOOK: LazyLock<Value> = LazyLock::new(|| json!({ "type": "command", "command": "" }));

/// The plugin that a hook's command belongs to: `kit`, if it starts `skillpm hook call HOST kit`.
/// In a file from before there was an adapter, one of its words is `CLAUDE_PLUGIN_ROOT=…/.agents/plugins/kit`.
pub fn hook_owner(command: &str) -> Option<&str> {
    if let Some(args) = ["skillpm hook call ", "skillpm -V hook call "]
        .iter()
        .find_map(|start| command.strip_prefix(start))
    {
        return args.split(' ').nth(1).filter(|name| name.parse::<SkillName>().is_ok());
    }
    let named_by = |word: String| {
        let path = word.strip_prefix(ROOT_VARIABLE)?.strip_prefix('=')?;
        let mut parts = path.rsplit(['/', '\\']).filter(|part| !part.is_empty());
        let name = parts.next().filter(|name| name.parse::<SkillName>().is_ok())?;
        let is_installed = PLUGINS_FOLDER.rsplit('/').all(|folder| parts.next() == Some(folder));
        command.matches(name).next().filter(|_| is_installed)
    };
    // A backslash is an escape to a POSIX shell, and part of a path to Windows' shells.
    let readings = [command, &command.replace('\\', "/")];
    readings.into_iter().flat_map(shlex::Shlex::new).find_map(named_by)
}

/// Whether these keys lead to the groups of one event.
pub fn is_event(path: &[impl AsRef<str>]) -> bool {
    matches!(path, [hooks, _] if hooks.as_ref() == "hooks")
}

/// One group of an event's list.
pub struct Group<'a> {
    text: &'a str,
    whole: Range<usize>,
    list: Range<usize>,
    /// Each hook, with the `@PLUGIN` that it goes by unless it is the user's.
    hooks: Vec<(Member<'a>, Option<String>)>,
}

impl<'a> Group<'a> {
    pub fn at(text: &'a str, whole: Range<usize>) -> Self {
        let list = field(text, whole.clone(), "hooks").unwrap_or_default();
        let is_hook = |hook: &Member| {
            hook.key.is_none() && json_scan::value(&text[hook.value.clone()]) != *EMPTY_HOOK
        };
        let hooks = members(text, list.clone()).filter(is_hook).map(|hook| {
            let command = field(text, hook.value.clone(), "command").unwrap_or_default();
            let command = json_scan::value(&text[command]);
            (hook, command.as_str().and_then(hook_owner).map(|plugin| format!("@{plugin}")))
        });
        Self { text, whole, list, hooks: hooks.collect() }
    }

    /// The `@PLUGIN` of each plugin that has a hook in it.
    pub fn owners(&self) -> BTreeSet<&str> {
        self.hooks.iter().filter_map(|(_, owner)| owner.as_deref()).collect()
    }

    fn hooks_of(&self, name: &str) -> impl Iterator<Item = &Member<'a>> {
        let own = self.hooks.iter().filter(move |(_, owner)| owner.as_deref() == Some(name));
        own.map(|(hook, _)| hook)
    }

    fn is_placeholder(&self) -> bool {
        self.hooks.is_empty() && json_scan::value(&self.text[self.whole.clone()]) == *PLACEHOLDER
    }

    /// Its members other than `hooks`, such as `matcher`.
    fn other_fields(&self) -> impl Iterator<Item = Member<'a>> {
        members(self.text, self.whole.clone()).filter(|member| member.value != self.list)
    }

    /// The group as it would be with only one plugin's hooks.
    pub fn projected(&self, name: &str) -> Value {
        let value = |member: &Member| json_scan::value(&self.text[member.value.clone()]);
        let mut group = Value::from_iter(
            self.other_fields().map(|field| (field.name(self.text), value(&field))),
        );
        group["hooks"] = self.hooks_of(name).map(value).collect();
        group
    }

    /// The parts of its text that must stay when the hooks of the plugins in `names` are edited.
    pub fn others(&self, names: &BTreeSet<&str>) -> Vec<&'a str> {
        if self.hooks.is_empty() {
            return Vec::from_iter(
                (!self.is_placeholder()).then(|| &self.text[self.whole.clone()]),
            );
        }
        let is_named =
            |owner: &Option<String>| names.contains(owner.as_deref().unwrap_or_default());
        let kept = self.hooks.iter().filter(|(_, owner)| !is_named(owner));
        let mut parts = Vec::from_iter(kept.map(|(hook, _)| &self.text[hook.value.clone()]));
        if !parts.is_empty() {
            parts.extend(self.other_fields().map(|field| &self.text[field.start..field.value.end]));
        }
        parts
    }
}

/// The groups that a plugin has yet to be given a place for.
struct Waiting<'a> {
    groups: VecDeque<&'a Value>,
    /// Where the last one that has a place starts. The rest must come after it.
    after: usize,
}

/// The changes to an event's list that give each `@PLUGIN` in `edits` just the groups that it has
/// there. They take the places of old groups while those last, since Codex trusts a hook by its
/// place, and the user's would otherwise move.
pub fn changes<'a>(
    text: &str,
    list: Range<usize>,
    edits: &Edits<'a>,
    holds_places: bool,
) -> Changes<'a> {
    let mut waiting = BTreeMap::from_iter(
        edits
            .iter()
            .map(|(&name, &groups)| (name, Waiting { groups: items(groups).collect(), after: 0 })),
    );
    let mut changes = Changes::default();
    let mut vacant = BTreeSet::new();
    let mut places = BTreeSet::new();
    for member in members(text, list) {
        let group = Group::at(text, member.value);
        places.insert(member.start);
        if holds_places && group.is_placeholder() {
            vacant.insert(member.start);
        }
        let mut within = Changes::default();
        for name in group.owners() {
            let Some(plugin) = waiting.get_mut(name) else { continue };
            let found = group.projected(name);
            let is_shared = group.hooks_of(name).count() < group.hooks.len();
            // Another's hook must keep its matcher, so a shared group takes only one that is alike.
            let wanted = plugin.groups.pop_front_if(|next| !is_shared || is_alike(next, &found));
            if wanted.is_some() {
                plugin.after = member.start;
            }
            if wanted == Some(&found) {
                continue;
            }
            if wanted.is_some() && !is_shared {
                changes.members.insert(member.start, wanted);
                continue;
            }
            let mut hooks = items(wanted.map(|group| &group["hooks"]));
            within.members.extend(group.hooks_of(name).map(|hook| (hook.start, hooks.next())));
            within.appended.extend(hooks.map(|hook| (None, hook)));
        }
        if within.members.is_empty() {
            continue;
        }
        let stays = |place: &usize| within.members.get(place).is_none_or(Option::is_some);
        let Some(last) = group.hooks.iter().map(|(hook, _)| hook.start).rfind(stays) else {
            vacant.insert(member.start);
            continue;
        };
        for (_, hook) in
            within.members.iter_mut().filter(|(place, _)| holds_places && **place < last)
        {
            hook.get_or_insert(&EMPTY_HOOK);
        }
        changes.within.push((group.list, within));
    }
    for Waiting { mut groups, after } in waiting.into_values() {
        while let Some(&place) = vacant.range(after..).next()
            && let Some(group) = groups.pop_front()
        {
            vacant.remove(&place);
            changes.members.insert(place, Some(group));
        }
        changes.appended.extend(groups.into_iter().map(|group| (None, group)));
    }
    let last_taken = places.difference(&vacant).last().filter(|_| holds_places);
    let filler = |place: &usize| (*place, (Some(place) < last_taken).then_some(&*PLACEHOLDER));
    changes.members.extend(vacant.iter().map(filler));
    changes
}

fn items(list: Option<&Value>) -> impl Iterator<Item = &Value> {
    list.and_then(Value::as_array).into_iter().flatten()
}

/// Whether two groups differ in nothing but their hooks.
fn is_alike(one: &Value, other: &Value) -> bool {
    let keys = [one, other].into_iter().filter_map(Value::as_object).flat_map(|group| group.keys());
    keys.filter(|key| *key != "hooks").all(|key| one.get(key) == other.get(key))
}
