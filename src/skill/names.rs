//! Names beyond ASCII, and names that some file system would take for one.

use unicode_normalization::UnicodeNormalization;

use super::files::clash;
use super::{File, Files};
use crate::model::{Digest, Error, Result, SkillName};

/// The key for a skill whose name is not a valid one: `Café` gives `cafe`, and `天气` `tian-qi`.
pub fn key_for(name: &str) -> Option<SkillName> {
    SkillName::slug(&deunicode::deunicode_with_tofu(name, " "))
}

/// `ü` is one character or two, and macOS holds only one of the two spellings.
pub(super) fn refuse_normal_form_clash<'a>(paths: impl Iterator<Item = &'a str>) -> Result<()> {
    let Some((a, b)) = clash(paths, |path| path.to_lowercase().nfc().collect()) else {
        return Ok(());
    };
    let by = if a.to_lowercase() == b.to_lowercase() { "case" } else { "Unicode normal form" };
    Err(Error::new(format!("the paths `{a}` and `{b}` collide by {by}")))
}

impl Files {
    /// The files of a local path, with their names in the same normal form on every machine.
    ///
    /// A Mac's disk may hold a name decomposed that git commits composed. Names are composed,
    /// unless `locked` is the hash of another spelling.
    pub fn spelled_for(self, locked: Option<Digest>) -> Result<Self> {
        let is_locked = |files: &Self| Some(files.listing().hash()) == locked;
        if self.iter().all(|file| file.path.as_str().is_ascii()) || is_locked(&self) {
            return Ok(self);
        }
        let decomposed = self.respelled(|path| path.nfd().collect());
        match decomposed {
            Ok(files) if is_locked(&files) => Ok(files),
            _ => self.respelled(|path| path.nfc().collect()),
        }
    }

    fn respelled(&self, spell: fn(&str) -> String) -> Result<Self> {
        let respell =
            |file: &File| Ok(File { path: spell(file.path.as_str()).parse()?, ..file.clone() });
        Ok(Self::found(self.iter().map(respell).collect::<Result<_>>()?))
    }
}
