//! What is done to the solver's choices to make them a lock.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::unresolved::Result;
use super::{Finding, Resolver, Want, fit};
use crate::lock::{Lock, Locked};
use crate::model::{Error, Notice, Pin, SkillName, list};
use crate::project::Checkout;
use crate::sys::{fs, locked};

impl Resolver<'_> {
    /// Says why, for each skill that could not have its newest version.
    pub(super) fn note_passed_over(&self, newest: Vec<Locked>, lock: &Lock) {
        for newest in newest.iter().filter(|it| !lock.skills[it.name()].has_same_files(it)) {
            let version = newest.pin.version();
            let objection = |parent: &Locked| {
                let (.., need) = parent.needs().find(|(name, ..)| *name == *newest.name())?;
                let range = need.range().filter(|range| !range.admits(version))?;
                Some(format!("`{}` needs {range}", parent.name()))
            };
            let mut reasons = Vec::from_iter(lock.entries().filter_map(objection));
            reasons.extend(newest.needs().filter_map(|(name, _, need)| {
                let has = lock.get(&name)?.pin.version();
                Some(format!("it needs `{name}` {}", need.range().filter(|it| !it.admits(has))?))
            }));
            let why = if reasons.is_empty() {
                "what it requires conflicts".to_owned()
            } else {
                list(reasons)
            };
            let finding = Finding::OutOfReach { version: newest.pin.label(), why };
            locked(&self.findings).insert(newest.name().clone(), finding);
        }
    }

    /// Passes on what was noticed while reading the files that are new to the lock.
    pub(super) fn warn_about_new_files(&self, lock: &Lock) {
        let checkout = LazyCell::new(|| Checkout::around(&self.sources.setting.root));
        for (name, entry) in &lock.skills {
            let hash = entry.pin.hash();
            let is_known = |old: &Locked| {
                (old.pin.hash() == hash || old.is_editable())
                    && old.request.takes_the_same(&entry.request)
            };
            if self.old.get(name).is_some_and(is_known) {
                continue;
            }
            let mut warnings =
                locked(&self.warnings).remove(&(name.clone(), hash)).unwrap_or_default();
            if entry.pin.is_path()
                && let Some(checkout) = &*checkout
            {
                warnings.extend(self.ignored_files(entry, checkout));
            }
            warnings.into_iter().for_each(|warning| self.warn(warning));
        }
    }

    /// A clone has none of the files that git ignores, so a lock that covers one cannot fit there.
    fn ignored_files(&self, entry: &Locked, checkout: &Checkout) -> Option<Notice> {
        let folder = entry.pin.local_folder(&self.sources.setting.root).ok()??;
        let is_editable = self.requirements.spec(entry.name()).is_some_and(|spec| spec.editable);
        if is_editable || !fs::is_dir(&folder) || checkout.ignores(&folder) {
            return None;
        }
        let files = self.sources.at_hand(&entry.pin)?;
        let ignored =
            list(files.iter().map(|it| &it.path).filter(|it| checkout.ignores(&it.under(&folder))));
        let warning =
            Notice::new(format!("`{}` is locked with files that git ignores: {ignored}", entry.id))
                .details(
                    self.requirements.vendor.then_some("their vendored copies may get committed"),
                )
                .hint("remove them, or the lock will not fit in a clone");
        (!ignored.is_empty()).then_some(warning)
    }

    /// Gives a skill whose files have not changed its old pin back, if every range admits it.
    pub(super) fn keep_unchanged(&self, wants: &BTreeMap<SkillName, Want>, lock: &mut Lock) {
        let mut ranges = BTreeMap::<SkillName, Vec<_>>::new();
        for (name, _, need) in lock.entries().flat_map(Locked::needs) {
            ranges.entry(name).or_default().extend(need.range().cloned());
        }
        for (name, entry) in lock.skills.iter_mut().filter(|(_, entry)| !entry.pin.is_path()) {
            let Some(old) = self.old.get(name).filter(|old| old.has_same_files(entry)) else {
                continue;
            };
            let version = old.pin.version();
            let request = wants.get(name).map_or(&entry.request, |want| &want.spec.request);
            if fit::selects(request, old)
                && ranges.get(name).into_iter().flatten().all(|r| r.admits(version))
            {
                Arc::make_mut(entry).take_pin_of(old);
            }
        }
    }

    /// Notes in each entry the skills that it requires and that were found nowhere.
    pub(super) fn mark_unmet(&self, wants: &BTreeMap<SkillName, Want>, lock: &mut Lock) {
        let unmet = Vec::from_iter(lock.entries().map(|entry| unmet_needs(entry, wants, lock)));
        for ((name, entry), unmet) in lock.skills.iter_mut().zip(unmet) {
            let known = self.old.get(name).map(|old| &old.unmet);
            for need in unmet.iter().filter(|need| known.is_none_or(|known| !known.contains(*need)))
            {
                let message = format!("`{name}` requires `{need}`, which its source lacks");
                self.warn(
                    Notice::new(message)
                        .hint("add it from wherever it is, with `skillpm add SOURCE`"),
                );
            }
            Arc::make_mut(entry).unmet = unmet;
        }
    }

    /// Drops each entry that the old lock has too, in favour of that one.
    pub(super) fn share_unchanged(&self, lock: &mut Lock) {
        for (name, entry) in &mut lock.skills {
            if let Some(same) = self.old.skills.get(name).filter(|old| *old == entry) {
                *entry = Arc::clone(same);
            }
        }
    }

    /// Whether an entry's source is the very folder that it is installed in.
    pub(super) fn is_in_place(&self, entry: &Locked) -> Result<bool> {
        let folder = entry.pin.local_folder(&self.sources.setting.root)?;
        Ok(self.folders.iter().any(|dir| folder == Some(dir.join(entry.name().as_str()))))
    }

    /// No mode on a disk reaches the lock, nor anything about an editable skill's content.
    pub(super) fn leave_out_local_state(
        &self,
        entry: &mut Arc<Locked>,
        want: Option<&Want>,
    ) -> Result<()> {
        if !entry.pin.is_path() {
            return Ok(());
        }
        let entry = Arc::make_mut(entry);
        entry.executables.clear();
        let is_in_place = self.is_in_place(entry)?;
        if is_in_place && !entry.request.without.is_empty() {
            return Err(Error::new(format!(
                "`{}` is its own source, so nothing can be left out of it",
                entry.id
            ))
            .hint("move it out of the skills folder, or delete the parts from it")
            .into());
        }
        if (is_in_place || want.is_some_and(|want| want.spec.editable))
            && let Pin::Path { hash, version, .. } = &mut entry.pin
        {
            (*hash, *version, entry.installed_hash) = (None, None, None);
            (entry.capabilities, entry.provides, entry.left_out) = Default::default();
        }
        Ok(())
    }
}

fn unmet_needs(entry: &Locked, wants: &BTreeMap<SkillName, Want>, lock: &Lock) -> BTreeSet<String> {
    let mut unmet = BTreeSet::new();
    for (name, reference, need) in entry.needs() {
        let table = need.to_table();
        let says_where = table.source.is_some() || matches!(table.location(), Ok(Some(_)));
        let meets_it =
            |found: &Locked| says_where || found.source() == entry.sibling_location(&name);
        if !wants.contains_key(&name) && !lock.get(&name).is_some_and(meets_it) {
            unmet.insert(reference.to_owned());
        }
    }
    unmet
}
