//! A pin: all that it takes to fetch the same files again, and to know them when they come.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Digest, Error, External, GitUrl, LocalPath, Location, ObjectId, PackageName, RefName, Release,
    Result, Scheme, Subdir, WebUrl,
};
use crate::sys::fs;

/// In each, `subdir` is the folder within the source, and `hash` is that of its files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "RawPin", into = "RawPin")]
pub enum Pin {
    Git {
        url: GitUrl,
        subdir: Subdir,
        version: Option<String>,
        /// Where `version` came from, when a range chose it.
        versions: Option<Scheme>,
        tag: Option<RefName>,
        commit: ObjectId,
        /// The git id of `subdir`, unless a link reaches out of it.
        tree: Option<ObjectId>,
        external: External,
        hash: Digest,
    },
    Package {
        registry: PackageRegistry,
        name: PackageName,
        subdir: Subdir,
        version: String,
        file: Option<String>,
        digest: Option<Digest>,
        hash: Digest,
    },
    Url {
        url: WebUrl,
        subdir: Subdir,
        version: Option<String>,
        hash: Digest,
    },
    /// An editable skill has no hash.
    Path {
        path: LocalPath,
        subdir: Subdir,
        version: Option<String>,
        hash: Option<Digest>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumIter)]
pub enum PackageRegistry {
    Npm,
    Pypi,
    Crates,
    R,
}

impl PackageRegistry {
    /// The registry and the package, if `location` is one.
    pub fn of(location: &Location) -> Option<(Self, &PackageName)> {
        match location {
            Location::Npm(name) => Some((Self::Npm, name)),
            Location::Pypi(name) => Some((Self::Pypi, name)),
            Location::Crate(name) => Some((Self::Crates, name)),
            Location::R(name) => Some((Self::R, name)),
            Location::Git(_) | Location::Path(_) | Location::Url(_) => None,
        }
    }

    pub fn location(self, name: PackageName) -> Location {
        match self {
            Self::Npm => Location::Npm(name),
            Self::Pypi => Location::Pypi(name),
            Self::Crates => Location::Crate(name),
            Self::R => Location::R(name),
        }
    }
}

/// The keys of a pin as they are written, in that order.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct RawPin {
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
    #[serde(flatten)]
    pub external: External,
    /// The hash of the source's files. Absent for an editable skill.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<Digest>,
}

impl TryFrom<RawPin> for Pin {
    type Error = Error;

    fn try_from(raw: RawPin) -> Result<Self> {
        let RawPin { location, subdir, release, tree, external, hash } = raw;
        let Release { version, versions, tag, commit, file, digest } = release;
        let (registry, name) = match location {
            Location::Path(path) => return Ok(Self::Path { path, subdir, version, hash }),
            Location::Url(url) => {
                return Ok(Self::Url { url, subdir, version, hash: required("hash", hash)? });
            }
            Location::Git(url) => {
                let (hash, commit) = (required("hash", hash)?, required("commit", commit)?);
                return Ok(Self::Git {
                    url,
                    subdir,
                    version,
                    versions,
                    tag,
                    commit,
                    tree,
                    external,
                    hash,
                });
            }
            Location::Npm(name) => (PackageRegistry::Npm, name),
            Location::Pypi(name) => (PackageRegistry::Pypi, name),
            Location::Crate(name) => (PackageRegistry::Crates, name),
            Location::R(name) => (PackageRegistry::R, name),
        };
        let (hash, version) = (required("hash", hash)?, required("version", version)?);
        Ok(Self::Package { registry, name, subdir, version, file, digest, hash })
    }
}

fn required<T>(key: &str, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| Error::new(format!("`{key}` is missing")))
}

impl From<Pin> for RawPin {
    fn from(pin: Pin) -> Self {
        let (location, subdir) = (pin.location(), pin.subdir().clone());
        Self {
            location,
            subdir,
            release: pin.release(),
            tree: pin.tree(),
            external: pin.external().clone(),
            hash: pin.hash(),
        }
    }
}

impl Pin {
    /// The same files, as another release of their source has them.
    pub fn at(&self, release: Release) -> Result<Self> {
        RawPin { release, ..self.clone().into() }.try_into()
    }

    pub fn location(&self) -> Location {
        match self {
            Self::Git { url, .. } => Location::Git(url.clone()),
            Self::Url { url, .. } => Location::Url(url.clone()),
            Self::Path { path, .. } => Location::Path(path.clone()),
            Self::Package { registry, name, .. } => registry.location(name.clone()),
        }
    }

    pub fn release(&self) -> Release {
        let labelled = Release { version: self.version().map(str::to_owned), ..Release::default() };
        match self {
            Self::Git { versions, tag, commit, .. } => {
                Release { versions: *versions, tag: tag.clone(), commit: Some(*commit), ..labelled }
            }
            Self::Package { file, digest, .. } => {
                Release { file: file.clone(), digest: *digest, ..labelled }
            }
            Self::Url { .. } | Self::Path { .. } => labelled,
        }
    }

    pub fn subdir(&self) -> &Subdir {
        let (Self::Git { subdir, .. }
        | Self::Package { subdir, .. }
        | Self::Url { subdir, .. }
        | Self::Path { subdir, .. }) = self;
        subdir
    }

    pub fn version(&self) -> Option<&str> {
        match self {
            Self::Package { version, .. } => Some(version),
            Self::Git { version, .. } | Self::Url { version, .. } | Self::Path { version, .. } => {
                version.as_deref()
            }
        }
    }

    pub fn hash(&self) -> Option<Digest> {
        match self {
            Self::Git { hash, .. } | Self::Package { hash, .. } | Self::Url { hash, .. } => {
                Some(*hash)
            }
            Self::Path { hash, .. } => *hash,
        }
    }

    pub fn commit(&self) -> Option<ObjectId> {
        if let Self::Git { commit, .. } = self { Some(*commit) } else { None }
    }

    pub fn tree(&self) -> Option<ObjectId> {
        if let Self::Git { tree, .. } = self { *tree } else { None }
    }

    pub fn external(&self) -> &External {
        if let Self::Git { external, .. } = self { external } else { External::none() }
    }

    /// Everywhere that its files come from: its source, and then its submodules.
    pub fn locations(&self) -> Vec<Location> {
        let submodules = self.external().submodules.iter().map(|it| Location::Git(it.git.clone()));
        [self.location()].into_iter().chain(submodules).collect()
    }

    pub fn is_path(&self) -> bool {
        matches!(self, Self::Path { .. })
    }

    /// What to call it: its version, tag or commit, or failing those its hash.
    pub fn label(&self) -> String {
        let hash = || self.hash().map(|hash| hash.short());
        self.release().label().or_else(hash).unwrap_or_else(|| "editable".to_owned())
    }

    /// Where a local path's files really are, for a project in `root`.
    pub fn local_folder(&self, root: &Path) -> Result<Option<PathBuf>> {
        let Self::Path { path, subdir, .. } = self else { return Ok(None) };
        Ok(Some(fs::real_path(&path.under(root).join(subdir.as_path()))?))
    }
}
