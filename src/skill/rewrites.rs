//! Words that skillpm changes in an installed copy, with a note by which they are read back.
//!
//! A host that loads a plugin whole starts its servers from the plugin's own files, so the copy must
//! name the locked packages. To all the rest of skillpm the copy is still what the lock says: reading
//! it puts the old words back, and leaves any edit of the user's around them.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{File, Files};
use crate::model::{RelPath, Result};

const NOTE: &str = ".skillpm-rewrites.json";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rewrite {
    path: RelPath,
    from: String,
    to: String,
    /// How often `to` stands in the file before it.
    after: usize,
}

/// The files that differ in a copy.
#[derive(Default)]
pub struct Rewritten {
    pub rewrites: Vec<Rewrite>,
    files: Vec<File>,
}

impl Rewritten {
    /// Takes in a file whose `text` gets other words in some places, which must not overlap.
    pub fn add(
        &mut self,
        file: &File,
        text: &str,
        mut changes: Vec<(Range<usize>, String)>,
    ) -> Result<()> {
        changes.retain(|(place, to)| text[place.clone()] != *to);
        changes.sort_by_key(|(place, _)| place.start);
        let mut new = String::new();
        let mut end = 0;
        for (place, to) in changes {
            new += &text[end..place.start];
            end = place.end;
            let after = new.matches(&to).count();
            new += &to;
            let from = text[place].to_owned();
            self.rewrites.push(Rewrite { path: file.path.clone(), from, to, after });
        }
        self.files.push(file.holding(new + &text[end..])?);
        Ok(())
    }

    /// `files` as they are written.
    pub fn over(self, files: &Files) -> Result<Files> {
        if self.rewrites.is_empty() {
            return Ok(files.clone());
        }
        let note = File::text(NOTE, format!("{:#}\n", serde_json::json!(self.rewrites)))?;
        Ok(self.files.into_iter().chain([note]).fold(files.clone(), |all, file| all.with(file)))
    }
}

/// Takes the note out of a copy's files and puts the old words back. Gives those that it found.
pub(super) fn undo(files: &mut Vec<File>) -> Result<Vec<Rewrite>> {
    let Some(at) = files.iter().position(|file| file.path.as_str() == NOTE) else {
        return Ok(Vec::new());
    };
    let Ok(noted) = serde_json::from_slice::<Vec<Rewrite>>(&files[at].content.read()?) else {
        return Ok(Vec::new());
    };
    files.remove(at);
    let mut undone = Vec::new();
    for rewrite in noted.into_iter().rev() {
        if let Some(file) = files.iter_mut().find(|file| file.path == rewrite.path)
            && let Ok(mut text) = String::from_utf8(file.content.read()?)
            && let Some((start, _)) = text.match_indices(&rewrite.to).nth(rewrite.after)
        {
            text.replace_range(start..start + rewrite.to.len(), &rewrite.from);
            *file = file.holding(text)?;
            undone.insert(0, rewrite);
        }
    }
    Ok(undone)
}
