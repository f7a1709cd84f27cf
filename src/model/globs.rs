//! Patterns over a project's paths: the files that a rule is for, and the folders of a monorepo.

use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use globset::{GlobBuilder, GlobSet};

use super::{Error, Result};

fn compiled(text: &str) -> Result<GlobSet> {
    let glob = GlobBuilder::new(text).literal_separator(true).backslash_escape(true).build();
    let set = glob.and_then(|glob| GlobSet::new([glob]));
    set.map_err(|why| Error::new(format!("`{text}` is not a pattern: {}", why.kind())))
}

/// A pattern over files, such as `src/**/*.{ts,tsx}`. Hosts do the matching.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileGlob(String);
checked_text!(FileGlob);

impl FromStr for FileGlob {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        const LONGEST: usize = 1024;
        if text.trim().is_empty() || text.len() > LONGEST || text.contains(char::is_control) {
            return Err(Error::new("a pattern is one line of 1 to 1,024 characters"));
        }
        compiled(text).map(|_| Self(text.to_owned()))
    }
}

impl FileGlob {
    pub fn matches_everything(&self) -> bool {
        matches!(self.as_str(), "*" | "**" | "**/*" | "**/**")
    }

    /// The same without braces: `*.ts` and `*.tsx` for `*.{ts,tsx}`.
    pub fn alternatives(&self) -> Vec<String> {
        const MOST: usize = 256;
        let mut done = Vec::new();
        let mut pending = vec![self.0.clone()];
        while let Some(text) = pending.pop() {
            let innermost = text.split_once('}').and_then(|(start, after)| {
                start.rsplit_once('{').map(|(before, choices)| (before, choices, after))
            });
            match innermost.filter(|_| done.len() + pending.len() < MOST) {
                Some((before, choices, after)) => pending
                    .extend(choices.rsplit(',').map(|choice| format!("{before}{choice}{after}"))),
                None if done.contains(&text) => {}
                None => done.push(text),
            }
        }
        done
    }
}

/// A folder of the project, or a pattern over its folders, such as `apps/*`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FolderGlob(String);
checked_text!(FolderGlob);

impl FromStr for FolderGlob {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts: Vec<_> =
            text.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
        let is_absolute = text.starts_with(['/', '\\', '~']) || text.contains(':');
        if is_absolute || parts.contains(&"..") {
            return Err(Error::new(format!("`{text}` lies outside the project")));
        }
        if parts.is_empty() || text.contains(char::is_control) {
            return Err(Error::new(format!("`{text}` names no folder below the project's root")));
        }
        if text.contains("**") {
            let message = format!("`{text}` would make a member of every folder at every depth");
            return Err(Error::new(message + ": write one `*` for each level"));
        }
        parts.iter().try_for_each(|part| compiled(part).map(drop))?;
        Ok(Self(parts.join("/")))
    }
}

impl FolderGlob {
    /// What was typed in the folder `cwd` of the project at `root`.
    pub fn typed(text: &str, cwd: &Path, root: &Path) -> Result<Self> {
        let mut path = PathBuf::new();
        for part in cwd.join(text).components() {
            match part {
                Component::ParentDir => drop(path.pop()),
                part => path.push(part),
            }
        }
        let outside = |_| Error::new(format!("`{text}` lies outside the project"));
        let inside = path.strip_prefix(root).map_err(outside)?.to_string_lossy();
        if inside.is_empty() { "." } else { &inside }.parse()
    }

    /// Whether `path`, which is given from the root, is a folder that it matches or lies in one.
    pub fn covers(&self, path: &Path) -> bool {
        let mut parts = path.iter();
        self.levels().all(|(level, pattern)| {
            parts.next().is_some_and(|part| part == level || pattern.is_match(part))
        })
    }

    /// Each level of the pattern, with what it matches.
    pub fn levels(&self) -> impl Iterator<Item = (&str, GlobSet)> {
        self.0.split('/').map(|level| (level, compiled(level).unwrap_or_default()))
    }
}
