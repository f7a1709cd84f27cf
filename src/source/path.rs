//! A folder, `.md` file or archive on this machine. It has one release: whatever is there now.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use super::archive::{Archive, Format, Root};
use super::{Searches, Setting, Source};
use crate::model::{Error, LocalPath, Location, Release, Request, Result, Subdir};
use crate::skill::{DirTree, Node, Search, Tree, refuse_text_link};
use crate::sys::fs;

pub struct PathSource {
    path: PathBuf,
    searches: Searches,
    setting: Arc<Setting>,
}

impl PathSource {
    pub fn new(path: &LocalPath, setting: &Arc<Setting>) -> Self {
        let searches = Searches::new(&Location::Path(path.clone()));
        Self { path: path.under(&setting.root), searches, setting: Arc::clone(setting) }
    }
}

impl Source for PathSource {
    fn browse(&self, _: &Request) -> Result<Release> {
        Ok(Release::default())
    }

    fn search(&self, _: &Release, within: &Subdir) -> Result<Arc<Search>> {
        self.searches.get(String::new(), within, || {
            let is_markdown = self
                .path
                .extension()
                .is_some_and(|end| end.eq_ignore_ascii_case("md") || end == "mdc");
            if fs::is_dir(&self.path) || fs::is_file(&self.path) && is_markdown {
                return Ok(Arc::new(DirTree::new(self.path.clone())));
            }
            // The one folder that `pack` or a forge wraps an archive in is no part of its paths.
            if fs::is_file(&self.path) {
                let mut start = Vec::new();
                fs::open(&self.path)?.take(4).read_to_end(&mut start)?;
                if let Some(format) = Format::of(&start) {
                    let open = |root| Archive::open(&self.setting.cache, &self.path, format, root);
                    let top = open(Root::Top)?;
                    return match top.list("")?[..] {
                        [(_, Node::Folder)] => Ok(Arc::new(open(Root::Wrapped)?)),
                        _ => Ok(Arc::new(top)),
                    };
                }
            }
            refuse_text_link(&self.path)?;
            Err(Error::missing("there is no such folder or `.md` file")
                .hint("a `path` is relative to skills.toml"))
        })
    }
}
