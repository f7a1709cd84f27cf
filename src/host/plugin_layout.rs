//! The folders and files that a project's hosts come to for plugins.

use std::path::Path;

use super::facts::Host;
use super::layout::{ConfigFile, Folder, Layout};
use super::places::expand;
use super::plugins::{Enabling, HookPlace, PLUGINS_FOLDER, PluginSupport, PromptPlace, SETTINGS};
use crate::lock::Locked;
use crate::model::{Error, Notice, Part, Result};
use crate::project::{Project, Scope};

/// Empty for a project with no plugins, which has no business with these places.
#[derive(Default)]
pub struct PluginLayout {
    /// The folders that get each plugin whole.
    pub whole: Vec<Folder>,
    /// Of those, the one that the pieces point into.
    pub home: Option<Folder>,
    /// The skills folders that get each plugin's skills.
    pub skills: Vec<Folder>,
    pub prompts: Vec<(Folder, Part, &'static PromptPlace)>,
    pub hooks: Vec<(ConfigFile, &'static HookPlace)>,
    /// What tells a host to load a plugin, with the files that it goes in.
    pub enabling: Vec<(Enabling, Vec<ConfigFile>)>,
    /// The MCP files of hosts that start a plugin's servers themselves.
    pub served: Vec<ConfigFile>,
}

impl PluginLayout {
    pub fn new(project: &Project, layout: &Layout) -> Result<Self> {
        let mut places = Self { skills: layout.folders.clone(), ..Self::default() };
        let in_scope = |files: [&'static str; 2]| {
            expand(files[usize::from(project.scope == Scope::User)])
                .ok_or_else(|| Error::new("there is no home folder"))
        };
        let (mut needing_skills, mut needs_home) = (Vec::new(), false);
        let mut enabled_in = Vec::new();
        for host in &layout.hosts {
            let folder =
                host.folder(project.scope).map(|it| project.destination(it)).transpose()?;
            let folder = layout.folders.iter().find(|it| Some(&it.path) == folder.as_ref());
            match host.plugins_in(project.scope) {
                PluginSupport::Whole => places.whole.extend(folder.cloned()),
                PluginSupport::Enabled(settings) => {
                    let files = settings(&"any".parse()?)
                        .into_iter()
                        .map(|(file, ..)| ConfigFile::new(project, Path::new(file), SETTINGS));
                    places.enabling.push((settings, files.collect::<Result<_>>()?));
                    enabled_in.extend(folder);
                    needs_home = true;
                }
                PluginSupport::Pieces { agents, commands, hooks } => {
                    for (part, place) in [(Part::Agents, agents), (Part::Commands, commands)] {
                        let Some(place) = place else { continue };
                        places.prompts.push((
                            Folder::new(project, &in_scope(place.files)?)?,
                            part,
                            place,
                        ));
                    }
                    if let Some(place) = hooks {
                        places.hooks.push((
                            ConfigFile::new(project, &in_scope(place.files)?, SETTINGS)?,
                            place,
                        ));
                    }
                    needing_skills.extend(folder);
                    needs_home = true;
                    continue;
                }
            }
            places
                .served
                .extend(layout.configs.iter().filter(|file| file.is_read_by(host)).cloned());
        }
        places.skills.retain(|folder| {
            !places.whole.contains(folder)
                && (needing_skills.contains(&folder) || !enabled_in.contains(&folder))
        });
        if needs_home || !places.skills.is_empty() {
            places.home = Some(Folder::new(project, Path::new(PLUGINS_FOLDER))?);
            places.whole.extend(places.home.clone());
        }
        Ok(places)
    }
}

impl Host {
    fn plugins_in(&self, scope: Scope) -> PluginSupport {
        match self.plugins {
            PluginSupport::Enabled(_) if scope == Scope::User => PluginSupport::SKILLS_AND_SERVERS,
            support => support,
        }
    }

    /// The parts of a plugin that this host does not get.
    pub fn gaps(&self, plugin: &Locked, scope: Scope) -> Vec<String> {
        self.plugins_in(scope).gaps(plugin, !self.mcp_files(scope).is_empty())
    }

    /// A warning that names what this host does not get of these plugins, if there is any such part.
    pub fn gap_warning<'a>(
        &self,
        plugins: impl Iterator<Item = &'a Locked>,
        scope: Scope,
    ) -> Option<Notice> {
        let mut notice = Notice::new(format!("{} cannot take every part of a plugin", self.name));
        for plugin in plugins {
            let gaps = self.gaps(plugin, scope);
            if !gaps.is_empty() {
                notice.details.push(format!(
                    "`{}` goes without its {}",
                    plugin.id,
                    gaps.join(", ")
                ));
            }
        }
        (!notice.details.is_empty()).then_some(notice)
    }
}
