//! Links that git checked out as text.
//!
//! Under `core.symlinks=false`, the default on Windows, a committed link becomes a small file that
//! holds the link's target. Whatever then fails says "file exists" or "no frontmatter".

use std::path::Path;

use crate::model::{Error, Result};
use crate::sys::fs;

const MAX_TARGET: u64 = 1024;

/// Refuses a path that is such a file, or that leads through one.
pub fn refuse_text_link(path: &Path) -> Result<()> {
    if let Some(file) = path.ancestors().find(|path| fs::exists(path))
        && let Ok(Some(bytes)) = fs::read(file, MAX_TARGET)
        && let Ok(target) = str::from_utf8(&bytes)
        && could_be_target(target)
        && (target.contains('/') || fs::exists(&file.with_file_name(target)))
    {
        return Err(checked_out_as_text(&format!("`{}`", file.display()), target));
    }
    Ok(())
}

/// A link's target has no line end, and none of the punctuation of a config file.
pub(super) fn could_be_target(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "./-_@+ ".contains(c))
}

pub(super) fn checked_out_as_text(subject: &str, target: &str) -> Error {
    Error::new(format!("{subject} is a link to `{target}` that git checked out as a text file"))
        .hint("run `git config core.symlinks true` (Windows needs Developer Mode), delete the file, and check it out again")
}
