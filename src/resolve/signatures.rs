//! Checking the signatures of new pins. The lock notes each root, so that no pin is checked twice here.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::unresolved::Result;
use super::{Intent, Resolver};
use crate::lock::{Lock, Trust};
use crate::model::{Digest, Error};

impl Resolver<'_> {
    pub(super) fn check_signatures(&self, lock: &mut Lock) -> Result<()> {
        let (requirements, root) = (self.requirements, &self.sources.setting.root);
        let sources = requirements.sources.values().map(|source| &source.spec);
        let specs = requirements.skills.values().map(|spec| &spec.value).chain(sources);
        let own =
            specs.filter_map(|spec| Some(Trust { file: spec.trust.as_ref()?, baseline: None }));
        let inherited = requirements.demands.iter().flat_map(|demands| {
            demands.roots.keys().map(|file| Trust { file, baseline: Some(demands) })
        });
        let mut digests = BTreeMap::new();
        for trust in own.chain(inherited).unique_by(Trust::to_string) {
            digests.insert(trust.to_string(), trust.roots(root)?.digest);
        }
        for entry in lock.skills.values_mut() {
            let trusts = if digests.is_empty() { Vec::new() } else { entry.trusts(requirements) };
            let roots = trusts.iter().filter_map(|trust| digests.get(&trust.to_string()));
            let roots = roots.copied().sorted().dedup();
            Arc::make_mut(entry).trust =
                roots.reduce(|all, next| Digest::of(format!("{all} {next}")));
        }
        if matches!(self.intent, Intent::Survey(_)) {
            return Ok(());
        }

        let mut unchecked = Vec::new();
        for (name, entry) in lock.skills.iter().filter(|(_, entry)| entry.trust.is_some()) {
            let old = self.old.get(name);
            let has_same_root = old.is_some_and(|old| old.trust == entry.trust);
            if !has_same_root {
                self.may_fetch(|| format!("`{name}` is not locked under its `trust` file"))?;
            }
            let has_same_files = old
                .is_some_and(|old| old.has_same_files(entry) && old.pin.hash() == entry.pin.hash());
            if !has_same_root || !has_same_files || self.suspect.contains(name) {
                unchecked.push(&**entry);
            }
        }
        let sources = self.sources.restore_all(&unchecked);
        let pairs = unchecked.par_iter().zip(sources);
        // Collected first, so that the error is always that of the first skill.
        let verdicts: Vec<Result<(), Error>> = pairs
            .map(|(entry, source)| entry.check_signature(&source?, requirements, root))
            .collect();
        Ok(verdicts.into_iter().collect::<Result<(), Error>>()?)
    }
}
