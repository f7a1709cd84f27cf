//! Which files git is not to see in this worktree. Nothing here touches a disk.
//!
//! A config that skillpm makes for one person is hidden, and they may then put a key in it. So it is
//! shown only once the team's entries are all that it holds.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::entries::ConfigPlan;
use super::ignore_file::Edit;
use super::survey::Survey;
use crate::model::Notice;

/// The files to hide, as long as they exist.
pub fn plan(
    survey: &Survey,
    configs: &[ConfigPlan],
    edits: &[Edit],
    warnings: &mut Vec<Notice>,
) -> BTreeSet<PathBuf> {
    let Survey { goal, disk, selection, .. } = survey;
    let untracked = disk.hidden.iter().filter(|(_, file)| !file.is_tracked);
    let mut hidden: BTreeSet<_> =
        untracked.map(|(path, _)| path).chain(&goal.personal.files).cloned().collect();

    for plan in configs {
        let (path, name) = (&plan.file.path, &plan.file.name);
        if goal.personal.files.contains(path) || goal.entries_in(&plan.file).is_empty() {
            continue;
        }
        if hidden.contains(path) && selection.is_everything() {
            if plan.holds_only_ours() {
                hidden.remove(path);
            } else {
                let message = format!(
                    "the project has entries in `{name}`, but git still ignores it, since it holds settings of your own"
                );
                warnings.push(Notice::new(message).hint(format!(
                    "move yours out and sync again, or share them with `git add --force {name}`"
                )));
            }
        } else if disk.hidden_elsewhere.contains(path) {
            let message =
                format!("git ignores `{name}`, since it is a personal file in another worktree");
            warnings.push(
                Notice::new(message).hint(format!("commit it here with `git add --force {name}`")),
            );
        }
    }

    for (file, is_wanted) in &disk.ignore_files.hosts {
        let is_written = edits.iter().any(|edit| edit.path == file.path && edit.bytes.is_some());
        let is_tracked = disk.hidden.get(&file.path).is_some_and(|file| file.is_tracked);
        if file.is_only_for_hosts() {
            if *is_wanted && !is_tracked && (is_written || !file.text.content.is_empty()) {
                hidden.insert(file.path.clone());
            }
        } else if hidden.remove(&file.path) {
            warnings.push(Notice::new(format!(
                "`{}` has rules of your own, so git sees it from now on",
                file.name
            )));
        }
    }
    hidden
}
