//! A host's config file, edited in place: only the entries named change, and every other byte stays.
//!
//! | An entry's name | What it stands for |
//! |---|---|
//! | `tools` | The server of that name |
//! | `/enabledPlugins/kit@skillpm` | A member of any other map |
//! | `/plugins/#1f0c` | A member of a list, by a digest of its content |
//! | `/hooks/Stop/@kit` | A plugin's hooks for one event, as a list of groups |
//! | `/skillpm-rules/python` | A rule in the [block](super::rule_block) of a text |

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use itertools::Itertools;
use jsonc_parser::tokens::Token;
use serde_json::{Value, json};

use super::dialect::{INPUT_PREFIX, Syntax};
use super::document::{Document, Entries, is_hooks};
use super::json::{Edits, Json, Scaffold, Shape};
use super::json_scan::{self, is_comment, members_at, tokens};
use super::places::is_listed_rule;
use super::rule_block::{self, RULES};
use super::{ConfigFile, Dialect, Key, hook_list};
use crate::model::{Error, Result, SkillName, list};
use crate::project::markers::{self, Gaps};
use crate::sys::text::{self, Text};

/// A clone shares the file's text.
#[derive(Clone, Debug)]
pub struct Config {
    name: String,
    dialect: Dialect,
    /// The file, or our side of it if it has conflict markers.
    document: Arc<Document>,
    theirs: Option<Arc<Document>>,
    pub scaffold: Scaffold,
}

impl Config {
    /// A file that is absent reads as empty, and one with conflict markers as our side.
    /// One that does not parse is an error.
    pub fn read(file: &ConfigFile, scaffold: Scaffold) -> Result<Self> {
        Self::parse(&file.name, file.dialect, text::read(&file.path)?, scaffold)
    }

    pub fn parse(
        name: &str,
        dialect: Dialect,
        text: Option<Text>,
        mut scaffold: Scaffold,
    ) -> Result<Self> {
        scaffold.file |= text.is_none();
        let text = text.unwrap_or_default();
        let encoding = text.encoding;
        let side = |whose: &str, content: String| {
            let document = document(dialect, Text { content, encoding });
            document.map_err(|(_, why)| conflict(name, &format!("{whose} side is broken: {why}")))
        };
        // A file that parses can only be quoting its markers, in a string or a comment.
        let sides = markers::sides(name, &text.content, Gaps::Closed);
        let (document, theirs) = match document(dialect, text) {
            Ok(document) => (document, None),
            Err((line, why)) => {
                let (ours, theirs) = sides?.ok_or_else(|| {
                    Error::new(format!("{name}:{line}: {why}"))
                        .hint("mend the file; skillpm does not edit one that it cannot read")
                })?;
                (side("our", ours)?, Some(side("their", theirs)?))
            }
        };
        Ok(Self { name: name.to_owned(), dialect, document, theirs, scaffold })
    }

    /// The keys that lead to the map or list holding an entry, and what the entry goes by there.
    fn home_of<'a>(&self, name: &'a str) -> (Vec<&'a str>, &'a str) {
        if let Some((keys, member)) = name.rsplit_once('/') {
            return (keys.split('/').skip(1).collect(), member);
        }
        let key = self.dialect.key;
        match self.dialect.inner_key {
            Some(inner) if self.document.get(&[key, inner], name).is_some() => {
                (vec![key, inner], name)
            }
            _ => (vec![key], name),
        }
    }

    pub fn get(&self, name: &str) -> Option<Value> {
        let (home, member) = self.home_of(name);
        self.document.get(&home, member)
    }

    pub fn server_names(&self) -> Vec<String> {
        let keys = |path: &[&str]| {
            members_at(self.document.json(), path).filter_map(|server| server.key).unique()
        };
        let mut names = Vec::from_iter(keys(&[self.dialect.key]).map(String::from));
        if let Some(inner) = self.dialect.inner_key {
            names.retain(|name| (self.dialect.allows_name)(name));
            names.extend(keys(&[self.dialect.key, inner]).map(String::from));
        }
        names
    }

    /// The key of each rule in its block, or in its list of files to load.
    pub fn rule_keys(&self) -> Vec<Key> {
        let json = self.document.json();
        let in_block = members_at(json, &[RULES]).filter_map(|rule| rule.key?.parse().ok());
        let mut keys: Vec<_> = in_block.map(Key::Rule).collect();
        for list in [&["instructions"][..], &["context", "fileName"]] {
            let items = members_at(json, list)
                .filter(|item| is_listed_rule(&json_scan::value(&json[item.value.clone()])));
            keys.extend(
                items.map(|item| Key::Setting(format!("/{}/{}", list.join("/"), item.name(json)))),
            );
        }
        keys
    }

    /// The key of each plugin's hooks for each event, with that plugin.
    pub fn hook_keys(&self) -> Vec<(Key, SkillName)> {
        let json = self.document.json();
        let mut keys = Vec::new();
        for event in members_at(json, &["hooks"]) {
            for member in json_scan::members(json, event.value.clone()) {
                let owned = |name: &str, plugin: &str| {
                    let key = format!("/hooks/{}/{name}", event.name(json));
                    key.parse().ok().zip(plugin.parse().ok())
                };
                // Cursor's hooks are in no groups.
                let command = json_scan::field(json, member.value.clone(), "command")
                    .map(|at| json_scan::value(&json[at]));
                let plugin =
                    command.as_ref().and_then(Value::as_str).and_then(hook_list::hook_owner);
                keys.extend(plugin.and_then(|plugin| owned(&member.name(json), plugin)));
                let group = hook_list::Group::at(json, member.value);
                keys.extend(
                    group.owners().into_iter().filter_map(|owner| owned(owner, &owner[1..])),
                );
            }
        }
        keys
    }

    /// Whether the file would be gone without these entries.
    pub fn holds_only(&self, names: &[String]) -> bool {
        let mut has_others = self.comment_marks() > 0;
        self.visit_others(&self.entries(names.iter().map(String::as_str)), &mut |_, _| {
            has_others = true
        });
        !has_others
    }

    /// Whether the host will ignore the file for what skillpm forgave in it.
    pub fn is_too_loose(&self) -> bool {
        let content = &self.document.text.content;
        match self.dialect.syntax {
            Syntax::StrictJson if !content.trim().is_empty() => {
                serde_json::from_str::<serde::de::IgnoredAny>(content).is_err()
            }
            Syntax::CommentedJson => json_scan::has_trailing_comma(content),
            _ => false,
        }
    }

    /// How many marks that start a comment stand outside its keys and values.
    /// An edit that lowers this has taken something that the user wrote.
    pub fn comment_marks(&self) -> usize {
        match self.dialect.syntax {
            Syntax::Toml => {}
            Syntax::Markdown => return 0,
            _ => return self.document.comments().len(),
        }
        let in_values = self.document.json().matches('#').count();
        self.document.text.content.matches('#').count().saturating_sub(in_values)
    }

    /// Sets entries, or with `None` removes them.
    pub fn set(&mut self, edits: &Edits) -> Result<()> {
        // Hooks come last, so that a plugin's come out right even if one is also named by its digest.
        let mut rounds = [BTreeMap::<_, Edits>::new(), BTreeMap::new()];
        for (name, entry) in edits {
            let (home, member) = self.home_of(name);
            let round = &mut rounds[usize::from(is_hooks(&home, member))];
            round.entry(home).or_default().insert(member, *entry);
        }
        let mut edited = self.clone();
        for round in rounds.iter().filter(|round| !round.is_empty()) {
            edited = edited.with(round)?;
        }
        *self = edited;
        Ok(())
    }

    fn with(&self, edits: &BTreeMap<Vec<&str>, Edits>) -> Result<Self> {
        let mut text = self.document.text.clone();
        let mut scaffold = self.scaffold.clone();
        let mut json = Json { text: &mut text.content, scaffold: &mut scaffold };
        let header = self.dialect.header.map(|header| header());
        if let Some((key, value)) = &header
            && json_scan::find(json.text, &[key]).is_none()
            && (json.scaffold.file || edits.keys().any(|home| home.first() == Some(&"hooks")))
        {
            json.set(&[], Shape::Object, &[(*key, Some(value))].into())?;
        }
        // The deepest go first, so that a file is emptied before its own keys are.
        for (home, edits) in edits.iter().rev() {
            if self.dialect.syntax == Syntax::Markdown {
                rule_block::set_in_markdown(json.text, edits);
            } else if home == &[RULES] {
                rule_block::set_in_toml(json.text, edits)?;
            } else if self.dialect.syntax == Syntax::Toml {
                super::toml::set(json.text, self.dialect.key, edits)?;
            } else if edits.keys().any(|name| is_hooks(home, name)) {
                json.change(home, Shape::Array, |text, list| {
                    hook_list::changes(text, list, edits, self.dialect.holds_places)
                })?;
            } else {
                let is_list = edits.keys().any(|name| name.starts_with('#'));
                json.set(home, if is_list { Shape::Array } else { Shape::Object }, edits)?;
            }
        }
        if let Some((key, value)) = header
            && json.scaffold.file
            && json_scan::value(json.text) == json!({ key: value })
        {
            json.set(&[], Shape::Object, &[(key, None)].into())?;
        }
        if let Some(after_edit) = self.dialect.after_edit {
            after_edit(&mut json)?;
        }
        let document = document(self.dialect, text)
            .map_err(|(_, why)| Error::new(format!("the edit would break the file: {why}")))?;
        let edited = Self { document, scaffold, ..self.clone() };

        // An edit is kept only if it did what it was meant to, and nothing else.
        let entries =
            edits.iter().map(|(home, edits)| (home.clone(), edits.keys().copied().collect()));
        let entries = Entries::from_iter(entries);
        let [before, after] = [self, &edited].map(|config| {
            let mut hasher = DefaultHasher::new();
            config.visit_others(&entries, &mut |path, text| (path, text).hash(&mut hasher));
            hasher.finish()
        });
        for (home, edits) in edits {
            for (name, entry) in edits {
                if before != after || edited.document.get(home, name).as_ref() != *entry {
                    return Err(Error::new(format!("`{name}` cannot be edited in place"))
                        .hint("edit that entry by hand"));
                }
            }
        }
        Ok(edited)
    }

    fn entries<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Entries<'a> {
        let mut entries = Entries::new();
        for (home, member) in names.into_iter().map(|name| self.home_of(name)) {
            entries.entry(home).or_default().insert(member);
        }
        entries
    }

    /// Visits all that the file holds but `entries`, and the inputs that come and go with them.
    fn visit_others(&self, entries: &Entries, visit: &mut dyn FnMut(&[&str], &str)) {
        let json = self.document.json();
        let mut inputs = Vec::new();
        let mut entries = entries.clone();
        if self.dialect.after_edit.is_some() {
            inputs.extend(members_at(json, &["inputs"]).map(|input| input.name(json)));
            let own = inputs.iter().map(|id| &**id).filter(|id| id.starts_with(INPUT_PREFIX));
            entries.entry(vec!["inputs"]).or_default().extend(own);
        }
        if let Some((key, value)) = self.dialect.header.map(|header| header())
            && self.document.get(&[], key).is_none_or(|found| found == value)
        {
            entries.entry(Vec::new()).or_default().insert(key);
        }
        self.document.visit_others(&entries, visit);
    }

    /// Takes these entries for skillpm's, in a file that it has no record of. Each map or list that
    /// holds nothing else then goes with its last entry, and so does the file.
    pub fn adopt(&mut self, names: &[&str]) {
        let entries = self.entries(names.iter().copied().filter(|name| self.get(name).is_some()));
        if entries.is_empty() {
            return;
        }
        let inputs = self.dialect.after_edit.map(|_| vec!["inputs"]);
        let homes = entries.keys().chain(&inputs);
        let paths = homes.flat_map(|home| (0..=home.len()).map(|depth| &home[..depth]));
        let mut only_ours = BTreeSet::from_iter(paths);
        self.visit_others(&entries, &mut |other, _| {
            only_ours.retain(|path| !other.starts_with(path))
        });
        for path in only_ours {
            if path.is_empty() {
                self.scaffold.file |= self.comment_marks() == 0;
            } else if path != [RULES] && json_scan::find(self.document.json(), path).is_some() {
                self.scaffold.keys.insert(path.join("."));
            }
        }
    }

    /// Whether the file has conflict markers. Writing [`Self::to_bytes`] then drops their side.
    pub fn is_merging(&self) -> bool {
        self.theirs.is_some()
    }

    /// Refuses a merge conflict whose sides differ in anything but these entries.
    pub fn check_sides(&self, names: &[&str]) -> Result<()> {
        let Some(theirs) = &self.theirs else { return Ok(()) };
        let theirs = Self { document: Arc::clone(theirs), ..self.clone() };
        let [ours, theirs] = [self, &theirs].map(|side| side.outline_without(names));
        let parts = ours.keys().merge(theirs.keys()).dedup();
        let differing = list(parts.filter(|part| ours.get(*part) != theirs.get(*part)));
        if differing.is_empty() {
            return Ok(());
        }
        Err(conflict(&self.name, &format!("its sides differ in {differing}")))
    }

    /// A hash of each part of the file but these entries, whatever its layout, by what to call it.
    fn outline_without(&self, names: &[&str]) -> BTreeMap<String, u64> {
        let mut outline = BTreeMap::new();
        let mut note = |part: String, text: &mut dyn Iterator<Item = &str>| {
            let hash: &mut u64 = outline.entry(part).or_default();
            let mut hasher = DefaultHasher::new();
            hash.hash(&mut hasher);
            text.for_each(|piece| piece.hash(&mut hasher));
            *hash = hasher.finish();
        };
        let mut entries = self.entries(names.iter().copied());
        entries.entry(vec![self.dialect.key]).or_default();
        self.visit_others(&entries, &mut |path, text| {
            let significant = tokens(text, 0..text.len())
                .filter(|(token, _)| !is_comment(token) && *token != Token::Comma);
            note(format!("`{}`", path.join(".")), &mut significant.map(|(_, range)| &text[range]));
        });
        let comments = if self.comment_marks() > 0 { self.document.comments() } else { Vec::new() };
        note("comments".to_owned(), &mut comments.into_iter());
        outline
    }

    /// What the file should hold, or `None` if it should not exist.
    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        let text = &self.document.text;
        (!(self.scaffold.file && text.content.trim().is_empty())).then(|| text.to_bytes())
    }
}

/// The error is a line and a cause.
fn document(dialect: Dialect, text: Text) -> Result<Arc<Document>, (usize, String)> {
    let document = Document::parse(dialect.syntax, text)?;
    let key = dialect.key;
    let json = document.json();
    if json_scan::find(json, &[key]).is_some_and(|servers| !json[servers].starts_with('{')) {
        let content = &document.text.content;
        let line = text::line_at(content, content.find(key).unwrap_or(0));
        return Err((line, format!("`{key}` is not a map of servers")));
    }
    Ok(Arc::new(document))
}

fn conflict(file: &str, why: &str) -> Error {
    Error::new(format!("`{file}` has a merge conflict that skillpm cannot settle: {why}"))
        .hint("settle it by hand, keeping either side of skillpm's own entries, and sync again")
}

#[cfg(test)]
#[path = "config_tests.rs"]
mod tests;
