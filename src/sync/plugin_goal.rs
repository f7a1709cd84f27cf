//! Where each plugin goes: whole where a host can load it so, and in pieces for the others.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use serde_json::Value;

use super::goal::Goal;
use super::wanted::{Copies, Piece, PieceOf, WantedCopy, WantedSetting};
use crate::host::{ConfigFile, Folder, PLUGINS_FOLDER, PluginLayout, hook_start};
use crate::lock::Locked;
use crate::model::{Part, SkillName, shell_word};
use crate::plugin::ROOT_VARIABLE;
use crate::plugin::loose::Root;
use crate::project::Scope;
use crate::sys::fs;

impl Goal {
    pub(super) fn add_plugins(&mut self, plugins: &[Arc<Locked>], places: &PluginLayout) {
        // Plugins that are switched off count too, so that switching one renames no other's skill.
        let all = Vec::from_iter(self.skills.values().filter(|it| it.is_plugin()).cloned());
        let shared =
            BTreeSet::from_iter(all.iter().flat_map(|it| &it.provides.skills).duplicates());
        for plugin in plugins {
            for folder in &places.whole {
                let copy = WantedCopy { entry: Arc::clone(plugin), piece: None };
                self.folder(folder).insert(plugin.name().clone(), copy);
            }
            if let Some(home) = &places.home {
                self.add_pieces(plugin, places, &home.path.join(plugin.name().as_str()), &shared);
            }
        }
        self.served.extend(places.served.iter().cloned());
    }

    fn add_pieces(
        &mut self,
        plugin: &Arc<Locked>,
        places: &PluginLayout,
        home: &Path,
        shared: &BTreeSet<&SkillName>,
    ) {
        let (name, provides) = (plugin.name(), &plugin.provides);
        // A user's own plugins are used from any folder, so only a whole path finds them.
        let (from_project, start) = match self.scope {
            Scope::Project => (format!("{PLUGINS_FOLDER}/{name}"), hook_start(name)),
            Scope::User => (
                home.display().to_string(),
                format!("{ROOT_VARIABLE}={}", shell_word(home.display())),
            ),
        };
        let skills = places.skills.iter().map(|folder| (folder, PieceOf::Skill, &provides.skills));
        let prompts = places.prompts.iter().map(|(folder, part, place)| {
            let names = if *part == Part::Agents { &provides.agents } else { &provides.commands };
            (folder, PieceOf::Prompt(*part, place), names)
        });
        for (folder, of, names) in skills.chain(prompts) {
            let root = Root {
                from_project: from_project.clone(),
                from_folder: fs::relative(home, &folder.path),
            };
            for own_name in names {
                let copies = self.folder(folder);
                let piece = Piece { of, name: own_name.clone(), root: root.clone() };
                let installed_as = free_name(name, &piece, shared, copies);
                copies.insert(
                    installed_as,
                    WantedCopy { entry: Arc::clone(plugin), piece: Some(piece) },
                );
            }
        }
        for (file, place) in &places.hooks {
            for (pointer, value) in place.spell(plugin, &start).0 {
                self.set(file, pointer, value, name);
            }
        }
        for (settings, files) in &places.enabling {
            for ((_, pointer, value), file) in settings(name).into_iter().zip(files) {
                self.set(file, pointer, value, name);
            }
        }
    }

    pub(super) fn folder(&mut self, folder: &Folder) -> &mut Copies {
        let known = self.folders.iter().position(|(it, _)| it.path == folder.path);
        let at = known.unwrap_or(self.folders.len());
        if known.is_none() {
            self.folders.push((folder.clone(), Copies::new()));
        }
        &mut self.folders[at].1
    }

    fn set(&mut self, file: &ConfigFile, pointer: String, value: Value, plugin: &SkillName) {
        let (_, settings) = self
            .settings
            .entry(file.path.clone())
            .or_insert_with(|| (file.clone(), Default::default()));
        let setting =
            settings.entry(pointer).or_insert(WantedSetting { value, plugins: Vec::new() });
        setting.plugins.push(plugin.clone());
    }
}

/// A skill keeps its name unless another has it. Of plugins that share a name none keeps it, so that
/// adding one never gives the name a new meaning. An agent or a command always takes its plugin's name
/// in front, as in Claude Code, so that it cannot replace one that is built into the host.
fn free_name(
    plugin: &SkillName,
    piece: &Piece,
    shared: &BTreeSet<&SkillName>,
    taken: &Copies,
) -> SkillName {
    let name = &piece.name;
    let is_own_enough = matches!(piece.of, PieceOf::Skill) && !shared.contains(name)
        || name.as_str().starts_with(&format!("{plugin}-"));
    if is_own_enough && !taken.contains_key(name) {
        return name.clone();
    }
    let prefixed = SkillName::slug(&format!("{plugin}-{name}")).unwrap_or(name.clone());
    prefixed.unless(|it| taken.contains_key(it))
}
