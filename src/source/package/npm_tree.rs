//! Having the user's `npm` resolve a package tree, and install exactly that.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::client::{Client, Patience, timestamp};
use super::npm::{answer, client, client_for_scripts};
use super::npmrc::NPMRC;
use crate::lock::LockedTree;
use crate::model::{Error, PackageSet, Result};
use crate::source::Setting;
use crate::sys::fs::{self, Mode};
use crate::sys::text;

const LOCK: &str = "package-lock.json";

/// The settings that shape a tree, so that no user's own make it differ from another's.
const SHAPE: [&str; 10] = [
    "--package-lock",
    "--lockfile-version=3",
    "--omit-lockfile-registry-resolved",
    "--install-strategy=hoisted",
    "--include=optional",
    "--include=peer",
    "--no-legacy-peer-deps",
    "--no-dry-run",
    "--no-audit",
    "--no-fund",
];

/// What a mirror may leave out, or a registry change later. None of it bears on what is installed.
const INCIDENTAL: [&str; 3] = ["deprecated", "funding", "license"];

/// The tree of `set`. Its own packages are exact, and so exempt from `min-age`.
pub fn resolve(setting: &Setting, set: &PackageSet) -> Result<String> {
    let wanted =
        set.packages.iter().map(|package| (package.name.to_string(), json!(package.range)));
    let root = json!({ "dependencies": Map::from_iter(wanted) });
    let lock = match complete(setting, &json!({ "": root }), setting.cutoff) {
        // npm holds every package to `--before`, but for those that a lock has already.
        Err(error) if error.is_missing() && setting.cutoff.is_some() => {
            let unlimited = complete(setting, &json!({ "": root }), None)?;
            let mut start = json!({ "": root });
            for path in set.packages.iter().map(|package| format!("node_modules/{}", package.name))
            {
                start[&path] = unlimited["packages"][&path].clone();
            }
            complete(setting, &start, setting.cutoff)
                .map_err(|error| error.hint("`min-age` covers all that a package depends on"))?
        }
        lock => lock?,
    };
    Ok(lock.to_string())
}

/// The lock that npm makes of one with these `packages`. It downloads no package for that.
fn complete(setting: &Setting, packages: &Value, cutoff: Option<i64>) -> Result<Value> {
    setting.require_network("the registry")?;
    let mut npm = client(setting, "install", None, Patience::Full)?;
    let mut lock = json!({ "lockfileVersion": 3, "requires": true, "packages": packages });
    write_project(npm.folder(), &lock)?;
    npm.command.args(SHAPE).args(["--package-lock-only", "--save"]);
    npm.command.args(cutoff.map(timestamp).transpose()?.map(|time| format!("--before={time}")));
    let names = packages[""]["dependencies"].as_object().into_iter().flat_map(Map::keys);
    answer(&mut npm, format!("Resolving npm:{}", crate::model::list(names)))?;

    let written = text::read(&npm.folder().join(LOCK))?.unwrap_or_default().content;
    let mut written: Value = serde_json::from_str(&written).unwrap_or_default();
    let nodes = written.get_mut("packages").and_then(Value::as_object_mut);
    let nodes = nodes.ok_or_else(|| Error::new("npm wrote no lock"))?;
    for node in nodes.values_mut().filter_map(Value::as_object_mut) {
        node.retain(|key, _| !INCIDENTAL.contains(&key.as_str()));
    }
    nodes.insert(String::new(), packages[""].clone());
    lock["packages"] = std::mem::take(nodes).into();
    Ok(lock)
}

fn write_project(folder: &Path, lock: &Value) -> Result<()> {
    let manifest = json!({ "private": true, "dependencies": lock["packages"][""]["dependencies"] });
    fs::write_atomic(&folder.join("package.json"), manifest.to_string().as_bytes(), Mode::Plain)?;
    Ok(fs::write_atomic(&folder.join(LOCK), lock.to_string().as_bytes(), Mode::Plain)?)
}

/// Installs a tree into an empty folder. Only the install scripts that it lists are run.
pub fn install(setting: &Setting, set: &PackageSet, tree: &LockedTree, into: &Path) -> Result<()> {
    let members = tree.members()?;
    write_project(into, &serde_json::from_str(tree.text()?).unwrap_or_default())?;
    let run = |mut npm: Client, task: String| {
        let outcome = answer(&mut npm, task);
        fs::remove(&into.join(NPMRC))?;
        outcome.map(drop)
    };
    let mut npm = client(setting, "ci", Some(into), Patience::Full)?;
    npm.command.args(SHAPE).args(["--no-package-lock-only", "--bin-links"]);
    run(npm, format!("Installing {set}"))?;

    let scripted: Vec<_> = members.iter().filter(|member| member.has_install_script).collect();
    if scripted.is_empty() {
        return Ok(());
    }
    let mut npm = client_for_scripts(setting, "rebuild", Some(into), Patience::Full)?;
    let specs = scripted.iter().map(|member| format!("{}@{}", member.name, member.version));
    npm.command.arg("--").args(specs);
    run(npm, format!("Running the install scripts of {set}"))
}
