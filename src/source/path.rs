//! A folder or `.md` file on this machine. It has one release: whatever is there now.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Searches, Setting, Source};
use crate::model::{Error, LocalPath, Location, Release, Request, Result, Subdir};
use crate::skill::{DirTree, Search};

pub struct PathSource {
    path: PathBuf,
    searches: Searches,
}

impl PathSource {
    pub fn new(path: &LocalPath, setting: &Setting) -> Self {
        let searches = Searches::new(&Location::Path(path.clone()));
        Self { path: path.under(&setting.root), searches }
    }
}

impl Source for PathSource {
    fn browse(&self, _: &Request) -> Result<Release> {
        Ok(Release::default())
    }

    fn search(&self, _: &Release, within: &Subdir) -> Result<Arc<Search>> {
        self.searches.get(String::new(), within, || {
            let is_markdown =
                self.path.extension().is_some_and(|end| end.eq_ignore_ascii_case("md"));
            if self.path.is_dir() || self.path.is_file() && is_markdown {
                return Ok(Arc::new(DirTree::new(self.path.clone())));
            }
            Err(Error::missing("there is no such folder or `.md` file")
                .hint("a `path` is relative to skills.toml"))
        })
    }
}
