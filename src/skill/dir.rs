//! A folder on disk, or a lone `.md` file, as a [`Tree`].

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::tree::split;
use super::{Content, Node, SKILL_FILE, Tree, is_litter};
use crate::model::Result;
use crate::sys::fs;
use crate::sys::memo::Memo;

type Entries = BTreeMap<String, Node>;

/// Leaves out litter, `.env` files, and what git and skillpm keep for themselves.
pub struct DirTree {
    root: PathBuf,
    is_one_file: bool,
    folders: Memo<String, Result<Arc<Entries>>>,
}

impl DirTree {
    pub fn new(root: PathBuf) -> Self {
        Self { is_one_file: fs::is_file(&root), root, folders: Memo::default() }
    }

    fn entries(&self, folder: &str) -> Result<Arc<Entries>> {
        self.folders.get(folder.to_owned(), || self.read(folder).map(Arc::from))
    }

    fn read(&self, folder: &str) -> Result<Entries> {
        if self.is_one_file {
            let only = (SKILL_FILE.to_owned(), Node::File { executable: false });
            return Ok(Entries::from_iter(folder.is_empty().then_some(only)));
        }
        let mut nodes = Entries::new();
        for entry in fs::entries(&self.root.join(folder))? {
            let name = entry.file_name().to_string_lossy().into_owned();
            if is_litter(&name) || matches!(&*name, ".git" | ".skillpm") {
                continue;
            }
            let node = match entry.file_type()? {
                // Nothing opens under a garbled name, and the skill that holds it is refused for it.
                _ if entry.file_name().to_str().is_none() => Node::File { executable: false },
                kind if kind.is_dir() => Node::Folder,
                kind if kind.is_symlink() => Node::Link,
                kind if kind.is_file() => {
                    Node::File { executable: fs::is_executable(&entry.metadata()?) }
                }
                _ => Node::Other,
            };
            nodes.insert(name, node);
        }
        Ok(nodes)
    }
}

impl Tree for DirTree {
    fn list(&self, folder: &str) -> Result<Vec<(String, Node)>> {
        Ok(self.entries(folder)?.iter().map(|(name, node)| (name.clone(), *node)).collect())
    }

    /// Goes by the listing, so that letter case counts on every file system.
    fn node(&self, path: &str) -> Result<Option<Node>> {
        let (folder, name) = split(path);
        Ok(self.entries(folder)?.get(name).copied().or(path.is_empty().then_some(Node::Folder)))
    }

    fn content(&self, path: &str) -> Result<Content> {
        if self.is_one_file {
            return Ok(Content::Disk(self.root.clone()));
        }
        let path = self.root.join(path);
        Ok(match fs::read_link(&path) {
            Ok(target) => target.to_string_lossy().replace('\\', "/").into_bytes().into(),
            Err(_) => Content::Disk(path),
        })
    }
}
