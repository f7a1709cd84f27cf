//! The registry packages that skills run.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use itertools::Itertools;

use super::{Digest, Error, Location, PackageName, Range, Result};

/// A registry whose packages skills run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ecosystem {
    Npm,
    Pypi,
}

/// A package that a skill's server or script runs: `npm:NAME@RANGE` or `pypi:NAME>=1`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PackageRequest {
    pub ecosystem: Ecosystem,
    pub name: PackageName,
    /// A Python package's extras, with their brackets.
    pub extras: String,
    pub range: Option<Range>,
}
checked_text!(PackageRequest, serde only);

impl PackageRequest {
    /// Reads a package as its own client spells it. Paths, URLs and options are errors.
    pub fn parse(ecosystem: Ecosystem, text: &str) -> Result<Self> {
        let text = text.trim();
        let starts_range = |c: char| match ecosystem {
            Ecosystem::Npm => c == '@',
            Ecosystem::Pypi => "@<>=!~ [".contains(c),
        };
        let end = text.char_indices().skip(1).find(|(_, c)| starts_range(*c));
        let (name, rest) = text.split_at(end.map_or(text.len(), |(at, _)| at));
        let is_extra = |c: char| c.is_ascii_alphanumeric() || "[],-_".contains(c);
        let (extras, rest) = match rest.split_inclusive(']').next() {
            Some(extras) if extras.starts_with('[') && extras.chars().all(is_extra) => {
                rest.split_at(extras.len())
            }
            _ => ("", rest),
        };
        let range = match (ecosystem, rest.trim().strip_prefix('@').map(str::trim)) {
            (_, Some("latest")) => String::new(),
            (Ecosystem::Npm, Some(range)) => range.to_owned(),
            (Ecosystem::Pypi, Some(version)) => format!("=={version}"),
            (_, None) => rest.trim().to_owned(),
        };
        // With no operator between them, `a 1.0` would be written back as the package `a1.0`.
        if range.starts_with(|c| ecosystem == Ecosystem::Pypi && !"<>=!~".contains(c)) {
            return Err(Error::new(format!(
                "the version of `{name}` needs an operator, like `==`"
            )));
        }
        let range = (!range.is_empty()).then(|| range.parse()).transpose()?;
        Ok(Self { ecosystem, name: name.parse()?, extras: extras.to_owned(), range })
    }

    /// As its own client spells it.
    pub fn spelled(&self) -> String {
        let Self { name, extras, .. } = self;
        match (self.ecosystem, &self.range) {
            (_, None) => format!("{name}{extras}"),
            (Ecosystem::Npm, Some(range)) => format!("{name}@{range}"),
            (Ecosystem::Pypi, Some(range)) => format!("{name}{extras}{range}"),
        }
    }

    /// The request for exactly `version` of this package.
    pub fn at(&self, version: &str) -> Result<Self> {
        let operator = if self.ecosystem == Ecosystem::Pypi { "==" } else { "" };
        Ok(Self { range: Some(format!("{operator}{version}").parse()?), ..self.clone() })
    }

    /// The one version that it admits, if it leaves no choice.
    pub fn exact_version(&self) -> Option<&str> {
        let range = self.range.as_ref()?.as_str();
        match self.ecosystem {
            Ecosystem::Npm => semver::Version::parse(range).is_ok().then_some(range),
            Ecosystem::Pypi => range.strip_prefix("==").filter(|rest| !rest.contains([',', '*'])),
        }
    }

    /// Python takes `-`, `_` and `.` for one letter, and ignores case.
    pub fn is_named(&self, name: &str) -> bool {
        let plain = |name: &str| name.to_lowercase().replace(['_', '.'], "-");
        match self.ecosystem {
            Ecosystem::Npm => self.name.as_str() == name,
            Ecosystem::Pypi => plain(self.name.as_str()) == plain(name),
        }
    }

    pub fn location(&self) -> Location {
        match self.ecosystem {
            Ecosystem::Npm => Location::Npm(self.name.clone()),
            Ecosystem::Pypi => Location::Pypi(self.name.clone()),
        }
    }
}

impl fmt::Display for PackageRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = if self.ecosystem == Ecosystem::Npm { "npm" } else { "pypi" };
        write!(f, "{prefix}:{}", self.spelled())
    }
}

impl FromStr for PackageRequest {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once(':') {
            Some(("npm", rest)) => Self::parse(Ecosystem::Npm, rest),
            Some(("pypi", rest)) => Self::parse(Ecosystem::Pypi, rest),
            _ => Err(Error::new(format!("`{text}` does not start with `npm:` or `pypi:`"))),
        }
    }
}

/// The packages that one server or script runs, and that are installed together.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PackageSet {
    pub ecosystem: Ecosystem,
    pub packages: BTreeSet<PackageRequest>,
    /// What `uvx --python` says.
    pub python: Option<String>,
}

/// The Python that a package's version is chosen for.
#[derive(Clone, Copy, Debug)]
pub enum Python<'a> {
    /// This machine's, which is the one that runs a skill's script.
    Local,
    /// `uvx` fetches a Python that suits the package, so this machine's has no say.
    Any,
    /// The one that `uvx --python` names, such as `3.11`.
    Version(&'a str),
}

impl PackageSet {
    pub fn by_ecosystem<'a>(packages: impl IntoIterator<Item = &'a PackageRequest>) -> Vec<Self> {
        let groups = packages.into_iter().cloned().into_group_map_by(|package| package.ecosystem);
        let set = |(ecosystem, packages): (_, Vec<_>)| Self {
            ecosystem,
            packages: packages.into_iter().collect(),
            python: None,
        };
        groups.into_iter().map(set).sorted().collect()
    }

    pub fn is_exact(&self) -> bool {
        self.packages.iter().all(|package| package.exact_version().is_some())
    }

    /// The Python that a server's packages will run under.
    pub fn python(&self) -> Python<'_> {
        let is_number = |version: &&str| {
            version.contains('.') && version.split('.').all(|part| part.parse::<u8>().is_ok())
        };
        let named = self.python.as_deref().map(|name| name.trim_start_matches("python"));
        named.filter(is_number).map_or(Python::Any, Python::Version)
    }
}

impl fmt::Display for PackageSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.packages.iter().map(|package| format!("`{package}`")).join(", ").fmt(f)
    }
}

/// How a host's entry names a package tree: by the start of its digest, or as `none` if the packages
/// could not be resolved. So an entry never starts a tree that came after it was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeMark(String);
checked_text!(TreeMark);

impl TreeMark {
    pub fn of(hash: Option<Digest>) -> Self {
        Self(hash.map_or("none".to_owned(), |hash| hash.hex()[..20].to_owned()))
    }
}

impl FromStr for TreeMark {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(Self(text.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packages_are_read_as_their_clients_spell_them() {
        let pinned = |text: &str| text.parse::<PackageRequest>()?.at("1.2.3").map(|p| p.spelled());
        assert_eq!(pinned("npm:@a/b@latest").unwrap(), "@a/b@1.2.3");
        assert_eq!(pinned("pypi:a[x,y] >=1, <2").unwrap(), "a[x,y]==1.2.3");
        assert_eq!(pinned("pypi:a@1.0").unwrap(), "a==1.2.3");
        for bad in
            ["npm:a@file:x", "pypi:a @ file:///x", "npm:./x", "pypi:-e x", "pypi:a 1.0", "npm:o/r"]
        {
            assert!(pinned(bad).is_err(), "{bad}");
        }
    }
}
