//! Reading the hosts' config files.

use std::collections::BTreeSet;

use super::Observer;
use crate::host::Config;
use crate::model::Error;
use crate::sync::disk::ConfigOnDisk;
use crate::sync::goal::Goal;

impl Observer<'_> {
    /// The files that have entries of skillpm's or should have, and why any cannot be read.
    pub fn configs(&self, goal: &Goal, previous: &Goal) -> (Vec<ConfigOnDisk>, Vec<Error>) {
        let mut files = BTreeSet::new();
        // Of two names for one file, the first stands.
        for file in
            goal.configs.keys().chain(self.recorded.configs.keys()).chain(previous.configs.keys())
        {
            files.insert(file);
        }
        let mut configs = Vec::new();
        let mut faults = Vec::new();
        for file in files {
            let recorded = self.recorded.configs.get(file);
            let had_entries = !previous.entries_in(file).is_empty();
            let is_needed = recorded.is_some()
                || !goal.entries_in(file).is_empty()
                || had_entries && goal.configs.contains_key(file);
            // A package whose old files are gone may have left hooks in it.
            let may_have_hooks =
                previous.configs.get(file).is_some_and(|wanted| !wanted.unread.is_empty());
            let may_have_rules = !self.layout.own.is_empty()
                && (goal.configs.contains_key(file) || previous.configs.contains_key(file));
            if !(is_needed || had_entries || may_have_hooks || may_have_rules) {
                continue;
            }
            let (scaffold, recorded) = recorded.cloned().unwrap_or_default();
            match Config::read(file, scaffold) {
                Ok(config) => configs.push(ConfigOnDisk { file: file.clone(), config, recorded }),
                Err(error) if is_needed => faults.push(error),
                // A file that skillpm may have no business with may be broken.
                Err(_) => {}
            }
        }
        (configs, faults)
    }
}
