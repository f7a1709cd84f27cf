//! What a part comes to on disk: a copy in a folder, or an entry in a config file.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde_json::Value;

use super::located::{ConfigFile, Folder};
use super::rule_block::RULES;
use crate::lock::Locked;
use crate::model::{Digest, Error, Kind, RelPath, Result, ServerName, SkillName};
use crate::package::{Starts, WantedServer};
use crate::skill::{File, Files, Rewritten, SIDECAR, is_litter};

pub enum Output {
    Copy(Folder, SkillName, WantedCopy),
    /// The copy of this name, which has been put out before, is to have the [`SIDECAR`].
    Sidecar(Folder, SkillName),
    Entry(ConfigFile, Key, WantedEntry),
    /// An entry that skillpm may have written for the same part, and that must go.
    Retired(ConfigFile, Key, Value),
}

#[derive(Clone, Debug)]
pub struct WantedCopy {
    /// The entry that it comes from.
    pub entry: Arc<Locked>,
    /// The hash that its listing must have. For a whole entry that is the lock's, with no file read.
    pub digest: Option<Digest>,
    /// Its files, unless they are the entry's own.
    pub piece: Option<Files>,
    pub has_sidecar: bool,
    /// How the servers in it are to start, if it has any that run packages.
    pub starts: Option<Arc<Starts>>,
    /// It stands for the whole entry, though a person may have switched off some parts.
    pub is_whole: bool,
    /// Where it leads, if it is a link. Its `piece` then stands for that.
    pub link: Option<String>,
    /// It is committed. A link never is, since a clone may be where links do not work.
    pub is_vendored: bool,
    /// It gives a member what a folder above has.
    pub is_inherited: bool,
}

/// A link is compared and recorded as a copy with one file of this name, which holds where it leads.
pub const LINK: &str = "(link)";

pub fn files_of_link(target: &str) -> Result<Files> {
    Files::new(vec![File::text(LINK, target.to_owned())?])
}

impl WantedCopy {
    pub fn whole(entry: &Arc<Locked>) -> Self {
        Self {
            entry: Arc::clone(entry),
            digest: entry.identity(),
            piece: None,
            has_sidecar: false,
            starts: None,
            is_whole: true,
            link: None,
            is_vendored: false,
            is_inherited: false,
        }
    }

    pub fn piece(entry: &Arc<Locked>, files: Files) -> Self {
        let digest = Some(files.listing().hash());
        Self { digest, piece: Some(files), is_whole: false, ..Self::whole(entry) }
    }

    pub fn link(entry: &Arc<Locked>, target: String) -> Result<Self> {
        let files = files_of_link(&target)?;
        Ok(Self { link: Some(target), ..Self::piece(entry, files) })
    }

    pub fn is_whole_plugin(&self) -> bool {
        self.is_whole && self.entry.id.kind == Kind::Plugin
    }

    /// Claude Code starts no server of a plugin that lies outside the folder that it was started in.
    pub fn works_through_a_link(&self) -> bool {
        let can = &self.entry.capabilities;
        !self.is_whole_plugin() || can.mcp.len() + can.other_mcp.len() + can.lsp.len() == 0
    }

    /// What is written otherwise than `files` have it.
    pub fn rewritten(&self, files: &Files) -> Result<Rewritten> {
        self.starts.as_ref().map_or(Ok(Rewritten::default()), |starts| starts.rewrite(files))
    }

    /// An author who has written that file for Codex has the last word.
    pub fn sidecar_for(&self, files: &Files) -> Option<(&str, &str)> {
        let has_room = self.link.is_none() && files.get(SIDECAR.0).is_none();
        (self.has_sidecar && has_room).then_some(SIDECAR)
    }

    /// The scripts that the source ships where copies are not compared, such as in `node_modules`.
    pub fn shipped_litter(&self) -> impl Iterator<Item = (&RelPath, &Digest)> {
        let of_piece =
            self.piece.iter().flat_map(Files::iter).map(|file| (&file.path, &file.text_digest));
        let of_whole = self.entry.capabilities.scripts.iter().filter(|_| self.piece.is_none());
        of_piece.chain(of_whole).filter(|(path, _)| is_litter(path.as_str()))
    }

    pub fn executables(&self) -> Cow<'_, BTreeSet<RelPath>> {
        match &self.piece {
            Some(files) => Cow::Owned(files.executables()),
            None => Cow::Borrowed(&self.entry.executables),
        }
    }
}

impl PartialEq for WantedCopy {
    fn eq(&self, other: &Self) -> bool {
        self.entry.id == other.entry.id && self.digest == other.digest
    }
}

#[derive(Clone, Debug)]
pub struct WantedEntry {
    pub value: Value,
    /// The skills and plugins that need it. A server of the manifest may have none.
    pub owners: Vec<SkillName>,
    /// The server that it starts or calls, if it does.
    pub server: Option<Arc<WantedServer>>,
}

/// Where an entry is in its file. As text, it is how the record and [`Config`](super::Config) name it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    /// `tools`
    Server(ServerName),
    /// `/hooks/Stop/@kit`, a list of all the groups that one plugin has for one event.
    Hooks { event: String, plugin: SkillName },
    /// `/skillpm-rules/python`, a rule in the marked block of a text.
    Rule(SkillName),
    /// Any other pointer, such as `/enabledPlugins/kit@skillpm`.
    Setting(String),
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Server(name) => name.fmt(f),
            Self::Hooks { event, plugin } => write!(f, "/hooks/{event}/@{plugin}"),
            Self::Rule(name) => write!(f, "/{RULES}/{name}"),
            Self::Setting(pointer) => pointer.fmt(f),
        }
    }
}

impl FromStr for Key {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match text.strip_prefix("/hooks/").and_then(|rest| rest.split_once("/@")) {
            Some((event, plugin)) => {
                Self::Hooks { event: event.to_owned(), plugin: plugin.parse()? }
            }
            None if let Some(name) = text.strip_prefix(&format!("/{RULES}/")) => {
                Self::Rule(name.parse()?)
            }
            None if text.starts_with('/') => Self::Setting(text.to_owned()),
            None => Self::Server(text.parse()?),
        })
    }
}
