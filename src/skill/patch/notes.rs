//! What someone wrote above a patch's first file, as git allows.

use bstr::ByteSlice;

use super::apply::{canonical, parse};

pub fn notes(patch: &[u8]) -> Vec<u8> {
    let patch = canonical(patch);
    let is_gits = patch.lines().any(|line| line.starts_with_str("diff --git "));
    let starts: &[&str] = if is_gits { &["diff --git "] } else { &["--- ", "+++ ", "@@ "] };
    let is_note = |line: &&[u8]| !starts.iter().any(|start| line.starts_with_str(start));
    bstr::concat(patch.lines_with_terminator().take_while(is_note))
}

/// `new`, under the notes of the patch that it replaces.
pub fn with_notes_of(old: &[u8], new: Vec<u8>) -> Vec<u8> {
    let notes = notes(old);
    if new.is_empty() || notes.is_empty() {
        return new;
    }
    let files = |patch: &[u8]| parse(&canonical(patch)).ok().map(|parts| parts.len());
    let noted = [&notes[..], &new].concat();
    if files(&noted) == files(&new) {
        return noted;
    }
    // Above another diff, they would read as part of it.
    notes.lines_with_terminator().flat_map(|line| [&b"# "[..], line].concat()).chain(new).collect()
}
