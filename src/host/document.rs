//! The text of a host's config, known to parse, and the entries in it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use serde_json::{Value, json};

use super::dialect::Syntax;
use super::hook_list::{Group, is_event};
use super::json_scan::{self, is_comment, members, members_at, tokens};
use super::rule_block::{self, INSTRUCTIONS};
use crate::sys::text::Text;

#[derive(Debug)]
pub struct Document {
    pub text: Text,
    /// What a file of another syntax says, as JSON, so that all are read in one way.
    as_json: Option<String>,
    /// For each map or list that has been asked about, by the keys that lead to it.
    indexes: Mutex<BTreeMap<String, Index>>,
}

/// What the members of a map or list go by and where their values are, sorted by the first.
type Index = Vec<(Box<str>, Range<usize>)>;

/// Entries, by the keys that lead to the map or list that holds them.
pub type Entries<'a> = BTreeMap<Vec<&'a str>, BTreeSet<&'a str>>;

/// Whether an entry stands for all of a plugin's hooks for one event.
pub fn is_hooks(home: &[&str], name: &str) -> bool {
    is_event(home) && name.starts_with('@')
}

impl Document {
    /// The error is a line and a cause.
    pub fn parse(syntax: Syntax, text: Text) -> Result<Self, (usize, String)> {
        let mut value = match syntax {
            Syntax::Toml => super::toml::parse(&text.content)?,
            Syntax::Markdown => json!({ INSTRUCTIONS: text.content }),
            Syntax::Json | Syntax::CommentedJson | Syntax::StrictJson => {
                json_scan::check(&text.content)?;
                return Ok(Self { text, as_json: None, indexes: Mutex::default() });
            }
        };
        rule_block::set_apart(&mut value, INSTRUCTIONS)?;
        value.sort_all_objects();
        Ok(Self { text, as_json: Some(value.to_string()), indexes: Mutex::default() })
    }

    pub fn json(&self) -> &str {
        self.as_json.as_ref().unwrap_or(&self.text.content)
    }

    /// The entry called `name` in the map or list that the keys in `home` lead to.
    pub fn get(&self, home: &[&str], name: &str) -> Option<Value> {
        let json = self.json();
        let mut indexes = self.indexes.lock().unwrap_or_else(PoisonError::into_inner);
        let index = indexes.entry(home.join("/")).or_insert_with(|| self.index(home));
        let from_name = &index[index.partition_point(|(other, _)| **other < *name)..];
        let found = from_name.iter().take_while(|(other, _)| **other == *name);
        let found = found.map(|(_, value)| value.clone());
        if !is_hooks(home, name) {
            return found.last().map(|value| json_scan::value(&json[value]));
        }
        let groups = Vec::from_iter(found.map(|group| Group::at(json, group).projected(name)));
        (!groups.is_empty()).then(|| groups.into())
    }

    fn index(&self, home: &[&str]) -> Index {
        let json = self.json();
        let mut index = Index::new();
        for member in members_at(json, home) {
            if is_event(home) && member.key.is_none() {
                let group = Group::at(json, member.value.clone());
                let owners = group.owners().into_iter();
                index.extend(owners.map(|name| (name.into(), member.value.clone())));
            }
            index.push((member.name(json).into(), member.value));
        }
        index.sort_unstable_by(|(a, at_a), (b, at_b)| (a, at_a.start).cmp(&(b, at_b.start)));
        index
    }

    /// In TOML, this is whatever follows a `#` on any line, so it may hold parts of strings too.
    pub fn comments(&self) -> Vec<&str> {
        let text = &self.text.content;
        if self.as_json.is_some() {
            return text.lines().filter_map(|line| Some(line[line.find('#')?..].trim())).collect();
        }
        let comments = tokens(text, 0..text.len()).filter(|(token, _)| is_comment(token));
        comments.map(|(_, range)| text[range].trim()).collect()
    }

    /// Visits the text of everything but `entries` and the maps and lists that lead to them, with
    /// the keys that lead to it.
    pub fn visit_others(&self, entries: &Entries, visit: &mut dyn FnMut(&[&str], &str)) {
        self.visit_within(&[], 0..self.json().len(), entries, visit);
    }

    fn visit_within(
        &self,
        path: &[&str],
        container: Range<usize>,
        entries: &Entries,
        visit: &mut dyn FnMut(&[&str], &str),
    ) {
        let json = self.json();
        let names = entries.iter().find(|(home, _)| *home == path).map(|(_, names)| names);
        let no_names = BTreeSet::new();
        let names = names.unwrap_or(&no_names);
        for member in members(json, container) {
            if names.contains(&*member.name(json)) {
                continue;
            }
            let value = &json[member.value.clone()];
            match &member.key {
                Some(key) => {
                    let path = [path, &[key]].concat();
                    let leads_to_entries = entries.keys().any(|home| home.starts_with(&path));
                    if leads_to_entries && value.starts_with(['{', '[']) {
                        self.visit_within(&path, member.value, entries, visit);
                    } else {
                        visit(&path, value);
                    }
                }
                None if is_event(path) => {
                    for part in Group::at(json, member.value).others(names) {
                        visit(path, part);
                    }
                }
                None => visit(path, value),
            }
        }
    }
}
