//! Everything that a run has looked at, so that a later one can tell that it would end the same way.
//!
//! No caller keeps this list. The rest of `sys` notes each path and variable as it is read, and
//! gives up on a run that writes, starts a program or asks a server.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

pub use super::stamp::Depth;
use super::stamp::{IS_PROOF, Stamp};
use super::{locked, parallel};

/// `None` unless this run is being followed, and so far depends on nothing but its inputs.
static NOTES: Mutex<Option<Notes>> = Mutex::new(None);

struct Notes {
    started: SystemTime,
    /// Each stamp is from before the path was first read.
    paths: BTreeMap<OsString, (Depth, Stamp)>,
    variables: BTreeSet<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Inputs {
    paths: Vec<(PathBuf, Depth)>,
    variables: BTreeSet<String>,
}

/// Follows this run from here on.
pub fn start() {
    if IS_PROOF {
        let (paths, variables) = Default::default();
        *locked(&NOTES) = Some(Notes { started: SystemTime::now(), paths, variables });
    }
}

pub fn is_following() -> bool {
    locked(&NOTES).is_some()
}

/// Says that the run does something, or depends on something, that no `stat` would show.
pub fn give_up() {
    *locked(&NOTES) = None;
}

/// Call it before reading `path`.
pub fn note(path: &Path, depth: Depth) {
    match &mut *locked(&NOTES) {
        None => return,
        Some(notes) => {
            if let Some((known, _)) = notes.paths.get_mut(path.as_os_str()) {
                *known = depth.max(*known);
                return;
            }
        }
    }
    // Other threads need not wait for the system call.
    let stamp = Stamp::of(path);
    if let Some(notes) = &mut *locked(&NOTES) {
        let (known, _) = notes.paths.entry(path.into()).or_insert((depth, stamp));
        *known = depth.max(*known);
    }
}

pub fn note_variable(name: &str) {
    if let Some(notes) = &mut *locked(&NOTES) {
        notes.variables.insert(name.to_owned());
    }
}

/// What the run looked at, with the [state](Inputs::state) that it found. `None` if it was given up
/// on, or if a file is so young that an edit might leave its stamp as it is.
pub fn finish() -> Option<(Inputs, Vec<u8>)> {
    let notes = locked(&NOTES).take()?;
    let (mut inputs, mut state) = (Inputs::default(), Vec::new());
    for (path, (depth, stamp)) in &notes.paths {
        if stamp.is_young(*depth, notes.started) {
            return None;
        }
        if !notes.is_told_by_parent(path.as_ref(), *depth, stamp) {
            inputs.paths.push((path.into(), *depth));
            stamp.write(*depth, &mut state);
        }
    }
    inputs.variables = notes.variables;
    inputs.write_variables(&mut state);
    Some((inputs, state))
}

impl Notes {
    /// Nothing can appear in a folder, or become another kind of thing, and leave its stamp as it is.
    fn is_told_by_parent(&self, path: &Path, depth: Depth, stamp: &Stamp) -> bool {
        if stamp.is_link() || depth == Depth::Content && !stamp.is_absent() {
            return false;
        }
        let parent = path.parent().and_then(|parent| self.paths.get(parent.as_os_str()));
        parent.is_some_and(|(depth, stamp)| *depth == Depth::Content || stamp.is_absent())
    }
}

impl Inputs {
    /// Bytes that differ once any input has changed, at the cost of one `stat` for each path.
    /// They hold the variables' values, so only a digest of them may be kept.
    pub fn state(&self) -> Vec<u8> {
        /// Fewer paths than this are not worth a thread.
        const BATCH: usize = 1000;
        let batches = parallel::map(self.paths.chunks(BATCH), |batch| {
            let mut state = Vec::new();
            for (path, depth) in batch {
                Stamp::of(path).write(*depth, &mut state);
            }
            state
        });
        let mut state = batches.concat();
        self.write_variables(&mut state);
        state
    }

    fn write_variables(&self, state: &mut Vec<u8>) {
        for name in &self.variables {
            state.extend(format!("{:?}", std::env::var_os(name)).bytes());
        }
    }
}
