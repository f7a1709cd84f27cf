//! The members of a monorepo, and what a host that is started in one does not find above it.
//!
//! Most hosts look in every folder up to the repository's root. What one [misses](Miss) is handed
//! down to each member, where links work by a link.
//!
//! A whole place, such as `apps/web/.gemini/agents`, is one link, or a hundred members would each need
//! one for every agent. It leads to the root's place, or to a [view](VIEW) if the member has parts of
//! its own. So it never has to turn into a folder, and nothing is ever written through it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::Value;

use super::facts::Miss;
use super::json::member_name;
use super::layout::Layout;
use super::located::{ConfigFile, Folder, LINKS, VIEW};
use super::output::Key;
use super::places::{PLUGINS, Place, SHARED, is_listed_rule, settings};
use super::rule_block::{self, INSTRUCTIONS};
use super::target::{Heir, Member, Reader, Spot, Target};
use crate::model::{FolderGlob, Result};
use crate::package::Audience;
use crate::project::Project;
use crate::sys::fs;

impl Target {
    /// The members that `folder`, which is given from the root, is or lies in. The outermost is first.
    pub fn members_around(&self, folder: &Path) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(move |member| folder.starts_with(&member.name))
    }

    /// Where the parts go that are for these folders. A member inside another has that one's already.
    pub fn takers(&self, within: &Audience<FolderGlob>) -> Vec<&Self> {
        let Audience::Only(globs) = within else { return vec![self] };
        let mut members: Vec<&Member> = Vec::new();
        for member in self.members.iter().filter(|member| !member.globs.is_disjoint(globs)) {
            if !members.iter().any(|outer| Path::new(&member.name).starts_with(&outer.name)) {
                members.push(member);
            }
        }
        members.into_iter().filter_map(|member| member.target.as_ref()).collect()
    }

    /// The root's, and each member's.
    pub fn all(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(self.members.iter().filter_map(|member| member.target.as_ref()))
    }

    pub(super) fn add_members(
        &mut self,
        project: &Project,
        found: BTreeMap<String, BTreeSet<FolderGlob>>,
    ) -> Result<()> {
        let Layout { within, own, .. } = &self.layout;
        for (name, globs) in found {
            let site = Site { project, root: self, name: &name };
            let has_parts = globs.iter().any(|glob| within.contains(glob))
                || own.iter().any(|own| Path::new(own).starts_with(&name));
            let target = has_parts.then(|| site.target()).transpose()?;
            let globs = globs.into_iter().chain(name.parse()).collect();
            self.members.push(Member { name, globs, target, heirs: Vec::new() });
        }
        let heirs = self.members.par_iter().map(|Member { name, target, .. }| {
            Site { project, root: self, name }.heirs(target.as_ref())
        });
        let heirs: Vec<_> = heirs.collect();
        for (member, heirs) in self.members.iter_mut().zip(heirs) {
            member.heirs = heirs?;
        }
        Ok(())
    }

    /// The place that a host reads, and does not find from below.
    fn spot(&self, reader: &Reader, miss: Miss) -> Option<Spot> {
        let own = self.readers.iter().find(|own| own.host.id == reader.host.id)?;
        match miss {
            Miss::Plugins | Miss::Skills(_) => own.skills.clone().map(Spot::Folder),
            Miss::Rules => self
                .layout
                .configs
                .iter()
                .find(|file| file.is_read_by(own.host.id))
                .cloned()
                .map(Spot::File),
            Miss::All(place) if place.is_config() => {
                self.places.file(&place).ok().cloned().map(Spot::File)
            }
            Miss::All(place) => self.places.folder(&place).ok().cloned().map(Spot::Folder),
            Miss::Originals => self.places.folder(&PLUGINS).ok().cloned().map(Spot::Folder),
        }
    }
}

/// Works out where things are for one member.
struct Site<'a> {
    project: &'a Project,
    root: &'a Target,
    name: &'a str,
}

impl Site<'_> {
    fn misses(&self) -> impl Iterator<Item = (&Reader, Miss)> {
        let readers = self.root.readers.iter();
        let own = readers
            .clone()
            .flat_map(|reader| reader.host.misses.iter().map(move |miss| (reader, *miss)));
        let takes_pieces = |reader: &&Reader| !reader.host.loads_whole_plugins(self.project.scope);
        own.chain(readers.filter(takes_pieces).take(1).map(|reader| (reader, Miss::Originals)))
    }

    /// Whether a link can stand at this path in the member. What the user has put there stays.
    fn may_link(&self, path: &str) -> bool {
        let found = fs::kind(&self.project.root.join(self.name).join(path)).ok().flatten();
        self.root.has_links && found.is_none_or(|kind| kind.is_symlink())
    }

    /// Where the member has what a host reads at `path`, from the root.
    fn locate(&self, path: &Path) -> PathBuf {
        let is_it = |place: &Place| path == Path::new(place.project);
        let of_hosts = self.root.layout.hosts.iter().flat_map(|host| host.only_at_root);
        if SHARED.iter().chain(of_hosts).any(is_it) {
            return path.to_owned();
        }
        let is_linked = |linked: &&str| path.starts_with(linked) && self.may_link(linked);
        let mut parts = path.iter();
        match self
            .misses()
            .filter_map(|(_, miss)| miss.linked_path())
            .find(is_linked)
            .and_then(|_| parts.next())
        {
            Some(home) => Path::new(self.name).join(home).join(VIEW).join(parts.as_path()),
            None => Path::new(self.name).join(path),
        }
    }

    fn target(&self) -> Result<Target> {
        let Self { project, root, .. } = *self;
        let locate = |path: &Path| self.locate(path);
        let mut layout = Layout {
            folders: Vec::new(),
            configs: Vec::new(),
            members: BTreeSet::new(),
            ..root.layout.clone()
        };
        layout.add_hosts_folders(project, &locate)?;
        layout.add_configs(project, &locate)?;
        let mut target = Target::placed(project, layout, &locate)?;
        target.places.is_member = true;
        target.places.agents_file_readers.clone_from(&root.places.agents_file_readers);
        Ok(target)
    }

    fn heirs(&self, own: Option<&Target>) -> Result<Vec<Heir>> {
        let Self { project, root, name } = *self;
        let outer = root.members_around(Path::new(name)).filter(|member| member.name != name);
        let outer = outer.filter_map(|member| member.target.as_ref());
        let chain: Vec<_> = [root].into_iter().chain(outer).collect();
        let mut heirs = Vec::new();
        for (reader, miss) in self.misses() {
            let mut above: Vec<_> =
                chain.iter().filter_map(|target| target.spot(reader, miss)).collect();
            above.dedup_by(|a, b| a.path() == b.path());
            let link = match miss
                .linked_path()
                .filter(|path| self.may_link(path))
                .and_then(|path| path.rsplit_once('/'))
            {
                Some((home, file)) => {
                    let folder = Folder::new(
                        project,
                        &Path::new(name).join(home).join(format!("*{LINKS}")),
                    )?;
                    Some((folder, file.replace('.', "_").parse()?))
                }
                None => None,
            };
            let folder = |path: &Path| Folder::new(project, &self.locate(path)).map(Spot::Folder);
            let place = match (miss, above.first()) {
                (Miss::Plugins, _) => {
                    reader.host.folder(project.scope).map(|path| folder(&path)).transpose()?
                }
                (Miss::Skills(path), _) => Some(folder(Path::new(path))?),
                (Miss::Originals, roots) => roots.filter(|_| link.is_some()).cloned(),
                (Miss::All(_) | Miss::Rules, Some(Spot::File(roots))) => {
                    let file = ConfigFile::new(
                        project,
                        &self.locate(Path::new(&roots.name)),
                        roots.dialect,
                    )?;
                    Some(Spot::File(ConfigFile { readers: roots.readers.clone(), ..file }))
                }
                (Miss::Rules, _) => None,
                (Miss::All(place), _) => Some(folder(Path::new(place.project))?),
            };
            let Some(place) = place else { continue };
            let read = |spot: Option<&Spot>| match spot {
                Some(Spot::File(file)) => settings(&project.root, &file.name),
                _ => Value::Null,
            };
            let has_instructions =
                miss == Miss::Rules && read(Some(&place))[INSTRUCTIONS].is_string();
            let mut by_hand = Vec::new();
            if own.is_some() && miss == Miss::Rules && !has_instructions {
                let text = read(above.first())[INSTRUCTIONS].as_str().map(rule_block::entry);
                by_hand.extend([Key::Rule("0-from-the-root".parse()?)].into_iter().zip(text));
            } else if (own.is_some() || chain.len() > 1) && link.is_some() {
                gather(String::new(), read(above.first()), &mut by_hand);
            }
            heirs.push(Heir { miss, place, above, link, has_instructions, by_hand });
        }
        Ok(heirs)
    }
}

/// Adds each setting at or below `pointer`, but for the maps and the items that skillpm writes.
fn gather(pointer: String, value: Value, settings: &mut Vec<(Key, Value)>) {
    match value {
        _ if ["/hooks", "/mcpServers", "/skills/disabled"].contains(&pointer.as_str()) => {}
        Value::Null => {}
        Value::Object(fields) => {
            for (key, value) in fields.into_iter().filter(|(key, _)| !key.contains(['/', '#'])) {
                gather(format!("{pointer}/{key}"), value, settings);
            }
        }
        names if pointer == "/context/fileName" => {
            let names = names.as_array().cloned().unwrap_or(vec![names]);
            let by_hand = names.into_iter().filter(|name| !is_listed_rule(name));
            settings.extend(
                by_hand
                    .map(|name| (Key::Setting(format!("{pointer}/{}", member_name(&name))), name)),
            );
        }
        value => settings.push((Key::Setting(pointer), value)),
    }
}
