//! Reading the ignore files, and finding the secrets that they must go on covering.

use std::collections::{BTreeMap, BTreeSet};

use super::{FolderOnDisk, Found, Observer};
use crate::host::HOSTS;
use crate::model::Result;
use crate::model::secrets::is_secret_file;
use crate::project::Checkout;
use crate::skill::{File, Installed};
use crate::sync::ignore_file::{self, FolderRules, IgnoreFile, IgnoreFiles};
use crate::sys::fs;

impl Observer<'_> {
    pub(super) fn ignore_files(&self, folders: &[FolderOnDisk]) -> Result<IgnoreFiles> {
        let mut files = IgnoreFiles::default();
        for on_disk in folders {
            let folder = on_disk.folder.clone();
            let read = |name| IgnoreFile::read(self.project, format!("{}/{name}", folder.name));
            let (for_git, for_tools) = (read(".gitignore")?, read(".ignore")?);
            let secrets = self.secrets_in(on_disk, &for_git)?;
            files.folders.push(FolderRules { folder, for_git, for_tools, secrets });
        }
        for name in HOSTS.iter().filter_map(|host| host.ignore_file) {
            if self.goal.personal.tracked_ignore_files.contains(&name) {
                continue;
            }
            let is_wanted = self.goal.host_ignore_files.contains(&name);
            match IgnoreFile::read(self.project, name.to_owned()) {
                Ok(file) => files.hosts.push((file, is_wanted)),
                Err(error) if is_wanted => return Err(error),
                // A file that skillpm has no business with may be broken.
                Err(_) => {}
            }
        }
        Ok(files)
    }

    fn secrets_in(
        &self,
        FolderOnDisk { folder, copies, .. }: &FolderOnDisk,
        for_git: &IgnoreFile,
    ) -> Result<BTreeMap<String, BTreeSet<String>>> {
        let mut found = Vec::new();
        for (name, copy) in copies {
            let wanted = self.goal.copies_in(folder).get(name);
            let paths = match &copy.found {
                Found::Folder(on_disk, _) => {
                    self.secret_paths(on_disk, wanted.is_some_and(|it| it.entry.pin.is_path()))
                }
                // It was a managed copy, and the user has made it the skill's source.
                Found::Source if for_git.text.content.contains(&format!("\n/{name}/")) => {
                    self.secret_paths(&Installed::read(&folder.path.join(name.as_str()))?, true)
                }
                _ => continue,
            };
            found.extend(paths.into_iter().map(|path| (name.to_string(), path)));
        }
        let place = |(name, path): &(String, String)| folder.place_of(name, path);
        // A rule does nothing for a file that is committed, and every clone would have to write it.
        if self.goal.is_vendored
            && !found.is_empty()
            && let Some(checkout) = Checkout::around(&self.project.root)
        {
            found.retain(|secret| !checkout.tracks(&place(secret)));
        }
        for secret in ignore_file::listed_secrets(for_git) {
            let (name, path) = &secret;
            let was_read =
                copies.get(name.as_str()).is_some_and(|it| matches!(it.found, Found::Folder(..)));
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
    fn secret_paths(&self, copy: &Installed, is_users_own: bool) -> Vec<String> {
        let mut paths = Vec::from_iter(copy.dotenvs.iter().map(|path| path.display().to_string()));
        paths.extend(copy.edits_with_secrets.iter().map(ToString::to_string));
        if is_users_own {
            // Reading every file is worth it only where git is about to see them.
            let is_secret = |file: &&File| {
                is_secret_file(file.path.as_str())
                    || self.goal.is_vendored && file.may_hold_secrets()
            };
            paths.extend(copy.files.iter().filter(is_secret).map(|it| it.path.to_string()));
        }
        paths
    }
}
