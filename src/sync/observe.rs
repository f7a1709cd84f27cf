//! Looking at every place where a copy or an entry is, was, or should be. Nothing is decided here.

mod configs;
mod git;
mod ignores;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use git::Git;

use super::choice::Selection;
use super::disk::{CopyOnDisk, Disk, Found};
use super::goal::Goal;
use super::record::{Recorded, RecordedCopy};
use super::secrets::Shipped;
use crate::host::{Folder, LINK, Layout, WantedCopy};
use crate::lock::Lock;
use crate::model::{Error, Id, Kind, Result, SkillName, list};
use crate::package::Packages;
use crate::project::Project;
use crate::skill::{Content, File, is_in_packages};
use crate::sys::fs;

/// What says where to look.
#[derive(Clone, Copy)]
pub struct Observer<'a> {
    pub project: &'a Project,
    pub layout: &'a Layout,
    pub lock: &'a Lock,
    /// The lock that the command started from.
    pub old_lock: &'a Lock,
    pub selection: &'a Selection,
    pub recorded: &'a Recorded,
    pub git: &'a Git<'a>,
    /// The project's own parts, once they have been found.
    pub own: &'a Packages,
}

impl Observer<'_> {
    /// Reads each place of the goals that `disk` lacks.
    pub fn copies(&self, goal: &Goal, previous: &Goal, disk: &mut Disk) -> Result<()> {
        let mut places = BTreeMap::<_, BTreeSet<_>>::new();
        for (folder, copies) in goal.folders.iter().chain(&previous.folders) {
            places.entry(folder).or_default().extend(copies.keys());
        }
        self.read(places, goal, previous, disk)
    }

    /// Reads each place that only the record still names.
    pub fn leftovers(&self, goal: &Goal, previous: &Goal, disk: &mut Disk) -> Result<()> {
        let places =
            self.recorded.folders.iter().map(|(folder, copies)| (folder, copies.keys().collect()));
        self.read(places.collect(), goal, previous, disk)
    }

    fn read(
        &self,
        places: BTreeMap<&Folder, BTreeSet<&SkillName>>,
        goal: &Goal,
        previous: &Goal,
        disk: &mut Disk,
    ) -> Result<()> {
        let sources = self.sources(goal)?;
        let former_sources = self.former_sources();
        let Self { recorded, selection, .. } = *self;
        for (folder, mut names) in places {
            let seen = disk.folders.entry(folder.clone()).or_default();
            names.retain(|name| !seen.contains_key(*name));
            let recorded = recorded.folders.get(folder);
            let look = |name: &SkillName| {
                let path = folder.path_of(name);
                let [wanted, previous] =
                    [goal, previous].map(|goal| goal.copies_in(folder).get(name));
                let recorded = recorded.and_then(|copies| copies.get(name));
                let recorded = recorded.cloned().unwrap_or_default();
                let locked = wanted.or(previous).map(|copy| copy.entry.id.clone());
                let owner = locked.or_else(|| recorded.first()?.owner());
                let mut copy = CopyOnDisk {
                    owner: owner.unwrap_or(Id { kind: Kind::default(), name: name.clone() }),
                    found: Found::Absent,
                    recorded,
                    was_source: at_or_below(&former_sources, &path).is_some(),
                    lacks_packages: false,
                };
                if selection.includes(&copy.owner.name) {
                    copy.found = find(folder, name, wanted, &copy.recorded, &sources)?;
                    copy.lacks_packages =
                        wanted.is_some_and(|wanted| lacks_packages(wanted, &path));
                }
                if let Found::Folder(on_disk, listing) = &mut copy.found {
                    Shipped { recorded: &copy.recorded, locked: [wanted, previous] }
                        .set_aside(on_disk, listing)?;
                }
                Ok((name.clone(), copy))
            };
            let copies: Vec<_> = names.into_par_iter().map(look).collect::<Result<_>>()?;
            for (name, mut copy) in copies {
                // A team may keep one of its own parts in several hosts' words.
                let is_no_copy = match &copy.found {
                    Found::Folder(_, listing) => {
                        copy.recorded.iter().all(|state| state.files != *listing)
                    }
                    found => matches!(found, Found::Other),
                };
                let path = folder.path_of(&name);
                let is_hosts_version = self.own.contains_key(&copy.owner.name)
                    && is_no_copy
                    && (copy.recorded.is_empty() && self.lies_in_own(&path)
                        || self.git.tracks(&path));
                let is_left = !goal.copies_in(folder).contains_key(&name)
                    && matches!(copy.found, Found::Folder(..));
                if is_hosts_version || is_left && self.is_taken_over(&path, &copy.recorded) {
                    copy.found = Found::Source;
                }
                if let Found::Folder(on_disk, _) = &mut copy.found
                    && let Some(wanted) = goal.copies_in(folder).get(&name)
                    && wanted.is_vendored
                    && (on_disk.has_unread_code || !on_disk.built.is_empty())
                {
                    let is_committed =
                        |path: &&String| self.git.tracks(&folder.path_of(&name).join(path));
                    on_disk.strays.extend(on_disk.built.iter().filter(is_committed).cloned());
                    on_disk
                        .strays
                        .extend(self.git.committed_litter(wanted, &folder.path_of(&name)));
                }
                seen.insert(name, copy);
            }
        }
        Ok(())
    }

    /// The folders that `path` skills come from, with the skills that come from each.
    fn sources(&self, goal: &Goal) -> Result<BTreeMap<PathBuf, Vec<SkillName>>> {
        let mut sources = BTreeMap::<_, Vec<_>>::new();
        for (name, entry) in &self.lock.skills {
            let Some(source) = entry.pin.local_folder(&self.project.root)? else { continue };
            if let Some(folder) =
                goal.folders.keys().find(|folder| folder.path.starts_with(&source))
            {
                let message =
                    format!("`{name}` would be installed inside itself, in `{}`", folder.name);
                return Err(Error::new(message).hint("move the skill into a folder of its own"));
            }
            sources.entry(source).or_default().push(name.clone());
        }
        for own in self.own.values().filter_map(|package| package.own.as_ref()) {
            sources.entry(own.path.clone()).or_default().push(own.name.clone());
        }
        Ok(sources)
    }

    /// The folders that `path` skills came from when they were last locked or installed.
    fn former_sources(&self) -> BTreeMap<PathBuf, ()> {
        let recorded = self.recorded.folders.values().flat_map(BTreeMap::values).flatten();
        let pins = self
            .old_lock
            .entries()
            .map(|entry| &entry.pin)
            .chain(recorded.filter_map(RecordedCopy::pin));
        pins.filter_map(|pin| Some((pin.local_folder(&self.project.root).ok()??, ()))).collect()
    }
}

/// What is in one copy's place, which may be the folder that a skill comes from.
fn find(
    folder: &Folder,
    name: &SkillName,
    wanted: Option<&WantedCopy>,
    recorded: &[RecordedCopy],
    sources: &BTreeMap<PathBuf, Vec<SkillName>>,
) -> Result<Found> {
    let path = folder.path_of(name);
    let is_its_source = |path: &Path| sources.get(path).is_some_and(|names| names.contains(name));
    if let Some(names) = at_or_below(sources, &path) {
        if wanted.is_some() && !is_its_source(&path) {
            let message =
                format!("`{}/{name}` would replace the source of {}", folder.name, list(names));
            return Err(
                Error::new(message).hint("install one of them under another name, with `--as`")
            );
        }
        return Ok(Found::Source);
    }
    let found = Found::of(folder, name, &path)?;
    let Found::Folder(_, listing) = &found else { return Ok(found) };
    let is_ours = || {
        recorded.iter().any(|state| state.files == *listing)
            || wanted.is_some_and(|wanted| wanted.digest == Some(listing.hash()))
    };
    if !listing.0.contains_key(LINK) || is_ours() {
        return Ok(found);
    }
    // The user's own link to the skill that they are writing is as good as a copy.
    Ok(if is_its_source(&fs::real_path(&path)?) { Found::Source } else { Found::Other })
}

fn at_or_below<'a, T>(folders: &'a BTreeMap<PathBuf, T>, path: &Path) -> Option<&'a T> {
    let (first, value) = folders.range(path.to_owned()..).next()?;
    first.starts_with(path).then_some(value)
}

/// Whether a script that the source ships in a folder of packages is missing or differs.
fn lacks_packages(wanted: &WantedCopy, copy: &Path) -> bool {
    wanted.shipped_litter().any(|(path, digest)| {
        let read = || {
            let file = Some(path.under(copy)).filter(|file| fs::is_file(file))?;
            File::new(path.clone(), false, Content::Disk(file)).ok()
        };
        // Python rewrites what it has compiled.
        let is_comparable = is_in_packages(path.as_str()) && !path.as_str().ends_with(".pyc");
        is_comparable && read().is_none_or(|file| file.text_digest != *digest)
    })
}
