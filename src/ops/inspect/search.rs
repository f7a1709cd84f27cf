//! `search`: the skills that are installed, and those that the project's sources offer.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::list::scripts_in;
use crate::agent::Summary;
use crate::agent::ranking::{Counts, Query};
use crate::model::secrets::redact;
use crate::model::{Kind, Location, Pin, Request, Result, Spec};
use crate::ops::install::add::{Candidate, Offer};
use crate::ops::{Row, Rows, SkillFolders, Workspace};
use crate::plugin;
use crate::skill::{Search, count_scripts};
use crate::sys::parallel;

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct SearchReport {
    /// Best first within each kind.
    #[serde(flatten)]
    pub rows: Rows<SearchRow>,
    /// The sources that could not be searched.
    pub unreachable: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SearchRow {
    #[serde(skip)]
    pub kind: Kind,
    #[serde(flatten)]
    pub summary: Summary,
    /// How many of a skill's files are scripts, whatever its type. A plugin's are not counted.
    pub scripts: usize,
    pub installed: bool,
    /// What `add` takes before the skill's name. Null for a skill of the project's own.
    pub source: Option<String>,
}

/// A source as `add` takes it, and the release to look in.
struct Place {
    spelling: String,
    location: Location,
    request: Request,
}

pub fn search(folders: &SkillFolders, query: &Query) -> Result<SearchReport> {
    let workspace = folders.workspace()?;
    let registry = folders.registry();
    registry.errors().for_each(|error| folders.warn(error.notice().clone()));
    let places = places(&workspace);
    let mut rows = Vec::new();
    for skill in &registry {
        let pin = workspace.lock.get(skill.name()).map(|entry| &entry.pin);
        let source = pin.map(Pin::location).map(|location| {
            let place = places.iter().find(|place| place.location == location);
            place.map_or(location.to_string(), |place| place.spelling.clone())
        });
        let mut summary = Summary::of(skill.name(), skill.frontmatter());
        summary.version = pin.and_then(|pin| pin.release().version).or(summary.version);
        let own_name = skill.frontmatter().name.as_deref().unwrap_or(skill.name());
        let counts = query.count(&summary, own_name);
        let scripts = skill.dir().map_or(0, scripts_in);
        let row = SearchRow { kind: Kind::Skill, summary, scripts, installed: true, source };
        rows.push((counts, row));
    }
    let mut unreachable = Vec::new();
    let offers = parallel::map(&places, |place| place.offers(&workspace));
    for (place, offered) in places.iter().zip(offers) {
        let (search, candidates) = match offered {
            Ok(offered) => offered,
            Err(mut error) => {
                if place.spelling != place.location.to_string() {
                    error = error.context(&place.location);
                }
                let error = error.context(format!("could not search `{}`", place.spelling));
                folders.warn(error.into_notice());
                unreachable.push(place.spelling.clone());
                continue;
            }
        };
        // With no lock to say where a copy came from, its description must.
        let has_row = |candidate: &Candidate| match candidate.kind {
            Kind::Skill => registry.installed_as(candidate.key.as_str()).is_some_and(|own| {
                match workspace.lock.get(&candidate.key) {
                    Some(entry) => entry.pin.location() == place.location,
                    None => own.frontmatter().description == candidate.summary.description,
                }
            }),
            Kind::Plugin | Kind::Rule | Kind::Agent | Kind::Command => false,
        };
        let others = candidates.iter().filter(|candidate| !has_row(candidate));
        rows.extend(others.map(|candidate| place.row(&workspace, query, &search, candidate)));
    }
    Ok(SearchReport { unreachable, ..SearchReport::of(query, rows) })
}

/// Searches one source, which the project need not have.
pub fn search_in(
    workspace: &Workspace,
    source: &str,
    query: &Query,
    cwd: &Path,
) -> Result<SearchReport> {
    let mut rows = Vec::new();
    for offer in Offer::of_each_kind(workspace, source, None, cwd)? {
        let Spec { location, request, .. } = offer.spec.clone();
        let place = Place { spelling: redact(source), location, request };
        let row = |candidate| place.row(workspace, query, &offer.search, candidate);
        rows.extend(offer.candidates().map(row));
    }
    Ok(SearchReport::of(query, rows))
}

impl SearchReport {
    fn of(query: &Query, mut rows: Vec<(Counts, SearchRow)>) -> Self {
        rows.retain(|(_, row)| query.admits(&row.summary));
        let mut rows = query.rank(rows);
        rows.sort_by_key(|(counts, _)| Reverse(counts.coverage));
        rows.sort_by_key(|(_, row)| row.kind);
        Self { rows: Rows(rows.into_iter().map(|(_, row)| row).collect()), ..Self::default() }
    }
}

impl Place {
    fn offers(&self, workspace: &Workspace) -> Result<(Arc<Search>, Vec<Candidate>)> {
        let source = workspace.sources.get(&self.location)?;
        let within = self.request.within.clone().unwrap_or_default();
        let search = source.search(&source.browse(&self.request)?, &within)?;
        let skills = search.all(|_| true)?.0.into_iter().map(Candidate::from);
        let plugins = plugin::offered(&search).into_iter().flatten().map(Candidate::from);
        Ok((search, skills.chain(plugins).collect()))
    }

    fn row(
        &self,
        workspace: &Workspace,
        query: &Query,
        search: &Search,
        Candidate { kind, key, name, subdir, summary }: &Candidate,
    ) -> (Counts, SearchRow) {
        let installed = workspace.lock.get(key).is_some_and(|entry| {
            let location = entry.listed.marketplace.clone().unwrap_or(entry.pin.location());
            entry.id.kind == *kind && location == self.location
        });
        let counts = query.count(summary, name);
        let scripts = match kind {
            Kind::Skill if query.finds(&counts) => count_scripts(&*search.tree, subdir),
            Kind::Skill | Kind::Plugin | Kind::Rule | Kind::Agent | Kind::Command => 0,
        };
        let source = Some(self.spelling.clone());
        let row = SearchRow { kind: *kind, summary: summary.clone(), scripts, installed, source };
        (counts, row)
    }
}

/// The named sources, and the repositories that single skills come from.
fn places(workspace: &Workspace) -> Vec<Place> {
    let mut places =
        Vec::from_iter(workspace.requirements.sources.iter().map(|(name, source)| Place {
            spelling: name.to_string(),
            location: source.spec.location.clone(),
            request: source.spec.request.clone(),
        }));
    for location in workspace.requirements.skills.values().map(|spec| &spec.location) {
        if matches!(location, Location::Git(_))
            && !places.iter().any(|place| place.location == *location)
        {
            places.push(Place {
                spelling: location.to_string(),
                location: location.clone(),
                request: Request::default(),
            });
        }
    }
    places
}

impl Row for SearchRow {
    fn kind(&self) -> Kind {
        self.kind
    }
}
