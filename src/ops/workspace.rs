//! A project's manifest and lock as a command found them, with the edits it means to make.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{Context, init};
use crate::host::Layout;
use crate::lock::{Lock, LockFile};
use crate::manifest::{Manifest, Patches};
use crate::model::{Error, Notice, Result, SkillName};
use crate::project::{LOCK, MANIFEST, Project};
use crate::resolve::{self, Intent, Resolution};
use crate::skill::{MAX_BYTES, patch};
use crate::source::Sources;
use crate::sync::Guard;
use crate::sys::fs::{self, Draft, Mode};
use crate::sys::text::{self, Text};

pub struct Workspace {
    pub context: Context,
    /// As it is to be. Change it with [`Workspace::set_manifest`].
    pub manifest: Manifest,
    pub layout: Layout,
    pub patches: Patches,
    /// As it was found.
    pub lock: LockFile,
    pub sources: Sources,
    /// Copies whose content the command has taken into the lock and the patches.
    pub(super) replaceable: BTreeSet<PathBuf>,
    manifest_on_disk: Option<Text>,
    /// The bytes of the manifest and the lock when the command began.
    as_found: Vec<(&'static str, Option<Vec<u8>>)>,
    _guard: Option<Guard>,
}

/// The files that a command replaced, so that a failure can put them back. What each held is
/// drafted beforehand, since a disk that has filled up still allows a rename.
#[derive(Default)]
pub struct Undo(Vec<(PathBuf, Option<Draft>)>);

impl Undo {
    fn write(&mut self, project: &Project, path: PathBuf, bytes: &[u8]) -> Result<()> {
        let old = fs::read(&path, 2 * MAX_BYTES)?;
        let old = old.map(|old| project.draft(&path, &old, Mode::Plain)).transpose()?;
        project.write(&path, bytes, Mode::Plain)?;
        self.0.push((path, old));
        Ok(())
    }

    /// Stops at a file that cannot be put back, since each earlier state is one that `sync` can finish.
    pub fn run(self) {
        let restore = |(path, old): (PathBuf, Option<Draft>)| match old {
            Some(draft) => draft.publish(),
            None => fs::remove(&path),
        };
        drop(self.0.into_iter().rev().try_for_each(restore));
    }
}

impl Workspace {
    /// For a command that changes nothing.
    pub fn read(context: &Context) -> Result<Self> {
        let manifest = Manifest::require(&context.project)?;
        Self::new(
            context,
            Some(manifest.text.clone()),
            manifest,
            LockFile::read(&context.project)?,
            None,
        )
    }

    /// For a command that changes the project. It waits for any other that is doing so.
    pub fn edit(context: &Context) -> Result<Self> {
        if !context.project.has_manifest() {
            Manifest::require(&context.project)?;
        }
        Self::edit_or_start(context)
    }

    /// Like [`Workspace::edit`], with a new manifest if the project has none.
    pub fn edit_or_start(context: &Context) -> Result<Self> {
        let project = &context.project;
        let guard = Guard::acquire(project, &*context.progress)?;
        let found = Manifest::read(project)?;
        let on_disk =
            found.as_ref().filter(|it| !it.is_merging).map(|manifest| manifest.text.clone());
        let manifest = found.map_or_else(|| init::manifest(project, &[]), Ok)?;
        Self::new(context, on_disk, manifest, LockFile::read(project)?, Some(guard))
    }

    pub(super) fn new(
        context: &Context,
        manifest_on_disk: Option<Text>,
        manifest: Manifest,
        lock: LockFile,
        guard: Option<Guard>,
    ) -> Result<Self> {
        let Context { project, network, progress } = context;
        let found = |name| Ok((name, fs::read(&project.destination(name)?, text::LIMIT)?));
        Ok(Self {
            as_found: [MANIFEST, LOCK].into_iter().map(found).collect::<Result<_>>()?,
            layout: Layout::new(project, &manifest)?,
            patches: Patches::new(project),
            sources: Sources::new(project, &manifest, *network, progress.clone())?,
            context: context.clone(),
            manifest,
            lock,
            replaceable: BTreeSet::new(),
            manifest_on_disk,
            _guard: guard,
        })
    }

    pub fn project(&self) -> &Project {
        &self.context.project
    }

    pub fn warn(&self, warning: Notice) {
        self.context.progress.warn(warning);
    }

    pub fn set_manifest(&mut self, manifest: Manifest) -> Result<()> {
        self.layout = Layout::new(self.project(), &manifest)?;
        self.manifest = manifest;
        Ok(())
    }

    pub fn resolve(&self, intent: Intent) -> Result<Resolution> {
        let Self { manifest, lock, patches, sources, .. } = self;
        let folders = &self.layout.folder_paths();
        let named =
            intent.targets().and_then(|targets| Some(&targets.names.clone()? - &targets.held));
        let resolution = resolve::resolve(
            resolve::Inputs { manifest, lock, patches, sources, folders },
            intent,
        )?;
        for name in named.iter().flatten().filter(|name| !lock.lock.skills.contains_key(*name)) {
            resolution.lock.named(name.as_str())?;
        }
        Ok(resolution)
    }

    /// The lock with local paths filled in. One that does not fit comes as it is, with the reasons.
    pub fn current(&self) -> (Lock, Option<Notice>) {
        match self.resolve(Intent::Frozen) {
            Ok(resolution) => (resolution.live, None),
            Err(why) => (self.lock.lock.clone(), Some(why.notice().clone())),
        }
    }

    /// Checks the names that the user gave against the project's skills. None means all.
    pub fn named(&self, names: &[String]) -> Result<Option<BTreeSet<SkillName>>> {
        let check = |name: &String| match self.manifest.skills.get_key_value(name.as_str()) {
            Some((name, _)) => Ok(name.clone()),
            None => self.lock.lock.named(name).map(|entry| entry.name.clone()).or_else(|error| {
                // It may be upstream, and not locked yet.
                let is_included =
                    |name: &_| self.manifest.sources.values().any(|it| it.includes(name));
                name.parse().ok().filter(is_included).ok_or(error)
            }),
        };
        (!names.is_empty()).then(|| names.iter().map(check).collect()).transpose()
    }

    pub fn changes_manifest(&self) -> bool {
        self.manifest_on_disk.as_ref() != Some(&self.manifest.text)
    }

    /// An editor or a `git switch` does not wait for a slow fetch, and what it wrote must stay.
    fn check_untouched(&self) -> Result<()> {
        for (name, found) in &self.as_found {
            if fs::read(&self.project().destination(name)?, text::LIMIT)? != *found {
                return Err(Error::new(format!("{name} changed while skillpm was working"))
                    .hint("nothing was changed; run the command again"));
            }
        }
        Ok(())
    }

    /// Writes the manifest, the lock and the patches, in an order that `sync` can finish from.
    pub(super) fn save(&self, resolution: &Resolution, undo: &mut Undo) -> Result<()> {
        let (project, patches) = (self.project(), &resolution.patches);
        let lock = self.lock.replacement(&resolution.lock);
        if self.changes_manifest() || lock.is_some() {
            self.check_untouched()?;
        }
        let mut waiting = Vec::new();
        for (path, bytes) in &patches.unwritten {
            let destination = project.destination(path.as_str())?;
            match patches.on_disk(path)? {
                None => undo.write(project, destination, bytes)?,
                Some(old) => {
                    project.write(
                        &patches.waiting_place(&old, patch::digest(bytes))?,
                        bytes,
                        Mode::Plain,
                    )?;
                    waiting.push((destination, bytes));
                }
            }
        }
        if self.changes_manifest() {
            undo.write(project, project.destination(MANIFEST)?, &self.manifest.text.to_bytes())?;
        }
        if let Some(bytes) = lock {
            undo.write(project, project.destination(LOCK)?, &bytes)?;
        }
        waiting.into_iter().try_for_each(|(path, bytes)| undo.write(project, path, bytes))
    }
}
