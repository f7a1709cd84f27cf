//! `search`: the skills that are installed, and those that the project's sources offer.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::list::scripts_in;
use crate::agent::Summary;
use crate::agent::ranking::Query;
use crate::model::secrets::redact;
use crate::model::{Kind, Location, Request, Result};
use crate::ops::install::add::{Offer, as_found};
use crate::ops::{SkillFolders, Workspace};
use crate::plugin;
use crate::skill::{Found, Search, count_scripts};
use crate::sys::parallel;

#[derive(Debug, Serialize, JsonSchema)]
pub struct SearchReport {
    /// Best first.
    pub skills: Vec<SearchRow>,
    /// The plugins that the sources offer, best first.
    pub plugins: Vec<SearchRow>,
    /// The sources that could not be searched.
    pub unreachable: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SearchRow {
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
    let (workspace, registry) = (folders.workspace()?, folders.registry());
    registry.errors().for_each(|error| folders.warn(error.notice().clone()));
    let (places, lock) = (places(&workspace), &*workspace.lock);
    let offered = parallel::map(&places, |place| skills_of(&workspace, place));

    let mut ranked = Vec::new();
    for skill in &registry {
        let location = lock.get(skill.name()).map(|entry| entry.pin.location());
        let place = places.iter().find(|place| Some(&place.location) == location.as_ref());
        let source =
            place.map(|place| place.spelling.clone()).or(location.map(|it| it.to_string()));
        if let Some(rank) = query.rank(skill.name(), skill.frontmatter()) {
            let mut summary = Summary::of(skill.name(), skill.frontmatter());
            let locked = lock.get(skill.name()).and_then(|entry| entry.pin.release().version);
            summary.version = locked.or(summary.version);
            let scripts = skill.dir().map_or(0, scripts_in);
            ranked.push((rank, SearchRow { summary, scripts, installed: true, source }));
        }
    }
    let (mut plugins, mut unreachable) = (Vec::new(), Vec::new());
    for (place, offered) in places.iter().zip(offered) {
        let (search, offered) = match offered {
            Ok(offered) => offered,
            Err(error) => {
                folders.warn(
                    error.context(format!("could not search `{}`", place.spelling)).into_notice(),
                );
                unreachable.push(place.spelling.clone());
                continue;
            }
        };
        let listed = Vec::from_iter(plugin::offered(&search).iter().flatten().map(as_found));
        plugins.extend(rows_of(
            &workspace,
            query,
            Kind::Plugin,
            (&place.spelling, &place.location),
            &search,
            &listed,
        ));
        // With no lock to say where a copy came from, its description must.
        let is_installed = |found: &&Found| {
            registry.installed_as(found.key.as_str()).is_some_and(|own| {
                match lock.get(&found.key) {
                    Some(entry) => entry.pin.location() == place.location,
                    None => own.frontmatter().description == found.frontmatter.description,
                }
            })
        };
        let others = offered.iter().filter(|found| !is_installed(found));
        ranked.extend(rows_of(
            &workspace,
            query,
            Kind::Skill,
            (&place.spelling, &place.location),
            &search,
            others,
        ));
    }
    Ok(SearchReport { skills: best_first(ranked), plugins: best_first(plugins), unreachable })
}

/// Searches one source, which the project need not have.
pub fn search_in(
    workspace: &Workspace,
    source: &str,
    query: &Query,
    cwd: &Path,
) -> Result<SearchReport> {
    let (mut skills, mut plugins) = (Vec::new(), Vec::new());
    for offer in Offer::of_each_kind(workspace, source, None, cwd)? {
        let (kind, place) = (offer.spec.kind, (&redact(source), &offer.spec.location));
        let ranked = if kind.is_skill() { &mut skills } else { &mut plugins };
        ranked.extend(rows_of(workspace, query, kind, place, &offer.search, offer.found()));
    }
    Ok(SearchReport {
        skills: best_first(skills),
        plugins: best_first(plugins),
        unreachable: Vec::new(),
    })
}

type Ranked = Vec<((usize, usize), SearchRow)>;

fn best_first(mut ranked: Ranked) -> Vec<SearchRow> {
    ranked.sort_by_key(|(rank, _)| Reverse(*rank));
    ranked.into_iter().map(|(_, row)| row).collect()
}

/// The rows for those of a source's skills, or of its plugins, that match.
fn rows_of<'a>(
    workspace: &Workspace,
    query: &Query,
    kind: Kind,
    (spelling, location): (&String, &Location),
    search: &Search,
    offered: impl IntoIterator<Item = &'a Found>,
) -> Ranked {
    let mut ranked = Vec::new();
    for Found { key, frontmatter, subdir } in offered {
        let Some(rank) = query.rank(key.as_str(), frontmatter) else { continue };
        let installed = workspace.lock.get(key).is_some_and(|entry| {
            entry.id.kind == kind
                && entry.listed.marketplace.clone().unwrap_or(entry.pin.location()) == *location
        });
        let scripts = if kind.is_skill() { count_scripts(&*search.tree, subdir) } else { 0 };
        let summary = Summary::of(key.as_str(), frontmatter);
        ranked.push((
            rank,
            SearchRow { summary, scripts, installed, source: Some(spelling.clone()) },
        ));
    }
    ranked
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

fn skills_of(
    workspace: &Workspace,
    Place { location, request, .. }: &Place,
) -> Result<(Arc<Search>, Vec<Found>)> {
    let source = workspace.sources.get(location)?;
    let search =
        source.search(&source.browse(request)?, &request.within.clone().unwrap_or_default())?;
    let (found, _) = search.all(|_| true)?;
    Ok((search, found))
}
