//! An item of `extends` as it is written. Its doc comments are the descriptions in the JSON Schema.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::{GitUrl, LocalPath, RefName, Rev, Subdir};

/// Another manifest, whose sources, skills, plugins, servers and policy become the project's.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Baseline")]
pub struct RawExtend {
    /// A repository on GitHub, as `owner/repo`.
    pub github: Option<String>,
    /// Any git repository.
    pub git: Option<GitUrl>,
    /// A folder or a `.toml` file, relative to the manifest.
    pub path: Option<LocalPath>,
    /// The folder in the repository that holds its skills.toml.
    pub subdir: Option<Subdir>,
    /// A git tag.
    pub tag: Option<RefName>,
    /// A git branch.
    pub branch: Option<RefName>,
    /// A git commit.
    pub rev: Option<Rev>,
}
