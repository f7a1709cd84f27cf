//! Packages, through the user's own clients, so that their mirrors and credentials apply.
//!
//! A release is a version and the digest of its file. The file is kept in the cache under that
//! digest, so that a locked package needs neither the network nor its client again.

mod cargo;
mod client;
mod npm;
pub mod npm_tree;
mod npmrc;
mod pin;
pub mod pip;
mod r;
pub mod uv;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use r::RSource;

pub use self::npmrc::NPMRC;
use super::archive::{Archive, Format, Root};
use super::download::{self, Download};
use super::{Query, Searches, Setting, Source};
use crate::model::{
    Ecosystem, Error, Location, PackageName, PackageRegistry, PackageRequest, Range, Release,
    Request, Result, Subdir, list, parse_version,
};
use crate::project::{Dependencies, Dependency};
use crate::skill::Search;
use crate::sys::memo::Memo;

#[derive(Clone, Copy)]
pub enum Registry {
    Npm,
    Pypi,
    Crates,
}

pub struct PackageSource {
    registry: Registry,
    name: PackageName,
    setting: Arc<Setting>,
    searches: Searches,
    /// What npm makes of each range.
    picks: Memo<Option<Range>, Result<String>>,
    releases: Memo<Option<Range>, Result<Release>>,
    in_project: OnceLock<Result<Dependency>>,
}

impl PackageSource {
    pub fn new(registry: Registry, name: &PackageName, setting: &Arc<Setting>) -> Self {
        Self {
            registry,
            name: name.clone(),
            setting: Arc::clone(setting),
            searches: Searches::new(&Location::Npm(name.clone())),
            picks: Memo::default(),
            releases: Memo::default(),
            in_project: OnceLock::new(),
        }
    }

    fn request(&self, ecosystem: Ecosystem, range: Option<Range>) -> PackageRequest {
        PackageRequest { ecosystem, name: self.name.clone(), extras: String::new(), range }
    }

    /// The release that `range` means. `known` is not downloaded again if it turns out to be that.
    fn resolve(&self, range: Option<&Range>, known: Option<&Release>) -> Result<Release> {
        if range.is_some_and(Range::is_project) {
            return self.as_in_project(known);
        }
        let (setting, mut range) = (&*self.setting, range.filter(|it| !it.is_any()).cloned());
        if let Registry::Npm = self.registry {
            let package = self.request(Ecosystem::Npm, range.clone());
            let pick = || npm::pick(setting, &package, client::Patience::Full);
            let version = self.picks.get(range, pick)?;
            let is_picked = |known: &&Release| known.version.as_ref() == Some(&version);
            if let Some(known) = known.filter(is_picked).filter(|it| self.kept(it).is_some()) {
                return Ok(known.clone());
            }
            range = Some(version.parse()?);
        }
        self.download(range, None)
    }

    /// The release that the project's own lockfile has.
    fn as_in_project(&self, known: Option<&Release>) -> Result<Release> {
        let registry = match self.registry {
            Registry::Npm => PackageRegistry::Npm,
            Registry::Pypi => PackageRegistry::Pypi,
            Registry::Crates => PackageRegistry::Crates,
        };
        let read = || Dependencies::read(&self.setting.root, registry)?.only(&self.name);
        let dependency = self.in_project.get_or_init(read).clone()?;
        let release = self.resolve(Some(&dependency.range()?), known)?;
        // The project may have it from a registry of its own, and a stranger's package have that name.
        // Its lockfile may leave out the wheels of platforms that it does not run on.
        let is_for_all = release.file.as_ref().is_none_or(|file| file.ends_with("-none-any.whl"));
        if is_for_all && !dependency.may_be_in(&self.file_of(&release)?)? {
            let version = dependency.version;
            return Err(Error::new(format!(
                "the project's lockfile has other bytes for {version}"
            ))
            .hint("have npm, pip or cargo use the registry that the project has it from"));
        }
        Ok(release)
    }

    /// Has the client put the package into the cache. `file` says which wheel.
    fn download(&self, range: Option<Range>, file: Option<&str>) -> Result<Release> {
        let setting = &*self.setting;
        let download = || {
            setting.require_network("the registry")?;
            match self.registry {
                Registry::Npm => {
                    npm::download(setting, &self.request(Ecosystem::Npm, range.clone()))
                }
                Registry::Pypi => {
                    pip::download(setting, &self.request(Ecosystem::Pypi, range.clone()), file)
                }
                Registry::Crates => cargo::download(setting, &self.name, range.as_ref()),
            }
        };
        if file.is_some() { download() } else { self.releases.get(range.clone(), download) }
    }

    fn kept(&self, release: &Release) -> Option<PathBuf> {
        download::kept(&self.setting.cache, release.digest?)
    }

    /// The file of exactly this release.
    fn file_of(&self, release: &Release) -> Result<PathBuf> {
        if let Some(path) = self.kept(release) {
            return Ok(path);
        }
        let version = release.version.as_deref().unwrap_or_default();
        let found = self.download(Some(version.parse()?), release.file.as_deref())?;
        if let Some((locked, found)) = release.digest.zip(found.digest).filter(|(a, b)| a != b) {
            return Err(Error::new(format!("version {version} does not match its digest"))
                .details([format!("locked  {locked}"), format!("found   {found}")])
                .hint(
                    "this registry has other bytes for it; if you trust it, run `skillpm update`",
                ));
        }
        self.kept(&found).ok_or_else(|| Error::new("the download vanished from the cache"))
    }
}

impl Source for PackageSource {
    fn browse(&self, request: &Request) -> Result<Release> {
        self.resolve(request.range(), None)
    }

    fn select(&self, query: &Query) -> Result<Release> {
        let known = query.locked.map(|entry| entry.pin.release());
        let picked = self.resolve(query.request.range(), known.as_ref());
        let version = picked.as_ref().map(|it| it.version.as_deref().unwrap_or_default());
        if let Some(entry) = query.locked
            && entry.request.selector == query.request.selector
            && outranks(&self.setting, &entry.pin.label(), version)
        {
            return Ok(entry.pin.release());
        }
        picked
    }

    fn newest(&self, query: &Query) -> Result<Option<Release>> {
        if query.request.follows_project() {
            return Ok(None);
        }
        newest_allowed(self.resolve(None, query.locked.map(|entry| entry.pin.release()).as_ref()))
    }

    fn search(&self, release: &Release, within: &Subdir) -> Result<Arc<Search>> {
        self.searches.get(format!("{:?} {:?}", release.version, release.digest), within, || {
            let (format, root) = match self.registry {
                Registry::Pypi => (Format::Zip, Root::Top),
                Registry::Npm | Registry::Crates => (Format::TarGz, Root::Wrapped),
            };
            Ok(Arc::new(Archive::open(&self.setting.cache, &self.file_of(release)?, format, root)?))
        })
    }
}

/// Copies a client's download into the cache.
fn keep(setting: &Setting, file: &Path, version: &str) -> Result<Release> {
    let download = Download::receive(&setting.cache, &mut fs_err::File::open(file)?)??;
    let (version, digest) = (version.parse::<Range>()?.to_string(), download.digest);
    download.keep(&setting.cache)?;
    Ok(Release { version: Some(version), digest: Some(digest), ..Release::default() })
}

/// Whether a pin stays in spite of what was picked. What is locked counts as old enough, so that
/// `min-age` never moves a pin backwards.
fn outranks(setting: &Setting, pinned: &str, picked: Result<&str, &Error>) -> bool {
    let is_older =
        |picked| parse_version(picked).zip(parse_version(pinned)).is_some_and(|(a, b)| a < b);
    setting.cutoff.is_some() && picked.map_or_else(Error::is_missing, is_older)
}

/// Where `min-age` allows no choice at all, there is nothing beyond a pin to move to.
fn newest_allowed(newest: Result<Release>) -> Result<Option<Release>> {
    match newest {
        Err(error) if error.notice().message.contains("`min-age`") => Ok(None),
        newest => newest.map(Some),
    }
}

fn no_version<'a>(package: impl Display, known: impl Iterator<Item = &'a str>) -> Error {
    Error::missing(format!("no version fits `{package}`"))
        .hint(format!("its versions are {}", list(known)))
}

fn other_bytes() -> Error {
    Error::new("the registry has other bytes for a locked version")
        .hint("if you trust this registry, take its bytes with `skillpm update`")
}

fn too_new(package: impl Display) -> Error {
    Error::missing(format!("no version of `{package}` is as old as `min-age` asks"))
        .hint("wait, or ask for an exact version")
}

fn undated(why: &str) -> Error {
    Error::new(format!("`min-age` cannot be enforced: {why}")).hint("ask for an exact version")
}
