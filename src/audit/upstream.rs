//! Proving a lock against its sources.
//!
//! A fetch proves that a pin's files are those of its commit, but not whose commit that is: a forge
//! serves a fork's objects under the parent's address. And a copy that is installed is not fetched.

use crate::lock::{Lock, Locked};
use crate::model::{Error, Pin, Request, Result, Selector, lookup};
use crate::requirements::Requirements;
use crate::skill::Files;
use crate::source::{Query, Source, Sources};

/// What the source has where an entry says that it is, or why the entry is false.
pub type Verdict = Result<Files, String>;

/// Asks one source about all of its entries. An error means that it could not be asked.
///
/// `sources` must have an empty cache: objects in it may have come from anywhere.
pub fn prove(
    sources: &Sources,
    requirements: &Requirements,
    lock: &Lock,
    entries: &[&Locked],
) -> Vec<Result<Verdict>> {
    let requests = Vec::from_iter(entries.iter().map(|entry| exactly(entry)));
    let queries = entries.iter().zip(&requests);
    let queries = Vec::from_iter(queries.map(|(it, asked)| Query {
        kind: it.id.kind,
        ..Query::new(it.request.skill.as_deref().unwrap_or(it.name().as_str()), asked)
    }));
    if let Some(Ok(source)) = entries.first().map(|entry| sources.get(&entry.pin.location())) {
        source.prepare(&queries);
    }
    let prove = |(entry, query): (&&Locked, &Query)| {
        let proof = || {
            let query = Query { locked: Some(entry), ..*query };
            let (location, release) = (entry.pin.location(), entry.pin.release());
            let found = if entry.listed.marketplace.is_some() {
                let search = sources.get(&location)?.search(&release, &query.within())?;
                sources.load_folder(
                    &location,
                    release,
                    &search,
                    entry.pin.subdir().clone(),
                    &query,
                )?
            } else {
                sources.load(&location, release, &query)?
            };
            if entry.listed.marketplace.is_none() && entry.listed != found.listed {
                return Err(Error::missing("its `definition` is not what the marketplace says"));
            }
            same_files(&entry.pin, &found.pin)?;
            reachable(
                &*sources.get(&entry.pin.location())?,
                entry,
                &refs_of(entry, requirements, lock),
            )?;
            Ok::<_, Error>(found.files)
        };
        Ok(lookup(proof())?.map_err(|untrue| untrue.into_notice().message))
    };
    entries.iter().zip(&queries).map(prove).collect()
}

fn exactly(entry: &Locked) -> Request {
    let rev = entry.pin.commit().and_then(|commit| commit.to_string().parse().ok());
    let subdir = Some(entry.pin.subdir().clone());
    let Request { without, keep, .. } = entry.request.clone();
    Request { selector: rev.map(Selector::Rev), subdir, without, keep, ..Request::default() }
}

fn same_files(locked: &Pin, found: &Pin) -> Result<()> {
    let place = match locked {
        Pin::Git { subdir, commit, .. } => format!("`{subdir}` at commit {}", commit.short()),
        _ => format!("what {} serves", locked.location()),
    };
    if locked.tree().is_some() && locked.tree() != found.tree() {
        Err(Error::missing(format!("its `tree` is not {place}")))
    } else if locked.hash() != found.hash() {
        Err(Error::missing(format!("its `hash` is not that of {place}")))
    } else if locked.external() != found.external() {
        Err(Error::missing(format!("its `submodules` or `lfs` are not those of {place}")))
    } else {
        Ok(())
    }
}

/// The refs that an entry may come from. `None` is the default branch.
fn refs_of(entry: &Locked, requirements: &Requirements, lock: &Lock) -> Vec<Option<Selector>> {
    let is_declared =
        |it: &Locked| requirements.skills.contains_key(it.name()) || it.included_by.is_some();
    // A sibling is taken from wherever the skill that requires it is.
    let brings_it = |other: &&Locked| {
        *other.name() == *entry.name()
            || !is_declared(entry)
                && other.pin.location() == entry.pin.location()
                && lock.closure([other.name().clone()]).contains(entry.name())
    };
    let requested = |it: &Locked| {
        // Its marketplace chose the commit, so any branch or tag of the repository will do.
        if it.listed.marketplace.is_some() {
            return it.pin.commit()?.to_string().parse().ok().map(Selector::Rev);
        }
        if it.request.names_a_ref() {
            return it.request.selector.clone();
        }
        // A range asks for a version's tag, not for any tag that the lock cares to name.
        let Pin::Git { version: Some(version), tag: Some(tag), .. } = &it.pin else { return None };
        let is_ranged = it.request.range().is_some() || !is_declared(it);
        (is_ranged && tag.as_str().ends_with(version)).then(|| Selector::Tag(tag.clone()))
    };
    let mut refs = Vec::from_iter(lock.entries().filter(brings_it).map(requested));
    refs.sort_by(|a, b| b.cmp(a));
    refs.dedup();
    refs
}

fn reachable(source: &dyn Source, entry: &Locked, refs: &[Option<Selector>]) -> Result<()> {
    let Some(commit) = entry.pin.commit() else { return Ok(()) };
    let mut names = Vec::new();
    for selector in refs {
        let request = Request { selector: selector.clone(), ..Request::default() };
        let follows = || source.follows(&entry.pin.release(), &source.browse(&request)?);
        let (is_reached, name) = match selector {
            Some(Selector::Rev(_)) => {
                (source.is_published(&entry.pin.release())?, "any branch or tag".to_owned())
            }
            Some(named) => (follows()?, named.to_string()),
            None => (follows()?, "the default branch".to_owned()),
        };
        if is_reached {
            return Ok(());
        }
        names.push(name);
    }
    let (commit, names) = (commit.short(), names.join(" or "));
    Err(Error::missing(format!("commit {commit} is not reachable from {names}")))
}
