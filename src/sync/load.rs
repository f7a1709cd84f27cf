//! Getting and verifying each entry's files. Nothing changes until all of them are there.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use crate::lock::Locked;
use crate::model::{Error, Result, SkillName};
use crate::package::{Package, Packages};
use crate::plugin::Inputs;
use crate::project::Patches;
use crate::requirements::Requirements;
use crate::skill::Files;
use crate::source::{Network, Sources};

pub struct Loader<'a> {
    pub sources: &'a Sources,
    pub requirements: &'a Requirements,
    pub patches: &'a Patches,
    /// Offline, whatever is not on this machine stays unread, so the plan can be read but not applied.
    pub network: Network,
}

/// What an entry's files are needed for, and where they are already.
#[derive(Default)]
pub struct Need {
    /// A copy on disk that is as the lock says.
    pub installed: Option<Files>,
    /// Some copy is to be written, so it takes the source's very bytes.
    pub is_written: bool,
}

impl Loader<'_> {
    /// Reads the packages that are needed, and gives back why any of them cannot be read.
    pub fn load(&self, packages: &mut Packages, needs: &BTreeMap<SkillName, Need>) -> Vec<Error> {
        let needs: Vec<_> =
            needs.iter().map(|(name, need)| (Arc::clone(&packages[name].entry), need)).collect();
        let local = needs.par_iter().with_max_len(1).map(|(entry, need)| self.at_hand(entry, need));
        let mut loaded: Vec<_> = local.collect();

        let is_lacking = |at: &usize| needs[*at].1.is_written && matches!(loaded[*at], Ok(None));
        let lacking: Vec<_> = (0..needs.len()).filter(is_lacking).collect();
        if self.network == Network::Online && loaded.iter().all(Result::is_ok) {
            let sources =
                self.sources.restore_all(&Vec::from_iter(lacking.iter().map(|at| &*needs[*at].0)));
            let adapt = |(at, source): (&usize, Result<Files>)| {
                self.adapt(&needs[*at].0, &source?).map(Some)
            };
            let fetched: Vec<_> = lacking.par_iter().zip(sources).map(adapt).collect();
            lacking.iter().zip(fetched).for_each(|(at, files)| loaded[*at] = files);
        }
        for at in lacking {
            let (entry, need) = &needs[at];
            // A copy that differs from the source in its line ends alone beats having none, unless a
            // signature must vouch for its very bytes.
            if !matches!(loaded[at], Ok(Some(_)))
                && entry.trust.is_none()
                && let Some(copy) = need.installed.as_ref().and_then(|copy| as_locked(entry, copy))
            {
                loaded[at] = Ok(Some(copy));
            }
        }

        let read = |((entry, _), files): (&(Arc<Locked>, _), Result<Option<Files>>)| {
            files?.map(|files| Package::read(entry, files)).transpose()
        };
        let mut faults = Vec::new();
        for package in needs.par_iter().zip(loaded).map(read).collect::<Vec<_>>() {
            match package {
                Ok(package) => packages
                    .extend(package.map(|package| (package.name().clone(), Arc::new(package)))),
                Err(error) => faults.push(error),
            }
        }
        faults
    }

    /// An entry's files, if they can be had without asking any server.
    fn at_hand(&self, entry: &Locked, need: &Need) -> Result<Option<Files>> {
        if let Some(copy) = &need.installed {
            entry.verify_copy(copy, Inputs::AsIn(&entry.capabilities))?;
            if !need.is_written {
                return Ok(Some(copy.with_executables(|path| entry.executables.contains(path))));
            }
        }
        // Most of a repository may be left out, and the lock has the hash of the rest.
        if !entry.left_out.paths.is_empty()
            && entry.trust.is_none()
            && let Some(part) = self.sources.unchecked_part(entry)
            && let Ok(files) = self.adapt(entry, &part)
            && Some(files.hash()) == entry.exact_hash.or(entry.identity())
        {
            return Ok(Some(files));
        }
        if let Some(source) = self.sources.at_hand(&entry.pin) {
            return self.adapt(entry, &source).map(Some);
        }
        let is_exact =
            |copy: &&Files| entry.installed_hash.is_none() && Some(copy.hash()) == entry.pin.hash();
        let Some(copy) = need.installed.as_ref().filter(is_exact) else { return Ok(None) };
        entry.check_signature(copy, self.requirements, &self.sources.setting.root)?;
        Ok(as_locked(entry, copy))
    }

    fn adapt(&self, entry: &Locked, source: &Files) -> Result<Files> {
        entry.check_signature(source, self.requirements, &self.sources.setting.root)?;
        let files = entry.adapt_as_declared(source, self.requirements, self.patches)?;
        entry.verify(&files)?;
        Ok(files)
    }
}

/// An installed copy's files with the lock's modes, if they are all that the entry speaks of.
fn as_locked(entry: &Locked, copy: &Files) -> Option<Files> {
    let files = copy.with_executables(|path| entry.executables.contains(path));
    entry.verify(&files).is_ok().then_some(files)
}
