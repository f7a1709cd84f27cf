//! Squad's handler scripts: `scripts/STEM.js`, and the `scripts/lifecycle.js` around them.

mod session;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use self::session::Session;
use super::contents;
use crate::model::{Result, present};
use crate::sys::fs;

/// Each handler's stem, and what it is for.
pub const STEMS: [(&str, &str); 11] = [
    ("create_issue", "Create an issue"),
    ("update_issue", "Update an issue"),
    ("list_issues", "List issues"),
    ("close_issue", "Close an issue"),
    ("create_decision", "Record a decision"),
    ("list_decisions", "List decisions"),
    ("merge_decision", "Merge decisions"),
    ("create_memory", "Record a memory"),
    ("list_memories", "List memories"),
    ("create_log", "Write a log entry"),
    ("list_logs", "List log entries"),
];

/// The real paths of a skill's handlers. Finding them runs nothing.
#[derive(Clone, Debug)]
pub struct Handlers {
    dir: PathBuf,
    pub scripts: BTreeMap<&'static str, PathBuf>,
    lifecycle: Option<PathBuf>,
}

impl Handlers {
    /// Fails if any of them lies outside the skill in `dir`.
    pub fn find(dir: &Path) -> Result<Self> {
        let locate = |stem: &str| present(contents::locate(dir, &format!("scripts/{stem}.js")));
        let mut scripts = BTreeMap::new();
        for (stem, _) in STEMS {
            scripts.extend(locate(stem)?.map(|file| (stem, file)));
        }
        Ok(Self { dir: fs::real_path(dir)?, scripts, lifecycle: locate("lifecycle")? })
    }

    pub fn stems(&self) -> Vec<&'static str> {
        STEMS.iter().map(|(stem, _)| *stem).filter(|stem| self.scripts.contains_key(stem)).collect()
    }
}
