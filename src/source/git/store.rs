//! One repository's objects in the cache. Git never sees it; only `git2` reads it.
//!
//! An object that cannot be read counts as absent, so damage leads to a fetch and not to an error.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockWriteGuard};

use git2::{ObjectType, Odb, OdbLookupFlags, Oid, Repository};

use crate::model::{Error, ObjectId, Result};
use crate::skill::{MAX_BYTES, MAX_FILES, Node};
use crate::sys::{fs, locked};

pub struct Store {
    dir: PathBuf,
    /// A reader takes one or opens another. A change waits for the readers, and closes them all.
    handles: RwLock<Handles>,
    /// About how much of its packs has been read since it was opened.
    bytes_read: AtomicUsize,
}

/// A handle serves one thread at a time. These are the idle ones.
type Handles = Mutex<Vec<Repository>>;

pub struct Commit {
    pub tree: ObjectId,
    pub parents: Vec<ObjectId>,
    /// The committer's time, in Unix seconds.
    pub time: i64,
}

fn oid(id: ObjectId) -> Option<Oid> {
    Oid::from_bytes(&id.0).ok()
}

fn id(oid: Oid) -> Option<ObjectId> {
    oid.as_bytes().try_into().ok().map(ObjectId)
}

impl Store {
    pub fn new(dir: PathBuf) -> Self {
        // Each pack that is read stays open, and macOS starts a program with room for 256 files.
        drop(rlimit::increase_nofile_limit(10_240));
        Self { dir, handles: RwLock::default(), bytes_read: AtomicUsize::new(0) }
    }

    fn with<T>(&self, read: impl FnOnce(&Repository) -> Option<T>) -> Option<T> {
        let handles = self.handles.read().unwrap_or_else(PoisonError::into_inner);
        let idle = locked(&handles).pop();
        let handle = idle.or_else(|| self.open())?;
        let found = read(&handle);
        locked(&handles).push(handle);
        found
    }

    fn open(&self) -> Option<Repository> {
        let dir = self.dir.to_str().filter(|_| self.dir.is_dir())?;
        let objects = Odb::new().ok()?;
        objects.add_disk_alternate(dir).ok()?;
        Repository::from_odb(objects).ok()
    }

    /// Nothing is read until the result is dropped.
    fn close(&self) -> RwLockWriteGuard<'_, Handles> {
        let mut handles = self.handles.write().unwrap_or_else(PoisonError::into_inner);
        *handles = Handles::default();
        self.bytes_read.store(0, Ordering::Relaxed);
        handles
    }

    /// Packs are mapped into memory, and what was read stays there until they are closed.
    fn make_room(&self, bytes: usize) {
        /// The system maps this much around whatever is read.
        const AROUND: usize = 64 << 10;
        if self.bytes_read.fetch_add(bytes.max(AROUND), Ordering::Relaxed) > 4 << 20 {
            drop(self.close());
        }
    }

    pub fn has(&self, object: ObjectId) -> bool {
        let has = |git: &Repository| {
            Some(git.odb().ok()?.exists_ext(oid(object)?, OdbLookupFlags::NO_REFRESH))
        };
        self.with(has).unwrap_or(false)
    }

    pub fn commit(&self, commit: ObjectId) -> Option<Commit> {
        self.with(|git| {
            let commit = git.find_commit(oid(commit)?).ok()?;
            let parents = commit.parent_ids().filter_map(id).collect();
            Some(Commit { tree: id(commit.tree_id())?, parents, time: commit.time().seconds() })
        })
    }

    /// The one commit whose id starts with `prefix`.
    pub fn complete(&self, prefix: &str) -> Option<ObjectId> {
        self.with(|git| id(git.find_commit_by_prefix(prefix).ok()?.id()))
    }

    /// A name that is not UTF-8 gets a `?`, which no installed path may hold.
    pub fn tree(&self, tree: ObjectId) -> Option<Vec<(String, Node, ObjectId)>> {
        let entry = |entry: git2::TreeEntry| {
            let node = match (entry.kind(), entry.filemode()) {
                (Some(ObjectType::Tree), _) => Node::Folder,
                (Some(ObjectType::Blob), 0o120_000) => Node::Link,
                (Some(ObjectType::Blob), mode) => Node::File { executable: mode & 0o100 != 0 },
                (Some(ObjectType::Commit), _) => Node::Submodule,
                _ => Node::Other,
            };
            Some((String::from_utf8_lossy(entry.name_bytes()).into_owned(), node, id(entry.id())?))
        };
        self.make_room(0);
        self.with(|git| git.find_tree(oid(tree)?).ok()?.iter().map(entry).collect())
    }

    /// The object at `path` in a tree. An empty path is the tree itself.
    pub fn find(&self, tree: ObjectId, path: &str) -> Option<ObjectId> {
        if path.is_empty() {
            return Some(tree);
        }
        self.with(|git| id(git.find_tree(oid(tree)?).ok()?.get_path(Path::new(path)).ok()?.id()))
    }

    /// The blobs in and below a tree, and whether all its trees are here.
    /// It stops well past the limit for a skill, which reading the skill will then report.
    pub fn contents(&self, tree: ObjectId) -> (Vec<ObjectId>, bool) {
        let (mut pending, mut seen, mut blobs) = (vec![tree], HashSet::new(), Vec::new());
        while let Some(tree) = pending.pop().filter(|_| seen.len() < 5 * MAX_FILES) {
            let Some(entries) = self.tree(tree) else { return (blobs, false) };
            for (_, node, id) in entries.into_iter().filter(|entry| seen.insert(entry.2)) {
                match node {
                    Node::Folder => pending.push(id),
                    Node::File { .. } | Node::Link => blobs.push(id),
                    Node::Submodule | Node::Other => {}
                }
            }
        }
        (blobs, true)
    }

    pub fn size(&self, blob: ObjectId) -> Option<u64> {
        self.with(|git| Some(git.odb().ok()?.read_header(oid(blob)?).ok()?.0 as u64))
    }

    pub fn blob(&self, blob: ObjectId) -> Result<Option<Arc<[u8]>>> {
        let size = self.size(blob).unwrap_or(0);
        if size > MAX_BYTES {
            return Err(Error::new("it is over the limit of 256 MiB for a skill"));
        }
        self.make_room(size as usize);
        Ok(self.with(|git| Some(git.odb().ok()?.read(oid(blob)?).ok()?.data().into())))
    }

    /// Moves a scratch repository's objects in. A pack counts once its index is there, so that is last.
    pub fn adopt(&self, scratch: &Path) -> Result<()> {
        let _closed = self.close();
        fs::clear_read_only(scratch);
        for folder in fs::entries(&scratch.join("objects"))? {
            let mut files =
                Vec::from_iter(fs::entries(&folder.path())?.iter().map(|file| file.path()));
            let has_end =
                |path: &PathBuf, end: &str| path.extension().is_some_and(|has| has == end);
            // A server that speaks only the dumb protocol leaves loose objects, in folders like `3f`.
            let is_loose = folder.file_name().len() == 2;
            files.retain(|path| is_loose || has_end(path, "pack") || has_end(path, "idx"));
            files.sort_by_key(|path| has_end(path, "idx"));
            let into = self.dir.join(folder.file_name());
            for file in files {
                fs::create_dirs(&into)?;
                let place = into.join(file.file_name().unwrap_or_default());
                let moved = fs::rename(&file, &place);
                // Windows replaces no pack that another run is reading. Its name comes from its
                // content, so that one will do.
                if !(cfg!(windows) && place.exists()) {
                    moved?;
                }
            }
        }
        Ok(())
    }

    /// Throws a damaged store away.
    pub fn discard(&self) -> Result<()> {
        let _closed = self.close();
        Ok(fs::remove(&self.dir)?)
    }
}
