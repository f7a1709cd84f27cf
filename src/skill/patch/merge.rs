//! Carrying local changes from one version of a skill to another.

use diffy::{IncompleteHunkStyle, MergeOptions};

use super::{as_text, bytes_of, paths_in, same_text, with_ends_of};
use crate::model::{RelPath, Result};
use crate::skill::{File, Files};
use crate::sys::text::with_lf;

#[derive(Clone, Debug)]
pub struct Merged {
    pub files: Files,
    /// A text that both sides changed holds markers. Anything else is ours, if we still have it.
    pub conflicts: Vec<RelPath>,
}

/// Merges three ways. `ours` is `base` with local changes, and `theirs` is the next version.
pub fn merge(base: &Files, ours: &Files, theirs: &Files) -> Result<Merged> {
    let (mut files, mut conflicts) = (Vec::new(), Vec::new());
    for path in paths_in([base, ours, theirs]) {
        let [base, ours, theirs] = [base, ours, theirs].map(|files| files.get(path.as_str()));
        let merged = if same_text(base, ours) || same_text(ours, theirs) {
            Ok(theirs.cloned())
        } else if same_text(base, theirs) {
            Ok(ours.cloned())
        } else if let Some((ours, theirs)) = ours.zip(theirs) {
            merge_file(base, ours, theirs)?.map(Some).map_err(Some)
        } else {
            Err(ours.or(theirs).cloned())
        };
        let file = merged.unwrap_or_else(|file| {
            conflicts.push(path.clone());
            file
        });
        let [was, we_are, they_are] = [base, ours, theirs].map(|f| f.is_some_and(|f| f.executable));
        files.extend(file.map(|file| File { executable: they_are || we_are && !was, ..file }));
    }
    // One side's new file may be the other's new folder, or differ from its file only by case.
    if Files::new(files.clone()).is_err() {
        let is_ours = |file: &File| ours.get(file.path.as_str()).is_some();
        let (kept, added): (Vec<_>, Vec<_>) = files.into_iter().partition(is_ours);
        files = kept;
        for file in added {
            files.push(file);
            if Files::new(files.clone()).is_err() {
                conflicts.extend(files.pop().map(|file| file.path));
            }
        }
        conflicts.sort();
        conflicts.dedup();
    }
    Ok(Merged { files: Files::new(files)?, conflicts })
}

/// The inner error is the file in conflict.
fn merge_file(base: Option<&File>, ours: &File, theirs: &File) -> Result<Result<File, File>> {
    let bytes = [bytes_of(base)?, ours.content.read()?, theirs.content.read()?];
    let [Some(base), Some(our_text), Some(their_text)] = bytes.each_ref().map(|b| as_text(b))
    else {
        return Ok(Err(ours.clone()));
    };
    let file = |text: String| ours.holding(with_ends_of(their_text, &text, &ours.path));
    let mut options = MergeOptions::new();
    options.set_incomplete_hunk_style(IncompleteHunkStyle::Git);
    Ok(match options.merge(&with_lf(base), &with_lf(our_text), &with_lf(their_text)) {
        Ok(text) => Ok(file(text)?),
        Err(text) => Err(file(text)?),
    })
}
