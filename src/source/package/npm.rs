//! Asking the user's `npm`.

use std::time::Duration;

use semver::Version;
use serde_json::Value;

use super::client::{Client, Patience, Program};
use super::npmrc;
use crate::model::{Error, PackageRequest, Result};
use crate::source::Setting;

const NPM: Program = Program { name: "npm", install: "install Node.js, which comes with npm" };

/// An npm that runs no package's code.
fn client<'a>(setting: &'a Setting, verb: &str, patience: Patience) -> Result<Client<'a>> {
    let mut npm = Client::new(setting, &NPM, "npm")?;
    npmrc::pass_on(&setting.root, &mut npm)?;
    let folder = npm.folder().to_owned();
    // Some versions prepare a dependency from git in spite of `--ignore-scripts`.
    let nothing = folder.join("no-such-program");
    npm.command
        .args([verb, "--json", "--ignore-scripts", "--no-update-notifier", "--logs-max=0"])
        .args(["--no-global", "--fetch-retry-mintimeout=250", "--fetch-retry-maxtimeout=2000"])
        .arg(format!("--fetch-retries={}", patience.retries()))
        .arg(format!("--fetch-timeout={}", patience.timeout().as_millis()))
        .arg(format!("--prefix={}", folder.display()))
        .arg(format!("--git={}", nothing.display()))
        .arg(format!("--script-shell={}", nothing.display()));
    Ok(npm)
}

fn answer(npm: &mut Client, task: String) -> Result<Value> {
    let output = npm.run(task)?;
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    if output.status.success() {
        return Ok(answer);
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    let said = npm.quote(answer["error"]["summary"].as_str().unwrap_or(&stderr).lines());
    Err(match answer["error"]["code"].as_str() {
        Some("E404" | "ETARGET") => Error::missing("the registry has no such package or version"),
        _ => Error::new("npm failed").hint("check npm's registry settings, and the network"),
    }
    .details(said))
}

/// Some fields of each version that `spec` admits. No package is downloaded.
fn view(setting: &Setting, spec: &str, fields: &[&str], patience: Patience) -> Result<Vec<Value>> {
    setting.require_network("the registry")?;
    let mut npm = client(setting, "view", patience)?;
    // From its own cache npm would answer for a registry that is down.
    let cache = format!("--cache={}", npm.folder().join("cache").display());
    // With one field alone, npm would print the bare value.
    npm.command.args([&cache, "--", spec, "name", "version"]).args(fields);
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
    let mut found = match candidates(setting, &package.spelled(), patience) {
        Err(error) if error.is_missing() && package.range.is_some() => Vec::new(),
        found => found?,
    };
    if found.is_empty() {
        let rows = view(setting, package.name.as_str(), &["versions"], patience)?;
        let all = rows.iter().filter_map(|row| row["versions"].as_array()).flatten();
        return Err(super::no_version(package, all.rev().filter_map(Value::as_str)));
    }
    if let Some(cutoff) = setting.cutoff.filter(|_| package.exact_version().is_none()) {
        found = old_enough(setting, package, found, cutoff, patience)?;
    }
    let rank = |one: &&Candidate| (!one.is_deprecated, one.is_latest, one.version.clone());
    let best = found.iter().max_by_key(rank).map(|best| best.version.to_string());
    best.ok_or_else(|| super::too_new(package))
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
        return Err(super::undated(package, "the registry gives no dates"));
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
