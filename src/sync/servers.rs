//! What to do with each entry of each MCP file. An entry is skillpm's only if it is unchanged.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::goal::WantedServer;
use super::record::ConfigRecord;
use super::{Force, Inputs, Record, Servers};
use crate::host::{self, Config, ConfigFile, Launch};
use crate::model::{Notice, Result, Secret, ServerName, VarName};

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
    pub fn writes(&self) -> bool {
        use ServerAction::*;
        matches!(self.action, Add | Replace | Remove | Override)
    }

    /// The values that are skillpm's while the step is under way.
    pub(super) fn during(&self) -> Vec<Value> {
        let before = self.found.iter().filter(|_| self.is_found_ours());
        before
            .chain(self.wanted.iter().filter(|_| self.writes()))
            .cloned()
            .chain(self.skipped())
            .collect()
    }

    pub(super) fn after(&self) -> Vec<Value> {
        let is_ours = self.writes() || self.action == ServerAction::Keep;
        self.wanted.iter().filter(|_| is_ours).cloned().chain(self.skipped()).collect()
    }

    fn skipped(&self) -> impl Iterator<Item = Value> {
        self.recorded.iter().filter(|_| self.action == ServerAction::Skip).cloned()
    }

    fn is_found_ours(&self) -> bool {
        self.found == self.wanted
            || self.found.as_ref().is_some_and(|found| self.recorded.contains(found))
    }
}

pub fn plan(inputs: &Inputs, servers: &Servers, record: &Record) -> Result<Vec<ConfigPlan>> {
    let mut files = Vec::from_iter(inputs.layout.configs.iter().map(|file| (file.clone(), None)));
    for (name, recorded) in &record.configs {
        // A path that may not be written is not skillpm's, whatever the record says.
        let Ok(file) =
            ConfigFile::new(inputs.project, &name.under(&inputs.project.root), recorded.dialect)
        else {
            continue;
        };
        match files.iter_mut().find(|(known, _)| known.path == file.path) {
            Some((_, known)) => *known = Some(recorded),
            None => files.push((file, Some(recorded))),
        }
    }
    let previous = Servers::wanted(inputs.manifest, inputs.previous).unwrap_or_default();
    let mut plans = Vec::new();
    for (file, recorded) in files {
        let none = Servers::default();
        let (wanted, previous) = if inputs.layout.configs.contains(&file) {
            (servers, &previous)
        } else {
            (&none, &none)
        };
        // A file that skillpm has no business with is not read, and so may be broken.
        if recorded.is_some() || !wanted.0.is_empty() || !previous.0.is_empty() {
            let config =
                Config::read(&file, recorded.map(|it| it.scaffold.clone()).unwrap_or_default())?;
            let steps = steps(inputs, &file, &config, [wanted, previous], recorded);
            plans.push(ConfigPlan { file, config, steps });
        }
    }
    Ok(plans)
}

fn steps(
    inputs: &Inputs,
    file: &ConfigFile,
    config: &Config,
    [wanted, previous]: [&Servers; 2],
    recorded: Option<&ConfigRecord>,
) -> Vec<ServerStep> {
    let locked = wanted.0.keys().chain(previous.0.keys()).map(ServerName::to_string);
    let names = BTreeSet::from_iter(
        locked.chain(recorded.into_iter().flat_map(|it| it.entries.keys().cloned())),
    );
    let step = |name: String| {
        let spell = |servers: &Servers| {
            let (name, server) = servers.0.get_key_value(&name.parse().ok()?)?;
            Some(file.dialect.entry(
                name,
                &server.server,
                Launch::of(inputs.manifest, inputs.project),
            ))
        };
        let server = name.parse().ok().and_then(|name: ServerName| wanted.0.get(&name));
        let entry = spell(wanted).and_then(|entry| {
            let warn = |why: &&str| {
                inputs.sources.warn(Notice::new(format!(
                    "the server `{name}` cannot go in `{}`: {why}",
                    file.name
                )))
            };
            entry.inspect_err(warn).ok()
        });
        let mut ours = recorded.and_then(|it| it.entries.get(&name)).cloned().unwrap_or_default();
        let is_skipped = inputs.only.is_some_and(|only| {
            server.is_none_or(|server| !server.skills.iter().any(|skill| only.contains(skill)))
        });
        // In a clone there is no record to say that `dotenv` used to be otherwise.
        let launches = [Launch::Plain, Launch::Dotenv(inputs.project.scope)];
        let known = name
            .parse()
            .ok()
            .and_then(|name: ServerName| previous.0.get_key_value(&name))
            .filter(|_| !is_skipped);
        ours.extend(
            known
                .into_iter()
                .flat_map(|(name, it)| {
                    launches.map(|launch| file.dialect.entry(name, &it.server, launch))
                })
                .flatten(),
        );
        let found = config.get(&name).cloned();
        let mut step =
            ServerStep { name, action: ServerAction::Skip, found, wanted: entry, recorded: ours };
        if !is_skipped {
            step.action = decide(&step, server, inputs)?;
        }
        Some(step)
    };
    names.into_iter().filter_map(step).collect()
}

/// `None` if nothing is wanted and nothing there is skillpm's.
fn decide(
    step: &ServerStep,
    server: Option<&WantedServer>,
    inputs: &Inputs,
) -> Option<ServerAction> {
    Some(match (&step.found, step.wanted.as_ref().zip(server)) {
        (None, None) => return None,
        (None, Some(_)) => ServerAction::Add,
        (Some(_), None) => step.is_found_ours().then_some(ServerAction::Remove)?,
        (Some(found), Some((wanted, _))) if found == wanted => ServerAction::Keep,
        (Some(_), Some(_)) if step.is_found_ours() => ServerAction::Replace,
        (Some(found), Some((_, server))) => {
            let pasted = [&server.server, &server.unpinned]
                .into_iter()
                .find_map(|it| host::pasted_secrets(it, found));
            let unsaved = pasted.map(|mut secrets| {
                secrets.retain(|name, value| inputs.variables.in_file(name) != Some(value));
                secrets
            });
            match (unsaved, inputs.force) {
                (Some(secrets), _) if secrets.is_empty() => ServerAction::Replace,
                (_, Force::Trash) => ServerAction::Override,
                (Some(secrets), Force::Leave) => ServerAction::Pasted(secrets),
                (None, Force::Leave) => ServerAction::Theirs,
            }
        }
    })
}
