//! The entries of the lock. Fields are written in the order they are declared.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::manifest::{Manifest, NamedSource};
use crate::model::{
    Capabilities, Digest, Entry, Error, Location, ObjectId, PackageRequest, RelPath, Release,
    Request, Result, SkillName, Subdir,
};
use crate::sys::fs;

/// One pinned skill.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Skill")]
pub struct Locked {
    pub name: SkillName,
    #[serde(flatten)]
    pub location: Location,
    /// The skill's folder in its source, unless that is the root.
    #[serde(default, skip_serializing_if = "Subdir::is_root")]
    pub subdir: Subdir,
    #[serde(flatten)]
    pub release: Release,
    /// The git id of `subdir`. Absent when a link reaches out of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tree: Option<ObjectId>,
    /// The hash of the source's files. Absent for an editable skill.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<Digest>,
    /// What an installed copy is compared with, where that differs from `hash`: after the patch
    /// and the rename, with CRLF read as LF, and without litter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub installed_hash: Option<Digest>,
    /// The digest of the patch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<Digest>,
    /// What the manifest asked for.
    #[serde(default, skip_serializing_if = "Request::is_empty")]
    pub request: Request,
    /// The source whose `include` declares it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub included_by: Option<SkillName>,
    /// The skills that it needs, by the names it calls them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub requires: BTreeMap<String, Entry>,
    /// Those of `requires` that were found nowhere.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unmet: BTreeSet<String>,
    /// The files that the source marks executable.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub executables: BTreeSet<RelPath>,
    #[serde(default, skip_serializing_if = "Capabilities::is_empty")]
    pub capabilities: Capabilities,
}

impl Locked {
    /// An entry that says only where a skill is.
    pub fn at(name: SkillName, location: Location, release: Release, subdir: Subdir) -> Self {
        Self {
            name,
            location,
            subdir,
            release,
            tree: None,
            hash: None,
            installed_hash: None,
            patch: None,
            request: Request::default(),
            included_by: None,
            requires: BTreeMap::new(),
            unmet: BTreeSet::new(),
            executables: BTreeSet::new(),
            capabilities: Capabilities::default(),
        }
    }

    /// Only what it takes to fetch the same source files again.
    pub fn pin(&self) -> Self {
        let Self { name, location, release, subdir, .. } = self;
        let bare = Self::at(name.clone(), location.clone(), release.clone(), subdir.clone());
        Self { tree: self.tree, hash: self.hash, ..bare }
    }

    pub(super) fn check(&self) -> Result<()> {
        let lacking = match &self.location {
            Location::Path(_) => None,
            _ if self.hash.is_none() => Some("hash"),
            Location::Git(_) if self.release.commit.is_none() => Some("commit"),
            location if location.is_package() && self.release.version.is_none() => Some("version"),
            _ => None,
        };
        lacking.map_or(Ok(()), |key| Err(Error::new(format!("`{key}` is missing"))))
    }

    pub fn is_editable(&self) -> bool {
        self.hash.is_none()
    }

    /// The hash that an installed copy's listing must have.
    pub fn identity(&self) -> Option<Digest> {
        self.installed_hash.or(self.hash)
    }

    /// What to call this pin: its version, tag or commit, or failing those its hash.
    pub fn label(&self) -> String {
        let hash = || self.hash.map(|hash| hash.short());
        self.release.label().or_else(hash).unwrap_or_else(|| "editable".to_owned())
    }

    /// Labels for this pin and its successor that differ, even if the version stayed.
    pub fn labels_with(&self, new: &Self) -> (String, String) {
        let (old_label, new_label) = (self.label(), new.label());
        if old_label == new_label && self.hash == new.hash && self.patch != new.patch {
            let label = |entry: &Self| match entry.patch {
                Some(patch) => format!("{old_label} (patch {})", patch.short()),
                None => old_label.clone(),
            };
            return (label(self), label(new));
        }
        let same_commit = self.release.commit == new.release.commit;
        let exact = |entry: &Self| match entry.release.commit.filter(|_| !same_commit) {
            Some(commit) => commit.short(),
            None => entry.identity().map(|hash| hash.short()).unwrap_or_default(),
        };
        if old_label != new_label || exact(self) == exact(new) {
            return (old_label, new_label);
        }
        (format!("{old_label} ({})", exact(self)), format!("{new_label} ({})", exact(new)))
    }

    /// Whether both pins give the same source files, from the same folder.
    pub fn has_same_files(&self, other: &Self) -> bool {
        self.location == other.location
            && self.subdir == other.subdir
            && self.hash == other.hash
            && self.executables == other.executables
    }

    /// Each requirement's key, the name that it was given as, and what it asks for.
    pub fn needs(&self) -> impl Iterator<Item = (SkillName, &str, &Entry)> {
        self.requires.iter().filter_map(|(reference, entry)| {
            let name = SkillName::for_reference(reference).filter(|name| *name != self.name)?;
            Some((name, reference.as_str(), entry))
        })
    }

    /// The packages that its script runs, and those of its servers that the manifest leaves it.
    pub fn packages(&self, manifest: &Manifest) -> Vec<PackageRequest> {
        let servers = self.capabilities.mcp.iter();
        let own = servers.filter(|(name, _)| !manifest.servers.contains_key(*name));
        let scripts = self.capabilities.packages.iter().cloned();
        own.flat_map(|(_, server)| server.requests()).chain(scripts).collect()
    }

    /// Where a local path's skill really is.
    pub fn local_folder(&self, root: &Path) -> Result<Option<PathBuf>> {
        let Location::Path(path) = &self.location else { return Ok(None) };
        Ok(Some(fs::real_path(&path.under(root).join(self.subdir.as_path()))?))
    }

    /// Where a sibling called `name` would be. For a skill given by its own path, that is next door.
    pub fn sibling_location(&self, name: &SkillName) -> Location {
        match &self.location {
            Location::Path(path) if self.subdir.is_root() => {
                let beside = match path.as_str().rsplit_once('/') {
                    Some((parent, last)) if last != ".." => format!("{parent}/{name}"),
                    _ if matches!(path.as_str(), "." | "..") || path.as_str().ends_with("/..") => {
                        format!("{path}/../{name}")
                    }
                    _ => name.to_string(),
                };
                beside.parse().map_or_else(|_| self.location.clone(), Location::Path)
            }
            other => other.clone(),
        }
    }
}

/// A named source as it was when its `include` was expanded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Source")]
pub struct Expansion {
    pub name: SkillName,
    #[serde(flatten)]
    pub location: Location,
    #[serde(default, skip_serializing_if = "Request::is_empty")]
    pub request: Request,
    pub include: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub exclude: BTreeSet<String>,
    /// Pins last moved without every new match being taken, so their commit may hold more.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
}

impl Expansion {
    pub fn of(name: &SkillName, source: &NamedSource) -> Self {
        let patterns = |globs: &[globset::GlobMatcher]| {
            globs.iter().map(|glob| glob.glob().glob().to_owned()).collect()
        };
        Self {
            name: name.clone(),
            location: source.spec.location.clone(),
            request: source.spec.request.clone(),
            include: patterns(&source.include),
            exclude: patterns(&source.exclude),
            partial: false,
        }
    }

    /// Whether every skill that `new` declares was declared by this too.
    pub fn covers(&self, new: &Self) -> bool {
        self.location == new.location
            && self.request == new.request
            && self.include.is_superset(&new.include)
            && self.exclude.is_subset(&new.exclude)
    }
}
