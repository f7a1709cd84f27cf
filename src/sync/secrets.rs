//! Telling the secrets that a user keeps in an installed copy from the skill's own files.

use super::record::RecordedCopy;
use crate::lock::Locked;
use crate::model::Result;
use crate::model::secrets::is_secret_file;
use crate::skill::{File, Installed, Listing, MAX_BYTES};

/// What a copy is known to have been installed with.
pub struct Shipped<'a> {
    pub recorded: &'a [RecordedCopy],
    /// Its entry now, and in the lock that the command started from.
    pub entries: [Option<&'a Locked>; 2],
}

impl Shipped<'_> {
    /// A `prod.env` that the skill did not bring is the user's, just as a `.env` is: it is no edit,
    /// and it outlasts an update. One that the skill did bring counts like any of its files.
    pub fn set_secrets_aside(&self, copy: &mut Installed, listing: &mut Listing) -> Result<()> {
        if self.is_exactly(listing) {
            return Ok(());
        }
        let digests = |file: &File| {
            Vec::from_iter(self.recorded.iter().filter_map(|state| state.files.0.get(&file.path)))
        };
        let is_users = |file: &File| is_secret_file(file.path.as_str()) && digests(file).is_empty();
        let users = copy.files.only(is_users);
        copy.dotenvs.extend(users.iter().map(|file| file.path.as_str().into()));
        copy.files = copy.files.only(|file| !is_users(file));
        *listing = copy.files.listing();
        if self.is_exactly(listing) {
            return Ok(());
        }
        for file in copy.files.iter().filter(|file| !digests(file).contains(&&file.text_digest)) {
            let is_readable = file.size <= MAX_BYTES;
            if is_secret_file(file.path.as_str()) || is_readable && !file.secrets()?.is_empty() {
                copy.edits_with_secrets.push(file.path.clone());
            }
        }
        Ok(())
    }

    fn is_exactly(&self, listing: &Listing) -> bool {
        self.recorded.iter().any(|state| state.files == *listing)
            || self.entries.iter().flatten().any(|entry| entry.identity() == Some(listing.hash()))
    }
}
