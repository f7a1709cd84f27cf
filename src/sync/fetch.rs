//! Getting and verifying the files that a plan needs. Nothing changes until all of them are there.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::copies::Action;
use super::pieces;
use super::plan::Plan;
use super::torn;
use crate::lock::Locked;
use crate::model::{Result, SkillName};
use crate::project::Patches;
use crate::requirements::Requirements;
use crate::skill::Files;
use crate::source::{Network, Sources};

pub struct Fetcher<'a> {
    pub sources: &'a Sources,
    pub requirements: &'a Requirements,
    pub patches: &'a Patches,
    /// Offline, whatever is not on this machine is left out, so the plan can be read but not applied.
    pub network: Network,
}

impl Fetcher<'_> {
    pub fn complete(&self, plan: &mut Plan) -> Result<()> {
        let installed = verify_installed(plan)?;
        plan.cut_from_installed()?;
        let needed =
            Vec::from_iter(plan.needs_files().into_iter().map(|name| &*plan.goal.skills[name]));
        let local: Vec<_> = needed
            .par_iter()
            .with_max_len(1)
            .map(|entry| self.at_hand(entry, installed.get(entry.name())))
            .collect();

        let (mut files, mut lacking) = (BTreeMap::new(), Vec::new());
        for (entry, local) in needed.into_iter().zip(local) {
            match local? {
                Some(local) => drop(files.insert(entry.name().clone(), local)),
                None => lacking.push(entry),
            }
        }
        if self.network == Network::Online {
            let sources = self.sources.restore_all(&lacking);
            let fetched: Vec<_> = lacking
                .par_iter()
                .zip(sources)
                .map(|(entry, source)| self.adapt(entry, &source?))
                .collect();
            for (entry, fetched) in lacking.into_iter().zip(fetched) {
                // A copy that differs from the source in its line ends alone beats having none,
                // unless a signature must vouch for its very bytes.
                let copy = || {
                    as_locked(entry, installed.get(entry.name()).filter(|_| entry.trust.is_none())?)
                };
                files.insert(entry.name().clone(), fetched.or_else(|error| copy().ok_or(error))?);
            }
        }
        for (copy, action) in &mut plan.copies {
            if let (Action::Blocked(_), Some(wanted)) = (action, files.get(&copy.name)) {
                copy.is_torn = torn::is_torn(copy, wanted);
            }
        }
        plan.add_files(files);
        pieces::cut(&mut plan.copies, &plan.files)
    }

    /// An entry's files from the cache, or from a copy that has the very bytes of the lock.
    fn at_hand(&self, entry: &Locked, installed: Option<&Files>) -> Result<Option<Files>> {
        if let Some(source) = self.sources.at_hand(&entry.pin) {
            return self.adapt(entry, &source).map(Some);
        }
        let exact = installed
            .filter(|copy| entry.installed_hash.is_none() && Some(copy.hash()) == entry.pin.hash());
        if let Some(copy) = exact {
            entry.check_signature(copy, self.requirements, &self.sources.setting.root)?;
        }
        Ok(exact.and_then(|copy| as_locked(entry, copy)))
    }

    fn adapt(&self, entry: &Locked, source: &Files) -> Result<Files> {
        entry.check_signature(source, self.requirements, &self.sources.setting.root)?;
        let files = entry.adapt_as_declared(source, self.requirements, self.patches)?;
        entry.verify(&files)?;
        Ok(files)
    }
}

/// If a copy on disk already has the locked hash, checks the entry against it, so that nothing need
/// be downloaded for it. Gives the copies that stay, which can stand in for their source.
fn verify_installed(plan: &Plan) -> Result<BTreeMap<SkillName, Files>> {
    let (mut current, mut staying) = (BTreeMap::new(), BTreeMap::new());
    for (copy, action) in plan.copies.iter().filter(|(copy, _)| copy.piece.is_none()) {
        let Some((entry, files)) = copy.wanted.as_ref().zip(copy.current_files()) else { continue };
        current.insert(&copy.name, (entry, files));
        if matches!(action, Action::Keep | Action::MakeExecutable(_)) {
            staying.insert(copy.name.clone(), files.clone());
        }
    }
    // Collected first, so that the error is always that of the first skill.
    let verdicts: Vec<_> =
        current.into_par_iter().map(|(_, (entry, files))| entry.verify_copy(files)).collect();
    verdicts.into_iter().collect::<Result<()>>()?;
    Ok(staying)
}

/// An installed copy's files with the lock's modes, if they are all that the entry speaks of.
fn as_locked(entry: &Locked, copy: &Files) -> Option<Files> {
    let files = copy.with_executables(|path| entry.executables.contains(path));
    entry.verify(&files).is_ok().then_some(files)
}
