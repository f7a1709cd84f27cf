//! A plugin's hooks, in the form that the adapter runs them from.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::Digest;
use crate::model::secrets::redact;
use crate::plugin::{HOSTS, Parts};
use crate::skill::Files;

/// Where each plugin's [`Hooks`] are installed, as `PLUGIN.json`, from the manifest's folder.
pub const HOOKS_FOLDER: &str = ".agents/hooks";

/// Claude Code's, in seconds.
const USUAL_TIMEOUT: f64 = 600.0;

const DAY: f64 = 86_400.0;

/// All that the adapter needs to know of a plugin, so that it reads neither the lock nor the plugin.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Hooks {
    pub sets: Vec<HookSet>,
    /// The names of its servers.
    pub servers: Vec<String>,
    /// The keys of its `userConfig`, each with its default.
    pub settings: BTreeMap<String, Option<String>>,
    /// The folders whose agents they are for, if not all.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub within: BTreeSet<crate::model::FolderGlob>,
    /// The events that have hooks which only Claude Code can run, such as a prompt.
    #[serde(skip)]
    pub unportable: Vec<String>,
    /// The text of the plugin's one table, which has the sets of every host.
    #[serde(skip)]
    pub table: String,
}

/// The hooks that one entry of a host stands for.
#[derive(Debug, Serialize, Deserialize)]
pub struct HookSet {
    /// What the entry calls it. It changes with the hooks.
    pub digest: String,
    pub event: String,
    /// The id of the host in whose own words its event, input and answer are, if not Claude Code.
    pub written_for: Option<String>,
    pub hooks: Vec<Hook>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hook {
    pub matcher: Option<String>,
    pub command: String,
    /// With these, `command` is a program and no shell is started.
    pub args: Option<Vec<String>>,
    pub shell: Option<String>,
    /// A rule such as `Bash(git *)`, which the tool call must fit.
    #[serde(rename = "if")]
    pub condition: Option<String>,
    /// In seconds.
    pub timeout: Option<f64>,
    #[serde(default, rename = "async")]
    pub is_async: bool,
}

impl Hook {
    pub fn seconds(&self) -> f64 {
        self.timeout.filter(|seconds| *seconds > 0.0).unwrap_or(USUAL_TIMEOUT).min(DAY)
    }
}

impl HookSet {
    pub fn new(event: &str, written_for: Option<&str>, hooks: Vec<Hook>) -> Self {
        let mut set = Self {
            digest: String::new(),
            event: event.to_owned(),
            written_for: written_for.map(str::to_owned),
            hooks,
        };
        // The digest is committed, and a short password could be found from one that covered it.
        set.digest = short_digest(&redact(&set.text()));
        set
    }

    fn text(&self) -> String {
        json!([self.event, self.written_for, self.hooks]).to_string()
    }

    /// Whether these are the hooks that `digest` stands for. Masking is slow, and seldom needed.
    pub fn is_known_as(&self, digest: &str) -> bool {
        self.digest == digest
            && (short_digest(&self.text()) == digest
                || short_digest(&redact(&self.text())) == digest)
    }

    pub fn is_async(&self) -> bool {
        self.hooks.iter().all(|hook| hook.is_async)
    }

    /// How long a host must wait, since one that gives up lets the tool run. The hooks run one after
    /// another, and on a patch once for each file. The adapter holds each run to its own time.
    pub fn seconds(&self) -> f64 {
        let runs = if self.event == "PreToolUse" { 100.0 } else { 1.0 };
        (runs * self.hooks.iter().map(Hook::seconds).sum::<f64>()).min(DAY)
    }
}

impl Hooks {
    /// The table for a plugin that is given to these folders.
    pub fn table_within(&self, within: &BTreeSet<crate::model::FolderGlob>) -> String {
        let table = (!within.is_empty()).then(|| serde_json::from_str::<Self>(&self.table).ok());
        let table = table.flatten().map(|table| Self { within: within.clone(), ..table });
        table.map_or(self.table.clone(), |table| format!("{:#}\n", serde_json::json!(table)))
    }

    /// Those that one host gets.
    pub(super) fn of(plugin: &Parts, host: &str, files: &Files) -> Self {
        let mut table = Self::read(plugin, "", files);
        let all = table
            .sets
            .into_iter()
            .chain(HOSTS.iter().flat_map(|host| Self::read(plugin, host, files).sets));
        table.sets = all.unique_by(|set| set.digest.clone()).collect();
        Self { table: format!("{:#}\n", json!(table)), ..Self::read(plugin, host, files) }
    }

    fn read(plugin: &Parts, host: &str, files: &Files) -> Self {
        let settings = plugin.manifest.get("userConfig").and_then(Value::as_object);
        let with_default = |(key, setting): (&String, &Value)| {
            let words = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
            (key.clone(), setting.get("default").map(words))
        };
        let mut all = Self {
            servers: plugin
                .readings()
                .flat_map(|parts| parts.mcp.keys().cloned())
                .unique()
                .collect(),
            settings: settings.into_iter().flatten().map(with_default).collect(),
            ..Self::default()
        };
        for ((event, dialect), groups) in &plugin.hooks_for(host, files) {
            let hooks: Vec<_> = groups.iter().flat_map(commands_of).collect();
            if hooks.iter().any(Option::is_none) {
                all.unportable.push(event.clone());
            }
            let distinct = hooks.into_iter().flatten().unique_by(|hook| json!(hook).to_string());
            let (waited, background): (Vec<_>, _) = distinct.partition(|hook| !hook.is_async);
            let sets = [waited, background].into_iter().filter(|hooks| !hooks.is_empty());
            all.sets.extend(sets.map(|hooks| HookSet::new(event, *dialect, hooks)));
        }
        // These hold only while their skill or agent is at work, which no other host tells a hook.
        for (kind, name, prompt) in plugin.prompts() {
            let events = prompt.document.fields.get("hooks").and_then(Value::as_object);
            let events = events.into_iter().flatten();
            all.unportable.extend(events.map(|(event, _)| format!("{kind} {name}: {event}")));
        }
        all
    }

    pub fn is_empty(&self) -> bool {
        self.sets.is_empty() && self.unportable.is_empty()
    }
}

fn short_digest(text: &str) -> String {
    Digest::of(text).hex()[..16].to_owned()
}

/// The hooks of one group, with `None` for each that is no command.
fn commands_of(group: &Value) -> Vec<Option<Hook>> {
    let Some(hooks) = group["hooks"].as_array() else { return vec![None] };
    let command = |hook: &Value| {
        let read = Hook::deserialize(hook).ok().filter(|_| hook["type"] == "command")?;
        Some(Hook { matcher: group["matcher"].as_str().map(str::to_owned), ..read })
    };
    hooks.iter().map(command).collect()
}
