//! When an entry is installed, and for whom. None of it reaches the lock, but for the paths in `keep`.

use std::collections::BTreeSet;
use std::str::FromStr;

use super::{Error, FolderGlob, PathGlob, Result, SkillName};

/// The keys `groups`, `hosts`, `within`, `vendor`, `on-demand` and `keep`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Placement {
    /// It is installed when one of these is selected. With none, it always is.
    pub groups: BTreeSet<GroupName>,
    /// The ids of the hosts that get it. With none, all do.
    pub hosts: BTreeSet<String>,
    /// Only agents that work in these folders get it. With none, all do.
    pub within: BTreeSet<FolderGlob>,
    /// Whether its copies are committed, if it does not follow the project in that.
    pub vendor: Option<bool>,
    /// It is in no host's folder, and an agent finds it by searching.
    pub is_on_demand: bool,
    pub keep: BTreeSet<Kept>,
}

/// What is installed even where it would be left out: `agent:NAME` or `path:GLOB`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kept(String);
checked_text!(Kept);

impl Kept {
    pub fn agent(&self) -> &str {
        self.0.trim_start_matches("agent:")
    }

    pub fn path(&self) -> Option<PathGlob> {
        self.0.strip_prefix("path:")?.parse().ok()
    }
}

impl FromStr for Kept {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once(':') {
            Some(("agent", name)) => drop(name.parse::<SkillName>()?),
            Some(("path", glob)) => drop(glob.parse::<PathGlob>()?),
            _ => {
                let why = format!("`{text}` cannot be kept: write `agent:NAME` or `path:GLOB`");
                return Err(Error::new(why));
            }
        }
        Ok(Self(text.to_owned()))
    }
}

impl Placement {
    /// Whether it goes where the host with this id loads things from by itself.
    pub fn reaches(&self, host: &str) -> bool {
        !self.is_on_demand && (self.hosts.is_empty() || self.hosts.contains(host))
    }
}

/// The name of a set of entries that are switched on and off together.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GroupName(String);
checked_text!(GroupName);

impl FromStr for GroupName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.parse::<SkillName>()?;
        Ok(Self(text.to_owned()))
    }
}
