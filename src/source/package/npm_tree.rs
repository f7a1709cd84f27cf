//! Having the user's `npm` resolve a package tree, and install exactly that.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value, json};

use super::client::{Patience, timestamp};
use super::npm::{answer, client, client_for_scripts, judge, unreachable, view};
use super::npmrc::NPMRC;
use crate::lock::LockedTree;
use crate::model::{Error, PackageSet, Result, pattern, present};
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
    let lock: Value = serde_json::from_str(tree.text()?).unwrap_or_default();
    write_project(into, &lock)?;
    let mut npm = client(setting, "ci", Some(into), Patience::Full)?;
    npm.command.args(SHAPE).args(["--no-package-lock-only", "--bin-links", "--loglevel=verbose"]);
    let output = npm.run(format!("Installing {set}"))?;
    fs::remove(&into.join(NPMRC))?;
    judge(&npm, &output)?;
    let nodes = lock["packages"].as_object().into_iter().flatten();
    let (installed, absent): (Vec<Node>, Vec<Node>) = nodes
        .filter(|(path, _)| !path.is_empty())
        .partition(|(path, _)| fs::exists(&into.join(path)));
    let log = String::from_utf8_lossy(&output.stderr);
    absent.into_iter().try_for_each(|node| check_absent(setting, node, &log))?;

    let run_scripts = |nodes: &[Node]| {
        let mut npm = client_for_scripts(setting, "rebuild", Some(into), Patience::Full)?;
        npm.command.arg("--").args(nodes.iter().map(|(path, node)| {
            format!("{}@{}", folder_name(path), node["version"].as_str().unwrap_or_default())
        }));
        let outcome = answer(&mut npm, format!("Running the install scripts of {set}"));
        fs::remove(&into.join(NPMRC))?;
        outcome.map(drop)
    };
    let scripted = installed.into_iter().filter(|(_, node)| node["hasInstallScript"] == true);
    let (optional, required): (Vec<Node>, Vec<Node>) =
        scripted.partition(|(_, node)| node["optional"] == true);
    if !required.is_empty() {
        run_scripts(&required)?;
    }
    // As under `npx`, the others do without an optional package that cannot be built here.
    for (path, node) in optional {
        if run_scripts(&[(path, node)]).is_err() {
            fs::remove(&into.join(path))?;
        }
    }
    Ok(())
}

/// A package of the tree, by its folder.
type Node<'a> = (&'a String, &'a Value);

/// An alias has a name of its own, which is that of its folder.
fn folder_name(path: &str) -> &str {
    path.rsplit("node_modules/").next().unwrap_or(path)
}

/// npm succeeds without an optional package that it could not fetch, and does not say why. That is
/// often the native program for this platform, which the environment would then lack for good.
fn check_absent(setting: &Setting, (path, node): Node, log: &str) -> Result<()> {
    static FAILED_FETCH: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"http fetch GET (?:5\d\d |\S+ attempt \d+ failed)"));
    let name = node["name"].as_str().unwrap_or(folder_name(path));
    // The registry is never asked about one for another platform.
    let address = format!("/{} ", name.replace('/', "%2f"));
    if !log.lines().any(|line| line.contains("http") && line.contains(&address)) {
        return Ok(());
    }
    let spec = format!("{name}@{}", node["version"].as_str().unwrap_or_default());
    let is_listed_otherwise = || -> Result<bool> {
        let rows = present(view(setting, &spec, &["dist.integrity"], Patience::Full))?;
        let locked = node["integrity"].as_str().unwrap_or_default();
        let mut listed = rows.iter().flatten().filter_map(|row| row["dist.integrity"].as_str());
        Ok(listed.any(|hash| !locked.contains(hash)))
    };
    if log.contains("tarball data for") || is_listed_otherwise()? {
        Err(super::other_bytes().details([spec]))
    } else if FAILED_FETCH.is_match(log) {
        Err(unreachable().details([spec]))
    } else {
        Ok(())
    }
}
