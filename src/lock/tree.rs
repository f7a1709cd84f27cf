//! A package tree: the packages that run together, with all that they depend on.
//!
//! Each is a file under `skills.locks/`, in its ecosystem's own format. The lock has its digest.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::members::{self, Member};
use crate::model::pattern;
use crate::model::{
    CapabilityKind, Digest, Ecosystem, Error, Location, PackageRequest, PackageSet, Result,
    TreeMark,
};
use crate::project::Project;
use crate::requirements::Policy;

/// The folder under `.skillpm` in which trees wait.
pub const WAITING: &str = "trees";

/// The name of a tree's file. It stays the same while the versions in it move, so that git shows
/// their lines.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub struct TreeName(String);

impl TreeName {
    pub fn of(set: &PackageSet) -> Self {
        let first = set.packages.first().map_or("", |package| package.name.as_str());
        let word = first.trim_start_matches('@').to_lowercase().replace(['/', '.', '_'], "-");
        let digest = Digest::of(format!("{set} {}", set.python.as_deref().unwrap_or_default()));
        Self(match set.ecosystem {
            Ecosystem::Npm => format!("npm-{word:.60}-{:.8}.json", digest.hex()),
            Ecosystem::Pypi => format!("pypi-{word:.60}-{:.8}.txt", digest.hex()),
        })
    }

    pub fn ecosystem(&self) -> Ecosystem {
        if self.0.starts_with("npm") { Ecosystem::Npm } else { Ecosystem::Pypi }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for TreeName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        static NAME: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"^(npm-[a-z0-9-]+-[0-9a-f]{8}\.json|pypi-[a-z0-9-]+-[0-9a-f]{8}\.txt)$")
        });
        let name = NAME.is_match(text).then(|| Self(text.to_owned()));
        name.ok_or_else(|| Error::new(format!("`{text}` is not the name of a package tree")))
    }
}

impl TryFrom<String> for TreeName {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

/// The packages that one server or script runs, with all that they depend on.
#[derive(Clone, Debug, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Tree")]
pub struct LockedTree {
    /// Its file, under `skills.locks/`.
    pub name: TreeName,
    /// The packages that it was resolved for.
    pub packages: BTreeSet<PackageRequest>,
    /// The digest of the file. Absent if the packages could not be resolved, which makes the lock stale.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<Digest>,
    #[serde(skip)]
    content: Content,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
enum Content {
    #[default]
    Missing,
    Edited,
    Whole(Arc<str>),
}

/// The digest speaks for the content, whether or not that has been read.
impl PartialEq for LockedTree {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.packages, self.hash) == (&other.name, &other.packages, other.hash)
    }
}

impl LockedTree {
    /// The tree of packages that could not be resolved.
    pub fn unresolved(name: TreeName, packages: BTreeSet<PackageRequest>) -> Self {
        Self { name, packages, hash: None, content: Content::Missing }
    }

    /// The tree in the `text` that a client wrote for `packages`.
    pub fn new(name: TreeName, packages: BTreeSet<PackageRequest>, text: &str) -> Result<Self> {
        let text = members::in_one_layout(name.ecosystem(), text);
        let hash = Some(Digest::of(&text));
        let tree = Self { name, packages, hash, content: Content::Whole(text.into()) };
        tree.members()?;
        Ok(tree)
    }

    /// Where its text waits while the lock is being written.
    pub fn waiting_place(&self, project: &Project) -> Result<PathBuf> {
        project.state(Path::new(WAITING).join(self.mark().as_str()))
    }

    /// Takes in the text of its file.
    pub fn read(&mut self, text: Option<&str>) {
        let Some(text) = text else { return };
        let text = members::in_one_layout(self.name.ecosystem(), text);
        let is_as_locked = self.hash == Some(Digest::of(&text));
        self.content = if is_as_locked { Content::Whole(text.into()) } else { Content::Edited };
    }

    /// Whether its file has been read, and has its digest.
    pub fn is_whole(&self) -> bool {
        matches!(self.content, Content::Whole(_))
    }

    /// Whether `text` is that of its file.
    pub fn is_in(&self, text: &str) -> bool {
        self.hash == Some(Digest::of(members::in_one_layout(self.name.ecosystem(), text)))
    }

    pub fn text(&self) -> Result<&str> {
        let fault = match &self.content {
            Content::Whole(text) => return Ok(text),
            _ if self.hash.is_none() => {
                let packages = crate::model::list(&self.packages);
                return Err(Error::new(format!("what {packages} depends on is not locked"))
                    .hint("run `skillpm sync`, which says why if it cannot lock that"));
            }
            Content::Missing => "is missing",
            Content::Edited => "does not match its digest in the lock",
        };
        Err(Error::new(format!("the package tree `{}` {fault}", self.name.0))
            .hint("restore `skills.locks/` from git, or resolve it afresh with `skillpm update`"))
    }

    /// Every package in it, sorted.
    pub fn members(&self) -> Result<Vec<Member>> {
        members::read(self.name.ecosystem(), self.text()?, &self.packages)
    }

    /// Fails if the policy denies a package in it. `allow` covers what is asked for by name, and
    /// any address that a package is fetched from.
    pub fn enforce(&self, policy: &Policy) -> Result<()> {
        let mut reasons = Vec::new();
        for member in self.members()? {
            let package = member.request(self.name.ecosystem());
            reasons.extend(policy.denial_of(&package.location()));
            let address = member.url.map(|url| policy.admit(&Location::Url(url)));
            reasons.extend(address.and_then(Result::err).map(|why| why.into_notice().message));
            let hashes = member.hashes.iter().flat_map(|hash| hash.parse());
            let keys = hashes.filter_map(|hash| policy.key_against_hash(hash));
            reasons.extend(keys.map(|key| format!("{key} rules out a file of `{package}`")));
            let key = policy.key_against_capability(CapabilityKind::InstallScript);
            let key = key.filter(|_| member.has_install_script);
            reasons.extend(
                key.map(|key| format!("{key} rules out the install script of `{package}`")),
            );
        }
        if reasons.is_empty() {
            return Ok(());
        }
        let packages = crate::model::list(&self.packages);
        Err(Error::new(format!("the policy denies what {packages} depends on"))
            .details(reasons)
            .hint("use a version that does without it, or take out what runs that package"))
    }

    /// Whether it serves only the platform that it was resolved on.
    pub fn is_for_one_platform(&self) -> bool {
        self.text().is_ok_and(|text| text.starts_with(members::FOR_ONE_PLATFORM))
    }

    /// What a host's entry names it by.
    pub fn mark(&self) -> TreeMark {
        TreeMark::of(self.hash)
    }
}
