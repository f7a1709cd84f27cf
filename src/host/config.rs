//! A host's MCP file, edited in place: only the entries named change, and every other byte stays.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::dialect::INPUT_PREFIX;
use super::json::{Json, Member};
use super::{ConfigFile, Dialect};
use crate::model::{Error, Result};
use crate::sys::text::{self, Text};

/// What was added to a file only to hold entries, so that it can go when the last of them does.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scaffold {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    file: bool,
    /// The braces added to a file that held no value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) root: Option<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) keys: BTreeSet<String>,
    /// The line break put before a closing bracket, by the key that it closes.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) breaks: BTreeMap<String, String>,
}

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
        let value = match dialect {
            Dialect::Codex => super::toml::parse(&text.content)?,
            _ => super::json::parse(&text.content)?,
        };
        let key = dialect.key();
        if value.get(key).is_some_and(|servers| !servers.is_object()) {
            let line = text::line_at(&text.content, text.content.find(key).unwrap_or(0));
            return Err((line, format!("`{key}` is not a map of servers")));
        }
        Ok(Self { dialect, text, value, scaffold })
    }

    /// The keys that lead to the map holding `name`. OpenCode 2 nests its servers one deeper.
    fn home_of(&self, name: &str) -> Vec<&'static str> {
        let is_nested =
            self.dialect == Dialect::OpenCode && self.value["mcp"]["servers"].get(name).is_some();
        [self.dialect.key()].into_iter().chain(is_nested.then_some("servers")).collect()
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.home_of(name).iter().fold(&self.value, |value, key| &value[key]).get(name)
    }

    /// Whether the host will ignore the file for what skillpm forgave in it.
    pub fn is_too_loose(&self) -> bool {
        let is_strict =
            matches!(self.dialect, Dialect::Claude | Dialect::Opensquad | Dialect::OpenAgentd);
        let content = &self.text.content;
        is_strict
            && !content.trim().is_empty()
            && serde_json::from_str::<serde::de::IgnoredAny>(content).is_err()
    }

    /// How many of the characters that start a comment stand outside its keys and values.
    /// An edit that lowers this has taken something that the user wrote.
    pub fn comment_marks(&self) -> usize {
        let mark = if self.dialect == Dialect::Codex { '#' } else { '/' };
        let in_values = self.value.to_string().matches(mark).count();
        self.text.content.matches(mark).count().saturating_sub(in_values)
    }

    /// Sets an entry, or with `None` removes it.
    pub fn set(&mut self, name: &str, entry: Option<&Value>) -> Result<()> {
        let (home, mut edited) = (self.home_of(name), self.clone());
        let content = &mut edited.text.content;
        if self.dialect == Dialect::Codex {
            super::toml::set(content, self.dialect.key(), name, entry)?;
        } else {
            Json { text: content, scaffold: &mut edited.scaffold }.set(
                &home,
                Member::Key(name),
                entry,
            )?;
        }
        edited.reread()?;
        if self.dialect == Dialect::VsCode {
            edited.match_inputs()?;
        }
        // An edit is kept only if it did what it was meant to, and nothing else.
        if edited.get(name) != entry || edited.others(&home, name) != self.others(&home, name) {
            return Err(Error::new(format!("`{name}` cannot be edited in place"))
                .hint("edit that entry by hand"));
        }
        *self = edited;
        Ok(())
    }

    fn reread(&mut self) -> Result<()> {
        let reread = Self::parse(self.dialect, Some(self.text.clone()), self.scaffold.clone());
        *self = reread
            .map_err(|(_, why)| Error::new(format!("the edit would break the file: {why}")))?;
        Ok(())
    }

    /// Everything in the file that an edit of `name` must leave alone.
    fn others(&self, home: &[&str], name: &str) -> Map<String, Value> {
        let mut value = self.value.clone();
        if let Some(Value::Object(servers)) = value.pointer_mut(&format!("/{}", home.join("/"))) {
            servers.remove(name);
        }
        let mut fields = value.as_object().cloned().unwrap_or_default();
        fields.retain(|key, value| key != "inputs" && *value != json!({}));
        fields
    }

    /// Gives VS Code a prompt for each secret that an entry refers to, and no others of skillpm's.
    fn match_inputs(&mut self) -> Result<()> {
        let servers = self.value["servers"].to_string();
        let used =
            servers.split("${input:").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
        let used = BTreeSet::from_iter(used.filter(|id| id.starts_with(INPUT_PREFIX)));
        let inputs = self.value["inputs"].as_array().into_iter().flatten();
        let present = BTreeSet::from_iter(inputs.filter_map(|input| input["id"].as_str()));
        let mut json = Json { text: &mut self.text.content, scaffold: &mut self.scaffold };
        for id in used.symmetric_difference(&present) {
            let Some(name) = id.strip_prefix(INPUT_PREFIX) else { continue };
            let prompt =
                json!({ "type": "promptString", "id": id, "description": name, "password": true });
            json.set(&["inputs"], Member::Id(id), used.contains(id).then_some(&prompt))?;
        }
        self.reread()
    }

    /// What the file should hold, or `None` if it should not exist.
    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        (!(self.scaffold.file && self.text.content.is_empty())).then(|| self.text.to_bytes())
    }
}

#[cfg(test)]
#[path = "config_tests.rs"]
mod tests;
