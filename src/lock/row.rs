//! The lock's rows as they are written. Fields are written in the order they are declared, and
//! their doc comments are the descriptions in the JSON Schema.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{FORMAT, Locked};
use crate::model::{
    Capabilities, Digest, Entry, Id, Kind, LeftOut, Listed, PackageRequest, Provides, Range,
    RawPin, RelPath, Request, Result, SkillName,
};

/// One pinned entry, of any kind.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Skill")]
pub struct Row {
    pub name: SkillName,
    #[serde(flatten)]
    pin: RawPin,
    /// Absent if it lists only what formats 1 and 2 list. A merge may bring such a row into any lock.
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<u32>,
    /// What an installed copy is compared with, where that differs from `hash`: after the patch
    /// and the rename, with CRLF read as LF, and without litter.
    #[serde(skip_serializing_if = "Option::is_none")]
    installed_hash: Option<Digest>,
    /// The hash of a plugin's files as they are installed, where line ends or litter make that
    /// differ from `installed-hash`.
    #[serde(skip_serializing_if = "Option::is_none")]
    exact_hash: Option<Digest>,
    /// The digest of the patch.
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<Digest>,
    /// The digest of the root certificates that its signature was checked against.
    #[serde(skip_serializing_if = "Option::is_none")]
    trust: Option<Digest>,
    /// What the manifest asked for.
    #[serde(default, skip_serializing_if = "Request::is_empty")]
    request: Request,
    /// The source whose `include` declares it.
    #[serde(skip_serializing_if = "Option::is_none")]
    included_by: Option<SkillName>,
    #[serde(flatten)]
    listed: Listed,
    #[serde(flatten)]
    left_out: LeftOut,
    #[serde(default, skip_serializing_if = "Provides::is_empty")]
    provides: Provides,
    /// The skills that it needs, by the names it calls them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    requires: BTreeMap<String, Entry>,
    /// Those of `requires` that were found nowhere.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    unmet: BTreeSet<String>,
    /// The files that the source marks executable.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    executables: BTreeSet<RelPath>,
    #[serde(default, skip_serializing_if = "Capabilities::is_empty")]
    capabilities: Capabilities,
}

/// A package that an `npx` or `uvx` server, or a script, runs.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Package {
    /// What was asked for: `npm:NAME@RANGE` or `pypi:NAME>=1`.
    pub name: PackageRequest,
    /// Absent for a package of the project's own servers whose registry could not be asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Range>,
}

impl Row {
    pub fn of(entry: Locked) -> Self {
        Self {
            name: entry.id.name,
            pin: entry.pin.into(),
            installed_hash: entry.installed_hash,
            exact_hash: entry.exact_hash,
            left_out: entry.left_out,
            patch: entry.patch,
            trust: entry.trust,
            request: entry.request,
            included_by: entry.included_by,
            listed: entry.listed,
            provides: entry.provides,
            requires: entry.requires,
            unmet: entry.unmet,
            executables: entry.executables,
            capabilities: entry.capabilities,
            format: (!entry.is_abridged).then_some(FORMAT),
        }
    }

    /// Each row with its kind. The tables are in the order of [`Kind`].
    pub fn with_kinds(tables: [Vec<Self>; 5]) -> impl Iterator<Item = (Kind, Self)> {
        let kinds = <Kind as strum::IntoEnumIterator>::iter();
        kinds.zip(tables).flat_map(|(kind, rows)| rows.into_iter().map(move |row| (kind, row)))
    }

    /// `kind` is that of the table which the row is in.
    pub fn check(mut self, kind: Kind) -> Result<Locked> {
        self.capabilities.mask(kind);
        Ok(Locked {
            id: Id { kind, name: self.name },
            pin: self.pin.try_into()?,
            installed_hash: self.installed_hash,
            exact_hash: self.exact_hash,
            left_out: self.left_out,
            patch: self.patch,
            trust: self.trust,
            request: self.request,
            included_by: self.included_by,
            listed: self.listed,
            provides: self.provides,
            requires: self.requires,
            unmet: self.unmet,
            executables: self.executables,
            capabilities: self.capabilities,
            is_abridged: self.format.is_none(),
        })
    }
}
