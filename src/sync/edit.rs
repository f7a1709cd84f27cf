//! Writing one config file's entries.

use std::path::PathBuf;

use super::state_dir::StateDir;
use super::{ConfigPlan, EntryAction};
use crate::host::Config;
use crate::model::{Error, Result};
use crate::project::Project;
use crate::sys::fs::{self, Mode};
use crate::sys::text;

const ATTEMPTS: usize = 20;

/// Gives the file's name and where its old text is, if that went to the trash.
///
/// A host may rewrite its file at any time and takes no lock. So the edit is made to the file as it
/// is now, and made again if the file has changed by the time the draft is on disk.
pub fn edit_config(
    plan: &mut ConfigPlan,
    project: &Project,
    state_dir: &StateDir,
) -> Result<Option<(String, PathBuf)>> {
    let scaffold = plan.config.scaffold.clone();
    let names: Vec<_> = plan.steps.iter().map(|step| step.key.to_string()).collect();
    let mut trashed = None;
    for _ in 0..ATTEMPTS {
        let before = fs::read(&plan.file.path, text::LIMIT)?;
        plan.config = Config::read(&plan.file, scaffold.clone())?;
        plan.check_sides()?;
        let ConfigPlan { file, config, steps } = plan;
        let comments = config.comment_marks();
        let mut edits = Vec::new();
        for (name, step) in names.iter().zip(steps.iter_mut()).filter(|(_, step)| step.writes()) {
            match config.get(name) {
                now if now == step.wanted => {}
                now if now.is_some() && now != step.found => step.action = EntryAction::Theirs,
                _ => edits.push((name.as_str(), step.wanted.as_ref())),
            }
        }
        config.set(&edits.into_iter().collect()).map_err(|error| error.context(&file.name))?;
        let overrides = steps.iter().any(|step| step.action == EntryAction::Override);
        if before.is_some() && (overrides || config.comment_marks() < comments) {
            trashed = Some((file.name.clone(), state_dir.copy_to_trash(&file.path)?));
        }
        let draft = config
            .to_bytes()
            .map(|bytes| project.draft(&file.path, &bytes, Mode::Plain))
            .transpose()?;
        if fs::read(&file.path, text::LIMIT)? != before {
            continue;
        }
        if let Some(draft) = draft {
            draft.publish()?;
        } else {
            fs::remove(&file.path)?;
            fs::remove_empty(file.path.parent().unwrap_or(&file.path), &project.root);
        }
        return Ok(trashed);
    }
    Err(Error::new(format!("`{}` keeps changing, so it was left as it is", plan.file.name))
        .hint("close the program that is writing it, and sync again"))
}
