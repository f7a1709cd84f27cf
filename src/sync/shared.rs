//! A skills folder that a link shares with another project, as between the worktrees of a repository.

use std::collections::BTreeSet;

use super::copies::Action;
use super::plan::Plan;
use super::record::Record;
use crate::model::{Error, Progress, Result};
use crate::project::{Project, Scope};
use crate::sys::fs;

impl Plan {
    /// Refuses to change a folder that another project manages, which would take that for an edit.
    pub fn check_unshared(&self, project: &Project, progress: &dyn Progress) -> Result<()> {
        let copies = self
            .copies
            .iter()
            .filter(|(_, action)| action.moves() || matches!(action, Action::Blocked(_)));
        let configs = self
            .configs
            .iter()
            .filter(|config| config.writes())
            .map(|config| (&config.file.path, &config.file.name));
        let mut changing = BTreeSet::from_iter(
            copies.map(|(copy, _)| (&copy.folder.path, &copy.folder.name)).chain(configs),
        );
        changing.retain(|(path, _)| {
            project.scope == Scope::Project && !path.starts_with(&project.root)
        });
        for (path, name) in changing {
            let other = Project::around(path)?;
            let record = Record::read(&other, progress).unwrap_or_default();
            let mut managed = record.folders.keys().chain(record.configs.keys()).map(|place| {
                let place = place.under(&other.root);
                if place.to_string_lossy().contains('*') { place.with_file_name("") } else { place }
            });
            if managed.any(|folder| fs::real_path(&folder).is_ok_and(|folder| folder == *path)) {
                let other = other.root.display();
                let message =
                    format!("`{name}` is shared with the project in `{other}`, which manages it");
                return Err(Error::new(message).hint(
                    "remove the link and run `skillpm sync`, so that each has copies of its own",
                ));
            }
        }
        Ok(())
    }
}
