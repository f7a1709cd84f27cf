//! `tree` and `info`: why each skill is there, and all that the lock knows of one.

use schemars::JsonSchema;
use serde::Serialize;

use crate::lock::{Dependents, Locked};
use crate::model::{
    Capabilities, CapabilityChange, Digest, Kind, ObjectId, Provides, Range, Result, SkillName,
};
use crate::ops::{Row, Rows, SkillState, Status, Workspace};
use crate::plugin::Parts;
use crate::sync::Found;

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
    pub requires: Vec<Edge>,
    pub required_by: Vec<Edge>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Edge {
    pub name: SkillName,
    pub range: Option<Range>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct InfoReport {
    #[serde(flatten)]
    pub skills: Rows<InfoRow>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct InfoRow {
    #[serde(flatten)]
    pub node: TreeRow,
    pub description: Option<String>,
    pub state: SkillState,
    pub source: String,
    pub subdir: String,
    /// The range, tag, branch or commit that the manifest asks for.
    pub requested: Option<String>,
    pub included_by: Option<SkillName>,
    pub commit: Option<ObjectId>,
    pub hash: Option<Digest>,
    pub patch: Option<String>,
    /// Its installed copies.
    pub paths: Vec<String>,
    /// The skills, agents and commands of a plugin.
    #[serde(skip_serializing_if = "Provides::is_empty")]
    pub provides: Provides,
    pub capabilities: Vec<CapabilityChange>,
}

fn node(workspace: &Workspace, dependents: &Dependents, entry: &Locked) -> TreeRow {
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

pub fn info(workspace: &Workspace, name: &str) -> Result<InfoReport> {
    let status = Status::of(workspace)?;
    status.stale.iter().for_each(|stale| workspace.warn(stale.clone()));
    let (entry, live) = (workspace.lock.named(name)?, status.lock.named(name)?);
    let copies = status.copies.iter().map(|(site, _)| site);
    let copies = Vec::from_iter(copies.filter(|site| {
        site.owner == entry.id && site.piece.is_none() && !matches!(site.found, Found::Absent)
    }));
    let installed = copies.iter().find_map(|site| match &site.found {
        Found::Folder(copy, _) => Some(copy.files.clone()),
        _ => None,
    });
    let description =
        installed.or_else(|| workspace.sources.at_hand(&entry.pin)).and_then(|files| {
            match entry.id.kind {
                Kind::Skill => files.document().ok()?.frontmatter.description,
                Kind::Plugin => Parts::read(&files).ok()?.text("description"),
            }
        });
    let row = InfoRow {
        node: node(workspace, entry),
        description,
        provides: live.provides.clone(),
        state: status.state(name),
        source: entry.pin.location().to_string(),
        subdir: entry.pin.subdir().to_string(),
        requested: entry.request.selector.as_ref().map(ToString::to_string),
        included_by: entry.included_by.clone(),
        commit: entry.pin.commit(),
        hash: entry.pin.hash(),
        patch: workspace
            .requirements
            .skills
            .get(name)
            .and_then(|spec| Some(spec.patch.as_ref()?.to_string())),
        paths: copies.iter().map(|site| site.shown()).collect(),
        capabilities: Capabilities::default().changes_to(&live.capabilities),
    };
    Ok(InfoReport { skills: Rows(vec![row]) })
}

impl Row for TreeRow {
    fn kind(&self) -> Kind {
        self.kind
    }
}

impl Row for InfoRow {
    fn kind(&self) -> Kind {
        self.node.kind
    }
}
