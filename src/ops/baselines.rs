//! A project's baselines: taking them in, moving them, and saying how they moved.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::Context;
use crate::lock::{Baseline, Baselines, LockFile};
use crate::model::{Difference, Result};
use crate::requirements::Requirements;
use crate::resolve::{self, BaselineInputs, Unmoved, Unresolved};
use crate::source::Sources;

/// The baselines as they are to be, or why they cannot be known without their repositories.
pub type Pinned = Result<Baselines, Unresolved>;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct BaselineRow {
    pub name: String,
    pub change: Difference,
    /// Its commit.
    pub version: String,
    /// What `version` was before an update.
    pub from: Option<String>,
    /// The parts that differ: tables of its manifest, its `pins`, `roots` or `extends`, or the `request` for it.
    pub parts: Vec<String>,
}

impl BaselineRow {
    pub fn between(old: &Baselines, new: &Baselines) -> Vec<Self> {
        let mut rows = Vec::new();
        for (name, change) in Difference::between(old, new) {
            let mut row = Self {
                name: name.clone(),
                change,
                version: String::new(),
                from: None,
                parts: Vec::new(),
            };
            row.version.extend(new.get(name).or(old.get(name)).map(Baseline::label));
            if let (Some(old), Some(new)) = (old.get(name), new.get(name)) {
                let tables = BTreeSet::from_iter(old.manifest.keys().chain(new.manifest.keys()));
                let differs =
                    |table: &&String| old.manifest.get(*table) != new.manifest.get(*table);
                row.parts.extend(tables.into_iter().filter(differs).cloned());
                row.parts.extend((old.pins != new.pins).then(|| "pins".to_owned()));
                row.parts.extend((old.roots != new.roots).then(|| "roots".to_owned()));
                row.parts.extend((old.extends != new.extends).then(|| "extends".to_owned()));
                row.parts.extend((old.request != new.request).then(|| "request".to_owned()));
                row.from = Some(old.label());
            }
            rows.push(row);
        }
        rows
    }
}

/// The baselines that the lock has, with no network. One that is a local path is read afresh.
pub(super) fn as_locked(context: &Context, own: &Requirements, lock: &LockFile) -> Result<Pinned> {
    let mut policy = own.policy.for_baselines();
    policy.tighten(&context.policy);
    let pinned = resolve::pin_baselines(BaselineInputs {
        root: &context.project.root,
        extends: &own.extends,
        policy: &policy,
        old: &trusted(lock),
        moving: &BTreeSet::new(),
        unmoved: Unmoved::Keep,
        open_sources: None,
    });
    match pinned {
        Ok(_) | Err(Unresolved::Stale(_)) => Ok(pinned),
        Err(other) => Err(other.into()),
    }
}

/// The same, with those that are not locked fetched, and those in `moving` at their newest.
pub(super) fn fetch(
    context: &Context,
    requirements: &Requirements,
    lock: &LockFile,
    moving: &BTreeSet<String>,
    unmoved: Unmoved,
) -> Result<Baselines> {
    Ok(resolve::pin_baselines(BaselineInputs {
        root: &context.project.root,
        extends: &requirements.extends,
        policy: &requirements.policy.for_baselines(),
        old: &trusted(lock),
        moving,
        unmoved,
        open_sources: Some(&|| sources(context, requirements)),
    })?)
}

/// Sources under the policy that binds the baselines themselves.
pub(super) fn sources(context: &Context, requirements: &Requirements) -> Result<Sources> {
    let mut bare = requirements.clone();
    bare.policy = requirements.policy.for_baselines();
    Sources::new(
        &context.project,
        &bare,
        context.network,
        context.client_files,
        context.progress.clone(),
    )
}

/// Where both sides of a merge moved a baseline, git has mixed their lines, so it is pinned afresh.
fn trusted(lock: &LockFile) -> Baselines {
    let mut baselines = lock.baselines.clone();
    if let Some(theirs) = &lock.theirs {
        baselines.retain(|name, ours| theirs.baselines.get(name).is_none_or(|it| it == ours));
    }
    baselines
}

/// What the manifest, its baselines and the policy files ask for together. `own` is freshly parsed,
/// unless it has baselines and they are known.
pub(super) fn take_in(
    context: &Context,
    own: Requirements,
    pinned: &Pinned,
) -> Result<Requirements> {
    let mut all = match pinned {
        Ok(baselines) if !own.extends.is_empty() => {
            own.extended(&|name| baselines.get(name).map(Baseline::inherited))?
        }
        _ => own,
    };
    all.policy.tighten(&context.policy);
    Ok(all)
}
