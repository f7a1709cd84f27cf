//! What an entry records about a skill's files, and checking that against the files.

use std::collections::BTreeSet;

use super::Locked;
use crate::model::{Error, Result};
use crate::project::Patches;
use crate::requirements::Requirements;
use crate::skill::{self, Document, File, Files, is_litter, patch};

impl Locked {
    /// The source's files as they are to be installed: patched, and under the entry's name.
    pub fn adapt(&self, source: &Files, patch: Option<&[u8]>) -> Result<Files> {
        let patched = match patch {
            Some(patch) => patch::apply(source, patch)
                .map_err(|error| error.context(format!("could not patch `{}`", self.id)))?,
            None => source.clone(),
        };
        match self.request.skill {
            Some(_) => patched.renamed(self.name().as_str()),
            None => Ok(patched),
        }
    }

    /// [`Locked::adapt`], with the patch that the manifest declares for it.
    pub fn adapt_as_declared(
        &self,
        source: &Files,
        requirements: &Requirements,
        patches: &Patches,
    ) -> Result<Files> {
        let patch = requirements.spec(self.name()).map(|spec| patches.read(spec)).transpose()?;
        self.adapt(source, patch.flatten().as_deref())
    }

    /// Fills in what follows from the files that are to be installed.
    pub fn describe(&mut self, files: &Files, document: &Document) {
        self.installed_hash =
            Some(files.listing().hash()).filter(|hash| Some(*hash) != self.pin.hash());
        self.executables = files.executables();
        self.requires = document.frontmatter.requires.clone();
        let trusts_modes = !self.pin.is_path();
        self.capabilities =
            skill::capabilities(files, document, |file| trusts_modes && file.executable);
    }

    /// Checks the entry against the files that its source gave.
    pub fn verify(&self, files: &Files) -> Result<()> {
        let mut actual = self.clone();
        actual.describe(files, &files.document()?);
        self.compare(&actual)
    }

    /// Checks the entry against an installed copy that has its hash, but whose modes and litter
    /// say nothing about the source.
    pub fn verify_copy(&self, files: &Files) -> Result<()> {
        let document = files.document()?;
        let is_executable =
            |file: &File| !self.pin.is_path() && self.executables.contains(&file.path);
        let mut capabilities = skill::capabilities(files, &document, is_executable);
        let litter = self.capabilities.scripts.iter().filter(|(path, _)| is_litter(path.as_str()));
        capabilities.scripts.extend(litter.map(|(path, digest)| (path.clone(), *digest)));
        let executables = self
            .executables
            .iter()
            .filter(|path| files.get(path.as_str()).is_some() || is_litter(path.as_str()));
        let (executables, requires) =
            (executables.cloned().collect::<BTreeSet<_>>(), document.frontmatter.requires);
        self.compare(&Self { capabilities, requires, executables, ..self.clone() })
    }

    fn compare(&self, actual: &Self) -> Result<()> {
        if self == actual {
            return Ok(());
        }
        let changes = self.capabilities.changes_to(&actual.capabilities);
        let others = [
            ("installed-hash", self.installed_hash != actual.installed_hash),
            ("executables", self.executables != actual.executables),
            ("requires", self.requires != actual.requires),
        ];
        let name = self.name();
        Err(Error::new(format!("skills.lock does not say what the files of `{name}` say"))
            .details(changes.iter().map(ToString::to_string))
            .details(others.iter().filter(|other| other.1).map(|(key, _)| format!("~ `{key}`")))
            .hint(format!(
                "restore the lock from git, or record it afresh with `skillpm update {name}`"
            )))
    }
}
