//! dotagents' `agents.toml` and `agents.lock`. Projects often git-ignore the lock.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::servers::Declared;
use super::{Reader, unknown_version};
use crate::import::{Fingerprint, Origin, Place, Tool, Wanted};
use crate::model::{Error, Location, Notice, Result};

pub const MANIFEST: &str = "agents.toml";
pub const LOCK: &str = "agents.lock";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    version: u32,
    agents: Vec<String>,
    #[serde(rename = "defaultRepositorySource")]
    default_forge: Option<String>,
    minimum_release_age: u64,
    skills: Vec<Skill>,
    mcp: Vec<Declared>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Deserialize)]
struct Skill {
    name: String,
    source: String,
    #[serde(rename = "ref")]
    reference: Option<String>,
    path: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Lock {
    version: u32,
    skills: BTreeMap<String, Locked>,
}

#[derive(Deserialize)]
struct Locked {
    source: String,
    resolved_url: Option<String>,
    resolved_path: Option<String>,
    resolved_ref: Option<String>,
    #[serde(alias = "commit")]
    resolved_commit: Option<String>,
    integrity: Option<String>,
}

pub fn read(reader: &mut Reader) -> Result<()> {
    let manifest: Manifest = reader.toml(MANIFEST)?.unwrap_or_default();
    let lock: Lock = reader.toml(LOCK)?.unwrap_or_default();
    for (file, version) in [(MANIFEST, manifest.version), (LOCK, lock.version)] {
        if version > 1 {
            return Err(unknown_version(file, version));
        }
    }
    let forge = manifest.default_forge.as_deref().unwrap_or("github");
    for (name, locked) in &lock.skills {
        let declared = manifest.skills.iter().find(|skill| skill.name == *name);
        let reference = declared.and_then(|skill| skill.reference.as_deref());
        let origin = locked_origin(reader, forge, locked, reference);
        reader.claims.claim(name, Tool::Dotagents, origin);
    }
    for skill in manifest.skills.iter().filter(|skill| !lock.skills.contains_key(&skill.name)) {
        let origin = source(reader, forge, &skill.source).and_then(|(location, inline)| {
            let wanted = Wanted::reference(skill.reference.as_deref().or(inline));
            Ok(Origin::new(location, wanted, Place::of(skill.path.as_deref())?))
        });
        match origin {
            origin if skill.name != "*" => {
                reader.claims.claim(&skill.name, Tool::Dotagents, origin)
            }
            Ok(origin) => {
                let what = format!("`{MANIFEST}`: taking new skills from {}", origin.location);
                let hint = "name it under `[sources]`, with `include = [\"*\"]`";
                reader.claims.left.push(Notice::new(what).hint(hint));
                reader.claims.catalogs.push((Tool::Dotagents, origin));
            }
            Err(why) => reader.claims.leave_because(format!("`{MANIFEST}`"), why),
        }
    }
    reader.claims.agents.extend(manifest.agents);
    manifest.mcp.into_iter().for_each(|server| server.carry(MANIFEST, reader.claims));
    if manifest.minimum_release_age > 0 {
        let age = format!("{}m", manifest.minimum_release_age);
        reader.leave_policy(MANIFEST, "minimum_release_age", &format!("min-age = \"{age}\""));
    }
    if manifest.rest.get("trust").is_some_and(|trust| trust["allow_all"] != true) {
        reader.leave_policy(MANIFEST, "trust", "allow");
    }
    reader.leave_keys(MANIFEST, &manifest.rest, &["project", "gitignore", "pin", "trust"]);
    Ok(())
}

fn locked_origin(
    reader: &Reader,
    forge: &str,
    locked: &Locked,
    declared_ref: Option<&str>,
) -> Result<Origin> {
    let (location, inline) = match (source(reader, forge, &locked.source)?, &locked.resolved_url) {
        ((Location::Git(_), inline), Some(url)) => (Location::Git(url.parse()?), inline),
        (source, _) => source,
    };
    let wanted = Wanted::reference(declared_ref.or(inline).or(locked.resolved_ref.as_deref()));
    Ok(Origin {
        commit: locked.resolved_commit.as_deref().and_then(|id| id.parse().ok()),
        fingerprint: locked.integrity.clone().map(Fingerprint::Dotagents),
        ..Origin::new(location, wanted, Place::of(locked.resolved_path.as_deref())?)
    })
}

/// A source, and the ref that it has after an `@`.
fn source<'a>(reader: &Reader, forge: &str, text: &'a str) -> Result<(Location, Option<&'a str>)> {
    const FORGES: [&str; 4] =
        ["https://github.com/", "https://gitlab.com/", "git@github.com:", "git@gitlab.com:"];
    if let Some(path) = text.strip_prefix("path:") {
        return Ok((reader.local(path)?, None));
    }
    if let Some(url) = text.strip_prefix("git:") {
        return Ok((Location::Git(url.parse()?), None));
    }
    let (start, rest) = match FORGES.iter().find_map(|at| Some((at, text.strip_prefix(at)?))) {
        Some((start, rest)) => ((*start).to_owned(), rest),
        None if text.contains("://") => return Ok((Location::Url(text.parse()?), None)),
        None if matches!(forge, "github" | "gitlab") => {
            (format!("https://{forge}.com/"), text.trim_start_matches('@'))
        }
        None => return Err(Error::new(format!("`{forge}` is not a known repository source"))),
    };
    let (slug, reference) = rest.split_once('@').map_or((rest, None), |(a, b)| (a, Some(b)));
    Ok((Location::Git(format!("{start}{slug}").parse()?), reference))
}
