//! Which of a plugin's files belong to which of its parts.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::parts::{BURIED, Parts};
use crate::model::RelPath;
use crate::skill::{Files, is_script_by_name};

/// One part, in every reading of the plugin.
#[derive(Default)]
pub struct Member {
    /// What a manifest or a shared file says of it.
    pub entries: String,
    /// The files that are its own text, or that it starts.
    pub main: BTreeSet<RelPath>,
    /// The other files of a skill.
    pub others: BTreeSet<RelPath>,
}

/// By the word for each one's kind, and its name. A hook's name is its event.
pub type Members = BTreeMap<(&'static str, String), Member>;

impl Parts {
    pub fn members(&self, files: &Files) -> Members {
        let mut members = Members::new();
        for reading in self.readings() {
            for (kind, name, prompt) in reading.prompts().filter(|(kind, ..)| *kind != BURIED) {
                let member = members.entry((kind, name.to_string())).or_default();
                match &prompt.file {
                    Some(file) => drop(member.main.insert(file.clone())),
                    None => member.entries += &prompt.document.body,
                }
                if kind == "skill" {
                    member
                        .others
                        .extend(files.within(&prompt.folder()).map(|file| file.path.clone()));
                }
            }
            let hooks = reading.hooks.iter().map(|(event, groups)| ("hook", event, json!(groups)));
            let servers = [("server", &reading.mcp), ("language server", &reading.lsp)];
            let servers = servers.into_iter().flat_map(|(kind, all)| {
                all.iter().map(move |(name, entry)| (kind, name, entry.clone()))
            });
            for (kind, name, entry) in hooks.chain(servers) {
                let entry = entry.to_string();
                // A wrapper may be given a script by its name alone.
                let started = files.iter().filter(|file| {
                    let is_script = file.has_shebang || is_script_by_name(&file.path);
                    entry.contains(&format!("/{}", file.path))
                        || is_script && entry.contains(&format!(" {}", file.path.file_name()))
                });
                let member = members.entry((kind, name.clone())).or_default();
                member.main.extend(started.map(|file| file.path.clone()));
                member.entries += &entry;
            }
        }
        for file in files.iter() {
            if let Some(name) = self.rule_in(&file.path) {
                members
                    .entry(("rule", name.to_string()))
                    .or_default()
                    .main
                    .insert(file.path.clone());
            }
        }
        members
    }

    /// The files that declare its hooks and servers.
    pub fn declarations(&self) -> impl Iterator<Item = &RelPath> {
        let all = self.readings().flat_map(|reading| &reading.declared_in);
        all.map(|(_, path)| path).filter(|path| path.as_str().ends_with(".json"))
    }
}
