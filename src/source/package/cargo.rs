//! Asking the user's `cargo`, which downloads a crate in order to describe it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use semver::Version;

use super::client::{Client, Patience, Program};
use crate::model::{Error, PackageName, Range, Release, Result};
use crate::source::Setting;
use crate::source::download::digest_of;
use crate::sys::{env, fs};

const CARGO: Program =
    Program { name: "cargo", install: "install Rust 1.82 or later, which comes with cargo" };

pub fn download(setting: &Setting, name: &PackageName, range: Option<&Range>) -> Result<Release> {
    let exact = |range: &Range| {
        Version::parse(range.as_str().trim_start_matches(['=', ' '])).map_err(|_| {
            Error::new(format!("a crate takes an exact version or none, not `{range}`"))
                .hint("write one like `=1.2.3`, or leave `version` out")
        })
    };
    let (name, version) = match range.map(exact).transpose()? {
        Some(version) => describe(setting, &format!("{name}@{version}"))?.found,
        None if setting.cutoff.is_some() => return Err(super::undated("cargo gives no dates")),
        // Left to itself, cargo takes the newest that this machine's Rust can build.
        None => match describe(setting, name.as_str())? {
            Described { latest: Some(latest), .. } => {
                describe(setting, &format!("{name}@{latest}"))?.found
            }
            Described { found, .. } => found,
        },
    };
    super::keep(setting, &in_cargos_cache(&name, &version)?, &version.to_string())
}

struct Described {
    /// The name as it was published, and the version.
    found: (PackageName, Version),
    latest: Option<Version>,
}

fn describe(setting: &Setting, spec: &str) -> Result<Described> {
    let is_mirrored = |error: &Error| error.to_string().contains("is replaced with");
    match info(setting, spec, &[]) {
        // Cargo wants the registry named when a mirror stands in for it, and then asks the mirror.
        Err(error) if is_mirrored(&error) => info(setting, spec, &["--registry=crates-io"]),
        described => described,
    }
}

fn info(setting: &Setting, spec: &str, options: &[&str]) -> Result<Described> {
    let mut cargo = Client::new(setting, &CARGO, "cargo")?;
    cargo.command.args(["info", "--color=never"]).args(options).args(["--", spec]);
    cargo.command.env("CARGO_TERM_QUIET", "false");
    cargo.command.env("CARGO_HTTP_TIMEOUT", Patience::Full.timeout().as_secs().to_string());
    cargo.command.env("CARGO_NET_RETRY", Patience::Full.retries().to_string());
    let output = cargo.run(format!("Fetching crate:{spec}"))?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|out| String::from_utf8_lossy(out));
    if output.status.success()
        && let Some(described) = read(&stdout)
    {
        return Ok(described);
    }
    let said = stderr.lines().skip_while(|line| !line.starts_with("error"));
    let said = cargo.quote(said.filter(|line| *line != "Caused by:"));
    let error = if stderr.contains("no such command") {
        Error::new("cargo is too old").hint(CARGO.install)
    } else if stderr.contains("could not find `") {
        Error::missing("the registry has no such crate or version")
    } else {
        Error::new("cargo failed").hint("check cargo's registry settings, and the network")
    };
    Err(error.details(said))
}

/// Reads `NAME #keyword…`, the description, and `version: 1.0.0 (latest 2.0.0)`.
fn read(info: &str) -> Option<Described> {
    let name = info.split_whitespace().next()?.parse().ok()?;
    // The description comes first, and may hold any text.
    let line = info.lines().rev().find_map(|line| line.strip_prefix("version: "))?;
    let version = |text: &str| text.split([' ', ')']).next()?.parse().ok();
    let latest = line.split_once("(latest ").and_then(|(_, rest)| version(rest));
    Some(Described { found: (name, version(line)?), latest })
}

/// Cargo keeps a folder for each registry, and does not say which it used.
fn in_cargos_cache(name: &PackageName, version: &Version) -> Result<PathBuf> {
    let home = match env::path_var("CARGO_HOME") {
        Some(home) => home,
        None => env::home()?.join(".cargo"),
    };
    let mut found = BTreeMap::new();
    for registry in fs::entries(&home.join("registry").join("cache"))? {
        let path = registry.path().join(format!("{name}-{version}.crate"));
        if path.is_file() {
            found.insert(digest_of(&path)?, path);
        }
    }
    if found.len() > 1 {
        return Err(Error::new(format!("cargo has different crates called {name} {version}"))
            .details(found.values().map(|path| path.display().to_string()))
            .hint("delete them, and cargo will fetch the one from its present registry"));
    }
    found.into_values().next().ok_or_else(|| {
        Error::new("cargo downloaded no `.crate` file")
            .hint("a vendored crate can be used as a `path` source")
    })
}
