//! A skill in the cache: its files end to end, then a digest of their list, the list as JSON, and its
//! length.
//!
//! One file to a skill is published by one rename, and cannot be half there. Whatever is read of
//! it is hashed, so damage is a miss and never a wrong install.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use itertools::Itertools;
use serde_json::json;

use super::cache::{Cache, SKILLS};
use crate::model::{Digest, Error, LeftOut, Location, Pin, RawPin, RelPath, Result};
use crate::skill::{Content, File, Files, Outline, Tree};
use crate::sys::{fs, parallel};

/// Fewer files than this are hashed sooner than a thread is started.
const BATCH: usize = 200;

/// How many more bytes this process may keep in memory, from where they need no second hashing.
static ROOM: AtomicU64 = AtomicU64::new(16 << 20);

/// Each file's path, size and whether it is executable.
type Index = Vec<(RelPath, u64, bool)>;

/// `hash` does not cover modes, so what else pins the entry is part of its key. Files from git are
/// stored only once their pin is proven, so a key that holds the whole pin remembers the proof.
fn path_of(cache: &Cache, pin: &RawPin, hash: Digest) -> PathBuf {
    let RawPin { location, subdir, release, tree, .. } = pin;
    let origin = match location {
        Location::Git(url) => json!([url.identity(), release.commit, subdir, tree]).to_string(),
        _ => release.digest.map(|digest| digest.hex()).unwrap_or_default(),
    };
    cache.bucket(SKILLS).join(Digest::of(format!("{hash} {origin}")).hex())
}

/// The files of a locked skill, if the cache has them whole.
pub fn load(cache: &Cache, pin: &Pin) -> Option<Files> {
    load_unchecked(cache, pin, &LeftOut::default()).filter(|files| Some(files.hash()) == pin.hash())
}

/// Some of a pin's files. Its hash is that of them all, so the caller must have another to check.
pub fn load_unchecked(cache: &Cache, pin: &Pin, left_out: &LeftOut) -> Option<Files> {
    read(&path_of(cache, &pin.clone().into(), pin.hash()?).into(), left_out).ok()
}

fn read(path: &Arc<Path>, left_out: &LeftOut) -> Result<Files> {
    let mut bundle = fs::open(path)?;
    let mut length = [0; 4];
    bundle.seek(SeekFrom::End(-4))?;
    bundle.read_exact(&mut length)?;
    let length = u32::from_le_bytes(length);
    let mut digest = [0; 32];
    bundle.seek(SeekFrom::End(-4 - i64::from(length) - 32))?;
    bundle.read_exact(&mut digest)?;
    let index = io::read_to_string(bundle.take(length.into()))?;
    // No hash of the files covers their modes.
    if Digest::of(&index).bytes() != digest {
        return Err(Error::new("its list of files is damaged"));
    }
    let index: Index = serde_json::from_str(&index).map_err(io::Error::from)?;

    let mut end = 0u64;
    let placed = index.into_iter().map(|file| {
        let offset = end;
        end = end.saturating_add(file.1);
        (offset, file)
    });
    let batches = placed.filter(|(_, (name, ..))| !left_out.has(name.as_str())).chunks(BATCH);
    let hashed = parallel::map_on_cores(4, batches.into_iter().map(Vec::from_iter), |batch| {
        let mut bundle = fs::open(path)?;
        let file = |(offset, (name, length, executable))| {
            let mut content = Content::Slice { file: Arc::clone(path), offset, length };
            if ROOM.try_update(Relaxed, Relaxed, |room| room.checked_sub(length)).is_ok() {
                let mut bytes: Arc<[u8]> = std::iter::repeat_n(0, length as usize).collect();
                bundle.seek(SeekFrom::Start(offset))?;
                bundle.read_exact(Arc::make_mut(&mut bytes))?;
                content = Content::Memory(bytes);
            }
            File::new(name, executable, content)
        };
        batch.into_iter().map(file).collect::<Result<Vec<_>>>()
    });
    Files::new(hashed.into_iter().flatten_ok().collect::<Result<_>>()?)
}

/// Reads a skill out of its source into the cache, under the hash that it turns out to have.
pub fn store(cache: &Cache, pin: &RawPin, tree: &dyn Tree, outline: &Outline) -> Result<Files> {
    let mut bundle = io::BufWriter::with_capacity(64 << 10, cache.scratch_file()?);
    let (mut index, mut offset) = (Index::new(), 0);
    let unnamed: Arc<Path> = Path::new("").into();
    let files = outline.read(tree, |file| {
        io::copy(&mut file.content.open()?, &mut bundle)?;
        index.push((file.path.clone(), file.size, file.executable));
        let content = Content::Slice { file: Arc::clone(&unnamed), offset, length: file.size };
        offset += file.size;
        Ok(File { content, ..file })
    })?;
    let index = serde_json::to_vec(&index).map_err(io::Error::from)?;
    bundle.write_all(Digest::of(&index).bytes())?;
    bundle.write_all(&index)?;
    bundle.write_all(&(index.len() as u32).to_le_bytes())?;

    let path: Arc<Path> = path_of(cache, pin, files.hash()).into();
    fs::create_dirs(&cache.bucket(SKILLS))?;
    fs::publish(bundle.into_inner().map_err(io::Error::from)?, &path)?;
    let named = files.iter().cloned().map(|mut named| {
        if let Content::Slice { file, .. } = &mut named.content {
            *file = Arc::clone(&path);
        }
        named
    });
    Files::new(named.collect())
}
