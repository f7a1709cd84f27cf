//! Carrying the edits in a host's copy back to what that copy was made from: one of the project's own
//! parts, or the one file of a fetched rule, agent or command.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::model::{Difference, Error, Result};
use crate::ops::Workspace;
use crate::package::Package;
use crate::skill::{Document, File, Files};
use crate::sync::{Action, Found, InstalledCopy, Obstacle, Plan};
use crate::sys::fs::Mode;
use crate::sys::text::{Text, with_lf};

pub struct Carried {
    /// The package's files with the edits.
    pub files: Files,
    /// The copies that those came from, which can now be replaced.
    pub copies: BTreeSet<PathBuf>,
}

impl Carried {
    /// `None` if no copy has edits. `original` is where to make an edit that cannot be carried.
    pub fn of(plan: &Plan, package: &Package, original: &str) -> Result<Option<Self>> {
        let mut carried = None::<Self>;
        for (copy, action) in plan.copies.iter().filter(|(copy, _)| copy.owner == package.entry.id)
        {
            if !matches!(action, Action::Blocked(Obstacle::Edited(_))) {
                continue;
            }
            let refuse = |why: &str| {
                Error::new(format!("the edits in `{}` cannot be carried back: {why}", copy.shown())).hint(format!(
                    "see them with `skillpm diff {0}` and drop them with `skillpm sync --force`; then make them in `{original}`, and run `skillpm patch {0}`",
                    package.name()
                ))
            };
            let files = edited(copy, package)?.map_err(refuse)?;
            let known = carried
                .get_or_insert_with(|| Self { files: files.clone(), copies: BTreeSet::new() });
            if known.files.listing() != files.listing() {
                return Err(refuse("another copy was edited differently"));
            }
            known.copies.insert(copy.path());
        }
        Ok(carried)
    }

    /// Writes them into the project's folder or file at `home`, whose files were `before`.
    pub fn write(&self, workspace: &Workspace, home: &Path, before: &Files) -> Result<()> {
        let project = workspace.project();
        let is_folder = crate::sys::fs::is_dir(home);
        for (path, _) in Difference::between(&before.listing().0, &self.files.listing().0) {
            let place =
                project.destination(if is_folder { path.under(home) } else { home.to_owned() })?;
            match self.files.get(path.as_str()) {
                Some(file) => {
                    let mode = if file.executable { Mode::Executable } else { Mode::Plain };
                    project.write(&place, &file.content.read()?, mode)?;
                }
                None => drop(workspace.move_to_trash(&place)?),
            }
        }
        Ok(())
    }
}

/// The package's files with one copy's edits, or why there are no such files.
fn edited(copy: &InstalledCopy, package: &Package) -> Result<Result<Files, &'static str>> {
    let (Found::Folder(on_disk, _), Some(wanted), Some(source)) =
        (&copy.found, &copy.wanted_files, &package.files)
    else {
        return Ok(Err("what it was made from is not at hand"));
    };
    if copy.is_link() || !on_disk.strays.is_empty() {
        return Ok(Err("it is no plain copy any more"));
    }
    if !copy.recorded.is_empty()
        && copy.recorded.iter().all(|state| state.files != wanted.listing())
    {
        return Ok(Err("what it was made from has changed too"));
    }
    if !package.entry.id.kind.is_file() {
        let is_whole = wanted.listing() == source.listing();
        return Ok(if is_whole {
            Ok(on_disk.files.clone())
        } else {
            Err("skillpm wrote that file")
        });
    }
    let text = |file: &File| Ok::<_, Error>(Text::decode(&file.content.read()?)?);
    let (file, name) = (source.only_file()?, &wanted.only_file()?.path);
    let Some(now) = on_disk.files.get(name.as_str()).filter(|_| on_disk.files.iter().len() == 1)
    else {
        return Ok(Err("it is no plain copy any more"));
    };
    let original = text(file)?;
    let body = Document::parse(&file.content.read()?)?.body;
    let [before, wanted, now] = [original.clone(), text(wanted.only_file()?)?, text(now)?]
        .map(|text| with_lf(&text.content).into_owned());
    let new = if wanted == before {
        Some(now)
    } else {
        with_body_of(&before, body.trim(), &wanted, &now)
            .filter(|_| !name.as_str().ends_with(".toml"))
    };
    let Some(new) = new else {
        return Ok(Err("they are to skillpm's translation, and not to its text alone"));
    };
    Ok(Ok(Files::new(vec![file.holding(original.rewritten(&new).to_bytes())?])?))
}

/// `original` with its `body` as it is in `edited`, if nothing else of `translated` was changed there.
fn with_body_of(original: &str, body: &str, translated: &str, edited: &str) -> Option<String> {
    let (head, tail) = translated.rsplit_once(body)?;
    let new = edited.strip_prefix(head)?.trim_end().strip_suffix(tail.trim_end())?;
    let (head, tail) = original.rsplit_once(body)?;
    Some(format!("{head}{new}{tail}"))
}
