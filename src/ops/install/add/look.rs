//! Looking into a source without adding anything, for `info SOURCE` and `search --in`.

use std::path::Path;

use strum::IntoEnumIterator;

use super::{AddOptions, Candidate, Offer, Pick};
use crate::lock::Locked;
use crate::model::{EntryTable, Id, Kind, Result, SkillName};
use crate::ops::Workspace;
use crate::skill::Files;
use crate::source::Query;

impl Offer {
    /// What `add SOURCE [NAME]` would find of each kind. It is an error if that is nothing.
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
        let mut offers = Vec::new();
        let mut first_miss = None;
        for kind in Kind::iter() {
            // The agents and commands of a plugin are parts of it, and reading each would be slow.
            if kind.is_file() && offers.iter().any(|offer: &Self| !offer.spec.kind.is_file()) {
                break;
            }
            match Self::of(workspace, &options(kind)) {
                Ok(offer) => offers.push(offer),
                Err(why) if why.is_missing() => first_miss = first_miss.or(Some(why)),
                Err(why) if offers.is_empty() => return Err(why),
                Err(why) => workspace.warn(why.into_notice()),
            }
        }
        first_miss.filter(|_| offers.is_empty()).map_or(Ok(offers), Err)
    }

    /// All that is on offer, picked or not.
    pub fn candidates(&self) -> impl Iterator<Item = &Candidate> {
        self.picks.iter().map(|(candidate, _)| candidate).chain(&self.choices)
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
        let loaded = workspace.sources.load_selected(&spec.location, &query)?;
        if let Some(objection) = loaded.objection {
            return Err(objection);
        }
        let mut entry = Locked {
            request: spec.request,
            listed: loaded.listed,
            ..Locked::new(Id { kind, name }, loaded.pin)
        };
        let files = entry.take_in(&loaded.files, None)?;
        Ok((entry, files))
    }
}
