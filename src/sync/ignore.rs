//! The `.gitignore` in each skills folder, which ignores the managed skills and nothing else.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::copies::{Action, InstalledCopy};
use super::observe::IgnoreFile;
use crate::sys::text::{self, Text};

const START: &str = "# Installed by skillpm. Set `vendor = true` in skills.toml to commit them.";
const END: &str = "# End of skillpm's list.";

pub struct Edit {
    pub path: PathBuf,
    pub name: String,
    /// `None` removes the file.
    pub bytes: Option<Vec<u8>>,
}

/// The edit that makes a file list the managed copies in its folder, unless it does already.
pub fn plan(file: &IgnoreFile, copies: &[(InstalledCopy, Action)]) -> Option<Edit> {
    let (mut ignored, mut known) = (Vec::new(), BTreeSet::new());
    for (copy, action) in copies.iter().filter(|(copy, _)| copy.folder == file.folder) {
        known.insert(copy.name.as_str());
        if action.leaves_it_managed(copy) && !copy.is_vendored {
            ignored.push(copy.name.as_str());
        }
    }
    let new = with_block(&file.text, &ignored, &known);
    let bytes = (!new.content.is_empty()).then(|| new.to_bytes());
    (new != file.text).then(|| Edit { path: file.path.clone(), name: file.name.clone(), bytes })
}

/// A file with lines of the user's is theirs to commit, so only one without them ignores itself.
/// Those that they put in the list move out of it; `known` are the skills that skillpm may have listed.
fn with_block(old: &Text, names: &[&str], known: &BTreeSet<&str>) -> Text {
    let content = text::with_lf(&old.content);
    let (before, rest) = content.split_once(START).unwrap_or((&content, ""));
    let (inside, after) = rest.split_once(END).unwrap_or((rest, ""));
    let after = after.strip_prefix('\n').unwrap_or(after);
    let is_ours = |line: &str| {
        let folder = line.strip_prefix('/').and_then(|line| line.strip_suffix('/'));
        ["", START, "/.gitignore"].contains(&line) || folder.is_some_and(|it| known.contains(it))
    };
    let theirs = inside.lines().filter(|line| !is_ours(line)).map(|line| format!("{line}\n"));
    let after = String::from_iter(theirs) + after;
    if names.is_empty() {
        return old.rewritten(&format!("{before}{after}"));
    }
    let itself = if before.is_empty() && after.is_empty() { "/.gitignore\n" } else { "" };
    let gap = if before.is_empty() || before.ends_with('\n') { "" } else { "\n" };
    let rules = String::from_iter(names.iter().map(|name| format!("/{name}/\n")));
    old.rewritten(&format!("{before}{gap}{START}\n{itself}{rules}{END}\n{after}")).for_git()
}
