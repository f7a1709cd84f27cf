//! Where skills are looked for, and how each host goes about it.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::Skill;
use crate::host::Habits;
use crate::model::{Error, Result};
use crate::skill::{SKILL_FILE, is_litter};
use crate::sys::fs;

/// Folders of skills, from the one that wins a name to the one that loses it.
#[derive(Clone, Debug, Default)]
pub struct Roots {
    /// Absolute.
    pub dirs: Vec<PathBuf>,
    pub habits: Habits,
}

/// Something that looks like a skill and cannot be used.
#[derive(Clone, Debug)]
pub struct Broken {
    pub name: String,
    pub file: PathBuf,
    pub error: Error,
}

pub(super) type Reading = Result<Skill, Broken>;

/// Everything in one root, in order of name. Only a root that cannot be listed is an error.
pub(super) fn read(root: &Path, habits: Habits) -> Result<Vec<Reading>> {
    let entries = fs::entries(root)?;
    let read_entry = |entry: &fs_err::DirEntry| {
        let (name, path) = (entry.file_name(), entry.path());
        let name = name.to_string_lossy();
        let Ok(kind) = entry.file_type() else { return Vec::new() };
        if (name.starts_with('.') && !habits.loads_hidden)
            || (kind.is_symlink() && habits.skips_links)
            || is_litter(&name)
        {
            return Vec::new();
        }
        if name.ends_with(".md") && !path.is_dir() {
            let is_wanted = habits.loads_bare_files && !name.eq_ignore_ascii_case("README.md");
            return Vec::from_iter(is_wanted.then(|| read_file(&path)).flatten());
        }
        match (read_file(&path.join(SKILL_FILE)), habits.groups.checked_sub(1)) {
            (Some(reading), _) => vec![reading],
            (None, Some(groups)) => {
                // A linked group may hold skills but no further groups, so that links cannot loop.
                let groups = if kind.is_symlink() { 0 } else { groups };
                read(&path, Habits { groups, ..habits }).unwrap_or_default()
            }
            (None, None) => Vec::new(),
        }
    };
    Ok(entries.par_iter().with_min_len(16).flat_map_iter(read_entry).collect())
}

fn read_file(file: &Path) -> Option<Reading> {
    let broken = |error| Broken { name: Skill::name_at(file), file: file.to_owned(), error };
    Skill::read(file).map_err(broken).transpose()
}
