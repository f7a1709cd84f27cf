//! A lock's `requires`, looked up from the other end.

use std::collections::BTreeMap;

use super::entry::Locked;
use crate::model::{Entry, SkillName};

pub struct Dependents<'a>(BTreeMap<SkillName, Vec<(&'a Locked, &'a Entry)>>);

impl<'a> Dependents<'a> {
    pub(super) fn new(entries: impl Iterator<Item = &'a Locked>) -> Self {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for entry in entries {
            for (name, _, need) in entry.needs() {
                by_name.entry(name).or_default().push((entry, need));
            }
        }
        Self(by_name)
    }

    /// The skills that require `name`, each with what it asks for.
    pub fn of(&self, name: &SkillName) -> &[(&'a Locked, &'a Entry)] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }
}
