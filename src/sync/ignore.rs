//! The `.gitignore` in each skills folder, which ignores the managed skills and nothing else.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{Action, Inputs, InstalledCopy, Record, observe};
use crate::model::Result;
use crate::project::Scope;
use crate::sys::text::{self, Text};

const START: &str = "# Installed by skillpm. Set `vendor = true` in skills.toml to commit them.";
const END: &str = "# End of skillpm's list.";

pub struct Edit {
    pub path: PathBuf,
    pub name: String,
    /// `None` removes the file.
    pub bytes: Option<Vec<u8>>,
}

pub fn plan(
    inputs: &Inputs,
    copies: &[(InstalledCopy, Action)],
    record: &Record,
) -> Result<Vec<Edit>> {
    let mut edits = Vec::new();
    if inputs.project.scope == Scope::User {
        return Ok(edits);
    }
    for (folder, _) in observe::folders(inputs, record) {
        let here = Vec::from_iter(copies.iter().filter(|(site, _)| site.folder == folder));
        let managed = here.iter().filter(|(site, action)| action.leaves_it_managed(site));
        let names = Vec::from_iter(
            managed.filter(|_| !inputs.manifest.vendor).map(|(site, _)| site.name.as_str()),
        );
        let known = BTreeSet::from_iter(here.iter().map(|(site, _)| site.name.as_str()));
        let name = format!("{}/.gitignore", folder.name);
        let path = inputs.project.destination(&name)?;
        let old = text::read(&path)?.unwrap_or_default();
        let new = with_block(&old, &names, &known);
        if new != old {
            edits.push(Edit {
                path,
                name,
                bytes: (!new.content.is_empty()).then(|| new.to_bytes()),
            });
        }
    }
    Ok(edits)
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
