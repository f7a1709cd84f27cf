//! What a project asks for, and the release of a source that answers it.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Digest, Error, GitUrl, LocalPath, ObjectId, PackageName, Range, RefName, RelPath, Result, Rev,
    Scheme, Subdir, WebUrl,
};

/// Where skills come from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Location {
    Git(GitUrl),
    Path(LocalPath),
    Url(WebUrl),
    Npm(PackageName),
    Pypi(PackageName),
    Crate(PackageName),
    R(PackageName),
}

impl Location {
    /// Whether a registry's own client reads this source's ranges.
    pub fn is_package(&self) -> bool {
        !matches!(self, Self::Git(_) | Self::Path(_) | Self::Url(_))
    }

    pub fn is_path(&self) -> bool {
        matches!(self, Self::Path(_))
    }

    pub fn has_credentials(&self) -> bool {
        matches!(self, Self::Git(url) if url.has_credentials())
            || matches!(self, Self::Url(url) if url.has_credentials())
    }

    /// The name that a skill at this source's root goes by.
    pub fn root_name(&self) -> &str {
        let text = match self {
            Self::Git(url) => return url.name(),
            Self::Path(path) => path.as_str(),
            Self::Url(url) => url.as_str().split(['?', '#']).next().unwrap_or_default(),
            Self::Npm(name) | Self::Pypi(name) | Self::Crate(name) | Self::R(name) => name.as_str(),
        };
        let last = text.rsplit('/').find(|part| !matches!(*part, "" | "SKILL.md"));
        let last = last.unwrap_or_default();
        let endings = [".md", ".zip", ".skill", ".tar.gz", ".tgz"];
        endings.iter().find_map(|ending| last.strip_suffix(ending)).unwrap_or(last)
    }
}

/// As `add` would take it.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Git(url) => f.write_str(url.github_slug().unwrap_or(url.as_str())),
            Self::Path(path) if path.as_str().starts_with(['.', '/', '~']) => write!(f, "{path}"),
            Self::Path(path) => write!(f, "./{path}"),
            Self::Url(url) => write!(f, "{url}"),
            Self::Npm(name) => write!(f, "npm:{name}"),
            Self::Pypi(name) => write!(f, "pypi:{name}"),
            Self::Crate(name) => write!(f, "crate:{name}"),
            Self::R(name) => write!(f, "r:{name}"),
        }
    }
}

/// Which release of a source is meant. With none, it is the default branch or the latest version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Selector {
    Version(Range),
    Tag(RefName),
    Branch(RefName),
    Rev(Rev),
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Version(range) => write!(f, "{range}"),
            Self::Tag(tag) => write!(f, "tag {tag}"),
            Self::Branch(branch) => write!(f, "branch {branch}"),
            Self::Rev(rev) => write!(f, "rev {rev}"),
        }
    }
}

/// What is asked of a source. The lock repeats it, to tell offline whether a pin still fits.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub struct Request {
    #[serde(flatten)]
    pub selector: Option<Selector>,
    /// Overrides where versions come from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub versions: Option<Scheme>,
    /// The folder that a search for the skill is narrowed to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within: Option<Subdir>,
    /// The skill's own folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subdir: Option<Subdir>,
    /// The skill's name in its source, when it is installed under another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skill: Option<String>,
}

impl Request {
    pub fn range(&self) -> Option<&Range> {
        match &self.selector {
            Some(Selector::Version(range)) => Some(range),
            _ => None,
        }
    }

    /// Whether it names one tag, branch or commit, and so leaves no choice of version.
    pub fn names_a_ref(&self) -> bool {
        self.selector.is_some() && self.range().is_none()
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// A checked entry of the manifest, with whatever it inherits from its named source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spec {
    pub location: Location,
    pub request: Request,
    pub patch: Option<RelPath>,
    pub editable: bool,
}

impl Spec {
    pub fn new(location: Location, request: Request) -> Self {
        Self { location, request, patch: None, editable: false }
    }
}

/// One state of a source, exact enough to fetch again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Release {
    /// The skill's label, or the package's version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Where `version` came from, when a range chose it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub versions: Option<Scheme>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<RefName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<ObjectId>,
    /// The name of the package's file, where one version has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The digest of the package's file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<Digest>,
}

impl Release {
    /// Its version, else its tag, else the start of its commit.
    pub fn label(&self) -> Option<String> {
        let tag = || self.tag.as_ref().map(RefName::to_string);
        self.version.clone().or_else(tag).or_else(|| self.commit.map(|commit| commit.short()))
    }
}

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
