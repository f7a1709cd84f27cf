//! Carrying a plan out, in an order that leaves everything whole wherever it is cut short.
//!
//! New copies are staged first. Then the record takes both the old and the new state of each, so
//! that the next run knows either for skillpm's own. Only then does anything move, by rename.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::record::ConfigRecord;
use super::state_dir::StateDir;
use super::swap::{Swap, Trashed};
use super::{
    Action, ConfigPlan, Found, InstalledCopy, Old, Plan, Record, RecordedCopy, ServerAction,
    ServerStep,
};
use crate::host::{Config, Scaffold};
use crate::model::{Error, Result};
use crate::project::Project;
use crate::sys::fs::{self, Draft, Mode};
use crate::sys::{parallel, text};

/// A plan whose new copies are staged and recorded. Nothing that a user sees has changed yet.
pub struct Staged<'a> {
    plan: &'a mut Plan,
    project: &'a Project,
    /// By skills folder.
    state_dirs: BTreeMap<PathBuf, StateDir>,
    /// The record that is on disk.
    written: Record,
    /// Each ignore file that changes, with no draft if it is to go.
    ignore_files: Vec<(PathBuf, Option<Draft>)>,
}

/// When a record holds.
#[derive(Clone, Copy)]
enum Phase {
    /// From before the lock is written until all is done, and so after any crash or failure.
    During,
    After,
}

impl Plan {
    pub fn stage<'a>(&'a mut self, project: &'a Project) -> Result<Staged<'a>> {
        let mut state_dirs = BTreeMap::from([(project.root.clone(), StateDir::of(project)?)]);
        for (copy, action) in &self.copies {
            let state_dir = match state_dirs.entry(copy.folder.path.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(StateDir::near(project, &copy.folder.path)?),
            };
            if action.moves() {
                state_dir.prepare()?;
            }
        }
        let during = self.record_of(Phase::During)?;
        let written = std::mem::take(&mut self.record);
        let mut staged =
            Staged { written, plan: self, project, state_dirs, ignore_files: Vec::new() };
        for state_dir in staged.state_dirs.values() {
            state_dir.clear_stage()?;
        }
        // A draft is flushed, and the copies need not wait for that.
        let drafts = || (staged.draft_record(&during), staged.draft_ignore_files());
        let (copies, (record, ignore_files)) = parallel::join(|| staged.stage_copies(), drafts);
        copies?;
        staged.ignore_files = ignore_files?;
        staged.write_record(during, record)?;
        Ok(staged)
    }

    /// The state that a copy is to have.
    fn new_state(&self, copy: &InstalledCopy, action: &Action) -> Option<RecordedCopy> {
        let wanted = copy.wanted.as_ref()?;
        let (files, adopted) = match (action, &copy.found) {
            (Action::Install | Action::Replace(_), _) => (copy.wanted_listing()?, false),
            (Action::Keep | Action::MakeExecutable(_), Found::Folder(_, listing)) => {
                (listing.clone(), copy.recorded_state().is_none_or(|state| state.adopted))
            }
            _ => return None,
        };
        Some(RecordedCopy { adopted, ..RecordedCopy::new(files, wanted) })
    }

    fn states_after(&self, copy: &InstalledCopy, action: &Action) -> Vec<RecordedCopy> {
        match self.new_state(copy, action) {
            Some(state) => vec![state],
            None if action.leaves_it_managed(copy) => copy.recorded.clone(),
            None => Vec::new(),
        }
    }

    fn states_during(&self, copy: &InstalledCopy, action: &Action) -> Vec<RecordedCopy> {
        // A copy known only by the old lock must stay known once the lock is replaced.
        let unrecorded = || {
            let Found::Folder(_, listing) = &copy.found else { return None };
            let was_locked =
                copy.previous.as_ref().filter(|old| old.identity() == Some(listing.hash()))?;
            Some(RecordedCopy {
                executables: Default::default(),
                adopted: true,
                ..RecordedCopy::new(listing.clone(), was_locked)
            })
        };
        let old = copy.recorded_state().cloned().or_else(unrecorded);
        match action {
            Action::Install | Action::Replace(_) | Action::Remove(_) => {
                old.into_iter().chain(self.new_state(copy, action)).collect()
            }
            Action::Keep | Action::MakeExecutable(_) if old.is_some() => {
                self.states_after(copy, action)
            }
            // These hold only under the new lock. Edits that are being made a patch, say, must
            // still count as edits if that lock is never written.
            Action::Keep | Action::MakeExecutable(_) | Action::Release => copy.recorded.clone(),
            _ => self.states_after(copy, action),
        }
    }

    fn record_of(&self, phase: Phase) -> Result<Record> {
        let mut record = Record::default();
        for (copy, action) in &self.copies {
            let states = match phase {
                Phase::During => self.states_during(copy, action),
                Phase::After => self.states_after(copy, action),
            };
            if !states.is_empty() {
                let folder = record.folders.entry(copy.folder.pattern().parse()?).or_default();
                folder.insert(copy.name.clone(), states);
            }
        }
        for plan in &self.configs {
            let (values, scaffold): (fn(&ServerStep) -> _, _) = match phase {
                Phase::During => (ServerStep::during, scaffold_to_come(plan)?),
                Phase::After => (ServerStep::after, plan.config.scaffold.clone()),
            };
            let entries = plan.steps.iter().map(|step| (step.name.clone(), values(step)));
            let entries = BTreeMap::from_iter(entries.filter(|(_, values)| !values.is_empty()));
            if !entries.is_empty() {
                let recorded = ConfigRecord { dialect: plan.file.dialect, entries, scaffold };
                record.configs.insert(plan.file.name.parse()?, recorded);
            }
        }
        Ok(record)
    }

    /// Whether carrying it out changes no file but the record.
    pub fn is_idle(&self) -> bool {
        let changes =
            |action: &Action| action.moves() || matches!(action, Action::MakeExecutable(_));
        self.ignore_edits().is_empty()
            && !self.copies.iter().any(|(_, action)| changes(action))
            && !self.configs.iter().flat_map(|plan| &plan.steps).any(ServerStep::writes)
    }
}

/// Tries the new entries on a copy of the config, which also shows early that they can be written.
fn scaffold_to_come(plan: &ConfigPlan) -> Result<Scaffold> {
    let new = plan.steps.iter().filter(|step| step.writes() && step.wanted.is_some());
    let edits = new.map(|step| (step.name.as_str(), step.wanted.as_ref())).collect();
    let mut config = plan.config.clone();
    config.set(&edits).map_err(|error| error.context(&plan.file.name))?;
    Ok(config.scaffold)
}

impl Staged<'_> {
    fn swap<'a>(&'a self, index: usize, copy: &'a InstalledCopy) -> Swap<'a> {
        Swap::new(&self.state_dirs[&copy.folder.path], index, copy)
    }

    fn stage_copies(&self) -> Result<()> {
        // Skills differ a hundredfold in size, so each is a job of its own.
        let copies = self.plan.copies.par_iter().with_max_len(1).enumerate();
        copies.try_for_each(|(index, (copy, action))| {
            if !matches!(action, Action::Install | Action::Replace(_)) {
                return Ok(());
            }
            let unfetched = || Error::new(format!("`{}` was not fetched", copy.name));
            let files = copy.wanted_files.as_ref().ok_or_else(unfetched)?;
            files.write_to(&self.swap(index, copy).stage)
        })
    }

    fn draft_ignore_files(&self) -> Result<Vec<(PathBuf, Option<Draft>)>> {
        let mut drafts = Vec::new();
        for edit in self.plan.ignore_edits() {
            // A skills folder may be on another file system, where its stage is too.
            let near = edit.path.parent().and_then(|folder| self.state_dirs.get(folder));
            let stage = near.unwrap_or(&self.state_dirs[&self.project.root]).stage();
            let draft = edit
                .bytes
                .map(|bytes| self.project.draft_in(&stage, &edit.path, &bytes, Mode::Plain));
            drafts.push((edit.path, draft.transpose()?));
        }
        Ok(drafts)
    }

    /// Gives no draft if the record on disk says the same.
    fn draft_record(&self, record: &Record) -> Result<Option<Draft>> {
        // Even an empty one keeps `.skillpm` there, so that the next run need not make it.
        let is_written = *record == self.written && Record::exists(self.project);
        (!is_written).then(|| record.draft(self.project)).transpose()
    }

    fn write_record(&mut self, record: Record, draft: Result<Option<Draft>>) -> Result<()> {
        match draft.and_then(|draft| Ok(draft.map_or(Ok(()), Draft::publish)?)) {
            // A read-only project that has all it needs, as vendored skills, can do without one.
            Err(_) if self.plan.is_idle() && !fs::is_writable(&self.project.root) => {}
            written => written?,
        }
        self.written = record;
        Ok(())
    }

    /// Swaps the copies in, edits the configs, and last of all removes what is no longer wanted.
    pub fn finish(mut self) -> Result<Trashed> {
        let (project, mut trashed) = (self.project, Trashed::new());
        let mut needless = Vec::new();
        for (path, draft) in std::mem::take(&mut self.ignore_files) {
            match draft {
                Some(draft) => draft.publish()?,
                None => needless.push(path),
            }
        }
        self.plan.ignore_files.hide_host_files();
        self.plan.goal.personal.hide_files(project)?;
        let mut parked = Vec::new();
        for (index, (copy, action)) in self.plan.copies.iter().enumerate() {
            let old = self.swap(index, copy).bring_in(action, &mut trashed)?;
            parked.extend(old.map(|old| (index, old)));
        }
        for plan in
            self.plan.configs.iter_mut().filter(|plan| plan.steps.iter().any(ServerStep::writes))
        {
            trashed.extend(edit_config(plan, project, &self.state_dirs[&project.root])?);
        }
        for (index, (copy, action)) in self.plan.copies.iter().enumerate() {
            if let Action::Remove(old) = action {
                parked.push((index, self.swap(index, copy).take_out(*old)?));
            }
        }
        for ignore_file in needless {
            fs::remove(&ignore_file)?;
            self.plan.ignore_files.hide_host_files();
        }
        for (copy, action) in &self.plan.copies {
            let was_emptied = matches!(action, Action::Remove(_))
                || *action == Action::Forget && !copy.recorded.is_empty();
            // A folder that a link leads to must stay, or the link would dangle.
            if was_emptied && project.root.join(&copy.folder.name) == copy.folder.path {
                fs::remove_empty(&copy.folder.path, &project.root);
            }
        }
        // The project now matches the lock, so a failure here must not undo the command. The next
        // run finds whatever is still parked, and the record that is on disk still holds.
        drop(self.tidy(parked, &mut trashed));
        Ok(trashed)
    }

    fn tidy(&mut self, parked: Vec<(usize, Old)>, trashed: &mut Trashed) -> Result<()> {
        for (index, old) in parked {
            self.swap(index, &self.plan.copies[index].0).dispose(old, trashed)?;
        }
        let after = self.plan.record_of(Phase::After)?;
        let draft = self.draft_record(&after);
        self.write_record(after, draft)
    }
}

impl Drop for Staged<'_> {
    fn drop(&mut self) {
        // What cannot be cleared now is cleared by the next run.
        for state_dir in self.state_dirs.values() {
            drop(fs::remove(&state_dir.stage()));
            let parking = state_dir.parking();
            if let Some(parent) = parking.parent().filter(|_| fs::exists(&parking)) {
                fs::remove_empty(&parking, parent);
            }
        }
    }
}

/// A host may rewrite its file at any time and takes no lock. So the edit is made to the file as it
/// is now, and made again if the file has changed by the time the draft is on disk.
fn edit_config(
    plan: &mut ConfigPlan,
    project: &Project,
    state_dir: &StateDir,
) -> Result<Option<(String, PathBuf)>> {
    const ATTEMPTS: usize = 20;
    let ConfigPlan { file, config, steps } = plan;
    let mut trashed = None;
    let scaffold = config.scaffold.clone();
    for _ in 0..ATTEMPTS {
        let before = fs::read(&file.path, text::LIMIT)?;
        *config = Config::read(file, scaffold.clone())?;
        let comments = config.comment_marks();
        let mut edits = BTreeMap::new();
        for step in steps.iter_mut().filter(|step| step.writes()) {
            match config.get(&step.name).as_ref() {
                now if now == step.wanted.as_ref() => {}
                now if now.is_some() && now != step.found.as_ref() => {
                    step.action = ServerAction::Theirs;
                }
                _ => drop(edits.insert(step.name.as_str(), step.wanted.as_ref())),
            }
        }
        config.set(&edits).map_err(|error| error.context(&file.name))?;
        let overrides = steps.iter().any(|step| step.action == ServerAction::Override);
        if before.is_some() && (overrides || config.comment_marks() < comments) {
            trashed = Some((file.name.clone(), state_dir.copy_to_trash(&file.path)?));
        }
        let draft = config.to_bytes().map(|bytes| project.draft(&file.path, &bytes, Mode::Plain));
        let draft = draft.transpose()?;
        if fs::read(&file.path, text::LIMIT)? == before {
            match draft {
                Some(draft) => draft.publish()?,
                None => remove_with_folders(&file.path, project)?,
            }
            return Ok(trashed);
        }
    }
    Err(Error::new(format!("`{}` keeps changing, so it was left as it is", file.name))
        .hint("close the program that is writing it, and sync again"))
}

fn remove_with_folders(file: &Path, project: &Project) -> Result<()> {
    fs::remove(file)?;
    fs::remove_empty(file.parent().unwrap_or(file), &project.root);
    Ok(())
}
