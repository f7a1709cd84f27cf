//! What other tools say about a project, in one form.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Copier, Fingerprint};
use crate::model::{
    Error, FolderGlob, Location, Notice, ObjectId, Range, Result, Server, ServerName, Subdir,
};

/// A tool whose files skillpm can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Tool {
    Skillcask,
    Apm,
    Dotagents,
    Vercel,
    Gh,
    Claude,
    Ruler,
    Rulesync,
}

impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// Which releases of a source the user asked the other tool for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Wanted {
    #[default]
    Newest,
    /// A branch, a tag or a commit: only the remote can tell which.
    Ref(String),
    /// A range over a repository's tags or a package's versions.
    Range(Range),
}

impl Wanted {
    pub fn reference(name: Option<&str>) -> Self {
        match name {
            None | Some("" | "HEAD") => Self::Newest,
            Some(name) => Self::Ref(name.to_owned()),
        }
    }
}

/// Where in a source a skill is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    At(Subdir),
    /// Somewhere under this folder, by its name.
    Within(Subdir),
}

impl Place {
    pub fn of(folder: Option<&str>) -> Result<Self> {
        match folder {
            Some(folder) => folder.parse().map(Self::At),
            None => Ok(Self::Within(Subdir::default())),
        }
    }

    /// The skill's own folder, if that was recorded.
    pub fn folder(&self) -> Option<&Subdir> {
        match self {
            Self::At(folder) => Some(folder),
            Self::Within(_) => None,
        }
    }

    /// Where to look for the skill by its name. A recorded folder may since have moved anywhere.
    pub fn within(&self) -> Subdir {
        match self {
            Self::At(_) => Subdir::default(),
            Self::Within(folder) => folder.clone(),
        }
    }
}

/// All that is known of where a skill came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    pub location: Location,
    pub wanted: Wanted,
    pub place: Place,
    pub commit: Option<ObjectId>,
    pub fingerprint: Option<Fingerprint>,
    pub copier: Copier,
    /// The skill's name in its source, if the tool rewrote its `name:` line.
    pub renamed_from: Option<String>,
}

impl Origin {
    pub fn new(location: Location, wanted: Wanted, place: Place) -> Self {
        let (commit, fingerprint, copier, renamed_from) = Default::default();
        Self { location, wanted, place, commit, fingerprint, copier, renamed_from }
    }
}

/// The folders of a monorepo in which something was found. The project's root is one too.
#[derive(Clone, Debug, Default)]
pub struct Members(pub BTreeSet<Subdir>);

impl Members {
    /// What `within` is to say, which is nothing for what the root has.
    pub fn within(&self) -> Result<Option<Vec<FolderGlob>>> {
        let is_everywhere = self.0.is_empty() || self.0.iter().any(Subdir::is_root);
        (!is_everywhere)
            .then(|| self.0.iter().map(|member| member.as_path().parse()).collect())
            .transpose()
    }
}

/// A tool's word on one skill.
#[derive(Clone, Debug)]
pub struct Claim {
    pub tool: Tool,
    /// An error says why skillpm cannot fetch from there.
    pub origin: Result<Origin>,
    pub members: Members,
}

#[derive(Debug)]
pub struct ClaimedServer {
    pub server: Server,
    pub members: Members,
    /// The hosts' files whose entry says nothing that `server` does not.
    pub files: BTreeSet<String>,
}

/// A tool that writes the hosts' files from a folder of sources.
#[derive(Debug)]
pub struct Generator {
    pub tool: Tool,
    pub member: Subdir,
    /// Such as `.ruler`.
    pub folder: &'static str,
    /// The agents that it writes for, in its own words.
    pub agents: Vec<String>,
    /// The files that it is told to write rules to, beside the usual ones.
    pub outputs: Vec<PathBuf>,
}

/// A plugin that a host's own settings enable.
#[derive(Debug)]
pub struct EnabledPlugin {
    /// Such as `review@our-market`.
    pub id: String,
    pub name: String,
    pub file: PathBuf,
    pub member: Subdir,
    /// Its marketplace, as `add` takes it.
    pub source: Result<String>,
}

impl EnabledPlugin {
    pub fn passed_over(&self, why: Error) -> Notice {
        why.context(format!("the plugin `{}`", self.id)).into_notice()
    }
}

#[derive(Debug, Default)]
pub struct Claims {
    /// The folder whose files are being read.
    pub member: Subdir,
    /// By the name of the folder that the skill is installed as.
    pub skills: BTreeMap<String, Claim>,
    /// Sources that were declared whole, with no record of which skills they gave.
    pub catalogs: Vec<(Tool, Origin)>,
    pub generators: Vec<Generator>,
    pub plugins: Vec<EnabledPlugin>,
    pub servers: BTreeMap<ServerName, ClaimedServer>,
    /// The agents that the tools were told to serve, in the tools' own words.
    pub agents: BTreeSet<String>,
    /// What has no counterpart in skillpm.
    pub left: Vec<Notice>,
}

impl Claims {
    /// The first claim on a folder stands, unless it is of no use.
    pub fn claim(&mut self, folder: &str, tool: Tool, origin: Result<Origin>) {
        let mut members =
            self.skills.get(folder).map(|known| known.members.clone()).unwrap_or_default();
        members.0.insert(self.member.clone());
        match (self.skills.get_mut(folder), &origin) {
            (Some(Claim { tool: first, origin: Ok(known), .. }), Ok(other))
                if known.location != other.location =>
            {
                let (known, other) = (&known.location, &other.location);
                self.left.push(Notice::new(format!(
                    "{tool} has `{folder}` from {other}, but {first} has it from {known}, \
                     which was taken"
                )));
            }
            (Some(known @ Claim { origin: Ok(_), .. }), _) => known.members = members,
            _ => drop(self.skills.insert(folder.to_owned(), Claim { tool, origin, members })),
        }
    }

    pub fn leave(&mut self, what: impl Into<String>) {
        self.left.push(Notice::new(what));
    }

    pub fn leave_because(&mut self, what: impl fmt::Display, why: Error) {
        self.left.push(why.context(what).into_notice());
    }
}
