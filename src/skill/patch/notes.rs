//! What someone wrote above a patch's first file, as git allows.

use super::apply::{canonical, parse};

pub fn notes(patch: &[u8]) -> Vec<u8> {
    let patch = canonical(patch);
    let lines = || patch.split_inclusive(|byte| *byte == b'\n');
    let starts: &[&[u8]] = match lines().any(|line| line.starts_with(b"diff --git ")) {
        true => &[b"diff --git "],
        false => &[b"--- ", b"+++ ", b"@@ "],
    };
    let is_note = |line: &&[u8]| !starts.iter().any(|start| line.starts_with(start));
    lines().take_while(is_note).flatten().copied().collect()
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
    let quoted =
        notes.split_inclusive(|byte| *byte == b'\n').flat_map(|line| [b"# ", line].concat());
    quoted.chain(new).collect()
}
