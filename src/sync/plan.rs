//! What to do about each copy and each entry. Nothing here touches a disk, so a dry run, a check
//! and the real thing cannot disagree.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::copies::{self, Action, Force, InstalledCopy};
use super::goal::Goal;
use super::ignore_file::{Edit, IgnoreFiles};
use super::observe::{Disk, FolderOnDisk};
use super::record::Record;
use super::servers::{ConfigPlan, Planner};
use crate::model::{Notice, SkillName};
use crate::project::Variables;
use crate::skill::Files;

/// What of the user's may go to the trash to make room.
#[derive(Clone, Debug, Default)]
pub struct Overwrite {
    pub force: Force,
    /// Copies whose content the command has taken into the lock and the patches.
    pub copies: BTreeSet<PathBuf>,
}

pub struct Plan {
    pub goal: Goal,
    pub copies: Vec<(InstalledCopy, Action)>,
    pub configs: Vec<ConfigPlan>,
    /// The files of the skills that are to be written or that differ on disk, once they are fetched.
    pub files: BTreeMap<SkillName, Files>,
    pub warnings: Vec<Notice>,
    pub(super) ignore_files: IgnoreFiles,
    /// The record as it was found.
    pub(super) record: Record,
}

impl Plan {
    /// `previous` is the goal of the lock that the command started from. A fresh clone has no record,
    /// and only that shows which of its committed copies and entries are skillpm's.
    pub fn new(
        goal: Goal,
        previous: &Goal,
        record: Record,
        disk: Disk,
        variables: &Variables,
        overwrite: &Overwrite,
    ) -> Self {
        let Disk { folders, configs, ignore_files, mut warnings } = disk;
        let planner =
            Planner { goal: &goal, previous, record: &record, variables, force: overwrite.force };
        let configs = configs.into_iter().map(|it| planner.plan(it, &mut warnings)).collect();

        let mut copies = Vec::new();
        for FolderOnDisk { folder, recorded_as, copies: on_disk } in folders {
            let (wanted, previous) = (goal.copies_in(&folder), previous.copies_in(&folder));
            for (name, on_disk) in on_disk {
                let path = folder.path.join(folder.file_name(&name));
                let is_taken_in = overwrite.copies.contains(&path);
                let mut copy = InstalledCopy {
                    folder: folder.clone(),
                    found: on_disk.found,
                    is_skipped: !goal.selection.includes(&on_disk.owner.name),
                    is_switched_off: goal.switched_off.contains(&on_disk.owner.name),
                    owner: on_disk.owner,
                    is_vendored: goal.is_vendored && !goal.personal.copies.contains(&path),
                    recorded: Vec::new(),
                    previous: None,
                    wanted: wanted.get(&name).map(|it| Arc::clone(&it.entry)),
                    piece: wanted.get(&name).and_then(|it| it.piece.clone()),
                    previous_piece: None,
                    wanted_files: None,
                    is_torn: false,
                    lacks_packages: on_disk.lacks_packages,
                    force: if is_taken_in { Force::Trash } else { overwrite.force },
                    name,
                };
                if !on_disk.was_source {
                    let recorded =
                        recorded_as.iter().rev().find_map(|it| record.folders[it].get(&copy.name));
                    copy.recorded = recorded.cloned().unwrap_or_default();
                    if let Some(previous) = previous.get(&copy.name) {
                        (copy.previous, copy.previous_piece) =
                            (Some(Arc::clone(&previous.entry)), previous.piece.clone());
                    }
                }
                let action = copies::decide(&copy);
                copies.push((copy, action));
            }
        }
        Self { goal, copies, configs, files: BTreeMap::new(), warnings, ignore_files, record }
    }

    /// The skills whose files it takes to carry the plan out, or to say what is in its way.
    pub fn needs_files(&self) -> BTreeSet<&SkillName> {
        // With nowhere to install, a sync still proves that the lock can be restored.
        if self.goal.folders.is_empty() {
            return self
                .goal
                .skills
                .keys()
                .filter(|name| self.goal.selection.includes(name))
                .collect();
        }
        let needy = self.copies.iter().filter(|(copy, action)| {
            matches!(action, Action::Install | Action::Replace(_) | Action::Blocked(_))
                || copy.is_uncut() && !copy.is_skipped
        });
        needy.map(|(copy, _)| &copy.owner.name).collect()
    }

    /// Takes in the fetched files. A copy that only lacks some of them turns out to be no edit.
    pub fn add_files(&mut self, files: BTreeMap<SkillName, Files>) {
        for (copy, action) in &mut self.copies {
            if copy.wanted.is_some()
                && copy.piece.is_none()
                && let Some(files) = files.get(&copy.name)
            {
                copy.wanted_files = Some(files.clone());
                *action = copies::decide(copy);
            }
        }
        self.files = files;
    }

    /// The ignore files that have to change.
    pub fn ignore_edits(&self) -> Vec<Edit> {
        self.ignore_files.edits(&self.copies, &self.files)
    }
}
