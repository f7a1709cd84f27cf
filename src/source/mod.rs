//! Where skills come from: git, paths, URLs and packages behind one trait, over the cache.

mod archive;
mod bundle;
mod cache;
mod download;
mod environment;
mod git;
mod outline;
mod package;
mod path;
mod query;
mod retry;
mod sources;
mod url;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

pub use cache::{Cache, Swept};
pub use environment::{Built, Environment, installer};
pub use package::pip::FOR_EVERY_PLATFORM;
pub use query::{Query, Role};
pub use sources::{Loaded, Sources};
pub use url::http;

use self::package::{PackageSource, RSource, Registry};
use crate::model::{Error, Location, Pin, Progress, Release, Request, Result, Selector, Subdir};
use crate::requirements::Policy;
use crate::skill::{Search, Tree};
use crate::sys::memo::Memo;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Network {
    #[default]
    Online,
    Offline,
}

/// The files in a project's root that a package client takes settings from. Such a file can name a
/// registry, and a variable to send there. The clients run elsewhere, so they see no others.
pub const CLIENT_FILES: [&str; 1] = [package::NPMRC];

/// Whether the project's [`CLIENT_FILES`] count. The user's own settings always do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ClientFiles {
    #[default]
    Read,
    /// For a run that nobody asked for, in which a checkout may just have brought them.
    LeftOut,
}

/// What every source works within.
pub struct Setting {
    /// The project's root, which relative paths start from.
    pub root: PathBuf,
    pub cache: Cache,
    pub network: Network,
    pub client_files: ClientFiles,
    /// Under `min-age`: the latest time, in Unix seconds, that a release may date from.
    pub cutoff: Option<i64>,
    pub progress: Arc<dyn Progress>,
    policy: Policy,
    git: git::Shared,
    pip_settings: OnceLock<BTreeMap<String, String>>,
}

impl Setting {
    /// Called before each use of the network.
    pub fn require_network(&self, location: impl std::fmt::Display) -> Result<()> {
        match self.network {
            Network::Online => Ok(()),
            Network::Offline => Err(Error::new(format!("{location} cannot be reached offline"))
                .hint("run without `--offline`")),
        }
    }
}

/// One repository, folder, download or package. It asks its server for each thing at most once.
///
/// "There is no such skill, ref or version" is [`Error::missing`]; any other error means that the
/// source could not be asked.
pub trait Source: Send + Sync {
    /// The release that `request` means for the source as a whole.
    fn browse(&self, request: &Request) -> Result<Release>;

    /// The skills in a release.
    fn search(&self, release: &Release, within: &Subdir) -> Result<Arc<Search>>;

    /// Says that these are about to be selected and read, so that it can fetch for all at once.
    fn prepare(&self, _queries: &[Query]) {}

    /// The release that a query means for its skill.
    fn select(&self, query: &Query) -> Result<Release> {
        self.browse(query.request)
    }

    /// The skill's newest version, whatever the query's range or pin, if it has versions.
    fn newest(&self, query: &Query) -> Result<Option<Release>> {
        let release = self.browse(&Request { selector: None, ..query.request.clone() })?;
        Ok(Some(release).filter(|release| release.version.is_some()))
    }

    /// Every version that the solver may fall back on, newest first.
    fn versions(&self, _query: &Query) -> Result<Vec<Release>> {
        Ok(Vec::new())
    }

    /// Says that these are about to be restored.
    fn prepare_restore(&self, _pins: &[&Pin]) {}

    /// A tree that holds a locked skill, and its folder there. The source proves that this is the
    /// place that the pin names, and the caller checks the hash.
    fn restore(&self, pin: &Pin) -> Result<(Arc<dyn Tree>, Subdir)> {
        let search = self.search(&pin.release(), &Subdir::default())?;
        Ok((Arc::clone(&search.tree), pin.subdir().clone()))
    }

    /// When a release was made, in Unix seconds, if that can be known.
    fn date(&self, _release: &Release) -> Result<Option<i64>> {
        Ok(None)
    }

    /// The releases that led up to this one, newest first and starting with it.
    fn history(&self, release: &Release) -> Result<Vec<Release>> {
        Ok(vec![release.clone()])
    }

    /// Every folder that has held a skill up to this release, with each `name` that it has had.
    fn past_skills(&self, _release: &Release) -> Result<Vec<(Subdir, Option<String>)>> {
        Ok(Vec::new())
    }

    /// Whether `new` follows on from `old`, rather than replacing it.
    fn follows(&self, _old: &Release, _new: &Release) -> Result<bool> {
        Ok(true)
    }

    /// Whether some branch or tag leads to a release. A forge also serves the commits of forks.
    fn is_published(&self, _release: &Release) -> Result<bool> {
        Ok(true)
    }

    /// Its branches and tags.
    fn ref_names(&self) -> Result<Vec<Selector>> {
        Ok(Vec::new())
    }
}

/// A source's searches, so that each release is opened and walked once.
pub struct Searches {
    root_name: String,
    trees: Memo<String, Result<Arc<dyn Tree>>>,
    searches: Memo<(String, Subdir), Arc<Search>>,
}

impl Searches {
    pub fn new(location: &Location) -> Self {
        let root_name = location.root_name().to_owned();
        Self { root_name, trees: Memo::default(), searches: Memo::default() }
    }

    /// `release` is any text that tells one release of the source from another.
    pub fn get(
        &self,
        release: String,
        within: &Subdir,
        open: impl FnOnce() -> Result<Arc<dyn Tree>>,
    ) -> Result<Arc<Search>> {
        let tree = self.trees.get(release.clone(), open)?;
        let search = || Arc::new(Search::new(tree, &self.root_name, within.clone()));
        Ok(self.searches.get((release, within.clone()), search))
    }
}

/// Opening a source does no work; that waits until something is asked of it.
fn open(location: &Location, setting: &Arc<Setting>) -> Result<Arc<dyn Source>> {
    // A server may say something else tomorrow.
    if !location.is_path() {
        crate::sys::inputs::give_up();
    }
    Ok(match location {
        Location::Git(url) => Arc::new(git::GitSource::new(url, setting)),
        Location::Path(path) => Arc::new(path::PathSource::new(path, setting)),
        Location::Url(url) => Arc::new(url::UrlSource::new(url, setting)?),
        Location::Npm(name) => Arc::new(PackageSource::new(Registry::Npm, name, setting)),
        Location::Pypi(name) => Arc::new(PackageSource::new(Registry::Pypi, name, setting)),
        Location::Crate(name) => Arc::new(PackageSource::new(Registry::Crates, name, setting)),
        Location::R(name) => Arc::new(RSource::new(name, setting)),
    })
}
