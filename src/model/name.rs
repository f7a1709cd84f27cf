//! Names that end up in paths, configs or other programs' arguments, and so are checked first.

use std::str::FromStr;

use super::path::is_reserved_on_windows;
use super::{Error, Result};

/// Whether `text` is 1 to `most` letters, digits and `extra` characters.
fn is_word(text: &str, most: usize, extra: &str) -> bool {
    (1..=most).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || extra.contains(c))
}

fn starts_alphanumeric(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
}

/// A skill's key in the manifest, which is also the folder it is installed as.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SkillName(String);
checked_text!(SkillName);

impl SkillName {
    /// The valid name closest to any text, if it has a letter or digit.
    pub fn slug(text: &str) -> Option<Self> {
        let lower = text.to_lowercase();
        let words = lower.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let slug = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
        let slug = slug.trim_start_matches(['_', '-']);
        slug[..slug.len().min(64)].trim_end_matches('-').parse().ok()
    }

    /// This name, or while `is_taken` says so, this name with a number after it.
    pub fn unless(self, is_taken: impl Fn(&Self) -> bool) -> Self {
        let (mut name, mut number) = (self.clone(), 1);
        while is_taken(&name) {
            number += 1;
            name = Self(format!("{:.56}-{number}", self.0));
        }
        name
    }

    /// The key for a skill that another refers to as `name`, `group/name` or `package#name`.
    pub fn for_reference(reference: &str) -> Option<Self> {
        let last = reference.rsplit(['/', '#']).next().unwrap_or(reference);
        last.parse().ok().or_else(|| Self::slug(last))
    }
}

impl FromStr for SkillName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_lower = !text.contains(|c: char| c.is_ascii_uppercase());
        if !(is_word(text, 64, "-_") && starts_alphanumeric(text) && is_lower) {
            return Err(Error::new(format!(
                "`{text}` is not a valid name: use 1 to 64 lower-case letters, digits, `-` or `_`, \
                 starting with a letter or digit"
            )));
        }
        if is_reserved_on_windows(text) {
            return Err(Error::new(format!("`{text}` is not a valid name: Windows reserves it")));
        }
        Ok(Self(text.to_owned()))
    }
}

impl std::borrow::Borrow<str> for SkillName {
    fn borrow(&self) -> &str {
        &self.0
    }
}

/// The name of an environment variable.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VarName(String);
checked_text!(VarName);

impl FromStr for VarName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if is_word(text, 256, "_") && !text.starts_with(|c: char| c.is_ascii_digit()) {
            return Ok(Self(text.to_owned()));
        }
        // The text is not repeated, since the usual slip is `NAME=secret`.
        Err(Error::new("a variable's name is letters, digits and `_`; its value belongs in `.env`"))
    }
}

/// The name of an MCP server.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ServerName(String);
checked_text!(ServerName);

impl FromStr for ServerName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if is_word(text, 128, "-_.") && starts_alphanumeric(text) {
            return Ok(Self(text.to_owned()));
        }
        Err(Error::new(format!(
            "`{text}` is not a valid server name: use letters, digits, `-`, `_` or `.`"
        )))
    }
}

/// A package's name, which no client can take for an option, a path or a URL.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PackageName(String);
checked_text!(PackageName);

impl FromStr for PackageName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_part = |part: &str| is_word(part, 214, "-_.") && starts_alphanumeric(part);
        let is_valid = match text.strip_prefix('@').and_then(|rest| rest.split_once('/')) {
            Some((scope, name)) => is_part(scope) && is_part(name),
            None => is_part(text),
        };
        if is_valid && !looks_like_archive(text) {
            return Ok(Self(text.to_owned()));
        }
        Err(Error::new(format!("`{text}` is not a package name")))
    }
}

/// npm and pip open a local file when given a word with one of these endings.
pub(super) fn looks_like_archive(text: &str) -> bool {
    const ENDINGS: [&str; 11] =
        [".tgz", ".tar", ".gz", ".zip", ".whl", ".bz2", ".tbz", ".xz", ".txz", ".lz", ".tlz"];
    let text = text.to_ascii_lowercase();
    ENDINGS.iter().chain(&[".lzma"]).any(|ending| text.ends_with(ending))
}

/// The name of a git branch or tag.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RefName(String);
checked_text!(RefName);

impl FromStr for RefName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_bad = |c: char| c.is_control() || " ~^:?*[\\".contains(c);
        if text.is_empty() || text.starts_with('-') || text.contains(is_bad) || text.contains("..")
        {
            return Err(Error::new(format!("`{text}` is not a valid branch or tag name")));
        }
        Ok(Self(text.to_owned()))
    }
}

/// A commit id, or the start of one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rev(String);
checked_text!(Rev);

impl FromStr for Rev {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if (7..=40).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(Self(text.to_ascii_lowercase()));
        }
        Err(Error::new(format!(
            "`{text}` is not a commit id of 7 to 40 hex digits; for a name, use `tag` or `branch`"
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slugs_of_names_seen_in_the_wild() {
        let slug = |text| SkillName::slug(text).map(|name| name.to_string());
        assert_eq!(slug("Best-Practice Creator").unwrap(), "best-practice-creator");
        assert_eq!(slug("stitch::x").unwrap(), "stitch-x");
        assert_eq!(slug("-21risk-automation").unwrap(), "21risk-automation");
        assert_eq!(slug("日本語"), None);
    }

    #[test]
    fn keys_cannot_be_paths() {
        for bad in ["", "..", "a/b", "a\\b", "-a", "_a", "A", "con", "a.b", &"a".repeat(65)] {
            assert!(bad.parse::<SkillName>().is_err(), "{bad}");
        }
    }

    #[test]
    fn package_names_cannot_be_options_files_or_urls() {
        for bad in ["--x", "./x", "a/b", "a@file:x", "a @ file:///x", "x.tgz", "X.WHL", "@a/.."] {
            assert!(bad.parse::<PackageName>().is_err(), "{bad}");
        }
        assert!("@scope/name.js".parse::<PackageName>().is_ok());
    }
}
