//! Taking in one file's entries. The project's manifest comes first, then its baselines, and last
//! the person's own file. A name belongs to the first that has it.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::declared::File;
use super::{DEFAULT_SOURCE, Declared, NamedSource, Requirements};
use crate::manifest::{RawManifest, Tables};
use crate::model::{EntryTable, Error, Kind, Result, Server, ServerName, SkillName, Spec, nearest};

pub type NamedSources = BTreeMap<SkillName, NamedSource>;

/// The entries of one file.
pub struct Layer<'a> {
    pub file: File,
    pub tables: Tables<'a>,
    pub servers: &'a BTreeMap<ServerName, Server>,
    /// What its entries mean by `source`.
    pub sources: NamedSources,
    /// Its baselines are not known yet, so an entry whose source may be one of theirs is left out.
    pub awaits_sources: bool,
}

impl<'a> Layer<'a> {
    pub fn of(file: File, keys: &'a RawManifest, sources: NamedSources) -> Self {
        Self { file, tables: keys.tables(), servers: &keys.mcp, sources, awaits_sources: false }
    }

    /// What each entry means, or why it means nothing.
    pub fn specs(&self) -> impl Iterator<Item = (&'a SkillName, Result<Declared<Spec>>)> {
        let tables = self.tables.into_iter();
        let entries = tables.flat_map(|(kind, table)| table.iter().map(move |entry| (kind, entry)));
        entries.filter_map(|(kind, (name, entry))| {
            let table = entry.to_table();
            let lacks_source =
                table.source.as_ref().is_some_and(|name| !self.sources.contains_key(name));
            if self.awaits_sources && lacks_source {
                return None;
            }
            let origin = self.file.origin(kind.table(), name.as_str());
            let spec = spec_in(&self.sources, kind, &table).map_err(|error| origin.blame(error));
            Some((name, spec.map(|value| Declared { value, origin })))
        })
    }
}

impl Requirements {
    /// Adds the entries whose names are free, and returns the names of the rest.
    pub(super) fn add(&mut self, layer: &Layer) -> Result<Vec<String>> {
        for [(first, entries), (kind, others)] in layer.tables.into_iter().array_combinations() {
            if let Some(name) = others.keys().find(|name| entries.contains_key(*name)) {
                let key = if kind == Kind::Plugin { "plugin" } else { "skill" };
                let error = Error::new(format!("{} has that name too", first.with_article()))
                    .hint(format!("give it another key, with `{key} = \"{name}\"`"));
                return Err(layer.file.origin(kind.table(), name.as_str()).blame(error));
            }
        }
        let mut overruled = Vec::new();
        for (name, spec) in layer.specs() {
            if self.skills.contains_key(name) {
                overruled.push(name.to_string());
                continue;
            }
            let mut spec = spec?;
            // A baseline's `trust` names no file of the project's. It is among the demands.
            spec.value.trust.take_if(|_| spec.origin.baseline().is_some());
            self.skills.insert(name.clone(), spec);
        }
        for (name, server) in layer.servers {
            if self.servers.contains_key(name) {
                overruled.push(name.to_string());
                continue;
            }
            let origin = layer.file.origin("mcp", name.as_str());
            self.servers.insert(name.clone(), Declared { value: server.clone(), origin });
        }
        Ok(overruled)
    }
}

/// What an entry means where these are the sources.
pub fn spec_in(sources: &NamedSources, kind: Kind, table: &EntryTable) -> Result<Spec> {
    if table.include.is_some() || table.exclude.is_some() {
        return Err(Error::new("`include` and `exclude` are keys of a source, not a skill")
            .hint("move the entry under `[sources]`"));
    }
    let name = table.source.as_ref().map_or(DEFAULT_SOURCE, SkillName::as_str);
    let source = sources.get(name).ok_or_else(|| {
        let hint = match nearest(name, sources.keys().map(SkillName::as_str)) {
            Some(known) => format!("did you mean `{known}`?"),
            None => "name it under `[sources]`".to_owned(),
        };
        Error::new(format!("there is no source `{name}`")).hint(hint)
    })?;
    table.to_spec(&Spec { kind, ..source.spec.clone() })
}
