//! Saying which manifest a command writes, where that is not plain from the working directory.

use std::path::Path;

use super::Ui;
use crate::model::{Notice, Result, shell_word};
use crate::project::{Checkout, MANIFEST, Project, Scope};
use crate::sys::{env, fs};

/// Names the manifest if it lies above `cwd`.
pub fn name_manifest(project: &Project, cwd: &Path, ui: &Ui) {
    if project.scope == Scope::Project && project.root != cwd {
        ui.status(format!("Using {}", fs::relative(&project.root.join(MANIFEST), cwd)));
    }
}

/// Before a project is started below its repository's root, offers the root instead.
pub fn offer_root(project: &mut Project, ui: &Ui) -> Result<()> {
    let Some(root) = Checkout::root_above(&project.root) else { return Ok(()) };
    // A repository of dotfiles holds every folder of the user's, and is none's project.
    let is_home = env::home().is_ok_and(|home| home == root);
    if project.scope == Scope::User || project.has_manifest() || root == project.root || is_home {
        return Ok(());
    }
    let here = fs::relative(&project.root, root);
    if !ui.asks() {
        let message = format!("starting a project in `{here}`, below the repository's root");
        ui.warn(Notice::new(message).hint(format!(
            "an agent that starts at the root may not see its skills; add them there with `skillpm -C {} add SOURCE`",
            shell_word(root.display())
        )));
    } else if ui.confirm(
        &format!("Start the project at the repository's root, and not in `{here}`?"),
        true,
    )? {
        *project = Project::at(root)?;
    }
    Ok(())
}
