//! What git makes of the places in a goal. Most syncs ask nothing, and then its index is not read.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use super::Observer;
use crate::host::{Config, ConfigFile, WantedCopy};
use crate::lock::Lock;
use crate::model::{Kind, Result};
use crate::project::{Checkout, HiddenFiles, MANIFEST, Project};
use crate::requirements::Requirements;
use crate::skill::{is_in_packages, is_litter, is_script_by_name};
use crate::sync::disk::{Disk, HiddenFile};
use crate::sync::goal::Goal;
use crate::sync::ignore_file::is_only_a_list;
use crate::sync::overlay::{self, Standing, Standings};
use crate::sync::record::RecordedCopy;
use crate::sys::{fs, locked, text};

pub struct Git<'a> {
    project: &'a Project,
    checkout: Mutex<OnceCell<Option<Checkout>>>,
    pub hidden: HiddenFiles,
    read_last_commit: &'a LastCommit<'a>,
    last_commit: OnceLock<Option<(Requirements, Lock)>>,
}

type LastCommit<'a> = dyn Fn() -> Option<(Requirements, Lock)> + Sync + 'a;

impl<'a> Git<'a> {
    pub fn of(project: &'a Project, read_last_commit: &'a LastCommit<'a>) -> Result<Self> {
        let (checkout, last_commit) = Default::default();
        Ok(Self {
            project,
            checkout,
            hidden: HiddenFiles::read(project)?,
            read_last_commit,
            last_commit,
        })
    }

    pub fn last_commit(&self) -> Option<&(Requirements, Lock)> {
        self.last_commit.get_or_init(self.read_last_commit).as_ref()
    }

    /// `None` outside a checkout.
    fn ask<T>(&self, question: impl FnOnce(&Checkout) -> T) -> Option<T> {
        locked(&self.checkout)
            .get_or_init(|| Checkout::around(&self.project.root))
            .as_ref()
            .map(question)
    }

    pub fn tracks(&self, path: &Path) -> bool {
        self.ask(|checkout| checkout.tracks(path)).unwrap_or(false)
    }

    /// Whether a file is one person's, so that nothing of it may reach a file that is committed.
    pub fn is_private(&self, path: &Path) -> bool {
        let root = &self.project.root;
        let is_singled_out =
            |git: &Checkout| git.ignores(path) && !git.ignores(&root.join(MANIFEST));
        !path.starts_with(root) || self.ask(is_singled_out) == Some(true)
    }

    /// The code that is committed in a copy's `node_modules` and the like, and that its source lacks.
    pub fn committed_litter(&self, wanted: &WantedCopy, copy: &Path) -> Vec<String> {
        let shipped: BTreeSet<_> = wanted.shipped_litter().map(|(path, _)| path.as_str()).collect();
        let ships_packages = shipped.iter().any(|path| is_in_packages(path));
        let is_code = |path: &str| {
            is_in_packages(path) && !ships_packages
                || path.parse().is_ok_and(|path| is_script_by_name(&path))
        };
        let mut paths = self.ask(|checkout| checkout.tracked_in(copy)).unwrap_or_default();
        paths.retain(|path| is_litter(path) && is_code(path) && !shipped.contains(&**path));
        paths.retain(|path| fs::is_taken(&copy.join(path)));
        paths
    }
}

impl Observer<'_> {
    /// Whether a teammate has committed something in the place of a copy whose entry is gone.
    pub fn is_taken_over(&self, path: &Path, recorded: &[RecordedCopy]) -> bool {
        let Some(owner) = recorded.first().and_then(RecordedCopy::owner) else { return false };
        let lacks_it = |lock: &Lock| lock.get(&owner.name).is_none();
        // Git tracks a vendored copy in any case. It was kept on purpose only if its fellows have gone.
        let has_fellow = || {
            self.recorded.folders.iter().any(|(folder, copies)| {
                let is_its = |states: &Vec<RecordedCopy>| states.iter().any(|state| state.vendored);
                let place = folder.path_of(&owner.name);
                let is_copy = || {
                    fs::kind(&place).is_ok_and(|kind| kind.is_some_and(|kind| !kind.is_symlink()))
                };
                copies.get(&owner.name).is_some_and(is_its) && place != path && is_copy()
            })
        };
        let was_vendored = self.layout.is_vendored || recorded.iter().any(|state| state.vendored);
        lacks_it(self.lock)
            && lacks_it(self.old_lock)
            && (!was_vendored
                || self.lies_in_own(path) && owner.kind != Kind::Plugin && !has_fellow())
            && self.git.ask(|checkout| checkout.lists(path)) == Some(true)
            && self.git.last_commit().is_some_and(|(_, lock)| lacks_it(lock))
    }

    pub fn lies_in_own(&self, path: &Path) -> bool {
        self.layout.own.iter().any(|own| path.starts_with(self.project.root.join(own)))
    }

    /// What git makes of each place that the two goals may differ in.
    pub fn standings(&self, team: &Goal, mine: &Goal) -> Standings {
        let tracked =
            overlay::contested(team, mine).into_iter().filter(|path| self.git.tracks(path));
        let mut standings =
            Standings { of_paths: tracked.map(|path| (path, Standing::Tracked)).collect() };
        for file in team.configs.keys().chain(mine.configs.keys()) {
            standings.of_paths.insert(file.path.clone(), self.standing(file));
        }
        standings
    }

    fn standing(&self, file: &ConfigFile) -> Standing {
        let hidden = &self.git.hidden;
        let is_ignored = || {
            let would_commit = self.git.ask(|checkout| checkout.would_commit(&file.path));
            would_commit != Some(true) && !hidden.elsewhere.contains(&file.path)
        };
        if self.git.tracks(&file.path) {
            Standing::Tracked
        } else if hidden.here.contains(&file.path) {
            Standing::Free
        } else if is_ignored() {
            Standing::Ignored
        } else if !fs::exists(&file.path) || self.holds_only_recorded(&file.path, &file.path) {
            Standing::Free
        } else {
            Standing::Untracked
        }
    }

    /// Whether the file at `content` holds nothing but what the record has for the config at `path`.
    fn holds_only_recorded(&self, path: &Path, content: &Path) -> bool {
        let mut configs = self.recorded.configs.iter();
        let Some((file, (_, entries))) = configs.find(|(file, _)| file.path == path) else {
            return false;
        };
        let file = ConfigFile { path: content.to_owned(), ..file.clone() };
        Config::read(&file, Default::default()).is_ok_and(|config| {
            let unchanged = entries.iter().map(|(key, values)| (key.to_string(), values));
            let unchanged = unchanged.filter(|(name, values)| {
                config.get(name).is_some_and(|found| values.contains(&found))
            });
            config.holds_only(&Vec::from_iter(unchanged.map(|(name, _)| name)))
        })
    }

    pub fn hidden_files(&self, goal: &Goal, disk: &mut Disk) -> Result<()> {
        let hidden = &self.git.hidden;
        for path in &hidden.here {
            let spare_path: PathBuf = hidden.spare_of(path);
            let spare = fs::read(&spare_path, text::LIMIT)?.unwrap_or_default();
            let now = fs::read(path, text::LIMIT)?;
            let differs = now.as_ref() != Some(&spare);
            let has_entries = goal
                .configs
                .iter()
                .any(|(file, wanted)| file.path == *path && !wanted.entries.is_empty());
            let is_tracked = (differs || has_entries) && self.git.tracks(path);
            let is_only_ours =
                || is_only_a_list(&spare) || self.holds_only_recorded(path, &spare_path);
            let is_lost = differs && (is_tracked || now.is_none()) && !is_only_ours();
            disk.hidden.insert(path.clone(), HiddenFile { is_tracked, is_lost });
        }
        disk.hidden_elsewhere =
            hidden.elsewhere.iter().filter(|path| !self.git.tracks(path)).cloned().collect();
        Ok(())
    }
}
