//! What to do with one copy. Nothing here touches a disk.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::choice::Selection;
use super::disk::{Disk, Found};
use super::goal::Goal;
use super::record::RecordedCopy;
use crate::host::{Folder, LINK, Layout, WantedCopy};
use crate::model::{Difference, Id, RelPath, SkillName};
use crate::plugin;
use crate::skill::{Files, Installed, Listing, SKILL_FILE};
use crate::sys::fs::HAS_MODES;

/// What to do about things of the user's that are in the way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Force {
    #[default]
    Leave,
    /// Move them to the trash.
    Trash,
}

/// What of the user's may go to the trash to make room.
#[derive(Clone, Debug, Default)]
pub struct Overwrite {
    pub force: Force,
    /// Copies whose content the command has taken into the lock and the patches.
    pub copies: BTreeSet<PathBuf>,
}

/// All that is known about the place of one copy.
#[derive(Clone, Debug)]
pub struct InstalledCopy {
    pub folder: Folder,
    pub name: SkillName,
    /// The skill or plugin that it is, was or should be a copy of.
    pub owner: Id,
    pub found: Found,
    /// The command is about other entries, or its owner's files were not at hand.
    pub is_skipped: bool,
    /// Its owner is still locked, but not selected.
    pub is_switched_off: bool,
    /// The copy is committed, so it may have come with the lock.
    pub is_vendored: bool,
    pub recorded: Vec<RecordedCopy>,
    /// What the lock that the command started from would have put here.
    pub previous: Option<WantedCopy>,
    pub wanted: Option<WantedCopy>,
    /// The wanted files, if they are at hand.
    pub wanted_files: Option<Files>,
    /// The source ships scripts in a `node_modules` or `.venv`, and the copy does not have them.
    pub lacks_packages: bool,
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
    /// Each place that was looked at, without the wanted files.
    pub(super) fn all(
        goal: &Goal,
        previous: &Goal,
        disk: &Disk,
        selection: &Selection,
        overwrite: &Overwrite,
        layout: &Layout,
    ) -> Vec<Self> {
        let mut copies = Vec::new();
        for (folder, on_disk) in &disk.folders {
            let [wanted, previous] = [goal, previous].map(|goal| goal.copies_in(folder));
            for (name, on_disk) in on_disk {
                let path = folder.path_of(name);
                let locked = wanted.get(name).or(previous.get(name));
                let may_be_ours = !on_disk.was_source;
                copies.push(Self {
                    folder: folder.clone(),
                    name: name.clone(),
                    owner: on_disk.owner.clone(),
                    found: on_disk.found.clone(),
                    is_skipped: !selection.includes(&on_disk.owner.name),
                    is_switched_off: goal.switched_off.contains(&on_disk.owner.name),
                    is_vendored: locked.map_or(layout.is_vendored, |copy| copy.is_vendored)
                        && !goal.personal.copies.contains(&path),
                    recorded: if may_be_ours { on_disk.recorded.clone() } else { Vec::new() },
                    previous: previous.get(name).filter(|_| may_be_ours).cloned(),
                    wanted: wanted.get(name).cloned(),
                    wanted_files: None,
                    lacks_packages: on_disk.lacks_packages,
                    force: if overwrite.copies.contains(&path) {
                        Force::Trash
                    } else {
                        overwrite.force
                    },
                });
            }
        }
        copies
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path_of(&self.name)
    }

    pub fn file_name(&self) -> String {
        self.folder.file_name(&self.name)
    }

    /// Whether it is, or was, the whole of its entry and not a piece of it.
    pub fn is_whole(&self) -> bool {
        let is_named_so = self.name == self.owner.name && !self.folder.holds_files();
        self.wanted.as_ref().or(self.previous.as_ref()).map_or(is_named_so, |copy| copy.is_whole)
    }

    /// Whether the locks give any reason to take what is here for a copy, or the user has asked for that.
    pub(super) fn may_be_ours(&self) -> bool {
        let was_locked =
            self.previous.as_ref().is_some_and(|copy| copy.is_whole || copy.is_vendored);
        was_locked
            || self.force == Force::Trash
            || self.current_files().or(self.previous_files()).is_some()
    }

    pub(super) fn link_target(&self) -> Option<&Path> {
        self.wanted.as_ref()?.link.as_deref().map(Path::new)
    }

    pub fn is_link(&self) -> bool {
        let was_link = || self.recorded.iter().any(|state| state.files.0.contains_key(LINK));
        self.wanted.as_ref().map_or_else(was_link, |wanted| wanted.link.is_some())
    }

    pub fn wanted_listing(&self) -> Option<Listing> {
        self.wanted_files.as_ref().map(Files::listing)
    }

    /// The files on disk, if they are those of the last lock.
    pub fn previous_files(&self) -> Option<&Files> {
        let Found::Folder(on_disk, listing) = &self.found else { return None };
        (self.previous.as_ref()?.digest == Some(listing.hash())).then_some(&on_disk.files)
    }

    pub fn shown(&self) -> String {
        format!("{}/{}", self.folder.name, self.file_name())
    }

    /// The files on disk, if they are the wanted ones.
    pub fn current_files(&self) -> Option<&Files> {
        let Found::Folder(on_disk, listing) = &self.found else { return None };
        let is_wanted = self.wanted.as_ref()?.digest == Some(listing.hash());
        (is_wanted && on_disk.strays.is_empty()).then_some(&on_disk.files)
    }

    /// The recorded state that the files on disk are, or are what is left of.
    pub fn recorded_state(&self) -> Option<&RecordedCopy> {
        let Found::Folder(_, listing) = &self.found else { return None };
        let exact = self.recorded.iter().find(|state| state.files == *listing);
        exact.or_else(|| self.recorded.iter().find(|state| listing.is_part_of(&state.files)))
    }

    /// Whether it has the wanted files, and there is no reason to write them again.
    pub fn is_current(&self) -> bool {
        let Some((wanted, files)) = self.wanted.as_ref().zip(self.current_files()) else {
            return false;
        };
        let restores_packages = self.lacks_packages && self.force == Force::Trash;
        let Found::Folder(on_disk, _) = &self.found else { return false };
        !restores_packages
            && on_disk.has_sidecar == wanted.sidecar_for(files).is_some()
            && wanted.rewritten(files).unwrap_or_default().rewrites == on_disk.rewrites
            && !self.is_from_other_bytes(wanted, files)
            && !self.has_withdrawn_mode(wanted, files)
    }

    /// A new version may differ only in what copies are not compared by: line ends and litter.
    fn is_from_other_bytes(&self, wanted: &WantedCopy, files: &Files) -> bool {
        // A vendored copy may have come with a checkout, which the record knows nothing of.
        let recorded =
            self.recorded_state().filter(|_| !self.is_vendored).and_then(RecordedCopy::pin);
        let previous = self.previous.as_ref().filter(|old| old.digest == wanted.digest);
        let Some(old) = recorded.or(previous.map(|old| &old.entry.pin)) else { return false };
        let new = &wanted.entry.pin;
        let has_moved = !old.is_path() && !new.is_path() && old.hash() != new.hash();
        has_moved && Some(files.hash()) != wanted.piece.as_ref().map(Files::hash).or(new.hash())
    }

    /// A mode that is there and was never skillpm's is left: some file systems set it on everything.
    fn has_withdrawn_mode(&self, wanted: &WantedCopy, files: &Files) -> bool {
        let executables = wanted.executables();
        let recorded = self.recorded_state().into_iter().flat_map(|state| &state.executables);
        let mut withdrawn = recorded.filter(|path| !executables.contains(*path));
        withdrawn.any(|path| files.get(path.as_str()).is_some_and(|file| file.executable))
    }
}

pub fn decide(copy: &InstalledCopy) -> Action {
    let is_forced = copy.force == Force::Trash;
    let blocked =
        |obstacle| if is_forced { Action::Replace(Old::Trash) } else { Action::Blocked(obstacle) };
    match (&copy.found, &copy.wanted) {
        _ if copy.is_skipped => Action::Skip,
        (Found::Absent, Some(_)) => Action::Install,
        (Found::Source, Some(_)) => Action::InPlace,
        (Found::Other, Some(_)) => blocked(Obstacle::NotAFolder),
        (Found::Absent | Found::Source | Found::Other, None) => Action::Forget,
        (Found::Folder(on_disk, _), Some(wanted)) if copy.is_current() => {
            mend_modes(wanted, &on_disk.files)
        }
        (Found::Folder(on_disk, listing), Some(_)) => match disposal(copy, on_disk, listing) {
            Some(old) => Action::Replace(old),
            None if copy.current_files().is_some() => Action::Replace(Old::Trash),
            None => blocked(obstacle(copy, on_disk, listing)),
        },
        (Found::Folder(on_disk, listing), None) => match disposal(copy, on_disk, listing) {
            Some(_) if !on_disk.dotenvs.is_empty() => Action::Remove(Old::Trash),
            Some(old) => Action::Remove(old),
            // With no record, a folder is only known for a copy where the lock has just had it committed.
            None if copy.recorded.is_empty() => {
                let was_committed =
                    copy.is_vendored && copy.previous.is_some() && !copy.is_switched_off;
                if was_committed { Action::Release } else { Action::Forget }
            }
            None if copy.is_switched_off && is_forced => Action::Remove(Old::Trash),
            // It stays skillpm's, and out of git, so that its edits are there when it is switched on.
            None if copy.is_switched_off => Action::Skip,
            None => Action::Release,
        },
    }
}

/// What may be done with a copy, or `None` if it holds something of the user's.
fn disposal(copy: &InstalledCopy, on_disk: &Installed, listing: &Listing) -> Option<Old> {
    if !on_disk.strays.is_empty() {
        return None;
    }
    let was_locked = copy.previous_files().is_some();
    if let Some(state) = copy.recorded_state() {
        // Deleting a file is an edit, unless what is left is nothing that a host would load.
        let is_loaded =
            [SKILL_FILE, plugin::MANIFEST].iter().any(|name| listing.0.contains_key(*name));
        let has_deletions = state.files != *listing && is_loaded && !was_locked;
        let old = if state.adopted { Old::Trash } else { Old::Delete };
        return (!has_deletions || copy.wanted.is_none()).then_some(old);
    }
    // Git may have left some of a vendored copy's files out of a clone.
    let lacks_files = copy.wanted_listing().is_some_and(|wanted| listing.is_part_of(&wanted));
    (was_locked || lacks_files).then_some(Old::Trash)
}

fn mend_modes(wanted: &WantedCopy, files: &Files) -> Action {
    let lacks_mode = |path: &&RelPath| {
        HAS_MODES && files.get(path.as_str()).is_some_and(|file| !file.executable)
    };
    let lacking: Vec<_> = wanted.executables().iter().filter(lacks_mode).cloned().collect();
    if lacking.is_empty() { Action::Keep } else { Action::MakeExecutable(lacking) }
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
