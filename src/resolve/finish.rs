//! What is done to the solver's choices to make them a lock.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::{Finding, Resolver, Want, fit};
use crate::lock::{Lock, Locked};
use crate::model::{Entry, Notice, Result, SkillName, list};
use crate::project::Checkout;
use crate::sys::locked;

impl Resolver<'_> {
    /// Says why, for each skill that could not have its newest version.
    pub(super) fn note_passed_over(&self, newest: Vec<Locked>, lock: &Lock) {
        for newest in newest.iter().filter(|it| !lock.skills[&it.name].has_same_files(it)) {
            let version = newest.release.version.as_deref();
            let objection = |parent: &Locked| {
                let (.., need) = parent.needs().find(|(name, ..)| *name == newest.name)?;
                let range = need.range().filter(|range| !range.admits(version))?;
                Some(format!("`{}` needs {range}", parent.name))
            };
            let mut reasons = Vec::from_iter(lock.skills.values().filter_map(objection));
            reasons.extend(newest.needs().filter_map(|(name, _, need)| {
                let has = lock.skills.get(&name)?.release.version.as_deref();
                Some(format!("it needs `{name}` {}", need.range().filter(|it| !it.admits(has))?))
            }));
            let why = if reasons.is_empty() {
                "what it requires conflicts".to_owned()
            } else {
                list(reasons)
            };
            let finding = Finding::OutOfReach { version: newest.label(), why };
            locked(&self.findings).insert(newest.name.clone(), finding);
        }
    }

    /// A clone has none of the files that git ignores, so a lock that covers one cannot fit there.
    pub(super) fn ignored_files(&self, entry: &Locked, checkout: &Checkout) -> Option<Notice> {
        let (root, name) = (&self.sources.setting.root, &entry.name);
        let is_editable = self.manifest.skills.get(name).is_some_and(|spec| spec.editable);
        let folder = entry.local_folder(root).ok()?.filter(|it| it.is_dir() && !is_editable)?;
        let files = self.sources.at_hand(entry)?;

        let is_ignored = |path: &Path| checkout.ignores(path);
        let ignored = Vec::from_iter(
            files.iter().map(|it| &it.path).filter(|it| is_ignored(&it.under(&folder))),
        );
        let warning = Notice::new(format!(
            "`{name}` is locked with files that git ignores: {}",
            list(&ignored)
        ));
        let warning = warning
            .details(self.manifest.vendor.then_some("their vendored copies may get committed"));
        (!ignored.is_empty() && !is_ignored(&folder))
            .then(|| warning.hint("remove them, or the lock will not fit in a clone"))
    }

    /// Gives a skill whose files have not changed its old pin back, if every range admits it.
    pub(super) fn keep_unchanged(&self, wants: &BTreeMap<SkillName, Want>, lock: &mut Lock) {
        let mut ranges = BTreeMap::<SkillName, Vec<_>>::new();
        for (name, _, need) in lock.skills.values().flat_map(Locked::needs) {
            ranges.entry(name).or_default().extend(need.range().cloned());
        }
        for (name, entry) in lock.skills.iter_mut().filter(|(_, entry)| !entry.location.is_path()) {
            let Some(old) = self.old.skills.get(name).filter(|old| old.has_same_files(entry))
            else {
                continue;
            };
            let version = old.release.version.as_deref();
            let request = wants.get(name).map_or(&entry.request, |want| &want.spec.request);
            if fit::selects(request, old)
                && ranges.get(name).into_iter().flatten().all(|r| r.admits(version))
            {
                (entry.release, entry.tree) = (old.release.clone(), old.tree);
            }
        }
    }

    pub(super) fn mark_unmet(&self, wants: &BTreeMap<SkillName, Want>, lock: &mut Lock) {
        let unmet_of = |entry: &Locked| {
            let is_unmet = |name: &SkillName, need: &Entry| {
                let is_elsewhere = need.to_table().source.is_some()
                    || need.to_table().location().is_ok_and(|l| l.is_some());
                let is_sibling = |found: &Locked| found.location == entry.sibling_location(name);
                !wants.contains_key(name)
                    && !lock.skills.get(name).is_some_and(|f| is_elsewhere || is_sibling(f))
            };
            let unmet = entry.needs().filter(|(name, _, need)| is_unmet(name, need));
            BTreeSet::from_iter(unmet.map(|(_, reference, _)| reference.to_owned()))
        };
        let unmet = Vec::from_iter(lock.skills.values().map(unmet_of));
        for (entry, unmet) in lock.skills.values_mut().zip(unmet) {
            let known = self.old.skills.get(&entry.name).map(|old| &old.unmet);
            for name in unmet.iter().filter(|name| known.is_none_or(|known| !known.contains(*name)))
            {
                let message = format!("`{}` requires `{name}`, which its source lacks", entry.name);
                self.warn(
                    Notice::new(message).hint("add it from wherever it is, with `skillpm add`"),
                );
            }
            entry.unmet = unmet;
        }
    }

    /// No mode on a disk reaches the lock, nor anything about an editable skill's content.
    pub(super) fn leave_out_local_state(
        &self,
        entry: &mut Locked,
        want: Option<&Want>,
    ) -> Result<()> {
        entry.executables.clear();
        let folder = entry.local_folder(&self.sources.setting.root)?;
        let is_in_place =
            self.folders.iter().any(|dir| folder == Some(dir.join(entry.name.as_str())));
        if is_in_place || want.is_some_and(|want| want.spec.editable) {
            (entry.hash, entry.installed_hash, entry.release.version) = (None, None, None);
            entry.capabilities = Default::default();
        }
        Ok(())
    }
}
