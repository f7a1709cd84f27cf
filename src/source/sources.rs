//! All the sources of one command: each opened once, admitted by the policy, and behind the cache.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use rayon::prelude::*;

use super::outline::{outline, outline_to_pin};
use super::{Cache, ClientFiles, Network, Query, Setting, Source, bundle};
use crate::lock::Locked;
use crate::model::{
    Digest, Error, External, Id, Kind, Listed, Location, Notice, ObjectId, PackageRequest,
    PackageSet, Pin, Progress, RawPin, Release, Request, Result, Selector, Subdir,
};
use crate::plugin;
use crate::project::Project;
use crate::requirements::Requirements;
use crate::skill::marketplace::Place;
use crate::skill::{Files, Outline, Search, Tree};
use crate::sys::memo::Memo;
use crate::sys::parallel;

pub struct Sources {
    pub setting: Arc<Setting>,
    /// The manifest's spelling of each location, which may have credentials that the lock's lacks.
    spellings: Vec<Location>,
    opened: Memo<Location, Result<Arc<dyn Source>>>,
    /// Files that this command has read and hashed already.
    seen: Memo<FilesKey, Files>,
    pub(super) package_versions: Memo<PackageRequest, Result<String>>,
    pub(super) package_trees: Memo<PackageSet, Result<String>>,
}

/// A skill as its source has it.
pub struct Loaded {
    pub pin: Pin,
    pub listed: Listed,
    pub files: Files,
    /// What could not be installed as the source meant it.
    pub warnings: Vec<String>,
    /// Why these files may not be pinned. A lock that has them already stays valid.
    pub objection: Option<Error>,
}

impl Loaded {
    /// Files that are locked already.
    pub fn as_locked(old: &Locked, release: Release, files: Files) -> Result<Self> {
        Ok(Self {
            pin: old.pin.at(release)?,
            listed: old.listed.clone(),
            files,
            warnings: Vec::new(),
            objection: None,
        })
    }
}

impl Sources {
    pub fn new(
        project: &Project,
        requirements: &Requirements,
        network: Network,
        client_files: ClientFiles,
        progress: Arc<dyn Progress>,
    ) -> Result<Self> {
        let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let cutoff = requirements
            .policy
            .min_age()
            .map(|age| since_epoch.saturating_sub(age).as_secs() as i64);
        let (root, cache) = (project.root.clone(), Cache::locate()?);
        let spellings = requirements.locations().filter(|location| location.has_credentials());
        Ok(Self {
            setting: Arc::new(Setting {
                root,
                cache,
                network,
                client_files,
                cutoff,
                progress,
                policy: requirements.policy.clone(),
                git: Default::default(),
                pip_settings: Default::default(),
            }),
            spellings: spellings.cloned().collect(),
            opened: Memo::default(),
            seen: Memo::default(),
            package_versions: Memo::default(),
            package_trees: Memo::default(),
        })
    }

    /// The same sources over an empty cache, which goes with the folder, and with no `min-age`:
    /// whatever they say, a server has just said.
    pub fn afresh(&self) -> Result<(Self, tempfile::TempDir)> {
        let Setting { root, cache, network, client_files, progress, policy, .. } = &*self.setting;
        let (cache, scratch) = cache.nested()?;
        let setting = Setting {
            root: root.clone(),
            cache,
            network: *network,
            client_files: *client_files,
            cutoff: None,
            progress: Arc::clone(progress),
            policy: policy.clone(),
            git: Default::default(),
            pip_settings: Default::default(),
        };
        let sources = Self {
            setting: Arc::new(setting),
            spellings: self.spellings.clone(),
            opened: Memo::default(),
            seen: Memo::default(),
            package_versions: Memo::default(),
            package_trees: Memo::default(),
        };
        Ok((sources, scratch))
    }

    pub fn warn(&self, warning: Notice) {
        self.setting.progress.warn(warning);
    }

    pub fn get(&self, location: &Location) -> Result<Arc<dyn Source>> {
        self.opened.get(location.clone(), || {
            self.setting.policy.admit(location)?;
            let spelled = self.spellings.iter().find(|spelled| *spelled == location);
            super::open(spelled.unwrap_or(location), &self.setting)
        })
    }

    /// Reads the skill that `query` asks for, in the release that it selects today.
    pub fn load_selected(&self, location: &Location, query: &Query) -> Result<Loaded> {
        let release = self.get(location)?.select(query);
        let loaded = release.and_then(|release| self.load(location, release, query));
        loaded.map_err(|why| why.context(location))
    }

    /// Finds and reads the skill that `query` asks for in one release.
    pub fn load(&self, location: &Location, release: Release, query: &Query) -> Result<Loaded> {
        let source = self.get(location)?;
        let search = source.search(&release, &query.within())?;
        if query.kind != Kind::Plugin {
            return self.load_folder(location, release, &search, query.locate(&search)?, query);
        }
        let plugin = query.plugin(&search)?;
        let successor = search.marketplace()?.renamed(query.name);
        let is_renamed = successor.is_some_and(|listing| listing.name == plugin.listing.name);
        let (location, release, search, folder, marketplace) = match plugin.listing.place.clone()? {
            Place::Here(folder) => (location.clone(), release, search, folder, None),
            Place::Elsewhere(other, request) => {
                let follow = self
                    .follow(&other, request, query)
                    .map_err(|why| why.context(format!("its entry points to {other}")));
                let (release, search, folder) = follow?;
                (other, release, search, folder, Some(location.clone()))
            }
        };
        let listed = Listed { marketplace, definition: plugin.definition(&*search.tree, &folder)? };
        let mut loaded = self.load_folder(&location, release, &search, folder, query)?;
        let news = || format!("its marketplace now calls it `{}`", plugin.listing.name);
        loaded.warnings.extend(is_renamed.then(news));
        Ok(Loaded { listed, ..loaded })
    }

    /// The release and the folder that a marketplace's entry points to.
    fn follow(
        &self,
        location: &Location,
        mut request: Request,
        query: &Query,
    ) -> Result<(Release, Arc<Search>, Subdir)> {
        let source = self.get(location)?;
        if let Some(Selector::Branch(name)) = &request.selector
            && source.ref_names()?.contains(&Selector::Tag(name.clone()))
        {
            request.selector = Some(Selector::Tag(name.clone()));
        }
        let locked = query.locked.filter(|old| old.pin.location() == *location);
        let release = source.select(&Query { request: &request, locked, ..*query })?;
        let search = source.search(&release, &Subdir::default())?;
        let folder = plugin::folder_in(&search, request.subdir.unwrap_or_default())?;
        Ok((release, search, folder))
    }

    /// Reads the files in one folder of a release.
    pub fn load_folder(
        &self,
        location: &Location,
        release: Release,
        search: &Search,
        subdir: Subdir,
        query: &Query,
    ) -> Result<Loaded> {
        let folder_id = search.tree.folder_id(subdir.as_path())?;
        let mut place = RawPin {
            location: location.clone(),
            subdir,
            release,
            tree: folder_id,
            external: External::default(),
            hash: None,
        };
        let tree = match query.locked {
            Some(locked)
                if follows_nothing_at(&locked.pin, &place)
                    && locked.request.takes_the_same(query.request) =>
            {
                let whole_commit = RawPin { tree: None, hash: locked.pin.hash(), ..place.clone() };
                self.get(location)?.restore(&whole_commit.try_into()?)?.0
            }
            _ => Arc::clone(&search.tree),
        };
        let outline = outline_to_pin(&*tree, &place, query)?;
        if outline.reaches_out {
            place.tree = None;
        }
        if location.is_path() {
            // The locked hash says how a path's names are spelled.
            place.hash = query.locked.and_then(|old| old.pin.hash());
        }
        let objection = outline.check_names(&*tree).err();
        let files = self.read(&place, &*tree, &outline);
        let files = files.map_err(|error| objection.clone().unwrap_or(error))?;
        place.external = tree.external(&outline.sources())?;
        // A path's files have passed through a checkout, which may have changed their line ends.
        let hash = if location.is_path() { files.listing().hash() } else { files.hash() };
        let pin = Pin::try_from(RawPin { hash: Some(hash), ..place })?;
        self.seen.get(files_key(pin.clone().into()), || files.clone());

        let mut warnings =
            Vec::from_iter(outline.skipped.iter().map(|why| format!("{why}, so it was skipped")));
        for file in files.iter().filter(|file| (100..200).contains(&file.size)) {
            if file.content.read()?.starts_with(b"version https://git-lfs") {
                warnings.push(format!("`{}` is a Git LFS pointer, not the file itself", file.path));
            }
        }
        Ok(Loaded { pin, listed: Listed::default(), files, warnings, objection })
    }

    /// A local path stays out of the cache, and is read where it is.
    fn read(&self, place: &RawPin, tree: &dyn Tree, outline: &Outline) -> Result<Files> {
        if !place.location.is_path() {
            return bundle::store(&self.setting.cache, place, tree, outline);
        }
        match self.seen.peek(&files_key(place.clone())) {
            Some(files) => files.spelled_for(place.hash),
            None => outline.read(tree, Ok)?.spelled_for(place.hash),
        }
    }

    fn admit(&self, pin: &Pin) -> Result<()> {
        pin.locations().iter().try_for_each(|location| self.setting.policy.admit(location))
    }

    /// A pin's files, if they can be had without asking any server.
    pub fn at_hand(&self, pin: &Pin) -> Option<Files> {
        self.admit(pin).ok()?;
        if pin.is_path() {
            return self.fetch(pin).ok();
        }
        self.seen
            .peek(&files_key(pin.clone().into()))
            .or_else(|| bundle::load(&self.setting.cache, pin))
    }

    /// The cached files of a plugin without those that it leaves out, which nothing has vouched for.
    pub fn unchecked_part(&self, entry: &Locked) -> Option<Files> {
        let Locked { pin, left_out, .. } = entry;
        self.admit(pin).ok()?;
        bundle::load_unchecked(&self.setting.cache, pin, left_out)
    }

    /// The source files of locked skills, verified. Each source is asked once, and all at once.
    /// A path gives whatever it holds now.
    pub fn restore_all(&self, entries: &[&Locked]) -> Vec<Result<Files>> {
        let cached: Vec<_> = entries.par_iter().map(|entry| self.at_hand(&entry.pin)).collect();
        let (mut restored, mut lacking) =
            (BTreeMap::new(), BTreeMap::<Location, Vec<usize>>::new());
        for (at, files) in cached.into_iter().enumerate() {
            match files {
                Some(files) => drop(restored.insert(at, Ok(files))),
                None => lacking.entry(entries[at].pin.location()).or_default().push(at),
            }
        }
        let sources = lacking.len();
        let fetched = parallel::map(lacking, |(location, group)| {
            if let Ok(source) = self.get(&location) {
                source.prepare_restore(&Vec::from_iter(group.iter().map(|at| &entries[*at].pin)));
            }
            parallel::map_on_cores(sources, group, |at| {
                (at, self.restore(&entries[at].id, &entries[at].pin))
            })
        });
        restored.extend(fetched.into_iter().flatten());
        restored.into_values().collect()
    }

    /// A pin's files, verified. `id` is for the errors.
    pub fn restore(&self, id: &Id, pin: &Pin) -> Result<Files> {
        if let Some(files) = self.at_hand(pin) {
            return Ok(files);
        }
        let location = pin.location();
        let files = self
            .fetch(pin)
            .map_err(|why| why.context(format!("could not get `{id}` from {location}")))?;
        if !pin.is_path()
            && let Some(locked) = pin.hash()
            && locked != files.hash()
        {
            return Err(Error::new(format!("`{id}` from {location} does not match its hash"))
                .details([format!("locked  {locked}"), format!("found   {}", files.hash())])
                .hint(format!(
                    "either skills.lock was edited or the source changed; if you trust the source, \
                     run `skillpm update {id}`"
                )));
        }
        Ok(files)
    }

    /// What the source has at a pin. It is remembered only if it has the pin's hash.
    fn fetch(&self, pin: &Pin) -> Result<Files> {
        let place = RawPin::from(pin.clone());
        if let Some(files) = self.seen.peek(&files_key(place.clone())) {
            return Ok(files);
        }
        let (tree, subdir) = self.get(&place.location)?.restore(pin)?;
        let files = self.read(&place, &*tree, &outline(&*tree, &subdir, None)?)?;
        if pin.is_path() || pin.hash() == Some(files.hash()) {
            self.seen.get(files_key(place), || files.clone());
        }
        Ok(files)
    }
}

/// Whether `pin` is of this very folder, and follows no submodule or pointer. It may date from before
/// they were followed, and must keep its files for as long as the folder does not change.
fn follows_nothing_at(pin: &Pin, place: &RawPin) -> bool {
    let Pin::Git { subdir, commit, tree, external, .. } = pin else { return false };
    let is_unchanged =
        place.release.commit == Some(*commit) || tree.is_some() && *tree == place.tree;
    external.is_empty() && *subdir == place.subdir && is_unchanged
}

/// What tells one set of files from another. A path has whatever it holds now, so no hash counts.
type FilesKey = (Location, Subdir, Option<Digest>, Option<ObjectId>, Option<ObjectId>);

fn files_key(RawPin { location, subdir, release, tree, hash, .. }: RawPin) -> FilesKey {
    let hash = if location.is_path() { None } else { hash };
    (location, subdir, hash, release.commit, tree)
}
