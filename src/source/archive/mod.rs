//! A zip or tar.gz as a [`Tree`].
//!
//! Nothing is unpacked under its own name. The files go end to end into one scratch file, so no
//! name or link in an archive can reach the disk, and modes come from the archive alone.

mod formats;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

use tempfile::NamedTempFile;

use super::Cache;
use super::download::{MAX_DOWNLOAD, too_large};
use crate::model::{Error, Result};
use crate::skill::{Content, Node, Tree};
use crate::sys::fs;

pub const MAX_ENTRIES: usize = 200_000;
/// The names are all of an archive that is held in memory.
const MAX_NAMES: usize = 32 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Zip,
    TarGz,
}

impl Format {
    /// By its first bytes, since a URL's ending and a server's word are often wrong.
    pub fn of(start: &[u8]) -> Option<Self> {
        match start {
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Some(Self::Zip),
            [0x1f, 0x8b, ..] => Some(Self::TarGz),
            _ => None,
        }
    }
}

/// Where an archive's content starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Root {
    Top,
    /// In the one folder that npm and cargo wrap a package in.
    Wrapped,
}

#[derive(Clone, Copy)]
struct Stored {
    node: Node,
    offset: u64,
    length: u64,
}

const FOLDER: Stored = Stored { node: Node::Folder, offset: 0, length: 0 };

pub struct Archive {
    root: Root,
    store: NamedTempFile,
    size: u64,
    /// By folder, then by name.
    folders: BTreeMap<String, BTreeMap<String, Stored>>,
    /// The paths of a zip that are not UTF-8.
    garbled: BTreeSet<String>,
    entries: usize,
    name_bytes: usize,
}

impl Archive {
    pub fn open(cache: &Cache, file: &Path, format: Format, root: Root) -> Result<Self> {
        let mut archive = Self::empty(cache, root)?;
        let file = io::BufReader::new(fs::open(file)?);
        match format {
            Format::Zip => formats::read_zip(file, &mut archive)?,
            Format::TarGz => formats::read_tar_gz(file, &mut archive)?,
        }
        Ok(archive)
    }

    pub fn empty(cache: &Cache, root: Root) -> Result<Self> {
        let (store, (folders, garbled)) = (cache.scratch_file()?, Default::default());
        Ok(Self { root, store, size: 0, folders, garbled, entries: 0, name_bytes: 0 })
    }

    /// Stores one entry, and gives its length.
    pub fn add(&mut self, name: &str, node: Node, content: &mut dyn Read) -> Result<u64> {
        let parts = self.parts(name)?;
        let offset = self.size;
        let mut buffer = [0; 32 << 10];
        while let count @ 1.. = content.read(&mut buffer).map_err(damaged)? {
            self.size += count as u64;
            if self.size > MAX_DOWNLOAD {
                return Err(too_large().context("unpacked"));
            }
            self.store.write_all(&buffer[..count])?;
        }
        let length = self.size - offset;
        self.insert(&parts, Stored { node, offset, length })?;
        Ok(length)
    }

    /// Stores a hard link: a second name for an entry that came earlier.
    fn add_alias(&mut self, name: &str, target: &str) -> Result<()> {
        let stored = self.get(&self.parts(target)?.join("/"));
        let stored = stored.ok_or_else(|| damaged(format!("`{name}` is a link to nothing")))?;
        self.insert(&self.parts(name)?, stored)
    }

    fn parts<'n>(&self, name: &'n str) -> Result<Vec<&'n str>> {
        let has_drive = name.as_bytes().get(1) == Some(&b':');
        let climbs = name.split(['/', '\\']).any(|part| part == "..");
        if name.starts_with(['/', '\\']) || has_drive || climbs {
            return Err(Error::new(format!("the path `{name}` does not stay inside its folder")));
        }
        let parts = name.split('/').filter(|part| !matches!(*part, "" | "."));
        Ok(parts.skip(usize::from(self.root == Root::Wrapped)).collect())
    }

    fn insert(&mut self, parts: &[&str], stored: Stored) -> Result<()> {
        self.entries += 1;
        let mut folder = String::new();
        for (at, name) in parts.iter().enumerate() {
            let new = if at + 1 == parts.len() { stored } else { FOLDER };
            let old = self.folders.entry(folder.clone()).or_default().insert((*name).into(), new);
            folder.extend([if at == 0 { "" } else { "/" }, name]);
            match old {
                None => self.name_bytes += folder.len() + size_of::<(String, Stored)>(),
                Some(old) if (old.node == Node::Folder) != (new.node == Node::Folder) => {
                    let message = format!("`{folder}` is both a folder and a file or link");
                    return Err(Error::new(message));
                }
                // As when tar unpacks, the later of two entries stands.
                Some(_) => {}
            }
            if self.name_bytes > MAX_NAMES {
                return Err(too_many());
            }
        }
        if self.entries > MAX_ENTRIES { Err(too_many()) } else { Ok(()) }
    }

    fn get(&self, path: &str) -> Option<Stored> {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        self.folders.get(folder)?.get(name).copied()
    }
}

impl Tree for Archive {
    fn list(&self, folder: &str) -> Result<Vec<(String, Node)>> {
        let entries = self.folders.get(folder).into_iter().flatten();
        Ok(entries.map(|(name, stored)| (name.clone(), stored.node)).collect())
    }

    fn node(&self, path: &str) -> Result<Option<Node>> {
        Ok(self.get(path).or(path.is_empty().then_some(FOLDER)).map(|stored| stored.node))
    }

    fn is_garbled(&self, path: &str) -> bool {
        self.garbled.contains(path) || path.contains(char::REPLACEMENT_CHARACTER)
    }

    fn content(&self, path: &str) -> Result<Content> {
        let Stored { offset, length, .. } =
            self.get(path).ok_or_else(|| Error::new(format!("there is no `{path}`")))?;
        Ok(Content::Slice { file: Arc::from(self.store.path()), offset, length })
    }
}

fn damaged(why: impl std::fmt::Display) -> Error {
    Error::new(format!("the archive is truncated or damaged: {why}"))
}

pub fn too_many() -> Error {
    Error::new("it is over the limit of 200,000 entries, or 32 MiB of names, for a download")
}
