//! Editing JSON with comments by splicing its text, so that a removal exactly undoes an addition.
//!
//! An editor that reflows its tree cannot promise that: it opens up `{}`, moves commas and
//! re-indents. Here the scanner only says where things are.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::json_scan::{self, Member, find, members, tokens};
use super::splice::{self, Splice};
use crate::model::{Digest, Error, Result};
use crate::sys::text::{line_end, without_break};

/// What was added to a file only to hold entries, so that it can go when the last of them does.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scaffold {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) file: bool,
    /// The braces added to a file that held no value.
    #[serde(skip_serializing_if = "Option::is_none")]
    root: Option<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) keys: BTreeSet<String>,
    /// The line break put before a closing bracket, by the key that it closes.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    breaks: BTreeMap<String, String>,
}

/// What a container is: an object, whose members go by their keys, or an array, whose members go
/// by [`member_name`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Object,
    Array,
}

/// What a member of an array goes by: its `id`, or if it has none, `#` and a digest of its content.
pub fn member_name(member: &Value) -> String {
    if let Some(id) = member["id"].as_str() {
        return id.to_owned();
    }
    let mut sorted = member.clone();
    sorted.sort_all_objects();
    format!("#{:.16}", Digest::of(sorted.to_string()).hex())
}

impl<'a> Member<'a> {
    /// Its key, or in an array, its [`member_name`].
    pub fn name(&self, text: &str) -> Cow<'a, str> {
        let by_content = || member_name(&json_scan::value(&text[self.value.clone()])).into();
        self.key.clone().unwrap_or_else(by_content)
    }
}

/// The members to set, or with `None` to remove.
pub type Edits<'a> = BTreeMap<&'a str, Option<&'a Value>>;

pub struct Json<'a> {
    pub text: &'a mut String,
    pub scaffold: &'a mut Scaffold,
}

/// What to do to the members of one object or array. A member goes by where it starts.
#[derive(Default)]
pub struct Changes<'a> {
    /// Each gets a new value, or with `None` is removed.
    pub members: BTreeMap<usize, Option<&'a Value>>,
    /// These go at the end, each with its key if this is an object.
    pub appended: Vec<(Option<&'a str>, &'a Value)>,
    /// Changes to containers within the members that stay.
    pub within: Vec<(Range<usize>, Changes<'a>)>,
}

impl Json<'_> {
    /// Sets or removes members of the container that `path` leads to.
    pub fn set(&mut self, path: &[&str], shape: Shape, edits: &Edits) -> Result<()> {
        // A host may take one text in place of a list, as Gemini CLI does for its context files.
        let wrapped = format!("{}[]", path.join("."));
        if shape == Shape::Array
            && edits.values().any(Option::is_some)
            && let Some(only) =
                find(self.text, path).filter(|at| self.text[at.start..].starts_with('"'))
        {
            let list = format!("[{}]", &self.text[only.clone()]);
            self.text.replace_range(only, &list);
            self.scaffold.keys.insert(wrapped.clone());
        }
        self.set_members(path, shape, edits)?;
        if self.scaffold.keys.contains(&wrapped)
            && let Some(list) = find(self.text, path)
            && let Some(only) =
                members(self.text, list.clone()).exactly_one().ok().map(|only| only.value)
        {
            let only = self.text[only].to_owned();
            self.text.replace_range(list, &only);
            self.scaffold.keys.remove(&wrapped);
        }
        Ok(())
    }

    fn set_members(&mut self, path: &[&str], shape: Shape, edits: &Edits) -> Result<()> {
        self.change(path, shape, |text, container| {
            let mut found = BTreeMap::<&str, Vec<usize>>::new();
            for member in members(text, container) {
                let Some((name, _)) = edits.get_key_value(&*member.name(text)) else { continue };
                let starts = found.entry(name).or_default();
                // An earlier field with the same key is the user's, and may hold anything.
                if member.key.is_some() {
                    starts.clear();
                }
                starts.push(member.start);
            }
            let mut changes = Changes::default();
            for (&name, &value) in edits {
                let key = (shape == Shape::Object).then_some(name);
                match found.get(name) {
                    Some(starts) => changes.members.extend(starts.iter().map(|&at| (at, value))),
                    None => changes.appended.extend(value.map(|value| (key, value))),
                }
            }
            // Texts in a list go by digests, whose order means nothing to a reader.
            changes.appended.sort_by_key(|(key, value)| value.as_str().filter(|_| key.is_none()));
            changes
        })
    }

    /// Makes the changes that `plan` gives for the container that `path` leads to. The container
    /// is added if it is needed, and if it was, goes again with its last member.
    pub fn change<'v>(
        &mut self,
        path: &[&str],
        shape: Shape,
        plan: impl FnOnce(&str, Range<usize>) -> Changes<'v>,
    ) -> Result<()> {
        let mut container = find(self.text, path);
        let changes = plan(self.text, container.clone().unwrap_or_default());
        if changes.members.is_empty() && changes.appended.is_empty() && changes.within.is_empty() {
            return Ok(());
        }
        if container.is_none() {
            self.make(path, shape)?;
            container = find(self.text, path);
        }
        let (bracket, noun) = if shape == Shape::Object { ('{', "map") } else { ('[', "list") };
        let key = path.join(".");
        let container = container
            .filter(|container| self.text[container.start..].starts_with(bracket))
            .ok_or_else(|| Error::new(format!("`{key}` is not a {noun}")))?;

        let mut splicer = Splicer::new(self.text);
        let mut closing = self.scaffold.breaks.remove(&key);
        let outer = splicer.indent_within(0..container.start).unwrap_or_default();
        let is_emptied = splicer.change(container, outer, &changes, &mut closing);
        self.scaffold.breaks.extend(closing.map(|closing| (key, closing)));
        let splices = splicer.splices;
        splice::apply(self.text, splices);
        if is_emptied { self.take_down(path) } else { Ok(()) }
    }

    /// Adds the empty container that `path` leads to.
    fn make(&mut self, path: &[&str], shape: Shape) -> Result<()> {
        let end = line_end(self.text);
        let Some((key, parent)) = path.split_last() else {
            let is_open = !self.text.is_empty() && !self.text.ends_with('\n');
            let root = format!("{}{{}}{end}", if is_open { end } else { "" });
            *self.text += &root;
            self.scaffold.root = Some(root);
            return Ok(());
        };
        self.scaffold.keys.insert(path.join("."));
        let empty = if shape == Shape::Object { json!({}) } else { json!([]) };
        self.set(parent, Shape::Object, &[(*key, Some(&empty))].into())
    }

    /// Removes a container that is now empty, if it was made only to hold entries.
    fn take_down(&mut self, path: &[&str]) -> Result<()> {
        let text = &*self.text;
        let is_only_brackets = |part: Range<usize>| tokens(text, part).nth(2).is_none();
        let Some((key, parent)) = path.split_last() else {
            let root = self.scaffold.root.take().unwrap_or_default();
            let is_all_scaffold = self.scaffold.file && is_only_brackets(0..text.len());
            let kept = if is_all_scaffold { "" } else { text.strip_suffix(&root).unwrap_or(text) };
            self.text.truncate(kept.len());
            return Ok(());
        };
        let is_scaffold = self.scaffold.keys.remove(&path.join("."));
        if is_scaffold && find(text, path).is_some_and(is_only_brackets) {
            self.set(parent, Shape::Object, &[(*key, None)].into())?;
        }
        Ok(())
    }
}

/// Turns changes into splices that follow the file's own layout.
struct Splicer<'a> {
    text: &'a str,
    line_end: &'static str,
    /// One level of the file's own indentation.
    unit: &'a str,
    splices: Vec<Splice>,
}

impl<'a> Splicer<'a> {
    fn new(text: &'a str) -> Self {
        let mut indents = text.lines().filter_map(|line| Some(line.split_once('"')?.0));
        let unit = indents.find(|indent| !indent.is_empty() && indent.trim().is_empty());
        Self { text, line_end: line_end(text), unit: unit.unwrap_or("  "), splices: Vec::new() }
    }

    /// Returns whether no member is left. `closing` is the line break that skillpm put before the
    /// closing bracket, which comes with the first member and goes with the last.
    /// `outer` is the indentation of the line on which the container opens.
    fn change(
        &mut self,
        container: Range<usize>,
        outer: &'a str,
        changes: &Changes,
        closing: &mut Option<String>,
    ) -> bool {
        let text = self.text;
        let mut within = changes.within.iter().peekable();
        // The indentation of the line that the loop has come to, if that is not the first.
        let mut indent = None;
        // Neighbours that go together, each run as if it were one member.
        let mut runs = Vec::<Member>::new();
        let mut last_kept = None;
        let mut last = None;
        let mut passed = container.start;
        for member in members(text, container.clone()) {
            indent = self.indent_within(passed..member.start).or(indent);
            passed = member.start;
            last = Some((member.value.end, member.comma));
            let own_indent = indent.unwrap_or(outer);
            match changes.members.get(&member.start) {
                Some(None) => {
                    let adjoins =
                        |run: &&mut Member| text[run.value.end..member.start].trim() == ",";
                    match runs.last_mut().filter(adjoins) {
                        Some(run) => (run.value, run.comma) = (member.value, member.comma),
                        None => runs.push(member),
                    }
                    continue;
                }
                Some(Some(value)) => {
                    self.splices.push((member.value.clone(), self.render(value, own_indent)));
                }
                None => {}
            }
            last_kept = last;
            while let Some((inner, changes)) =
                within.next_if(|(inner, _)| member.value.contains(&inner.start))
            {
                let indent = self.indent_within(member.start..inner.start).unwrap_or(own_indent);
                self.change(inner.clone(), indent, changes, &mut None);
            }
        }

        let is_emptied = last_kept.is_none() && changes.appended.is_empty();
        let old_closing = closing.take_if(|_| is_emptied).unwrap_or_default();
        for (index, run) in runs.iter().enumerate() {
            self.remove(run, if index + 1 == runs.len() { &old_closing } else { "" });
        }
        // The list ends in a comma only if it did before.
        let has_trailing_comma = last.is_some_and(|(_, comma)| comma.is_some());
        let needs_comma = has_trailing_comma || !changes.appended.is_empty();
        match last_kept {
            Some((end, None)) if needs_comma => self.splices.push((end..end, ",".to_owned())),
            Some((_, Some(comma))) if !needs_comma => self.delete(comma..comma + 1),
            _ => {}
        }
        if changes.appended.is_empty() {
            return is_emptied;
        }

        let end = self.line_end;
        let indent = indent.map_or_else(|| format!("{outer}{}", self.unit), str::to_owned);
        let mut lines = changes.appended.iter().map(|(key, value)| {
            let key = key.map(|key| format!("{}: ", json!(key))).unwrap_or_default();
            format!("{end}{indent}{key}{}", self.render(value, &indent))
        });
        let mut addition = lines.join(",") + if has_trailing_comma { "," } else { "" };
        // They go after the last token or comment before the closing bracket.
        let tail = last.map_or(container.start + 1, |(end, _)| end)..container.end - 1;
        let at = tokens(text, tail.clone()).last().map_or(tail.start, |(_, token)| token.end);
        let at = text[..at].trim_end_matches('\r').len();
        if last.is_none() && !text[at..container.end].contains('\n') {
            addition += closing.insert(format!("{end}{outer}"));
        }
        self.splices.push((at..at, addition));
        false
    }

    /// `closing` is a line break that skillpm put after the member, and that goes with it.
    fn remove(&mut self, member: &Member, closing: &str) {
        let mut end = member.value.end;
        match member.comma {
            Some(comma) if comma == end => end += 1,
            Some(comma) => self.delete(comma..comma + 1),
            None => {}
        }
        if !member.follows_comment && self.text[end..].starts_with(closing) {
            end += closing.len();
        }
        let before = self.text[..member.start].trim_end_matches([' ', '\t']);
        // Without its line break, what follows the member would join a comment on the line above.
        let ends_line = self.text[end..].trim_start_matches([' ', '\t']).starts_with(['\r', '\n']);
        let keeps_break = member.follows_comment && !ends_line;
        self.delete(if keeps_break { before } else { without_break(before) }.len()..end);
    }

    fn delete(&mut self, range: Range<usize>) {
        self.splices.push((range, String::new()));
    }

    /// The indentation of the last line that starts within `part`.
    fn indent_within(&self, part: Range<usize>) -> Option<&'a str> {
        let (_, line) = self.text[part].rsplit_once('\n')?;
        Some(&line[..line.len() - line.trim_start_matches([' ', '\t']).len()])
    }

    fn render(&self, value: &Value, indent: &str) -> String {
        let end = self.line_end;
        let inner = format!("{indent}{}", self.unit);
        match value {
            Value::Object(fields) if !fields.is_empty() => {
                let field = |(key, value)| {
                    format!("{end}{inner}{}: {}", json!(key), self.render(value, &inner))
                };
                format!("{{{}{end}{indent}}}", fields.iter().map(field).join(","))
            }
            Value::Array(items) if items.iter().any(Value::is_object) => {
                let item = |item| format!("{end}{inner}{}", self.render(item, &inner));
                format!("[{}{end}{indent}]", items.iter().map(item).join(","))
            }
            Value::Array(items) => format!("[{}]", items.iter().join(", ")),
            other => other.to_string(),
        }
    }
}
