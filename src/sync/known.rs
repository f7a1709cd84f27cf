//! The server commands and hooks that some checkout of a repository has had.
//!
//! Checking out a stranger's branch must not hand its commands to an agent, so a sync that git starts
//! holds the others back. The list is kept in `.git`, which no branch can write to.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::json;

use super::copies::{self, Action};
use super::plan::Plan;
use super::servers::ServerAction;
use crate::lock::Locked;
use crate::model::{Digest, Result, Server, SkillName};
use crate::plugin::{self, Parts};
use crate::project::{Checkout, Project, Scope};
use crate::skill::Files;
use crate::sys::fs::{self, Mode};
use crate::sys::text;

/// Something that a host starts or calls without being asked.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Started {
    shown: String,
    /// Of its whole definition, since a variable can change what a command does.
    digest: String,
}

impl Started {
    fn server(name: &str, server: &Server) -> Self {
        let digest = Digest::of(json!([name, server]).to_string()).hex();
        Self { shown: format!("mcp {name}: {server}"), digest }
    }

    /// What a host starts because this copy is there.
    fn by(entry: &Locked, files: Option<&Files>) -> Vec<Self> {
        // A skill's folder may be a plugin too, which the lock does not say.
        let unlisted = files.filter(|it| !entry.is_plugin() && it.get(plugin::MANIFEST).is_some());
        let unlisted = unlisted.and_then(|files| {
            Some(plugin::capabilities(files, &Parts::read(files).ok()?, |_| false))
        });
        let (id, it) = (&entry.id, unlisted.as_ref().unwrap_or(&entry.capabilities));
        let mut all = Vec::new();
        // A plain skill's server has an entry of its own, which is held back alone.
        for (name, server) in it.mcp.iter().filter(|_| entry.is_plugin() || unlisted.is_some()) {
            all.push(Self::server(&format!("{id}:{name}"), server));
        }
        for (kind, definitions) in [("hook", &it.hooks), ("mcp", &it.other_mcp), ("lsp", &it.lsp)] {
            for (name, json) in definitions {
                let shown = format!("{kind} {id}:{name}: {json}");
                all.push(Self { digest: Digest::of(&shown).hex(), shown });
            }
        }
        all
    }
}

fn file(project: &Project) -> Option<PathBuf> {
    if project.scope == Scope::User {
        return None;
    }
    Some(Checkout::shared_folder(&project.root)?.join("skillpm-known-commands"))
}

/// A list that is missing or unreadable is empty, which only holds more back.
fn read(project: &Project) -> BTreeSet<String> {
    let text = file(project).and_then(|file| text::read(&file).ok()?).unwrap_or_default();
    text.content.lines().map(str::to_owned).collect()
}

impl Plan {
    /// Leaves as it is each server, skill and plugin that would bring something new to the repository,
    /// and gives back what that is.
    pub fn hold_back_new_commands(&mut self, project: &Project) -> Vec<String> {
        let known = read(project);
        let (mut held, mut plugins) = (BTreeSet::new(), BTreeSet::new());
        for plugin in self.goal.skills.values() {
            let mut new = Started::by(plugin, self.files.get(plugin.name()));
            new.retain(|it| !known.contains(&it.digest));
            if !new.is_empty() && self.writes_for(plugin.name()) {
                plugins.insert(plugin.name().clone());
                held.extend(new);
            }
        }
        for (copy, action) in &mut self.copies {
            if plugins.contains(&copy.owner.name) {
                copy.is_skipped = true;
                *action = copies::decide(copy);
            }
        }
        let are_held = |owners: &[SkillName]| owners.iter().all(|it| plugins.contains(it));
        for config in &mut self.configs {
            let (servers, settings) =
                (self.goal.servers_in(&config.file), self.goal.settings_in(&config.file));
            for step in config.steps.iter_mut().filter(|it| it.writes() && it.wanted.is_some()) {
                if let Some((_, wanted)) = servers.get(&*step.name) {
                    let started = Started::server(&step.name, &wanted.server);
                    if wanted.is_plugins && are_held(&wanted.skills) {
                        step.skip();
                    } else if !known.contains(&started.digest) {
                        step.skip();
                        held.insert(started);
                    }
                } else if settings.get(&step.name).is_some_and(|it| are_held(&it.plugins)) {
                    step.skip();
                }
            }
        }
        held.into_iter().map(|it| it.shown).collect()
    }

    /// Whether a copy, a piece or a setting of this plugin is to be written.
    fn writes_for(&self, plugin: &SkillName) -> bool {
        for config in &self.configs {
            let settings = self.goal.settings_in(&config.file);
            for step in config.steps.iter().filter(|step| step.writes()) {
                if settings.get(&step.name).is_some_and(|it| it.plugins.contains(plugin)) {
                    return true;
                }
            }
        }
        self.copies.iter().any(|(copy, action)| {
            copy.owner.name == *plugin && matches!(action, Action::Install | Action::Replace(_))
        })
    }

    /// Adds to the list what is in place: once the plan `is_applied`, or else before it is.
    pub fn remember_commands(&self, project: &Project, is_applied: bool) -> Result<()> {
        let mut had = Vec::new();
        for (copy, action) in self.copies.iter().filter(|(copy, _)| copy.piece.is_none()) {
            if let Some(plugin) = &copy.wanted
                && (*action == Action::Keep || is_applied && action.moves())
            {
                had.extend(Started::by(
                    plugin,
                    self.files.get(plugin.name()).or(copy.current_files()),
                ));
            }
        }
        for config in &self.configs {
            let servers = self.goal.servers_in(&config.file);
            for step in &config.steps {
                if let Some((_, wanted)) = servers.get(&*step.name)
                    && (step.action == ServerAction::Keep || is_applied && step.writes())
                {
                    had.push(Started::server(&step.name, &wanted.server));
                }
            }
        }
        if had.is_empty() {
            return Ok(());
        }
        let mut known = read(project);
        let before = known.len();
        known.extend(had.into_iter().map(|it| it.digest));
        if known.len() > before
            && let Some(file) = file(project)
        {
            let lines = String::from_iter(known.iter().map(|digest| format!("{digest}\n")));
            fs::write_atomic(&file, lines.as_bytes(), Mode::Plain)?;
        }
        Ok(())
    }
}
