//! Telling the secrets and the build output in an installed copy from the skill's own files.

use std::sync::Arc;

use itertools::Itertools;

use super::record::RecordedCopy;
use crate::host::WantedCopy;
use crate::model::secrets::is_secret_file;
use crate::model::{RelPath, Result};
use crate::skill::{File, Files, Installed, Listing, OwnIgnores};

/// What a copy is known to have been installed with.
pub struct Shipped<'a> {
    pub recorded: &'a [RecordedCopy],
    /// What the lock puts here, and what the one that the command started from did.
    pub locked: [Option<&'a WantedCopy>; 2],
}

impl Shipped<'_> {
    /// A `prod.env` that the skill did not bring is the user's, just as a `.env` is: it is no edit,
    /// and it outlasts an update. One that the skill did bring counts like any of its files.
    pub fn set_aside(&self, copy: &mut Installed, listing: &mut Listing) -> Result<()> {
        if self.is_exactly(listing) {
            return Ok(());
        }
        let digests = |file: &File| {
            Vec::from_iter(self.recorded.iter().filter_map(|state| state.files.0.get(&file.path)))
        };
        // What the skill's own `.gitignore` excludes is its build output, which counts as packages do.
        let ignores = OwnIgnores::of(&copy.files)?;
        let is_built = |file: &File| {
            digests(file).is_empty()
                && ignores.excludes(file.path.as_str())
                && !is_secret_file(file.path.as_str())
        };
        let unbuilt = copy.files.only(|file| !is_built(file));
        if unbuilt.iter().len() < copy.files.iter().len()
            && (!self.recorded.is_empty() || self.is_exactly(&unbuilt.listing()))
        {
            copy.has_packages = true;
            copy.built = copy
                .files
                .iter()
                .filter(|file| is_built(file))
                .map(|file| file.path.to_string())
                .collect();
            copy.files = unbuilt;
            *listing = copy.files.listing();
        }
        let unrecorded =
            copy.files.only(|file| is_secret_file(file.path.as_str()) && digests(file).is_empty());
        let shipped = self.shipped_among(&unrecorded, listing);
        let is_users = |file: &File| {
            unrecorded.get(file.path.as_str()).is_some() && !shipped.contains(&&file.path)
        };
        let users = copy.files.only(is_users);
        copy.dotenvs.extend(users.iter().map(|file| file.path.as_str().into()));
        copy.files = copy.files.only(|file| !is_users(file));
        *listing = copy.files.listing();
        if self.is_exactly(listing) {
            return Ok(());
        }
        for file in copy.files.iter().filter(|file| !digests(file).contains(&&file.text_digest)) {
            if file.may_hold_secrets() {
                copy.edits_with_secrets.push(file.path.clone());
            }
        }
        Ok(())
    }

    /// A clone has no record, and a lock has one hash for all files. So this looks for those of
    /// `candidates` with which the copy has that hash.
    fn shipped_among<'f>(&self, candidates: &'f Files, listing: &Listing) -> Vec<&'f RelPath> {
        const MOST_TRIES: usize = 256;
        let mut subsets = candidates.iter().map(|file| &file.path).powerset().take(MOST_TRIES);
        let makes_the_hash = |shipped: &Vec<&RelPath>| {
            let mut rest = listing.clone();
            Arc::make_mut(&mut rest.0).retain(|path, _| {
                shipped.contains(&path) || candidates.get(path.as_str()).is_none()
            });
            self.is_exactly(&rest)
        };
        subsets.find(makes_the_hash).unwrap_or_default()
    }

    fn is_exactly(&self, listing: &Listing) -> bool {
        self.recorded.iter().any(|state| state.files == *listing)
            || self.locked.iter().flatten().any(|copy| copy.digest == Some(listing.hash()))
    }
}
