//! `info`: all that is known of a skill or a plugin, whether it is locked or only on offer.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::graph::{self, TreeRow};
use crate::lock::Locked;
use crate::model::{
    CapabilityChange, Digest, Kind, ObjectId, Provides, RelPath, Result, SkillName,
};
use crate::ops::install::add::{AddOptions, Offer};
use crate::ops::{Row, Rows, SkillState, Status, Workspace};
use crate::plugin::Parts;
use crate::skill::Files;
use crate::sync::Found;

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct InfoReport {
    #[serde(flatten)]
    pub skills: Rows<InfoRow>,
    /// The rest of what a source has, when nothing in it was named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offered: Option<Rows<OfferedRow>>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct OfferedRow {
    #[serde(skip)]
    pub kind: Kind,
    pub name: SkillName,
    pub description: Option<String>,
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
    /// What a plugin goes without: the items of its `without`, and then what is only for contributors.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    /// What lies in those, and is installed because something refers to it or it is kept.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub spared: Vec<RelPath>,
    pub capabilities: Vec<CapabilityChange>,
}

impl InfoRow {
    /// The row of an entry that is not installed.
    fn new(workspace: &Workspace, entry: &Locked, files: Option<&Files>) -> Self {
        let description = |files: &Files| match entry.id.kind {
            Kind::Skill => files.document().ok()?.frontmatter.description,
            Kind::Plugin => Parts::read(files).ok()?.text("description"),
            Kind::Rule | Kind::Agent | Kind::Command => {
                entry.single(files).ok()?.document.frontmatter.description
            }
        };
        let unwanted = entry.request.without.iter().map(ToString::to_string);
        Self {
            left_out: unwanted
                .chain(entry.left_out.paths.iter().map(ToString::to_string))
                .collect(),
            spared: entry.left_out.spared.iter().cloned().collect(),
            node: graph::node(workspace, &workspace.lock.dependents(), entry),
            description: files.and_then(description),
            state: SkillState::Missing,
            source: entry.pin.location().to_string(),
            subdir: entry.pin.subdir().to_string(),
            requested: entry.request.selector.as_ref().map(ToString::to_string),
            included_by: entry.included_by.clone(),
            commit: entry.pin.commit(),
            hash: entry.pin.hash(),
            patch: None,
            paths: Vec::new(),
            provides: entry.provides.clone(),
            capabilities: entry.capabilities.all(),
        }
    }
}

/// Whether `text` asks about a source, and not about something that the project has locked.
pub fn is_source(workspace: &Workspace, text: &str) -> bool {
    match text.parse::<SkillName>() {
        Ok(name) => {
            !workspace.lock.skills.contains_key(&name)
                && workspace.requirements.sources.contains_key(&name)
        }
        Err(_) => text.contains(['/', '\\', ':', '.', '@']),
    }
}

pub fn locked(workspace: &Workspace, name: &str) -> Result<InfoReport> {
    let status = Status::of(workspace)?;
    status.stale.iter().for_each(|stale| workspace.warn(stale.clone()));
    let entry = workspace.lock.named(name).map_err(|why| workspace.or_own(name, why))?;
    let live = status.lock.named(name)?;
    let copies = status.plan.copies.iter().map(|(copy, _)| copy);
    let copies = Vec::from_iter(copies.filter(|copy| {
        copy.owner == entry.id && copy.is_whole() && !matches!(copy.found, Found::Absent)
    }));
    let installed = copies.iter().find_map(|copy| match &copy.found {
        Found::Folder(on_disk, _) => Some(on_disk.files.clone()),
        _ => None,
    });
    let files = installed.or_else(|| workspace.sources.at_hand(&entry.pin));
    let patch = workspace.requirements.skills.get(name).and_then(|spec| spec.patch.as_ref());
    let row = InfoRow {
        state: status.state(name),
        patch: patch.map(ToString::to_string),
        paths: copies.iter().map(|copy| copy.shown()).collect(),
        hash: entry.pin.hash(),
        node: graph::node(workspace, &workspace.lock.dependents(), entry),
        ..InfoRow::new(workspace, live, files.as_ref())
    };
    Ok(InfoReport { skills: Rows(vec![row]), offered: None })
}

/// Describes in full what `add` would take without asking, and lists the rest.
pub fn offered(
    workspace: &Workspace,
    source: &str,
    name: Option<&str>,
    cwd: &Path,
) -> Result<InfoReport> {
    let mut report = InfoReport::default();
    for offer in Offer::of_each_kind(workspace, source, name, cwd)? {
        for pick in &offer.picks {
            let (entry, files) = offer.try_out(workspace, pick, &AddOptions::default())?;
            let mut row = InfoRow::new(workspace, &entry, Some(&files));
            // Whatever the project has under this name may be another thing.
            (row.node.declared, row.node.required_by) = (false, Vec::new());
            report.skills.push(row);
        }
        for found in &offer.choices {
            report.offered.get_or_insert_default().push(OfferedRow {
                kind: offer.spec.kind,
                name: found.key.clone(),
                description: found.summary.description.clone(),
            });
        }
    }
    Ok(report)
}

impl Row for InfoRow {
    fn kind(&self) -> Kind {
        self.node.kind
    }
}

impl Row for OfferedRow {
    fn kind(&self) -> Kind {
        self.kind
    }
}
