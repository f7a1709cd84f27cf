//! The patch files that the manifest declares, and new versions of them that are not yet written.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::Project;
use crate::model::{Digest, Error, RelPath, Result, Spec};
use crate::skill::{MAX_BYTES, patch};
use crate::sys::fs;

#[derive(Clone, Debug)]
pub struct Patches {
    project: Project,
    /// What stands in for a file until the command writes it.
    pub unwritten: BTreeMap<RelPath, Vec<u8>>,
}

impl Patches {
    pub fn new(project: &Project) -> Self {
        Self { project: project.clone(), unwritten: BTreeMap::new() }
    }

    pub fn read(&self, spec: &Spec) -> Result<Option<Vec<u8>>> {
        let Some(path) = &spec.patch else { return Ok(None) };
        if let Some(bytes) = self.unwritten.get(path) {
            return Ok(Some(bytes.clone()));
        }
        match self.on_disk(path)? {
            Some(bytes) => Ok(Some(bytes)),
            None => Err(Error::new(format!("the patch `{path}` does not exist"))
                .hint("restore it, or take `patch` out of the skill's entry")),
        }
    }

    pub fn on_disk(&self, path: &RelPath) -> Result<Option<Vec<u8>>> {
        Ok(fs::read(&self.project.destination(path.as_str())?, 2 * MAX_BYTES)?)
    }

    /// Where a patch waits while the lock that covers it is written. The two files cannot change
    /// at one instant, and neither is any use with the other's predecessor.
    pub fn waiting_place(&self, old: &[u8], new: Digest) -> Result<PathBuf> {
        self.project.state(format!("patches/{}-{}", patch::digest(old).hex(), new.hex()))
    }

    /// Takes up a patch that was left waiting by a run that died after writing the lock.
    pub fn recover(&mut self, spec: &Spec, locked: Digest) -> Result<()> {
        if let Some(path) = &spec.patch
            && !self.unwritten.contains_key(path)
            && let Some(old) = self.on_disk(path)?
            && let Some(new) = fs::read(&self.waiting_place(&old, locked)?, 2 * MAX_BYTES)?
            && patch::digest(&new) == locked
        {
            self.unwritten.insert(path.clone(), new);
        }
        Ok(())
    }
}
