//! apm's `apm.yml` and `apm.lock.yaml`. Its packages hold more than skills; the rest is listed.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::servers::Declared;
use super::{Reader, tag_range, unknown_version};
use crate::import::{Copier, Origin, Place, Tool, Wanted};
use crate::model::{Error, GitUrl, Location, Notice, Result, Subdir, list};
use crate::skill::yaml::texts;

pub const MANIFEST: &str = "apm.yml";
pub const LOCKS: [&str; 2] = ["apm.lock.yaml", "apm.lock"];
const GROUPS: [&str; 2] = ["dependencies", "devDependencies"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Lock {
    lockfile_version: String,
    dependencies: Vec<Package>,
    mcp_configs: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Package {
    repo_url: String,
    materialization_repo_url: Option<String>,
    host: Option<String>,
    port: Option<String>,
    is_insecure: bool,
    resolved_commit: Option<String>,
    resolved_ref: Option<String>,
    constraint: Option<String>,
    virtual_path: Option<String>,
    source: Option<String>,
    local_path: Option<String>,
    anchored_local_path: Option<String>,
    resolved_url: Option<String>,
    deployed_files: Vec<String>,
}

pub fn read(reader: &mut Reader) -> Result<()> {
    let manifest: Map<String, Value> = reader.yaml(MANIFEST)?.unwrap_or_default();
    let file = LOCKS.into_iter().find(|file| reader.dir.join(file).exists()).unwrap_or(LOCKS[0]);
    let lock: Lock = reader.yaml(file)?.unwrap_or_default();
    if !matches!(&*lock.lockfile_version, "" | "1" | "2") {
        return Err(unknown_version(file, lock.lockfile_version));
    }
    let items = |kind: &'static str| {
        let groups = GROUPS.map(|group| manifest.get(group));
        groups.into_iter().filter_map(move |group| group?.get(kind)?.as_array()).flatten()
    };
    let declared: Vec<Result<Origin>> = items("apm").map(|item| declared(reader, item)).collect();
    for package in &lock.dependencies {
        read_package(reader, package, &declared);
    }
    if lock.dependencies.is_empty() {
        for origin in declared {
            take_all_of(reader, origin);
        }
    }
    // The lock also has the servers that packages brought.
    let mut seen = BTreeSet::new();
    for item in items("mcp").chain(lock.mcp_configs.values()) {
        let name = item.as_str().or(item["name"].as_str()).unwrap_or_default();
        match Declared::deserialize(item) {
            _ if !seen.insert(name) => {}
            Ok(server) if server.is_defined() => server.carry(MANIFEST, reader.claims),
            _ => reader.claims.left.push(
                Notice::new(format!("`{MANIFEST}`: the MCP server `{name}`, from a registry"))
                    .hint("define it under `[mcp.NAME]`; until then its entries stay as they are"),
            ),
        }
    }
    if items("lsp").next().is_some() {
        reader.claims.leave(format!("`{MANIFEST}`: `lsp`"));
    }
    let targets = manifest.get("targets").or(manifest.get("target"));
    reader.claims.agents.extend(targets.map(texts).unwrap_or_default());
    let about =
        ["name", "version", "description", "author", "license", "type", "target", "targets"];
    reader.leave_keys(MANIFEST, &manifest, &[&about[..], &GROUPS].concat());
    Ok(())
}

fn read_package(reader: &mut Reader, package: &Package, declared: &[Result<Origin>]) {
    let origin = locked(reader, package, declared).map(|it| Origin { copier: Copier::Apm, ..it });
    let (mut skills, mut others) = (BTreeSet::new(), BTreeSet::new());
    for file in &package.deployed_files {
        let parts: Vec<&str> = file.trim_end_matches('/').split('/').collect();
        // A host's own folder is one or two levels deep.
        match parts.iter().take(3).position(|part| *part == "skills") {
            Some(at) if !parts[..at].contains(&"hooks") => {
                skills.extend(parts.get(at + 1).copied())
            }
            _ => drop(others.insert(parts[..parts.len().min(2)].join("/"))),
        }
    }
    for skill in &skills {
        reader.claims.claim(skill, Tool::Apm, origin.clone());
    }
    let name = origin.as_ref().map_or(package.repo_url.clone(), |o| o.location.to_string());
    if !others.is_empty() {
        reader.claims.leave(format!("what apm installed from {name} into {}", list(others)));
    } else if skills.is_empty() {
        take_all_of(reader, origin);
    }
}

/// For a package of which the lock names no skill.
fn take_all_of(reader: &mut Reader, origin: Result<Origin>) {
    match origin {
        Ok(origin) => reader.claims.catalogs.push((Tool::Apm, origin)),
        Err(why) => reader.claims.leave_because(format!("`{MANIFEST}`"), why),
    }
}

fn locked(reader: &Reader, package: &Package, declared: &[Result<Origin>]) -> Result<Origin> {
    let within = |folder: Option<&str>| folder.unwrap_or_default().parse().map(Place::Within);
    let elsewhere = match package.source.as_deref() {
        Some("local") => {
            let path = package.anchored_local_path.as_ref().or(package.local_path.as_ref());
            reader.local(path.unwrap_or(&package.repo_url))?
        }
        Some("registry") => Location::Url(package.resolved_url.as_deref().unwrap_or("").parse()?),
        _ => {
            let reference = package.constraint.as_deref().or(package.resolved_ref.as_deref());
            let location = Location::Git(repository(package, declared)?);
            return Ok(Origin {
                commit: package.resolved_commit.as_deref().and_then(|id| id.parse().ok()),
                ..Origin::new(location, wanted(reference), within(package.virtual_path.as_deref())?)
            });
        }
    };
    Ok(Origin::new(elsewhere, Wanted::Newest, within(None)?))
}

/// The lock drops the scheme, so the manifest's spelling is taken where it has one.
fn repository(package: &Package, declared: &[Result<Origin>]) -> Result<GitUrl> {
    let slug = package.materialization_repo_url.as_ref().unwrap_or(&package.repo_url);
    if slug.contains("://") {
        return slug.parse();
    }
    let (host, slug) = match (&package.host, slug.split_once('/')) {
        (None, Some((host, slug))) if host.contains('.') => (host, slug),
        (host, _) => {
            let host = host.as_deref().unwrap_or("github.com");
            (host, slug.strip_prefix(&format!("{host}/")).unwrap_or(slug))
        }
    };
    for origin in declared.iter().flatten() {
        let Location::Git(url) = &origin.location else { continue };
        let text = url.identity().to_lowercase().replace("/_git/", "/");
        if let Some(start) = text.strip_suffix(&slug.to_lowercase())
            && start.ends_with(['/', ':'])
            && start.contains(host)
        {
            return Ok(url.clone());
        }
    }
    let scheme = if package.is_insecure { "http" } else { "https" };
    let port = package.port.as_ref().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{scheme}://{host}{port}/{slug}.git").parse()
}

fn wanted(reference: Option<&str>) -> Wanted {
    if let Some(text) = reference
        && (text.starts_with(['^', '~', '>', '<', '=']) || text.ends_with(".x"))
        && let Some(range) = tag_range(text)
    {
        return Wanted::Range(range);
    }
    Wanted::reference(reference)
}

/// One item of `dependencies.apm`.
fn declared(reader: &Reader, item: &Value) -> Result<Origin> {
    let field = |key: &str| item[key].as_str();
    // Beside `git` or `id`, `path` is a folder in the package. Alone, it is the package.
    let (text, mut folder) = match (item.as_str(), field("git"), field("path")) {
        (Some(text), ..) => (text, None),
        (_, Some(url), folder) => (url, folder),
        (_, _, Some(path)) if item["id"].is_null() => (path, None),
        _ => {
            let name = field("name").or(field("id")).unwrap_or_default();
            return Err(Error::new(format!("`{name}` is from a marketplace or a registry")));
        }
    };
    let (text, inline) = text.split_once('#').map_or((text, None), |(a, b)| (a, Some(b)));
    let location = if text.starts_with(['.', '/', '~']) {
        reader.local(text)?
    } else if text.contains("://") || text.starts_with("git@") {
        Location::Git(text.parse()?)
    } else {
        let (host, rest) = match text.split_once('/') {
            Some((host, rest)) if host.contains(['.', ':']) => (host, rest),
            Some(_) => ("github.com", text),
            None => return Err(Error::new(format!("`{text}` is from a marketplace"))),
        };
        let mut parts = rest.splitn(if field("git").is_some() { 2 } else { 3 }, '/');
        let slug = parts.by_ref().take(2).collect::<Vec<_>>().join("/");
        folder = folder.or(parts.next());
        Location::Git(format!("https://{host}/{}.git", slug.trim_end_matches(".git")).parse()?)
    };
    let folder: Subdir = folder.unwrap_or_default().parse()?;
    let origin = Origin::new(location, wanted(field("ref").or(inline)), Place::Within(folder));
    Ok(Origin { copier: Copier::Apm, ..origin })
}
