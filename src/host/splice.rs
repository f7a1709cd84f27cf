//! Changes to a text that are worked out first and then made in one pass, so that a thousand of
//! them cost little more than one.

use std::ops::Range;

/// A part of a text, and what takes its place.
pub type Splice = (Range<usize>, String);

/// No two splices may overlap. Those that insert at one place do so in the order given.
pub fn apply(text: &mut String, mut splices: Vec<Splice>) {
    splices.sort_by_key(|(range, _)| (range.start, range.end));
    let added: usize = splices.iter().map(|(_, new)| new.len()).sum();
    let mut edited = String::with_capacity(text.len() + added);
    let mut copied = 0;
    for (range, new) in splices {
        edited += &text[copied..range.start];
        edited += &new;
        copied = range.end;
    }
    edited += &text[copied..];
    *text = edited;
}
