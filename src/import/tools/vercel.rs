//! vercel's `skills-lock.json`, and the user-level `.skill-lock.json` that it shares with gh.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Deserialize;

use super::{Reader, unknown_version};
use crate::import::{Fingerprint, Origin, Place, Tool, Wanted};
use crate::model::{Error, GitUrl, Location, Result};
use crate::skill::SKILL_FILE;

#[derive(Deserialize)]
struct Lock {
    version: u32,
    skills: BTreeMap<String, Locked>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Locked {
    source: String,
    source_type: String,
    source_url: Option<String>,
    source_base_url: Option<String>,
    #[serde(rename = "ref")]
    reference: Option<String>,
    pinned_ref: Option<String>,
    skill_path: Option<String>,
    computed_hash: Option<String>,
    skill_folder_hash: Option<String>,
    version: Option<String>,
    #[serde(default)]
    subagents: Vec<String>,
}

pub fn read(reader: &mut Reader, file: &str) -> Result<()> {
    let Some(lock) = reader.json::<Lock>(file)? else { return Ok(()) };
    if lock.version > if file.starts_with('.') { 3 } else { 1 } {
        return Err(unknown_version(file, lock.version));
    }
    for (name, locked) in lock.skills {
        if locked.subagents.iter().any(|subagent| !subagent.is_empty()) {
            reader.claims.leave(format!("`{file}`: the subagents that `{name}` is installed for"));
        }
        let origin = origin(reader, &locked);
        reader.claims.claim(&folder_name(&name), Tool::Vercel, origin);
    }
    Ok(())
}

/// The lock has a skill's own name, and its folder has a tidied one.
fn folder_name(name: &str) -> String {
    let name = name.to_lowercase();
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c));
    words.filter(|word| !word.is_empty()).join("-").trim_matches(['.', '-']).to_owned()
}

fn origin(reader: &Reader, locked: &Locked) -> Result<Origin> {
    let url = locked.source_url.as_ref().unwrap_or(&locked.source);
    let is_url = url.contains(':');
    let mut wanted =
        Wanted::reference(locked.pinned_ref.as_deref().or(locked.reference.as_deref()));
    let file = locked.skill_path.as_deref();
    let mut place = Place::of(file.map(|file| file.strip_suffix(SKILL_FILE).unwrap_or(file)))?;
    let location = match &*locked.source_type {
        "github" | "gitlab" | "git" if is_url => Location::Git(url.parse()?),
        "github" => Location::Git(GitUrl::github(url)?),
        "gitlab" | "git" => {
            return Err(Error::new(format!("the lock does not say which host `{url}` is on")));
        }
        "local" => reader.local(&locked.source)?,
        "well-known" => {
            place = Place::of(None)?;
            Location::Url(locked.source_base_url.as_ref().unwrap_or(url).parse()?)
        }
        "node_modules" => {
            let version = locked.version.as_deref().map(str::parse).transpose()?;
            wanted = version.map_or(Wanted::Newest, Wanted::Range);
            Location::Npm(locked.source.parse()?)
        }
        other => return Err(Error::new(format!("skillpm has no sources of the kind `{other}`"))),
    };
    let hash = locked.computed_hash.as_ref().or(locked.skill_folder_hash.as_ref());
    let fingerprint = hash.and_then(|hash| {
        let tree = hash.parse().ok().map(Fingerprint::Tree);
        tree.or_else(|| Fingerprint::digest(hash).map(Fingerprint::Vercel))
    });
    Ok(Origin { fingerprint, ..Origin::new(location, wanted, place) })
}
