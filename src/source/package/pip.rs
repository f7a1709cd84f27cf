//! Asking the user's `pip`, under the same Python that runs skills' scripts.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Output;

use serde_json::Value;

use super::client::{Client, Patience, Program, cutoff_for, timestamp};
use crate::lock::FOR_ONE_PLATFORM;
use crate::model::{Error, PackageRequest, PackageSet, Python, Range, Release, Result, list};
use crate::skill::marketplace::strings;
use crate::source::Setting;
use crate::sys::fs::{self, Mode};
use crate::sys::{process, text};

const PIP: Program = Program {
    name: "pip",
    install: "install Python 3.8 or later with pip, so that `python3 -m pip` works",
};

const PYTHON: Program = Program { name: "python", install: "install that Python, or uv" };

/// The Python that a version is chosen for where the machine's own is to have no say.
pub(super) const USUAL_PYTHON: &str = "3.13";

/// What to do about a tree that pip has resolved.
pub const FOR_EVERY_PLATFORM: &str =
    "to lock it for every platform, install uv and run `skillpm update`";

/// A pip that runs no package's code.
fn client<'a>(setting: &'a Setting, verb: &[&str], patience: Patience) -> Result<Client<'a>> {
    let mut pip = Client::new(setting, &PIP, process::python())?;
    // A file, since a launcher that is a batch file cannot pass on an argument of many lines.
    let guard = pip.folder().join("pip_guard.py");
    fs::create(&guard, Mode::Plain)?.write_all(include_bytes!("pip_guard.py"))?;
    let pythons = ["python3", "python"].into_iter().flat_map(which::which_all).flatten();
    pip.command
        .arg(guard)
        .env("SKILLPM_PYTHONS", std::env::join_paths(pythons).unwrap_or_default())
        .args(verb)
        // Only at this level does pip tell an index that is down from one that lacks the package.
        .args(["-vv", "--no-color", "--disable-pip-version-check"])
        .arg(format!("--retries={}", patience.retries()))
        .arg(format!("--timeout={}", patience.timeout().as_secs()))
        .envs([("PIP_REQUIRE_VIRTUALENV", "0"), ("PIP_USER", "0"), ("PIP_QUIET", "0")])
        .env_remove("PIP_PYTHON");
    Ok(pip)
}

/// What pip printed, if it succeeded.
fn answer(pip: &mut Client, task: String) -> Result<String> {
    let output = pip.run(task)?;
    judge(pip, &output)
}

fn judge(pip: &Client, output: &Output) -> Result<String> {
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|out| String::from_utf8_lossy(out));
    if output.status.success() {
        return Ok(stdout.into_owned());
    } else if output.status.code() == Some(127) {
        return Err(PIP.not_found());
    } else if stderr.contains("no such option: --uploaded-prior-to") {
        return Err(super::undated("that takes pip 26 or later"));
    } else if stderr.contains("SystemExit: build refused") {
        let why = "a dependency would have to be built from source, which runs its code";
        return Err(Error::new(why));
    } else if stderr.contains("DO NOT MATCH THE HASHES") {
        return Err(super::other_bytes());
    } else if stderr.contains("does not provide upload-time") {
        return Err(super::undated("the index gives no dates"));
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
    } else if errors.is_empty() || stderr.contains("Traceback (") {
        errors = pip.quote(stderr.lines().rfind(|line| !line.trim().is_empty()));
    }
    Err(Error::new("pip failed").details(errors))
}

/// Has pip pass over what was published after `cutoff`.
fn limit_age(pip: &mut Client, cutoff: Option<i64>) -> Result<()> {
    let time = cutoff.map(timestamp).transpose()?;
    pip.command.args(time.map(|time| format!("--uploaded-prior-to={time}")));
    Ok(())
}

/// The request as pip reads it. A range without an operator would run into the name.
pub(super) fn checked(package: &PackageRequest) -> Result<PackageRequest> {
    match package.range.as_ref().map(Range::as_str) {
        Some(bare) if bare.starts_with(|c: char| c.is_ascii_digit()) => package.at(bare),
        Some(range) if !["==", "!=", "~=", "<", ">"].iter().any(|it| range.starts_with(it)) => {
            Err(Error::new(format!("`{range}` is not a range that pip reads"))
                .hint("write one like `>=1.2`, `~=1.2`, `==1.2.3` or `>=1, <2`"))
        }
        _ => Ok(package.clone()),
    }
}

/// The version that `pip install` would take for `python`.
pub fn pick(setting: &Setting, package: &PackageRequest, python: Python) -> Result<String> {
    setting.require_network("the package index")?;
    let target = match python {
        Python::Local => Vec::new(),
        Python::Any => [usual_target(), vec!["--ignore-requires-python".to_owned()]].concat(),
        Python::Version(version) => fixed_target(version),
    };
    if package.range.is_some() || setting.cutoff.is_some() {
        return rehearse(setting, &checked(package)?, &target);
    }
    // `uvx` can run a package that has no wheel, and listing its versions builds nothing.
    match newest(setting, package, &target, &["--only-binary=:all:"]) {
        Err(error) if error.is_missing() => newest(setting, package, &target, &[]),
        found => found,
    }
}

fn newest(
    setting: &Setting,
    package: &PackageRequest,
    target: &[String],
    options: &[&str],
) -> Result<String> {
    let mut pip = client(setting, &["index", "versions"], Patience::Brief)?;
    pip.command.args(target).args(options).args(["--", package.name.as_str()]);
    let said = answer(&mut pip, format!("Checking {package}"))?;
    let versions = said.lines().find_map(|line| line.strip_prefix("Available versions: "));
    let newest = versions.and_then(|all| all.split(',').next());
    newest.map(|version| version.trim().to_owned()).ok_or_else(|| Error::new("pip gave no version"))
}

/// Only an installation takes a range. A recent pip fetches no more than the metadata for it.
fn rehearse(setting: &Setting, package: &PackageRequest, target: &[String]) -> Result<String> {
    let options = [target, &["--no-deps".to_owned()]].concat();
    let cutoff = cutoff_for(package, setting.cutoff);
    let wheels = report(setting, &[package], &options, cutoff, Patience::Brief)?;
    let version = wheels.first().and_then(|wheel| wheel["metadata"]["version"].as_str());
    version.map(str::to_owned).ok_or_else(|| Error::new("pip gave no version"))
}

/// What pip says of each wheel that it would install.
fn report(
    setting: &Setting,
    packages: &[&PackageRequest],
    options: &[String],
    cutoff: Option<i64>,
    patience: Patience,
) -> Result<Vec<Value>> {
    let mut pip = client(setting, &["install", "--dry-run"], patience)?;
    limit_age(&mut pip, cutoff)?;
    pip.command.args(["--only-binary=:all:", "--target=target", "--report=report.json"]);
    pip.command.args(options).arg("--").args(packages.iter().map(|package| package.spelled()));
    answer(&mut pip, format!("Checking {}", list(packages)))?;
    let report = fs::read(&pip.folder().join("report.json"), text::LIMIT)?.unwrap_or_default();
    let report: Value = serde_json::from_slice(&report).unwrap_or_default();
    Ok(report["install"].as_array().cloned().unwrap_or_default())
}

/// Puts a wheel into the cache: the one called `file`, or else one that every machine would choose.
pub fn download(
    setting: &Setting,
    package: &PackageRequest,
    file: Option<&str>,
) -> Result<Release> {
    let package = checked(package)?;
    let fetch = |target: Vec<String>| {
        let mut pip = client(setting, &["download", "--no-deps"], Patience::Full)?;
        limit_age(&mut pip, cutoff_for(&package, setting.cutoff))?;
        pip.command.args(["--only-binary=:all:", "--ignore-requires-python", "--dest=wheels"]);
        pip.command.args(target).args(["--", &package.spelled()]);
        let output = pip.run(format!("Fetching {package}"))?;
        let release = judge(&pip, &output).and_then(|_| keep_wheel(setting, &pip));
        Ok::<_, Error>((release, other_tags(&String::from_utf8_lossy(&output.stdout))))
    };
    if let Some(file) = file {
        let target = file.strip_suffix(".whl").and_then(target_of);
        return fetch(target.ok_or_else(|| Error::new(format!("`{file}` is not a wheel")))?)?.0;
    }
    let (mut release, others) = fetch(usual_target())?;
    for target in others.iter().rev().filter_map(|tag| target_of(tag)).take(3) {
        if release.as_ref().is_err_and(Error::is_missing) {
            release = fetch(target)?.0;
        }
    }
    release
}

fn keep_wheel(setting: &Setting, pip: &Client) -> Result<Release> {
    let wheel = fs::entries(&pip.folder().join("wheels"))?.pop();
    let wheel = wheel.ok_or_else(|| Error::new("pip gave no wheel"))?;
    let file = wheel.file_name().to_string_lossy().into_owned();
    let release = super::keep(setting, &wheel.path(), file.split('-').nth(1).unwrap_or_default())?;
    Ok(Release { file: Some(file), ..release })
}

/// One fixed machine, so that the lock is the same on all. Pure wheels fit it too, but asking for
/// those alone would pick an old version of a package that has since gained compiled code.
fn usual_target() -> Vec<String> {
    fixed_target(USUAL_PYTHON)
}

fn fixed_target(python: &str) -> Vec<String> {
    let abi = String::from_iter(python.split('.').take(2));
    let platforms = (17..=39).map(|minor| format!("--platform=manylinux_2_{minor}_x86_64"));
    let rest = ["--platform=manylinux2014_x86_64", "--implementation=cp"];
    platforms
        .chain(rest.map(String::from))
        .chain([format!("--python-version={python}"), format!("--abi=cp{abi}")])
        .collect()
}

/// The options under which pip takes a wheel whose name ends in `PYTHON-ABI-PLATFORM`.
fn target_of(name: &str) -> Option<Vec<String>> {
    let mut tags = name.rsplit('-').map(|tags| tags.rsplit('.').next().unwrap_or(tags));
    let (platform, abi, python) = (tags.next()?, tags.next()?, tags.next()?);
    let (implementation, version) = python.split_at(python.find(|c: char| c.is_ascii_digit())?);
    let keys = ["platform", "abi", "implementation", "python-version"];
    let is_plain = |value: &str| value.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let option = |(key, value)| is_plain(value).then(|| format!("--{key}={value}"));
    keys.into_iter().zip([platform, abi, implementation, version]).map(option).collect()
}

/// The tags of the wheels that pip passed over, sorted so that the index's order does not count.
fn other_tags(log: &str) -> BTreeSet<String> {
    let tags = log.split("none of the wheel's tags (").skip(1);
    tags.filter_map(|rest| rest.split([',', ')']).next()).map(str::to_owned).collect()
}

/// The user's settings for `pip install`, by their names. Without a pip there are none.
pub(super) fn settings(setting: &Setting) -> BTreeMap<String, String> {
    let listed = client(setting, &["config", "list"], Patience::Brief)
        .and_then(|mut pip| answer(&mut pip, "Reading pip's settings".to_owned()))
        .unwrap_or_default();
    // Each section overrides those before it.
    let in_section = |section: &'static str| {
        listed.lines().filter_map(move |line| line.strip_prefix(section)?.split_once('='))
    };
    let pairs = ["global.", "install.", ":env:."].into_iter().flat_map(in_section);
    let plain = |value: &str| value.trim_matches('\'').replace("\\n", " ").trim().to_owned();
    pairs.map(|(key, value)| (key.to_owned(), plain(value))).collect()
}

/// The tree of `set` on this platform, which is all that pip can resolve for.
pub fn resolve(setting: &Setting, set: &PackageSet) -> Result<String> {
    setting.require_network("the package index")?;
    let mut options = vec!["--ignore-installed".to_owned()];
    if let Python::Version(version) = set.python() {
        options.push(format!("--python-version={version}"));
    }
    let packages = Vec::from_iter(&set.packages);
    let wheels = match report(setting, &packages, &options, setting.cutoff, Patience::Full) {
        // Exact versions are exempt from `min-age`, but what they bring along is not, and pip
        // cannot tell the two apart.
        Err(error) if setting.cutoff.is_some() => {
            let wheels = report(setting, &packages, &options, None, Patience::Full)?;
            if wheels.len() > packages.len() {
                return Err(error.hint("`min-age` covers all that a package depends on"));
            }
            wheels
        }
        wheels => wheels?,
    };
    let mut lines = BTreeSet::new();
    let mut is_for_all = true;
    for wheel in &wheels {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let name = text(&wheel["metadata"]["name"]).to_lowercase().replace(['_', '.'], "-");
        if wheel["is_direct"] == true {
            return Err(Error::new(format!("`{name}` cannot be locked: it comes from a URL")));
        }
        let hash = text(&wheel["download_info"]["archive_info"]["hash"]).replace('=', ":");
        let version = text(&wheel["metadata"]["version"]);
        lines.insert(format!("{name}=={version} \\\n    --hash={hash}\n"));
        let mut markers =
            strings(&wheel["metadata"]["requires_dist"]).filter_map(|need| need.split_once(';'));
        let is_extra =
            |marker: &str| marker.trim().starts_with("extra") && !marker.contains(" and ");
        is_for_all &= text(&wheel["download_info"]["url"]).ends_with("-none-any.whl")
            && markers.all(|(_, marker)| is_extra(marker));
    }
    let heading = if is_for_all { "" } else { FOR_ONE_PLATFORM };
    Ok(lines.into_iter().fold(heading.to_owned(), |tree, line| tree + &line))
}

/// The Python of a virtual environment.
pub fn python_in(venv: &Path) -> PathBuf {
    venv.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" })
}

/// Makes `venv` a virtual environment that holds the tree in `file`.
pub fn install(setting: &Setting, set: &PackageSet, file: &Path, venv: &Path) -> Result<()> {
    let program = match set.python() {
        Python::Version(version) => format!("python{version}"),
        Python::Local | Python::Any => {
            set.python.as_deref().unwrap_or(process::python()).to_owned()
        }
    };
    let mut python = Client::new(setting, &PYTHON, &program)?;
    python.command.args(["-m", "venv", "--without-pip"]).arg(venv);
    let output = python.run(format!("Setting up Python for {set}"))?;
    if !output.status.success() {
        let said = python.quote(String::from_utf8_lossy(&output.stderr).lines());
        return Err(Error::new(format!("`{program}` made no virtual environment")).details(said));
    }
    let target = format!("--python={}", python_in(venv).display());
    let mut pip = client(setting, &[&target, "install"], Patience::Full)?;
    pip.command.args(["--only-binary=:all:", "--require-hashes", "--no-compile", "-r"]).arg(file);
    // On another platform, pip's own check names the package that such a tree lacks.
    if !text::read(file)?.unwrap_or_default().content.starts_with(FOR_ONE_PLATFORM) {
        pip.command.arg("--no-deps");
    }
    answer(&mut pip, format!("Installing {set}")).map(drop)
}
