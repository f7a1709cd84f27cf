//! Keeping one person's choices out of the files that everybody shares. Nothing here touches a disk.
//!
//! There are two goals: the person's, and the one that a teammate with no choices would have. Wherever
//! they differ in something that is committed, the teammate's holds.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::goal::Goal;
use crate::host::{ConfigFile, Folder, Key, WantedCopy, WantedEntry};
use crate::model::{Difference, Notice, list};

/// The ignore files in which each copy of a folder has a rule.
const RULE_FILES: [&str; 2] = [".gitignore", ".ignore"];

/// What git makes of a path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Standing {
    Tracked,
    /// It holds something of the user's, and `git add` would take it along.
    Untracked,
    /// Whether git sees it is up to skillpm: it is absent, hidden, or holds only skillpm's entries.
    #[default]
    Free,
    /// A rule of the user's keeps it out of commits, or there is no repository.
    Ignored,
}

#[derive(Debug, Default)]
pub struct Standings {
    pub of_paths: BTreeMap<PathBuf, Standing>,
}

impl Standings {
    fn of(&self, path: &Path) -> Standing {
        self.of_paths.get(path).copied().unwrap_or_default()
    }
}

/// The paths in folders whose standing [`overlay`] asks for. It also asks for each config file's.
pub fn contested(team: &Goal, mine: &Goal) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for folder in BTreeSet::from_iter(team.folders.keys().chain(mine.folders.keys())) {
        let differences = Difference::between(team.copies_in(folder), mine.copies_in(folder));
        paths.extend(differences.into_iter().map(|(name, _)| folder.path_of(name)));
        paths.extend(RULE_FILES.map(|name| folder.path.join(name)));
    }
    paths
}

/// `mine`, without each choice that would change a file that is committed.
pub fn overlay(team: &Goal, mut mine: Goal, git: &Standings) -> Goal {
    for folder in BTreeSet::from_iter(team.folders.keys().chain(mine.folders.keys()).cloned()) {
        spare_folder(&folder, team, &mut mine, git);
    }
    for file in BTreeSet::from_iter(team.configs.keys().chain(mine.configs.keys()).cloned()) {
        let has_teams_entries = !team.entries_in(&file).is_empty();
        match git.of(&file.path) {
            Standing::Ignored => {}
            Standing::Free if !has_teams_entries => {
                if !mine.entries_in(&file).is_empty() {
                    mine.personal.files.insert(file.path);
                }
            }
            Standing::Free | Standing::Tracked | Standing::Untracked => {
                spare_config(file, team, &mut mine)
            }
        }
    }
    mine
}

fn spare_folder(folder: &Folder, team: &Goal, mine: &mut Goal, git: &Standings) {
    let theirs = team.copies_in(folder);
    let own = mine.copies_in(folder).clone();
    let differing: Vec<_> =
        Difference::between(theirs, &own).into_iter().map(|(name, _)| name).collect();
    let has_tracked_rules =
        RULE_FILES.iter().any(|name| git.of(&folder.path.join(name)) == Standing::Tracked);
    let is_shared = |name| {
        let is_vendored = theirs.get(name).is_some_and(|copy: &WantedCopy| copy.is_vendored);
        has_tracked_rules || is_vendored || git.of(&folder.path_of(name)) == Standing::Tracked
    };
    let owners = |name| {
        [theirs, &own].into_iter().filter_map(move |copies| Some(copies.get(name)?.entry.name()))
    };
    // An entry's copies in one folder stand or fall together, or one could be there under two names.
    let spared: BTreeSet<_> =
        differing.iter().copied().filter(|name| is_shared(name)).flat_map(owners).collect();

    let mut skipped = Vec::new();
    for name in differing {
        if !owners(name).any(|owner| spared.contains(owner)) {
            mine.personal.copies.insert(folder.path_of(name));
            continue;
        }
        skipped.push(name);
        let copies = mine.folders.entry(folder.clone()).or_default();
        match theirs.get(name) {
            Some(copy) => copies.insert(name.clone(), copy.clone()),
            None => copies.remove(name),
        };
    }
    mine.personal.skipped.extend(skipped_in(&folder.name, skipped));
}

fn spare_config(file: ConfigFile, team: &Goal, mine: &mut Goal) {
    let values = |goal: &Goal| -> BTreeMap<_, _> {
        let value = |(key, entry): (_, &WantedEntry)| (Clone::clone(key), entry.value.clone());
        goal.entries_in(&file).iter().map(value).collect()
    };
    let (theirs, own) = (values(team), values(mine));
    let differing = Difference::between(&theirs, &own).into_iter().map(|(key, _)| key);
    let mut names = BTreeSet::new();
    for key in differing {
        let entry = [&*mine, team].into_iter().find_map(|goal| goal.entries_in(&file).get(key));
        let owners =
            entry.filter(|_| !matches!(key, Key::Server(_))).map(|entry| entry.owners.clone());
        names.extend(owners.as_ref().map_or(vec![key.to_string()], |owners| {
            owners.iter().map(ToString::to_string).collect()
        }));
        for owner in owners.into_iter().flatten().filter(|_| !theirs.contains_key(key)) {
            mine.personal.withheld.extend(file.readers.iter().map(|host| (*host, owner.clone())));
        }
    }
    mine.personal.skipped.extend(skipped_in(&file.name, names));
    mine.configs.remove(&file);
    mine.configs.extend(
        team.configs.get_key_value(&file).map(|(file, wanted)| (file.clone(), wanted.clone())),
    );
}

/// The warning that a choice was not followed in `place` for these copies or entries, if there are any.
pub fn skipped_in(place: &str, names: impl IntoIterator<Item = impl ToString>) -> Option<Notice> {
    let names = list(names.into_iter().map(|name| format!("`{}`", name.to_string())));
    let loss = names
        .contains("`skillpm-on-demand`")
        .then_some("without that server, a host finds none of your skills on demand");
    let message = format!(
        "`{place}` is shared through git, so your own choice was skipped there for {names}"
    );
    (!names.is_empty()).then(|| Notice::new(message).details(loss))
}
