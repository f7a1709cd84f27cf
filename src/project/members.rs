//! The folders of a monorepo in which people start an agent.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::{MANIFEST, Project};
use crate::model::{FolderGlob, Result};
use crate::sys::fs;

/// What stays behind in a folder once git has taken its package away, beside hidden folders.
const LEFTOVERS: [&str; 5] =
    ["node_modules", ".geminiignore", ".mcp.json", "opencode.json", ".DS_Store"];

impl Project {
    /// Each folder that one of `globs` matches, from the root, with those that match it. One that
    /// has a manifest is a project of its own. `own` are the folders of the project's own parts.
    pub fn members(
        &self,
        globs: &BTreeSet<FolderGlob>,
        own: &[String],
    ) -> Result<BTreeMap<String, BTreeSet<FolderGlob>>> {
        let mut members = BTreeMap::<_, BTreeSet<_>>::new();
        for glob in globs {
            for name in self.matches(glob)? {
                members.entry(name).or_default().insert(glob.clone());
            }
        }
        let mut kept = BTreeMap::new();
        for (name, globs) in members {
            let holds_own = own.iter().any(|own| Path::new(own).starts_with(&name));
            if holds_own || is_in_use(&self.destination(&name)?)? {
                kept.insert(name, globs);
            }
        }
        Ok(kept)
    }

    fn matches(&self, glob: &FolderGlob) -> Result<Vec<String>> {
        let mut found = vec![String::new()];
        for (level, pattern) in glob.levels() {
            for parent in std::mem::take(&mut found) {
                let folder = self.root.join(&parent);
                let mut names = vec![level.to_owned()];
                // A name such as `[id]` means itself, if there is such a folder.
                if !fs::is_dir(&folder.join(level)) {
                    names = names_in(&folder)?;
                    names.retain(|name| {
                        pattern.is_match(name) && !name.starts_with('.') && name != "node_modules"
                    });
                }
                let is_ours = |name: &&String| {
                    fs::is_dir(&folder.join(name))
                        && !fs::is_taken(&folder.join(name).join(MANIFEST))
                };
                found.extend(names.iter().filter(is_ours).map(|name| format!("{parent}{name}/")));
            }
        }
        Ok(found.iter().map(|name| name.trim_end_matches('/').to_owned()).collect())
    }
}

fn names_in(folder: &Path) -> Result<Vec<String>> {
    Ok(fs::entries(folder)?.into_iter().flat_map(|entry| entry.file_name().into_string()).collect())
}

fn is_in_use(folder: &Path) -> Result<bool> {
    let is_leftover = |name: &String| {
        LEFTOVERS.contains(&name.as_str())
            || name.starts_with('.') && fs::is_dir(&folder.join(name))
    };
    Ok(!names_in(folder)?.iter().all(is_leftover))
}
