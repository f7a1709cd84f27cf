//! `update --follow-renames`: gives each entry that was renamed upstream its new name.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Error, Kind, Notice, Result, SkillName, Spec};
use crate::ops::{SkillState, Status, Workspace};
use crate::resolve::{Finding, Intent, Targets, Want};
use crate::skill::patch;

pub struct Rename {
    pub from: SkillName,
    /// Its key from now on. One that the project chose for itself stays.
    pub to: SkillName,
    /// What its source calls it now.
    upstream: String,
    spec: Spec,
    /// Its patch, merged onto the files under the new name.
    patch: Option<Vec<u8>>,
}

/// The renames among `targets` that can be followed. Each of the others gets a warning.
pub fn find(workspace: &Workspace, targets: &Targets) -> Result<Vec<Rename>> {
    let survey = workspace.resolve(Intent::Survey(targets.clone()))?;
    survey.require_reachable()?;
    let mut taken: BTreeSet<_> = survey.lock.skills.keys().cloned().collect();
    let status = Status::of(workspace)?;
    let mut renames = Vec::new();
    for (name, spec) in &workspace.requirements.skills {
        let is_target = targets.names.as_ref().is_none_or(|names| names.contains(name));
        if !is_target || spec.origin.baseline().is_some() || spec.origin.is_personal() {
            continue;
        }
        let upstream = match survey.findings.get(name) {
            Some(Finding::Renamed { to }) => Some(to.clone()),
            None if spec.kind == Kind::Plugin => new_name_in_marketplace(workspace, name, spec)?,
            _ => None,
        };
        let Some(upstream) = upstream else { continue };
        // The edited copy would stay behind under the old name, and the agent would get both.
        if status.state(name.as_str()) == SkillState::Edited {
            let warning = Notice::new(format!("`{name}` keeps its name, since it has local edits"));
            workspace.warn(warning.hint(format!("keep them with `skillpm patch {name}` first")));
            continue;
        }
        match Rename::new(workspace, name, spec, upstream) {
            Ok(rename) if rename.to == *name || taken.insert(rename.to.clone()) => {
                renames.push(rename)
            }
            Ok(Rename { to, .. }) => {
                workspace
                    .warn(Notice::new(format!("`{name}` keeps its name, since `{to}` is taken")));
            }
            Err(why) => {
                workspace.warn(why.context(format!("`{name}` keeps its name")).into_notice())
            }
        }
    }
    Ok(renames)
}

fn new_name_in_marketplace(
    workspace: &Workspace,
    name: &SkillName,
    spec: &Spec,
) -> Result<Option<String>> {
    let want = Want::new(name, spec.clone());
    let query = want.query(workspace.lock.get(name));
    let source = workspace.sources.get(&spec.location)?;
    let search = source.search(&source.select(&query)?, &query.within())?;
    let marketplace = search.marketplace()?;
    let is_still_listed = marketplace.listings.iter().any(|listing| listing.name == query.name);
    Ok(marketplace
        .renamed(query.name)
        .filter(|_| !is_still_listed)
        .map(|listing| listing.name.clone()))
}

impl Rename {
    fn new(workspace: &Workspace, name: &SkillName, spec: &Spec, upstream: String) -> Result<Self> {
        let key = SkillName::slug(&upstream).filter(|_| spec.request.skill.is_none());
        let to = key.unwrap_or(name.clone());
        let mut patch = workspace.patches.read(spec)?;
        if let (Some(bytes), Some(old)) = (&mut patch, workspace.lock.get(name)) {
            let mut renamed = spec.clone();
            renamed.request.skill = Some(upstream.clone());
            renamed.request.subdir = None;
            let want = Want::new(&to, renamed);
            let theirs = workspace.sources.load_selected(&spec.location, &want.query(None))?.files;
            let base = workspace.source_of(old)?;
            let merged = patch::merge(&base, &patch::apply(&base, bytes)?, &theirs)?;
            if !merged.conflicts.is_empty() {
                return Err(Error::new(format!("its patch conflicts with `{upstream}`")));
            }
            *bytes = patch::with_notes_of(bytes, patch::create(&theirs, &merged.files)?);
        }
        Ok(Self { from: name.clone(), to, upstream, spec: spec.clone(), patch })
    }
}

/// Edits the manifest and the patches, in memory. Every other key of each entry stays.
pub fn follow(workspace: &mut Workspace, renames: &[Rename]) -> Result<()> {
    let mut editor = workspace.editor()?;
    let mut patches = BTreeMap::new();
    for Rename { from, to, upstream, spec, patch } in renames {
        if to.as_str() != upstream {
            let key = if spec.kind == Kind::Plugin { "plugin" } else { "skill" };
            editor.set_skill_key(from, key, upstream)?;
        }
        editor.remove_skill_key(from, "subdir")?;
        editor.rename_skill(from, to)?;
        patches.extend(spec.patch.clone().zip(patch.clone()));
    }
    workspace.patches.unwritten.extend(patches);
    workspace.edit_manifest(editor)
}
