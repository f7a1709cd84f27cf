//! A host's config file, edited in place: only the entries named change, and every other byte stays.
//!
//! An entry is a server, by its name, or any other setting, by a pointer such as `/hooks/Stop/#1f0c`.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::dialect::Syntax;
use super::json::{Edits, Json, Scaffold, Shape, member_name};
use super::{ConfigFile, Dialect};
use crate::model::{Error, Result};
use crate::sys::text::{self, Text};

#[derive(Clone, Debug)]
pub struct Config {
    dialect: Dialect,
    text: Text,
    value: Value,
    pub scaffold: Scaffold,
}

impl Config {
    /// A file that is absent reads as empty. One that does not parse is an error.
    pub fn read(file: &ConfigFile, scaffold: Scaffold) -> Result<Self> {
        Self::parse(file.dialect, text::read(&file.path)?, scaffold).map_err(|(line, why)| {
            Error::new(format!("{}:{line}: {why}", file.name))
                .hint("mend the file; skillpm does not edit one that it cannot read")
        })
    }

    fn parse(
        dialect: Dialect,
        text: Option<Text>,
        mut scaffold: Scaffold,
    ) -> Result<Self, (usize, String)> {
        scaffold.file |= text.is_none();
        let text = text.unwrap_or_default();
        let value = match dialect.syntax {
            Syntax::Toml => super::toml::parse(&text.content)?,
            _ => super::json::parse(&text.content)?,
        };
        let key = dialect.key;
        if value.get(key).is_some_and(|servers| !servers.is_object()) {
            let line = text::line_at(&text.content, text.content.find(key).unwrap_or(0));
            return Err((line, format!("`{key}` is not a map of servers")));
        }
        Ok(Self { dialect, text, value, scaffold })
    }

    /// The keys that lead to the map or list holding an entry, and what the entry goes by there.
    fn home_of<'a>(&self, name: &'a str) -> (Vec<&'a str>, &'a str) {
        if let Some((keys, member)) = name.rsplit_once('/') {
            return (keys.split('/').skip(1).collect(), member);
        }
        let key = self.dialect.key;
        match self.dialect.inner_key {
            Some(inner) if self.value[key][inner].get(name).is_some() => (vec![key, inner], name),
            _ => (vec![key], name),
        }
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        let (home, member) = self.home_of(name);
        self.member(&home, member)
    }

    pub fn server_names(&self) -> Vec<String> {
        let outer = &self.value[self.dialect.key];
        let mut names = Vec::from_iter(outer.as_object().into_iter().flat_map(Map::keys).cloned());
        if let Some(inner) = self.dialect.inner_key {
            names.retain(|name| (self.dialect.allows_name)(name));
            names.extend(outer[inner].as_object().into_iter().flat_map(Map::keys).cloned());
        }
        names
    }

    fn member(&self, home: &[&str], name: &str) -> Option<&Value> {
        match home.iter().fold(&self.value, |value, key| &value[key]) {
            Value::Array(items) => items.iter().find(|item| member_name(item) == name),
            fields => fields.get(name),
        }
    }

    /// Whether the host will ignore the file for what skillpm forgave in it.
    pub fn is_too_loose(&self) -> bool {
        let content = &self.text.content;
        match self.dialect.syntax {
            Syntax::StrictJson if !content.trim().is_empty() => {
                serde_json::from_str::<serde::de::IgnoredAny>(content).is_err()
            }
            Syntax::CommentedJson => super::json::has_trailing_comma(content),
            _ => false,
        }
    }

    /// How many of the characters that start a comment stand outside its keys and values.
    /// An edit that lowers this has taken something that the user wrote.
    pub fn comment_marks(&self) -> usize {
        let mark = if self.dialect.syntax == Syntax::Toml { '#' } else { '/' };
        let in_values = self.value.to_string().matches(mark).count();
        self.text.content.matches(mark).count().saturating_sub(in_values)
    }

    /// Sets entries, or with `None` removes them.
    pub fn set(&mut self, edits: &Edits) -> Result<()> {
        let mut by_home = BTreeMap::<_, Edits>::new();
        for (name, entry) in edits {
            let (home, member) = self.home_of(name);
            by_home.entry(home).or_default().insert(member, *entry);
        }
        // The deepest go first, so that a file is emptied before its own keys are.
        for (home, edits) in by_home.into_iter().rev() {
            self.set_in(&home, &edits)?;
        }
        Ok(())
    }

    fn set_in(&mut self, home: &[&str], edits: &Edits) -> Result<()> {
        let mut edited = self.clone();
        if self.dialect.syntax == Syntax::Toml {
            super::toml::set(&mut edited.text.content, self.dialect.key, edits)?;
        } else {
            let is_list = edits.keys().any(|name| name.starts_with('#'));
            edited.json().set(home, if is_list { Shape::Array } else { Shape::Object }, edits)?;
        }
        edited.reread()?;
        if let Some(after_edit) = self.dialect.after_edit {
            after_edit(&edited.value.clone(), &mut edited.json())?;
            edited.reread()?;
        }
        // An edit is kept only if it did what it was meant to, and nothing else.
        let harms_others = edited.others(home, edits) != self.others(home, edits);
        if let Some((name, _)) =
            edits.iter().find(|(name, it)| harms_others || edited.member(home, name) != **it)
        {
            return Err(Error::new(format!("`{name}` cannot be edited in place"))
                .hint("edit that entry by hand"));
        }
        *self = edited;
        Ok(())
    }

    fn json(&mut self) -> Json<'_> {
        Json { text: &mut self.text.content, scaffold: &mut self.scaffold }
    }

    fn reread(&mut self) -> Result<()> {
        let reread = Self::parse(self.dialect, Some(self.text.clone()), self.scaffold.clone());
        *self = reread
            .map_err(|(_, why)| Error::new(format!("the edit would break the file: {why}")))?;
        Ok(())
    }

    /// Everything in the file that `edits` must leave alone.
    fn others(&self, home: &[&str], edits: &Edits) -> Map<String, Value> {
        let mut value = self.value.clone();
        match value.pointer_mut(&String::from_iter(home.iter().map(|key| format!("/{key}")))) {
            Some(Value::Object(fields)) => {
                fields.retain(|name, _| !edits.contains_key(name.as_str()))
            }
            Some(Value::Array(items)) => {
                items.retain(|item| !edits.contains_key(&*member_name(item)))
            }
            _ => {}
        }
        let mut fields = value.as_object().cloned().unwrap_or_default();
        fields.remove("inputs");
        drop_empty(&mut fields);
        fields
    }

    /// What the file should hold, or `None` if it should not exist.
    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        (!(self.scaffold.file && self.text.content.is_empty())).then(|| self.text.to_bytes())
    }
}

#[cfg(test)]
#[path = "config_tests.rs"]
mod tests;

/// Maps and lists come and go with the entries in them.
fn drop_empty(fields: &mut Map<String, Value>) {
    fields.retain(|_, value| {
        if let Value::Object(inner) = value {
            drop_empty(inner);
        }
        *value != json!({}) && *value != json!([])
    });
}
