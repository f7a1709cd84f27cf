//! What a skill can make a machine do, recorded in the lock so that a reviewer sees it change.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Digest, PackageRequest, RelPath, Server, ServerName, VarName};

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
    Lsp,
    Mcp,
    Package,
    Run,
    Script,
    UsesMcp,
}

impl CapabilityKind {
    /// Whether a host runs it as soon as the skill is loaded, with nobody asking for it.
    pub fn runs_unasked(self) -> bool {
        matches!(self, Self::Hook | Self::Command | Self::Lsp)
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
        for (path, digest) in &self.scripts {
            items.insert(
                (CapabilityKind::Script, path.to_string()),
                (path.to_string(), digest.hex()),
            );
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
