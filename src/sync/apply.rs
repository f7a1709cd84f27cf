//! Carrying a plan out, in an order that leaves everything whole wherever it is cut short.
//!
//! New copies are staged first. Then the record takes both the old and the new state of each, so
//! that the next run knows either for skillpm's own. Only then does anything move, by rename.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use itertools::Either::{Left, Right};
use itertools::Itertools;
use rayon::prelude::*;

use super::edit::edit_config;
use super::recording::Phase;
use super::state_dir::StateDir;
use super::swap::{Swap, Trashed};
use super::{Action, ConfigPlan, InstalledCopy, Old, Plan, Record};
use crate::model::{Error, Notice, Result};
use crate::project::{HiddenFiles, Project};
use crate::skill::{File, Files};
use crate::sys::fs::{self, Draft, Mode};
use crate::sys::parallel;

/// A plan whose new copies are staged and recorded. Nothing that a user sees has changed yet.
pub struct Staged<'a> {
    plan: &'a Plan,
    project: &'a Project,
    /// By skills folder.
    state_dirs: BTreeMap<PathBuf, StateDir>,
    /// The record that is on disk, once it is not the one that was found.
    written: Option<Record>,
    /// Each ignore file that changes, with no draft if it is to go.
    ignore_files: Vec<(PathBuf, Option<Draft>)>,
}

/// What came of a plan.
#[derive(Default)]
pub struct Applied {
    pub trashed: Trashed,
    /// The plan's configs as they turned out. A host may have written an entry meanwhile.
    pub configs: Vec<ConfigPlan>,
    pub warnings: Vec<Notice>,
}

impl Plan {
    pub fn stage<'a>(&'a self, project: &'a Project) -> Result<Staged<'a>> {
        self.check_writable(project)?;
        let mut state_dirs = BTreeMap::from([(project.root.clone(), StateDir::of(project)?)]);
        let by_folder = self.copies.par_chunk_by(|(a, _), (b, _)| a.folder == b.folder);
        let near = by_folder.map(|copies| {
            let folder = &copies[0].0.folder.path;
            let moves = copies.iter().any(|(_, action)| action.moves());
            Ok((folder.clone(), StateDir::near(project, folder)?, moves))
        });
        let near: Vec<_> = near.collect::<Result<_>>()?;
        let needed = near.iter().filter(|(.., moves)| *moves).map(|(_, state_dir, _)| state_dir);
        needed.unique().try_for_each(StateDir::prepare)?;
        state_dirs.extend(near.into_iter().map(|(folder, state_dir, _)| (folder, state_dir)));
        let during = self.record_of(&self.configs, Phase::During)?;
        let mut staged =
            Staged { written: None, plan: self, project, state_dirs, ignore_files: Vec::new() };
        for state_dir in staged.state_dirs.values().unique() {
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

    /// Refuses a plan that would stop half-way at a folder which cannot be written.
    fn check_writable(&self, project: &Project) -> Result<()> {
        let moving = self.copies.iter().filter(|(_, action)| action.moves());
        let configs = self.configs.iter().filter(|plan| plan.writes()).map(|plan| &plan.file.path);
        let ignore_files =
            self.ignore_edits.iter().filter(|edit| !edit.is_precaution).map(|edit| &edit.path);
        let mut folders: BTreeSet<_> =
            configs.chain(ignore_files).filter_map(|file| file.parent()).collect();
        folders.extend(moving.map(|(copy, _)| copy.folder.path.as_path()));
        let existing: BTreeSet<_> = folders.into_par_iter().map(nearest_existing).collect();
        match existing.into_par_iter().find_first(|folder| !fs::is_writable(folder)) {
            Some(folder) => Err(Error::new(format!(
                "`{}` is read-only, so nothing was changed",
                project.show(folder)
            ))
            .hint("make it writable, or drop the host that reads it")),
            None => Ok(()),
        }
    }
}

fn nearest_existing(path: &Path) -> &Path {
    path.ancestors().find(|folder| fs::exists(folder)).unwrap_or(path)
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
            let stage = self.swap(index, copy).stage;
            if let Some(target) = copy.link_target() {
                // Where nothing is in the way, a link is made whole in its place.
                let staged = (*action != Action::Install).then(|| self.swap(index, copy).staged);
                return Ok(staged.map_or(Ok(()), |staged| fs::link(target, &staged))?);
            }
            let rewritten = copy.wanted.as_ref().map(|wanted| wanted.rewritten(files));
            rewritten.transpose()?.unwrap_or_default().over(files)?.write_to(&stage)?;
            let sidecar = copy.wanted.as_ref().and_then(|wanted| wanted.sidecar_for(files));
            sidecar.map_or(Ok(()), |(path, text)| {
                Files::new(vec![File::text(path, text.to_owned())?])?.write_to(&stage)
            })
        })
    }

    fn draft_ignore_files(&self) -> Result<Vec<(PathBuf, Option<Draft>)>> {
        let edits = self.plan.ignore_edits.iter().filter(|edit| {
            !edit.is_precaution
                || fs::is_writable(nearest_existing(edit.path.parent().unwrap_or(&edit.path)))
        });
        // The disk takes their flushes together.
        let drafts = parallel::map(edits, |edit| {
            // A skills folder may be on another file system, where its stage is too.
            let near = edit.path.parent().and_then(|folder| self.state_dirs.get(folder));
            let stage = near.unwrap_or(&self.state_dirs[&self.project.root]).stage();
            let draft = edit.bytes.as_ref().map(|bytes| {
                self.project.draft_in(&stage, &edit.path, bytes, Mode::Plain, edit.flush)
            });
            Ok((edit.path.clone(), draft.transpose()?))
        });
        drafts.into_iter().collect()
    }

    /// Gives no draft if the record on disk says the same.
    fn draft_record(&self, record: &Record) -> Result<Option<Draft>> {
        // Even an empty one keeps `.skillpm` there, so that the next run need not make it.
        let is_written = record == self.written.as_ref().unwrap_or(&self.plan.survey.record)
            && Record::exists(self.project);
        (!is_written).then(|| record.draft(self.project)).transpose()
    }

    fn write_record(&mut self, record: Record, draft: Result<Option<Draft>>) -> Result<()> {
        match draft.and_then(|draft| Ok(draft.map_or(Ok(()), Draft::publish)?)) {
            // A read-only project that has all it needs, as vendored skills, can do without one.
            Err(_) if self.plan.is_idle() && !fs::is_writable(&self.project.root) => {}
            written => written?,
        }
        self.written = Some(record);
        Ok(())
    }

    /// Swaps the copies in, edits the configs, and last of all removes what is no longer wanted.
    pub fn finish(mut self) -> Result<Applied> {
        let project = self.project;
        let mut applied = Applied { configs: self.plan.configs.clone(), ..Applied::default() };
        let hidden = HiddenFiles::read(project)?;
        applied.warnings = self.rescue(&hidden)?;
        self.hide(&hidden, &(&self.plan.hidden | &hidden.here))?;
        let (drafts, needless): (Vec<_>, Vec<_>) = std::mem::take(&mut self.ignore_files)
            .into_iter()
            .partition_map(|(path, draft)| draft.map_or(Right(path), Left));
        drafts.into_par_iter().try_for_each(Draft::publish)?;
        // A hundred members have a thousand links, and a new one stands in nothing's way.
        let (links, others): (Vec<_>, Vec<_>) =
            self.plan.copies.iter().enumerate().partition(|(_, (copy, action))| {
                *action == Action::Install && copy.is_link() && copy.recorded.is_empty()
            });
        let mut parked = Vec::new();
        for (index, (copy, action)) in others {
            let old = self.swap(index, copy).bring_in(action, &mut applied.trashed)?;
            parked.extend(old.map(|old| (index, old)));
        }
        let link = |(index, (copy, action)): (usize, &(InstalledCopy, Action))| {
            let mut trashed = Trashed::new();
            self.swap(index, copy).bring_in(action, &mut trashed).map(|_| trashed)
        };
        applied
            .trashed
            .extend(links.into_par_iter().map(link).collect::<Result<Vec<_>>>()?.concat());
        for plan in applied.configs.iter_mut().filter(|plan| plan.writes()) {
            applied.trashed.extend(edit_config(plan, project, &self.state_dirs[&project.root])?);
        }
        for (index, (copy, action)) in self.plan.copies.iter().enumerate() {
            if let Action::Remove(old) = action {
                parked.push((index, self.swap(index, copy).take_out(*old)?));
            }
        }
        needless.iter().try_for_each(|ignore_file| fs::remove(ignore_file))?;
        self.hide(
            &hidden,
            &self.plan.hidden.iter().filter(|path| fs::exists(path)).cloned().collect(),
        )?;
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
        drop(self.tidy(parked, &mut applied));
        Ok(applied)
    }

    /// Puts in the trash what each hidden file held before git overwrote it.
    fn rescue(&self, hidden: &HiddenFiles) -> Result<Vec<Notice>> {
        let mut warnings = Vec::new();
        for (path, _) in self.plan.survey.disk.hidden.iter().filter(|(_, file)| file.is_lost) {
            let place = self.state_dirs[&self.project.root]
                .trash(&path.file_name().unwrap_or_default().to_string_lossy())?;
            fs::copy(&hidden.spare_of(path), &place)?;
            fs::flush(&place)?;
            let message = format!(
                "your own `{}` was replaced or deleted, as git does to a file that it ignores",
                self.project.show(path)
            );
            warnings.push(
                Notice::new(message)
                    .hint(format!("what it held is in `{}`", self.project.show(&place))),
            );
        }
        Ok(warnings)
    }

    fn hide(&self, hidden: &HiddenFiles, paths: &BTreeSet<PathBuf>) -> Result<()> {
        let outcome = hidden.set(self.project, paths);
        // A `.git` that cannot be written is no reason to fail, unless git would see a personal file.
        if self.plan.survey.goal.personal.files.is_empty() { Ok(()) } else { outcome }
    }

    fn tidy(&mut self, parked: Vec<(usize, Old)>, applied: &mut Applied) -> Result<()> {
        for (index, old) in parked {
            self.swap(index, &self.plan.copies[index].0).dispose(old, &mut applied.trashed)?;
        }
        let after = self.plan.record_of(&applied.configs, Phase::After)?;
        let draft = self.draft_record(&after);
        self.write_record(after, draft)
    }
}

impl Drop for Staged<'_> {
    fn drop(&mut self) {
        // What cannot be cleared now is cleared by the next run.
        for state_dir in self.state_dirs.values().unique() {
            drop(fs::remove(&state_dir.stage()));
            let parking = state_dir.parking();
            if let Some(parent) = parking.parent().filter(|_| fs::exists(&parking)) {
                fs::remove_empty(&parking, parent);
            }
        }
    }
}
