//! One entry of the lock: a pin, what it was asked for by, and what its files say.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{
    Capabilities, CapabilityChange, CapabilityKind, Difference, Digest, Entry, Id, Kind, LeftOut,
    Listed, Location, Pin, Provides, RelPath, Request, Server, ServerName, SkillName,
};

/// The format that this release writes, and the newest that it reads.
pub const FORMAT: u32 = 3;

/// The fields are those of its [row](super::row::Row), which says what each means.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Locked {
    pub id: Id,
    pub pin: Pin,
    pub installed_hash: Option<Digest>,
    pub exact_hash: Option<Digest>,
    pub patch: Option<Digest>,
    pub trust: Option<Digest>,
    pub request: Request,
    pub included_by: Option<SkillName>,
    pub listed: Listed,
    pub left_out: LeftOut,
    pub provides: Provides,
    pub requires: BTreeMap<String, Entry>,
    pub unmet: BTreeSet<String>,
    pub executables: BTreeSet<RelPath>,
    pub capabilities: Capabilities,
    /// Its row has no `format`.
    pub is_abridged: bool,
}

impl Locked {
    /// An entry that says only where its files are.
    pub fn new(id: Id, pin: Pin) -> Self {
        Self {
            id,
            pin,
            installed_hash: None,
            exact_hash: None,
            patch: None,
            trust: None,
            request: Request::default(),
            included_by: None,
            listed: Listed::default(),
            left_out: LeftOut::default(),
            provides: Provides::default(),
            requires: BTreeMap::new(),
            unmet: BTreeSet::new(),
            executables: BTreeSet::new(),
            capabilities: Capabilities::default(),
            is_abridged: false,
        }
    }

    pub fn name(&self) -> &SkillName {
        &self.id.name
    }

    /// The servers that any host can be given. The lock holds each one whole, so that its entries in
    /// the hosts' files are known again after its files are gone.
    pub fn servers(&self) -> &BTreeMap<ServerName, Server> {
        &self.capabilities.mcp
    }

    /// The servers that a plugin has for one host in place of those, by the host's id.
    pub fn servers_by_host(&self) -> impl Iterator<Item = (&str, &BTreeMap<ServerName, Server>)> {
        // The other keys are paths, or say that a skill is a plugin too.
        let is_host = |key: &str| !key.contains('.') && key != "plugin";
        let inner = self.capabilities.inner.iter().map(|(key, own)| (key.as_str(), &own.mcp));
        inner.filter(move |(key, servers)| is_host(key) && !servers.is_empty())
    }

    /// Where it was asked for, which for a plugin may be a marketplace that only points to its files.
    pub fn source(&self) -> Location {
        self.listed.marketplace.clone().unwrap_or_else(|| self.pin.location())
    }

    pub fn is_editable(&self) -> bool {
        self.pin.hash().is_none()
    }

    /// The hash that an installed copy's listing must have.
    pub fn identity(&self) -> Option<Digest> {
        self.installed_hash.or(self.pin.hash())
    }

    /// Labels for this entry and its successor that differ, even if the version stayed.
    pub fn labels_with(&self, new: &Self) -> (String, String) {
        let label = self.pin.label();
        if label != new.pin.label() {
            return (label, new.pin.label());
        }
        let mark = |entry: &Self| {
            if self.pin.hash() == new.pin.hash() && self.patch != new.patch {
                entry.patch.map(|patch| format!("patch {}", patch.short()))
            } else if self.pin.commit() != new.pin.commit()
                && let Some(commit) = entry.pin.commit()
            {
                Some(commit.short())
            } else {
                entry.identity().map(|hash| hash.short())
            }
        };
        if mark(self) == mark(new) {
            return (label.clone(), label);
        }
        let marked = |entry| mark(entry).map_or(label.clone(), |mark| format!("{label} ({mark})"));
        (marked(self), marked(new))
    }

    /// What it can do that `old` could not, and the other way round.
    pub fn changes_from(&self, old: Option<&Self>) -> Vec<CapabilityChange> {
        let Some(old) = old else { return self.capabilities.all() };
        let mut changes = old.capabilities.changes_to(&self.capabilities);
        // A script's digest does not cover its mode.
        for path in self.executables.difference(&old.executables) {
            if !changes.iter().any(|change| change.what == path.as_str()) {
                let what = format!("{path} (now executable)");
                let (change, kind) = (Difference::Changed, CapabilityKind::Script);
                changes.push(CapabilityChange { change, kind, what });
            }
        }
        if old.trust.is_some() && old.trust != self.trust {
            let what = "it must be signed under the roots that it had".to_owned();
            let (change, kind) = (Difference::Removed, CapabilityKind::Limit);
            changes.push(CapabilityChange { change, kind, what });
        }
        changes
    }

    /// Whether both pins give the same files, from the same folder. What is left out does not count.
    pub fn has_same_files(&self, other: &Self) -> bool {
        let installs_the_same = self.has_exact_hash()
            && other.has_exact_hash()
            && self.exact_hash.or(self.identity()) == other.exact_hash.or(other.identity())
            && self.patch == other.patch
            && self.request.takes_the_same(&other.request);
        (self.pin.hash() == other.pin.hash() || installs_the_same)
            && self.pin.subdir() == other.pin.subdir()
            && self.pin.locations() == other.pin.locations()
            && self.executables == other.executables
            && self.listed == other.listed
    }

    /// Whether the entry tells the very bytes that are installed, apart from those of its source.
    pub(super) fn has_exact_hash(&self) -> bool {
        self.id.kind == Kind::Plugin && !self.is_abridged && !self.pin.is_path()
    }

    /// Goes back to the pin of an entry that [has the same files](Self::has_same_files).
    pub fn take_pin_of(&mut self, old: &Self) {
        if self.pin.hash() != old.pin.hash() {
            self.installed_hash = old.installed_hash;
            self.left_out = old.left_out.clone();
        }
        self.pin = old.pin.clone();
    }

    /// Each requirement's key, the name that it was given as, and what it asks for.
    pub fn needs(&self) -> impl Iterator<Item = (SkillName, &str, &Entry)> {
        self.requires.iter().filter_map(|(reference, entry)| {
            let name = SkillName::for_reference(reference).filter(|name| *name != self.id.name)?;
            Some((name, reference.as_str(), entry))
        })
    }

    /// Where a sibling called `name` would be. For a skill given by its own path, that is next door.
    pub fn sibling_location(&self, name: &SkillName) -> Location {
        if let Pin::Path { path, subdir, .. } = &self.pin
            && subdir.is_root()
        {
            let beside = match path.as_str().rsplit_once('/').unwrap_or(("", path.as_str())) {
                (_, "." | "..") => format!("{path}/../{name}"),
                _ if !path.as_str().contains('/') => name.to_string(),
                (parent, _) => format!("{parent}/{name}"),
            };
            if let Ok(beside) = beside.parse() {
                return Location::Path(beside);
            }
        }
        self.source()
    }
}
