//! The lockfiles of npm, pnpm and Yarn.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::{Dependency, Lockfile, unreadable};
use crate::model::{Error, Result};
use crate::sys::{fs, text};

/// The packages that a `package.json`, or a lockfile's copy of one, asks for.
fn asked_for(manifest: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let keys = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];
    keys.into_iter().filter_map(|key| manifest[key].as_object()).flatten()
}

/// `@a/b@1.0.0` as `@a/b` and `1.0.0`.
fn split(spec: &str) -> Option<(&str, &str)> {
    let (at, _) = spec.match_indices('@').find(|(at, _)| *at > 0)?;
    Some((&spec[..at], &spec[at + 1..]))
}

fn is_version(text: &str) -> bool {
    semver::Version::parse(text).is_ok()
}

pub(super) fn of_npm(file: &Lockfile) -> Result<Vec<Dependency>> {
    let lock: Value = serde_json::from_str(file.text).map_err(unreadable)?;
    let nodes = lock["packages"].as_object();
    let nodes = nodes.ok_or_else(|| Error::new("it is in the format of npm 6 or older"))?;
    let dependency = |path: &str, user: Option<&str>| {
        let node = nodes.get(path)?;
        let name = node["name"].as_str().or(path.rsplit("node_modules/").next())?;
        let is_from_registry = node["resolved"].as_str().is_none_or(|url| url.starts_with("http"));
        let version = node["version"].as_str().filter(|_| is_from_registry)?;
        let user = user.map(|user| file.folder.join(user));
        Some(Dependency::new(name, version, user).with_integrity(node["integrity"].as_str()))
    };
    let mut all = Vec::new();
    for (path, node) in nodes {
        if path.contains("node_modules/") {
            all.extend(dependency(path, None));
            continue;
        }
        for (name, _) in asked_for(node) {
            let places = Path::new(path).ancestors().map(|folder| {
                format!("{}/node_modules/{name}", folder.display())
                    .trim_start_matches('/')
                    .to_owned()
            });
            let nearest = places.into_iter().find(|place| nodes.contains_key(place));
            all.extend(nearest.and_then(|place| dependency(&place, Some(path))));
        }
    }
    Ok(all)
}

pub(super) fn of_pnpm(file: &Lockfile) -> Result<Vec<Dependency>> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Lock {
        importers: BTreeMap<String, Value>,
        packages: BTreeMap<String, Package>,
        /// Format 6 has the dependencies of a project with no workspace at the top.
        dependencies: Value,
        #[serde(rename = "devDependencies")]
        dev_dependencies: Value,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Package {
        resolution: Value,
    }
    // A first document may lock pnpm itself.
    let text = file.text.rsplit("\n---").next().unwrap_or_default();
    let options = serde_saphyr::options! { budget: None, with_snippet: false };
    let mut lock: Lock = serde_saphyr::from_str_with_options(text, options).map_err(unreadable)?;
    let top = serde_json::json!({ "dependencies": lock.dependencies, "devDependencies": lock.dev_dependencies });
    lock.importers.entry(".".to_owned()).or_insert(top);

    let without_peers = |spec: &'_ str| {
        spec.trim_start_matches('/').split('(').next().unwrap_or_default().to_owned()
    };
    let packages = lock.packages.iter().map(|(spec, package)| (without_peers(spec), package));
    let packages: BTreeMap<_, _> = packages.collect();
    let dependency = |(name, version): (&str, &str), user| {
        let resolution = &packages.get(&format!("{name}@{version}"))?.resolution;
        Some(Dependency::new(name, version, user).with_integrity(resolution["integrity"].as_str()))
    };
    let mut all: Vec<_> =
        packages.keys().filter_map(|spec| dependency(split(spec)?, None)).collect();
    for (folder, importer) in &lock.importers {
        for (name, entry) in asked_for(importer) {
            // An alias has its package's name before the version.
            let spec = without_peers(entry["version"].as_str().unwrap_or_default());
            all.extend(dependency(
                split(&spec).unwrap_or((name, &spec)),
                Some(file.folder.join(folder)),
            ));
        }
    }
    all.retain(|dependency| is_version(&dependency.version));
    Ok(all)
}

/// Yarn 1 has a syntax of its own, and later ones write YAML that looks much the same.
pub(super) fn of_yarn(file: &Lockfile) -> Result<Vec<Dependency>> {
    static ENTRY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^([^\s#].*):\n((?:  .*\n?)*)").expect("valid"));
    if file.text.contains("\n<<<<<<<") {
        return Err(Error::new("it has conflict markers"));
    }
    // The lockfile does not say what the project itself asks for.
    let mut asked = BTreeSet::new();
    for manifest in manifests_of_workspace(file.root)? {
        let bare = |range: &Value| range.as_str().unwrap_or_default().replacen("npm:", "", 1);
        asked.extend(asked_for(&manifest).map(|(name, range)| format!("{name}@{}", bare(range))));
    }
    let mut all = Vec::new();
    for entry in ENTRY.captures_iter(&text::with_lf(file.text)) {
        let field = |key: &str| {
            let value =
                entry[2].lines().find_map(|line| line.strip_prefix("  ")?.strip_prefix(key));
            value.map(|value| value.trim_matches([':', ' ', '"']))
        };
        let Some(version) = field("version") else { continue };
        for (key, range) in entry[1].split(", ").filter_map(|spec| split(spec.trim_matches('"'))) {
            let bare = range.trim_start_matches("npm:");
            let user = asked.contains(&format!("{key}@{bare}")).then(|| file.root.to_owned());
            let (name, range) = split(bare).filter(|_| bare != range).unwrap_or((key, bare));
            if !range.contains([':', '/']) {
                all.push(Dependency::new(name, version, user).with_integrity(field("integrity")));
            }
        }
    }
    Ok(all)
}

/// The `package.json` in `folder`, and those of its `workspaces`, where a `*` is any one folder.
fn manifests_of_workspace(folder: &Path) -> Result<Vec<Value>> {
    let read = |folder: &Path| -> Result<Value> {
        let manifest = text::read(&folder.join("package.json"))?.unwrap_or_default();
        Ok(serde_json::from_str(&manifest.content).unwrap_or_default())
    };
    let top = read(folder)?;
    let patterns = top["workspaces"].as_array().or(top["workspaces"]["packages"].as_array());
    let step = |folders: Vec<PathBuf>, part: &str| match part {
        "*" | "**" => {
            let entries = folders.iter().flat_map(|folder| fs::entries(folder).unwrap_or_default());
            entries.map(|entry| entry.path()).filter(|path| fs::is_dir(path)).collect()
        }
        name => folders.iter().map(|folder| folder.join(name)).collect(),
    };
    let patterns = patterns.into_iter().flatten().filter_map(Value::as_str);
    let members =
        patterns.flat_map(|pattern| pattern.split('/').fold(vec![folder.to_owned()], step));
    members.map(|member| read(&member)).chain([Ok(top.clone())]).collect()
}
