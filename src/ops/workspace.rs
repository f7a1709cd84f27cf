//! The loaded project: what it asks for, what it has locked, and where its skills come from and go.

mod personal;

use std::collections::BTreeSet;

pub use personal::Owner;
pub(super) use personal::overruled;

use super::Context;
use super::baselines::{self, Pinned};
use crate::host::{self, Folder, Host, Layout, Miss, Output, Reader, Rendered, Spot, Target};
use crate::lock::{Baselines, Lock, LockFile, Locked};
use crate::manifest::Editor;
use crate::model::{Error, Notice, Placement, Result, SkillName};
use crate::package::{Names, Package};
use crate::project::{
    LOCK, MANIFEST, PERSONAL_LOCK, PERSONAL_MANIFEST, Patches, Project, Revision, Variables, syntax,
};
use crate::requirements::{Personal, Requirements};
use crate::resolve::{self, Intent, Resolution, Unmoved, Unresolved};
use crate::skill::Files;
use crate::source::{Network, Sources};
use crate::sync::{Guard, Loader, Surveyor};
use crate::sys::fs;
use crate::sys::text::{self, Text};
use std::sync::Arc;

pub struct Workspace {
    pub context: Context,
    /// As they are to be. Change them with [`Workspace::edit_manifest`].
    pub requirements: Requirements,
    pub baselines: Pinned,
    pub layout: Layout,
    pub patches: Patches,
    /// As it was found.
    pub lock: LockFile,
    pub sources: Sources,
    pub owner: Owner,
    /// The bytes of the manifests and the locks when the command began.
    as_found: [(&'static str, Option<Vec<u8>>); 4],
    _guard: Option<Guard>,
}

impl Workspace {
    /// For a command that changes nothing.
    pub fn read(context: &Context) -> Result<Self> {
        let project = &context.project;
        let requirements =
            Requirements::read(project)?.ok_or_else(|| Self::no_manifest(project))?;
        Self::new(context, requirements, LockFile::read(project)?, None)
    }

    /// For a command about the project's own files, which no personal file may change or break.
    pub fn read_shared(context: &Context) -> Result<Self> {
        let project = &context.project;
        let requirements =
            Requirements::read(project)?.ok_or_else(|| Self::no_manifest(project))?;
        Self::layering(context, requirements, None, LockFile::read(project)?, None)
    }

    /// Like [`Workspace::read`], with a new manifest if the project has none.
    pub fn read_or_start(context: &Context) -> Result<Self> {
        let project = &context.project;
        let requirements =
            Requirements::read(project)?.map_or_else(|| first_manifest(project, &[]), Ok)?;
        Self::new(context, requirements, LockFile::read(project)?, None)
    }

    /// For a command that changes the project. It waits for any other that is doing so.
    pub fn edit(context: &Context) -> Result<Self> {
        if !context.project.has_manifest() {
            return Err(Self::no_manifest(&context.project));
        }
        Self::edit_or_start(context)
    }

    /// Like [`Workspace::edit`], with a new manifest if the project has none.
    pub fn edit_or_start(context: &Context) -> Result<Self> {
        let mut workspace = Self::edit_as_locked(context)?;
        workspace.complete_baselines()?;
        Ok(workspace)
    }

    /// Like [`Workspace::edit_or_start`], but no baseline that the lock lacks is fetched.
    pub fn edit_as_locked(context: &Context) -> Result<Self> {
        let project = &context.project;
        let guard = Guard::acquire(project, &*context.progress)?;
        let (lock, found) = rayon::join(|| LockFile::read(project), || Requirements::read(project));
        let requirements = found?.map_or_else(|| first_manifest(project, &[]), Ok)?;
        Self::new(context, requirements, lock?, Some(guard))
    }

    pub(super) fn new(
        context: &Context,
        requirements: Requirements,
        lock: LockFile,
        guard: Option<Guard>,
    ) -> Result<Self> {
        Self::layering(context, requirements, Personal::read(&context.project)?, lock, guard)
    }

    fn layering(
        context: &Context,
        requirements: Requirements,
        personal: Option<Personal>,
        lock: LockFile,
        guard: Option<Guard>,
    ) -> Result<Self> {
        let Context { project, network, client_files, progress, .. } = context;
        let baselines = baselines::as_locked(context, &requirements, &lock)?;
        let requirements = baselines::take_in(context, requirements, &baselines)?;
        let requirements = personal::layered(requirements, personal, &baselines)?;
        let lock =
            if requirements.personal.is_some() { lock.with_personal(project)? } else { lock };
        let found = |file| bytes_of(project, file).map(|bytes| (file, bytes));
        Ok(Self {
            owner: Owner::Project,
            as_found: [
                found(MANIFEST)?,
                found(LOCK)?,
                found(PERSONAL_MANIFEST)?,
                found(PERSONAL_LOCK)?,
            ],
            layout: Layout::new(project, &requirements)?,
            patches: Patches::new(project),
            sources: Sources::new(
                project,
                &requirements,
                *network,
                *client_files,
                progress.clone(),
            )?,
            context: context.clone(),
            requirements,
            baselines,
            lock,
            _guard: guard,
        })
    }

    pub fn no_manifest(project: &Project) -> Error {
        Error::new(format!("there is no {MANIFEST} in or above `{}`", project.root.display()))
            .hint("start one with `skillpm init` or `skillpm add SOURCE`")
    }

    pub fn project(&self) -> &Project {
        &self.context.project
    }

    pub fn warn(&self, warning: Notice) {
        self.context.progress.warn(warning);
    }

    pub fn variables(&self) -> Variables {
        Variables::load(self.project(), &*self.context.progress)
    }

    pub fn editor(&self) -> Result<Editor> {
        match self.owner {
            Owner::Project => Editor::new(self.requirements.text()),
            Owner::Person => self.personal_editor(),
        }
    }

    /// Takes the edits in. They reach the disk with the change that they lead to.
    pub fn edit_manifest(&mut self, editor: Editor) -> Result<()> {
        if self.owner == Owner::Person {
            return self.edit_personal(editor);
        }
        let own = Requirements::parse(editor.finish())?;
        own.skills.keys().try_for_each(|name| self.check_owner(name))?;
        self.set_requirements(own, self.requirements.personal.clone())
    }

    /// Takes the baselines in under the project's `own` requirements, and the person's on top.
    fn set_requirements(&mut self, own: Requirements, personal: Option<Personal>) -> Result<()> {
        let shared = baselines::take_in(&self.context, own.without_personal(), &self.baselines)?;
        self.requirements = personal::layered(shared, personal, &self.baselines)?;
        self.layout = Layout::new(self.project(), &self.requirements)?;
        Ok(())
    }

    /// Fetches the baselines that are not locked yet.
    pub fn complete_baselines(&mut self) -> Result<()> {
        if self.baselines.is_ok() {
            return Ok(());
        }
        let none = BTreeSet::new();
        self.set_baselines(baselines::fetch(
            &self.context,
            &self.requirements,
            &self.lock,
            &none,
            Unmoved::Keep,
        )?)
    }

    /// Moves the baselines among `names` to their newest, and gives the rest, which must be entries
    /// or servers. With no names, all move.
    pub fn move_baselines(
        &mut self,
        names: &[String],
        unmoved: Unmoved,
    ) -> Result<Option<BTreeSet<SkillName>>> {
        let mut moving = BTreeSet::from_iter(self.requirements.extends.iter().map(|it| it.name()));
        moving.retain(|name| names.is_empty() || names.contains(name));
        if !self.requirements.extends.is_empty() {
            let moved =
                baselines::fetch(&self.context, &self.requirements, &self.lock, &moving, unmoved)?;
            self.set_baselines(moved)?;
        }
        let mut skills =
            Vec::from_iter(names.iter().filter(|name| !moving.contains(*name)).cloned());
        let is_server = |name: &mut String| {
            self.requirements.servers.keys().any(|server| server.as_str() == name)
        };
        let servers = skills.extract_if(.., is_server).filter_map(|name| SkillName::slug(&name));
        let servers: BTreeSet<_> = servers.collect();
        Ok((!names.is_empty()).then_some(&self.named(&skills)?.unwrap_or_default() | &servers))
    }

    pub(super) fn set_baselines(&mut self, baselines: Baselines) -> Result<()> {
        self.baselines = Ok(baselines);
        self.set_requirements(self.requirements.clone(), self.requirements.personal.clone())?;
        let Context { project, network, client_files, progress, .. } = &self.context;
        self.sources =
            Sources::new(project, &self.requirements, *network, *client_files, progress.clone())?;
        Ok(())
    }

    pub fn resolve(&self, intent: Intent) -> Result<Resolution, Unresolved> {
        let Self { requirements, lock, patches, sources, .. } = self;
        let folders = &self.layout.folder_paths();
        let named = intent.targets().and_then(|it| Some(it.names.as_ref()? - &it.held));
        let baselines = self.baselines.as_ref().map_err(Unresolved::clone)?;
        let copies = self.copies();
        let is_copy = &|location: &_, subdir: &_| copies.hold(location, subdir);
        let inputs =
            resolve::Inputs { requirements, baselines, lock, patches, sources, folders, is_copy };
        let resolution = match requirements.personal {
            Some(_) => self.resolve_in_turn(inputs, intent)?,
            None => resolve::resolve(inputs, intent)?,
        };
        let is_known = |name: &SkillName| {
            let servers = requirements.servers.keys();
            lock.skills.contains_key(name)
                || servers
                    .filter_map(|server| SkillName::slug(server.as_str()))
                    .any(|server| server == *name)
        };
        for name in named.iter().flatten().filter(|name| !is_known(name)) {
            resolution.lock.named(name.as_str())?;
        }
        Ok(resolution)
    }

    /// The lock with local paths filled in. One that does not fit comes as it is, with the reasons.
    pub fn current(&self) -> (Lock, Option<Notice>) {
        match self.resolve(Intent::Frozen) {
            Ok(resolution) => (resolution.live, None),
            Err(why) => (Lock::clone(&self.lock), Some(Error::from(why).into_notice())),
        }
    }

    /// The folders that hold an entry's files whole.
    pub(super) fn homes_of(&self, entry: &Locked) -> Result<Vec<Folder>> {
        let target = Target::new(self.project(), self.layout.clone())?;
        let mut rendered = Rendered::default();
        let package = Package::unread(&Arc::new(entry.clone()));
        for target in target.all() {
            let mut readers = target.readers.clone();
            if self.requirements.has_on_demand() {
                readers.push(Reader::of_folder(&Folder::on_demand(self.project())?));
            }
            let readers = Vec::from_iter(&readers);
            target.render(
                &package,
                &Names::default(),
                &Placement::default(),
                &readers,
                &mut rendered,
            )?;
        }
        let folders = rendered.outputs.into_iter().filter_map(|output| match output {
            Output::Copy(folder, _, copy) if copy.piece.is_none() => Some(folder),
            _ => None,
        });
        let heirs = target.members.iter().flat_map(|member| &member.heirs);
        let in_members = heirs.filter_map(|heir| match &heir.place {
            Spot::Folder(folder) if heir.miss == Miss::Plugins => Some(folder.clone()),
            _ => None,
        });
        Ok(BTreeSet::from_iter(folders.chain(in_members)).into_iter().collect())
    }

    /// What reads the project for a plan, with these patches.
    pub(super) fn surveyor<'a>(&'a self, patches: &'a Patches, network: Network) -> Surveyor<'a> {
        let Self { context, sources, requirements, layout, lock, .. } = self;
        let loader = Loader { sources, requirements, patches, network };
        Surveyor {
            project: &context.project,
            layout,
            old_lock: lock.as_installed(),
            loader,
            progress: &*context.progress,
            last_commit: Box::new(|| {
                let (requirements, lock) =
                    self.at(&Revision::named(&context.project.root, "HEAD").ok()?).ok()?;
                Some((requirements, Lock::clone(&lock)))
            }),
        }
    }

    /// What the project asked for and had locked in a commit of its own repository.
    pub(super) fn at(&self, revision: &Revision) -> Result<(Requirements, LockFile)> {
        let lock = LockFile::read_with(self.project(), &|path| revision.text(path))?;
        let manifest = revision.text(&self.project().destination(MANIFEST)?)?;
        let own = Requirements::parse(manifest.unwrap_or_default())?;
        Ok((baselines::take_in(&self.context, own, &Ok(lock.baselines.clone()))?, lock))
    }

    /// Checks the names that the user gave against the project's skills. None means all.
    pub fn named(&self, names: &[String]) -> Result<Option<BTreeSet<SkillName>>> {
        let Requirements { skills, sources, .. } = &self.requirements;
        let mut checked = BTreeSet::new();
        for name in names {
            // A match of an `include` may be upstream, and not locked yet.
            let is_asked_for = |name: &_| {
                skills.contains_key(name) || sources.values().any(|it| it.includes(name))
            };
            checked.insert(match name.parse() {
                Ok(name) if is_asked_for(&name) => name,
                _ => self.lock.named(name).map_err(|why| self.or_own(name, why))?.name().clone(),
            });
        }
        Ok((!names.is_empty()).then_some(checked))
    }

    /// Why each of the lock's baselines is not what its repository holds, as a server says just now.
    pub(super) fn false_baselines(&self) -> Result<Vec<String>> {
        if self.lock.baselines.is_empty() {
            return Ok(Vec::new());
        }
        let Self { context, requirements, lock, .. } = self;
        let (sources, _cache) = baselines::sources(context, requirements)?.afresh()?;
        Ok(resolve::prove_baselines(
            &context.project.root,
            requirements,
            &lock.baselines,
            &sources,
        )?)
    }

    /// Brings the project's lock up to the newest format, and moves no pin.
    pub fn upgrade_lock(&mut self) {
        let is_behind = |entry: &&Locked| {
            entry.is_abridged && !self.lock.personal.skills.contains(entry.name())
        };
        let abridged: Vec<_> = self.lock.entries().filter(is_behind).collect();
        if abridged.is_empty() && !self.lock.predates_trees || self.owner == Owner::Person {
            return;
        }
        let sources = self.sources.restore_all(&abridged);
        let whole = |(entry, source): (&Locked, Result<Files>)| {
            let mut whole = Locked { is_abridged: false, ..entry.clone() };
            if entry.is_editable() {
                return Some(whole);
            }
            let source = source.ok()?;
            let spec = self.requirements.spec(entry.name());
            let patch = spec.map(|spec| self.patches.read(spec)).transpose().ok()?.flatten();
            // The patch or a local folder may have changed since.
            let is_as_locked = Some(entry.adapt(&source, patch.as_deref()).ok()?.listing().hash())
                == entry.identity();
            whole.take_in(&source, patch.as_deref()).ok()?;
            whole.executables.retain(|_| !entry.pin.is_path());
            is_as_locked.then_some(whole)
        };
        // An entry whose files cannot be had stays abridged, and is tried again the next time.
        let whole = abridged.into_iter().zip(sources).filter_map(whole).collect();
        self.lock.upgrade(whole);
    }

    /// An entry's files as its source has them.
    pub(super) fn source_of(&self, entry: &Locked) -> Result<Files> {
        self.sources.restore(&entry.id, &entry.pin)
    }

    /// An entry's files as `sync` installs them.
    pub(super) fn files_of(&self, entry: &Locked, patches: &Patches) -> Result<Files> {
        entry.adapt_as_declared(&self.source_of(entry)?, &self.requirements, patches)
    }

    /// The baseline that declares an entry, unless the project does.
    pub fn baseline_of(&self, entry: &Locked) -> Option<String> {
        self.requirements.baseline_of(entry.name(), entry.included_by.as_ref()).map(str::to_owned)
    }

    /// The folders that skills and whole plugins are installed in.
    pub(super) fn copies_folders(&self) -> Vec<std::path::PathBuf> {
        let plugins = self.project().root.join(crate::package::PLUGINS_FOLDER);
        self.layout.folder_paths().into_iter().chain([plugins]).collect()
    }

    /// Whether the project had no manifest before this command.
    pub fn is_new(&self) -> bool {
        self.as_found[0].1.is_none()
    }

    pub fn changes_manifest(&self) -> bool {
        self.as_found[0].1 != Some(self.requirements.text().to_bytes())
    }

    /// The new text of the person's manifest, if the command has edited it.
    pub(super) fn personal_change(&self) -> Option<Vec<u8>> {
        let bytes = self.requirements.personal.as_ref()?.text.to_bytes();
        (self.as_found[2].1.as_ref() != Some(&bytes)).then_some(bytes)
    }

    /// An editor or a `git switch` does not wait for a slow fetch, and what it wrote must stay.
    pub(super) fn check_untouched(&self) -> Result<()> {
        for (name, found) in &self.as_found {
            if bytes_of(self.project(), name)? != *found {
                return Err(Error::new(format!("{name} changed while skillpm was working"))
                    .hint("nothing was changed; run the command again"));
            }
        }
        Ok(())
    }
}

pub(super) fn bytes_of(project: &Project, file: &str) -> Result<Option<Vec<u8>>> {
    Ok(fs::read(&project.destination(file)?, text::LIMIT)?)
}

/// A manifest with no skills, for `hosts`, or if none is given, for those the project shows signs of.
pub(super) fn first_manifest(project: &Project, hosts: &[String]) -> Result<Requirements> {
    let given =
        hosts.iter().map(|id| Host::find(id).map(|host| host.id)).collect::<Result<Vec<_>>>()?;
    let hosts = if given.is_empty() { host::detect(project) } else { given };
    let content = format!("[project]\nhosts = {}\n\n[skills]\n", syntax::inline(&hosts.into()));
    Requirements::parse(Text { content, ..Text::default() })
}
