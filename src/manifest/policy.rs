//! `[policy]` as it is written. Its doc comments are the descriptions in the JSON Schema.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::CapabilityKind;

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "Policy")]
pub struct RawPolicy {
    /// If set, no other source is ever fetched: `github.com/org/*`, `npm:@org/*`.
    pub allow: Option<Vec<String>>,
    /// Sources, as `allow` spells them, and `sha256:` hashes that are never installed.
    pub deny: Vec<String>,
    /// Kinds of capability that nothing in the project may have.
    pub deny_capabilities: Vec<DeniedCapability>,
    /// Pick nothing published more recently than this: `12h`, `3d`, `2w`.
    pub min_age: Option<String>,
    /// With `deny`, `sync --check` fails on a skill or server that nothing declares.
    pub unmanaged: Option<Unmanaged>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Unmanaged {
    Allow,
    Deny,
}

/// A kind of capability, as the lock spells it.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DeniedCapability {
    AllowedTools,
    Commands,
    Env,
    Hooks,
    InstallScripts,
    Lsp,
    Mcp,
    Packages,
    Run,
    Scripts,
    Styles,
    UsesMcp,
}

impl DeniedCapability {
    pub fn kind(self) -> CapabilityKind {
        match self {
            Self::AllowedTools => CapabilityKind::AllowedTool,
            Self::Commands => CapabilityKind::Command,
            Self::Env => CapabilityKind::Env,
            Self::Hooks => CapabilityKind::Hook,
            Self::InstallScripts => CapabilityKind::InstallScript,
            Self::Lsp => CapabilityKind::Lsp,
            Self::Mcp => CapabilityKind::Mcp,
            Self::Packages => CapabilityKind::Package,
            Self::Run => CapabilityKind::Run,
            Self::Scripts => CapabilityKind::Script,
            Self::Styles => CapabilityKind::Style,
            Self::UsesMcp => CapabilityKind::UsesMcp,
        }
    }
}
