//! Whether a pin still fits what is asked for, told from the lock alone.

use crate::lock::{Lock, Locked};
use crate::model::{Difference, Location, Request, Selector, Spec};

/// Whether `entry` pins the skill that `spec` means, at whatever release.
pub fn is_same_skill(spec: &Spec, entry: &Locked) -> bool {
    let (new, old) = (&spec.request, &entry.request);
    let is_within = new.within.iter().all(|within| within.holds(entry.pin.subdir()));
    spec.kind == entry.id.kind
        && spec.location == entry.source()
        && new.skill == old.skill
        && (new.within == old.within || is_within)
        && (new.subdir == old.subdir
            || new.subdir.iter().all(|subdir| *subdir == *entry.pin.subdir()))
}

/// Whether `request` could have selected the release that `entry` pins.
pub fn selects(request: &Request, entry: &Locked) -> bool {
    let (old, release) = (&entry.request, entry.pin.release());
    if request.skips(&release) {
        return false;
    }
    // The request chose the marketplace's release, which the lock does not keep.
    if entry.listed.marketplace.is_some() {
        return request.selector == old.selector;
    }
    match &request.selector {
        Some(Selector::Version(range)) if entry.pin.location().is_package() => {
            // Only these ranges mean to a registry what they mean to Cargo.
            let is_common = range.as_str().starts_with(['^', '>'])
                && !matches!(entry.pin.location(), Location::Crate(_));
            request.selector == old.selector
                || is_common && range.admits(release.version.as_deref())
        }
        Some(Selector::Version(range)) => {
            request.versions == old.versions && range.admits(release.version.as_deref())
        }
        Some(Selector::Rev(rev)) => {
            release.commit.is_some_and(|commit| commit.to_string().starts_with(rev.as_str()))
        }
        Some(Selector::Tag(_) | Selector::Branch(_)) => request.selector == old.selector,
        None => !old.names_a_ref(),
    }
}

/// Why a skill's pin cannot stay, if it cannot.
pub fn misfit(spec: &Spec, entry: Option<&Locked>) -> Option<String> {
    let Some(entry) = entry else { return Some("is not locked".to_owned()) };
    let asked = |request: &Request| {
        request.selector.as_ref().map_or("its default".to_owned(), |s| format!("`{s}`"))
    };
    if spec.kind != entry.id.kind {
        Some(format!(
            "is locked as {}, but declared as {}",
            entry.id.kind.with_article(),
            spec.kind.with_article()
        ))
    } else if spec.location != entry.source() {
        Some(format!("is locked from {}, but declared from {}", entry.source(), spec.location))
    } else if !is_same_skill(spec, entry) {
        Some("is declared with another `subdir` or `skill` than it is locked with".to_owned())
    } else if spec.request.skips(&entry.pin.release()) {
        Some(format!("is locked at {}, which `skip` rules out", entry.pin.label()))
    } else if spec.request.follows_project() && !selects(&spec.request, entry) {
        Some(format!(
            "is locked at {}, and not at the version in the project's lockfile",
            entry.pin.label()
        ))
    } else if !selects(&spec.request, entry) {
        let (label, old, new) = (entry.pin.label(), asked(&entry.request), asked(&spec.request));
        Some(format!("is locked at {label} for {old}, which does not answer {new}"))
    } else {
        None
    }
}

/// How a lock would have to change, in words.
pub fn differences(old: &Lock, new: &Lock) -> Vec<String> {
    let mut reasons = Vec::new();
    for (name, difference) in Difference::between(&old.skills, &new.skills) {
        let why = match difference {
            Difference::Added => "is not locked",
            Difference::Removed => "is locked, but nothing asks for it",
            Difference::Changed => match (&old.skills[name], &new.skills[name]) {
                (old, new) if old.patch != new.patch => "has another patch than it is locked with",
                (old, new) if old.pin.hash() != new.pin.hash() && old.request == new.request => {
                    "has changed since it was locked"
                }
                _ => "is declared otherwise than it is locked",
            },
        };
        reasons.push(format!("`{name}` {why}"));
    }
    let sources = Difference::between(&old.sources, &new.sources);
    reasons.extend(
        sources.iter().map(|(name, _)| format!("what the source `{name}` includes has changed")),
    );
    let packages = Difference::between(&old.packages, &new.packages);
    reasons.extend(packages.iter().map(|(name, difference)| match difference {
        Difference::Removed => format!("the package `{name}` is locked, but nothing runs it"),
        _ => format!("the package `{name}` is not locked"),
    }));
    if reasons.is_empty() {
        let trees = Difference::between(&old.trees, &new.trees).into_iter();
        reasons.extend(trees.map(|(name, _)| format!("nothing runs the tree `{}`", name.as_str())));
    }
    reasons
}
