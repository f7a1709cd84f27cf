//! The `.gitignore` in each skills folder, which ignores the managed skills and nothing else.

use std::path::PathBuf;

use super::{Action, Inputs, Record, Site, observe};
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

pub fn plan(inputs: &Inputs, copies: &[(Site, Action)], record: &Record) -> Result<Vec<Edit>> {
    let mut edits = Vec::new();
    if inputs.project.scope == Scope::User {
        return Ok(edits);
    }
    for (folder, _) in observe::folders(inputs, record) {
        let managed = copies
            .iter()
            .filter(|(site, action)| site.folder == folder && action.leaves_it_managed(site));
        let names = Vec::from_iter(
            managed.filter(|_| !inputs.manifest.vendor).map(|(site, _)| site.name.as_str()),
        );
        let name = format!("{}/.gitignore", folder.name);
        let path = inputs.project.destination(&name)?;
        let old = text::read(&path)?.unwrap_or_default();
        let new = with_block(&old, &names);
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
fn with_block(old: &Text, names: &[&str]) -> Text {
    let content = text::with_lf(&old.content);
    let block = content
        .split_once(START)
        .and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    let (before, after) =
        block.map_or((&*content, ""), |(a, b)| (a, b.strip_prefix('\n').unwrap_or(b)));
    if names.is_empty() {
        return old.rewritten(&format!("{before}{after}"));
    }
    let itself = if before.is_empty() && after.is_empty() { "/.gitignore\n" } else { "" };
    let gap = if before.is_empty() || before.ends_with('\n') { "" } else { "\n" };
    let rules = String::from_iter(names.iter().map(|name| format!("/{name}/\n")));
    old.rewritten(&format!("{before}{gap}{START}\n{itself}{rules}{END}\n{after}"))
}
