//! What state each of a project's skills is in, told without the network.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::Workspace;
use crate::lock::{Lock, Locked};
use crate::model::{Error, FolderGlob, Kind, Notice, Result, SkillName};
use crate::package::Packages;
use crate::project::Project;
use crate::source::Network;
use crate::sync::{Action, Answers, Overwrite, Plan, Selection};
use crate::sys::fs;

/// Where a skill has several copies, the last of these that any is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SkillState {
    InSync,
    /// In sync, with the project's patch applied.
    Patched,
    /// The user's own: skillpm never touches it.
    Unmanaged,
    /// Locked, but in no selected group, disabled, or only for other hosts.
    Off,
    /// Locked, but not installed.
    Missing,
    /// `sync` would replace or remove it.
    Stale,
    Edited,
}

impl fmt::Display for SkillState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&if *self == Self::InSync {
            "in sync".to_owned()
        } else {
            format!("{self:?}").to_lowercase()
        })
    }
}

pub struct Status {
    /// With local paths filled in, if it fits.
    pub lock: Lock,
    /// Why the lock does not fit the manifest.
    pub stale: Option<Notice>,
    /// What `sync` would do, with the lock checked against all the files that are on this machine.
    pub plan: Plan,
    /// The baseline that declares each skill that the project does not declare itself.
    pub baselines: BTreeMap<SkillName, String>,
    states: BTreeMap<SkillName, SkillState>,
    pieces: BTreeMap<PathBuf, SkillName>,
    placed_nowhere: BTreeSet<SkillName>,
}

impl Workspace {
    /// The project's own parts. Finding them takes a survey, so this is for a name that the lock lacks.
    pub fn own_parts(&self) -> Packages {
        let status = (!self.requirements.own.is_empty()).then(|| Status::of(self).ok()).flatten();
        let mut packages =
            status.map(|status| status.plan.survey.packages.clone()).unwrap_or_default();
        packages.retain(|_, package| package.own.is_some());
        packages
    }

    /// The error that the lock lacks `name`, or a better one if that is a part of the project's own.
    pub(super) fn or_own(&self, name: &str, error: Error) -> Error {
        let parts = self.own_parts();
        let Some(own) = parts.get(name).and_then(|package| package.own.as_ref()) else {
            return error;
        };
        Error::new(format!("`{name}` is the project's own, so it is in no lock"))
            .hint(format!("edit or delete `{}`, and run `skillpm sync`", own.shown))
    }
}

impl Status {
    pub fn of(workspace: &Workspace) -> Result<Self> {
        let (lock, stale) = workspace.current();
        let surveyor = workspace.surveyor(&workspace.patches, Network::Offline);
        let survey = surveyor.survey(&lock, Selection::default(), Overwrite::default())?;
        let plan = Plan::new(survey.into(), &workspace.variables(), &Answers::new());
        let copies = &plan.copies;
        let mut states = BTreeMap::new();
        for (copy, action) in copies {
            let is_patched =
                copy.wanted.as_ref().is_some_and(|wanted| wanted.entry.patch.is_some());
            let state = match action {
                Action::Keep | Action::InPlace if is_patched => SkillState::Patched,
                Action::Keep | Action::InPlace => SkillState::InSync,
                Action::Install => SkillState::Missing,
                Action::Replace(_) | Action::Remove(_) | Action::MakeExecutable(_) => {
                    SkillState::Stale
                }
                Action::Blocked(_) => SkillState::Edited,
                Action::Release | Action::Forget | Action::Skip => continue,
            };
            let worst = states.entry(copy.owner.name.clone()).or_insert(state);
            *worst = state.max(*worst);
        }
        let pieces = copies.iter().filter(|(copy, _)| copy.owner.kind == Kind::Plugin);
        let pieces = pieces.map(|(copy, _)| (copy.path(), copy.owner.name.clone())).collect();
        let inherited =
            |entry: &Locked| Some((entry.name().clone(), workspace.baseline_of(entry)?));
        let baselines = lock.entries().filter_map(inherited).collect();

        let mut placed_nowhere = BTreeSet::new();
        if !workspace.layout.folders.is_empty() {
            placed_nowhere.extend(lock.skills.keys().cloned());
            for (copy, _) in copies.iter().filter(|(copy, _)| copy.wanted.is_some()) {
                placed_nowhere.remove(&copy.owner.name);
            }
        }
        Ok(Self { lock, stale, plan, baselines, states, pieces, placed_nowhere })
    }

    /// The plugin that the folder or file at `path` is a piece of, or lies in.
    pub fn plugin_of(&self, path: &Path) -> Option<&Locked> {
        self.lock.get(path.ancestors().find_map(|folder| self.pieces.get(folder))?)
    }

    /// The innermost member that `folder` is or lies in, from the root. Outside any, that is empty.
    pub fn member_at(&self, project: &Project, folder: &Path) -> PathBuf {
        let inside = fs::real_path(folder)
            .ok()
            .and_then(|real| Some(real.strip_prefix(&project.root).ok()?.to_owned()));
        let member = self
            .plan
            .survey
            .target
            .members_around(&inside.unwrap_or_default())
            .last()
            .map(|member| member.name.clone());
        member.unwrap_or_default().into()
    }

    /// The folders that a package is for, if it is not for all.
    pub fn within(&self, name: &str) -> BTreeSet<FolderGlob> {
        self.plan
            .survey
            .goal
            .deliveries
            .get(name)
            .map(|delivery| delivery.within.named())
            .unwrap_or_default()
    }

    /// The state of the skill that is installed as `name`.
    pub fn state(&self, name: &str) -> SkillState {
        let absent = if self.placed_nowhere.contains(name) {
            SkillState::Off
        } else if self.lock.skills.contains_key(name) {
            SkillState::Missing
        } else if self.plan.survey.goal.switched_off.contains(name) {
            SkillState::Off
        } else if self.plan.survey.packages.contains_key(name) {
            // One of the project's own, which every host reads where it lies.
            SkillState::InSync
        } else {
            SkillState::Unmanaged
        };
        self.states.get(name).copied().unwrap_or(absent)
    }
}
