//! Secrets among a skill's files.

use std::collections::BTreeSet;

use super::{File, Files, MAX_BYTES};
use crate::model::Result;
use crate::model::secrets::{self, is_secret_file};
use crate::sys::text::{self, Text};

impl File {
    /// Whether its name or its content says so.
    pub fn may_hold_secrets(&self) -> bool {
        is_secret_file(self.path.as_str())
            || self.size <= MAX_BYTES && self.secrets().is_ok_and(|found| !found.is_empty())
    }

    /// Each value in it that looks like a secret, with the number of its line.
    pub fn secrets(&self) -> Result<Vec<(usize, Vec<u8>)>> {
        let bytes = self.content.read()?;
        let bytes = Text::decode(&bytes).map_or(bytes, |text| text.content.into_bytes());
        let (mut found, mut line, mut counted) = (Vec::new(), 1, 0);
        for at in secrets::find(&bytes) {
            line += text::line_at(&bytes[counted..], at.start - counted) - 1;
            counted = at.start;
            found.push((line, bytes[at].to_vec()));
        }
        Ok(found)
    }

    /// The first line with a secret that none of `public` has too.
    pub fn line_of_secret(&self, public: &[&File]) -> Result<Option<usize>> {
        let mut known = BTreeSet::new();
        for file in public {
            known.extend(file.secrets()?.into_iter().map(|(_, value)| value));
        }
        let mut secrets = self.secrets()?.into_iter();
        Ok(secrets.find(|(_, value)| !known.contains(value)).map(|(line, _)| line))
    }
}

impl Files {
    /// These files without any such as `prod.env`.
    pub fn without_secrets(&self) -> Self {
        self.without_secrets_beyond(&Self::default())
    }

    /// The same, but for those that `shipped` has too, which are the skill's and not the user's.
    pub fn without_secrets_beyond(&self, shipped: &Self) -> Self {
        self.only(|file| {
            !is_secret_file(file.path.as_str()) || shipped.get(file.path.as_str()).is_some()
        })
    }
}
