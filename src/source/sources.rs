//! All the sources of one command: each opened once, admitted by the policy, and behind the cache.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use rayon::prelude::*;

use super::{Cache, Network, Query, Setting, Source, bundle};
use crate::lock::Locked;
use crate::manifest::{Manifest, Policy};
use crate::model::{Digest, Error, Location, Notice, Progress, Release, Result, SkillName, Subdir};
use crate::project::Project;
use crate::skill::{Files, Outline, Tree};
use crate::sys::memo::Memo;
use crate::sys::parallel;

pub struct Sources {
    pub setting: Arc<Setting>,
    pub(super) policy: Policy,
    /// The manifest's spelling of each location, which may have credentials that the lock's lacks.
    spellings: Vec<Location>,
    opened: Memo<Location, Result<Arc<dyn Source>>>,
    /// Files that this command has read and hashed already.
    seen: Memo<(Location, Subdir, Option<Digest>, Option<String>), Files>,
}

/// A skill as its source has it.
pub struct Loaded {
    /// Says where the files are and what they hash to, and nothing more yet.
    pub entry: Locked,
    pub files: Files,
    /// What could not be installed as the source meant it.
    pub warnings: Vec<String>,
}

impl Sources {
    pub fn new(
        project: &Project,
        manifest: &Manifest,
        network: Network,
        progress: Arc<dyn Progress>,
    ) -> Result<Self> {
        let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let cutoff =
            manifest.policy.min_age.map(|age| since_epoch.saturating_sub(age).as_secs() as i64);
        let (root, cache) = (project.root.clone(), Cache::locate()?);
        let spellings = manifest.locations().filter(|location| location.has_credentials());
        Ok(Self {
            setting: Arc::new(Setting { root, cache, network, cutoff, progress }),
            policy: manifest.policy.clone(),
            spellings: spellings.cloned().collect(),
            opened: Memo::default(),
            seen: Memo::default(),
        })
    }

    /// The same sources over an empty cache, which goes with the folder, and with no `min-age`:
    /// whatever they say, a server has just said.
    pub fn afresh(&self) -> Result<(Self, tempfile::TempDir)> {
        let Setting { root, cache, network, progress, .. } = &*self.setting;
        let scratch = cache.scratch()?;
        let setting = Setting {
            root: root.clone(),
            cache: Cache { root: scratch.path().to_owned() },
            network: *network,
            cutoff: None,
            progress: Arc::clone(progress),
        };
        let sources = Self {
            setting: Arc::new(setting),
            policy: self.policy.clone(),
            spellings: self.spellings.clone(),
            opened: Memo::default(),
            seen: Memo::default(),
        };
        Ok((sources, scratch))
    }

    pub fn warn(&self, warning: Notice) {
        self.setting.progress.warn(warning);
    }

    pub fn get(&self, location: &Location) -> Result<Arc<dyn Source>> {
        self.opened.get(location.clone(), || {
            self.policy.admit(location)?;
            let spelled = self.spellings.iter().find(|spelled| *spelled == location);
            super::open(spelled.unwrap_or(location), &self.setting)
        })
    }

    /// Finds and reads the skill that `query` asks for in one release.
    pub fn load(
        &self,
        name: &SkillName,
        location: &Location,
        release: Release,
        query: &Query,
    ) -> Result<Loaded> {
        let search = self.get(location)?.search(&release, &query.within())?;
        let subdir = query.locate(&search)?;
        let outline = Outline::of(&*search.tree, &subdir)?;
        let mut entry = Locked::at(name.clone(), location.clone(), release, subdir);
        entry.tree =
            search.tree.folder_id(entry.subdir.as_path())?.filter(|_| !outline.reaches_out);
        let files = self.read(&entry, &*search.tree, &outline)?;
        entry.hash = Some(hash_of(location, &files));
        self.seen.get(seen_key(&entry), || files.clone());

        let mut warnings =
            Vec::from_iter(outline.skipped.iter().map(|why| format!("{why}, so it was skipped")));
        for file in files.iter().filter(|file| (100..200).contains(&file.size)) {
            if file.content.read()?.starts_with(b"version https://git-lfs") {
                warnings.push(format!("`{}` is a Git LFS pointer, not the file itself", file.path));
            }
        }
        Ok(Loaded { entry, files, warnings })
    }

    /// A local path stays out of the cache, and is read where it is.
    fn read(&self, entry: &Locked, tree: &dyn Tree, outline: &Outline) -> Result<Files> {
        if !entry.location.is_path() {
            return bundle::store(&self.setting.cache, entry, tree, outline);
        }
        self.seen.peek(&seen_key(entry)).map_or_else(|| outline.read(tree, Ok), Ok)
    }

    /// A locked skill's source files, if they can be had without asking any server.
    pub fn at_hand(&self, entry: &Locked) -> Option<Files> {
        self.policy.admit(&entry.location).ok()?;
        if entry.location.is_path() {
            return self.fetch(entry).ok();
        }
        self.seen.peek(&seen_key(entry)).or_else(|| bundle::load(&self.setting.cache, entry))
    }

    /// The source files of locked skills, verified. Each source is asked once, and all at once.
    /// A path gives whatever it holds now.
    pub fn restore_all(&self, entries: &[&Locked]) -> Vec<Result<Files>> {
        let cached: Vec<_> = entries.par_iter().map(|entry| self.at_hand(entry)).collect();
        let mut wanted = BTreeMap::<&Location, Vec<usize>>::new();
        for (at, entry) in entries.iter().enumerate().filter(|(at, _)| cached[*at].is_none()) {
            wanted.entry(&entry.location).or_default().push(at);
        }
        let fetched = parallel::map(wanted, |(location, group)| {
            if let Ok(source) = self.get(location) {
                source.prepare_restore(&Vec::from_iter(group.iter().map(|at| entries[*at])));
            }
            Vec::from_iter(group.into_iter().map(|at| (at, self.fetch(entries[at]))))
        });
        let cached =
            cached.into_iter().enumerate().filter_map(|(at, files)| Some((at, Ok(files?))));
        BTreeMap::from_iter(cached.chain(fetched.into_iter().flatten())).into_values().collect()
    }

    pub fn restore(&self, entry: &Locked) -> Result<Files> {
        self.at_hand(entry).map_or_else(|| self.fetch(entry), Ok)
    }

    fn fetch(&self, entry: &Locked) -> Result<Files> {
        if let Some(files) = self.seen.peek(&seen_key(entry)) {
            return Ok(files);
        }
        let Locked { name, location, .. } = entry;
        let read = || {
            let (tree, subdir) = self.get(location)?.restore(entry)?;
            self.read(entry, &*tree, &Outline::of(&*tree, &subdir)?)
        };
        let files =
            read().map_err(|e| e.context(format!("could not get `{name}` from {location}")))?;
        if let Some(locked) = entry.hash.filter(|hash| !location.is_path() && *hash != files.hash())
        {
            return Err(Error::new(format!("`{name}` from {location} does not match its hash"))
                .details([format!("locked  {locked}"), format!("found   {}", files.hash())])
                .hint(format!(
                    "either skills.lock was edited or the source changed; if you trust the source, \
                     run `skillpm update {name}`"
                )));
        }
        Ok(self.seen.get(seen_key(entry), || files))
    }
}

/// A path's files have passed through a checkout, which may have changed their line ends.
fn hash_of(location: &Location, files: &Files) -> Digest {
    if location.is_path() { files.listing().hash() } else { files.hash() }
}

fn seen_key(entry: &Locked) -> (Location, Subdir, Option<Digest>, Option<String>) {
    let hash = entry.hash.filter(|_| !entry.location.is_path());
    let id = entry.tree.or(entry.release.commit).map(|id| id.to_string());
    (entry.location.clone(), entry.subdir.clone(), hash, id)
}
