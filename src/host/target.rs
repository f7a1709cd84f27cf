//! Where outputs go: the hosts of a project, and what each of them is given.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::{Value, json};

use super::dialect::{Dialect, MARKDOWN, SETTINGS};
use super::facts::{Host, Miss, Plugins};
use super::json::member_name;
use super::layout::Layout;
use super::located::{ConfigFile, Folder, Places};
use super::output::{Key, Output, WantedEntry};
use super::places::{AGENTS_FILE, SHARED};
use super::render::{Rendered, Rendering};
use crate::model::{FolderGlob, Notice, Placement, Result, ServerName, SkillName};
use crate::package::{Names, Package, Part, WantedServer};
use crate::project::{Checkout, Project, Scope};
use crate::requirements::Requirements;
use crate::sys::fs;

/// Stands for whatever reads a skills folder that is no host's.
static NO_HOST: Host = Host::new("", "", "", "");

/// A host, or one of the project's `dirs`.
#[derive(Clone, Debug)]
pub struct Reader {
    pub host: &'static Host,
    pub skills: Option<Folder>,
}

impl Reader {
    pub fn of_folder(folder: &Folder) -> Self {
        Self { host: &NO_HOST, skills: Some(folder.clone()) }
    }

    pub fn is_host(&self) -> bool {
        !self.host.id.is_empty()
    }
}

pub struct Target {
    pub layout: Layout,
    pub readers: Vec<Reader>,
    pub places: Places,
    /// By their folders, so that one comes after any that it lies in.
    pub members: Vec<Member>,
    pub has_links: bool,
}

pub struct Member {
    /// Its folder, from the root.
    pub name: String,
    /// The patterns in `members` and in any `within` that match it.
    pub globs: BTreeSet<FolderGlob>,
    /// Where the parts go that are for it alone. `None` if nothing can be.
    pub target: Option<Target>,
    pub heirs: Vec<Heir>,
}

/// A place in a member that stands in for places above it.
pub struct Heir {
    pub miss: Miss,
    pub place: Spot,
    /// The places that it stands in for, the root's first.
    pub above: Vec<Spot>,
    /// The link where the host looks, as a folder and a name, if it does not look at `place` itself.
    pub link: Option<(Folder, SkillName)>,
    /// The member's file has instructions of the user's, which take the place of any above.
    pub has_instructions: bool,
    /// What the user has written in the root's file, and the member's would otherwise take away.
    pub by_hand: Vec<(Key, Value)>,
}

#[derive(Clone)]
pub enum Spot {
    Folder(Folder),
    File(ConfigFile),
}

impl Spot {
    pub fn path(&self) -> &Path {
        match self {
            Self::Folder(folder) => &folder.path,
            Self::File(file) => &file.path,
        }
    }
}

impl Target {
    pub fn new(project: &Project, layout: Layout) -> Result<Self> {
        let mut target = Self::placed(project, layout, &Path::to_owned)?;
        let Layout { hosts, members, own, .. } = &target.layout;
        let found = project.members(members, own)?;
        if hosts.iter().any(|host| !host.has_rules) {
            let folders = Vec::from_iter(found.keys().map(|name| project.root.join(name)));
            let readers =
                hosts.iter().filter(|host| (host.reads_agents_file)(&project.root, &folders));
            target.places.agents_file_readers = readers.map(|host| host.id).collect();
        }
        target.has_links = members.len() + own.len() > 0 && Checkout::has_links(&project.root);
        target.add_members(project, found)?;
        Ok(target)
    }

    /// `locate` gives the place that stands for a host's own, which differs in a member.
    pub(super) fn placed(
        project: &Project,
        layout: Layout,
        locate: &dyn Fn(&Path) -> PathBuf,
    ) -> Result<Self> {
        let mut readers = Vec::new();
        for host in &layout.hosts {
            let path = host
                .folder(project.scope)
                .map(|path| project.destination(locate(&path)))
                .transpose()?;
            let skills = layout.folders.iter().find(|folder| Some(&folder.path) == path.as_ref());
            readers.push(Reader { host, skills: skills.cloned() });
        }
        let is_a_dir =
            |folder: &&Folder| readers.iter().all(|reader| reader.skills.as_ref() != Some(folder));
        let dirs: Vec<_> = layout.folders.iter().filter(is_a_dir).map(Reader::of_folder).collect();
        readers.extend(dirs);

        let folder = |path: &Path| Folder::new(project, &locate(path));
        let file = |path: &Path, dialect| ConfigFile::new(project, &locate(path), dialect);
        let is_repository_root = fs::exists(&project.root.join(".git"));
        Ok(Self::located(layout, readers, is_repository_root, folder, file))
    }

    /// The project as it would be with only this host.
    pub fn of_host(project: &Project, requirements: &Requirements, host: &Host) -> Result<Self> {
        let mut alone = requirements.clone();
        alone.hosts.value = vec![host.id.to_owned()];
        alone.dirs.value.clear();
        Self::new(project, Layout::new(project, &alone.without_personal())?)
    }

    /// `folder` and `file` say where a path of some host really is.
    pub fn located(
        layout: Layout,
        readers: Vec<Reader>,
        is_repository_root: bool,
        folder: impl Fn(&Path) -> Result<Folder>,
        file: impl Fn(&Path, Dialect) -> Result<ConfigFile>,
    ) -> Self {
        let mut folders = BTreeMap::new();
        let mut files = BTreeMap::new();
        let of_hosts = layout
            .hosts
            .iter()
            .flat_map(|host| host.places.iter().map(|place| (place, host.settings)));
        let common = SHARED.iter().chain([&AGENTS_FILE]);
        for (place, dialect) in of_hosts.chain(common.map(|place| (place, SETTINGS))) {
            let dialect = if place.is_markdown() { MARKDOWN } else { dialect };
            let Some(path) = place.path(layout.scope) else { continue };
            if place.is_config() {
                // A host may keep its servers and its other settings in one file.
                let known = |file: ConfigFile| {
                    layout.configs.iter().find(|known| **known == file).cloned().unwrap_or(file)
                };
                files.insert(*place, file(&path, dialect).map(known));
            } else {
                folders.insert(*place, folder(&path));
            }
        }
        let places = Places {
            scope: layout.scope,
            is_repository_root,
            is_member: false,
            agents_file_readers: Vec::new(),
            folders,
            files,
        };
        Self { layout, readers, places, members: Vec::new(), has_links: false }
    }

    pub fn scope(&self) -> Scope {
        self.layout.scope
    }

    /// Every config file that may be written.
    pub fn files(&self) -> impl Iterator<Item = &ConfigFile> {
        self.layout.configs.iter().chain(self.places.files.values().flatten())
    }

    /// The ids of the hosts that read each folder and file.
    pub fn hosts_by_path(&self) -> BTreeMap<&PathBuf, BTreeSet<String>> {
        let mut hosts = BTreeMap::<_, BTreeSet<_>>::new();
        for Reader { host, skills } in self.readers.iter().filter(|reader| reader.is_host()) {
            let folders = host.places.iter().filter_map(|place| self.places.folder(place).ok());
            let files = host.places.iter().filter_map(|place| self.places.file(place).ok());
            let files =
                files.chain(self.layout.configs.iter().filter(|file| file.is_read_by(host.id)));
            for path in
                folders.chain(skills).map(|folder| &folder.path).chain(files.map(|file| &file.path))
            {
                hosts.entry(path).or_default().insert(host.id.to_owned());
            }
        }
        hosts
    }

    /// Adds what gives every part of a package to each of `readers`.
    pub fn render(
        &self,
        package: &Package,
        names: &Names,
        placement: &Placement,
        readers: &[&Reader],
        rendered: &mut Rendered,
    ) -> Result<()> {
        let fellows: Vec<_> = readers.iter().map(|reader| reader.host.as_taker()).collect();
        let hosts: Vec<_> = self.layout.hosts.iter().map(|host| host.as_taker()).collect();
        for reader in readers {
            let takes_it_whole_there = |other: &&Reader| {
                other.host.plugins == Plugins::AmongSkills && other.skills == reader.skills
            };
            let is_whole = matches!(package.parts_for(reader.host.id).next(), Some(Part::Plugin))
                && reader.host.loads_whole_plugins_in(&self.places);
            // Only Claude Code runs a plugin's hooks as they are meant.
            let is_needed = |part: &&Part| {
                !is_whole
                    || matches!(
                        part,
                        Part::Plugin | Part::Hooks(_) | Part::Rule(_) | Part::Extra(..)
                    )
            };
            let render = |part: &Part| {
                let mut rendered = Rendered::default();
                let mut to = Rendering {
                    places: &self.places,
                    package,
                    placement,
                    host: reader.host.as_taker(),
                    fellows: &fellows,
                    hosts: &hosts,
                    skills: reader.skills.as_ref(),
                    mcp_file: self
                        .layout
                        .configs
                        .iter()
                        .find(|file| file.is_read_by(reader.host.id)),
                    is_beside_whole_plugin: readers.iter().any(takes_it_whole_there),
                    name: names.of_part(package, part),
                    rendered: &mut rendered,
                };
                match part {
                    Part::Rule(rule) if to.is_in_agents_file(rule, &to.host) => {
                        to.rule_in_file(&AGENTS_FILE, rule)?
                    }
                    _ => (reader.host.render)(&mut to, part)?,
                }
                Ok(rendered)
            };
            let parts: Vec<_> = package.parts_for(reader.host.id).filter(is_needed).collect();
            for of_part in parts.into_par_iter().map(render).collect::<Vec<Result<_>>>() {
                let Rendered { outputs, gaps, doubts } = of_part?;
                rendered.outputs.extend(outputs);
                rendered.gaps.extend(gaps);
                rendered.doubts.extend(doubts);
            }
        }
        Ok(())
    }

    /// The entry for a server in the MCP file of each host that gets it, or why it has none there.
    pub fn render_server(
        &self,
        name: &ServerName,
        wanted: &Arc<WantedServer>,
        warnings: &mut Vec<Notice>,
    ) -> Vec<Output> {
        let mut outputs = Vec::new();
        for file in &self.layout.configs {
            let is_its_reader = |reader: &&Reader| {
                file.is_read_by(reader.host.id) && wanted.audience.has(reader.host.id)
            };
            let readers = self.readers.iter().filter(is_its_reader);
            let starts_it_itself = |reader: &Reader| {
                wanted.is_plugins && reader.host.loads_whole_plugins_in(&self.places)
            };
            let (have_it, need_it): (Vec<&Reader>, Vec<_>) =
                readers.clone().partition(|reader| starts_it_itself(reader));
            let server =
                need_it.iter().find_map(|reader| wanted.for_host(reader.host.id, self.scope()));
            // A host that starts it from its plugin would start the entry too, unless it can decline that.
            let declined = have_it.iter().map(|reader| {
                let (place, list) =
                    reader.host.declined_servers.filter(|_| self.places.is_member)?;
                let key = Key::Setting(format!("{list}/{}", member_name(&json!(name))));
                let entry =
                    WantedEntry { value: json!(name), owners: wanted.skills.clone(), server: None };
                Some(Output::Entry(self.places.file(&place).ok()?.clone(), key, entry))
            });
            let Some((server, declined)) = server.zip(declined.collect::<Option<Vec<_>>>()) else {
                continue;
            };
            outputs.extend(declined);
            let server = if wanted.is_vendored { server.standing_alone() } else { server };
            warnings.extend(readers.filter_map(|reader| reader.host.reserved_name_warning(name)));
            match file.entry(name, &server, self.layout.launch) {
                Ok(value) => {
                    warnings.extend(file.dialect.lacks(&server, self.layout.launch).iter().map(|key| {
                        Notice::new(format!(
                            "the server `{name}` goes in `{}` without its `{key}`: the host has no such setting",
                            file.name
                        ))
                    }));
                    let owners = wanted.skills.clone();
                    let entry = WantedEntry { value, owners, server: Some(Arc::clone(wanted)) };
                    outputs.push(Output::Entry(file.clone(), Key::Server(name.clone()), entry));
                }
                Err(why) => warnings.push(Notice::new(format!(
                    "the server `{name}` cannot go in `{}`: {why}",
                    file.name
                ))),
            }
        }
        outputs
    }
}
