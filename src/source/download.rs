//! A fetched file, which is kept on disk whatever its size.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::cache::{Cache, PACKAGES};
use crate::model::{Digest, Error, Hasher, Result};
use crate::sys::fs;

/// The most that a download may hold, as it is sent and when it is unpacked.
pub const MAX_DOWNLOAD: u64 = 512 << 20;

pub fn too_large() -> Error {
    Error::new("it is over the limit of 512 MiB for a download")
}

/// Gone when dropped, unless it is [kept](Self::keep).
pub struct Download {
    path: TempPath,
    pub digest: Digest,
}

impl Download {
    /// The inner error is the reader's own, after which another try may work.
    pub fn receive(cache: &Cache, from: &mut dyn Read) -> Result<io::Result<Self>> {
        let mut file = cache.scratch_file()?;
        let digest = copy(from, &mut file)?;
        Ok(digest.map(|digest| Self { path: file.into_temp_path(), digest }))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Moves it into the cache, where [`kept`] finds it.
    pub fn keep(mut self, cache: &Cache) -> Result<PathBuf> {
        let kept = cache.bucket(PACKAGES).join(self.digest.hex());
        fs::create_dirs(&cache.bucket(PACKAGES))?;
        fs::rename(&self.path, &kept)?;
        self.path.disable_cleanup(true);
        Ok(kept)
    }
}

/// The package with this digest, if the cache has it whole.
pub fn kept(cache: &Cache, digest: Digest) -> Option<PathBuf> {
    let path = cache.bucket(PACKAGES).join(digest.hex());
    (digest_of(&path).ok()? == digest).then_some(path)
}

pub fn digest_of(path: &Path) -> Result<Digest> {
    Ok(copy(&mut fs::open(path)?, &mut io::sink())??)
}

fn copy(from: &mut dyn Read, to: &mut dyn Write) -> Result<io::Result<Digest>> {
    let (mut hasher, mut size, mut buffer) = (Hasher::default(), 0, vec![0; 64 << 10]);
    loop {
        let chunk = match from.read(&mut buffer) {
            Ok(0) => return Ok(Ok(hasher.finish())),
            Ok(count) => &buffer[..count],
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Ok(Err(error)),
        };
        size += chunk.len() as u64;
        if size > MAX_DOWNLOAD {
            return Err(too_large());
        }
        hasher.update(chunk);
        to.write_all(chunk)?;
    }
}
