//! The skills that the project's own dependencies ship: `version = "project"`, and `--from-deps`.

use std::collections::BTreeSet;

use itertools::Itertools;
use strum::IntoEnumIterator;

use super::{AddOptions, Candidate, Offer};
use crate::model::{
    Error, Location, Notice, PackageRegistry, Range, Result, Selector, count, list,
};
use crate::ops::Workspace;
use crate::project::{Dependencies, Scope};
use crate::sys::parallel;

/// Whether a skill from `location` gets `version = "project"`, if it is asked for at no version.
pub(super) fn should_follow(workspace: &Workspace, location: &Location) -> bool {
    let project = workspace.project();
    let Some((registry, name)) = PackageRegistry::of(location) else { return false };
    // The skills of one package stay at one version.
    let mut declared = workspace.requirements.skills.values();
    let is_taken_otherwise =
        declared.any(|spec| spec.location == *location && !spec.request.follows_project());
    if is_taken_otherwise || project.scope == Scope::User {
        return false;
    }
    let dependencies = Dependencies::read(&project.root, registry);
    dependencies.map_err(|error| workspace.warn(error.into_notice())).is_ok_and(|all| all.has(name))
}

/// An offer for each installed direct dependency with a skill that the project lacks. All of its
/// skills are among its `choices`.
pub fn offers(workspace: &Workspace, options: &AddOptions) -> Result<Vec<Offer>> {
    let mut packages = BTreeSet::new();
    let mut absent = BTreeSet::new();
    for registry in PackageRegistry::iter() {
        let (with_skills, not_installed) =
            Dependencies::read(&workspace.project().root, registry)?.with_skills()?;
        packages.extend(with_skills);
        absent.extend(not_installed);
    }
    if !absent.is_empty() {
        let message = format!(
            "passed over {} not installed: {}",
            count(absent.len(), "package"),
            list(&absent)
        );
        workspace.warn(Notice::new(message).hint("install them, or activate their environment"));
    }
    let look = |package: Location| {
        let options = AddOptions {
            source: package.to_string(),
            skills: Vec::new(),
            all: true,
            selector: Some(Selector::Version(Range::project())),
            ..options.clone()
        };
        Offer::of(workspace, &options)
    };
    let mut offers = Vec::new();
    let mut taken = BTreeSet::new();
    let (found, mut failures): (Vec<_>, Vec<_>) =
        parallel::map(packages, look).into_iter().partition_result();
    for mut offer in found {
        for (candidate, _) in std::mem::take(&mut offer.picks) {
            let declared = workspace.lock.get(&candidate.key).map(|entry| entry.source());
            if declared.is_none() && taken.insert(candidate.key.clone()) {
                offer.choices.push(candidate);
            } else if declared.as_ref() != Some(&offer.spec.location) {
                let (name, package) = (&candidate.key, &offer.spec.location);
                let notice =
                    Notice::new(format!("passed over `{name}` of {package}: that name is taken"));
                workspace.warn(
                    notice.hint(format!("add it with `skillpm add {package} {name} --as NAME`")),
                );
            }
        }
        offers.extend((!offer.choices.is_empty()).then_some(offer));
    }
    // A package whose only SKILL.md is a sample has no skill, which is no failure.
    let failure = failures.iter().position(|error| offers.is_empty() && !error.is_missing());
    let failure = failure.map(|at| failures.remove(at));
    failures.into_iter().for_each(|error| workspace.warn(error.into_notice()));
    failure.map_or(Ok(offers), Err)
}

/// Every skill on offer, with its package's offer.
pub fn choices(offers: &[Offer]) -> impl Iterator<Item = (&Offer, &Candidate)> {
    offers.iter().flat_map(|offer| offer.choices.iter().map(move |candidate| (offer, candidate)))
}

/// The offers with the skills of these names picked. What the project has already is no error.
pub fn picking(
    workspace: &Workspace,
    mut offers: Vec<Offer>,
    names: &[String],
) -> Result<Vec<Offer>> {
    let on_offer = choices(&offers).map(|(_, skill)| &skill.key);
    let followers = workspace.lock.entries().filter(|entry| entry.request.follows_project());
    let known: BTreeSet<_> =
        on_offer.chain(followers.map(|entry| entry.name())).map(|name| name.as_str()).collect();
    if let Some(name) = names.iter().find(|name| !known.contains(name.as_str())) {
        return Err(Error::missing(format!("no installed dependency offers a skill `{name}`"))
            .details(listing(&offers)));
    }
    for offer in &mut offers {
        let named = offer.choices.iter().filter(|skill| names.contains(&skill.key.to_string()));
        offer.picks = named.map(|skill| (skill.clone(), None)).collect();
    }
    Ok(offers)
}

fn listing(offers: &[Offer]) -> impl Iterator<Item = String> {
    offers.iter().map(|offer| {
        format!("{}: {}", offer.spec.location, list(offer.choices.iter().map(|skill| &skill.key)))
    })
}

/// Why a command with nobody to ask cannot go on.
pub fn undecided(offers: &[Offer]) -> Error {
    let skills = count(choices(offers).count(), "skill");
    Error::new(format!("the project's dependencies have {skills} that it lacks"))
        .details(listing(offers))
        .hint("name the ones you want after `--from-deps`, or pass `--all`")
}
