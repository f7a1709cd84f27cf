//! What the user changed in a skill's copies, as opposed to what has changed in the lock since.

use crate::lock::Locked;
use crate::model::{Digest, Error, Notice, Result, count};
use crate::ops::Workspace;
use crate::ops::install::declare::from_installed;
use crate::package::{PartSwitch, Servers};
use crate::skill::patch::{self, Merged};
use crate::skill::{File, Files};
use crate::sync::{Found, Record, RecordedCopy};

pub struct Edits {
    /// The edited files, before any merge.
    pub ours: Files,
    /// The locked version with its patch and the edits, before any rename.
    pub merged: Merged,
    /// The hash of the edited copies.
    pub identity: Digest,
}

impl Edits {
    pub fn of(workspace: &Workspace, entry: &Locked) -> Result<Option<Self>> {
        let record = Record::read(workspace.project(), &*workspace.context.progress)?;
        let wanted = entry.patched_as_declared(
            &workspace.source_of(entry)?,
            &workspace.requirements,
            &workspace.patches,
        )?;
        let entry = &as_chosen(workspace, entry, &wanted)?;
        let (mut edited, mut is_installed) = (Vec::new(), false);
        for folder in workspace.homes_of(entry)? {
            let place = format!("{}/{}", folder.name, entry.name());
            let Found::Folder(mut copy, _) = Found::at(&folder.path.join(entry.name().as_str()))?
            else {
                continue;
            };
            let all = copy.files.clone();
            let unignored = all.without_ignored_beyond(&wanted)?;
            copy.files = unignored.without_secrets_beyond(&wanted);
            let ignored = all.iter().len() - unignored.iter().len();
            if ignored > 0 {
                let files = count(ignored, "file");
                let why = format!("left out: {files} that the `.gitignore` in `{place}` excludes");
                workspace.warn(Notice::new(why));
            }
            let is_left_out = |file: &&File| copy.files.get(file.path.as_str()).is_none();
            for file in unignored.iter().filter(is_left_out) {
                let why = format!("left out: `{place}/{}` may hold secrets", file.path);
                workspace.warn(Notice::new(why));
            }
            let listing = copy.files.listing();
            is_installed = true;
            if !copy.strays.is_empty() {
                return Err(Error::new(format!("`{place}` holds what no patch can carry"))
                    .details(copy.strays)
                    .hint(
                        "a patch holds files, not links, and only names that are legal everywhere",
                    ));
            }
            let states =
                record.folders.get(&folder.name.parse()?).and_then(|it| it.get(entry.name()));
            let states = states.map_or(&[][..], Vec::as_slice);
            let is_current = |state: &RecordedCopy| Some(state.files.hash()) == entry.identity();
            let behind = if states.iter().any(is_current) { None } else { states.first() };
            let files = from_installed(&copy.files, &wanted, entry)?;
            let is_untouched = match behind {
                Some(_) => {
                    states.iter().any(|state| state.files == listing)
                        || Some(listing.hash()) == entry.identity()
                }
                None => {
                    Some(listing.hash()) == entry.identity()
                        && files.executables() == wanted.executables()
                }
            };
            if !is_untouched {
                edited.push((place, copy.files, files, behind));
            }
        }
        if !is_installed {
            return Err(Error::new(format!(
                "`{}` is not installed, so it has no edits",
                entry.name()
            ))
            .hint("run `skillpm sync` first"));
        }
        let Some((_, copy, files, behind)) = edited.first() else { return Ok(None) };
        if edited.iter().any(|(_, other, ..)| other.listing() != copy.listing()) {
            return Err(Error::new(format!(
                "the copies of `{}` were edited differently",
                entry.name()
            ))
            .details(edited.iter().map(|(place, ..)| place))
            .hint(format!(
                "compare them with `skillpm diff {}`; then make them alike, or delete all but one",
                entry.id
            )));
        }
        let merged = match behind {
            Some(state) => {
                let base = as_installed(workspace, entry, state, copy)?;
                patch::merge(&from_installed(&base, &wanted, entry)?, files, &wanted)?
            }
            None => Merged { files: files.clone(), conflicts: Vec::new() },
        };
        Ok(Some(Self { ours: files.clone(), merged, identity: identity(copy)? }))
    }
}

/// The entry without the parts that the person has switched off, whose absence is no edit.
fn as_chosen(workspace: &Workspace, entry: &Locked, patched: &Files) -> Result<Locked> {
    let servers = Servers::wanted(&workspace.requirements, &workspace.current().0)?;
    let off = PartSwitch::off(entry, &workspace.requirements, &servers);
    let mut chosen = entry.clone();
    if !off.is_empty() {
        chosen.request.without.extend(off);
        chosen.describe(&chosen.adapt(patched, None)?)?;
    }
    Ok(chosen)
}

/// The hash by which an edited copy is known again, whatever secrets and ignored files it holds.
pub fn identity(copy: &Files) -> Result<Digest> {
    Ok(copy.without_ignored_beyond(&Files::default())?.without_secrets().listing().hash())
}

/// What a copy was when it was installed, from an earlier pin or with an earlier patch.
///
/// The record has only digests, so each file is taken from wherever it can still be had. One that
/// cannot is taken as empty, which makes a conflict of it if both sides have changed it.
fn as_installed(
    workspace: &Workspace,
    entry: &Locked,
    state: &RecordedCopy,
    copy: &Files,
) -> Result<Files> {
    let earlier = state.pin().map(|pin| Locked { pin: pin.clone(), ..entry.clone() });
    let mut known = vec![copy.clone()];
    for pin in earlier.into_iter().chain([entry.clone()]) {
        known.extend(workspace.files_of(&pin, &workspace.patches));
        known.extend(workspace.source_of(&pin).and_then(|files| pin.adapt(&files, None)));
    }
    let files = state.files.0.iter().map(|(path, digest)| {
        let found = known
            .iter()
            .find_map(|it| it.get(path.as_str()).filter(|it| it.text_digest == *digest));
        found.cloned().map_or_else(|| File::new(path.clone(), false, Vec::new().into()), Ok)
    });
    Files::new(files.collect::<Result<_>>()?)
}
