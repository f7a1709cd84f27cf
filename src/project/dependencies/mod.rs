//! The packages that the project itself depends on, as the lockfiles of its own tools have them.

mod installed;
mod javascript;
mod others;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use ring::digest::{SHA512, digest};

pub use installed::in_renv_library;

use super::Checkout;
use crate::model::{Digest, Error, Location, PackageName, PackageRegistry, Range, Result, list};
use crate::sys::fs;
use crate::sys::text::Text;

/// A lockfile can be far larger than any file of skillpm's own.
const LIMIT: u64 = 256 << 20;

type Reader = fn(&Lockfile) -> Result<Vec<Dependency>>;

const LOCKFILES: [(&str, PackageRegistry, Reader); 8] = [
    ("package-lock.json", PackageRegistry::Npm, javascript::of_npm),
    ("npm-shrinkwrap.json", PackageRegistry::Npm, javascript::of_npm),
    ("pnpm-lock.yaml", PackageRegistry::Npm, javascript::of_pnpm),
    ("yarn.lock", PackageRegistry::Npm, javascript::of_yarn),
    ("uv.lock", PackageRegistry::Pypi, others::of_uv),
    ("poetry.lock", PackageRegistry::Pypi, others::of_poetry),
    ("Cargo.lock", PackageRegistry::Crates, others::of_cargo),
    ("renv.lock", PackageRegistry::R, others::of_renv),
];

struct Lockfile<'a> {
    text: &'a str,
    folder: &'a Path,
    /// The manifest's folder, which is that one or lies below it.
    root: &'a Path,
}

/// One version of a package from a registry.
#[derive(Clone, Debug, Default)]
pub struct Dependency {
    pub name: String,
    pub version: String,
    /// The folder of a part of the project that asks for it by name, if one does.
    user: Option<PathBuf>,
    /// Those of its files, where the lockfile has such: SHA-256 in hex, or npm's `sha512-BASE64`.
    hashes: Vec<String>,
}

impl Dependency {
    fn new(name: &str, version: &str, user: Option<PathBuf>) -> Self {
        Self { name: name.to_owned(), version: version.to_owned(), user, hashes: Vec::new() }
    }

    fn with_integrity(self, integrity: Option<&str>) -> Self {
        let hashes =
            integrity.unwrap_or_default().split(' ').filter(|hash| hash.starts_with("sha512-"));
        Self { hashes: hashes.map(str::to_owned).collect(), ..self }
    }

    /// The range that admits this version alone.
    pub fn range(&self) -> Result<Range> {
        self.version.parse()
    }

    /// Whether `file` has one of its hashes, or the lockfile has none.
    pub fn may_be_in(&self, file: &Path) -> Result<bool> {
        let Some(first) = self.hashes.first() else { return Ok(true) };
        let bytes = fs::read(file, u64::MAX >> 1)?.unwrap_or_default();
        let hash = match first.starts_with("sha512-") {
            true => format!("sha512-{}", BASE64_STANDARD.encode(digest(&SHA512, &bytes))),
            false => Digest::of(bytes).hex(),
        };
        Ok(self.hashes.contains(&hash))
    }
}

/// What a project has from one registry.
pub struct Dependencies {
    registry: PackageRegistry,
    root: PathBuf,
    /// The lockfiles, from the manifest's folder.
    files: Vec<String>,
    all: Vec<Dependency>,
}

impl Dependencies {
    /// Reads the nearest lockfiles in or above `root`, as far up as its repository goes.
    pub fn read(root: &Path, registry: PackageRegistry) -> Result<Self> {
        let mut found =
            Self { registry, root: root.to_owned(), files: Vec::new(), all: Vec::new() };
        let top = Checkout::root_above(root).unwrap_or(root);
        for folder in root.ancestors().take_while(|folder| folder.starts_with(top)) {
            for (name, _, read) in LOCKFILES.iter().filter(|(_, of, _)| *of == registry) {
                let Some(bytes) = fs::read(&folder.join(name), LIMIT)? else { continue };
                let file = fs::relative(&folder.join(name), root);
                let all = read(&Lockfile { text: &Text::decode(&bytes)?.content, folder, root });
                found.all.extend(all.map_err(|why| {
                    why.context(format!("could not read `{file}`"))
                        .hint("have its own tool write it again, or ask for an exact version")
                })?);
                found.files.push(file);
            }
            if !found.files.is_empty() {
                break;
            }
        }
        Ok(found)
    }

    /// In a workspace, only the parts in and below the manifest's folder count.
    fn is_direct(&self, dependency: &Dependency) -> bool {
        dependency.user.as_ref().is_some_and(|user| user.starts_with(&self.root))
    }

    fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Dependency> + Clone {
        self.all.iter().filter(move |dependency| match self.registry {
            PackageRegistry::Pypi | PackageRegistry::Crates => {
                plain(&dependency.name) == plain(name)
            }
            PackageRegistry::Npm | PackageRegistry::R => dependency.name == name,
        })
    }

    pub fn has(&self, name: &PackageName) -> bool {
        self.named(name.as_str()).next().is_some()
    }

    /// The one version of a package that the project has. What it asks for by name comes before
    /// what its dependencies bring along.
    pub fn only(&self, name: &PackageName) -> Result<Dependency> {
        let all = self.named(name.as_str());
        let has_direct = all.clone().any(|dependency| self.is_direct(dependency));
        let all = all.filter(|dependency| !has_direct || self.is_direct(dependency));
        let all: Vec<_> = all.unique_by(|dependency| &dependency.version).collect();
        let files = list(self.files.iter().map(|file| format!("`{file}`")));
        match all[..] {
            [only] => Ok(only.clone()),
            [] => {
                let known = LOCKFILES.iter().filter(|(_, of, _)| *of == self.registry);
                let why = match self.files.is_empty() {
                    true => format!("it has no {}", known.map(|(name, ..)| name).join(" or ")),
                    false => format!("no registry's `{name}` is in {files}"),
                };
                Err(Error::new(format!("the project does not depend on `{name}`: {why}")).hint(
                    "add it to the project, or in place of `version = \"project\"` write `version = \"*\"`",
                ))
            }
            [first, ..] => {
                let versions = list(all.iter().map(|dependency| &dependency.version));
                Err(Error::new(format!("the project has `{name}` at {versions}, in {files}")).hint(
                    format!(
                        "say which in place of `\"project\"`, as in `version = \"{}\"`",
                        first.version
                    ),
                ))
            }
        }
    }

    /// The packages that the project asks for by name, and whose installed copies hold a skill. The
    /// second list has those that are not installed.
    pub fn with_skills(&self) -> Result<(BTreeSet<Location>, BTreeSet<Location>)> {
        let mut with_skills = BTreeSet::new();
        let mut absent = BTreeSet::new();
        for dependency in self.all.iter().filter(|dependency| self.is_direct(dependency)) {
            let Ok(name) = dependency.name.parse() else { continue };
            match installed::has_skill(self.registry, dependency)? {
                Some(true) => with_skills.insert(self.registry.location(name)),
                Some(false) => continue,
                None => absent.insert(self.registry.location(name)),
            };
        }
        Ok((with_skills, absent))
    }
}

/// Python and Cargo take `-` and `_` for one letter, and ignore case.
fn plain(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

fn unreadable(why: impl std::fmt::Display) -> Error {
    Error::new(why.to_string().lines().next().unwrap_or_default())
}
