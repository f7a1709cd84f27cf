//! The one way in which a command changes a project.
//!
//! A command edits the manifest in its [`Workspace`] and calls [`Change::new`], which resolves, plans
//! and fetches. Only [`Change::apply`] writes, so that the user can be asked in between.

mod choices;
mod concerns;
mod contents;
mod environments;
pub mod report;
mod save;
mod unmanaged;
pub(super) mod warnings;

pub use concerns::Concerns;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use self::report::{ChangeReport, FileRow, TrashRow};
use self::save::Undo;
use super::{Owner, Workspace};
use crate::host;
use crate::lock::Lock;
use crate::model::{Result, Secret, SkillName, VarName};
use crate::project::{Checkout, Variables, dotenv};
use crate::resolve::{Finding, Intent, Resolution};
use crate::source::Network;
use crate::sync::{
    Action, Fetcher, Force, Found, GroupFlags, Old, Overwrite, Plan, Record, Selection,
    ServerAction, Servers,
};
use crate::sys::fs;

#[derive(Default)]
pub struct ChangeOptions {
    pub intent: Intent,
    pub extent: Extent,
    /// Sync these, with what they require, and touch no other. None means all.
    pub only: Vec<String>,
    pub groups: GroupFlags,
    pub overwrite: Overwrite,
}

impl ChangeOptions {
    pub fn forcing(force: Force) -> Self {
        Self { overwrite: Overwrite { force, ..Overwrite::default() }, ..Self::default() }
    }
}

/// How much of the project a change is about.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Extent {
    #[default]
    Everything,
    /// Everything, as far as can be told with no network. Such a change can only be previewed.
    Offline,
    /// The manifest and the lock, and nothing that is installed.
    Lock,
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

impl Change {
    pub fn new(mut workspace: Workspace, options: ChangeOptions) -> Result<Self> {
        if !matches!(options.intent, Intent::Frozen) {
            workspace.complete_baselines()?;
        }
        let mut resolution = workspace.resolve(options.intent)?;
        resolution.require_reachable()?;
        choices::check_groups(&workspace.requirements, &options.groups)?;
        follow_moves(&mut workspace, &mut resolution)?;
        if workspace.lock.is_behind(&resolution.lock) {
            workspace.lock.check_rewritable()?;
        }
        if options.extent == Extent::Lock {
            Servers::wanted(&workspace.requirements, &resolution.live)?;
            return Ok(Self { workspace, resolution, plan: None, variables: Variables::default() });
        }
        let (selection, variables) =
            (select(&resolution.live, &options.only, options.groups)?, workspace.variables());
        let mut plan =
            workspace.plan(&resolution.live, selection, &options.overwrite, &variables)?;
        let network =
            if options.extent == Extent::Offline { Network::Offline } else { Network::Online };
        let Workspace { sources, requirements, .. } = &workspace;
        Fetcher { sources, requirements, patches: &resolution.patches, network }
            .complete(&mut plan)?;
        let change = Self { workspace, resolution, plan: Some(plan), variables };
        change.enforce_policy_on_contents()?;
        Ok(change)
    }

    pub fn questions(&self) -> Vec<Question> {
        let mut questions = Vec::new();
        for plan in self.plan.iter().flat_map(|plan| &plan.configs) {
            for step in plan.steps.iter().filter(|step| !step.is_setting()) {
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
            Some((site.shown(), FileRow::between(&copy.files, site.wanted_files.as_ref()?)))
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
        for config in self.plan.iter_mut().flat_map(|plan| &mut plan.configs) {
            if config.file.name == *file
                && let Some(step) = config.steps.iter_mut().find(|step| step.name == *server)
            {
                step.action = action.clone();
            }
        }
        Ok(())
    }

    pub fn store_secret(&mut self, name: &VarName, value: &Secret) -> Result<()> {
        if self.variables.in_file(name) != Some(value) {
            // Otherwise the rule for `.env` would go in the project's `.gitignore`.
            if self.workspace.owner == Owner::Person {
                Checkout::set_excluded(&self.workspace.project().root.join(".env"), true)?;
            }
            dotenv::store(self.workspace.project(), name, value)?;
            self.variables = self.workspace.variables();
        }
        Ok(())
    }

    /// The variables that newly locked skills need and that are not set, each with one such skill.
    pub fn unset_variables(&self) -> BTreeMap<VarName, SkillName> {
        let skills = self.resolution.live.entries();
        let new = skills.filter(|entry| !self.workspace.lock.skills.contains_key(entry.name()));
        let needs = new.flat_map(|entry| {
            entry.capabilities.env.iter().map(|name| (name.clone(), entry.name().clone()))
        });
        needs.filter(|(name, _)| !self.variables.is_set(name)).collect()
    }

    /// For a sync that git starts: leaves out, and names, the commands that are new to the repository.
    pub fn hold_back_new_commands(&mut self) -> Vec<String> {
        let Some(plan) = &mut self.plan else { return Vec::new() };
        plan.hold_back_new_commands(self.workspace.project())
    }

    /// What applying it would do, with the warnings that it would give.
    pub fn preview(&self) -> ChangeReport {
        for warning in self.plan.iter().flat_map(|plan| choices::warnings(self, plan)) {
            self.workspace.warn(warning);
        }
        for warning in self.resolution.settled.clone().into_iter().chain(warnings::all(self)) {
            self.workspace.warn(warning);
        }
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
        if let Some(plan) = plan {
            Record::ensure(project);
            // At worst a git hook holds the same commands back once more.
            drop(plan.remember_commands(project, true));
        }
        // A patch that is left waiting is never taken up once it is in its place.
        drop(fs::remove(&project.state("patches")?));

        let row =
            |(path, to): (String, std::path::PathBuf)| TrashRow { path, to: project.show(&to) };
        let trashed = trashed.into_iter().map(row).collect();
        self.sync_environments();
        Ok(ChangeReport { applied: true, trashed, ..self.preview() })
    }
}

/// The skills that the user named, with all that they require.
fn select(lock: &Lock, names: &[String], groups: GroupFlags) -> Result<Selection> {
    let mut named = Vec::new();
    for name in names {
        let entry = lock
            .named(name)
            .map_err(|error| error.also("to add a skill, use `skillpm add SOURCE`"))?;
        named.push(entry.name().clone());
    }
    let only = (!names.is_empty()).then(|| lock.closure(named.clone()));
    Ok(Selection { only, named: named.into_iter().collect(), groups })
}

/// Where the manifest names a folder that upstream has moved, names the new one.
fn follow_moves(workspace: &mut Workspace, resolution: &mut Resolution) -> Result<()> {
    let mut editor = None;
    for (name, finding) in &resolution.findings {
        if let Finding::Moved { to, .. } = finding
            && workspace.requirements.spec(name).is_some_and(|spec| spec.request.subdir.is_some())
            && workspace.requirements.baseline_of(name, None).is_none()
        {
            if workspace.requirements.is_personal(name) {
                let mut own = workspace.personal_editor()?;
                own.set_skill_key(name, "subdir", &to.to_string())?;
                workspace.edit_personal(own)?;
            } else {
                let editor = match &mut editor {
                    Some(editor) => editor,
                    None => editor.insert(workspace.editor()?),
                };
                editor.set_skill_key(name, "subdir", &to.to_string())?;
            }
            for lock in [&mut resolution.lock, &mut resolution.live] {
                lock.skills
                    .entry(name.clone())
                    .and_modify(|it| Arc::make_mut(it).request.subdir = Some(to.clone()));
            }
        }
    }
    editor.map_or(Ok(()), |editor| workspace.edit_manifest(editor))
}
