//! Looking at every place where a skill or a server is, was, or should be. Nothing is decided here.

mod ignores;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rayon::prelude::*;

use super::goal::Goal;
use super::ignore_file::IgnoreFiles;
use super::record::Record;
use super::secrets::Shipped;
use crate::host::{Config, ConfigFile, Folder};
use crate::lock::Locked;
use crate::model::{Error, Id, Kind, LocalPath, Notice, Result, SkillName, list};
use crate::project::{Project, Scope};
use crate::skill::{Content, File, Files, Installed, Listing, is_in_packages};
use crate::sys::fs;

#[derive(Default)]
pub struct Disk {
    pub folders: Vec<FolderOnDisk>,
    pub configs: Vec<ConfigOnDisk>,
    pub ignore_files: IgnoreFiles,
    pub warnings: Vec<Notice>,
}

pub struct FolderOnDisk {
    pub folder: Folder,
    /// The record's names for it. Links can give one folder several.
    pub recorded_as: Vec<LocalPath>,
    pub copies: BTreeMap<SkillName, CopyOnDisk>,
}

#[derive(Clone, Debug)]
pub struct CopyOnDisk {
    /// The skill or plugin that it is, was or should be a copy of.
    pub owner: Id,
    pub found: Found,
    /// A `path` skill came from here. However like a copy it is, it is the user's.
    pub was_source: bool,
    /// The source ships scripts in a `node_modules` or `.venv`, and the copy does not have them.
    pub lacks_packages: bool,
}

pub struct ConfigOnDisk {
    pub file: ConfigFile,
    pub recorded_as: Option<LocalPath>,
    pub config: Config,
}

#[derive(Clone, Debug, Default)]
pub enum Found {
    #[default]
    Absent,
    /// A link or a file, where a folder should be.
    Other,
    /// The source of a `path` skill, or a folder that holds one.
    Source,
    Folder(Installed, Listing),
}

impl Found {
    /// What is at `path`, where the copy called `name` in `folder` is or has been moved to. An agent or
    /// a command is a copy of one file.
    pub fn of(folder: &Folder, name: &SkillName, path: &Path) -> Result<Self> {
        if !folder.holds_files() {
            return Self::at(path);
        }
        Ok(match fs::kind(path)? {
            None => Self::Absent,
            Some(kind) if kind.is_file() => {
                // It is held in memory, since it is compared again after it has been moved.
                let content = Content::Disk(path.to_owned()).read()?.into();
                let files =
                    Files::new(vec![File::new(folder.file_name(name).parse()?, false, content)?])?;
                Self::Folder(
                    Installed { files: files.clone(), ..Installed::default() },
                    files.listing(),
                )
            }
            Some(_) => Self::Other,
        })
    }

    pub fn at(path: &Path) -> Result<Self> {
        Ok(match fs::kind(path)? {
            None => Self::Absent,
            Some(kind) if kind.is_dir() => {
                let copy = Installed::read(path)?;
                let listing = copy.files.listing();
                Self::Folder(copy, listing)
            }
            Some(_) => Self::Other,
        })
    }
}

/// What says where to look.
pub struct Observer<'a> {
    pub project: &'a Project,
    pub goal: &'a Goal,
    /// The goal of the lock that the command started from.
    pub previous: &'a Goal,
    pub record: &'a Record,
}

impl Observer<'_> {
    pub fn everything(&self) -> Result<Disk> {
        let mut disk = Disk { configs: self.configs()?, ..self.copies()? };
        if self.project.scope == Scope::Project {
            disk.ignore_files = self.ignore_files(&disk.folders)?;
        }
        Ok(disk)
    }

    /// The skills alone, for a command that a broken host config is no reason to fail.
    pub fn copies(&self) -> Result<Disk> {
        let mut disk = self.folders();
        let (sources, former_sources) = (self.sources()?, self.former_sources());
        for FolderOnDisk { folder, recorded_as, copies } in &mut disk.folders {
            let wanted = self.goal.copies_in(folder);
            let mut names =
                BTreeSet::from_iter(wanted.keys().chain(self.previous.copies_in(folder).keys()));
            names.extend(recorded_as.iter().flat_map(|name| self.record.folders[name].keys()));
            let look = |name: &SkillName| {
                let (path, wanted) = (folder.path.join(folder.file_name(name)), wanted.get(name));
                let locked = wanted
                    .or(self.previous.copies_in(folder).get(name))
                    .map(|it| it.entry.id.clone());
                let recorded = || {
                    recorded_as
                        .iter()
                        .find_map(|it| self.record.folders[it].get(name)?.first()?.owner())
                };
                let mut copy = CopyOnDisk {
                    owner: locked
                        .or_else(recorded)
                        .unwrap_or(Id { kind: Kind::Skill, name: name.clone() }),
                    found: Found::Absent,
                    was_source: at_or_below(&former_sources, &path).is_some(),
                    lacks_packages: false,
                };
                if self.goal.selection.includes(&copy.owner.name) {
                    copy.found = find(folder, name, wanted.is_some(), &sources)?;
                    copy.lacks_packages = wanted
                        .is_some_and(|it| it.piece.is_none() && lacks_packages(&it.entry, &path));
                }
                if let Found::Folder(on_disk, listing) = &mut copy.found {
                    let mut recorded = recorded_as.iter().rev().map(|it| &self.record.folders[it]);
                    let recorded = recorded.find_map(|it| it.get(name)).map_or(&[][..], |it| it);
                    let previous = self.previous.copies_in(folder).get(name);
                    let entries = [wanted, previous].map(|it| it.map(|copy| &*copy.entry));
                    Shipped { recorded, entries }.set_secrets_aside(on_disk, listing)?;
                }
                Ok((name.clone(), copy))
            };
            *copies = names.into_par_iter().map(look).collect::<Result<_>>()?;
        }
        Ok(disk)
    }

    /// The goal's folders, and those that only the record still names, with nothing in them yet.
    fn folders(&self) -> Disk {
        let empty =
            |folder| FolderOnDisk { folder, recorded_as: Vec::new(), copies: BTreeMap::new() };
        let mut disk = Disk::default();
        let folders =
            self.goal.folders.iter().chain(&self.previous.folders).map(|(folder, _)| folder);
        disk.folders.extend(folders.unique_by(|folder| &folder.path).cloned().map(empty));
        for name in self.record.folders.keys() {
            match Folder::new(self.project, &name.under(&self.project.root)) {
                Ok(folder) => {
                    match disk.folders.iter_mut().find(|it| it.folder.path == folder.path) {
                        Some(known) => known.recorded_as.push(name.clone()),
                        None => disk.folders.push(FolderOnDisk {
                            recorded_as: vec![name.clone()],
                            ..empty(folder)
                        }),
                    }
                }
                Err(why) => {
                    let why = why.into_notice().message;
                    disk.warnings.push(Notice::new(format!(
                        "the record's skills were left alone, since {why}"
                    )));
                }
            }
        }
        disk
    }

    fn configs(&self) -> Result<Vec<ConfigOnDisk>> {
        let with_settings = self.goal.settings.values().chain(self.previous.settings.values());
        let files = self.goal.configs.iter().chain(with_settings.map(|(file, _)| file));
        let mut files =
            files.unique_by(|file| &file.path).map(|file| (file.clone(), None)).collect_vec();
        for (name, recorded) in &self.record.configs {
            let path = name.under(&self.project.root);
            // A path that may not be written is not skillpm's, whatever the record says.
            let Ok(file) = ConfigFile::new(self.project, &path, recorded.dialect) else { continue };
            match files.iter_mut().find(|(known, _)| known.path == file.path) {
                Some((_, recorded_as)) => *recorded_as = Some(name),
                None => files.push((file, Some(name))),
            }
        }
        let mut configs = Vec::new();
        for (file, recorded_as) in files {
            let has_entries = |goal: &Goal| {
                !goal.servers_in(&file).is_empty() || !goal.settings_in(&file).is_empty()
            };
            // A file that skillpm has no business with is not read, and so may be broken.
            if recorded_as.is_some() || has_entries(self.goal) || has_entries(self.previous) {
                let scaffold = recorded_as.map(|name| self.record.configs[name].scaffold.clone());
                let config = Config::read(&file, scaffold.unwrap_or_default())?;
                configs.push(ConfigOnDisk { file, recorded_as: recorded_as.cloned(), config });
            }
        }
        Ok(configs)
    }

    /// The folders that `path` skills come from, with the skills that come from each.
    fn sources(&self) -> Result<BTreeMap<PathBuf, Vec<SkillName>>> {
        let mut sources = BTreeMap::<_, Vec<_>>::new();
        for (name, entry) in &self.goal.skills {
            let Some(source) = entry.pin.local_folder(&self.project.root)? else { continue };
            if let Some((folder, _)) =
                self.goal.folders.iter().find(|(it, _)| it.path.starts_with(&source))
            {
                let message =
                    format!("`{name}` would be installed inside itself, in `{}`", folder.name);
                return Err(Error::new(message).hint("move the skill into a folder of its own"));
            }
            sources.entry(source).or_default().push(name.clone());
        }
        Ok(sources)
    }

    /// The folders that `path` skills came from when they were last locked or installed.
    fn former_sources(&self) -> BTreeMap<PathBuf, ()> {
        let recorded = self.record.folders.values().flat_map(BTreeMap::values).flatten();
        let recorded = recorded.filter_map(|copy| copy.pin());
        let pins = self.previous.skills.values().map(|entry| &entry.pin).chain(recorded);
        pins.filter_map(|pin| Some((pin.local_folder(&self.project.root).ok()??, ()))).collect()
    }
}

/// What is in one copy's place, which may be the folder that a skill comes from.
fn find(
    folder: &Folder,
    name: &SkillName,
    is_wanted: bool,
    sources: &BTreeMap<PathBuf, Vec<SkillName>>,
) -> Result<Found> {
    let path = folder.path.join(folder.file_name(name));
    let is_its_source = |path: &Path| sources.get(path).is_some_and(|names| names.contains(name));
    if let Some(names) = at_or_below(sources, &path) {
        if is_wanted && !is_its_source(&path) {
            let message =
                format!("`{}/{name}` would replace the source of {}", folder.name, list(names));
            return Err(
                Error::new(message).hint("install one of them under another name, with `--as`")
            );
        }
        return Ok(Found::Source);
    }
    match Found::of(folder, name, &path)? {
        // The user's own link to the skill that they are writing is as good as a copy.
        Found::Other if is_its_source(&fs::real_path(&path)?) => Ok(Found::Source),
        found => Ok(found),
    }
}

fn at_or_below<'a, T>(folders: &'a BTreeMap<PathBuf, T>, path: &Path) -> Option<&'a T> {
    let (first, value) = folders.range(path.to_owned()..).next()?;
    first.starts_with(path).then_some(value)
}

/// Whether a script that the source ships in a folder of packages is missing or differs.
fn lacks_packages(entry: &Locked, copy: &Path) -> bool {
    let mut scripts = entry.capabilities.scripts.iter();
    scripts.any(|(path, digest)| {
        let read = || {
            let file = Some(path.under(copy)).filter(|file| fs::is_file(file))?;
            File::new(path.clone(), false, Content::Disk(file)).ok()
        };
        // Python rewrites what it has compiled.
        is_in_packages(path.as_str())
            && !path.as_str().ends_with(".pyc")
            && read().is_none_or(|file| file.text_digest != *digest)
    })
}
