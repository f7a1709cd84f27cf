//! Asking the user's `pip`, under the same Python that runs skills' scripts.

use std::io::Write;

use serde_json::Value;

use super::client::{Client, Patience, Program, timestamp};
use crate::model::{Error, PackageRequest, Result};
use crate::source::Setting;
use crate::sys::fs::{self, Mode};
use crate::sys::{process, text};

const PIP: Program = Program {
    name: "pip",
    install: "install Python 3.8 or later with pip, so that `python3 -m pip` works",
};

/// What this machine calls Python 3. On Windows `python3` is often only a link to a shop.
pub fn python() -> &'static str {
    let names = if cfg!(windows) { ["python", "python3"] } else { ["python3", "python"] };
    names.into_iter().find(|name| process::find(name).is_some()).unwrap_or(names[0])
}

/// A pip that runs no package's code.
fn client<'a>(setting: &'a Setting, verb: &[&str], patience: Patience) -> Result<Client<'a>> {
    let mut pip = Client::new(setting, &PIP, python())?;
    // A file, since a launcher that is a batch file cannot pass on an argument of many lines.
    let guard = pip.folder().join("pip_guard.py");
    fs::create(&guard, Mode::Plain)?.write_all(include_bytes!("pip_guard.py"))?;
    pip.command
        .arg(guard)
        .args(verb)
        // Only at this level does pip tell an index that is down from one that lacks the package.
        .args(["-vv", "--no-input", "--no-color", "--disable-pip-version-check"])
        .arg(format!("--retries={}", patience.retries()))
        .arg(format!("--timeout={}", patience.timeout().as_secs()))
        .envs([("PIP_REQUIRE_VIRTUALENV", "0"), ("PIP_USER", "0"), ("PIP_QUIET", "0")])
        .env_remove("PIP_PYTHON");
    Ok(pip)
}

/// What pip printed, if it succeeded.
fn answer(pip: &mut Client, task: String) -> Result<String> {
    let output = pip.run(task)?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|out| String::from_utf8_lossy(out));
    if output.status.success() {
        return Ok(stdout.into_owned());
    } else if output.status.code() == Some(127) {
        return Err(PIP.not_found());
    } else if stderr.contains("no such option: --uploaded-prior-to") {
        return Err(super::undated("a Python package", "that takes pip 26 or later"));
    }
    let is_failure = |line: &&str| line.contains("Could not fetch URL") && !line.contains(": 404 ");
    let unreachable = pip.quote(stdout.lines().filter(is_failure));
    if !unreachable.is_empty() {
        return Err(Error::new("could not reach the package index")
            .details(unreachable)
            .hint("check pip's index settings, and the network"));
    }
    let mut errors = pip.quote(stderr.lines().filter_map(|line| line.strip_prefix("ERROR: ")));
    if stderr.contains("No matching distribution found") {
        return Err(Error::missing("the index has no wheel that fits")
            .details(errors)
            .hint("a source distribution is never used, since building it runs its code"));
    } else if errors.is_empty() {
        errors = pip.quote(stderr.lines().rfind(|line| !line.trim().is_empty()));
    }
    Err(Error::new("pip failed").details(errors))
}

/// Has pip pass over what `min-age` rules out.
fn limit_age(pip: &mut Client, setting: &Setting, package: &PackageRequest) -> Result<()> {
    if let Some(cutoff) = setting.cutoff.filter(|_| package.exact_version().is_none()) {
        pip.command.arg(format!("--uploaded-prior-to={}", timestamp(cutoff)?));
    }
    Ok(())
}

/// The version that `pip install` would take for this machine's Python.
pub fn pick(setting: &Setting, package: &PackageRequest) -> Result<String> {
    setting.require_network("the package index")?;
    if package.range.is_some() || setting.cutoff.is_some() {
        return rehearse(setting, package);
    }
    // `uvx` can run a package that has no wheel, and listing its versions builds nothing.
    match newest(setting, package, &["--only-binary=:all:"]) {
        Err(error) if error.is_missing() => newest(setting, package, &[]),
        found => found,
    }
}

fn newest(setting: &Setting, package: &PackageRequest, options: &[&str]) -> Result<String> {
    let mut pip = client(setting, &["index", "versions"], Patience::Brief)?;
    pip.command.args(options).args(["--", package.name.as_str()]);
    let said = answer(&mut pip, format!("Checking {package}"))?;
    let versions = said.lines().find_map(|line| line.strip_prefix("Available versions: "));
    let newest = versions.and_then(|all| all.split(',').next());
    newest.map(|version| version.trim().to_owned()).ok_or_else(|| Error::new("pip gave no version"))
}

/// Only an installation takes a range. A recent pip fetches no more than the metadata for it.
fn rehearse(setting: &Setting, package: &PackageRequest) -> Result<String> {
    let mut pip = client(setting, &["install", "--dry-run", "--no-deps"], Patience::Brief)?;
    limit_age(&mut pip, setting, package)?;
    pip.command.args(["--only-binary=:all:", "--target=target", "--report=report.json"]);
    pip.command.args(["--", &package.spelled()]);
    answer(&mut pip, format!("Checking {package}"))?;
    let report = fs::read(&pip.folder().join("report.json"), text::LIMIT)?.unwrap_or_default();
    let report: Value = serde_json::from_slice(&report).unwrap_or_default();
    let version = report["install"][0]["metadata"]["version"].as_str();
    version.map(str::to_owned).ok_or_else(|| Error::new("pip gave no version"))
}
