//! A project's manifest and lock as a command found them, with the edits it means to make.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Context;
use super::change::report::TrashRow;
use super::install::init;
use crate::host::Layout;
use crate::lock::{Lock, LockFile, Locked};
use crate::manifest::{Manifest, Patches};
use crate::model::{Notice, Result, SkillName};
use crate::project::{LOCK, MANIFEST, Project};
use crate::resolve::{self, Intent, Resolution};
use crate::skill::Files;
use crate::source::Sources;
use crate::sync::{Guard, StateDir};
use crate::sys::fs;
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
    pub(super) as_found: Vec<(&'static str, Option<Vec<u8>>)>,
    _guard: Option<Guard>,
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
        let (lock, found) = rayon::join(|| LockFile::read(project), || Manifest::read(project));
        let found = found?;
        let on_disk =
            found.as_ref().filter(|it| !it.is_merging).map(|manifest| manifest.text.clone());
        let manifest = found.map_or_else(|| init::manifest(project, &[]), Ok)?;
        Self::new(context, on_disk, manifest, lock?, Some(guard))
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

    /// An entry's files as `sync` installs them.
    pub(super) fn files_of(&self, entry: &Locked, patches: &Patches) -> Result<Files> {
        entry.adapt_as_declared(&self.sources.restore(entry)?, &self.manifest, patches)
    }

    pub(super) fn move_to_trash(&self, path: &Path) -> Result<TrashRow> {
        let (project, area) =
            (self.project(), StateDir::near(self.project(), path.parent().unwrap_or(path))?);
        area.prepare()?;
        let to = area.trash(&path.file_name().unwrap_or_default().to_string_lossy())?;
        fs::rename(path, &to)?;
        Ok(TrashRow { path: project.show(path), to: project.show(&to) })
    }

    /// Whether the project had no manifest before this command.
    pub fn is_new(&self) -> bool {
        self.as_found.iter().any(|(name, bytes)| *name == MANIFEST && bytes.is_none())
    }

    pub fn changes_manifest(&self) -> bool {
        self.manifest_on_disk.as_ref() != Some(&self.manifest.text)
    }
}
