//! Looking into a source without adding anything, for `info SOURCE` and `search --in`.

use std::path::Path;

use super::{AddOptions, Offer, Pick};
use crate::lock::Locked;
use crate::model::{EntryTable, Id, Kind, Result, SkillName, lookup};
use crate::ops::Workspace;
use crate::skill::{Files, Found};
use crate::source::Query;

impl Offer {
    /// What `add SOURCE [NAME]` would find without `--plugin` and with it. One of the two may find nothing.
    pub fn of_each_kind(
        workspace: &Workspace,
        source: &str,
        name: Option<&str>,
        cwd: &Path,
    ) -> Result<Vec<Self>> {
        let options = |kind| AddOptions {
            source: source.to_owned(),
            skills: Vec::from_iter(name.map(str::to_owned)),
            kind,
            cwd: cwd.to_owned(),
            ..AddOptions::default()
        };
        let skills = lookup(Self::of(workspace, &options(Kind::Skill)))?;
        match (skills, Self::of(workspace, &options(Kind::Plugin))) {
            (Ok(skills), Ok(plugins)) => Ok(vec![skills, plugins]),
            (Err(_), Ok(plugins)) => Ok(vec![plugins]),
            (Err(no_skill), Err(no_plugin)) => {
                Err(if no_plugin.is_missing() { no_skill } else { no_plugin })
            }
            (Ok(skills), Err(why)) => {
                if !why.is_missing() {
                    workspace.warn(why.into_notice());
                }
                Ok(vec![skills])
            }
        }
    }

    /// All that is on offer, picked or not.
    pub fn found(&self) -> impl Iterator<Item = &Found> {
        self.picks.iter().map(|(found, _)| found).chain(&self.choices)
    }

    /// The key and the entry that `add` would write for a pick, with its range.
    pub fn declaration(
        &self,
        workspace: &Workspace,
        pick: &Pick,
        options: &AddOptions,
    ) -> Result<(SkillName, EntryTable)> {
        let mut entry = self.entry_for(workspace, pick, options)?;
        self.give_ranges(workspace, std::slice::from_mut(&mut entry))?;
        Ok(entry)
    }

    /// The lock's entry that a pick would get, with its files as they would be installed.
    pub fn try_out(
        &self,
        workspace: &Workspace,
        pick: &Pick,
        options: &AddOptions,
    ) -> Result<(Locked, Files)> {
        let (kind, (name, table)) = (self.spec.kind, self.declaration(workspace, pick, options)?);
        let spec = workspace.requirements.spec_as(kind, &table)?;
        let known_as = spec.request.skill.as_deref().unwrap_or(name.as_str());
        let query = Query { kind, ..Query::new(known_as, &spec.request) };
        let release = workspace.sources.get(&spec.location)?.select(&query)?;
        let loaded = workspace.sources.load(&spec.location, release, &query)?;
        if let Some(objection) = loaded.objection {
            return Err(objection);
        }
        let mut entry = Locked {
            request: spec.request,
            listed: loaded.listed,
            ..Locked::new(Id { kind, name }, loaded.pin)
        };
        let files = entry.adapt(&loaded.files, None)?;
        entry.describe(&files)?;
        Ok((entry, files))
    }
}
