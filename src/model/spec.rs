//! What a project asks for, and the release of a source that answers it.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Digest, FileGlob, GitUrl, Kind, LocalPath, ObjectId, Omission, PackageName, PathGlob,
    Placement, Range, RefName, RelPath, Rev, Scheme, Skip, Subdir, WebUrl,
};

/// How the name of a skill's archive ends.
pub const ARCHIVE_ENDINGS: [&str; 4] = [".zip", ".skill", ".tar.gz", ".tgz"];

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
        let mut endings = [".md", ".mdc"].iter().chain(&ARCHIVE_ENDINGS);
        endings.find_map(|ending| last.strip_suffix(ending)).unwrap_or(last)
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
    /// The parts of a plugin that are left out.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub without: BTreeSet<Omission>,
    /// The globs over a plugin's files that are installed though they would be left out.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub keep: BTreeSet<PathGlob>,
    /// The files that a rule is for, in place of those that it names itself.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<FileGlob>,
    /// The versions and commits that are never picked.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub skip: BTreeSet<Skip>,
}

impl Request {
    /// Whether it says `version = "project"`.
    pub fn follows_project(&self) -> bool {
        self.range().is_some_and(Range::is_project)
    }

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

    /// Whether both take the same files of a plugin.
    pub fn takes_the_same(&self, other: &Self) -> bool {
        self.without == other.without && self.keep == other.keep
    }

    pub fn skips(&self, release: &Release) -> bool {
        self.skip.iter().any(|skip| skip.names(release.version.as_deref(), release.commit))
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// A checked entry of the manifest, with whatever it inherits from its named source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spec {
    pub kind: Kind,
    pub location: Location,
    pub request: Request,
    pub patch: Option<RelPath>,
    pub trust: Option<LocalPath>,
    pub editable: bool,
    pub placement: Placement,
}

impl Spec {
    pub fn new(location: Location, request: Request) -> Self {
        Self {
            kind: Kind::Skill,
            location,
            request,
            patch: None,
            trust: None,
            editable: false,
            placement: Placement::default(),
        }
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
    /// Whether `version` is what the skill calls itself, and not the name of a tag.
    pub fn has_own_label(&self) -> bool {
        matches!(self.versions, None | Some(Scheme::Frontmatter))
    }

    /// Its version, else its tag, else the start of its commit.
    pub fn label(&self) -> Option<String> {
        let tag = || self.tag.as_ref().map(RefName::to_string);
        self.version.clone().or_else(tag).or_else(|| self.commit.map(|commit| commit.short()))
    }
}

/// What a marketplace says of a plugin, as far as the plugin's own files do not show it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Listed {
    /// The marketplace that it was asked of, if its files are somewhere else.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub marketplace: Option<Location>,
    /// The parts that the marketplace's entry gives it, as JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<String>,
}
