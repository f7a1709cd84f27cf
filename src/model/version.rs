//! Versions and ranges. A version is only a label, so it is kept as the text its author wrote.

use std::str::FromStr;

use schemars::JsonSchema;
use semver::{Version, VersionReq};
use serde::{Deserialize, Serialize};

use super::name::looks_like_archive;
use super::{Error, Result};

/// Reads a label as semver, allowing a leading `v` and missing parts: `1.0`, `v1.2.3`.
pub fn parse_version(label: &str) -> Option<Version> {
    let label = label.trim();
    let label = label.strip_prefix(['v', 'V']).unwrap_or(label);
    let (core, rest) = label.split_at(label.find(['-', '+']).unwrap_or(label.len()));
    let padding = ".0".repeat(2usize.checked_sub(core.matches('.').count())?);
    format!("{core}{padding}{rest}").parse().ok()
}

/// Whether `newest` is a later version than `pinned`. Labels that are no versions can only differ.
pub fn is_beyond(newest: &str, pinned: Option<&str>) -> bool {
    match parse_version(newest).zip(pinned.and_then(parse_version)) {
        Some((newest, pinned)) => newest > pinned,
        None => Some(newest) != pinned,
    }
}

/// A range of versions, in Cargo's syntax or a package registry's own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Range(String);
checked_text!(Range);

impl Range {
    pub fn caret(label: &str) -> Option<Self> {
        let mut version = parse_version(label)?;
        version.build = semver::BuildMetadata::EMPTY;
        Some(Self(format!("^{version}")))
    }

    pub fn is_any(&self) -> bool {
        self.0 == "*"
    }

    /// `project`, which for a package is the version in the project's own lockfile.
    pub fn project() -> Self {
        Self("project".to_owned())
    }

    pub fn is_project(&self) -> bool {
        self.0 == "project"
    }

    /// Reads it with Cargo's syntax, as every source but a package does.
    pub fn requirement(&self) -> Result<VersionReq> {
        if self.is_project() {
            return Err(Error::new("only a package can have the version `project`")
                .hint("use it with `npm`, `pypi`, `crate` or `r`, or write a range like `^1`"));
        }
        self.0.strip_prefix('v').unwrap_or(&self.0).parse().map_err(|why| {
            Error::new(format!("`{self}` is not a version range: {why}"))
                .hint("write one like `^1.2`, `~1.2`, `=1.2.3` or `>=1, <3`")
        })
    }

    pub fn admits(&self, label: Option<&str>) -> bool {
        let (version, requirement) = (label.and_then(parse_version), self.requirement().ok());
        self.is_any() || version.zip(requirement).is_some_and(|(have, want)| want.matches(&have))
    }
}

impl FromStr for Range {
    type Err = Error;

    /// Admits only what some registry's range may hold: never a path, a URL or an option.
    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || " .,*+-^~<>=!|".contains(c);
        if text.is_empty()
            || text.len() > 256
            || text.starts_with(['-', '.'])
            || !text.chars().all(is_allowed)
            || looks_like_archive(text)
        {
            let what = if text.contains("://") { "a URL".to_owned() } else { format!("`{text}`") };
            return Err(Error::new(format!(
                "{what} is not a version range; write one like \"^1.2\" or \"*\", or a table like \
                 {{ github = \"owner/repo\" }}"
            )));
        }
        Ok(Self(text.to_owned()))
    }
}

/// Where a git skill's versions come from.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Scheme {
    /// Tags that name the skill, like `NAME-v1.2.3`.
    SkillTags,
    /// The `version` in its SKILL.md, along the default branch.
    Frontmatter,
    /// Tags of the whole repository, like `v1.2.3`.
    RepositoryTags,
    /// Whichever kind of tag it has.
    Tags,
}

/// To Python, `1.0` is `1.0.0`, and `2025.01` is `2025.1`.
pub fn is_same_version(a: &str, b: &str) -> bool {
    let plain = |version: &str| {
        let parts = version.split('.').map(|part| part.trim_start_matches('0'));
        Vec::from_iter(parts).join(".").trim_end_matches('.').to_lowercase()
    };
    plain(a) == plain(b)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_and_prefixed_labels_count_as_semver() {
        let parsed = |label| parse_version(label).map(|version| version.to_string());
        assert_eq!(parsed("1.10").unwrap(), "1.10.0");
        assert_eq!(parsed("v1.2.3").unwrap(), "1.2.3");
        assert_eq!(parsed("2-beta.1").unwrap(), "2.0.0-beta.1");
        assert_eq!(parsed("1.2.3.4").or(parsed("latest")).or(parsed("")), None);
    }

    #[test]
    fn ranges_follow_cargo() {
        let admits = |range: &str, label| range.parse::<Range>().unwrap().admits(label);
        assert!(admits("1.2", Some("1.9")) && admits("*", None));
        assert!(!admits("^1", Some("1.1.0-rc.1")) && !admits("^1", None));
    }

    #[test]
    fn a_range_cannot_name_a_file_or_url() {
        for bad in ["file:../x", "@ file:///x", "--pre", "..", "x.tgz", "a/b", "1;x"] {
            assert!(bad.parse::<Range>().is_err(), "{bad}");
        }
    }
}
