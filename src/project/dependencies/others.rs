//! The lockfiles of uv, Poetry, Cargo and renv.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use super::{Dependency, Lockfile, plain, unreadable};
use crate::model::Result;
use crate::sys::text;

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn values(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_object().into_iter().flat_map(|table| table.values())
}

fn word(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn packages(file: &Lockfile) -> Result<Vec<Value>> {
    let lock: Value = toml::from_str(file.text).map_err(unreadable)?;
    Ok(items(&lock["package"]).cloned().collect())
}

fn dependency(package: &Value, user: Option<&Path>) -> Dependency {
    let files = items(&package["wheels"]).chain(items(&package["files"]));
    let hashes = files.map(|file| &file["hash"]).chain([&package["checksum"]]);
    let digests = hashes.map(|hash| word(hash).trim_start_matches("sha256:"));
    Dependency {
        hashes: digests.filter(|digest| digest.len() == 64).map(str::to_owned).collect(),
        ..Dependency::new(
            word(&package["name"]),
            word(&package["version"]),
            user.map(Path::to_owned),
        )
    }
}

pub(super) fn of_uv(file: &Lockfile) -> Result<Vec<Dependency>> {
    let packages = packages(file)?;
    let from_registry = packages.iter().filter(|package| !package["source"]["registry"].is_null());
    let mut all: Vec<_> = from_registry.clone().map(|package| dependency(package, None)).collect();
    for member in &packages {
        let source = &member["source"];
        let Some(folder) = source["editable"].as_str().or(source["virtual"].as_str()) else {
            continue;
        };
        let groups =
            values(&member["optional-dependencies"]).chain(values(&member["dev-dependencies"]));
        for need in groups.chain([&member["dependencies"]]).flat_map(items) {
            // It names a version only where the lock has several.
            let is_it = |package: &&Value| {
                package["name"] == need["name"]
                    && (need["version"].is_null() || package["version"] == need["version"])
            };
            let user = file.folder.join(folder);
            all.extend(
                from_registry.clone().filter(is_it).map(|package| dependency(package, Some(&user))),
            );
        }
    }
    Ok(all)
}

pub(super) fn of_poetry(file: &Lockfile) -> Result<Vec<Dependency>> {
    // The lockfile does not say what the project itself asks for.
    let manifest = text::read(&file.folder.join("pyproject.toml"))?.unwrap_or_default().content;
    let manifest: Value = toml::from_str(&manifest).unwrap_or_default();
    let (project, poetry) = (&manifest["project"], &manifest["tool"]["poetry"]);
    let lists =
        values(&project["optional-dependencies"]).chain(values(&manifest["dependency-groups"]));
    let requirements = lists.chain([&project["dependencies"]]).flat_map(items).map(word);
    let ends_name = |c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c);
    let in_lists = requirements.filter_map(|requirement| requirement.split(ends_name).next());
    let tables = values(&poetry["group"]).chain([poetry]).map(|group| &group["dependencies"]);
    let in_tables =
        tables.filter_map(Value::as_object).flat_map(|table| table.keys().map(String::as_str));
    let asked_for: BTreeSet<_> = in_lists.chain(in_tables).map(plain).collect();

    let packages = packages(file)?;
    let from_registry =
        packages.iter().filter(|package| matches!(word(&package["source"]["type"]), "" | "legacy"));
    let with_user = |package: &Value| {
        dependency(
            package,
            asked_for.contains(&plain(word(&package["name"]))).then_some(file.folder),
        )
    };
    Ok(from_registry.map(with_user).collect())
}

/// The lockfile does not say where the members of a workspace lie, so all of them count.
pub(super) fn of_cargo(file: &Lockfile) -> Result<Vec<Dependency>> {
    let packages = packages(file)?;
    let members = packages.iter().filter(|package| package["source"].is_null());
    let needs: Vec<_> =
        members.flat_map(|member| items(&member["dependencies"])).map(word).collect();
    let with_user = |package: &Value| {
        // A need is `NAME`, or where the lock has several, `NAME VERSION`.
        let own = [word(&package["name"]), word(&package["version"])];
        let is_needed = needs.iter().any(|need| need.split(' ').zip(own).all(|(a, b)| a == b));
        dependency(package, is_needed.then_some(file.root))
    };
    let from_registry = packages.iter().filter(|package| !package["checksum"].is_null());
    Ok(from_registry.map(with_user).collect())
}

/// renv does not tell a project's own packages from what they bring along.
pub(super) fn of_renv(file: &Lockfile) -> Result<Vec<Dependency>> {
    let lock: Value = serde_json::from_str(file.text).map_err(unreadable)?;
    let dependency = |package: &Value| {
        Dependency::new(
            word(&package["Package"]),
            word(&package["Version"]),
            Some(file.root.to_owned()),
        )
    };
    Ok(values(&lock["Packages"]).map(dependency).collect())
}
