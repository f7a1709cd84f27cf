//! `search`: the skills that are installed, and those that the project's sources offer.

use std::cmp::Reverse;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::list::scripts_in;
use crate::agent::Summary;
use crate::agent::ranking::Query;
use crate::model::{Location, Request, Result};
use crate::ops::{SkillFolders, Workspace};
use crate::skill::{Found, Search, count_scripts};
use crate::sys::parallel;

#[derive(Debug, Serialize, JsonSchema)]
pub struct SearchReport {
    /// Best first.
    pub skills: Vec<SearchRow>,
    /// The sources that could not be searched.
    pub unreachable: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SearchRow {
    #[serde(flatten)]
    pub summary: Summary,
    /// How many of its files are scripts, whatever its type.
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
        let location = lock.skills.get(skill.name()).map(|entry| entry.pin.location());
        let place = places.iter().find(|place| Some(&place.location) == location.as_ref());
        let source =
            place.map(|place| place.spelling.clone()).or(location.map(|it| it.to_string()));
        if let Some(rank) = query.rank(skill.name(), skill.frontmatter()) {
            let mut summary = Summary::of(skill.name(), skill.frontmatter());
            let locked =
                lock.skills.get(skill.name()).and_then(|entry| entry.pin.release().version);
            summary.version = locked.or(summary.version);
            let scripts = skill.dir().map_or(0, scripts_in);
            ranked.push((rank, SearchRow { summary, scripts, installed: true, source }));
        }
    }
    let mut unreachable = Vec::new();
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
        for Found { key, frontmatter, subdir } in offered {
            // With no lock to say where a copy came from, its description must.
            let is_installed = registry.installed_as(key.as_str()).is_some_and(|own| {
                match lock.skills.get(&key) {
                    Some(entry) => entry.pin.location() == place.location,
                    None => own.frontmatter().description == frontmatter.description,
                }
            });
            if !is_installed && let Some(rank) = query.rank(key.as_str(), &frontmatter) {
                let summary = Summary::of(key.as_str(), &frontmatter);
                let (scripts, source) =
                    (count_scripts(&*search.tree, &subdir), Some(place.spelling.clone()));
                ranked.push((rank, SearchRow { summary, scripts, installed: false, source }));
            }
        }
    }
    ranked.sort_by_key(|(rank, _)| Reverse(*rank));
    Ok(SearchReport { skills: ranked.into_iter().map(|(_, row)| row).collect(), unreachable })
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
