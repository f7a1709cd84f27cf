//! The skills that a project has on disk, with or without a manifest.

use std::path::{Path, PathBuf};

use super::workspace::first_manifest;
use super::{Context, Workspace};
use crate::agent::{Registry, Roots};
use crate::host::{Folder, Habits, Host, Layout};
use crate::model::{Error, Notice, Result};
use crate::project::{Project, Scope};
use crate::requirements::{Personal, Requirements};
use crate::sys::fs;

/// Where a project with no manifest keeps its skills.
const USUAL: [&str; 3] = ["skills", ".agents/skills", ".claude/skills"];

pub struct SkillFolders {
    pub context: Context,
    pub requirements: Option<Requirements>,
    /// The host whose roots these are, if one was named.
    pub host: Option<&'static Host>,
    pub roots: Roots,
    /// The real paths of the folders that skillpm installs to. Any other root is read-only.
    pub writable: Vec<PathBuf>,
}

impl SkillFolders {
    /// With `host`, the roots are all that this host reads, in its order.
    pub fn open(mut context: Context, host: Option<&str>) -> Result<Self> {
        let host = host.map(Host::find).transpose()?;
        let mut requirements = Requirements::read(&context.project)?;
        if let Some(shared) = requirements {
            // Only a workspace knows the baselines, whose sources a person's entries may use.
            requirements = Some(shared.with_hosts_of(Personal::read(&context.project)?));
        }
        if requirements.is_none() && context.project.scope == Scope::Project {
            context.project = Project::at(loose_root(&context.project.root))?;
        }
        let project = &context.project;
        let dirs = match (&requirements, host, project.scope) {
            (Some(requirements), ..) => Layout::new(project, requirements)?.folder_paths(),
            (None, Some(host), scope) => {
                Vec::from_iter(host.folder(scope).map(|dir| project.root.join(dir)))
            }
            (None, None, Scope::User) => {
                Layout::new(project, &first_manifest(project, &[])?)?.folder_paths()
            }
            (None, None, Scope::Project) => {
                let mut dirs = USUAL.map(|dir| project.root.join(dir));
                // A new skill goes in the first, which should be one that the project uses.
                dirs.sort_by_key(|dir| !dir.is_dir());
                dirs.to_vec()
            }
        };
        let destination = |dir: &PathBuf| {
            if requirements.is_some() { Some(dir.clone()) } else { project.destination(dir).ok() }
        };
        let writable = dirs.iter().filter_map(destination).collect();
        let roots = match host {
            Some(host) => Roots { dirs: host.roots(project), habits: host.habits },
            None => Roots { dirs, habits: Habits::default() },
        };
        Ok(Self { context, requirements, host, roots, writable })
    }

    /// Adds the skills on demand, for a command that does not put every skill in a prompt.
    pub fn with_on_demand(mut self) -> Self {
        if self.host.is_none()
            && self.requirements.is_some()
            && let Ok(Folder { path, .. }) = Folder::on_demand(self.project())
        {
            self.roots.dirs.push(path.clone());
            self.writable.push(path);
        }
        self
    }

    pub fn project(&self) -> &Project {
        &self.context.project
    }

    pub fn warn(&self, warning: Notice) {
        self.context.progress.warn(warning);
    }

    /// For a command that wants a few skills, and has no cause to speak of the rest.
    pub fn registry(&self) -> Registry {
        Registry::of(&self.roots)
    }

    /// For a command that goes through every skill. It warns of what could not be read.
    pub fn survey(&self) -> Registry {
        let registry = self.registry();
        registry.warnings().into_iter().for_each(|warning| self.warn(warning));
        registry
    }

    /// The roots that skillpm may write in, as real paths.
    pub fn writable_roots(&self) -> Vec<PathBuf> {
        let real = self.roots.dirs.iter().filter_map(|dir| fs::real_path(dir).ok());
        real.filter(|dir| self.writable.contains(dir)).collect()
    }

    /// Where a new skill goes.
    pub fn first_folder(&self) -> Result<&Path> {
        self.writable.first().map(PathBuf::as_path).ok_or_else(|| {
            Error::new("the project has no skills folder")
                .hint("name a host or `dirs` under `[project]`")
        })
    }

    /// The project for reading. One with no manifest has the hosts that it shows signs of.
    pub fn workspace(&self) -> Result<Workspace> {
        Workspace::read_or_start(&self.context)
    }
}

/// The nearest folder that has skills or squads. Only within a git checkout, or from among the
/// squads, is it looked for upwards, since otherwise it would be the user's home or anything else.
fn loose_root(start: &Path) -> &Path {
    let levels = start.ancestors().position(|dir| dir.join(".git").exists());
    let levels = levels.or_else(|| levels_above_squads(start)).unwrap_or(0);
    let has_any = |dir: &&Path| USUAL.iter().chain(&["squads"]).any(|name| dir.join(name).is_dir());
    start.ancestors().take(levels + 1).find(has_any).unwrap_or(start)
}

/// How far up the project is from its `squads/`, or from within a squad. The name alone proves nothing.
fn levels_above_squads(start: &Path) -> Option<usize> {
    let is_squad = |dir: &Path| {
        dir.parent().is_some_and(|it| it.ends_with("squads")) && dir.join("squad.yaml").is_file()
    };
    if start.ends_with("squads") && fs::entries(start).ok()?.iter().any(|it| is_squad(&it.path())) {
        return Some(1);
    }
    start.ancestors().position(is_squad).map(|levels| levels + 2)
}
