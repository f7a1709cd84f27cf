//! One recognised skill as the manifest, the lock and a patch are to have it.

use std::path::PathBuf;

use crate::import::{Copy, Evidence, Recognised};
use crate::lock::Locked;
use crate::model::{EntryTable, Id, Kind, Pin, Request, Result};
use crate::ops::Workspace;
use crate::ops::change::report::FileRow;
use crate::ops::install::declare::{entry_for, free_path, from_installed, patch_between};
use crate::project::Project;
use crate::source::Query;

pub struct Entry {
    pub skill: Recognised,
    pub pin: Pin,
    pub table: EntryTable,
    /// Whatever its copies have beyond the pin, which may be nothing.
    pub patch: Vec<u8>,
    pub patched_files: Vec<FileRow>,
}

impl Entry {
    pub fn new(workspace: &Workspace, skill: Recognised) -> Result<Self> {
        let Recognised { name, found, location, .. } = &skill;
        let request = Request { subdir: Some(found.subdir.clone()), ..skill.request.clone() };
        let query = Query::new(name.as_str(), &request);
        let loaded = workspace.sources.load(location, found.release.clone(), &query)?;
        let id = Id { kind: Kind::Skill, name: name.clone() };
        let locked = Locked { request, ..Locked::new(id, loaded.pin) };
        let mut table = entry_for(workspace, &locked)?;
        table.within = skill.members.within()?;

        let (mut patch, mut patched_files) = (Vec::new(), Vec::new());
        if found.evidence != Evidence::Files
            && let Some(copy) = &found.copy
        {
            let edited = from_installed(copy, &loaded.files, &locked)?;
            patch = patch_between(&loaded.files, &edited)?;
            if !patch.is_empty() {
                table.patch = Some(free_path(workspace, name, &patch)?);
                patched_files = FileRow::between(&loaded.files, &edited);
            }
        }
        Ok(Self { skill, pin: locked.pin, table, patch, patched_files })
    }

    /// The copies that are where skillpm installs the skill.
    pub fn in_place(&self) -> impl Iterator<Item = PathBuf> {
        self.skill.copies.iter().filter(|copy| self.is_in_place(copy)).map(|copy| copy.path.clone())
    }

    /// The copies that are under a namespace, or under a name that cannot be a key.
    /// The folder that a `path` names is no copy, whatever it is called.
    pub fn misplaced(&self, project: &Project) -> Result<Vec<PathBuf>> {
        let source = self.pin.local_folder(&project.root)?;
        let copies = self.skill.copies.iter().filter(|copy| !self.is_in_place(copy));
        Ok(copies.map(|copy| copy.path.clone()).filter(|it| Some(it) != source.as_ref()).collect())
    }

    fn is_in_place(&self, copy: &Copy) -> bool {
        // What the root has reaches its members from there.
        let is_needed = copy.member.is_root() || self.table.within.is_some();
        is_needed && copy.path == copy.folder.path.join(self.skill.name.as_str())
    }
}
