//! `tree`: why each skill and plugin is there.

use schemars::JsonSchema;
use serde::Serialize;

use crate::lock::{Dependents, Locked};
use crate::model::{Kind, Range, SkillName};
use crate::ops::{Row, Rows, Workspace};

#[derive(Debug, Serialize, JsonSchema)]
pub struct TreeReport {
    #[serde(flatten)]
    pub skills: Rows<TreeRow>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct TreeRow {
    #[serde(skip)]
    pub kind: Kind,
    pub name: SkillName,
    /// Its version, tag or commit.
    pub version: String,
    /// Whether the manifest asks for it, itself or through an `include`.
    pub declared: bool,
    /// The baseline that declares it, unless the project does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<String>,
    pub requires: Vec<Edge>,
    pub required_by: Vec<Edge>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Edge {
    pub name: SkillName,
    pub range: Option<Range>,
}

pub(super) fn node(workspace: &Workspace, dependents: &Dependents, entry: &Locked) -> TreeRow {
    let requires = entry.needs().map(|(name, _, need)| Edge { name, range: need.range().cloned() });
    let required_by = dependents
        .of(entry.name())
        .iter()
        .map(|(parent, need)| Edge { name: parent.name().clone(), range: need.range().cloned() });
    TreeRow {
        kind: entry.id.kind,
        name: entry.name().clone(),
        version: entry.pin.label(),
        declared: workspace.requirements.skills.contains_key(entry.name())
            || entry.included_by.is_some(),
        baseline: workspace.baseline_of(entry),
        requires: requires.collect(),
        required_by: required_by.collect(),
    }
}

pub fn tree(workspace: &Workspace) -> TreeReport {
    workspace.current().1.into_iter().for_each(|stale| workspace.warn(stale));
    let dependents = workspace.lock.dependents();
    TreeReport {
        skills: Rows(
            workspace
                .lock
                .skills
                .values()
                .map(|entry| node(workspace, &dependents, entry))
                .collect(),
        ),
    }
}

impl Row for TreeRow {
    fn kind(&self) -> Kind {
        self.kind
    }
}
