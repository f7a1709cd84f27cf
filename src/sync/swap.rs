//! Moving one copy of a skill into or out of its place, by renames alone.
//!
//! The old copy is parked, the new one takes its place and is handed each `.env`, and only then is
//! the old one disposed of. A copy that is found parked shows a run that died on the way.

use std::path::{Path, PathBuf};

use super::secrets::Shipped;
use super::state_dir::StateDir;
use super::{Action, Found, InstalledCopy, Old};
use crate::model::Result;
use crate::sys::fs;

/// What went to the trash, and where it is now.
pub type Trashed = Vec<(String, PathBuf)>;

pub struct Swap<'a> {
    state_dir: &'a StateDir,
    copy: &'a InstalledCopy,
    /// The folder that the new copy's files are written in.
    pub stage: PathBuf,
    /// The new copy: that folder, or the one file in it.
    pub staged: PathBuf,
    parked: PathBuf,
}

impl<'a> Swap<'a> {
    pub fn new(state_dir: &'a StateDir, index: usize, copy: &'a InstalledCopy) -> Self {
        let stage = state_dir.stage().join(index.to_string());
        let staged =
            if copy.folder.holds_files() { stage.join(copy.file_name()) } else { stage.clone() };
        Self { state_dir, copy, stage, staged, parked: state_dir.parked(copy) }
    }

    /// Does all of an action but a removal, after finishing what an earlier run left undone.
    /// If that leaves a copy parked, says what is to become of it.
    pub fn bring_in(&self, action: &Action, trashed: &mut Trashed) -> Result<Option<Old>> {
        if *action == Action::Skip {
            return Ok(None);
        }
        let left = self.look_at_parked()?;
        if *action == Action::Install {
            match self.copy.link_target() {
                Some(target) => fs::link(target, &self.copy.path())?,
                None => self.swap_in(&left)?,
            }
        }
        if !matches!(left, Found::Absent) {
            if action.leaves_it_managed(self.copy) {
                self.hand_over(&left)?;
            }
            self.dispose(Old::Trash, trashed)?;
        }
        match action {
            Action::MakeExecutable(paths) => {
                let dir = self.copy.path();
                paths.iter().try_for_each(|path| fs::make_executable(&path.under(&dir)))?;
                Ok(None)
            }
            Action::Replace(old) => self.replace(*old).map(Some),
            _ => Ok(None),
        }
    }

    /// Parks the copy, and says what is to become of it.
    pub fn take_out(&self, old: Old) -> Result<Old> {
        let parked = self.park()?;
        let is_spare = self.is_only_ours(&parked) && dotenvs(&parked).is_empty();
        Ok(if is_spare { old } else { Old::Trash })
    }

    fn replace(&self, old: Old) -> Result<Old> {
        let parked = self.park()?;
        // If it cannot go back either, the next run finds it parked.
        self.swap_in(&parked).inspect_err(|_| drop(fs::rename(&self.parked, &self.copy.path())))?;
        let is_spare = self.hand_over(&parked)? && self.is_only_ours(&parked);
        Ok(if is_spare { old } else { Old::Trash })
    }

    /// Moves the copy to where nobody edits it, and says what it turns out to hold.
    fn park(&self) -> Result<Found> {
        fs::create_dirs(&self.state_dir.parking())?;
        fs::optional(fs::rename(&self.copy.path(), &self.parked))?;
        self.look_at_parked()
    }

    fn look_at_parked(&self) -> Result<Found> {
        let copy = self.copy;
        let mut found = Found::of(&copy.folder, &copy.name, &self.parked)?;
        if let Found::Folder(on_disk, listing) = &mut found {
            let locked = [copy.wanted.as_ref(), copy.previous.as_ref()];
            Shipped { recorded: &copy.recorded, locked }.set_aside(on_disk, listing)?;
        }
        Ok(found)
    }

    fn swap_in(&self, old: &Found) -> Result<()> {
        // Some sources have a `.env` of their own, which the user's replaces.
        dotenvs(old).iter().try_for_each(|dotenv| fs::remove(&self.staged.join(dotenv)))?;
        fs::create_dirs(&self.copy.folder.path)?;
        Ok(fs::rename(&self.staged, &self.copy.path())?)
    }

    /// Moves each `.env` over as it is, link or file, and says whether there was a place for all.
    fn hand_over(&self, old: &Found) -> Result<bool> {
        let (dir, mut has_all) = (self.copy.path(), true);
        for dotenv in dotenvs(old) {
            let to = dir.join(dotenv);
            let is_folder_or_free =
                |path: &Path| fs::kind(path).ok().flatten().is_none_or(|kind| kind.is_dir());
            let mut way = to.ancestors().skip(1).take_while(|path| path.starts_with(&dir));
            if fs::is_taken(&to) || !way.all(is_folder_or_free) {
                has_all = false;
                continue;
            }
            fs::create_dirs(to.parent().unwrap_or(&dir))?;
            fs::rename(&self.parked.join(dotenv), &to)?;
        }
        Ok(has_all)
    }

    /// A fetch or a question may have taken long enough for someone to edit the copy meanwhile, and
    /// there is no telling what is in a folder of packages.
    fn is_only_ours(&self, parked: &Found) -> bool {
        match (&self.copy.found, parked) {
            (Found::Folder(was, before), Found::Folder(is, now)) => {
                before == now && was.strays == is.strays && !is.has_packages
            }
            _ => false,
        }
    }

    pub fn dispose(&self, old: Old, trashed: &mut Trashed) -> Result<()> {
        if !fs::is_taken(&self.parked) {
            return Ok(());
        }
        let to = match old {
            Old::Trash => self.state_dir.trash(&self.copy.file_name())?,
            Old::Delete => {
                fs::create_dirs(&self.state_dir.stage())?;
                self.stage.with_extension("old")
            }
        };
        fs::rename(&self.parked, &to)?;
        trashed.extend((old == Old::Trash).then(|| (self.copy.shown(), to)));
        Ok(())
    }
}

fn dotenvs(found: &Found) -> &[PathBuf] {
    if let Found::Folder(on_disk, _) = found { &on_disk.dotenvs } else { &[] }
}
