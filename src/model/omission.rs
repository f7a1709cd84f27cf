//! What is left out of a plugin: by the manifest's `without`, and because it is for contributors.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use globset::{GlobBuilder, GlobSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Error, Part, RelPath, Result};

/// An item of `without`: `hooks`, `skill:ship` or `path:evals`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Omission {
    Every(Part),
    Rules,
    One(PartKind, String),
    Path(PathGlob),
}
checked_text!(Omission, serde only);

/// A kind of part that has a name of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum PartKind {
    Skill,
    Agent,
    Command,
    Rule,
    Mcp,
}

impl FromStr for Omission {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let omission = match text.split_once(':') {
            None if text == "rules" => Some(Self::Rules),
            None => text.parse().ok().map(Self::Every),
            Some(("path", glob)) => Some(Self::Path(glob.parse()?)),
            Some((_, "")) => None,
            Some((kind, name)) => kind.parse().ok().map(|kind| Self::One(kind, name.to_owned())),
        };
        omission.ok_or_else(|| {
            Error::new(format!(
                "`{text}` cannot be left out: write `agents`, `commands`, `hooks`, `mcp`, `lsp`, `rules`, \
                 `path:GLOB`, or a name after `skill:`, `agent:`, `command:`, `rule:` or `mcp:`"
            ))
        })
    }
}

impl fmt::Display for Omission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Every(part) => part.fmt(f),
            Self::Rules => f.write_str("rules"),
            Self::One(kind, name) => write!(f, "{kind}:{name}"),
            Self::Path(glob) => write!(f, "path:{glob}"),
        }
    }
}

/// A glob over paths from a plugin's root. One that matches a folder matches all that is in it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PathGlob(String);
checked_text!(PathGlob);

impl PathGlob {
    /// Tells whether any of `globs` matches a path.
    pub fn any_of<'a>(globs: impl IntoIterator<Item = &'a Self>) -> Result<GlobSet> {
        let wrong = |why: globset::Error| Error::new(why.to_string());
        let mut set = GlobSet::builder();
        for glob in globs.into_iter().flat_map(|glob| [glob.0.clone(), format!("{glob}/**")]) {
            set.add(GlobBuilder::new(&glob).literal_separator(true).build().map_err(wrong)?);
        }
        set.build().map_err(wrong)
    }

    /// Whether it may match something in a folder whose files are not known.
    pub fn may_reach(&self, folder: &str) -> bool {
        let fixed = self.0.split(['*', '?', '[', '{']).next().unwrap_or_default();
        fixed.starts_with(folder) || folder.starts_with(fixed)
    }
}

impl FromStr for PathGlob {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let glob = text.replace('\\', "/");
        let glob = Self(glob.trim_start_matches("./").trim_matches('/').to_owned());
        if glob.0.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return Err(Error::new(format!("`path:{text}` names nothing inside a plugin")));
        }
        Self::any_of([&glob])?;
        Ok(glob)
    }
}

/// The files of a plugin's source that are only for those who work on it. The lock lists them, so an
/// entry gives the same files whatever a later release would make of its source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LeftOut {
    /// The files and folders of a plugin that are not installed.
    #[serde(rename = "left-out", skip_serializing_if = "BTreeSet::is_empty")]
    pub paths: BTreeSet<RelPath>,
    /// The files and folders inside those that are installed all the same.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub spared: BTreeSet<RelPath>,
}

impl LeftOut {
    pub fn has(&self, path: &str) -> bool {
        let is_in = |set: &BTreeSet<RelPath>| ways_to(path).any(|way| set.contains(way));
        is_in(&self.paths) && !is_in(&self.spared)
    }
}

/// Each folder above `path`, from the outermost, and then `path` itself.
pub fn ways_to(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at]).chain([path])
}
