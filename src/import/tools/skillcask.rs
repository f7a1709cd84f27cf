//! skillcask's `skills.toml` and `skills.lock`, which have the same names as skillpm's.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Reader, ToolFile, tag_range, unknown_version};
use crate::import::{Fingerprint, Origin, Place, Tool, Wanted};
use crate::model::{GitUrl, Location, Notice, Result};
use crate::project::{LOCK, MANIFEST};

/// Its manifest and its lock, each with the name that it is kept under.
pub const NAMES: [(&str, &str); 2] = [(MANIFEST, "skillcask.toml"), (LOCK, "skillcask.lock")];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    skills: BTreeMap<String, Value>,
    agents: Agents,
    policy: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Agents {
    targets: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Lock {
    version: u32,
    package: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    constraint: String,
    #[serde(rename = "ref")]
    is_ref: Option<bool>,
    dist: Dist,
    #[serde(default)]
    skills: Vec<Skill>,
}

#[derive(Deserialize)]
struct Dist {
    #[serde(rename = "type")]
    kind: String,
    url: String,
    reference: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Skill {
    name: String,
    from: Option<String>,
    path: String,
    tree_sha256: Option<String>,
}

pub fn read(reader: &mut Reader) -> Result<()> {
    let [manifest_file, lock_file] =
        NAMES.map(|(own, kept)| ToolFile::at(&reader.dir.join(own)).map_or(kept, |_| own));
    let manifest: Manifest = reader.toml(manifest_file)?.unwrap_or_default();
    let lock: Lock = reader.toml(lock_file)?.unwrap_or_default();
    if lock.version > 2 {
        return Err(unknown_version(lock_file, lock.version));
    }
    for package in &lock.package {
        for skill in &package.skills {
            reader.claims.claim(&skill.name, Tool::Skillcask, origin(package, skill));
        }
    }
    let is_locked = |name: &String| lock.package.iter().any(|p| p.name.eq_ignore_ascii_case(name));
    for (name, entry) in manifest.skills.iter().filter(|(name, _)| !is_locked(name)) {
        let url = match entry["git"].as_str() {
            None if entry["github"] == true => GitUrl::github(name).ok(),
            url => url.and_then(|url| url.parse().ok()),
        };
        let Some(url) = url else {
            let what = format!("`{manifest_file}`: `{name}`, which its lock does not have");
            let hint = "add its repository with `skillpm add SOURCE`";
            reader.claims.left.push(Notice::new(what).hint(hint));
            continue;
        };
        let wanted = Wanted::reference(entry["ref"].as_str());
        let origin = Origin::new(Location::Git(url), wanted, Place::of(None)?);
        reader.claims.catalogs.push((Tool::Skillcask, origin));
    }
    reader.claims.agents.extend(manifest.agents.targets);
    if let Some(age) = manifest.policy.get("min-release-age").filter(|age| *age != "0") {
        reader.leave_policy(manifest_file, "min-release-age", &format!("min-age = {age}"));
    }
    if manifest.policy.contains_key("allow-sources") {
        reader.leave_policy(manifest_file, "allow-sources", "allow");
    }
    reader.leave_keys(manifest_file, &manifest.policy, &["min-release-age", "allow-sources"]);
    Ok(())
}

fn origin(package: &Package, skill: &Skill) -> Result<Origin> {
    let Dist { kind, url, reference } = &package.dist;
    let repository = if kind == "git" { Some(url.clone()) } else { zipball_repository(url) };
    let mut origin = match repository {
        Some(url) => {
            let commit = reference.as_deref().map(str::parse).transpose()?;
            let (location, place) = (Location::Git(url.parse()?), Place::of(Some(&skill.path))?);
            Origin { commit, ..Origin::new(location, wanted(package), place) }
        }
        None => Origin::new(Location::Url(url.parse()?), Wanted::Newest, Place::of(None)?),
    };
    let digest = skill.tree_sha256.as_deref().and_then(Fingerprint::digest);
    origin.fingerprint = digest.map(Fingerprint::Skillcask);
    origin.renamed_from.clone_from(&skill.from);
    Ok(origin)
}

/// The repository behind an archive from GitHub's API, or GitHub Enterprise's.
fn zipball_repository(url: &str) -> Option<String> {
    let (api, slug) = url.rsplit_once("/zipball/")?.0.split_once("/repos/")?;
    let site = api.trim_end_matches("/api/v3").replacen("://api.", "://", 1);
    Some(format!("{site}/{slug}"))
}

fn wanted(package: &Package) -> Wanted {
    let constraint = &*package.constraint;
    if package.is_ref.is_none()
        && let Some(branch) = constraint.strip_prefix("dev-")
    {
        return Wanted::reference(Some(branch));
    }
    // Composer's `~1.2` allows 1.9, which Cargo's does not.
    let range = match constraint.strip_prefix('~').filter(|rest| rest.matches('.').count() == 1) {
        Some(rest) if rest.starts_with("0.") => tag_range(&format!(">={rest} <1")),
        Some(rest) => tag_range(&format!("^{rest}")),
        None => tag_range(constraint),
    };
    match range {
        Some(range) if package.is_ref != Some(true) => Wanted::Range(range),
        _ => Wanted::reference(Some(constraint)),
    }
}
