//! Looking at every place where a skill is, was, or should be.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{Inputs, InstalledCopy, Record, State};
use crate::host::Folder;
use crate::lock::Locked;
use crate::model::{Error, Notice, Result, SkillName};
use crate::skill::{Content, File, Installed, Listing, is_in_packages};
use crate::sys::fs;

#[derive(Clone, Debug)]
pub enum Found {
    Absent,
    /// A link or a file, where a folder should be.
    Other,
    /// The source of a `path` skill, or a folder that holds one.
    Source,
    Folder(Installed, Listing),
}

impl Found {
    pub fn at(path: &Path) -> Result<Self> {
        Ok(match fs::optional(fs_err::symlink_metadata(path))? {
            None => Self::Absent,
            Some(metadata) if metadata.is_dir() => {
                let copy = Installed::read(path)?;
                let listing = copy.files.listing();
                Self::Folder(copy, listing)
            }
            Some(_) => Self::Other,
        })
    }
}

/// The layout's folders, and those that only the record still names, each with what it records.
pub fn folders(inputs: &Inputs, record: &Record) -> Vec<(Folder, BTreeMap<SkillName, Vec<State>>)> {
    let mut folders =
        Vec::from_iter(inputs.layout.folders.iter().map(|f| (f.clone(), BTreeMap::new())));
    for (name, copies) in &record.folders {
        match Folder::new(inputs.project, &name.under(&inputs.project.root)) {
            Ok(folder) => match folders.iter_mut().find(|(known, _)| known.path == folder.path) {
                Some((_, known)) => known.extend(copies.clone()),
                None => folders.push((folder, copies.clone())),
            },
            Err(why) => inputs.sources.warn(Notice::new(format!(
                "the record's skills were left alone, since {}",
                why.notice().message
            ))),
        }
    }
    folders
}

pub fn sites(inputs: &Inputs, record: &Record) -> Result<Vec<InstalledCopy>> {
    let sources = local_sources(inputs)?;
    let former_sources = former_sources(inputs, record);
    let mut sites = Vec::new();
    for (folder, mut recorded) in folders(inputs, record) {
        let is_wanted = inputs.layout.folders.contains(&folder);
        let locked =
            inputs.lock.skills.keys().chain(inputs.previous.skills.keys()).filter(|_| is_wanted);
        for name in BTreeSet::from_iter(locked.chain(recorded.keys()).cloned()) {
            let is_skipped = inputs.only.is_some_and(|only| !only.contains(&name));
            // However like a copy it is, the folder that a skill came from is the user's.
            let is_ours = at_or_below(&former_sources, &folder.path.join(name.as_str())).is_none();
            let previous = inputs.previous.skills.get(&name).filter(|_| is_wanted && is_ours);
            sites.push(InstalledCopy {
                folder: folder.clone(),
                found: Found::Absent,
                is_skipped,
                is_vendored: inputs.manifest.vendor,
                recorded: recorded.remove(&name).filter(|_| is_ours).unwrap_or_default(),
                previous: previous.cloned(),
                wanted: inputs.lock.skills.get(&name).filter(|_| is_wanted).cloned(),
                wanted_listing: None,
                lacks_packages: false,
                name,
            });
        }
    }
    sites.par_iter_mut().filter(|site| !site.is_skipped).try_for_each(|site| {
        let path = site.path();
        site.found = match at_or_below(&sources, &path) {
            None => Found::at(&path)?,
            Some(_)
                if site.wanted.is_none()
                    || sources.get(&path).is_some_and(|n| n.contains(&site.name)) =>
            {
                Found::Source
            }
            Some(names) => {
                let names = crate::model::list(names);
                return Err(Error::new(format!(
                    "`{}` would replace the source of {names}",
                    site.shown()
                ))
                .hint("install one of them under another name, with `--as`"));
            }
        };
        // The user's own link to the skill that they are writing is as good as a copy.
        if matches!(site.found, Found::Other)
            && sources.get(&fs::real_path(&path)?).is_some_and(|n| n.contains(&site.name))
        {
            site.found = Found::Source;
        }
        site.lacks_packages =
            site.wanted.as_ref().is_some_and(|entry| lacks_packages(entry, &path));
        Ok(())
    })?;
    Ok(sites)
}

/// The folders that `path` skills come from, with the skills that come from each.
fn local_sources(inputs: &Inputs) -> Result<BTreeMap<PathBuf, Vec<SkillName>>> {
    let mut sources = BTreeMap::<_, Vec<_>>::new();
    for entry in inputs.lock.skills.values() {
        let Some(source) = entry.local_folder(&inputs.project.root)? else { continue };
        if let Some(folder) =
            inputs.layout.folders.iter().find(|folder| folder.path.starts_with(&source))
        {
            let message =
                format!("`{}` would be installed inside itself, in `{}`", entry.name, folder.name);
            return Err(Error::new(message).hint("move the skill into a folder of its own"));
        }
        sources.entry(source).or_default().push(entry.name.clone());
    }
    Ok(sources)
}

/// The folders that `path` skills came from when they were last locked or installed.
fn former_sources(inputs: &Inputs, record: &Record) -> BTreeMap<PathBuf, ()> {
    let states = record.folders.values().flat_map(BTreeMap::values).flatten();
    let pins = inputs.previous.skills.values().chain(states.flat_map(|state| &state.from));
    pins.filter_map(|pin| Some((pin.local_folder(&inputs.project.root).ok()??, ()))).collect()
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
            let file = Some(path.under(copy)).filter(|file| file.is_file())?;
            File::new(path.clone(), false, Content::Disk(file)).ok()
        };
        // Python rewrites what it has compiled.
        is_in_packages(path.as_str())
            && !path.as_str().ends_with(".pyc")
            && read().is_none_or(|file| file.text_digest != *digest)
    })
}
