//! Finding again what skillpm had put in a member that has been renamed.

use std::path::Path;

use super::ignore_file::IgnoreFile;
use super::record::Recorded;
use crate::host::{ConfigFile, Folder, Target};
use crate::model::Result;
use crate::project::Project;
use crate::sys::fs;

impl Recorded {
    /// Gives the record of each place that has gone to the same place in each member that is new.
    pub fn follow_members(&mut self, project: &Project, target: &Target) -> Result<()> {
        let folders = self.folders.keys().map(|folder| &folder.name);
        let known: Vec<_> = folders.chain(self.configs.keys().map(|file| &file.name)).collect();
        let mut homes: Vec<_> =
            target.members.iter().map(|member| format!("{}/", member.name)).collect();
        homes.retain(|home| !known.iter().any(|name| name.starts_with(home)));
        let places = |name: &str, path: &Path| {
            let inner = in_member(name).filter(|_| !homes.is_empty() && !fs::exists(path));
            Vec::from_iter(
                inner.iter().flat_map(|inner| homes.iter().map(move |home| home.clone() + inner)),
            )
        };

        let mut moved = Self::default();
        for (old, copies) in &self.folders {
            for place in places(&old.pattern(), &old.path) {
                let Ok(new) = Folder::new(project, Path::new(&place)) else { continue };
                // The list that hides the copies from git has moved with them.
                let list = IgnoreFile::read(project, format!("{}/.gitignore", new.name))?;
                let rules = list.parts(|_| true).rules;
                for (name, states) in copies {
                    if rules.iter().any(|rule| rule.trim_matches('/') == new.file_name(name)) {
                        moved
                            .folders
                            .entry(new.clone())
                            .or_default()
                            .insert(name.clone(), states.clone());
                    }
                }
            }
        }
        // A config file has no mark of its own, so it has moved only if copies have moved beside it.
        let is_beside_copies = |file: &String| {
            let home = file.strip_suffix(in_member(file).unwrap_or_default()).unwrap_or(file);
            moved.folders.keys().any(|folder| folder.name.starts_with(home))
        };
        for (old, entries) in &self.configs {
            let files = places(&old.name, &old.path).into_iter().filter(is_beside_copies);
            let files =
                files.flat_map(|place| ConfigFile::new(project, Path::new(&place), old.dialect));
            moved.configs.extend(
                files.filter(|new| fs::exists(&new.path)).map(|new| (new, entries.clone())),
            );
        }
        self.folders.extend(moved.folders);
        self.configs.extend(moved.configs);
        Ok(())
    }
}

/// The end of a path that lies in some member, such as `.codex/config.toml` or `opencode.json`.
fn in_member(path: &str) -> Option<&str> {
    let slash = path.find("/.").or(path.rfind('/')).filter(|_| !path.starts_with('.'))?;
    Some(&path[slash + 1..])
}
