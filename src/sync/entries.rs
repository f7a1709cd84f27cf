//! What to do with each entry of each config file. Nothing here touches a disk.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::copies::Force;
use super::disk::ConfigOnDisk;
use super::survey::Survey;
use crate::host::{self, Config, ConfigFile, Key, Launch, WantedEntry};
use crate::model::{Result, Secret, VarName};
use crate::project::Variables;

/// The entries of the user's that they have agreed to have replaced, each with its file's name.
pub type Answers = BTreeSet<(String, Key)>;

#[derive(Clone, Debug, PartialEq)]
pub enum EntryAction {
    Keep,
    Add,
    Replace,
    Remove,
    /// The user's own entry is in its place, and stays.
    Theirs,
    /// It is replaced or removed after the file is copied to the trash, since it may hold an edit.
    Override,
    /// It is the wanted server but for secrets that `.env` does not hold, so it stays.
    Pasted(BTreeMap<VarName, Secret>),
    /// It is no longer wanted, and the user has made it start something else, so it is theirs.
    Release,
    /// The command is about other entries, or its owner's files were not at hand.
    Skip,
}

#[derive(Clone, Debug)]
pub struct EntryStep {
    pub key: Key,
    pub action: EntryAction,
    /// May hold secrets.
    pub found: Option<Value>,
    pub wanted: Option<Value>,
    recorded: Vec<Value>,
}

#[derive(Clone, Debug)]
pub struct ConfigPlan {
    pub file: ConfigFile,
    pub config: Config,
    pub steps: Vec<EntryStep>,
}

impl ConfigPlan {
    pub fn writes(&self) -> bool {
        self.config.is_merging() || self.steps.iter().any(EntryStep::writes)
    }

    /// The entries that are skillpm's, or are about to be.
    fn own_names(&self) -> Vec<String> {
        let is_ours = |step: &&EntryStep| step.writes() || step.action == EntryAction::Keep;
        self.steps.iter().filter(is_ours).map(|step| step.key.to_string()).collect()
    }

    pub(super) fn holds_only_ours(&self) -> bool {
        self.config.holds_only(&self.own_names())
    }

    pub(super) fn check_sides(&self) -> Result<()> {
        self.config.check_sides(&Vec::from_iter(self.own_names().iter().map(String::as_str)))
    }
}

impl EntryStep {
    pub fn writes(&self) -> bool {
        use EntryAction::{Add, Override, Remove, Replace};
        matches!(self.action, Add | Replace | Remove | Override)
    }

    /// The values that are skillpm's while the step is under way.
    pub(super) fn during(&self) -> Vec<Value> {
        match self.action {
            EntryAction::Replace | EntryAction::Remove => {
                self.found.iter().chain(&self.wanted).cloned().collect()
            }
            EntryAction::Override => self.recorded.iter().chain(&self.wanted).cloned().collect(),
            EntryAction::Release => self.recorded.clone(),
            _ => self.after(),
        }
    }

    /// The values that are skillpm's once the step is done.
    pub(super) fn after(&self) -> Vec<Value> {
        match self.action {
            // An edited entry is still known for what it was when its owner goes.
            EntryAction::Skip | EntryAction::Theirs | EntryAction::Pasted(_) => {
                self.recorded.clone()
            }
            _ => Vec::from_iter(self.wanted.clone()),
        }
    }
}

/// What decides the steps for every file.
pub struct Planner<'a> {
    pub survey: &'a Survey,
    pub variables: &'a Variables,
    pub answers: &'a Answers,
}

impl Planner<'_> {
    pub fn plan(&self, ConfigOnDisk { file, config, recorded }: &ConfigOnDisk) -> ConfigPlan {
        let Survey { goal, previous, .. } = self.survey;
        let mut keys: BTreeSet<_> = recorded.keys().cloned().collect();
        keys.extend([goal, previous].iter().flat_map(|goal| goal.entries_in(file).keys()).cloned());
        keys.extend(
            previous.configs.get(file).into_iter().flat_map(|old| old.retired.keys()).cloned(),
        );
        // A hook says whose it is, so it is found even where its plugin's old files are not at hand.
        let unread = previous.configs.get(file).map(|wanted| &wanted.unread);
        let mut left = BTreeSet::new();
        if let Some(unread) = unread.filter(|unread| !unread.is_empty()) {
            let is_read_now = |plugin| {
                goal.configs.get(file).is_none_or(|wanted| !wanted.unread.contains(plugin))
            };
            let found = config.hook_keys();
            let of_unread =
                found.iter().filter(|(_, plugin)| unread.contains(plugin) && is_read_now(plugin));
            left.extend(of_unread.map(|(key, _)| key.clone()));
        }
        // So does a rule, unless the file has since become that of another project.
        if goal.configs.contains_key(file) || previous.configs.contains_key(file) {
            left.extend(config.rule_keys());
        }
        keys.extend(left.iter().cloned());

        let mut steps = Vec::new();
        for key in keys {
            let wanted = goal.entries_in(file).get(&key);
            let mut step = EntryStep {
                action: EntryAction::Skip,
                found: config.get(&key.to_string()),
                wanted: wanted.map(|entry| entry.value.clone()),
                recorded: recorded.get(&key).cloned().unwrap_or_default(),
                key,
            };
            if left.contains(&step.key)
                && matches!(step.key, Key::Setting(_))
                && step.recorded.is_empty()
            {
                step.recorded.extend(step.found.clone());
            }
            if self.is_selected(file, &step.key, wanted) {
                let Some(action) = self.decide(file, &step, wanted) else { continue };
                step.action = action;
            }
            steps.push(step);
        }

        let mut plan = ConfigPlan { file: file.clone(), config: config.clone(), steps };
        if recorded.is_empty() {
            let names = plan.own_names();
            plan.config.adopt(&Vec::from_iter(names.iter().map(String::as_str)));
        }
        plan
    }

    /// A command that names skills touches only their entries, and none touches what is held back.
    fn is_selected(&self, file: &ConfigFile, key: &Key, wanted: Option<&WantedEntry>) -> bool {
        let Survey { goal, previous, selection, .. } = self.survey;
        let unread = goal.configs.get(file).map(|wanted| &wanted.unread);
        let is_unread = |owner| wanted.is_none() && unread.is_some_and(|all| all.contains(owner));
        match key {
            Key::Server(name) if selection.held_servers.contains(name) => false,
            Key::Hooks { plugin, .. } => {
                selection.includes(plugin) && !unread.is_some_and(|all| all.contains(plugin))
            }
            _ => match wanted.or(previous.entries_in(file).get(key)).map(|entry| &entry.owners[..])
            {
                // Another skill may still need a server that is on its way out.
                Some(owners @ [_, ..]) if wanted.is_some() || !matches!(key, Key::Server(_)) => {
                    owners.iter().any(|owner| selection.includes(owner) && !is_unread(owner))
                }
                // It may be a rule of a package that could not be read.
                _ if !matches!(key, Key::Server(_))
                    && unread.is_some_and(|all| !all.is_empty()) =>
                {
                    false
                }
                _ => selection.only.is_none(),
            },
        }
    }

    /// `None` if nothing is wanted and nothing there is skillpm's.
    fn decide(
        &self,
        file: &ConfigFile,
        step: &EntryStep,
        wanted: Option<&WantedEntry>,
    ) -> Option<EntryAction> {
        let Some(found) = &step.found else {
            let is_on_their_side = || {
                self.survey
                    .disk
                    .configs
                    .iter()
                    .any(|on_disk| on_disk.file == *file && on_disk.config.is_merging())
            };
            return if wanted.is_some() {
                Some(EntryAction::Add)
            } else {
                is_on_their_side().then_some(EntryAction::Remove)
            };
        };
        if step.wanted.as_ref() == Some(found) {
            return Some(EntryAction::Keep);
        }
        let known = self.known_values(file, step);
        let likeness = likeness(&step.key, found, &known);
        let Some(wanted) = wanted else {
            return match likeness {
                Likeness::Same => Some(EntryAction::Remove),
                Likeness::Edited => Some(EntryAction::Override),
                // A hook that is left would run into a plugin that is gone.
                Likeness::Other if matches!(step.key, Key::Hooks { .. }) => {
                    Some(EntryAction::Override)
                }
                Likeness::Other => (!step.recorded.is_empty()).then_some(EntryAction::Release),
            };
        };
        // With no record, hooks that run other commands are from another version of their plugin.
        let is_outdated = matches!(step.key, Key::Hooks { .. })
            && likeness == Likeness::Other
            && step.recorded.is_empty();
        // A rule in a committed file may be as a teammate's sync left it, and must follow its source.
        let may_override = self.survey.overwrite.force == Force::Trash
            || matches!(step.key, Key::Rule(_))
            || self.answers.contains(&(file.name.clone(), step.key.clone()));
        Some(match self.unsaved_secrets(wanted, found) {
            _ if likeness == Likeness::Same => EntryAction::Replace,
            Some(secrets) if secrets.is_empty() => EntryAction::Replace,
            _ if may_override || is_outdated => EntryAction::Override,
            Some(secrets) => EntryAction::Pasted(secrets),
            None => EntryAction::Theirs,
        })
    }

    /// Each value that skillpm has written or would write. In a clone there is no record, so what the
    /// old lock would have given counts too, whatever `dotenv` used to be.
    fn known_values(&self, file: &ConfigFile, step: &EntryStep) -> Vec<Value> {
        let mut known: Vec<_> = step.recorded.iter().chain(&step.wanted).cloned().collect();
        let Some((file, old)) = self.survey.previous.configs.get_key_value(file) else {
            return known;
        };
        known.extend(old.retired.get(&step.key).cloned());
        let Some(old) = old.entries.get(&step.key) else { return known };
        known.push(old.value.clone());
        if let (Key::Server(name), Some(old)) = (&step.key, &old.server) {
            let launches = [Launch::Plain, Launch::Dotenv(file.scope)];
            for server in [&old.server, &old.server.standing_alone()] {
                known.extend(launches.iter().flat_map(|launch| file.entry(name, server, *launch)));
            }
        }
        known
    }

    /// The secrets that `.env` lacks, if `found` is the wanted server with values for its variables.
    fn unsaved_secrets(
        &self,
        wanted: &WantedEntry,
        found: &Value,
    ) -> Option<BTreeMap<VarName, Secret>> {
        let server = wanted.server.as_ref()?;
        let mut spellings = [&server.server, &server.unpinned].into_iter();
        let mut secrets =
            spellings.find_map(|server| host::pasted_secrets(server, &wanted.value, found))?;
        secrets.retain(|name, value| self.variables.in_file(name) != Some(value));
        Some(secrets)
    }
}

/// How an entry in a file compares with the values that are skillpm's.
#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    Same,
    /// It runs the same, with other settings, such as a timeout or an approval.
    Edited,
    Other,
}

fn likeness(key: &Key, found: &Value, known: &[Value]) -> Likeness {
    let (is_same, runs_the_same) = match key {
        Key::Setting(_) => (known.contains(found), false),
        // Its marks show whose it is.
        Key::Rule(_) => (known.contains(found), true),
        // A host that rewrites its file may spell an entry in another way.
        Key::Server(_) => {
            let found = host::meaning(found);
            let known: Vec<_> = known.iter().map(host::meaning).collect();
            let runs_it = |known: &Value| {
                ["command", "args", "url"].iter().all(|key| known[key] == found[key])
            };
            (known.contains(&found), known.iter().any(runs_it))
        }
        // A merge may leave a group twice, or out of order.
        Key::Hooks { .. } => {
            let groups: BTreeSet<_> = known.iter().flat_map(items).map(host::member_name).collect();
            let commands: BTreeSet<_> = known.iter().flat_map(commands_of).collect();
            (
                items(found).all(|group| groups.contains(&host::member_name(group))),
                commands_of(found).all(|command| commands.contains(command)),
            )
        }
    };
    match (is_same, runs_the_same) {
        (true, _) => Likeness::Same,
        (_, true) => Likeness::Edited,
        _ => Likeness::Other,
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn commands_of(groups: &Value) -> impl Iterator<Item = &str> {
    items(groups)
        .flat_map(|group| items(&group["hooks"]))
        .filter_map(|hook| hook["command"].as_str())
}
