//! What a skill's own `.gitignore` files exclude: its build output, its caches and its saved logins.

use std::collections::BTreeMap;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::Files;
use crate::model::{Error, Result};

/// The rules of each `.gitignore` in a skill, by its folder: `scripts/`, or nothing for the root.
#[derive(Default)]
pub struct OwnIgnores(BTreeMap<String, Gitignore>);

impl OwnIgnores {
    pub fn of(files: &Files) -> Result<Self> {
        let mut by_folder = BTreeMap::new();
        for file in files.iter() {
            let path = file.path.as_str();
            let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
            if name != ".gitignore" {
                continue;
            }
            let mut rules = GitignoreBuilder::new(".");
            let bytes = file.content.read()?;
            for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
                // Git too passes over a line that is no pattern.
                drop(rules.add_line(None, line));
            }
            let rules = rules.build().map_err(|why| Error::new(format!("`{path}`: {why}")))?;
            by_folder.insert(folder.to_owned(), rules);
        }
        Ok(Self(by_folder))
    }

    /// Whether git would ignore a file at `path`. Nothing comes back out of an ignored folder.
    pub fn excludes(&self, path: &str) -> bool {
        let mut folders = path.match_indices('/').map(|(slash, _)| &path[..slash]);
        folders.any(|folder| self.names(folder, true)) || self.names(path, false)
    }

    /// The nearest `.gitignore` that has a rule for `path` decides.
    fn names(&self, path: &str, is_folder: bool) -> bool {
        let starts = path.rmatch_indices('/').map(|(slash, _)| slash + 1).chain([0]);
        let mut verdicts = starts.filter_map(|start| {
            Some(self.0.get(&path[..start])?.matched(&path[start..], is_folder))
        });
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}

impl Files {
    /// These files without those that their own `.gitignore` excludes, unless `shipped` has them too.
    pub fn without_ignored_beyond(&self, shipped: &Self) -> Result<Self> {
        let ignores = OwnIgnores::of(self)?;
        Ok(self.only(|file| {
            shipped.get(file.path.as_str()).is_some() || !ignores.excludes(file.path.as_str())
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::skill::files::tests::files;

    #[test]
    fn paths_are_excluded_as_git_excludes_them() {
        let list: [(&str, &[u8]); 3] = [
            (".gitignore", b"# Ours\r\ndata/\r\n*.log\n!keep.log\n/top\n!data/back\n"),
            ("a/.gitignore", b"!*.log\n/out\n"),
            ("b.gitignore", b"*\n"),
        ];
        let ignores = OwnIgnores::of(&files(&list).unwrap()).unwrap();
        for path in ["data/x", "a/data/y/z", "data/back", "x.log", "b/x.log", "top", "a/out/x"] {
            assert!(ignores.excludes(path), "{path}");
        }
        for path in ["SKILL.md", "data", "keep.log", "a/x.log", "a/b/x.log", "a/top", "out"] {
            assert!(!ignores.excludes(path), "{path}");
        }
    }
}
