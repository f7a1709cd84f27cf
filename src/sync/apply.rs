//! Carrying a plan out, in an order that leaves everything whole wherever it is cut short.
//!
//! New copies are staged first. Then the record takes both the old and the new state of each, so
//! that the next run knows either for skillpm's own. Only then does anything move, by rename.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::record::ConfigRecord;
use super::state::Area;
use super::{Action, ConfigPlan, Found, Old, Plan, Record, ServerAction, ServerStep, Site, State};
use crate::host::Config;
use crate::model::{Error, Result};
use crate::project::Project;
use crate::sys::fs::{self, Mode};

/// What went to the trash, and where it is now.
pub type Trashed = Vec<(String, PathBuf)>;

/// A plan whose new copies are staged and recorded. Nothing that a user sees has changed yet.
pub struct Staged<'a> {
    plan: &'a mut Plan,
    project: &'a Project,
    /// By skills folder.
    areas: BTreeMap<PathBuf, Area>,
    /// The record that is on disk.
    written: Record,
}

impl Plan {
    pub fn stage<'a>(&'a mut self, project: &'a Project) -> Result<Staged<'a>> {
        let mut areas =
            BTreeMap::from([(project.root.clone(), Area::near(project, &project.root)?)]);
        for (site, action) in &self.copies {
            let moves = matches!(action, Action::Install | Action::Replace(_) | Action::Remove(_));
            if moves && !areas.contains_key(&site.folder.path) {
                areas.insert(site.folder.path.clone(), Area::near(project, &site.folder.path)?);
            }
        }
        let during = self.record_of(Self::states_during, ServerStep::during)?;
        let mut staged = Staged { written: self.record.clone(), plan: self, project, areas };
        for area in staged.areas.values() {
            fs::remove(&area.stage())?;
        }
        if during != staged.written || staged.areas.len() > 1 {
            staged.areas.values().try_for_each(Area::prepare)?;
        }
        staged.plan.copies.par_iter().enumerate().try_for_each(|(index, (site, action))| {
            match action {
                Action::Install | Action::Replace(_) => staged.stage_copy(index, site),
                _ => Ok(()),
            }
        })?;
        staged.write_record(during)?;
        Ok(staged)
    }

    /// The state that a copy is to have.
    fn new_state(&self, site: &Site, action: &Action) -> Option<State> {
        let wanted = site.wanted.as_ref()?;
        let (files, adopted) = match (action, &site.found) {
            (Action::Install | Action::Replace(_), _) => (site.wanted_listing.clone()?, false),
            (Action::Keep | Action::MakeExecutable(_), Found::Folder(_, listing)) => {
                (listing.clone(), site.recorded_state().is_none_or(|state| state.adopted))
            }
            _ => return None,
        };
        Some(State {
            files,
            executables: wanted.executables.clone(),
            adopted,
            from: Some(wanted.pin()),
        })
    }

    fn states_after(&self, site: &Site, action: &Action) -> Vec<State> {
        match self.new_state(site, action) {
            Some(state) => vec![state],
            None if action.leaves_it_managed(site) => site.recorded.clone(),
            None => Vec::new(),
        }
    }

    fn states_during(&self, site: &Site, action: &Action) -> Vec<State> {
        // A copy known only by the old lock must stay known once the lock is replaced.
        let unrecorded = || {
            let Found::Folder(_, listing) = &site.found else { return None };
            let was_locked =
                site.previous.as_ref().filter(|old| old.identity() == Some(listing.hash()))?;
            Some(State {
                files: listing.clone(),
                executables: Default::default(),
                adopted: true,
                from: Some(was_locked.pin()),
            })
        };
        let is_leaving = matches!(action, Action::Replace(_) | Action::Remove(_));
        let old = site.recorded_state().cloned().or_else(unrecorded).filter(|_| is_leaving);
        old.into_iter().chain(self.states_after(site, action)).collect()
    }

    fn record_of(
        &self,
        states: fn(&Self, &Site, &Action) -> Vec<State>,
        values: fn(&ServerStep) -> Vec<serde_json::Value>,
    ) -> Result<Record> {
        let mut record = Record::default();
        for (site, action) in &self.copies {
            let states = states(self, site, action);
            if !states.is_empty() {
                record
                    .folders
                    .entry(site.folder.name.parse()?)
                    .or_default()
                    .insert(site.name.clone(), states);
            }
        }
        for ConfigPlan { file, config, steps } in &self.configs {
            let entries = steps.iter().map(|step| (step.name.clone(), values(step)));
            let entries = BTreeMap::from_iter(entries.filter(|(_, values)| !values.is_empty()));
            if !entries.is_empty() {
                let recorded = ConfigRecord {
                    dialect: file.dialect,
                    entries,
                    scaffold: config.scaffold.clone(),
                };
                record.configs.insert(file.name.parse()?, recorded);
            }
        }
        Ok(record)
    }
}

impl Staged<'_> {
    fn staged(&self, index: usize, site: &Site) -> PathBuf {
        self.areas[&site.folder.path].stage().join(index.to_string())
    }

    fn stage_copy(&self, index: usize, site: &Site) -> Result<()> {
        let dir = self.staged(index, site);
        let unfetched = || Error::new(format!("`{}` was not fetched", site.name));
        self.plan.files.get(&site.name).ok_or_else(unfetched)?.write_to(&dir)
    }

    fn write_record(&mut self, record: Record) -> Result<()> {
        if record != self.written {
            record.write(self.project)?;
            self.written = record;
        }
        Ok(())
    }

    /// Swaps the copies in, edits the configs, and last of all removes what is no longer wanted.
    pub fn finish(mut self) -> Result<Trashed> {
        let mut trashed = Trashed::new();
        for edit in &self.plan.ignores {
            edit.bytes
                .iter()
                .try_for_each(|bytes| fs::write_atomic(&edit.path, bytes, Mode::Plain))?;
        }
        for (index, (site, action)) in self.plan.copies.iter().enumerate() {
            match action {
                Action::MakeExecutable(paths) => {
                    paths.iter().try_for_each(|p| fs::make_executable(&p.under(&site.path())))?
                }
                Action::Install => self.swap_in(index, site)?,
                Action::Replace(old) => trashed.extend(self.replace(index, site, *old)?),
                _ => {}
            }
        }
        for plan in
            self.plan.configs.iter_mut().filter(|plan| plan.steps.iter().any(ServerStep::writes))
        {
            trashed.extend(edit_config(plan, self.project, &self.areas[&self.project.root])?);
        }
        for (index, (site, action)) in self.plan.copies.iter().enumerate() {
            if let Action::Remove(old) = action {
                let old = if is_unchanged(site)? { *old } else { Old::Trash };
                trashed.extend(self.move_out(index, site, old)?);
            }
        }
        for edit in self.plan.ignores.iter().filter(|edit| edit.bytes.is_none()) {
            fs::remove(&edit.path)?;
        }
        for (site, _) in
            self.plan.copies.iter().filter(|(_, action)| matches!(action, Action::Remove(_)))
        {
            // A folder that a link leads to must stay, or the link would dangle.
            if self.project.root.join(&site.folder.name) == site.folder.path {
                fs::remove_empty(&site.folder.path, &self.project.root);
            }
        }
        self.write_record(self.plan.record_of(Plan::states_after, ServerStep::after)?)?;
        Ok(trashed)
    }

    fn swap_in(&self, index: usize, site: &Site) -> Result<()> {
        fs::create_dirs(&site.folder.path)?;
        Ok(fs::rename(&self.staged(index, site), &site.path())?)
    }

    fn replace(&self, index: usize, site: &Site, old: Old) -> Result<Option<(String, PathBuf)>> {
        let old = if is_unchanged(site)? { old } else { Old::Trash };
        let dotenvs =
            if let Found::Folder(copy, _) = &site.found { &copy.dotenvs[..] } else { &[] };
        let mut carried = 0;
        for dotenv in dotenvs.iter().filter(|dotenv| site.path().join(dotenv).is_file()) {
            let to = self.staged(index, site).join(dotenv);
            fs::remove(&to)?;
            fs::copy(&site.path().join(dotenv), &to)?;
            carried += 1;
        }
        // The staging area does not outlast a crash, so a `.env` waits in the trash until it is back.
        let trashed =
            self.move_out(index, site, if dotenvs.is_empty() { old } else { Old::Trash })?;
        self.swap_in(index, site)?;
        match trashed {
            Some((_, spare)) if old == Old::Delete && carried == dotenvs.len() => {
                Ok(fs::remove(&spare).map(|()| None)?)
            }
            trashed => Ok(trashed),
        }
    }

    fn move_out(&self, index: usize, site: &Site, old: Old) -> Result<Option<(String, PathBuf)>> {
        let area = &self.areas[&site.folder.path];
        let to = match old {
            Old::Trash => area.trash(site.name.as_str())?,
            Old::Delete => fs::create_dirs(&area.stage())
                .map(|()| area.stage().join(format!("{index}-old")))?,
        };
        fs::rename(&site.path(), &to)?;
        Ok((old == Old::Trash).then(|| (site.shown(), to)))
    }
}

impl Drop for Staged<'_> {
    fn drop(&mut self) {
        // What cannot be cleared now is cleared by the next run.
        self.areas.values().for_each(|area| drop(fs::remove(&area.stage())));
    }
}

/// A fetch or a question may have taken long enough for someone to edit the copy meanwhile.
fn is_unchanged(site: &Site) -> Result<bool> {
    Ok(match (&site.found, Found::at(&site.path())?) {
        (Found::Folder(was, before), Found::Folder(is, now)) => {
            *before == now && was.strays == is.strays && was.dotenvs == is.dotenvs
        }
        _ => false,
    })
}

/// The file is read again just before it is replaced, since its host may have rewritten it.
fn edit_config(
    plan: &mut ConfigPlan,
    project: &Project,
    area: &Area,
) -> Result<Option<(String, PathBuf)>> {
    let ConfigPlan { file, config, steps } = plan;
    let mut trashed = None;
    if steps.iter().any(|step| step.action == ServerAction::Override) {
        let place = area.trash(&file.path.file_name().unwrap_or_default().to_string_lossy())?;
        fs::copy(&file.path, &place)?;
        trashed = Some((file.name.clone(), place));
    }
    *config = Config::read(file, config.scaffold.clone())?;
    for step in steps.iter_mut().filter(|step| step.writes()) {
        if config.get(&step.name) != step.found.as_ref() {
            step.action = ServerAction::Theirs;
            continue;
        }
        config.set(&step.name, step.wanted.as_ref()).map_err(|error| error.context(&file.name))?;
    }
    match config.to_bytes() {
        Some(bytes) => fs::write_atomic(&file.path, &bytes, Mode::Plain)?,
        None => remove_with_folders(&file.path, project)?,
    }
    Ok(trashed)
}

fn remove_with_folders(file: &Path, project: &Project) -> Result<()> {
    fs::remove(file)?;
    fs::remove_empty(file.parent().unwrap_or(file), &project.root);
    Ok(())
}
