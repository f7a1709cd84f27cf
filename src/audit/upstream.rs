//! Proving a lock against its sources.
//!
//! `sync` fetches by tree id and checks the hash, so it never learns whether `commit` has that tree.
//! And a forge serves a fork's objects under the parent's address. An edited lock could thus show a
//! trusted repository and commit, and install something else.

use crate::lock::{Lock, Locked};
use crate::manifest::Manifest;
use crate::model::{Error, Request, Result, Selector};
use crate::skill::Files;
use crate::source::{Query, Source, Sources};

/// What the source has where an entry says that it is, or why the entry is false.
pub type Verdict = Result<Files, String>;

/// Asks one source about all of its entries. An error means that it could not be asked.
///
/// `sources` must have an empty cache: objects in it may have come from anywhere.
pub fn prove(
    sources: &Sources,
    manifest: &Manifest,
    lock: &Lock,
    entries: &[&Locked],
) -> Vec<Result<Verdict>> {
    let requests = Vec::from_iter(entries.iter().map(|entry| exactly(entry)));
    let queries = entries.iter().zip(&requests);
    let queries = Vec::from_iter(queries.map(|(it, asked)| Query::new(it.name.as_str(), asked)));
    if let Some(Ok(source)) = entries.first().map(|entry| sources.get(&entry.location)) {
        source.prepare(&queries);
    }
    let prove = |(entry, query): (&&Locked, &Query)| {
        let proof = || {
            let found = sources.load(&entry.name, &entry.location, entry.release.clone(), query)?;
            same_files(entry, &found.entry)?;
            reachable(&*sources.get(&entry.location)?, entry, &refs_of(entry, manifest, lock))?;
            Ok::<_, Error>(found.files)
        };
        match proof() {
            Err(error) if error.is_missing() => Ok(Err(error.notice().message.clone())),
            proof => proof.map(Ok),
        }
    };
    entries.iter().zip(&queries).map(prove).collect()
}

fn exactly(entry: &Locked) -> Request {
    let rev = entry.release.commit.and_then(|commit| commit.to_string().parse().ok());
    let subdir = Some(entry.subdir.clone());
    Request { selector: rev.map(Selector::Rev), subdir, ..Request::default() }
}

fn same_files(entry: &Locked, found: &Locked) -> Result<()> {
    let place = match entry.release.commit {
        Some(commit) => format!("`{}` at commit {}", entry.subdir, commit.short()),
        None => format!("what {} serves", entry.location),
    };
    if entry.tree.is_some() && entry.tree != found.tree {
        Err(Error::missing(format!("its `tree` is not {place}")))
    } else if entry.hash != found.hash {
        Err(Error::missing(format!("its `hash` is not that of {place}")))
    } else {
        Ok(())
    }
}

/// The refs that an entry may come from. `None` is the default branch.
fn refs_of(entry: &Locked, manifest: &Manifest, lock: &Lock) -> Vec<Option<Selector>> {
    let is_declared =
        |it: &Locked| manifest.skills.contains_key(&it.name) || it.included_by.is_some();
    // A sibling is taken from wherever the skill that requires it is.
    let brings_it = |other: &&Locked| {
        other.name == entry.name
            || !is_declared(entry)
                && other.location == entry.location
                && lock.closure([other.name.clone()]).contains(&entry.name)
    };
    let requested = |it: &Locked| {
        if it.request.names_a_ref() {
            return it.request.selector.clone();
        }
        // A range asks for a version's tag, not for any tag that the lock cares to name.
        let version = it.release.version.as_ref();
        let version = version.filter(|_| it.request.range().is_some() || !is_declared(it))?;
        it.release.tag.clone().filter(|tag| tag.as_str().ends_with(version)).map(Selector::Tag)
    };
    let mut refs = Vec::from_iter(lock.skills.values().filter(brings_it).map(requested));
    refs.sort_by(|a, b| b.cmp(a));
    refs.dedup();
    refs
}

fn reachable(source: &dyn Source, entry: &Locked, refs: &[Option<Selector>]) -> Result<()> {
    let Some(commit) = entry.release.commit else { return Ok(()) };
    let mut names = Vec::new();
    for selector in refs {
        let request = Request { selector: selector.clone(), ..Request::default() };
        let follows = || source.follows(&entry.release, &source.browse(&request)?);
        let (is_reached, name) = match selector {
            Some(Selector::Rev(_)) => {
                (source.is_published(&entry.release)?, "any branch or tag".to_owned())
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
