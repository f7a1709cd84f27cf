//! Asking the user's `uv`, which unlike pip can resolve for every platform at once.

use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;

use super::client::{Client, Patience, Program, cutoff_for, timestamp};
use super::pip;
use crate::model::{Error, PackageRequest, PackageSet, Python, Result};
use crate::source::Setting;
use crate::sys::fs::{self, Mode};
use crate::sys::{env, process, text};

const UV: Program = Program { name: "uv", install: "install uv" };

/// A tree serves the first of these Pythons that its packages allow, and all later ones.
const PYTHONS: [&str; 6] = ["3.10", "3.11", "3.12", "3.13", "3.14", "3.15"];

/// The comment by which a tree says which Pythons those are.
const REQUIRES: &str = "# requires-python: ";

pub fn is_installed() -> bool {
    process::find("uv").is_some()
}

/// A uv that builds no package. Unless it is given an index of its own, it uses pip's.
fn client<'a>(setting: &'a Setting, verb: &[&str], patience: Patience) -> Result<Client<'a>> {
    let mut uv = Client::new(setting, &UV, "uv")?;
    uv.command
        .args(verb)
        .args(["--color=never", "--no-progress"])
        .env("UV_HTTP_TIMEOUT", patience.timeout().as_secs().to_string())
        .env("UV_HTTP_RETRIES", patience.retries().to_string())
        .env_remove("UV_NO_VERIFY_HASHES");
    if verb[0] == "pip" {
        uv.command.arg("--no-build");
        if env::var("UV_DEFAULT_INDEX").or(env::var("UV_INDEX_URL")).is_none() {
            follow_pip(&mut uv, setting.pip_settings.get_or_init(|| pip::settings(setting)));
        }
    }
    Ok(uv)
}

/// Has uv look for packages where pip does, and trust what pip trusts there.
fn follow_pip(uv: &mut Client, pips: &BTreeMap<String, String>) {
    let keys = [
        ("index-url", "UV_INDEX_URL"),
        ("extra-index-url", "UV_EXTRA_INDEX_URL"),
        ("cert", "SSL_CERT_FILE"),
        ("trusted-host", "UV_INSECURE_HOST"),
    ];
    for (key, variable) in keys.into_iter().filter(|(_, name)| env::var(name).is_none()) {
        // A relative path starts from the user's folder, and uv runs in another.
        let whole = |value: &String| match key {
            "cert" => std::path::absolute(value).unwrap_or_default().into_os_string(),
            _ => value.into(),
        };
        uv.command.envs(pips.get(key).map(|value| (variable, whole(value))));
    }
    // Beside an index, a machine's own wheels would put hashes in the tree that no other can meet.
    let is_on = |value: &String| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase());
    if pips.get("no-index").is_some_and(is_on) {
        let links = pips.get("find-links").into_iter().flat_map(|links| links.split_whitespace());
        uv.command.arg("--no-index").args(links.map(|link| format!("--find-links={link}")));
    }
}

fn finish(uv: &mut Client, task: String) -> Result<()> {
    let output = uv.run(task)?;
    if output.status.success() {
        return Ok(());
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    let said = stderr.split_whitespace().join(" ");
    let error = if said.contains("Hash mismatch") {
        super::other_bytes()
    } else if said.contains("No solution found") {
        Error::missing("no versions fit")
            .hint("only wheels count, since building a package from source runs its code")
    } else if said.contains("Failed to fetch") || said.contains("Failed to download") {
        Error::new("could not reach the package index")
            .hint("check uv's index settings, and the network")
    } else {
        Error::new("uv failed")
    };
    let is_cause = |line: &&str| !line.starts_with("warning") && !line.starts_with("Using ");
    Err(error.details(uv.quote(stderr.lines().filter(is_cause))))
}

/// The requirements that `packages` come to, under these options.
fn compile<'a>(
    setting: &Setting,
    packages: impl IntoIterator<Item = &'a PackageRequest>,
    options: &[String],
    patience: Patience,
) -> Result<String> {
    setting.require_network("the package index")?;
    let packages: Vec<_> = packages.into_iter().map(PackageRequest::spelled).collect();
    let mut uv = client(setting, &["pip", "compile"], patience)?;
    fs::write_atomic(&uv.folder().join("wanted.txt"), packages.join("\n").as_bytes(), Mode::Plain)?;
    // With no `--python`, uv would download the one that it resolves for.
    uv.command.args(["wanted.txt", "--output-file=tree.txt", "--python=3", "--refresh"]);
    uv.command.args([
        "--no-header",
        "--no-annotate",
        "--no-emit-index-url",
        "--no-emit-find-links",
    ]);
    uv.command.args(options);
    finish(&mut uv, format!("Resolving pypi:{}", packages.join(", ")))?;
    let tree = text::read(&uv.folder().join("tree.txt"))?;
    Ok(tree.ok_or_else(|| Error::new("uv resolved nothing"))?.content)
}

fn before(cutoff: Option<i64>) -> Result<Option<String>> {
    Ok(cutoff.map(timestamp).transpose()?.map(|time| format!("--exclude-newer={time}")))
}

/// The version that uv would take for `python`.
pub fn pick(setting: &Setting, package: &PackageRequest, python: Python) -> Result<String> {
    let mut options = vec!["--no-deps".to_owned()];
    options.extend(before(cutoff_for(package, setting.cutoff))?);
    let version = match python {
        Python::Local => None,
        Python::Any => Some(pip::USUAL_PYTHON),
        Python::Version(version) => Some(version),
    };
    if let Some(version) = version {
        options.extend([format!("--python-version={version}"), "--python-platform=linux".into()]);
    }
    let line = compile(setting, [&pip::checked(package)?], &options, Patience::Brief)?;
    let version = line.split_once("==").and_then(|(_, rest)| rest.split_whitespace().next());
    version.map(str::to_owned).ok_or_else(|| Error::new("uv gave no version"))
}

/// The tree of `set`. Its own packages are exact, and so exempt from `min-age`.
pub fn resolve(setting: &Setting, set: &PackageSet) -> Result<String> {
    let mut options = vec!["--universal".to_owned(), "--generate-hashes".to_owned()];
    if let Some(option) = before(setting.cutoff)? {
        let now = timestamp(jiff::Timestamp::now().as_second() + 86_400)?;
        let exempt =
            |package: &PackageRequest| format!("--exclude-newer-package={}={now}", package.name);
        options.extend(set.packages.iter().map(exempt).chain([option]));
    }
    let pythons = match set.python() {
        Python::Version(version) => vec![version],
        Python::Local | Python::Any => PYTHONS.to_vec(),
    };
    let mut outcome = Err(Error::new("there is no Python to resolve for"));
    for python in pythons {
        let options = [&options[..], &[format!("--python-version={python}")]].concat();
        let tree = compile(setting, &set.packages, &options, Patience::Full);
        outcome = tree.map(|tree| format!("{REQUIRES}>={python}\n{tree}"));
        let needs_later_python =
            |error: &Error| error.is_missing() && error.to_string().contains("Python");
        if !outcome.as_ref().is_err_and(needs_later_python) {
            break;
        }
    }
    outcome
}

/// Makes `venv` a virtual environment that holds the tree in `file`.
pub fn install(setting: &Setting, set: &PackageSet, file: &Path, venv: &Path) -> Result<()> {
    let tree = text::read(file)?.unwrap_or_default().content;
    let required = tree.lines().find_map(|line| line.strip_prefix(REQUIRES));
    let required = required.filter(|range| range.starts_with(">=3."));
    let mut uv = client(setting, &["venv", "--no-project"], Patience::Full)?;
    let python = set.python.as_deref().or(required).unwrap_or("3");
    uv.command.arg(format!("--python={python}")).arg(venv);
    finish(&mut uv, format!("Setting up Python for {set}"))?;

    let mut uv = client(setting, &["pip", "install"], Patience::Full)?;
    uv.command.args(["--require-hashes", "--python"]).arg(venv).arg("-r").arg(file);
    finish(&mut uv, format!("Installing {set}"))
}
