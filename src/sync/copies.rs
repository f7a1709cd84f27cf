//! What to do with one copy of one skill. Nothing here touches a disk.

use std::path::PathBuf;
use std::sync::Arc;

use super::observe::Found;
use super::record::RecordedCopy;
use super::wanted::Piece;
use crate::host::Folder;
use crate::lock::Locked;
use crate::model::{Difference, Id, RelPath, SkillName};
use crate::skill::{Files, Installed, Listing};
use crate::sys::fs::HAS_MODES;

/// What to do about things of the user's that are in the way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Force {
    #[default]
    Leave,
    /// Move them to the trash.
    Trash,
}

/// All that is known about one place for one skill.
#[derive(Clone, Debug)]
pub struct InstalledCopy {
    pub folder: Folder,
    pub name: SkillName,
    /// The skill or plugin that it is, was or should be a copy of.
    pub owner: Id,
    pub found: Found,
    /// The command was told to sync other skills.
    pub is_skipped: bool,
    /// Its owner is still locked, but not selected.
    pub is_switched_off: bool,
    /// The copy is committed, so it may have come with the lock.
    pub is_vendored: bool,
    pub recorded: Vec<RecordedCopy>,
    /// Its entry in the lock that the command started from.
    pub previous: Option<Arc<Locked>>,
    pub wanted: Option<Arc<Locked>>,
    /// Which piece of a plugin it should be, and which the last lock made it.
    pub piece: Option<Piece>,
    pub previous_piece: Option<Piece>,
    /// The wanted files, if they had to be fetched or cut from a plugin.
    pub wanted_files: Option<Files>,
    /// The source ships scripts in a `node_modules` or `.venv`, and the copy does not have them.
    pub lacks_packages: bool,
    /// A power cut left some of its files incomplete, and nothing else in it has changed.
    pub is_torn: bool,
    pub force: Force,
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
        self.folder.path.join(self.file_name())
    }

    pub fn file_name(&self) -> String {
        self.folder.file_name(&self.name)
    }

    pub fn is_whole_plugin(&self) -> bool {
        !self.owner.kind.is_skill() && self.piece.is_none() && self.previous_piece.is_none()
    }

    /// It is a piece of a plugin whose files are not at hand yet, so nothing can be said of it.
    pub fn is_uncut(&self) -> bool {
        self.piece.is_some() && self.wanted_files.is_none()
    }

    pub fn wanted_listing(&self) -> Option<Listing> {
        self.wanted_files.as_ref().map(Files::listing)
    }

    /// The files on disk, if they are those of the last lock.
    pub fn previous_files(&self) -> Option<&Files> {
        let Found::Folder(on_disk, listing) = &self.found else { return None };
        (self.previous.as_ref()?.identity() == Some(listing.hash())).then_some(&on_disk.files)
    }

    pub fn shown(&self) -> String {
        format!("{}/{}", self.folder.name, self.file_name())
    }

    /// The files on disk, if they are the wanted ones.
    pub fn current_files(&self) -> Option<&Files> {
        let Found::Folder(on_disk, listing) = &self.found else { return None };
        let is_wanted = self.wanted.as_ref()?.identity() == Some(listing.hash());
        (is_wanted && on_disk.strays.is_empty()).then_some(&on_disk.files)
    }

    /// The recorded state that the files on disk are, or are what is left of.
    pub fn recorded_state(&self) -> Option<&RecordedCopy> {
        let Found::Folder(_, listing) = &self.found else { return None };
        let exact = self.recorded.iter().find(|state| state.files == *listing);
        exact.or_else(|| self.recorded.iter().find(|state| listing.is_part_of(&state.files)))
    }
}

pub fn decide(copy: &InstalledCopy) -> Action {
    let blocked = |obstacle| {
        if copy.force == Force::Trash {
            Action::Replace(Old::Trash)
        } else {
            Action::Blocked(obstacle)
        }
    };
    match (&copy.found, &copy.wanted) {
        _ if copy.is_skipped || copy.is_uncut() => Action::Skip,
        (Found::Absent, Some(_)) => Action::Install,
        (Found::Source, Some(_)) => Action::InPlace,
        (Found::Other, Some(_)) => blocked(Obstacle::NotAFolder),
        (Found::Absent | Found::Source | Found::Other, None) => Action::Forget,
        (Found::Folder(on_disk, listing), Some(wanted)) => {
            match (copy.current_files(), disposal(copy, on_disk, listing)) {
                (Some(files), old)
                    if copy.lacks_packages && copy.force == Force::Trash
                        || is_from_other_bytes(copy, wanted, files) =>
                {
                    Action::Replace(old.unwrap_or(Old::Trash))
                }
                (Some(files), old) => mend_modes(copy, wanted, files, old),
                (None, Some(old)) => Action::Replace(old),
                (None, None) => blocked(obstacle(copy, on_disk, listing)),
            }
        }
        (Found::Folder(on_disk, listing), None) => match disposal(copy, on_disk, listing) {
            Some(_) if !on_disk.dotenvs.is_empty() => Action::Remove(Old::Trash),
            Some(old) => Action::Remove(old),
            None if copy.recorded.is_empty() => Action::Forget,
            None if copy.is_switched_off && copy.force == Force::Trash => {
                Action::Remove(Old::Trash)
            }
            // It stays skillpm's, and out of git, so that its edits are there when it is switched on.
            None if copy.is_switched_off => Action::Skip,
            None => Action::Release,
        },
    }
}

/// A new version may differ only in what copies are not compared by: line ends and litter.
fn is_from_other_bytes(copy: &InstalledCopy, wanted: &Locked, files: &Files) -> bool {
    let mut installed_from = None;
    // A vendored copy may have come with a checkout, which the record knows nothing of.
    if !copy.is_vendored
        && let Found::Folder(_, listing) = &copy.found
    {
        installed_from =
            copy.recorded.iter().find(|it| it.files == *listing).and_then(RecordedCopy::pin);
    }
    let previous = copy.previous.as_ref().filter(|old| old.identity() == wanted.identity());
    let Some(old) = installed_from.or(previous.map(|old| &old.pin)) else { return false };
    let new = &wanted.pin;
    !old.is_path() && !new.is_path() && old.hash() != new.hash() && Some(files.hash()) != new.hash()
}

/// What may be done with a copy, or `None` if it holds something of the user's.
fn disposal(copy: &InstalledCopy, on_disk: &Installed, listing: &Listing) -> Option<Old> {
    if !on_disk.strays.is_empty() {
        return None;
    }
    if let Some(state) = copy.recorded_state() {
        return Some(if state.adopted { Old::Trash } else { Old::Delete });
    }
    let was_locked =
        copy.previous.as_ref().is_some_and(|old| old.identity() == Some(listing.hash()));
    let lacks_files = copy.wanted_listing().is_some_and(|wanted| listing.is_part_of(&wanted));
    (was_locked || lacks_files || copy.is_torn).then_some(Old::Trash)
}

/// A mode that is there and was never skillpm's is left: some file systems set it on everything.
fn mend_modes(copy: &InstalledCopy, wanted: &Locked, files: &Files, old: Option<Old>) -> Action {
    let is_executable = |path: &&RelPath| files.get(path.as_str()).map(|file| file.executable);
    let recorded = copy.recorded_state().into_iter().flat_map(|state| &state.executables);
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

fn obstacle(copy: &InstalledCopy, on_disk: &Installed, listing: &Listing) -> Obstacle {
    // With no record, as in a fresh clone of vendored skills, an earlier lock shows whose it is.
    if copy.recorded.is_empty() && copy.previous.is_none() {
        return Obstacle::NeverOurs;
    }
    let wanted = copy.wanted_listing();
    let bases = match &copy.recorded[..] {
        [] => Vec::from_iter(&wanted),
        recorded => recorded.iter().map(|state| &state.files).collect(),
    };
    let differences = bases.into_iter().map(|base| Difference::between(&base.0, &listing.0));
    let fewest = differences.min_by_key(Vec::len).unwrap_or_default();
    let files = fewest.into_iter().map(|(path, difference)| (path.to_string(), difference));
    Obstacle::Edited(
        files.chain(on_disk.strays.iter().map(|path| (path.clone(), Difference::Added))).collect(),
    )
}

impl Action {
    /// Whether a folder goes into its place, or out of it.
    pub fn moves(&self) -> bool {
        matches!(self, Self::Install | Self::Replace(_) | Self::Remove(_))
    }

    /// Whether the copy is skillpm's once this is done.
    pub fn leaves_it_managed(&self, copy: &InstalledCopy) -> bool {
        match self {
            Self::Keep | Self::MakeExecutable(_) | Self::Install | Self::Replace(_) => true,
            Self::Blocked(Obstacle::NotAFolder) => false,
            Self::Blocked(_) | Self::Skip => !copy.recorded.is_empty(),
            Self::Remove(_) | Self::Release | Self::InPlace | Self::Forget => false,
        }
    }
}
