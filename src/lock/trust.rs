//! Holding an entry to the signature that the manifest's `trust` demands.

use std::path::Path;

use super::Locked;
use crate::model::{Error, LocalPath, Result};
use crate::requirements::{Requirements, may_be_same};
use crate::skill::marketplace::parse_object;
use crate::skill::{Files, Roots};
use crate::sys::fs;

/// The certificates in a `trust` file, for a project in `root`.
pub fn read_roots(file: &LocalPath, root: &Path) -> Result<Roots> {
    let read = || match fs::read(&file.under(root), 1 << 20)? {
        Some(pem) => Roots::parse(&pem),
        None => Err(Error::new("it does not exist")),
    };
    read().map_err(|error| error.context(format!("could not trust `{file}`")))
}

impl Locked {
    /// The `trust` file that binds it. A source's binds all that comes from its address, and an
    /// entry's binds what is required from there, so that neither can be got round by accident.
    pub fn trust_file<'a>(&self, requirements: &'a Requirements) -> Option<&'a LocalPath> {
        let including = self.included_by.as_ref().and_then(|name| requirements.sources.get(name));
        let own = requirements.spec(self.name()).or(including.map(|source| &source.spec));
        if let Some(file) = own.and_then(|spec| spec.trust.as_ref()) {
            return Some(file);
        }
        let mut others = Vec::from_iter(requirements.sources.values().map(|source| &source.spec));
        if own.is_none() {
            others.extend(requirements.skills.values().map(|spec| &spec.value));
        }
        let other = others
            .iter()
            .find(|it| it.trust.is_some() && may_be_same(&it.location, &self.source()))?;
        other.trust.as_ref()
    }

    /// Checks the files as their source has them, if a signature is demanded of this entry.
    pub fn check_signature(
        &self,
        source: &Files,
        requirements: &Requirements,
        root: &Path,
    ) -> Result<()> {
        let Some(file) = self.trust_file(requirements) else { return Ok(()) };
        let mut verdict = read_roots(file, root)?.verify(source);
        if verdict.is_ok() && self.has_unsigned_parts()? {
            verdict = Err(Error::new("its marketplace gives it parts that no signature covers"));
        }
        verdict.map_err(|error| {
            error
                .context(format!("`{}` {} fails `trust = \"{file}\"`", self.id, self.pin.label()))
                .hint("pick a release that is signed under that root, or ask its publisher")
        })
    }

    /// Whether a marketplace's entry does more than describe the plugin.
    fn has_unsigned_parts(&self) -> Result<bool> {
        let Some(definition) = &self.listed.definition else { return Ok(false) };
        let fields = parse_object("definition", definition.as_bytes())?;
        Ok(fields.keys().any(|key| !["version", "description", "strict"].contains(&key.as_str())))
    }
}
