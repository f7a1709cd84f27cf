//! An entry of the lock as a list of typed parts, which is all that hosts are given.
//!
//! A plain skill is a package with one part. This is the last place that asks what kind an entry is.

mod audience;
mod cut;
mod hooks;
mod names;
mod part;
mod servers;
mod single;
mod starts;
mod switches;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

pub use crate::skill::Tools;
pub use audience::Audience;
pub use cut::Root;
pub use hooks::{HOOKS_FOLDER, Hook, HookSet, Hooks};
pub use names::Names;
pub use part::{Part, Prompt, Rule};
pub use servers::{Servers, WantedServer};
pub use starts::Starts;
pub use switches::PartSwitch;

use self::cut::Provided;
use crate::lock::{Lock, Locked};
use crate::model::{FolderGlob, Kind, Result, SkillName, Subdir};
use crate::plugin::{HOSTS, Parts, manifest_reader};
use crate::skill::{Files, Single, for_other_hosts};
use crate::sys::memo::Memo;

/// Where whole plugins lie for the hosts that get pieces of them, from the manifest's folder.
pub const PLUGINS_FOLDER: &str = ".agents/plugins";

/// Where each plugin has a folder that outlives its updates, from the manifest's folder.
pub const DATA_FOLDER: &str = ".skillpm/data";

pub type Packages = BTreeMap<SkillName, Arc<Package>>;

/// Where one of the project's own parts lies.
#[derive(Clone, Debug)]
pub struct Own {
    /// What it is installed as. Its entry has another name if a part of another kind has this one.
    pub name: SkillName,
    /// Its folder or file, links followed.
    pub path: PathBuf,
    /// The same, as messages spell it.
    pub shown: String,
    /// The member of a monorepo that it lies in, and is for.
    pub member: Option<FolderGlob>,
    pub hosts: Audience,
    /// Hosts get a link to it, and not a copy.
    pub is_linked: bool,
}

pub struct Package {
    pub entry: Arc<Locked>,
    /// `None` for an entry of the lock.
    pub own: Option<Own>,
    /// They have been checked against the entry. `None` until they are loaded.
    pub files: Option<Files>,
    /// The parts that the lock alone tells of.
    parts: Vec<Part>,
    /// The parts inside a plugin or a file, by the id of each host that it could have a manifest for. Those for
    /// any other host are under `""`.
    inner_parts: BTreeMap<&'static str, Vec<Part>>,
    provided: Option<Provided>,
    /// Its files would show more parts.
    pub is_unread: bool,
    /// Several hosts and goals ask for the same skill of a plugin.
    cuts: Memo<(Subdir, SkillName, Root), Result<Files>>,
}

impl Package {
    /// The parts that the lock alone tells of.
    pub fn unread(entry: &Arc<Locked>) -> Self {
        let (parts, is_unread) = match entry.id.kind {
            Kind::Skill => (part::of_skill(entry, entry.name()), false),
            Kind::Rule | Kind::Agent | Kind::Command => (vec![Part::Original], true),
            Kind::Plugin => (vec![Part::Plugin], true),
        };
        let entry = Arc::clone(entry);
        Self {
            entry,
            own: None,
            files: None,
            parts,
            inner_parts: BTreeMap::new(),
            provided: None,
            is_unread,
            cuts: Memo::default(),
        }
    }

    pub fn all_unread(lock: &Lock) -> Packages {
        let unread = |entry: &Arc<Locked>| (entry.name().clone(), Arc::new(Self::unread(entry)));
        lock.skills.values().map(unread).collect()
    }

    pub fn read(entry: &Arc<Locked>, files: Files) -> Result<Self> {
        let mut package = Self::unread(entry);
        match entry.id.kind {
            Kind::Skill => {}
            Kind::Rule | Kind::Agent | Kind::Command => package.add_single(entry.name(), &files)?,
            Kind::Plugin => {
                let plugin = Parts::read_as(&files, entry.reading())?;
                let for_host = |host| (host, part::of_plugin(entry, &plugin, host, &files));
                package.inner_parts = HOSTS.into_iter().chain([""]).map(for_host).collect();
                package.provided = (!entry.is_abridged).then(|| Provided::by(&plugin, &files));
            }
        }
        Ok(Self { files: Some(files), is_unread: false, ..package })
    }

    /// One of the project's own parts. Of a skill that is linked, `files` need only hold the SKILL.md.
    pub fn own(mut entry: Locked, own: Own, files: Files) -> Result<Self> {
        entry.describe(&files)?;
        let mut package = Self { parts: Vec::new(), ..Self::unread(&Arc::new(entry)) };
        if package.entry.id.kind.is_file() {
            package.add_single(&own.name, &files)?;
        } else {
            package.parts = part::of_skill(&package.entry, &own.name);
        }
        Ok(Self { own: Some(own), files: Some(files), is_unread: false, ..package })
    }

    fn add_single(&mut self, name: &SkillName, files: &Files) -> Result<()> {
        let entry = &self.entry;
        let single = entry.single(files)?;
        let part = |single| vec![single::part(entry.id.kind, name, &entry.address(), single)];
        for (host, document) in
            for_other_hosts(&single.document).filter(|_| entry.id.kind == Kind::Agent)
        {
            self.inner_parts.insert(host, part(Single { document, ..single.clone() }));
        }
        self.inner_parts.insert("", part(single));
        self.parts.extend(part::hooks_in_frontmatter(entry));
        Ok(())
    }

    /// The parts that the host with this id gets: those written for it, and otherwise the common ones.
    pub fn parts_for(&self, host: &str) -> impl Iterator<Item = &Part> {
        let inner = self.inner_parts.get(manifest_reader(host)).or(self.inner_parts.get(""));
        self.parts.iter().chain(inner.into_iter().flatten())
    }

    /// How a piece refers to this plugin, which lies at these two paths.
    pub fn root(&self, from_project: String, from_folder: String) -> Root {
        Root { from_project, from_folder, provided: self.provided.clone() }
    }

    pub fn name(&self) -> &SkillName {
        self.entry.name()
    }

    /// The skill in one of its folders as a skill of its own, which is installed as `name`.
    pub fn cut(&self, folder: &Subdir, name: Option<&SkillName>, root: &Root) -> Result<Files> {
        let key = (folder.clone(), name.unwrap_or(self.name()).clone(), root.clone());
        let files = self.files.clone().unwrap_or_default();
        let cut = self.cuts.get(key, || cut::skill(&files, folder, name, root));
        cut.map_err(|why| why.context(format!("`{}`", self.name())))
    }
}
