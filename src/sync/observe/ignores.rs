//! Reading the ignore files, and finding the secrets that they must go on covering.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::Observer;
use crate::host::{Folder, HOSTS, Target};
use crate::model::secrets::is_secret_file;
use crate::model::{Result, SkillName};
use crate::skill::{File, Installed};
use crate::sync::disk::{CopyOnDisk, Disk, Found};
use crate::sync::goal::Goal;
use crate::sync::ignore_file::{self, FolderRules, IgnoreFile, IgnoreFiles};
use crate::sync::overlay::skipped_in;
use crate::sys::fs;

impl Observer<'_> {
    /// `team` is the target of a teammate, if the person has choices of their own.
    pub fn ignore_files(
        &self,
        goal: &Goal,
        disk: &Disk,
        team: Option<&Target>,
    ) -> Result<IgnoreFiles> {
        let project = self.project;
        let texts = disk.folders.par_iter().map(|(folder, _)| {
            [".gitignore", ".ignore"]
                .map(|name| IgnoreFile::read(project, format!("{}/{name}", folder.name)))
        });
        let mut files = IgnoreFiles::default();
        for ((folder, copies), [for_git, for_tools]) in
            disk.folders.iter().zip(texts.collect::<Vec<_>>())
        {
            let (for_git, for_tools) = (for_git?, for_tools?);
            let secrets = self.secrets_in(folder, copies, goal, &for_git)?;
            files.folders.push(FolderRules { folder: folder.clone(), for_git, for_tools, secrets });
        }
        for host in HOSTS.iter() {
            let Some(name) = host.ignore_file else { continue };
            let is_wanted = self.layout.hosts.iter().any(|own| own.id == host.id);
            if let Some(team) =
                team.filter(|_| is_wanted && self.git.tracks(&self.project.root.join(name)))
            {
                let own = self
                    .layout
                    .hosts
                    .iter()
                    .filter(|own| team.layout.hosts.iter().all(|host| host.id != own.id));
                files.skipped.extend(skipped_in(name, own.map(|host| host.id)));
                continue;
            }
            // A host that is started in a member reads that file there.
            let skills = host.folder(self.project.scope).unwrap_or_default();
            let homes =
                disk.folders.keys().filter_map(|folder| folder.name.strip_suffix(skills.to_str()?));
            for home in BTreeSet::from_iter(homes.filter(|home| home.ends_with('/')).chain([""])) {
                match IgnoreFile::read(self.project, format!("{home}{name}")) {
                    Ok(file) => files.hosts.push((file, is_wanted)),
                    Err(error) if is_wanted => return Err(error),
                    // A file that skillpm has no business with may be broken.
                    Err(_) => {}
                }
            }
        }
        Ok(files)
    }

    fn secrets_in(
        &self,
        folder: &Folder,
        copies: &BTreeMap<SkillName, CopyOnDisk>,
        goal: &Goal,
        for_git: &IgnoreFile,
    ) -> Result<BTreeMap<String, BTreeSet<String>>> {
        let mut found = Vec::new();
        for (name, copy) in copies {
            let wanted = goal.copies_in(folder).get(name);
            let is_vendored = wanted.map_or(self.layout.is_vendored, |wanted| wanted.is_vendored);
            let paths = match &copy.found {
                Found::Folder(on_disk, _) => self.secret_paths(
                    on_disk,
                    wanted.is_some_and(|wanted| wanted.entry.pin.is_path()),
                    is_vendored,
                ),
                // It was a managed copy, and the user has made it the skill's source.
                Found::Source if for_git.text.content.contains(&format!("\n/{name}/")) => self
                    .secret_paths(
                        &Installed::read(&folder.path.join(name.as_str()))?,
                        true,
                        is_vendored,
                    ),
                _ => continue,
            };
            found.extend(paths.into_iter().map(|path| (name.to_string(), path)));
        }
        let place = |(name, path): &(String, String)| folder.place_of(name, path);
        // A rule does nothing for a file that is committed, and every clone would have to write it.
        if self.layout.is_vendored || goal.copies_in(folder).values().any(|copy| copy.is_vendored) {
            found.retain(|secret| !self.git.tracks(&place(secret)));
        }
        for secret in ignore_file::listed_secrets(for_git) {
            let (name, path) = &secret;
            let was_read = copies
                .get(name.as_str())
                .is_some_and(|copy| matches!(copy.found, Found::Folder(..)));
            if (is_secret_file(path) || !was_read) && fs::is_taken(&place(&secret)) {
                found.push(secret);
            }
        }
        let mut secrets = BTreeMap::<_, BTreeSet<_>>::new();
        for (name, path) in found {
            secrets.entry(name).or_default().insert(path);
        }
        Ok(secrets)
    }

    /// In a skill that is the user's own, the files of secrets that it comes with are theirs too.
    fn secret_paths(&self, copy: &Installed, is_users_own: bool, is_vendored: bool) -> Vec<String> {
        let mut paths = Vec::from_iter(copy.dotenvs.iter().map(|path| path.display().to_string()));
        paths.extend(copy.edits_with_secrets.iter().map(ToString::to_string));
        if is_users_own {
            // Reading every file is worth it only where git is about to see them.
            let is_secret = |file: &&File| {
                is_secret_file(file.path.as_str()) || is_vendored && file.may_hold_secrets()
            };
            paths.extend(copy.files.iter().filter(is_secret).map(|file| file.path.to_string()));
        }
        paths
    }
}
