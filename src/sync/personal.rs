//! Keeping one person's choices out of the files that everybody shares.
//!
//! There are two goals: the person's, and the one that a teammate with no choices would have. Wherever
//! they differ in something that is committed, the teammate's holds.

use std::collections::BTreeSet;
use std::path::Path;

use itertools::Itertools;

use super::goal::{Goal, PersonalPart};
use crate::host::{ConfigFile, Folder};
use crate::model::{Notice, Result, list};
use crate::project::{Checkout, Project};
use crate::sys::fs::{self, Mode};
use crate::sys::text;

/// In the state folder: the config files that skillpm made for the person alone, a line each.
const OWN_FILES: &str = "personal-files";

impl Goal {
    /// Takes back each personal choice that would change a file that is committed.
    pub fn spare_shared_files(&mut self, shared: &Goal, project: &Project) -> Result<()> {
        let checkout = Checkout::around(&project.root);
        let tracks = |path: &Path| checkout.as_ref().is_some_and(|it| it.tracks(path));
        let folders = self.folders.iter().chain(&shared.folders).map(|(folder, _)| folder);
        for folder in folders.unique_by(|it| &it.path).cloned().collect_vec() {
            self.spare_folder(&folder, shared, &tracks);
        }
        let own_files = own_files(project)?;
        for file in
            self.files().chain(shared.files()).unique_by(|it| &it.path).cloned().collect_vec()
        {
            let is_ours = own_files.contains(&file.name);
            // A file that the project's own entries go in is about to be committed.
            // So is one of the user's own that git does not ignore.
            let is_shared = (!entries(shared, &file.path).is_empty()
                || !is_ours && fs::exists(&file.path))
                && checkout.as_ref().is_some_and(|it| is_ours || it.would_commit(&file.path));
            if is_shared || tracks(&file.path) {
                self.spare_config(&file, shared);
            } else if (is_ours || !fs::exists(&file.path))
                && entries(shared, &file.path).is_empty()
                && !entries(self, &file.path).is_empty()
            {
                self.personal.files.insert(file.name);
            }
        }
        let has_own_folder = self.folders.len() > shared.folders.len();
        for name in self.host_ignore_files.clone() {
            let differs = has_own_folder || !shared.host_ignore_files.contains(&name);
            if tracks(&project.root.join(name)) {
                self.personal.tracked_ignore_files.push(name);
                self.skip(name, Vec::from_iter(differs.then_some("the rules for your own hosts")));
            }
        }
        Ok(())
    }

    fn spare_folder(&mut self, folder: &Folder, shared: &Goal, tracks: &dyn Fn(&Path) -> bool) {
        let (own, theirs) = (self.copies_in(folder), shared.copies_in(folder));
        let added = own.keys().filter(|name| !theirs.contains_key(*name));
        let dropped = theirs.keys().filter(|name| !own.contains_key(*name));
        let differing = added.chain(dropped).cloned().collect_vec();
        // Each copy has a rule in these.
        let has_tracked_rules =
            [".gitignore", ".ignore"].iter().any(|it| tracks(&folder.path.join(it)));
        let mut skipped = Vec::new();
        for name in differing {
            let (path, their_copy) = (folder.path.join(folder.file_name(&name)), theirs.get(&name));
            if !(has_tracked_rules || tracks(&path) || self.is_vendored && their_copy.is_some()) {
                self.personal.copies.insert(path);
                continue;
            }
            skipped.push(format!("`{name}`"));
            match their_copy {
                Some(copy) => self.folder(folder).insert(name, copy.clone()),
                None => self.folder(folder).remove(&name),
            };
        }
        self.skip(&folder.name, skipped);
    }

    fn spare_config(&mut self, file: &ConfigFile, shared: &Goal) {
        let (own, theirs) = (entries(self, &file.path), entries(shared, &file.path));
        self.skip(
            &file.name,
            own.symmetric_difference(&theirs).map(|it| format!("`{it}`")).collect(),
        );
        let is_it = |it: &ConfigFile| it.path == file.path;
        for (own, theirs) in
            [(&mut self.configs, &shared.configs), (&mut self.served, &shared.served)]
        {
            own.retain(|it| !is_it(it));
            own.extend(theirs.iter().filter(|it| is_it(it)).cloned());
        }
        self.shared_servers.insert(file.path.clone(), shared.servers.clone());
        self.settings.remove(&file.path);
        self.settings
            .extend(shared.settings.get(&file.path).map(|it| (file.path.clone(), it.clone())));
    }

    fn skip(&mut self, place: &str, what: Vec<impl std::fmt::Display>) {
        if !what.is_empty() {
            let what = list(what);
            let notice = Notice::new(format!(
                "`{place}` is shared through git, so your own choice was skipped there for {what}"
            ));
            let loss = what
                .contains("`skillpm-on-demand`")
                .then_some("without that server, a host finds none of your skills on demand");
            self.personal.skipped.push(notice.details(loss));
        }
    }

    fn files(&self) -> impl Iterator<Item = &ConfigFile> {
        self.configs.iter().chain(self.settings.values().map(|(file, _)| file))
    }
}

/// The names of the servers and settings that a goal puts in the file at `path`.
fn entries(goal: &Goal, path: &Path) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for file in goal.files().filter(|file| file.path == path) {
        names.extend(goal.servers_in(file).into_keys().map(str::to_owned));
        names.extend(goal.settings_in(file).keys().cloned());
    }
    names
}

fn own_files(project: &Project) -> Result<BTreeSet<String>> {
    let listed = text::read(&project.state(OWN_FILES)?)?.unwrap_or_default();
    Ok(listed.content.lines().map(str::to_owned).collect())
}

impl PersonalPart {
    /// Has git ignore the person's own config files, and no longer those that have stopped being so.
    pub(super) fn hide_files(&self, project: &Project) -> Result<()> {
        let before = own_files(project)?;
        // Every worktree shares the list of rules, so another may have taken one out.
        for name in before.union(&self.files) {
            Checkout::set_excluded(&project.root.join(name), self.files.contains(name))?;
        }
        if before == self.files {
            return Ok(());
        }
        let list = project.state(OWN_FILES)?;
        if self.files.is_empty() {
            return Ok(fs::remove(&list)?);
        }
        project.write(&list, self.files.iter().join("\n").as_bytes(), Mode::Plain)
    }
}
