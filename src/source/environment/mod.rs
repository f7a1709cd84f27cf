//! The packages that a skill's script imports, in a folder of that skill's own under `.skillpm/`.
//!
//! A cloned project could ship such a folder, with other code in it than the lock names. So the
//! stamp that marks one as ours holds the time at which its loader was written, which no checkout
//! reproduces.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::Sources;
use super::package::{npm, pip};
use crate::lock::Lock;
use crate::model::{Ecosystem, Error, PackageRequest, Result, SkillName};
use crate::project::Project;
use crate::sys::flock::FileLock;
use crate::sys::fs::{self, Mode};
use crate::sys::{env, process, text};

const FOLDER: &str = "environments";
const STAMP: &str = "stamp.json";

pub struct Environment {
    skill: SkillName,
    ecosystem: Ecosystem,
    packages: BTreeSet<PackageRequest>,
    dir: PathBuf,
    guard: PathBuf,
}

/// Written last, so that an interrupted installation is never used.
#[derive(Serialize, Deserialize, PartialEq)]
struct Stamp {
    packages: BTreeSet<PackageRequest>,
    loader_written: SystemTime,
    /// The Python that the wheels were chosen for, and when it last changed.
    python: Option<(PathBuf, SystemTime)>,
}

impl Environment {
    /// The environment for a script's `dependencies`, at the versions that `lock` has for them.
    /// A script with none has no environment.
    pub fn of<'a>(
        project: &Project,
        skill: &SkillName,
        dependencies: impl IntoIterator<Item = &'a PackageRequest>,
        lock: &Lock,
    ) -> Result<Option<Self>> {
        let pinned = |package: &PackageRequest| {
            lock.version_of(package).map_or_else(|| Ok(package.clone()), |exact| package.at(exact))
        };
        let packages: BTreeSet<_> = dependencies.into_iter().map(pinned).collect::<Result<_>>()?;
        let Some(ecosystem) = packages.first().map(|first| first.ecosystem) else {
            return Ok(None);
        };
        let dir = project.state(Path::new(FOLDER).join(skill.as_str()))?;
        let guard = project.state(Path::new(FOLDER).join(format!("{skill}.lock")))?;
        Ok(Some(Self { skill: skill.clone(), ecosystem, packages, dir, guard }))
    }

    /// Whether every package has an exact version.
    pub fn is_pinned(&self) -> bool {
        self.packages.iter().all(|package| package.exact_version().is_some())
    }

    /// Whether it holds the right packages. This starts no process and writes nothing.
    pub fn is_current(&self) -> bool {
        self.valid_stamp().is_some()
    }

    fn valid_stamp(&self) -> Option<Stamp> {
        let bytes = fs::read(&self.dir.join(STAMP), text::LIMIT).ok()??;
        let found: Stamp = serde_json::from_slice(&bytes).ok()?;
        let wanted = self.stamp(found.python.as_ref().map(|(path, _)| &**path)).ok()?;
        (found == wanted && fs::is_dir(&self.modules())).then_some(found)
    }

    fn stamp(&self, python: Option<&Path>) -> io::Result<Stamp> {
        let written = |path: &Path| fs::metadata(path)?.modified();
        let python = python.map(|path| written(path).map(|time| (path.to_owned(), time)));
        Ok(Stamp {
            packages: self.packages.clone(),
            loader_written: written(&self.loader().0)?,
            python: python.transpose()?,
        })
    }

    fn modules(&self) -> PathBuf {
        self.dir.join(if self.ecosystem == Ecosystem::Npm { "node_modules" } else { "packages" })
    }

    /// The file that points the runtime at the packages, and its text.
    fn loader(&self) -> (PathBuf, &'static [u8]) {
        match self.ecosystem {
            Ecosystem::Npm => (self.dir.join("loader.mjs"), include_bytes!("loader.mjs")),
            Ecosystem::Pypi => {
                (self.dir.join("sitecustomize.py"), include_bytes!("sitecustomize.py"))
            }
        }
    }

    /// Installs the packages, unless that is done. None of their code is run.
    pub fn install(&self, sources: &Sources) -> Result<()> {
        if self.is_current() {
            return Ok(());
        }
        let failed = format!("could not install the packages of `{}`", self.skill);
        self.replace(sources).map_err(|error| error.context(failed))
    }

    fn replace(&self, sources: &Sources) -> Result<()> {
        self.packages
            .iter()
            .try_for_each(|package| sources.setting.policy.admit(&package.location()))?;
        sources.setting.require_network("the registry")?;
        let waiting = format!("Waiting for another skillpm to set up `{}`", self.skill);
        let _guard = FileLock::acquire(&self.guard, &|| sources.setting.progress.status(&waiting))?;
        if self.is_current() {
            return Ok(());
        }
        // A project with no manifest has no other reason to ignore its `.skillpm/`.
        fs::write_atomic(&self.guard.with_file_name(".gitignore"), b"*\n", Mode::Plain)?;
        let python = self.fill_within_age(sources).inspect_err(|_| drop(fs::remove(&self.dir)))?;
        let (loader, text) = self.loader();
        fs::write_atomic(&loader, text, Mode::Plain)?;
        let stamp = serde_json::to_vec(&self.stamp(python.as_deref())?).map_err(io::Error::from)?;
        Ok(fs::write_atomic(&self.dir.join(STAMP), &stamp, Mode::Plain)?)
    }

    /// Exact versions are exempt from `min-age`, but what they bring along is not, and no client
    /// can tell the two apart.
    fn fill_within_age(&self, sources: &Sources) -> Result<Option<PathBuf>> {
        let cutoff = sources.setting.cutoff;
        match self.fill(sources, cutoff) {
            Err(error) if cutoff.is_some() && self.is_pinned() => {
                let python = self.fill(sources, None)?;
                let count = match self.ecosystem {
                    Ecosystem::Npm => npm::count_installed(&self.dir)?,
                    Ecosystem::Pypi => pip::count_installed(&self.modules())?,
                };
                if count > self.packages.len() {
                    return Err(error.hint("`min-age` covers the packages that these depend on"));
                }
                Ok(python)
            }
            filled => filled,
        }
    }

    /// Gives the Python that was used, if one was.
    fn fill(&self, sources: &Sources, cutoff: Option<i64>) -> Result<Option<PathBuf>> {
        fs::remove(&self.dir)?;
        fs::create_dirs(&self.dir)?;
        let (setting, packages) = (&*sources.setting, &self.packages);
        match self.ecosystem {
            Ecosystem::Npm => npm::install(setting, packages, &self.dir, cutoff).map(|()| None),
            Ecosystem::Pypi => pip::install(setting, packages, &self.modules(), cutoff).map(Some),
        }
    }

    /// A command for `program` under which Node.js or Python finds the packages, as do the
    /// processes it starts. `python` and `python3` mean the Python they were installed for.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Result<Command> {
        let program = program.as_ref();
        let mut command = process::command(program);
        if (program == "python" || program == "python3")
            && let Some(Stamp { python: Some((python, _)), .. }) = self.valid_stamp()
        {
            command = process::command(python);
        }
        let modules = self.modules();
        match self.ecosystem {
            Ecosystem::Npm => {
                let loader = url::Url::from_file_path(self.loader().0)
                    .map_err(|()| Error::new("the project's path is not absolute"))?;
                let options = env::var("NODE_OPTIONS").unwrap_or_default();
                command.env("NODE_OPTIONS", format!("--import={loader} {options}").trim_end());
                command.env("PATH", prepend([modules.join(".bin")], "PATH")?);
            }
            Ecosystem::Pypi => {
                command.env("PATH", prepend([modules.join("bin")], "PATH")?);
                command.env("PYTHONPATH", prepend([self.dir.clone(), modules], "PYTHONPATH")?);
            }
        }
        Ok(command)
    }

    /// Removes the environments of all skills but those that `is_wanted`.
    pub fn prune(project: &Project, is_wanted: impl Fn(&SkillName) -> bool) -> Result<()> {
        for entry in fs::entries(&project.state(FOLDER)?)? {
            let name = entry.file_name();
            let skill = name.to_str().and_then(|name| name.trim_end_matches(".lock").parse().ok());
            if skill.is_some_and(|skill| !is_wanted(&skill)) {
                fs::remove(&entry.path())?;
            }
        }
        Ok(())
    }
}

/// The search path in `variable`, with `first` in front.
fn prepend(first: impl IntoIterator<Item = PathBuf>, variable: &str) -> Result<OsString> {
    let rest = env::var(variable);
    std::env::join_paths(first.into_iter().chain(rest.iter().flat_map(std::env::split_paths)))
        .map_err(|why| Error::new(format!("the project's path cannot go in `{variable}`: {why}")))
}
