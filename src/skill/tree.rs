//! One release of a source, seen as folders and files, whatever it is stored in.

use super::Content;
use crate::model::{External, ObjectId, Result};
use crate::sys::fs;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    Folder,
    File {
        executable: bool,
    },
    Link,
    /// Another repository. Asking for its [node](Tree::node) enters it, and gives a folder if it can.
    Submodule,
    /// Something that cannot be installed: a device, a socket.
    Other,
}

/// Paths use `/`, the root is the empty path, and no path that is passed in goes through a link.
pub trait Tree: Send + Sync {
    /// What a folder holds. A path that is not a folder holds nothing.
    fn list(&self, folder: &str) -> Result<Vec<(String, Node)>>;

    /// A file's bytes, or a link's target.
    fn content(&self, path: &str) -> Result<Content>;

    /// The length of [`Tree::content`], if it can be told without reading it.
    fn size(&self, path: &str) -> Result<Option<u64>> {
        Ok(Some(match self.content(path)? {
            Content::Memory(bytes) => bytes.len() as u64,
            Content::Disk(path) => fs::metadata(&path)?.len(),
            Content::Slice { length, .. } => length,
        }))
    }

    /// Says that these files are about to be read, so that a remote tree can fetch them at once.
    fn prefetch(&self, _paths: &[String]) -> Result<()> {
        Ok(())
    }

    /// The folders that hold skills, if the tree can tell without their being listed.
    fn skill_folders(&self) -> Option<Vec<String>> {
        None
    }

    /// Whether the source has this path in another encoding than UTF-8, so that it is garbled here.
    fn is_garbled(&self, path: &str) -> bool {
        path.contains(char::REPLACEMENT_CHARACTER)
    }

    /// The git id of a folder, by which it can be fetched alone.
    fn folder_id(&self, _folder: &str) -> Result<Option<ObjectId>> {
        Ok(None)
    }

    /// The submodules and large files that these files, which have been read, came from.
    fn external(&self, _files: &[String]) -> Result<External> {
        Ok(External::default())
    }

    fn node(&self, path: &str) -> Result<Option<Node>> {
        if path.is_empty() {
            return Ok(Some(Node::Folder));
        }
        let (folder, name) = split(path);
        Ok(self.list(folder)?.into_iter().find(|entry| entry.0 == name).map(|entry| entry.1))
    }
}

pub(super) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// The folder that `path` is in, and its own name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// Whether `path` is `folder` or lies in it.
pub(super) fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty()
        || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
