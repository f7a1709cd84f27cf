//! The index: what the last `sync` with nothing to do looked at, and what it printed.
//!
//! While each of those inputs has the same `stat`, another run would print the same, so it need not
//! read, parse or hash any of them. An index that is missing, damaged or unwritable only costs time.

use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Guard;
use crate::model::{Digest, Result};
use crate::project::Project;
use crate::source::Cache;
use crate::sys::fs;
use crate::sys::inputs::{self, Depth, Inputs};

/// Room for some two million installed files.
const LIMIT: u64 = 256 << 20;

/// A file in the cache: a seal, and then the inputs and the output as JSON.
pub struct Index {
    project: Project,
    cache: Cache,
    path: PathBuf,
}

impl Index {
    /// `manner` is all that bears on a run without being read through `sys`, such as its arguments.
    pub fn of(project: Project, manner: &str) -> Result<Self> {
        let cache = Cache::locate()?;
        let path = cache.index(Digest::of(format!("{project:?} {manner}")));
        Ok(Self { project, cache, path })
    }

    /// What the last run printed, if nothing that it looked at has changed.
    pub fn recall<Output: DeserializeOwned>(&self) -> Option<Output> {
        let bytes = fs::read(&self.path, LIMIT).ok()??;
        let (found, json) = str::from_utf8(&bytes).ok()?.split_once('\n')?;
        let (inputs, output): (Inputs, Output) = serde_json::from_str(json).ok()?;
        let is_current = !Guard::is_held(&self.project) && found == seal(json, &inputs.state());
        is_current.then_some(output)
    }

    /// Starts to note what this run looks at.
    pub fn follow_run(&self) {
        inputs::start();
        // Another build of skillpm may judge the same files differently.
        match std::env::current_exe() {
            Ok(program) => inputs::note(&program, Depth::Content),
            Err(_) => inputs::give_up(),
        }
    }

    /// Keeps this run's output, if all that the run did was to look.
    pub fn keep(&self, output: &impl Serialize) -> Result<()> {
        let Some((inputs, state)) = inputs::finish() else { return Ok(()) };
        // With nothing to do, nothing is written in the project, even if the cache is kept there.
        if fs::real_path(&self.cache.root)?.starts_with(&self.project.root) {
            return Ok(());
        }
        let json = serde_json::to_string(&(inputs, output)).map_err(std::io::Error::from)?;
        self.cache.put(&self.path, format!("{}\n{json}", seal(&json, &state)).as_bytes())
    }
}

/// One digest shows both that no input has changed and that the index is whole.
fn seal(json: &str, state: &[u8]) -> String {
    Digest::of_all([json.as_bytes(), state]).hex()
}
