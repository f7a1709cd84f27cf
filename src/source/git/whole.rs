//! A git tree as a full checkout would have it: with its submodules, and its files from Git LFS.
//!
//! Neither is fetched until a path leads into it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use super::lfs::{self, Pointer};
use super::submodules::{self, Submodules};
use super::tree::GitTree;
use crate::model::{Error, External, GitUrl, Location, ObjectId, Result, Subdir, Submodule};
use crate::skill::{Content, MAX_BYTES, Node, Tree};
use crate::sys::memo::Memo;
use crate::sys::parallel;

const MAX_SUBMODULES: usize = 1000;

/// Which submodules and pointers are followed.
pub enum Follow {
    /// Those that the repository's `.gitmodules` and `.gitattributes` declare.
    Declared,
    /// Those that a pin lists. This needs nothing from outside the skill's own folder.
    Pinned(External),
}

pub struct WholeTree {
    top: Arc<Part>,
    follow: Follow,
    submodules: Arc<Submodules>,
    /// By folder in the source. `None` is a submodule that is not followed.
    parts: Memo<Subdir, Result<Option<Arc<Part>>>>,
    part_count: AtomicUsize,
    large_files: Memo<Pointer, Result<Content>>,
}

/// What one repository gives to the whole.
struct Part {
    tree: Arc<GitTree>,
    /// Where the tree is in the source.
    folder: Subdir,
    /// The submodules that lead to it, itself included.
    way_in: Vec<Submodule>,
    addresses: OnceLock<Result<BTreeMap<String, String>>>,
}

impl WholeTree {
    /// `folder` is where `tree` is in its source.
    pub fn new(
        tree: Arc<GitTree>,
        folder: Subdir,
        follow: Follow,
        submodules: &Arc<Submodules>,
    ) -> Self {
        let top = Arc::new(Part { tree, folder, way_in: Vec::new(), addresses: OnceLock::new() });
        let (parts, part_count, large_files) = Default::default();
        Self { top, follow, submodules: Arc::clone(submodules), parts, part_count, large_files }
    }

    /// The part that holds `path`, and the path within it. A submodule's own folder is its root.
    fn route<'a>(&self, mut path: &'a str) -> Result<(Arc<Part>, &'a str)> {
        let mut part = Arc::clone(&self.top);
        while let Some((folder, commit)) = part.tree.submodule_on(path)? {
            let place: Subdir = part.folder.join(folder).parse()?;
            let entered = self.parts.get(place.clone(), || {
                let entered = self.enter(&part, folder, &place, commit);
                entered.map_err(|error| error.context(format!("the submodule `{place}`")))
            });
            let Some(inner) = entered? else { break };
            (part, path) = (inner, path[folder.len()..].trim_start_matches('/'));
        }
        Ok((part, path))
    }

    /// Opens the submodule at `folder` of `outer`, which is `place` in the source.
    fn enter(
        &self,
        outer: &Part,
        folder: &str,
        place: &Subdir,
        commit: ObjectId,
    ) -> Result<Option<Arc<Part>>> {
        let url = match &self.follow {
            Follow::Declared => outer.declared_url(folder)?,
            Follow::Pinned(pinned) => {
                pinned.submodules.iter().find(|it| it.path == *place).map(|it| it.git.clone())
            }
        };
        let Some(url) = url else { return Ok(None) };
        if self.part_count.fetch_add(1, Ordering::Relaxed) >= MAX_SUBMODULES {
            return Err(Error::new("the source is over the limit of 1,000 submodules"));
        }
        let tree = GitTree::of_commit(&self.submodules.open(&url)?, commit);
        let tree = Arc::new(tree.map_err(|error| error.context(Location::Git(url.clone())))?);
        let mut way_in = outer.way_in.clone();
        way_in.push(Submodule { path: place.clone(), git: url, commit });
        Ok(Some(Arc::new(Part { tree, folder: place.clone(), way_in, addresses: OnceLock::new() })))
    }

    /// The pointer at `path`, if that is one to follow. A blob that is not here yet is none.
    fn pointer(&self, part: &Part, path: &str) -> Result<Option<Pointer>> {
        if matches!(&self.follow, Follow::Pinned(pinned) if pinned.lfs.is_empty())
            || !matches!(part.tree.node(path)?, Some(Node::File { .. }))
            || !part.tree.size(path)?.is_some_and(Pointer::fits_in)
        {
            return Ok(None);
        }
        let Some(pointer) = Pointer::parse(&part.tree.content(path)?.read()?) else {
            return Ok(None);
        };
        let is_followed = match &self.follow {
            Follow::Declared => lfs::is_in_use(&part.tree, path)?,
            Follow::Pinned(pinned) => pinned.lfs.contains(&pointer.id),
        };
        Ok(is_followed.then_some(pointer))
    }

    fn large_file(&self, part: &Part, path: &str, pointer: Pointer) -> Result<Content> {
        let file = self.large_files.get(pointer, || pointer.fetch(&part.tree));
        file.map_err(|error| error.context(format!("`{}`", part.folder.join(path))))
    }
}

impl Part {
    fn declared_url(&self, folder: &str) -> Result<Option<GitUrl>> {
        let read = || Ok(submodules::addresses(&self.tree.settings(".gitmodules")?));
        let addresses = self.addresses.get_or_init(read).as_ref().map_err(Error::clone)?;
        let own = &self.tree.objects.remote.url;
        addresses.get(folder).map(|address| own.follow(address)).transpose()
    }
}

impl Tree for WholeTree {
    fn list(&self, folder: &str) -> Result<Vec<(String, Node)>> {
        let (part, folder) = self.route(folder)?;
        part.tree.list(folder)
    }

    fn content(&self, path: &str) -> Result<Content> {
        let (part, path) = self.route(path)?;
        let stored = part.tree.content(path)?;
        match self.pointer(&part, path)? {
            Some(pointer) => self.large_file(&part, path, pointer),
            None => Ok(stored),
        }
    }

    fn size(&self, path: &str) -> Result<Option<u64>> {
        let (part, path) = self.route(path)?;
        match self.pointer(&part, path)? {
            Some(pointer) => Ok(Some(pointer.size)),
            None => part.tree.size(path),
        }
    }

    fn prefetch(&self, paths: &[String]) -> Result<()> {
        let mut by_part = BTreeMap::new();
        for path in paths {
            let (part, path) = self.route(path)?;
            let (_, paths) = by_part.entry(part.folder.clone()).or_insert((part, Vec::new()));
            paths.push(path.to_owned());
        }
        let fetched = parallel::map(by_part.values(), |(part, paths)| part.tree.prefetch(paths));
        fetched.into_iter().collect::<Result<()>>()?;

        let (mut pointers, mut bytes) = (Vec::new(), 0u64);
        for (part, paths) in by_part.values() {
            for path in paths {
                if let Some(pointer) = self.pointer(part, path)? {
                    pointers.push((part, path, pointer));
                    bytes = bytes.saturating_add(pointer.size);
                }
            }
        }
        // Whoever reads them refuses a skill past its limit, and should not wait for it first.
        if bytes > MAX_BYTES {
            return Ok(());
        }
        let fetch = |(part, path, pointer): (&Arc<Part>, &String, _)| {
            self.large_file(part, path, pointer).map(drop)
        };
        // The first goes alone, so that what fails for all of them fails once.
        let mut pointers = pointers.into_iter();
        pointers.next().map(fetch).transpose()?;
        parallel::map(pointers, fetch).into_iter().collect()
    }

    fn folder_id(&self, folder: &str) -> Result<Option<ObjectId>> {
        let (part, folder) = self.route(folder)?;
        part.tree.folder_id(folder)
    }

    fn node(&self, path: &str) -> Result<Option<Node>> {
        let (part, path) = self.route(path)?;
        part.tree.node(path)
    }

    fn external(&self, files: &[String]) -> Result<External> {
        let mut external = External::default();
        for file in files {
            let (part, path) = self.route(file)?;
            external.submodules.extend(part.way_in.iter().cloned());
            external.lfs.extend(self.pointer(&part, path)?.map(|pointer| pointer.id));
        }
        Ok(external)
    }
}
