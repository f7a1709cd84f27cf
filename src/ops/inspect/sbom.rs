//! `sbom`: the lock as a CycloneDX 1.6 bill of materials.
//!
//! It holds no date, serial number or version of skillpm, so the same lock gives the same bytes.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use spdx::{Expression, ParseMode};

use crate::lock::{Lock, Locked};
use crate::model::{
    Ecosystem, Error, ErrorKind, Kind, PackageRegistry, PackageRequest, Pin, Result,
};
use crate::ops::Workspace;
use crate::plugin;
use crate::requirements::Requirements;
use crate::skill::Files;
use crate::skill::marketplace::parse_object;

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_').remove(b'~').remove(b':');
/// The longest version that the format allows.
const LONGEST_VERSION: usize = 1024;

pub fn sbom(workspace: &Workspace) -> Result<Value> {
    // What is declared but not locked would be left out without a word.
    if let (_, Some(why)) = workspace.current() {
        return Err(Error::of(ErrorKind::Failed, why));
    }
    let lock = &*workspace.lock;
    let requirements = &workspace.requirements;
    let entries = Vec::from_iter(lock.entries());
    let (mut components, mut dependencies) = (Vec::new(), Vec::new());
    for (entry, source) in entries.iter().zip(workspace.sources.restore_all(&entries)) {
        components.push(component(entry, licence(entry, &source?)?));
        dependencies.push(
            json!({ "ref": reference(entry), "dependsOn": needs(entry, lock, requirements) }),
        );
    }
    // Two ranges may be pinned at one version, and two trees may share a package.
    let mut packages = BTreeMap::new();
    let of_entries = entries.iter().flat_map(|entry| entry.packages(requirements));
    for package in lock.packages.keys().cloned().chain(of_entries) {
        let version = version_of(&package, lock);
        packages.insert(url_of_package(&package, version), library(&package, version));
    }
    let mut brought_along = BTreeMap::<_, BTreeSet<_>>::new();
    for tree in lock.trees.values() {
        let asked_for =
            tree.packages.iter().map(|package| url_of_package(package, package.exact_version()));
        let asked_for: BTreeSet<_> = asked_for.collect();
        for member in tree.members()? {
            let package = member.request(tree.name.ecosystem());
            let url = url_of_package(&package, Some(&member.version));
            for parent in asked_for.iter().filter(|_| !member.is_among(&tree.packages)) {
                brought_along.entry(parent.clone()).or_default().insert(url.clone());
            }
            let mut component = library(&package, Some(&member.version));
            component["hashes"] = member.hashes.iter().filter_map(|hash| hash_of(hash)).collect();
            if member.has_install_script {
                component["properties"] =
                    json!([{ "name": "skillpm:install-script", "value": "true" }]);
            }
            packages.insert(url, component);
        }
    }
    components.extend(packages.into_values());
    let edges = brought_along.into_iter().map(|(url, all)| json!({ "ref": url, "dependsOn": all }));
    dependencies.extend(edges);
    Ok(json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": { "tools": { "components": [{ "type": "application", "name": "skillpm" }] } },
        "components": components,
        "dependencies": dependencies,
    }))
}

fn reference(entry: &Locked) -> String {
    format!("{}:{}", entry.id.kind, entry.name())
}

fn component(entry: &Locked, licence: Option<Value>) -> Value {
    let mut component = json!({
        "type": "library",
        "bom-ref": reference(entry),
        "name": entry.name(),
        "version": String::from_iter(entry.pin.label().chars().take(LONGEST_VERSION)),
    });
    if let Some(url) = url_of_entry(entry) {
        component["purl"] = url.into();
    }
    if let Some(hash) = entry.pin.hash() {
        component["hashes"] = json!([{ "alg": "SHA-256", "content": hash.hex() }]);
    }
    if let Some(licence) = licence {
        component["licenses"] = json!([licence]);
    }
    let mut properties = vec![
        json!({ "name": "skillpm:kind", "value": entry.id.kind }),
        json!({ "name": "skillpm:source", "value": entry.pin.location().to_string() }),
    ];
    properties.extend(entry.patch.map(|patch| json!({ "name": "skillpm:patch", "value": patch })));
    component["properties"] = properties.into();
    component
}

/// What its frontmatter or manifest declares. The lock does not fix an editable one's files.
fn licence(entry: &Locked, source: &Files) -> Result<Option<Value>> {
    if entry.is_editable() {
        return Ok(None);
    }
    let fields = match entry.id.kind {
        Kind::Skill => source.document()?.fields,
        Kind::Rule | Kind::Agent | Kind::Command => entry.single(source)?.document.fields,
        Kind::Plugin => match entry.adapt(source, None)?.get(plugin::MANIFEST) {
            Some(file) => parse_object(plugin::MANIFEST, &file.content.read()?)?,
            None => return Ok(None),
        },
    };
    let text = fields.get("license").and_then(Value::as_str).unwrap_or_default().trim();
    let mode = ParseMode { allow_deprecated: true, ..ParseMode::STRICT };
    Ok(if text.is_empty() {
        None
    } else if spdx::license_id(text).is_some_and(|licence| licence.name == text) {
        Some(json!({ "license": { "id": text } }))
    } else if Expression::parse_mode(text, mode).is_ok() {
        Some(json!({ "expression": text }))
    } else {
        Some(json!({ "license": { "name": text } }))
    })
}

fn library(package: &PackageRequest, version: Option<&str>) -> Value {
    let url = url_of_package(package, version);
    let mut component =
        json!({ "type": "library", "bom-ref": url, "name": package.name, "purl": url });
    if let Some(version) = version {
        component["version"] = version.into();
    }
    component
}

/// pip writes `sha256:HEX`, and npm `sha512-BASE64`.
fn hash_of(text: &str) -> Option<Value> {
    let (algorithm, content) = match text.split_once(':') {
        Some((algorithm, hex)) => (algorithm, hex.to_owned()),
        None => {
            let (algorithm, base64) = text.split_once('-')?;
            (algorithm, hex::encode(BASE64_STANDARD.decode(base64).ok()?))
        }
    };
    Some(json!({ "alg": format!("SHA-{}", algorithm.strip_prefix("sha")?), "content": content }))
}

fn needs(entry: &Locked, lock: &Lock, requirements: &Requirements) -> BTreeSet<String> {
    let packages = entry.packages(requirements);
    let packages =
        packages.iter().map(|package| url_of_package(package, version_of(package, lock)));
    lock.dependencies(entry).map(reference).chain(packages).collect()
}

fn version_of<'a>(package: &'a PackageRequest, lock: &'a Lock) -> Option<&'a str> {
    lock.version_of(package).or(package.exact_version())
}

fn url_of_package(package: &PackageRequest, version: Option<&str>) -> String {
    let registry = match package.ecosystem {
        Ecosystem::Npm => PackageRegistry::Npm,
        Ecosystem::Pypi => PackageRegistry::Pypi,
    };
    url_in_registry(registry, package.name.as_str(), version)
}

fn url_in_registry(registry: PackageRegistry, name: &str, version: Option<&str>) -> String {
    match registry {
        PackageRegistry::Npm => package_url("npm", name, version),
        PackageRegistry::Pypi => {
            package_url("pypi", &name.to_lowercase().replace('_', "-"), version)
        }
        PackageRegistry::Crates => package_url("cargo", name, version),
        PackageRegistry::R => package_url("cran", name, version),
    }
}

/// A local path has no package URL.
fn url_of_entry(entry: &Locked) -> Option<String> {
    let name = entry.name().as_str();
    let url = match &entry.pin {
        Pin::Git { url, commit, .. } => {
            let commit = commit.to_string();
            match url.github_slug() {
                Some(slug) => package_url("github", &slug.to_lowercase(), Some(&commit)),
                None => {
                    let address = escaped(&format!("git+{}@{commit}", url.as_str()));
                    format!("{}?vcs_url={address}", package_url("generic", name, Some(&commit)))
                }
            }
        }
        Pin::Package { registry, name, version, .. } => {
            url_in_registry(*registry, name.as_str(), Some(version))
        }
        Pin::Url { url, version, .. } => {
            let start = package_url("generic", name, version.as_deref());
            format!("{start}?download_url={}", escaped(url.as_str()))
        }
        Pin::Path { .. } => return None,
    };
    let subdir = entry.pin.subdir();
    if subdir.is_root() {
        return Some(url);
    }
    Some(format!("{url}#{}", subdir.parts().map(escaped).join("/")))
}

fn package_url(kind: &str, name: &str, version: Option<&str>) -> String {
    let version = version.map(|version| format!("@{}", escaped(version))).unwrap_or_default();
    format!("pkg:{kind}/{}{version}", name.split('/').map(escaped).join("/"))
}

fn escaped(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}
