//! A git tree as its repository stores it, fetching its blobs when they are asked for.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::{Arc, Mutex};

use super::objects::Objects;
use super::remote::{self, Settings};
use crate::model::{Error, ObjectId, Result};
use crate::skill::{Content, Node, Tree};
use crate::sys::locked;
use crate::sys::memo::Memo;

type Entries = Arc<BTreeMap<String, (Node, ObjectId)>>;

pub struct GitTree {
    pub objects: Arc<Objects>,
    root: ObjectId,
    /// A commit that holds the tree.
    pub commit: ObjectId,
    trees: Memo<ObjectId, Result<Entries>>,
    /// The last batch, to be fetched again as one if the store turns out to be damaged.
    batch: Mutex<Vec<ObjectId>>,
}

fn unreadable(id: ObjectId) -> Error {
    Error::new(format!("the git object {id} cannot be read"))
}

impl GitTree {
    pub fn new(objects: &Arc<Objects>, root: ObjectId, commit: ObjectId) -> Self {
        let objects = Arc::clone(objects);
        Self { objects, root, commit, trees: Memo::default(), batch: Mutex::default() }
    }

    pub fn of_commit(objects: &Arc<Objects>, commit: ObjectId) -> Result<Self> {
        Ok(Self::new(objects, objects.commit(commit)?.tree, commit))
    }

    /// The text of one of git's own files, such as `.gitattributes`. An absent one is empty.
    pub fn text(&self, path: &str) -> Result<String> {
        if !matches!(self.node(path)?, Some(Node::File { .. })) {
            return Ok(String::new());
        }
        Ok(String::from_utf8_lossy(&self.content(path)?.read()?).into_owned())
    }

    /// A file in the syntax of git's settings, such as `.gitmodules`.
    pub fn settings(&self, path: &str) -> Result<Settings> {
        let text = self.text(path)?;
        // Git ignores an include here, where `git2` would read any file on this machine.
        if text.to_lowercase().contains("[include") {
            return Err(Error::new(format!("`{path}` includes another file")));
        }
        let mut file = self.objects.remote.setting.cache.scratch_file()?;
        file.write_all(text.as_bytes())?;
        remote::read_settings(file.path())
            .map_err(|_| Error::new(format!("`{path}` is not in the syntax of git's settings")))
    }

    /// The first submodule that `path` is or goes through: its folder, and its commit.
    pub fn submodule_on<'a>(&self, path: &'a str) -> Result<Option<(&'a str, ObjectId)>> {
        let (mut tree, mut end) = (self.root, 0);
        for name in path.split_terminator('/') {
            end += name.len();
            match self.entries(tree)?.get(name) {
                Some((Node::Submodule, commit)) => return Ok(Some((&path[..end], *commit))),
                Some((Node::Folder, inner)) => tree = *inner,
                _ => break,
            }
            end += 1;
        }
        Ok(None)
    }

    fn entries(&self, tree: ObjectId) -> Result<Entries> {
        self.trees.get(tree, || {
            let mut list = self.objects.store.tree(tree);
            if list.is_none() {
                self.objects.fetch_trees(&[(self.root, self.commit)])?;
                list = self.objects.store.tree(tree);
            }
            let mut entries = BTreeMap::new();
            for (name, node, id) in list.ok_or_else(|| unreadable(tree))? {
                if entries.insert(name.clone(), (node, id)).is_some() {
                    return Err(Error::new(format!("a git tree holds `{name}` twice")));
                }
            }
            Ok(Arc::new(entries))
        })
    }

    fn entry(&self, path: &str) -> Result<Option<(Node, ObjectId)>> {
        let mut at = (Node::Folder, self.root);
        for name in path.split('/').filter(|name| !name.is_empty()) {
            let inside = (at.0 == Node::Folder).then(|| self.entries(at.1)).transpose()?;
            let Some(entry) = inside.and_then(|entries| entries.get(name).copied()) else {
                return Ok(None);
            };
            at = entry;
        }
        Ok(Some(at))
    }
}

impl Tree for GitTree {
    fn list(&self, folder: &str) -> Result<Vec<(String, Node)>> {
        let Some(tree) = self.folder_id(folder)? else { return Ok(Vec::new()) };
        Ok(self.entries(tree)?.iter().map(|(name, (node, _))| (name.clone(), *node)).collect())
    }

    fn content(&self, path: &str) -> Result<Content> {
        let (_, blob) =
            self.entry(path)?.ok_or_else(|| Error::new(format!("`{path}` is absent")))?;
        if let Some(bytes) = self.objects.store.blob(blob)? {
            return Ok(Content::Memory(bytes));
        }
        self.objects.discard_if_damaged(blob)?;
        let batch = [&locked(&self.batch)[..], &[blob]].concat();
        self.objects.fetch_blobs(&batch, &[self.commit])?;
        self.objects.store.blob(blob)?.map(Content::Memory).ok_or_else(|| unreadable(blob))
    }

    fn size(&self, path: &str) -> Result<Option<u64>> {
        Ok(self.entry(path)?.and_then(|(_, blob)| self.objects.store.size(blob)))
    }

    fn prefetch(&self, paths: &[String]) -> Result<()> {
        let mut blobs = Vec::new();
        for path in paths {
            blobs.extend(self.entry(path)?.map(|(_, id)| id));
        }
        self.objects.fetch_blobs(&blobs, &[self.commit])?;
        *locked(&self.batch) = blobs;
        Ok(())
    }

    fn folder_id(&self, folder: &str) -> Result<Option<ObjectId>> {
        Ok(self.entry(folder)?.filter(|(node, _)| *node == Node::Folder).map(|(_, id)| id))
    }

    fn node(&self, path: &str) -> Result<Option<Node>> {
        Ok(self.entry(path)?.map(|(node, _)| node))
    }
}
