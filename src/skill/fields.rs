//! The frontmatter that skillpm reads, as the types that its JSON Schema is generated from.
//! Reading itself goes field by field, since one in an unknown shape must not spoil the rest.
#![expect(dead_code, reason = "only their shapes are used")]

use std::collections::BTreeMap;

use schemars::JsonSchema;

use super::SkillType;
use crate::model::{Entry, RelPath, ServerName, Template, VarName};

/// The frontmatter of a SKILL.md. Other fields are kept, and ignored.
#[derive(JsonSchema)]
#[schemars(title = "SKILL.md frontmatter")]
pub struct Fields {
    name: String,
    /// What it does, and when to use it.
    description: String,
    license: Option<String>,
    compatibility: Option<String>,
    /// Tools that an agent may use without asking.
    #[serde(rename = "allowed-tools")]
    allowed_tools: Option<Words>,
    /// May hold `version` and `requires` too.
    metadata: Option<BTreeMap<String, serde_json::Value>>,
    /// `1.0` and `v1.2.3` count as semver.
    version: Option<Version>,
    /// Follows from `mcp` and `script` when absent.
    #[serde(rename = "type")]
    kind: Option<SkillType>,
    mcp: Option<Mcp>,
    /// The names of servers that it needs.
    mcps: Option<Words>,
    script: Option<Script>,
    /// The variables that it needs.
    env: Option<Vec<VarName>>,
    categories: Option<Words>,
    requires: Option<Requires>,
    /// Phrases in a task that `match` looks for.
    triggers: Option<Words>,
    roles: Option<Words>,
    domain: Option<String>,
    /// `low`, `medium` or `high`.
    confidence: Option<String>,
}

/// A list, or one string with commas.
#[derive(JsonSchema)]
#[serde(untagged)]
enum Words {
    List(Vec<String>),
    Text(String),
}

#[derive(JsonSchema)]
#[serde(untagged)]
enum Version {
    Text(String),
    Number(f64),
}

#[derive(JsonSchema)]
#[serde(untagged)]
enum Mcp {
    /// With `server_name` alone, it needs a server that is defined elsewhere.
    Server {
        server_name: ServerName,
        command: Option<String>,
        args: Option<Vec<Template>>,
        /// `stdio` or `http`.
        transport: Option<String>,
        url: Option<Template>,
        headers: Option<BTreeMap<String, Template>>,
    },
    /// The names of servers that it needs.
    Names(Words),
}

#[derive(JsonSchema)]
struct Script {
    path: RelPath,
    /// `node`, `python`, `python3` or `bash`.
    runtime: Option<String>,
    /// The packages that it imports.
    dependencies: Option<Words>,
    /// A command with `{skill_path}` and other placeholders.
    invoke: Option<String>,
}

#[derive(JsonSchema)]
#[serde(untagged)]
enum Requires {
    /// Each is `NAME` or `NAME@RANGE`.
    Skills(Words),
    Map {
        skills: Option<Words>,
        mcp: Option<Words>,
        bins: Option<Words>,
        env: Option<Words>,
        #[serde(flatten)]
        named: BTreeMap<String, Entry>,
    },
}
