//! What to do with each entry of each MCP file. An entry is skillpm's only if it is unchanged.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::copies::Force;
use super::goal::Goal;
use super::observe::ConfigOnDisk;
use super::record::Record;
use super::wanted::WantedSetting;
use super::wanted_servers::WantedServer;
use crate::host::{self, Config, ConfigFile, Launch};
use crate::model::{Notice, Secret, VarName};
use crate::project::Variables;

#[derive(Clone, Debug, PartialEq)]
pub enum ServerAction {
    Keep,
    Add,
    Replace,
    Remove,
    /// The user's own entry has that name, and stays.
    Theirs,
    /// The user's own entry is replaced, after the file is copied to the trash.
    Override,
    /// It is the wanted entry but for secrets that `.env` does not hold, so it stays.
    Pasted(BTreeMap<VarName, Secret>),
    /// The command was told to sync other skills.
    Skip,
}

#[derive(Clone, Debug)]
pub struct ServerStep {
    pub name: String,
    pub action: ServerAction,
    /// May hold secrets.
    pub found: Option<Value>,
    pub wanted: Option<Value>,
    recorded: Vec<Value>,
}

#[derive(Debug)]
pub struct ConfigPlan {
    pub file: ConfigFile,
    pub config: Config,
    pub steps: Vec<ServerStep>,
}

impl ServerStep {
    /// Whether it is about something other than a server, such as a hook.
    pub fn is_setting(&self) -> bool {
        self.name.starts_with('/')
    }

    pub fn writes(&self) -> bool {
        use ServerAction::*;
        matches!(self.action, Add | Replace | Remove | Override)
    }

    /// Leaves the entry as it was found.
    pub(super) fn skip(&mut self) {
        self.recorded =
            if self.is_found_ours() { Vec::from_iter(self.found.clone()) } else { Vec::new() };
        self.action = ServerAction::Skip;
    }

    /// The values that are skillpm's while the step is under way.
    pub(super) fn during(&self) -> Vec<Value> {
        let mut ours = Vec::new();
        if self.is_found_ours() {
            ours.extend(self.found.clone());
        }
        if self.writes() {
            ours.extend(self.wanted.clone());
        }
        if self.action == ServerAction::Skip {
            ours.extend(self.recorded.clone());
        }
        ours
    }

    /// The values that are skillpm's once the step is done.
    pub(super) fn after(&self) -> Vec<Value> {
        match self.action {
            ServerAction::Skip => self.recorded.clone(),
            ServerAction::Theirs | ServerAction::Pasted(_) => Vec::new(),
            _ => Vec::from_iter(self.wanted.clone()),
        }
    }

    fn is_found_ours(&self) -> bool {
        let Some(found) = &self.found else { return self.wanted.is_none() };
        if self.is_setting() {
            return self.wanted.iter().chain(&self.recorded).any(|it| it == found);
        }
        // A host that rewrites its file may spell an entry in another way.
        let ours = || self.wanted.iter().chain(&self.recorded);
        ours().any(|it| it == found) || ours().any(|it| host::meaning(it) == host::meaning(found))
    }
}

/// What decides the steps for every file.
pub struct Planner<'a> {
    pub goal: &'a Goal,
    pub previous: &'a Goal,
    pub record: &'a Record,
    pub variables: &'a Variables,
    pub force: Force,
}

impl Planner<'_> {
    pub fn plan(&self, on_disk: ConfigOnDisk, warnings: &mut Vec<Notice>) -> ConfigPlan {
        let ConfigOnDisk { file, recorded_as, config } = on_disk;
        let (servers, previous) = (self.goal.servers_in(&file), self.previous.servers_in(&file));
        let recorded = recorded_as.map(|name| &self.record.configs[&name].entries);
        let mut names = BTreeSet::from_iter(servers.keys().chain(previous.keys()).copied());
        let settings = [self.goal, self.previous].map(|goal| goal.settings_in(&file));
        names.extend(settings.iter().flat_map(|it| it.keys()).map(String::as_str));
        names.extend(recorded.into_iter().flat_map(BTreeMap::keys).map(String::as_str));

        let mut steps = Vec::new();
        for name in names {
            let mut step = ServerStep {
                name: name.to_owned(),
                action: ServerAction::Skip,
                found: config.get(name),
                wanted: None,
                recorded: recorded.and_then(|it| it.get(name)).cloned().unwrap_or_default(),
            };
            if step.is_setting() {
                steps.extend(self.plan_setting(step, settings.map(|it| it.get(name))));
                continue;
            }
            let server = servers.get(name).copied();
            if let Some((name, server)) = server {
                match file.entry(name, &server.server, self.goal.launch) {
                    Ok(entry) => {
                        step.wanted = Some(entry);
                        for key in file.dialect.lacks(&server.server, self.goal.launch) {
                            warnings.push(Notice::new(format!(
                                "the server `{name}` goes in `{}` without its `{key}`: the host has no such setting",
                                file.name
                            )));
                        }
                    }
                    Err(why) => warnings.push(Notice::new(format!(
                        "the server `{name}` cannot go in `{}`: {why}",
                        file.name
                    ))),
                }
            }
            let server = server.map(|(_, server)| server);
            if self.is_selected(server) {
                // In a clone there is no record, so what the old lock would have written is ours too,
                // whatever `dotenv` used to be.
                if let Some((name, old)) = previous.get(name) {
                    for launch in [Launch::Plain, Launch::Dotenv(self.goal.scope)] {
                        step.recorded.extend(file.entry(name, &old.server, launch));
                    }
                }
                let Some(action) = self.decide(&step, server) else { continue };
                step.action = action;
            }
            steps.push(step);
        }
        ConfigPlan { file, config, steps }
    }

    /// `None` if the setting is neither wanted nor skillpm's.
    fn plan_setting(
        &self,
        mut step: ServerStep,
        [wanted, previous]: [Option<&WantedSetting>; 2],
    ) -> Option<ServerStep> {
        let mut plugins = wanted.iter().chain(&previous).flat_map(|it| &it.plugins);
        if self.goal.selection.only.is_some() && !plugins.any(|it| self.goal.selection.includes(it))
        {
            return Some(step);
        }
        step.wanted = wanted.map(|it| it.value.clone());
        step.recorded.extend(previous.map(|it| it.value.clone()));
        let is_ours = step.found.as_ref().is_some_and(|found| step.recorded.contains(found));
        step.action = match (&step.found, &step.wanted) {
            (None, Some(_)) => ServerAction::Add,
            (Some(_), None) if is_ours => ServerAction::Remove,
            (_, None) => return None,
            (found, wanted) if found == wanted => ServerAction::Keep,
            _ if is_ours => ServerAction::Replace,
            _ if self.force == Force::Trash => ServerAction::Override,
            _ => ServerAction::Theirs,
        };
        Some(step)
    }

    /// A command that names skills touches only their servers.
    fn is_selected(&self, server: Option<&WantedServer>) -> bool {
        let Some(only) = &self.goal.selection.only else { return true };
        server.is_some_and(|server| server.skills.iter().any(|skill| only.contains(skill)))
    }

    /// `None` if nothing is wanted and nothing there is skillpm's.
    fn decide(&self, step: &ServerStep, server: Option<&WantedServer>) -> Option<ServerAction> {
        Some(match (&step.found, step.wanted.as_ref().zip(server)) {
            (None, None) => return None,
            (None, Some(_)) => ServerAction::Add,
            (Some(_), None) => step.is_found_ours().then_some(ServerAction::Remove)?,
            (Some(found), Some((wanted, _))) if found == wanted => ServerAction::Keep,
            (Some(_), Some(_)) if step.is_found_ours() => ServerAction::Replace,
            (Some(found), Some((wanted, server))) => {
                let pasted = [&server.server, &server.unpinned]
                    .into_iter()
                    .find_map(|it| host::pasted_secrets(it, wanted, found));
                let unsaved = pasted.map(|mut secrets| {
                    secrets.retain(|name, value| self.variables.in_file(name) != Some(value));
                    secrets
                });
                match (unsaved, self.force) {
                    (Some(secrets), _) if secrets.is_empty() => ServerAction::Replace,
                    (_, Force::Trash) => ServerAction::Override,
                    (Some(secrets), Force::Leave) => ServerAction::Pasted(secrets),
                    (None, Force::Leave) => ServerAction::Theirs,
                }
            }
        })
    }
}
