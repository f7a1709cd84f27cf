//! The one way in which a command changes a project.
//!
//! A command edits the manifest in its [`Workspace`] and calls [`Change::new`], which resolves, plans
//! and fetches. Only [`Change::apply`] writes, so that the user can be asked in between.

mod choices;
mod concerns;
mod contents;
mod environments;
pub mod held;
mod package_rows;
pub mod report;
mod save;
mod save_trees;
mod undo;
mod unmanaged;
pub(super) mod warnings;

pub use concerns::{Concerns, refusal};
use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use self::held::{Held, Known, Trigger};
use self::report::{ChangeReport, FileRow, TrashRow};
use self::undo::Undo;
use super::{Owner, Workspace};
use crate::audit;
use crate::host::{self, Key};
use crate::lock::{Lock, WAITING_TREES};
use crate::model::{Result, Secret, SkillName, VarName};
use crate::package::Servers;
use crate::project::{Variables, dotenv, exclude_for_good};
use crate::resolve::{Finding, Intent, Resolution};
use crate::source::Network;
use crate::sync::{
    Action, Answers, Applied, ConfigPlan, EntryAction, Force, Found, GroupFlags, Old, Overwrite,
    Plan, Record, Selection,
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
    pub trigger: Trigger,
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
    /// The user has seen its serious findings, if it has any, and wants it all the same.
    pub is_approved: bool,
    /// What the git hook holds back. A `sync` installs it.
    held: Held,
    known: Known,
    answers: Answers,
}

/// Something in a host's file that the user may want to settle. Unanswered, it stays as it is.
pub enum Question {
    /// Their own entry has the name of a wanted one. Its values are masked.
    Replace { file: String, server: Key, theirs: Value, ours: Value },
    /// Their entry is the wanted one, but for secrets that belong in `.env`.
    MoveSecrets { file: String, server: Key, secrets: BTreeMap<VarName, Secret> },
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
        let mut change = Self {
            workspace,
            resolution,
            plan: None,
            variables: Variables::default(),
            is_approved: false,
            held: Held::default(),
            known: Known::default(),
            answers: Answers::new(),
        };
        let workspace = &change.workspace;
        let Resolution { live, patches, .. } = &change.resolution;
        let network = match options.extent {
            Extent::Everything => Network::Online,
            Extent::Offline => Network::Offline,
            Extent::Lock => {
                Servers::wanted(&workspace.requirements, live)?;
                return Ok(change);
            }
        };
        let mut selection = select(workspace, live, &options.only, options.groups)?;
        if options.extent == Extent::Everything {
            change.known = Known::read(workspace.project(), options.trigger == Trigger::Git);
        }
        if options.trigger == Trigger::Sync {
            change.known =
                std::mem::take(&mut change.known).accepting_client_files(workspace.project());
        }
        change.held = change.known.held(workspace, live, &selection, options.trigger)?;
        if options.trigger != Trigger::Sync {
            change.held.keep_out_of(&mut selection);
        }
        change.variables = workspace.variables();
        let plan_for = |selection: &Selection| {
            let surveyor = workspace.surveyor(patches, network);
            let survey = surveyor.survey(live, selection.clone(), options.overwrite.clone())?;
            Result::<_>::Ok(Plan::new(Arc::new(survey), &change.variables, &change.answers))
        };
        let mut plan = plan_for(&selection)?;
        let lost = change.known.lost_guards(workspace, live, &plan, options.trigger);
        if change.held.take_in(lost) && options.trigger != Trigger::Sync {
            change.held.keep_out_of(&mut selection);
            plan = plan_for(&selection)?;
        }
        plan.check()?;
        plan.check_unshared(workspace.project(), &*workspace.context.progress)?;
        change.plan = Some(plan);
        change.enforce_policy_on_contents()?;
        Ok(change)
    }

    pub fn questions(&self) -> Vec<Question> {
        let mut questions = Vec::new();
        for plan in self.plan.iter().flat_map(|plan| &plan.configs) {
            for step in plan.steps.iter().filter(|step| matches!(step.key, Key::Server(_))) {
                let file = plan.file.name.clone();
                let server = step.key.clone();
                questions.extend(match (&step.action, &step.found, &step.wanted) {
                    (EntryAction::Theirs, Some(theirs), Some(ours)) => Some(Question::Replace {
                        file,
                        server,
                        theirs: host::masked(theirs, ours),
                        ours: ours.clone(),
                    }),
                    // Where `.env` has another value, only the user can know which is right.
                    (EntryAction::Pasted(secrets), ..)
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
        let Some(plan) =
            self.plan.as_ref().filter(|plan| plan.survey.overwrite.force == Force::Trash)
        else {
            return Vec::new();
        };
        let forced = plan.copies.iter().filter(|(copy, action)| {
            *action == Action::Replace(Old::Trash) && copy.recorded_state().is_none()
        });
        let differences = forced.filter_map(|(copy, _)| {
            let Found::Folder(on_disk, _) = &copy.found else { return None };
            Some((copy.shown(), FileRow::between(&on_disk.files, copy.wanted_files.as_ref()?)))
        });
        differences.collect()
    }

    /// Answers yes to a question. A plan is never edited, so the answer makes a new one.
    pub fn accept(&mut self, question: &Question) -> Result<()> {
        match question {
            Question::Replace { file, server, .. } => {
                self.answers.insert((file.clone(), server.clone()));
            }
            Question::MoveSecrets { secrets, .. } => {
                secrets.iter().try_for_each(|(name, value)| self.store_secret(name, value))?;
            }
        }
        self.plan =
            self.plan.take().map(|plan| Plan::new(plan.survey, &self.variables, &self.answers));
        Ok(())
    }

    /// Makes a new plan, for a command that has moved files since.
    pub fn plan_again(&mut self) -> Result<()> {
        let Some(Plan { survey, .. }) = &self.plan else { return Ok(()) };
        let Resolution { live, patches, .. } = &self.resolution;
        let surveyor = self.workspace.surveyor(patches, Network::Online);
        let survey = surveyor.survey(live, survey.selection.clone(), survey.overwrite.clone())?;
        self.plan.insert(Plan::new(Arc::new(survey), &self.variables, &self.answers)).check()
    }

    pub fn store_secret(&mut self, name: &VarName, value: &Secret) -> Result<()> {
        if self.variables.in_file(name) != Some(value) {
            // Otherwise the rule for `.env` would go in the project's `.gitignore`.
            if self.workspace.owner == Owner::Person {
                exclude_for_good(&self.workspace.project().root.join(".env"))?;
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

    /// What applying it would do, with the warnings that it would give.
    pub fn preview(&self) -> ChangeReport {
        self.report(self.plan.as_ref().map_or(&[], |plan| &plan.configs))
    }

    fn report(&self, configs: &[ConfigPlan]) -> ChangeReport {
        let mut all = Vec::from_iter(self.resolution.settled.clone());
        if let Some(plan) = &self.plan {
            let once = self
                .held
                .notice(&plan.survey.selection)
                .into_iter()
                .chain(warnings::released(plan));
            once.chain(plan.alerts.clone())
                .for_each(|notice| self.workspace.context.progress.alert(notice));
            all.extend(plan.warnings.clone());
            all.extend(choices::warnings(self, plan));
            all.extend(configs.iter().flat_map(warnings::about_config));
            all.extend(warnings::all(self, plan));
        }
        all.into_iter().for_each(|warning| self.workspace.warn(warning));
        ChangeReport::of(self, configs)
    }

    /// Carries it out. On failure the manifest, the lock and the patches are put back.
    pub fn apply(&mut self) -> Result<ChangeReport> {
        if !self.is_approved {
            let concerns = self.workspace.concerns(&self.resolution, audit::Finding::is_serious)?;
            if !concerns.is_empty() {
                let hint = "if you have read that and trust it, run `skillpm sync --yes` first";
                return Err(refusal(&concerns, false).hint(hint));
            }
        }
        let Self { workspace, resolution, plan, held, known, .. } = self;
        let project = workspace.project();
        let mut undo = Undo::default();
        let mut carry_out = || {
            let staged = plan.as_ref().map(|plan| plan.stage(project)).transpose()?;
            if plan.is_none() && workspace.lock.is_behind(&resolution.lock) {
                record_what_is_locked(workspace)?;
            }
            workspace.save(resolution, &mut undo)?;
            staged.map_or(Ok(Applied::default()), |staged| staged.finish())
        };
        let Applied { trashed, configs, warnings } = carry_out().inspect_err(|_| undo.run())?;
        if let Some(plan) = plan {
            Record::ensure(project);
            // At worst a git hook holds the same things back once more.
            drop(std::mem::take(known).save(
                &resolution.live,
                &workspace.requirements,
                &plan.survey.selection,
                held,
            ));
        }
        // A patch or a tree that is left waiting is never taken up once it is in its place.
        for waiting in ["patches", WAITING_TREES] {
            drop(fs::remove(&project.state(waiting)?));
        }

        let trashed = trashed
            .into_iter()
            .map(|(path, to)| TrashRow { path, to: project.show(&to) })
            .collect();
        warnings.into_iter().for_each(|warning| workspace.context.progress.alert(warning));
        Ok(ChangeReport { applied: true, trashed, ..self.report(&configs) })
    }

    /// The report alone, for a command that has more to ask first.
    pub fn planned(&self) -> ChangeReport {
        ChangeReport::of(self, self.plan.as_ref().map_or(&[], |plan| &plan.configs))
    }
}

/// In a clone, only the lock shows which committed copies and entries are skillpm's. So the record
/// takes them before that lock is replaced.
fn record_what_is_locked(workspace: &Workspace) -> Result<()> {
    let surveyor = workspace.surveyor(&workspace.patches, Network::Offline);
    let survey = surveyor.survey(&workspace.lock, Selection::default(), Overwrite::default());
    // What is wrong with the hosts' files is for `sync` to say.
    let Ok(survey) = survey else { return Ok(()) };
    let plan = Plan::new(Arc::new(survey), &Variables::default(), &Answers::new());
    plan.record_as_found(workspace.project())
}

/// The skills that the user named, with all that they require.
fn select(
    workspace: &Workspace,
    lock: &Lock,
    names: &[String],
    groups: GroupFlags,
) -> Result<Selection> {
    let own = LazyCell::new(|| workspace.own_parts());
    let mut named = Vec::new();
    for name in names {
        named.push(match lock.named(name) {
            Ok(entry) => entry.name().clone(),
            Err(_) if let Some(part) = own.get(name.as_str()) => part.name().clone(),
            Err(why) => return Err(why.also("to add a skill, use `skillpm add SOURCE`")),
        });
    }
    let only = (!names.is_empty())
        .then(|| &lock.closure(named.clone()) | &named.iter().cloned().collect());
    Ok(Selection { only, named: named.into_iter().collect(), groups, ..Selection::default() })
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
                    .and_modify(|entry| Arc::make_mut(entry).request.subdir = Some(to.clone()));
            }
        }
    }
    editor.map_or(Ok(()), |editor| workspace.edit_manifest(editor))
}
