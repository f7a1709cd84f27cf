//! Patches: those that strangers wrote, and those that skillpm makes.

use std::path::{Component, Path};

use super::folder;
use crate::skill::patch::{apply, create, digest, merge, with_notes_of};
use crate::skill::{Files, is_litter};

/// The input is tried as a patch, and also as a file before and after an edit, split at a form feed.
pub fn patch(input: &[u8]) {
    let base = folder(&[
        ("SKILL.md", b"one\ntwo\nthree\n"),
        ("d/crlf", b"one\r\ntwo\r\nend"),
        ("bin", b"\0\x01"),
    ]);
    let patched = apply(&base, input);
    if let Some(text) = str::from_utf8(input).ok().filter(|text| !text.contains('\0')) {
        let saved = text.replace('\n', "\r\n");
        let hash = |files: Files| files.hash();
        assert_eq!(digest(saved.as_bytes()), digest(input));
        assert_eq!(apply(&base, saved.as_bytes()).ok().map(hash), patched.clone().ok().map(hash));
    }
    if let Ok(patched) = patched {
        for path in patched.iter().map(|file| file.path.as_str()) {
            let is_plain = |part| matches!(part, Component::Normal(name) if name != ".git");
            assert!(Path::new(path).components().all(is_plain) && !is_litter(path), "{path}");
        }
        can_be_recorded(&base, &patched);
        let rewritten = with_notes_of(input, create(&base, &patched).unwrap());
        assert_eq!(apply(&base, &rewritten).unwrap().listing(), patched.listing());
    }
    if let Some(at) = input.iter().position(|byte| *byte == 0x0c) {
        can_be_recorded(&folder(&[("f", &input[..at])]), &folder(&[("f", &input[at + 1..])]));
    }
}

fn can_be_recorded(old: &Files, new: &Files) {
    let patch = create(old, new).unwrap();
    let shown = String::from_utf8_lossy(&patch);
    let patched = apply(old, &patch).unwrap_or_else(|error| panic!("{error}\n{shown}"));
    assert_eq!(patched.listing(), new.listing(), "{shown}");
    for merged in [merge(old, new, old).unwrap(), merge(old, old, new).unwrap()] {
        assert_eq!((merged.files.listing(), merged.conflicts.len()), (new.listing(), 0));
    }
}
