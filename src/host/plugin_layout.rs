//! The folders and files that a project's hosts come to for plugins.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::facts::Host;
use super::layout::{ConfigFile, Folder, Layout};
use super::places::expand;
use super::plugins::{Enabling, HookPlace, PLUGINS_FOLDER, PluginSupport, PromptPlace, SETTINGS};
use crate::lock::Locked;
use crate::model::{Error, Notice, Part, Result, Server, list};
use crate::project::{Project, Scope};
use crate::sys::fs;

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
    /// Why plugins will not reach a host, as the project is laid out.
    pub warnings: Vec<Notice>,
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
                    if !fs::exists(&project.root.join(".git")) {
                        places.warnings.push(outside_repository(host));
                    }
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
                    needing_skills.extend(folder.map(|folder| (*host, folder)));
                    needs_home = true;
                    continue;
                }
            }
            places
                .served
                .extend(layout.configs.iter().filter(|file| file.is_read_by(host)).cloned());
        }
        for (host, folder) in &needing_skills {
            // A plugin's skills lie two folders down, in `NAME/skills`.
            if places.whole.contains(folder) && host.habits.groups < 2 {
                places.warnings.push(in_shared_folder(host));
            }
        }
        places.skills.retain(|folder| {
            !places.whole.contains(folder)
                && (needing_skills.iter().any(|(_, it)| *it == folder)
                    || !enabled_in.contains(&folder))
        });
        if needs_home || !places.skills.is_empty() {
            places.home = Some(Folder::new(project, Path::new(PLUGINS_FOLDER))?);
            places.whole.extend(places.home.clone());
        }
        Ok(places)
    }
}

fn outside_repository(host: &Host) -> Notice {
    let why = "this folder is not the root of a git repository";
    Notice::new(format!("{} will load no plugin: {why}", host.name))
        .hint(format!("start it with `--plugin-dir {PLUGINS_FOLDER}/NAME`"))
}

/// Loose skills beside a whole plugin would be listed twice by the host that loads it.
fn in_shared_folder(host: &Host) -> Notice {
    let why = "its skills folder is also that of a host which loads plugins whole";
    Notice::new(format!("{} gets no skills of plugins: {why}", host.name))
        .hint("if one skills folder is a link to the other, remove the link")
}

impl Host {
    fn plugins_in(&self, scope: Scope) -> PluginSupport {
        match self.plugins {
            PluginSupport::Enabled(_) if scope == Scope::User => PluginSupport::SKILLS_AND_SERVERS,
            support => support,
        }
    }

    /// The folder that this host loads whole plugins from, if it loads any.
    pub fn plugins_folder(&self, scope: Scope) -> Option<PathBuf> {
        match self.plugins_in(scope) {
            PluginSupport::Whole => self.folder(scope),
            PluginSupport::Enabled(_) => Some(PLUGINS_FOLDER.into()),
            PluginSupport::Pieces { .. } => None,
        }
    }

    /// Whether it puts a plugin's name before those of its skills and servers.
    pub fn prefixes_parts(&self) -> bool {
        matches!(self.plugins, PluginSupport::Whole)
    }

    /// A warning that the servers which this host starts from these plugins get nothing from `.env`.
    pub fn dotenv_warning(&self, plugins: &[&Locked], scope: Scope) -> Option<Notice> {
        self.plugins_folder(scope)?;
        let servers = plugins.iter().flat_map(|plugin| plugin.capabilities.mcp.values());
        let mut names = BTreeSet::from_iter(servers.flat_map(Server::variables));
        // The host sets these itself.
        names.retain(|name| !name.as_str().starts_with("CLAUDE_"));
        if names.is_empty() {
            return None;
        }
        let (host, names) = (self.name, list(names));
        let notice = Notice::new(format!(
            "{host} starts a plugin's servers itself, and cannot read {names} from `.env`"
        ));
        Some(notice.hint(format!("start it with `skillpm exec -- {}`", self.program)))
    }

    /// A warning that names what the user must approve before this host loads a project's plugins.
    pub fn approval_warning(&self, root: &Path, pieces: &[PathBuf]) -> Option<Notice> {
        let mut waiting = (self.unapproved_pieces)(root, pieces);
        if !(self.trusts)(root) {
            waiting.insert(0, "this folder".to_owned());
        }
        if waiting.is_empty() {
            return None;
        }
        let (name, waiting) = (self.name, list(waiting));
        let notice =
            Notice::new(format!("{name} holds parts of plugins back until you approve {waiting}"));
        Some(notice.hint(format!("start `{}` here, and answer its questions", self.program)))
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
