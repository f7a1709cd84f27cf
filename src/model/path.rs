//! Three kinds of path, each written with `/` on every platform.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::{Error, Result};

/// A path that stays inside whatever folder it is joined to, and is legal on every platform.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RelPath(String);
checked_text!(RelPath);

impl RelPath {
    pub fn under(&self, dir: &Path) -> PathBuf {
        self.0.split('/').fold(dir.to_owned(), |path, part| path.join(part))
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or(&self.0)
    }
}

impl std::borrow::Borrow<str> for RelPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl FromStr for RelPath {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split('/').find_map(fault) {
            Some(why) => Err(Error::new(format!("the path `{text}` {why}"))),
            None => Ok(Self(text.to_owned())),
        }
    }
}

fn fault(part: &str) -> Option<&'static str> {
    if matches!(part, "" | "." | "..") {
        Some("does not stay inside its folder")
    } else if names_git(part) {
        Some("names `.git`")
    } else if part.contains(|c: char| {
        c.is_control() || matches!(c, '<' | '>' | ':' | '"' | '|' | '?' | '*' | '\\')
    }) || part.ends_with(['.', ' '])
        || is_reserved_on_windows(part)
    {
        Some("is not legal on Windows")
    } else if part.len() > 255 {
        Some("has a name longer than 255 bytes")
    } else {
        None
    }
}

/// Whether some file system would take `name` for `.git`: macOS ignores certain invisible
/// characters, and Windows has short names.
pub fn names_git(name: &str) -> bool {
    let is_ignored = |c: &char| matches!(*c as u32, 0x200c..=0x200f | 0x202a..=0x202e | 0x206a..=0x206f | 0xfeff);
    let visible = || name.chars().filter(|c| !is_ignored(c)).map(|c| c.to_ascii_lowercase());
    visible().eq(".git".chars()) || visible().eq("git~1".chars())
}

pub(super) fn is_reserved_on_windows(name: &str) -> bool {
    let stem =
        name.as_bytes().split(|byte| *byte == b'.').next().unwrap_or_default().trim_ascii_end();
    let is_one_of = |stem: &[u8], names: &[&str]| {
        names.iter().any(|it| stem.eq_ignore_ascii_case(it.as_bytes()))
    };
    match stem {
        [port @ .., b'1'..=b'9'] => is_one_of(port, &["com", "lpt"]),
        _ => is_one_of(stem, &["con", "prn", "aux", "nul", "conin$", "conout$"]),
    }
}

/// A folder inside a source. The root is written `.`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Subdir(String);
checked_text!(Subdir, serde only);

impl Subdir {
    /// The path within the source, which is empty for its root.
    pub fn as_path(&self) -> &str {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// The path within the source of something in this folder.
    pub fn join(&self, name: &str) -> String {
        if self.is_root() { name.to_owned() } else { format!("{}/{name}", self.0) }
    }

    pub fn parts(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.split('/').filter(|part| !part.is_empty())
    }

    /// Whether `other` is this folder or lies in it.
    pub fn holds(&self, other: &Self) -> bool {
        self.parts().eq(other.parts().take(self.parts().count()))
    }

    pub fn name(&self) -> Option<&str> {
        self.parts().next_back()
    }
}

impl FromStr for Subdir {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts: Vec<_> =
            text.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
        if parts.contains(&"..") || text.contains(char::is_control) {
            return Err(Error::new(format!("`{text}` is not a folder inside the source")));
        }
        Ok(Self(parts.join("/")))
    }
}

impl std::fmt::Display for Subdir {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(if self.is_root() { "." } else { &self.0 })
    }
}

/// A path that the user gave, relative to the manifest unless it is absolute.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LocalPath(String);
checked_text!(LocalPath);

impl LocalPath {
    pub fn under(&self, root: &Path) -> PathBuf {
        match (self.0.strip_prefix("~/"), crate::sys::env::home()) {
            (Some(rest), Ok(home)) => home.join(rest),
            _ => root.join(&self.0),
        }
    }
}

impl FromStr for LocalPath {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.is_empty() || text.contains(char::is_control) {
            return Err(Error::new(format!(
                "`{text}` is not a path; in TOML, write a Windows path with `/`"
            )));
        }
        let text = text.replace('\\', "/");
        let parts: Vec<_> = text.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        let lead = &text[..text.len() - text.trim_start_matches('/').len()];
        let path = format!("{lead}{}", parts.join("/"));
        Ok(Self(if path.is_empty() { ".".to_owned() } else { path }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unsafe_paths_are_refused_on_every_platform() {
        let bad = [
            "",
            "/a",
            "../a",
            "a/../b",
            "a//b",
            ".git/x",
            "a/.GIT",
            "GIT~1/x",
            ".g\u{200c}it",
            "a\\b",
            "C:x",
            "a.",
            "a ",
            "nul",
            "Aux.md",
            "com1.txt",
            "a\nb",
            "a?b",
        ];
        for path in bad {
            assert!(path.parse::<RelPath>().is_err(), "{path:?}");
        }
        for path in [".env.example", ".github/x", "a b/é.md", "console.md", "com0", ".gitignore"] {
            assert!(path.parse::<RelPath>().is_ok(), "{path:?}");
        }
    }

    #[test]
    fn spellings_of_one_path_are_equal() {
        assert_eq!("./a\\b/".parse::<LocalPath>().unwrap().as_str(), "a/b");
        assert_eq!("/a//b".parse::<LocalPath>().unwrap().as_str(), "/a/b");
        assert_eq!("./".parse::<Subdir>().unwrap().to_string(), ".");
        assert!("a/../..".parse::<Subdir>().is_err());
    }
}
