//! What only an entry's files show: the skills inside it, and what an older lock does not list.

use crate::lock::Locked;
use crate::model::{CapabilityChange, Error, Notice, Result, list};
use crate::ops::Change;
use crate::skill::{Files, SKILL_FILE};

impl Change {
    /// Each entry whose files are at hand, with those files.
    fn contents(&self) -> impl Iterator<Item = (&Locked, &Files)> {
        let packages = self.plan.iter().flat_map(|plan| plan.survey.packages.values());
        packages.filter_map(|package| Some((&*package.entry, package.files.as_ref()?)))
    }

    pub(super) fn enforce_policy_on_contents(&self) -> Result<()> {
        let policy = &self.workspace.requirements.policy;
        if !policy.denies_capabilities() && !policy.denies_hashes() {
            return Ok(());
        }
        for (entry, files) in self.contents() {
            let deny = |why: String| {
                Error::new(format!("the policy denies `{}`", entry.id)).details([why])
            };
            for CapabilityChange { kind, .. } in unlisted(entry, files)? {
                if let Some(key) = policy.key_against_capability(kind) {
                    return Err(deny(format!(
                        "it has the capability `{kind}`, which {key} rules out"
                    )));
                }
            }
            let folders =
                files.iter().filter_map(|file| file.path.as_str().strip_suffix(SKILL_FILE));
            for folder in folders.filter(|folder| folder.ends_with('/')) {
                if let Some(key) = policy.key_against_hash(files.inside(folder)?.hash()) {
                    return Err(deny(format!("{key} rules out its `{folder}`")));
                }
            }
        }
        Ok(())
    }

    pub(super) fn upgrade_advice(&self) -> Option<Notice> {
        let has_more = |(entry, files): &(&Locked, &Files)| {
            unlisted(entry, files).is_ok_and(|more| !more.is_empty())
        };
        let names =
            list(self.contents().filter(has_more).map(|(entry, _)| format!("`{}`", entry.id)));
        let lock = &self.resolution.lock;
        let lacks = if !names.is_empty() {
            format!("list all that {names} can do")
        } else if lock.predates_trees && !lock.packages.is_empty() {
            "hold what its packages depend on".to_owned()
        } else {
            return None;
        };
        let notice = Notice::new(format!("skills.lock is too old to {lacks}"));
        Some(notice.hint("run `skillpm lock`, which moves no pin, and commit the lock"))
    }
}

fn unlisted(entry: &Locked, files: &Files) -> Result<Vec<CapabilityChange>> {
    if !entry.is_abridged {
        return Ok(Vec::new());
    }
    Ok(entry.capabilities.changes_to(&entry.in_full(files)?.capabilities))
}
