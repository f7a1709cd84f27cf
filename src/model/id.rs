//! What is installed, and what it is called.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::SkillName;

/// The kinds of thing that a project can install. All go through one resolver, lock and plan.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumIter,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    #[default]
    Skill,
    Plugin,
    Rule,
    Agent,
    Command,
}

/// How hosts end the names of files, with the kind that each ending stands for, if it stands for one.
const ENDINGS: [(&str, Option<Kind>); 6] = [
    (".instructions.md", Some(Kind::Rule)),
    (".mdc", Some(Kind::Rule)),
    (".agent.md", Some(Kind::Agent)),
    (".chatmode.md", Some(Kind::Agent)),
    (".prompt.md", Some(Kind::Command)),
    (".md", None),
];

/// `python` for `python.instructions.md`. `None` for a file that is not Markdown.
pub fn markdown_stem(path: &str) -> Option<&str> {
    let name = path.rsplit('/').next()?;
    ENDINGS.iter().find_map(|(ending, _)| name.strip_suffix(ending))
}

impl Kind {
    /// The manifest's table for this kind.
    pub fn table(self) -> &'static str {
        match self {
            Self::Skill => "skills",
            Self::Plugin => "plugins",
            Self::Rule => "rules",
            Self::Agent => "agents",
            Self::Command => "commands",
        }
    }

    /// Whether an entry of this kind is one Markdown file, and not a folder.
    pub fn is_file(self) -> bool {
        matches!(self, Self::Rule | Self::Agent | Self::Command)
    }

    /// The kind of file that hosts and other tools keep in a folder of this name.
    pub fn of_folder(name: &str) -> Option<Self> {
        match name {
            "rules" | "instructions" => Some(Self::Rule),
            "agents" | "agent" | "subagents" | "chatmodes" => Some(Self::Agent),
            "commands" | "command" | "prompts" => Some(Self::Command),
            _ => None,
        }
    }

    /// What a Markdown file is, going by its ending, or else by the nearest folder that tells.
    pub fn of_file(path: &str) -> Option<Self> {
        let (_, by_ending) = ENDINGS.iter().find(|(ending, _)| path.ends_with(ending))?;
        let stem = markdown_stem(path)?;
        if stem.eq_ignore_ascii_case("readme") || stem == "SKILL" {
            return None;
        }
        by_ending.or_else(|| path.rsplit('/').skip(1).find_map(Self::of_folder))
    }

    /// What a typed path or URL is, if its ending or its own folder shows that it is one such file.
    pub fn of_address(address: &str) -> Option<Self> {
        let mut parts = address.split(['?', '#']).next()?.rsplit(['/', '\\']);
        let file = parts.next()?;
        Self::of_file(&format!("{}/{file}", parts.next().unwrap_or_default()))
    }

    /// "a skill" or "an agent".
    pub fn with_article(self) -> String {
        format!("{} {self}", if self == Self::Agent { "an" } else { "a" })
    }
}

/// One thing in a project. No two share a name, whatever their kinds, so maps go by the name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id {
    pub kind: Kind,
    pub name: SkillName,
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)
    }
}
