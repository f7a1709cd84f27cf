//! What a skill can make a machine do, recorded in the lock so that a reviewer sees it change.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::secrets::{STARS, redact};
use super::{Digest, Kind, PackageRequest, RelPath, Server, ServerName, VarName};

/// A kind that this release does not know is ignored when read. A release that adds a kind must
/// likewise not hold its absence against an older lock.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
pub struct Capabilities {
    /// MCP servers that it defines.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub mcp: BTreeMap<ServerName, Server>,
    /// A plugin's MCP servers that only a host which loads it whole can start, as JSON.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub other_mcp: BTreeMap<String, String>,
    /// A plugin's language servers, as JSON.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub lsp: BTreeMap<String, String>,
    /// MCP servers that it only names.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub uses_mcp: BTreeSet<ServerName>,
    /// Variables that it is given.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub env: BTreeSet<VarName>,
    /// The commands that `skillpm run` starts for it.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub run: BTreeSet<String>,
    /// Packages that its script imports.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub packages: BTreeSet<PackageRequest>,
    /// Tools that an agent may use without asking.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub allowed_tools: BTreeSet<String>,
    /// Its hooks, as JSON, by event.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub hooks: BTreeMap<String, String>,
    /// Commands in its text that Claude Code runs on loading it.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub commands: BTreeSet<String>,
    /// Each script with the digest of its content, CRLF read as LF.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub scripts: BTreeMap<RelPath, Digest>,
    /// The other files that a command runs or is started by, such as `package.json`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub inputs: BTreeMap<RelPath, Digest>,
    /// The output styles that a plugin forces on every session.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub styles: BTreeMap<RelPath, Digest>,
    /// What it holds itself or the agent back from. To lose one is a gain.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub limits: BTreeSet<String>,
    /// What a host may load from inside it: a skill, an agent or a command by its path, and as
    /// `plugin`, a skill that is a plugin too.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub inner: BTreeMap<String, Capabilities>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Difference {
    Added,
    Changed,
    Removed,
}

impl Difference {
    pub fn sign(self) -> char {
        match self {
            Self::Added => '+',
            Self::Changed => '~',
            Self::Removed => '-',
        }
    }

    /// How two maps differ, in the order of their keys.
    pub fn between<'a, K: Ord, V: PartialEq>(
        old: &'a BTreeMap<K, V>,
        new: &'a BTreeMap<K, V>,
    ) -> Vec<(&'a K, Self)> {
        let keys: BTreeSet<&K> = old.keys().chain(new.keys()).collect();
        let compare = |key| match (old.get(key), new.get(key)) {
            (None, _) => Some((key, Self::Added)),
            (_, None) => Some((key, Self::Removed)),
            (old, new) => (old != new).then_some((key, Self::Changed)),
        };
        keys.into_iter().filter_map(compare).collect()
    }
}

// These are in the order of their words, which is the order that reports list them in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub enum CapabilityKind {
    AllowedTool,
    Command,
    Env,
    Hook,
    Input,
    InstallScript,
    Limit,
    Lsp,
    Mcp,
    Package,
    Run,
    Script,
    Style,
    UsesMcp,
}

impl CapabilityKind {
    /// Whether a host runs it as soon as the skill is loaded, with nobody asking for it.
    pub fn runs_unasked(self) -> bool {
        matches!(self, Self::Hook | Self::Command | Self::Lsp | Self::Style)
    }
}

impl fmt::Display for CapabilityKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct CapabilityChange {
    pub change: Difference,
    pub kind: CapabilityKind,
    /// The thing itself; for a server, its whole command or URL.
    pub what: String,
}

impl CapabilityChange {
    /// Whether someone has to look before it is installed. `update --safe` and `review` ask this.
    pub fn is_gain(&self) -> bool {
        match (self.kind, self.change) {
            (CapabilityKind::Limit, change) => change == Difference::Removed,
            (CapabilityKind::Hook, Difference::Removed) => {
                self.what.split_once(": [").is_none_or(|(event, _)| is_guard(event))
            }
            (_, change) => change != Difference::Removed,
        }
    }
}

/// Whether hooks on this event can refuse something. The event may come after its owner's name.
pub fn is_guard(event: &str) -> bool {
    const ONLY_TOLD: [&str; 6] =
        ["Notification", "PostCompact", "SessionEnd", "SessionStart", "Setup", "SubagentStart"];
    let event = event.to_lowercase();
    !ONLY_TOLD.iter().any(|only_told| event.ends_with(&only_told.to_lowercase()))
}

impl fmt::Display for CapabilityChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.change.sign(), self.kind, self.what)
    }
}

/// Each capability by kind and name, with how it is shown and what makes it the same.
type Items = BTreeMap<(CapabilityKind, String), (String, String)>;

impl Capabilities {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The rules of a `[policy]`, as limits. To change any but a list of what is denied may loosen it.
    pub fn of_policy(policy: Option<&Value>) -> Self {
        let mut limits = BTreeSet::new();
        for (key, value) in policy.and_then(Value::as_object).into_iter().flatten() {
            let each = value.as_array().filter(|_| key.starts_with("deny"));
            let rules = each.map_or(std::slice::from_ref(value), Vec::as_slice);
            limits.extend(rules.iter().map(|rule| format!("policy.{key}: {rule}")));
        }
        Self { limits, ..Self::default() }
    }

    /// As locks of format 1 and 2 list them.
    pub fn abridged(self) -> Self {
        let (inputs, styles, limits, inner) = Default::default();
        Self { inputs, styles, limits, inner, ..self }
    }

    /// Every command line in it, also those in JSON.
    pub fn command_texts(&self) -> Vec<String> {
        let lines = [&self.run, &self.commands, &self.allowed_tools].into_iter().flatten();
        let as_json =
            [&self.hooks, &self.other_mcp, &self.lsp].into_iter().flat_map(BTreeMap::values);
        let servers = self.mcp.values().map(|server| json!(server).to_string());
        let inner = self.inner.values().flat_map(Self::command_texts);
        lines.chain(as_json).cloned().chain(servers).chain(inner).collect()
    }

    pub fn holds_secret(&self) -> bool {
        self.command_texts().iter().any(|text| redact(text).contains(STARS))
    }

    /// Puts stars for each secret. A server that holds one can then be given to no host, so a
    /// skill that defines it needs one of that name from the project.
    pub fn mask(&mut self, owner: Kind) {
        for (name, server) in self.mcp.extract_if(.., |_, server| server.holds_secret()) {
            self.other_mcp.insert(name.to_string(), json!(server).to_string());
            match owner {
                Kind::Skill => drop(self.uses_mcp.insert(name)),
                Kind::Plugin | Kind::Rule | Kind::Agent | Kind::Command => {}
            }
        }
        for lines in [&mut self.run, &mut self.commands, &mut self.allowed_tools] {
            *lines = lines.iter().map(|line| redact(line)).collect();
        }
        for as_json in [&mut self.hooks, &mut self.other_mcp, &mut self.lsp] {
            as_json.values_mut().for_each(|text| *text = redact(text));
        }
        self.inner.values_mut().for_each(|inner| inner.mask(Kind::Plugin));
    }

    /// What it can do, each as if it were new.
    pub fn all(&self) -> Vec<CapabilityChange> {
        Self::default().changes_to(self)
    }

    fn items(&self) -> Items {
        fn plain(kind: CapabilityKind, set: &BTreeSet<impl ToString>) -> Items {
            let item = |text: String| ((kind, text.clone()), (text, String::new()));
            set.iter().map(ToString::to_string).map(item).collect()
        }
        let mut items = plain(CapabilityKind::UsesMcp, &self.uses_mcp);
        items.extend(plain(CapabilityKind::Env, &self.env));
        items.extend(plain(CapabilityKind::Run, &self.run));
        items.extend(plain(CapabilityKind::Package, &self.packages));
        items.extend(plain(CapabilityKind::AllowedTool, &self.allowed_tools));
        items.extend(plain(CapabilityKind::Command, &self.commands));
        items.extend(plain(CapabilityKind::Limit, &self.limits));
        for (name, server) in &self.mcp {
            let value = (format!("{name}: {server}"), format!("{server:?}"));
            items.insert((CapabilityKind::Mcp, name.to_string()), value);
        }
        let as_json = [
            (CapabilityKind::Hook, &self.hooks),
            (CapabilityKind::Mcp, &self.other_mcp),
            (CapabilityKind::Lsp, &self.lsp),
        ];
        for (kind, all) in as_json {
            for (name, json) in all {
                // The colon keeps it apart from a server in `mcp`, whose name can have none.
                items
                    .insert((kind, format!("{name}:")), (format!("{name}: {json}"), String::new()));
            }
        }
        let files = [
            (CapabilityKind::Script, &self.scripts),
            (CapabilityKind::Input, &self.inputs),
            (CapabilityKind::Style, &self.styles),
        ];
        for (kind, all) in files {
            for (path, digest) in all {
                items.insert((kind, path.to_string()), (path.to_string(), digest.hex()));
            }
        }
        for (owner, inner) in &self.inner {
            for ((kind, name), (what, same)) in inner.items() {
                items
                    .insert((kind, format!("{owner}: {name}")), (format!("{owner}: {what}"), same));
            }
        }
        items
    }

    /// What `new` can do differently.
    pub fn changes_to(&self, new: &Self) -> Vec<CapabilityChange> {
        if self == new {
            return Vec::new();
        }
        let (old, new) = (self.items(), new.items());
        let describe = |(key, change): (&(CapabilityKind, String), Difference)| {
            let (what, _) = new.get(key).unwrap_or_else(|| &old[key]);
            CapabilityChange { change, kind: key.0, what: what.clone() }
        };
        Difference::between(&old, &new).into_iter().map(describe).collect()
    }
}
