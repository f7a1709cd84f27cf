//! Asking the user's `npm`.

use std::path::Path;
use std::process::Output;
use std::time::Duration;

use semver::Version;
use serde_json::Value;

use super::client::{Client, Patience, Program, cutoff_for};
use super::npmrc;
use crate::model::{Error, PackageRequest, Release, Result};
use crate::source::{ClientFiles, Setting};
use crate::sys::fs;

const NPM: Program = Program { name: "npm", install: "install Node.js, which comes with npm" };

/// How the codes of npm's network errors start.
const UNREACHABLE: [&str; 6] = ["ECONN", "EAI_", "ENOTFOUND", "ENET", "ETIMEDOUT", "FETCH_ERROR"];

/// An npm that runs no package's code. It installs into `prefix`, or else its own empty folder.
pub(super) fn client<'a>(
    setting: &'a Setting,
    verb: &str,
    prefix: Option<&Path>,
    patience: Patience,
) -> Result<Client<'a>> {
    let mut npm = client_for_scripts(setting, verb, prefix, patience)?;
    // Some versions prepare a dependency from git in spite of `--ignore-scripts`.
    let nothing = npm.folder().join("no-such-program");
    npm.command
        .arg("--ignore-scripts")
        .arg(format!("--git={}", nothing.display()))
        .arg(format!("--script-shell={}", nothing.display()));
    Ok(npm)
}

/// An npm that runs install scripts, unless the user's own settings forbid that.
pub(super) fn client_for_scripts<'a>(
    setting: &'a Setting,
    verb: &str,
    prefix: Option<&Path>,
    patience: Patience,
) -> Result<Client<'a>> {
    let mut npm = Client::new(setting, &NPM, "npm")?;
    let folder = npm.folder().to_owned();
    if setting.client_files == ClientFiles::Read {
        npmrc::pass_on(&setting.root, prefix.unwrap_or(&folder), &mut npm)?;
    }
    npm.command.arg(verb);
    if prefix.is_none() {
        // From the user's cache, npm would answer for a registry that is down.
        npm.command.arg(format!("--cache={}", folder.join("cache").display()));
    }
    npm.command
        .args(["--json", "--no-update-notifier", "--logs-max=0"])
        .args(["--no-global", "--fetch-retry-mintimeout=250", "--fetch-retry-maxtimeout=2000"])
        .arg(format!("--fetch-retries={}", patience.retries()))
        .arg(format!("--fetch-timeout={}", patience.timeout().as_millis()))
        .arg(format!("--prefix={}", prefix.unwrap_or(&folder).display()));
    Ok(npm)
}

pub(super) fn answer(npm: &mut Client, task: String) -> Result<Value> {
    let output = npm.run(task)?;
    judge(npm, &output)
}

pub(super) fn unreachable() -> Error {
    Error::new("could not reach the registry").hint("check npm's settings, and the network")
}

pub(super) fn judge(npm: &Client, output: &Output) -> Result<Value> {
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    if output.status.success() {
        return Ok(answer);
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    let said = answer["error"]["summary"].as_str().unwrap_or(&stderr).lines();
    let said = npm
        .quote(said.filter(|line| !line.starts_with("npm verb") && !line.starts_with("npm info")));
    Err(match answer["error"]["code"].as_str() {
        Some("E404" | "ETARGET") => Error::missing("the registry has no such package or version"),
        Some("EINTEGRITY") => super::other_bytes(),
        Some(code) if UNREACHABLE.iter().any(|start| code.starts_with(start)) => unreachable(),
        _ => Error::new("npm failed"),
    }
    .details(said))
}

/// Some fields of each version that `spec` admits. No package is downloaded.
pub(super) fn view(
    setting: &Setting,
    spec: &str,
    fields: &[&str],
    patience: Patience,
) -> Result<Vec<Value>> {
    let mut npm = client(setting, "view", None, patience)?;
    // Its log shows that it is alive, so that a slow start is not taken for a stall.
    npm.command.arg("--loglevel=verbose");
    // With one field alone, npm would print the bare value.
    npm.command.args(["--", spec, "name", "version"]).args(fields);
    npm.silence = patience.timeout() * (patience.retries() + 1) + Duration::from_secs(5);
    Ok(match answer(&mut npm, format!("Checking npm:{spec}"))? {
        Value::Array(all) => all,
        Value::Null => Vec::new(),
        one => vec![one],
    })
}

struct Candidate {
    version: Version,
    is_latest: bool,
    is_deprecated: bool,
}

fn candidates(setting: &Setting, spec: &str, patience: Patience) -> Result<Vec<Candidate>> {
    let candidate = |row: &Value| {
        Some(Candidate {
            version: row["version"].as_str()?.parse().ok()?,
            is_latest: row["version"] == row["dist-tags"]["latest"],
            is_deprecated: row["deprecated"].as_str().is_some_and(|why| !why.is_empty()),
        })
    };
    let rows = view(setting, spec, &["deprecated", "dist-tags"], patience)?;
    Ok(rows.iter().filter_map(candidate).collect())
}

/// The version that `npm install` would take, whatever this machine's Node.js.
pub fn pick(setting: &Setting, package: &PackageRequest, patience: Patience) -> Result<String> {
    setting.require_network("the registry")?;
    let (found, own_cutoff) = std::thread::scope(|scope| {
        let own_cutoff = scope.spawn(|| own_cutoff(setting, package));
        (candidates(setting, &package.spelled(), patience), own_cutoff.join().ok().flatten())
    });
    let mut found = match found {
        Err(error) if error.is_missing() && package.range.is_some() => Vec::new(),
        found => found?,
    };
    if found.is_empty() {
        let rows = view(setting, package.name.as_str(), &["versions"], patience)?;
        let all = rows.iter().filter_map(|row| row["versions"].as_array()).flatten();
        return Err(super::no_version(package.spelled(), all.rev().filter_map(Value::as_str)));
    }
    let cutoff = setting.cutoff.into_iter().chain(own_cutoff).min();
    if let Some(cutoff) = cutoff_for(package, cutoff) {
        found = old_enough(setting, package, found, cutoff, patience)?;
    }
    let rank = |one: &&Candidate| (!one.is_deprecated, one.is_latest, one.version.clone());
    let best = found.iter().max_by_key(rank).map(|best| best.version.to_string());
    best.ok_or_else(|| super::too_new(package.spelled()))
}

/// The user's own `before` or `min-release-age`, which `npm view` disregards and the rest of npm obeys.
fn own_cutoff(setting: &Setting, package: &PackageRequest) -> Option<i64> {
    let mut npm = client(setting, "config", None, Patience::Brief).ok()?;
    npm.command.arg("list");
    let config = answer(&mut npm, "Reading npm's settings".to_owned()).ok()?;
    let patterns = config["min-release-age-exclude"].as_array().into_iter().flatten();
    let mut globs = patterns.filter_map(|pattern| globset::Glob::new(pattern.as_str()?).ok());
    if globs.any(|glob| glob.compile_matcher().is_match(package.name.as_str())) {
        return None;
    }
    let days = config["min-release-age"].as_f64().filter(|days| *days > 0.0);
    let by_age = days.map(|days| jiff::Timestamp::now().as_second() - (days * 86_400.0) as i64);
    let before = config["before"].as_str().and_then(|time| time.parse().ok());
    before.map(jiff::Timestamp::as_second).or(by_age)
}

fn old_enough(
    setting: &Setting,
    package: &PackageRequest,
    mut found: Vec<Candidate>,
    cutoff: i64,
    patience: Patience,
) -> Result<Vec<Candidate>> {
    let rows = view(setting, package.name.as_str(), &["time"], patience)?;
    let date = |one: &Candidate| {
        let text = rows.first()?["time"][one.version.to_string()].as_str()?;
        text.parse().ok().map(jiff::Timestamp::as_second)
    };
    if found.iter().all(|one| date(one).is_none()) {
        return Err(super::undated("the registry gives no dates"));
    }
    let is_old = |one: &Candidate| date(one).is_some_and(|date| date <= cutoff);
    // A tag that is too new stands for the versions up to it, as under npm's `--before`.
    if let [tagged] = &found[..]
        && !is_old(tagged)
        && package.range.as_ref().is_none_or(|range| is_tag(range.as_str()))
    {
        found = candidates(setting, &format!("{}@<={}", package.name, tagged.version), patience)?;
    }
    found.retain(is_old);
    Ok(found)
}

/// npm refuses a tag that reads as a range, such as `v1` or `x`.
fn is_tag(range: &str) -> bool {
    let rest = range.trim_start_matches(['v', 'x', 'X']);
    range == "*" || rest.starts_with(|c: char| c.is_ascii_alphabetic())
}

/// Puts the tarball of an exact version into the cache.
pub fn download(setting: &Setting, package: &PackageRequest) -> Result<Release> {
    let inexact = || Error::new(format!("`{}` is not an exact version", package.spelled()));
    let version = package.exact_version().ok_or_else(inexact)?;
    let mut npm = client(setting, "pack", None, Patience::Full)?;
    let packed = npm.folder().join("packed");
    fs::create_dirs(&packed)?;
    npm.command.args(["--no-dry-run", "--pack-destination=packed", "--", &package.spelled()]);
    answer(&mut npm, format!("Fetching {package}"))?;
    let tarball = fs::entries(&packed)?.pop().ok_or_else(|| Error::new("npm gave no tarball"))?;
    super::keep(setting, &tarball.path(), version)
}
