//! What to do with one copy of one skill. Nothing here touches a disk.

use std::path::PathBuf;

use super::{Force, Found, State};
use crate::host::Folder;
use crate::lock::Locked;
use crate::model::{Difference, RelPath, SkillName};
use crate::skill::{Files, Installed, Listing};
use crate::sys::fs::HAS_MODES;

/// All that is known about one place for one skill.
#[derive(Clone, Debug)]
pub struct InstalledCopy {
    pub folder: Folder,
    pub name: SkillName,
    pub found: Found,
    /// The command was told to sync other skills.
    pub is_skipped: bool,
    /// The copy is committed, so it may have come with the lock.
    pub is_vendored: bool,
    pub recorded: Vec<State>,
    /// Its entry in the lock that the command started from.
    pub previous: Option<Locked>,
    pub wanted: Option<Locked>,
    /// The wanted files, if they had to be fetched.
    pub wanted_listing: Option<Listing>,
    /// The source ships scripts in a `node_modules` or `.venv`, and the copy does not have them.
    pub lacks_packages: bool,
}

/// What becomes of a copy that is replaced or removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Old {
    /// skillpm put it there, and it is unchanged.
    Delete,
    Trash,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Keep,
    MakeExecutable(Vec<RelPath>),
    Install,
    Replace(Old),
    Remove(Old),
    /// It is wanted, but something of the user's is there.
    Blocked(Obstacle),
    /// It is edited and no longer wanted, so it is the user's from now on.
    Release,
    /// It is the skill's own source.
    InPlace,
    /// There is nothing of skillpm's here, and nothing is wanted.
    Forget,
    Skip,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// With the files that differ, where those can be told.
    Edited(Vec<(String, Difference)>),
    NeverOurs,
    NotAFolder,
}

impl InstalledCopy {
    pub fn path(&self) -> PathBuf {
        self.folder.path.join(self.name.as_str())
    }

    pub fn shown(&self) -> String {
        format!("{}/{}", self.folder.name, self.name)
    }

    /// The files on disk, if they are the wanted ones.
    pub fn current_files(&self) -> Option<&Files> {
        let Found::Folder(copy, listing) = &self.found else { return None };
        let is_wanted = self.wanted.as_ref()?.identity() == Some(listing.hash());
        (is_wanted && copy.strays.is_empty()).then_some(&copy.files)
    }

    /// The recorded state that the files on disk are, or are what is left of.
    pub fn recorded_state(&self) -> Option<&State> {
        let Found::Folder(_, listing) = &self.found else { return None };
        let exact = self.recorded.iter().find(|state| state.files == *listing);
        exact.or_else(|| self.recorded.iter().find(|state| listing.is_part_of(&state.files)))
    }
}

pub fn decide(site: &InstalledCopy, force: Force) -> Action {
    let blocked = |obstacle| {
        if force == Force::Trash { Action::Replace(Old::Trash) } else { Action::Blocked(obstacle) }
    };
    match (&site.found, &site.wanted) {
        _ if site.is_skipped => Action::Skip,
        (Found::Absent, Some(_)) => Action::Install,
        (Found::Source, Some(_)) => Action::InPlace,
        (Found::Other, Some(_)) => blocked(Obstacle::NotAFolder),
        (Found::Absent | Found::Source | Found::Other, None) => Action::Forget,
        (Found::Folder(copy, listing), Some(wanted)) => {
            match (site.current_files(), disposal(site, copy, listing)) {
                (Some(files), old)
                    if site.lacks_packages && force == Force::Trash
                        || is_from_other_bytes(site, wanted, files) =>
                {
                    Action::Replace(old.unwrap_or(Old::Trash))
                }
                (Some(files), old) => mend_modes(site, wanted, files, old),
                (None, Some(old)) => Action::Replace(old),
                (None, None) => blocked(obstacle(site, copy, listing)),
            }
        }
        (Found::Folder(copy, listing), None) => match disposal(site, copy, listing) {
            Some(_) if !copy.dotenvs.is_empty() => Action::Remove(Old::Trash),
            Some(old) => Action::Remove(old),
            None if site.recorded.is_empty() => Action::Forget,
            None => Action::Release,
        },
    }
}

/// A new version may differ only in what copies are not compared by: line ends and litter.
fn is_from_other_bytes(site: &InstalledCopy, wanted: &Locked, files: &Files) -> bool {
    let is_this =
        |state: &&State| matches!(&site.found, Found::Folder(_, it) if *it == state.files);
    let recorded = site.recorded.iter().find(is_this).and_then(|state| state.from.as_ref());
    let recorded = recorded.filter(|_| !site.is_vendored);
    let previous = site.previous.as_ref().filter(|old| old.identity() == wanted.identity());
    let has_moved = |old: &Locked| old.hash != wanted.hash && !old.location.is_path();
    recorded.or(previous).is_some_and(has_moved)
        && !wanted.location.is_path()
        && Some(files.hash()) != wanted.hash
}

/// What may be done with a copy, or `None` if it holds something of the user's.
fn disposal(site: &InstalledCopy, copy: &Installed, listing: &Listing) -> Option<Old> {
    if !copy.strays.is_empty() {
        return None;
    }
    if let Some(state) = site.recorded_state() {
        return Some(if state.adopted { Old::Trash } else { Old::Delete });
    }
    let was_locked =
        site.previous.as_ref().is_some_and(|old| old.identity() == Some(listing.hash()));
    let lacks_files = site.wanted_listing.as_ref().is_some_and(|wanted| listing.is_part_of(wanted));
    (was_locked || lacks_files).then_some(Old::Trash)
}

/// A mode that is there and was never skillpm's is left: some file systems set it on everything.
fn mend_modes(site: &InstalledCopy, wanted: &Locked, files: &Files, old: Option<Old>) -> Action {
    let is_executable = |path: &&RelPath| files.get(path.as_str()).map(|file| file.executable);
    let recorded = site.recorded_state().into_iter().flat_map(|state| &state.executables);
    let mut withdrawn = recorded.filter(|path| !wanted.executables.contains(*path));
    let lacking =
        wanted.executables.iter().filter(|path| HAS_MODES && is_executable(path) == Some(false));
    match (old, Vec::from_iter(lacking.cloned())) {
        (Some(old), _) if withdrawn.any(|path| is_executable(&path) == Some(true)) => {
            Action::Replace(old)
        }
        (_, lacking) if lacking.is_empty() => Action::Keep,
        (_, lacking) => Action::MakeExecutable(lacking),
    }
}

fn obstacle(site: &InstalledCopy, copy: &Installed, listing: &Listing) -> Obstacle {
    // With no record, as in a fresh clone of vendored skills, an earlier lock shows whose it is.
    let known = site.recorded.iter().map(|state| &state.files);
    let unrecorded = site.wanted_listing.iter().filter(|_| site.recorded.is_empty());
    let differences = known.chain(unrecorded).map(|base| Difference::between(&base.0, &listing.0));
    if site.recorded.is_empty() && site.previous.is_none() {
        return Obstacle::NeverOurs;
    }
    let fewest = differences.min_by_key(Vec::len).unwrap_or_default();
    let files = fewest.into_iter().map(|(path, difference)| (path.to_string(), difference));
    Obstacle::Edited(
        files.chain(copy.strays.iter().map(|path| (path.clone(), Difference::Added))).collect(),
    )
}

impl Action {
    /// Whether the copy is skillpm's once this is done.
    pub fn leaves_it_managed(&self, site: &InstalledCopy) -> bool {
        match self {
            Self::Keep | Self::MakeExecutable(_) | Self::Install | Self::Replace(_) => true,
            Self::Blocked(Obstacle::NotAFolder) => false,
            Self::Blocked(_) | Self::Skip => !site.recorded.is_empty(),
            Self::Remove(_) | Self::Release | Self::InPlace | Self::Forget => false,
        }
    }
}
