//! Holding an entry to the signature that a `trust` of the project's, or of a baseline's, demands.

use std::fmt;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::Locked;
use crate::model::{Error, LocalPath, Result, Spec};
use crate::requirements::{Demands, Requirements, may_be_same};
use crate::skill::marketplace::parse_object;
use crate::skill::{Files, Roots};
use crate::sys::fs;

/// A `trust` file of the project's, or of a baseline's.
#[derive(Clone, Copy)]
pub struct Trust<'a> {
    pub file: &'a LocalPath,
    pub baseline: Option<&'a Demands>,
}

impl Trust<'_> {
    /// Its certificates, for a project in `root`.
    pub fn roots(&self, root: &Path) -> Result<Roots> {
        let read = || {
            let pem = match self.baseline {
                Some(baseline) => baseline.roots.get(self.file).map(|roots| to_pem(roots).into()),
                None => fs::read(&self.file.under(root), 1 << 20)?,
            };
            Roots::parse(&pem.ok_or_else(|| Error::new("it does not exist"))?)
        };
        read().map_err(|error| {
            error.context(format!("could not trust `{}`{}", self.file, self.whose()))
        })
    }

    fn whose(&self) -> String {
        let whose = |demands: &Demands| format!(" of the baseline `{}`", demands.baseline);
        self.baseline.map(whose).unwrap_or_default()
    }
}

impl fmt::Display for Trust<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "`trust = \"{}\"`{}", self.file, self.whose())
    }
}

/// The root certificates in a PEM file, in base64. Nothing else in it, such as a key, is taken.
pub fn certificates_in(pem: &[u8]) -> Result<Vec<String>> {
    Roots::parse(pem)?;
    Ok(CertificateDer::pem_slice_iter(pem)
        .flatten()
        .map(|der| BASE64_STANDARD.encode(der))
        .collect())
}

fn to_pem(certificates: &[String]) -> String {
    let block = |text| format!("-----BEGIN CERTIFICATE-----\n{text}\n-----END CERTIFICATE-----\n");
    certificates.iter().map(block).join("")
}

impl Locked {
    /// The `trust` files that bind it: at most one of the project's, and one of each baseline's.
    pub fn trusts<'a>(&self, requirements: &'a Requirements) -> Vec<Trust<'a>> {
        let including = self.included_by.as_ref().and_then(|name| requirements.sources.get(name));
        let own = requirements.spec(self.name()).or(including.map(|source| &source.spec));
        let sources = requirements.sources.values().map(|source| &source.spec);
        let entries = requirements.skills.values().map(|spec| &spec.value);
        let file = self.trust_file(own, sources, entries);
        let mut trusts = Vec::from_iter(file.map(|file| Trust { file, baseline: None }));
        for demands in &requirements.demands {
            let sources = demands.sources.values().map(|source| &source.spec);
            let file = self.trust_file(self.spec_in(demands), sources, demands.skills.values());
            trusts.extend(file.map(|file| Trust { file, baseline: Some(demands) }));
        }
        trusts
    }

    /// The file of one manifest that binds it, where `own` declares it. A source's binds all that
    /// comes from its address, and an entry's binds whatever else is taken from there undeclared,
    /// so that neither can be got round by accident.
    fn trust_file<'a>(
        &self,
        own: Option<&'a Spec>,
        sources: impl Iterator<Item = &'a Spec>,
        entries: impl Iterator<Item = &'a Spec>,
    ) -> Option<&'a LocalPath> {
        let mut others = sources.chain(own.is_none().then_some(entries).into_iter().flatten());
        let binds = |spec: &&Spec| spec.trust.is_some() && self.is_from(spec);
        own.filter(|own| own.trust.is_some()).or_else(|| others.find(binds))?.trust.as_ref()
    }

    /// What in a baseline speaks of this very skill. A name alone does not show that, since the
    /// project may have given it to another.
    fn spec_in<'a>(&self, demands: &'a Demands) -> Option<&'a Spec> {
        let is_same = |spec: &&Spec| {
            let request = &spec.request;
            self.is_from(spec)
                && request.skill == self.request.skill
                && request.subdir == self.request.subdir
        };
        let sources = demands.sources.values().filter(|source| {
            let is_within =
                source.spec.trust.is_some() && source.spec.request.within == self.request.within;
            source.includes(self.name()) || source.include.is_empty() && is_within
        });
        demands
            .skills
            .get(self.name())
            .into_iter()
            .chain(sources.map(|source| &source.spec))
            .find(is_same)
    }

    fn is_from(&self, spec: &Spec) -> bool {
        may_be_same(&spec.location, &self.source())
    }

    /// Checks the files as their source has them against each signature that is demanded of this entry.
    pub fn check_signature(
        &self,
        source: &Files,
        requirements: &Requirements,
        root: &Path,
    ) -> Result<()> {
        for trust in self.trusts(requirements) {
            let mut verdict = trust.roots(root)?.verify(source);
            if verdict.is_ok() && self.has_unsigned_parts()? {
                verdict =
                    Err(Error::new("its marketplace gives it parts that no signature covers"));
            }
            verdict.map_err(|error| {
                error
                    .context(format!("`{}` {} fails {trust}", self.id, self.pin.label()))
                    .hint("pick a release that is signed under that root, or ask its publisher")
            })?;
        }
        Ok(())
    }

    /// Whether a marketplace's entry does more than describe the plugin.
    fn has_unsigned_parts(&self) -> Result<bool> {
        let Some(definition) = &self.listed.definition else { return Ok(false) };
        let fields = parse_object("definition", definition.as_bytes())?;
        Ok(fields.keys().any(|key| !["version", "description", "strict"].contains(&key.as_str())))
    }
}
