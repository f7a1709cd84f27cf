//! What an entry records about a skill's files, and checking that against the files.

use super::Locked;
use crate::model::{Error, Kind, LeftOut, Result};
use crate::plugin::{self, Inputs, Parts, Reading, Shape, Whole, capabilities};
use crate::project::Patches;
use crate::requirements::Requirements;
use crate::skill::{File, Files, Single, is_litter, patch};

impl Locked {
    /// The source's files as they are to be installed: patched, and under the entry's name.
    pub fn adapt(&self, source: &Files, patch: Option<&[u8]>) -> Result<Files> {
        let patched = self.patched(source, patch)?;
        let is_renamed = self.request.skill.is_some();
        match self.id.kind {
            Kind::Skill if is_renamed => patched.renamed(self.name().as_str()),
            Kind::Skill => Ok(patched),
            Kind::Plugin => {
                let shape = Shape {
                    name: self.name(),
                    is_renamed,
                    definition: self.listed.definition.as_deref(),
                    without: &self.request.without,
                    keep: &self.request.keep,
                    reading: self.reading(),
                };
                Ok(plugin::shape(&patched, &shape)?
                    .only(|file| !self.left_out.has(file.path.as_str())))
            }
            Kind::Rule | Kind::Agent | Kind::Command => {
                let path = format!("{}.md", self.name()).parse()?;
                Files::new(vec![File { path, executable: false, ..patched.only_file()?.clone() }])
            }
        }
    }

    /// Decides what to leave out of the source's files, and describes the rest, which it gives.
    pub fn take_in(&mut self, source: &Files, patch: Option<&[u8]>) -> Result<Files> {
        self.left_out = LeftOut::default();
        let mut files = self.adapt(source, patch)?;
        if self.id.kind == Kind::Plugin && !self.is_abridged {
            self.left_out = plugin::left_out(&files, source, &self.request.keep)?;
            files = files.only(|file| !self.left_out.has(file.path.as_str()));
        }
        self.describe(&files)?;
        Ok(files)
    }

    /// A line on each item of a plugin's `without` and `keep` that has no effect on these source files.
    pub fn idle_items(&self, source: &Files, patch: Option<&[u8]>) -> Result<Vec<String>> {
        if self.request.takes_the_same(&Default::default()) {
            return Ok(Vec::new());
        }
        let whole =
            Self { listed: self.listed.clone(), ..Self::new(self.id.clone(), self.pin.clone()) };
        plugin::idle_items(&whole.adapt(source, patch)?, &self.request.without, &self.request.keep)
    }

    /// Where its folder or file comes from. The end of that tells which host a file was written for.
    pub fn address(&self) -> String {
        let location = self.pin.location().to_string();
        let location = location.split(['?', '#']).next().unwrap_or_default();
        itertools::join([location].into_iter().chain(self.pin.subdir().parts()), "/")
    }

    /// The one file of a rule, an agent or a command.
    pub fn single(&self, files: &Files) -> Result<Single> {
        let bytes = files.only_file()?.content.read()?;
        Single::read(self.id.kind, &self.address(), &bytes, &self.request.paths)
    }

    pub fn reading(&self) -> Reading {
        if self.is_abridged { Reading::Abridged } else { Reading::Whole }
    }

    fn patched(&self, source: &Files, patch: Option<&[u8]>) -> Result<Files> {
        let Some(patch) = patch else { return Ok(source.clone()) };
        patch::apply(source, patch)
            .map_err(|error| error.context(format!("could not patch `{}`", self.id)))
    }

    /// The source's files with the patch that the manifest declares, and nothing else done to them.
    pub fn patched_as_declared(
        &self,
        source: &Files,
        requirements: &Requirements,
        patches: &Patches,
    ) -> Result<Files> {
        let patch = requirements.spec(self.name()).map(|spec| patches.read(spec)).transpose()?;
        self.patched(source, patch.flatten().as_deref())
    }

    /// [`Locked::adapt`], with the patch that the manifest declares for it.
    pub fn adapt_as_declared(
        &self,
        source: &Files,
        requirements: &Requirements,
        patches: &Patches,
    ) -> Result<Files> {
        self.adapt(&self.patched_as_declared(source, requirements, patches)?, None)
    }

    /// Fills in what follows from the files that are to be installed.
    pub fn describe(&mut self, files: &Files) -> Result<()> {
        let listed = files.listing().hash();
        self.installed_hash = Some(listed).filter(|hash| Some(*hash) != self.pin.hash());
        self.exact_hash =
            self.has_exact_hash().then(|| files.hash()).filter(|hash| *hash != listed);
        self.executables = files.executables();
        self.read_parts(files)
    }

    /// Fills in what the files say. Which of them are executable is taken from the entry.
    pub fn read_parts(&mut self, files: &Files) -> Result<()> {
        self.read_parts_with(files, Inputs::Find)
    }

    fn read_parts_with(&mut self, files: &Files, inputs: Inputs) -> Result<()> {
        let is_executable =
            |file: &File| !self.pin.is_path() && self.executables.contains(&file.path);
        match self.id.kind {
            Kind::Skill => {
                let document = files.document()?;
                self.capabilities =
                    capabilities(files, Whole::Skill(&document), inputs, is_executable)?;
                self.requires = document.frontmatter.requires;
            }
            Kind::Plugin => {
                let parts = Parts::read_as(files, self.reading())?;
                self.capabilities =
                    capabilities(files, Whole::Plugin(&parts), inputs, is_executable)?;
                (self.requires, self.provides) = (parts.requires()?, parts.provides());
            }
            kind @ (Kind::Rule | Kind::Agent | Kind::Command) => {
                let single = self.single(files)?;
                let parts = Parts::of_single(kind, self.name(), single.document);
                self.capabilities =
                    capabilities(&Files::default(), Whole::Plugin(&parts), inputs, |_| false)?;
            }
        }
        if self.is_abridged {
            self.abridge();
        }
        Ok(())
    }

    /// The entry with all that the files say, whatever it lists itself.
    pub fn in_full(&self, files: &Files) -> Result<Self> {
        let mut whole = Self { is_abridged: false, ..self.clone() };
        whole.describe(files)?;
        Ok(whole)
    }

    /// Leaves out what a lock of format 1 or 2 does not list.
    pub fn abridge(&mut self) {
        self.capabilities = std::mem::take(&mut self.capabilities).abridged();
        self.exact_hash = None;
        self.is_abridged = true;
    }

    /// Checks the entry against the files that its source gave.
    pub fn verify(&self, files: &Files) -> Result<()> {
        let mut actual = self.clone();
        actual.describe(files)?;
        // It only tells whether an update brings anything, and a checkout may change a copy's line ends.
        actual.exact_hash = self.exact_hash;
        self.compare(&actual)
    }

    /// Checks the entry against an installed copy that has its hash, but whose modes and litter
    /// say nothing about the source.
    pub fn verify_copy(&self, files: &Files, inputs: Inputs) -> Result<()> {
        let mut actual = self.clone();
        actual
            .executables
            .retain(|path| files.get(path.as_str()).is_some() || is_litter(path.as_str()));
        actual.read_parts_with(files, inputs)?;
        let litter = self.capabilities.scripts.iter().filter(|(path, _)| is_litter(path.as_str()));
        actual.capabilities.scripts.extend(litter.map(|(path, digest)| (path.clone(), *digest)));
        self.compare(&actual)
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
            ("provides", self.provides != actual.provides),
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
