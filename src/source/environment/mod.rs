//! A package tree as it is installed, in the cache, for a server or a script to start from.
//!
//! An environment is built once, however many start it at the same time. Each attempt has a folder
//! of its own, since the client of one that was killed may still be writing. A note that is written
//! last names the folder that is whole.

use std::env::consts::{ARCH, OS};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;
use serde_json::Value;

use super::cache::ENVIRONMENTS;
use super::package::{npm_tree, pip, uv};
use super::{Cache, Setting, Sources};
use crate::lock::LockedTree;
use crate::model::{Digest, Ecosystem, Error, PackageRequest, PackageSet, Result, Target};
use crate::sys::flock::FileLock;
use crate::sys::fs::{self, Mode};
use crate::sys::{env, process, text};

const READY: &str = "ready";
const LOADER: &str = "loader.mjs";

/// The place of one environment in the cache.
pub struct Environment {
    set: PackageSet,
    home: PathBuf,
}

/// An environment that is whole.
pub struct Built {
    ecosystem: Ecosystem,
    dir: PathBuf,
}

/// The program that an environment is built with on this machine.
pub fn installer(ecosystem: Ecosystem) -> &'static str {
    match ecosystem {
        Ecosystem::Npm => "npm",
        Ecosystem::Pypi if uv::is_installed() => "uv",
        Ecosystem::Pypi => process::python(),
    }
}

impl Environment {
    /// For a tree of the lock. Every project that has that tree shares it.
    pub fn of(cache: &Cache, set: &PackageSet, tree: &LockedTree) -> Result<Self> {
        Ok(Self::at(cache, set, tree.text()?))
    }

    /// For packages that the lock has no tree of. It is the project's own, and stays as it was built.
    pub fn unlocked(cache: &Cache, set: &PackageSet, root: &Path) -> Self {
        Self::at(cache, set, &format!("{set} in {}", root.display()))
    }

    fn at(cache: &Cache, set: &PackageSet, identity: &str) -> Self {
        let key = Digest::of(format!("{OS} {ARCH} {:?} {identity}", set.python)).hex();
        Self { set: set.clone(), home: cache.bucket(ENVIRONMENTS).join(&key[..32]) }
    }

    /// This starts no process and writes nothing.
    pub fn built(&self) -> Option<Built> {
        let dir = PathBuf::from(text::read(&self.home.join(READY)).ok()??.content);
        // A virtual environment cannot be moved, and breaks when its Python is removed.
        let is_in_place = dir.parent() == Some(&self.home);
        let built = Built { ecosystem: self.set.ecosystem, dir };
        let needed = match built.ecosystem {
            Ecosystem::Npm => built.dir.join("node_modules"),
            Ecosystem::Pypi => pip::python_in(&built.venv()),
        };
        (is_in_place && fs::exists(&needed)).then_some(built)
    }

    /// Builds it from the tree that `tree` gives, unless that is done.
    pub fn build(
        &self,
        sources: &Sources,
        tree: impl FnOnce() -> Result<LockedTree>,
    ) -> Result<Built> {
        if let Some(built) = self.built() {
            return Ok(built);
        }
        let setting = &*sources.setting;
        let build = || {
            setting.require_network("the registry")?;
            setting.cache.hold();
            let waiting = format!("Waiting for another skillpm to install {}", self.set);
            let on_wait = || setting.progress.status(&waiting);
            let _alone = FileLock::acquire(&self.home.join("lock"), &on_wait)?;
            self.built().map_or_else(|| self.install(setting, &tree()?), Ok)
        };
        build().map_err(|error| error.context(format!("could not install {}", self.set)))
    }

    fn install(&self, setting: &Setting, tree: &LockedTree) -> Result<Built> {
        // This also refuses a tree that would have its client install anything that it does not list.
        tree.enforce(&setting.policy)?;
        for attempt in fs::entries(&self.home)?.iter().filter(|entry| entry.file_name() != "lock") {
            drop(fs::remove(&attempt.path()));
        }
        let attempt = fs::temp_dir(&self.home)?;
        let built = Built { ecosystem: self.set.ecosystem, dir: attempt.path().to_owned() };
        match built.ecosystem {
            Ecosystem::Npm => {
                npm_tree::install(setting, &self.set, tree, &built.dir)?;
                let loader = include_bytes!("loader.mjs");
                fs::write_atomic(&built.dir.join(LOADER), loader, Mode::Plain)?;
            }
            Ecosystem::Pypi => {
                let file = built.dir.join("requirements.txt");
                fs::write_atomic(&file, tree.text()?.as_bytes(), Mode::Plain)?;
                let install = if uv::is_installed() { uv::install } else { pip::install };
                install(setting, &self.set, &file, &built.venv()).map_err(|error| {
                    match tree.is_for_one_platform() {
                        true => error.hint(pip::FOR_EVERY_PLATFORM),
                        false => error,
                    }
                })?;
            }
        }
        let dir = attempt.keep();
        fs::write_atomic(&self.home.join(READY), dir.to_string_lossy().as_bytes(), Mode::Plain)?;
        Ok(built)
    }
}

impl Built {
    fn venv(&self) -> PathBuf {
        self.dir.join("venv")
    }

    /// The folder of its packages' programs.
    fn programs(&self) -> PathBuf {
        match self.ecosystem {
            Ecosystem::Npm => self.dir.join("node_modules/.bin"),
            Ecosystem::Pypi => pip::python_in(&self.venv()).with_file_name(""),
        }
    }

    /// A command that finds the environment's programs before any others.
    fn command(&self, program: impl AsRef<OsStr>) -> Result<Command> {
        let own = process::find_in(&program, &self.programs());
        let mut command =
            process::command(own.as_deref().map_or(program.as_ref(), Path::as_os_str));
        command.env("PATH", self.search_path()?);
        Ok(command)
    }

    fn search_path(&self) -> Result<OsString> {
        let rest = env::path_as_given("PATH");
        let folders = rest.iter().flat_map(std::env::split_paths);
        std::env::join_paths([self.programs()].into_iter().chain(folders))
            .map_err(|why| Error::new(format!("the cache's path cannot go in `PATH`: {why}")))
    }

    /// The command for what a runner would start.
    pub fn server(&self, target: &Target) -> Result<Command> {
        match target {
            Target::Program(program) => self.command(program),
            Target::Package(package) => {
                let program = self.program_of(package)?;
                let program = program.and_then(|name| process::find_in(name, &self.programs()));
                self.command(program.ok_or_else(|| {
                    Error::new(format!("`{package}` has no program that goes by its name"))
                        .hint("name the program after `--package PACKAGE`, or `--from PACKAGE`")
                })?)
            }
        }
    }

    /// The program with the package's name, or in npm its only one.
    fn program_of(&self, package: &PackageRequest) -> Result<Option<String>> {
        let name = package.name.as_str();
        let own_name = name.rsplit('/').next().unwrap_or(name);
        if self.ecosystem == Ecosystem::Pypi {
            return Ok(Some(own_name.to_owned()));
        }
        let manifest = text::read(&self.dir.join("node_modules").join(name).join("package.json"))?;
        let manifest: Value =
            serde_json::from_str(&manifest.unwrap_or_default().content).unwrap_or_default();
        Ok(match manifest["bin"].as_object().filter(|programs| programs.values().all_equal()) {
            Some(programs) => programs.keys().next().cloned(),
            None => Some(own_name.to_owned()),
        })
    }

    /// A command under which a script that lies elsewhere can import the packages, as can the
    /// processes that it starts.
    pub fn script(&self, program: &OsStr) -> Result<Command> {
        if self.ecosystem == Ecosystem::Pypi {
            // On Windows a virtual environment has no `python3`.
            return self.command(if program == "python3" { "python".as_ref() } else { program });
        }
        let loader = url::Url::from_file_path(self.dir.join(LOADER))
            .map_err(|()| Error::new("the cache's path is not absolute"))?;
        let options = env::var("NODE_OPTIONS").unwrap_or_default();
        let mut command = self.command(program)?;
        command.env("NODE_OPTIONS", format!("--import={loader} {options}").trim_end());
        Ok(command)
    }
}
