//! A change to a project that is fetched, verified and planned, and waits only to be applied.

mod concerns;
mod environments;
pub mod report;
mod save;
pub(super) mod warnings;

pub use concerns::Concerns;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use self::report::{ChangeReport, FileRow, TrashRow};
use self::save::Undo;
use super::Workspace;
use crate::host;
use crate::lock::Lock;
use crate::model::{Result, Secret, SkillName, VarName};
use crate::project::{Variables, dotenv};
use crate::resolve::Resolution;
use crate::sync::{self, Action, Force, Found, Old, Plan, Reach, ServerAction};
use crate::sys::fs;

#[derive(Clone, Debug, Default)]
pub struct SyncOptions {
    /// Sync these, with what they require, and touch no other. `None` is all.
    pub only: Option<BTreeSet<SkillName>>,
    pub force: Force,
    pub reach: Reach,
}

pub struct Change {
    pub workspace: Workspace,
    pub resolution: Resolution,
    /// `None` when only the lock is to change.
    pub plan: Option<Plan>,
    pub variables: Variables,
}

/// Something in a host's file that the user may want to settle. Unanswered, it stays as it is.
pub enum Question {
    /// Their own entry has the name of a wanted one. Its values are masked.
    Replace { file: String, server: String, theirs: Value, ours: Value },
    /// Their entry is the wanted one, but for secrets that belong in `.env`.
    MoveSecrets { file: String, server: String, secrets: BTreeMap<VarName, Secret> },
}

impl Workspace {
    pub fn sync_inputs<'a>(&'a self, lock: &'a Lock, variables: &'a Variables) -> sync::Inputs<'a> {
        sync::Inputs {
            project: self.project(),
            manifest: &self.manifest,
            layout: &self.layout,
            lock,
            previous: &self.lock.lock,
            patches: &self.patches,
            sources: &self.sources,
            variables,
            only: None,
            force: Force::Leave,
            replaceable: &self.replaceable,
            reach: Reach::Local,
        }
    }

    /// Plans to make the project match a resolution.
    pub fn plan(self, resolution: Resolution, options: SyncOptions) -> Result<Change> {
        let variables = Variables::load(self.project(), &*self.context.progress);
        let only = options.only.map(|names| resolution.live.closure(names));
        let plan = Plan::new(&sync::Inputs {
            patches: &resolution.patches,
            only: only.as_ref(),
            force: options.force,
            reach: options.reach,
            ..self.sync_inputs(&resolution.live, &variables)
        })?;
        Ok(Change { workspace: self, resolution, plan: Some(plan), variables })
    }

    /// Plans to write a resolution's lock, and nothing else.
    pub fn lock_only(self, resolution: Resolution) -> Result<Change> {
        sync::Servers::wanted(&self.manifest, &resolution.live)?;
        Ok(Change { workspace: self, resolution, plan: None, variables: Variables::default() })
    }
}

impl Change {
    pub fn questions(&self) -> Vec<Question> {
        let mut questions = Vec::new();
        for plan in self.plan.iter().flat_map(|plan| &plan.configs) {
            for step in &plan.steps {
                let (file, server) = (plan.file.name.clone(), step.name.clone());
                questions.extend(match (&step.action, &step.found, &step.wanted) {
                    (ServerAction::Theirs, Some(theirs), Some(ours)) => Some(Question::Replace {
                        file,
                        server,
                        theirs: host::masked(theirs, ours),
                        ours: ours.clone(),
                    }),
                    // Where `.env` has another value, only the user can know which is right.
                    (ServerAction::Pasted(secrets), ..)
                        if secrets.keys().all(|name| self.variables.in_file(name).is_none()) =>
                    {
                        Some(Question::MoveSecrets { file, server, secrets: secrets.clone() })
                    }
                    _ => None,
                });
            }
        }
        questions
    }

    /// Each folder of the user's that `--force` is to replace, with how the new files differ from it.
    pub fn overwrites(&self) -> Vec<(String, Vec<FileRow>)> {
        let Some(plan) = &self.plan else { return Vec::new() };
        let forced = plan.copies.iter().filter(|(site, action)| {
            *action == Action::Replace(Old::Trash) && site.recorded_state().is_none()
        });
        let differences = forced.filter_map(|(site, _)| {
            let Found::Folder(copy, _) = &site.found else { return None };
            Some((site.shown(), FileRow::between(&copy.files, plan.files.get(&site.name)?)))
        });
        differences.collect()
    }

    /// Answers yes to a question.
    pub fn accept(&mut self, question: &Question) -> Result<()> {
        let (file, server, action) = match question {
            Question::Replace { file, server, .. } => (file, server, ServerAction::Override),
            Question::MoveSecrets { file, server, secrets } => {
                secrets.iter().try_for_each(|(name, value)| self.store_secret(name, value))?;
                (file, server, ServerAction::Replace)
            }
        };
        let plans = self
            .plan
            .iter_mut()
            .flat_map(|plan| &mut plan.configs)
            .filter(|plan| plan.file.name == *file);
        plans
            .flat_map(|plan| &mut plan.steps)
            .filter(|step| step.name == *server)
            .for_each(|step| step.action = action.clone());
        Ok(())
    }

    pub fn store_secret(&mut self, name: &VarName, value: &Secret) -> Result<()> {
        if self.variables.in_file(name) != Some(value) {
            dotenv::store(self.workspace.project(), name, value)?;
            self.variables =
                Variables::load(self.workspace.project(), &*self.workspace.context.progress);
        }
        Ok(())
    }

    /// The variables that newly locked skills need and that are not set, each with one such skill.
    pub fn unset_variables(&self) -> BTreeMap<VarName, SkillName> {
        let skills = self.resolution.live.skills.values();
        let new = skills.filter(|entry| !self.workspace.lock.lock.skills.contains_key(&entry.name));
        let needs = new.flat_map(|entry| {
            entry.capabilities.env.iter().map(|name| (name.clone(), entry.name.clone()))
        });
        needs.filter(|(name, _)| !self.variables.is_set(name)).collect()
    }

    /// What applying it would do, with the warnings that it would give.
    pub fn preview(&self) -> ChangeReport {
        self.resolution
            .settled
            .clone()
            .into_iter()
            .chain(warnings::all(self))
            .for_each(|warning| self.workspace.warn(warning));
        ChangeReport::of(self)
    }

    /// Carries it out. On failure the manifest, the lock and the patches are put back.
    pub fn apply(&mut self) -> Result<ChangeReport> {
        let Self { workspace, resolution, plan, .. } = self;
        let project = workspace.project();
        let mut undo = Undo::default();
        let mut carry_out = || {
            let staged = plan.as_mut().map(|plan| plan.stage(project)).transpose()?;
            workspace.save(resolution, &mut undo)?;
            staged.map_or(Ok(Vec::new()), |staged| staged.finish())
        };
        let trashed = carry_out().inspect_err(|_| undo.run())?;
        plan.iter().for_each(|_| Plan::leave_record(project));
        // A patch that is left waiting is never taken up once it is in its place.
        drop(fs::remove(&project.state("patches")?));

        let row =
            |(path, to): (String, std::path::PathBuf)| TrashRow { path, to: project.show(&to) };
        let trashed = trashed.into_iter().map(row).collect();
        self.sync_environments();
        Ok(ChangeReport { applied: true, trashed, ..self.preview() })
    }
}
