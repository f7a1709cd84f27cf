//! Local changes to a skill, as a diff in git's format.
//!
//! A patch is committed, so a checkout may convert its line ends. They therefore carry no meaning:
//! a patched file keeps the ends it had, and whatever would not survive the conversion (a lone
//! carriage return, another encoding) is stored as a binary patch.

mod apply;
mod binary;
mod create;
mod merge;
mod notes;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

pub use apply::{apply, digest};
pub use create::{create, show, show_file};
pub use merge::{Merged, merge};
pub use notes::{notes, with_notes_of};

use super::{File, Files};
use crate::model::{RelPath, Result};
use crate::sys::text::{Text, with_lf};

/// The time a diff takes can grow with the square of a text's length.
const MAX_TEXT: usize = 4 << 20;

/// The text of a file that a diff by lines can carry.
fn as_text(bytes: &[u8]) -> Option<&str> {
    let text = str::from_utf8(bytes).ok().filter(|text| text.len() <= MAX_TEXT)?;
    (!with_lf(text).contains(['\0', '\r'])).then_some(text)
}

/// `new`, with the line ends of the `old` that it replaces.
fn with_ends_of(old: &str, new: &str, path: &RelPath) -> String {
    let name = path.as_str().to_ascii_lowercase();
    // `cmd.exe` misreads a batch file with LF.
    let is_new_batch_file = old.is_empty() && (name.ends_with(".bat") || name.ends_with(".cmd"));
    let content = if is_new_batch_file { "\r\n" } else { old }.to_owned();
    Text { content, ..Text::default() }.rewritten(new).content
}

/// A file's bytes, or none if it is absent.
fn bytes_of(file: Option<&File>) -> Result<Vec<u8>> {
    file.map_or(Ok(Vec::new()), |file| file.content.read())
}

fn same_text(a: Option<&File>, b: Option<&File>) -> bool {
    a.map(|file| file.text_digest) == b.map(|file| file.text_digest)
}

fn paths_in<const N: usize>(lists: [&Files; N]) -> BTreeSet<&RelPath> {
    lists.into_iter().flat_map(Files::iter).map(|file| &file.path).collect()
}
