//! What the record is to say while a plan is carried out, and afterwards.

use std::collections::BTreeMap;

use super::record::ConfigRecord;
use super::{
    Action, ConfigPlan, EntryAction, EntryStep, Found, InstalledCopy, Plan, Record, RecordedCopy,
};
use crate::host::Scaffold;
use crate::model::Result;
use crate::project::{Project, Scope};

/// When a record holds.
#[derive(Clone, Copy)]
pub enum Phase {
    /// From before the lock is written until all is done, and so after any crash or failure.
    During,
    After,
}

impl Plan {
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
        let old = copy.recorded_state().cloned().or_else(|| as_last_locked(copy));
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

    /// Adds to the record what is just as the old lock has it, and does nothing else.
    pub fn record_as_found(&self, project: &Project) -> Result<()> {
        let mut record = self.survey.record.clone();
        for (copy, _) in self.copies.iter().filter(|(copy, _)| copy.recorded_state().is_none()) {
            if let Some(state) = as_last_locked(copy) {
                let folder = record.folders.entry(copy.folder.pattern().parse()?).or_default();
                folder.insert(copy.name.clone(), vec![state]);
            }
        }
        for ConfigPlan { file, config, steps } in &self.configs {
            for step in steps
                .iter()
                .filter(|step| matches!(step.action, EntryAction::Keep | EntryAction::Remove))
            {
                let known =
                    record.configs.entry(file.name.parse()?).or_insert_with(|| ConfigRecord {
                        dialect: file.dialect,
                        entries: BTreeMap::new(),
                        scaffold: config.scaffold.clone(),
                    });
                known
                    .entries
                    .entry(step.key.to_string())
                    .or_insert_with(|| Vec::from_iter(step.found.clone()));
            }
        }
        if record != self.survey.record {
            record.draft(project)?.publish()?;
        }
        Ok(())
    }

    pub(super) fn record_of(&self, configs: &[ConfigPlan], phase: Phase) -> Result<Record> {
        let mut record = self.survey.kept.clone();
        let target = &self.survey.target;
        let hosts =
            if target.scope() == Scope::User { target.hosts_by_path() } else { BTreeMap::new() };
        for (copy, action) in &self.copies {
            let states = match phase {
                Phase::During => self.states_during(copy, action),
                Phase::After => self.states_after(copy, action),
            };
            if !states.is_empty() {
                let folder = record.folders.entry(copy.folder.pattern().parse()?).or_default();
                folder.insert(copy.name.clone(), states);
                if let Some(hosts) = hosts.get(&copy.folder.path) {
                    record.hosts.insert(copy.folder.pattern().parse()?, hosts.clone());
                }
            }
        }
        for plan in configs {
            let (values, scaffold): (fn(&EntryStep) -> _, _) = match phase {
                Phase::During => (EntryStep::during, scaffold_to_come(plan)?),
                Phase::After => (EntryStep::after, plan.config.scaffold.clone()),
            };
            let entries = plan.steps.iter().map(|step| (step.key.to_string(), values(step)));
            let entries = BTreeMap::from_iter(entries.filter(|(_, values)| !values.is_empty()));
            if !entries.is_empty() {
                let recorded = ConfigRecord { dialect: plan.file.dialect, entries, scaffold };
                record.configs.insert(plan.file.name.parse()?, recorded);
                if let Some(hosts) = hosts.get(&plan.file.path) {
                    record.hosts.insert(plan.file.name.parse()?, hosts.clone());
                }
            }
        }
        Ok(record)
    }
}

/// A copy known only by the old lock must stay known once the lock is replaced.
fn as_last_locked(copy: &InstalledCopy) -> Option<RecordedCopy> {
    let Found::Folder(_, listing) = &copy.found else { return None };
    let was_locked = copy.previous.as_ref().filter(|old| old.digest == Some(listing.hash()))?;
    Some(RecordedCopy {
        executables: Default::default(),
        adopted: true,
        ..RecordedCopy::new(listing.clone(), was_locked)
    })
}

/// Tries the new entries on a copy of the config, which also shows early that they can be written.
fn scaffold_to_come(plan: &ConfigPlan) -> Result<Scaffold> {
    let new = plan.steps.iter().filter(|step| step.writes() && step.wanted.is_some());
    let new: Vec<_> = new.map(|step| (step.key.to_string(), step.wanted.as_ref())).collect();
    let mut config = plan.config.clone();
    config
        .set(&new.iter().map(|(name, value)| (name.as_str(), *value)).collect())
        .map_err(|error| error.context(&plan.file.name))?;
    Ok(config.scaffold)
}
