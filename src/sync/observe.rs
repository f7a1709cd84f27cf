//! Looking at every place where a skill is, was, or should be.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{Inputs, Record, Site, State};
use crate::host::Folder;
use crate::model::{Error, Notice, Result, SkillName};
use crate::skill::{Installed, Listing};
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

pub fn sites(inputs: &Inputs, record: &Record) -> Result<Vec<Site>> {
    let sources = local_sources(inputs)?;
    let mut sites = Vec::new();
    for (folder, mut recorded) in folders(inputs, record) {
        let is_wanted = inputs.layout.folders.contains(&folder);
        let locked =
            inputs.lock.skills.keys().chain(inputs.previous.skills.keys()).filter(|_| is_wanted);
        for name in BTreeSet::from_iter(locked.chain(recorded.keys()).cloned()) {
            let is_skipped = inputs.only.is_some_and(|only| !only.contains(&name));
            let previous = inputs.previous.skills.get(&name).filter(|_| is_wanted);
            sites.push(Site {
                folder: folder.clone(),
                found: Found::Absent,
                is_skipped,
                recorded: recorded.remove(&name).unwrap_or_default(),
                previous: previous.cloned(),
                wanted: inputs.lock.skills.get(&name).filter(|_| is_wanted).cloned(),
                wanted_listing: None,
                name,
            });
        }
    }
    sites.par_iter_mut().filter(|site| !site.is_skipped).try_for_each(|site| {
        let path = site.path();
        let first_at_or_below = sources.range(path.clone()..).next();
        site.found = match first_at_or_below.filter(|(source, _)| source.starts_with(&path)) {
            None => Found::at(&path)?,
            Some(_)
                if site.wanted.is_none()
                    || sources.get(&path).is_some_and(|n| n.contains(&site.name)) =>
            {
                Found::Source
            }
            Some((_, names)) => {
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
