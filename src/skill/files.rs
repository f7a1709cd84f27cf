//! A skill's list of files, which feeds hashing, installing and checking alike.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::scan::Scan;
use super::{Document, SKILL_FILE};
use crate::model::{Digest, Error, RelPath, Result, Subdir};
use crate::sys::fs::{self, Mode};

pub const MAX_FILES: usize = 10_000;
pub const MAX_BYTES: u64 = 256 << 20;
pub const MAX_DEPTH: usize = 32;

/// Whether a path is, or lies in, something that running a skill leaves behind, or is a `.env`.
pub fn is_litter(path: &str) -> bool {
    const NAMES: [&str; 4] = ["__pycache__", ".DS_Store", "Thumbs.db", ".env"];
    path.ends_with(".pyc") || has_part(path, &NAMES) || is_in_packages(path)
}

/// Whether a path is, or lies in, the kind of litter that may also hold someone's work.
pub fn is_in_packages(path: &str) -> bool {
    has_part(path, &["node_modules", ".venv"])
}

fn has_part(path: &str, names: &[&str]) -> bool {
    path.split('/').any(|part| names.contains(&part))
}

/// Where a file's bytes are. They are streamed when needed, so memory does not grow with them.
#[derive(Clone, Debug)]
pub enum Content {
    Memory(Arc<[u8]>),
    Disk(PathBuf),
    /// Part of a file that holds many.
    Slice {
        file: Arc<Path>,
        offset: u64,
        length: u64,
    },
}

impl Content {
    pub fn open(&self) -> io::Result<Box<dyn Read + '_>> {
        Ok(match self {
            Self::Memory(bytes) => Box::new(&bytes[..]),
            Self::Disk(path) => Box::new(fs::open(path)?),
            Self::Slice { file, offset, length } => {
                let mut file = fs::open(file)?;
                file.seek(SeekFrom::Start(*offset))?;
                Box::new(file.take(*length))
            }
        })
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open()?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(Error::new("a file is over the limit of 256 MiB"));
        }
        Ok(bytes)
    }
}

impl From<Vec<u8>> for Content {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Memory(bytes.into())
    }
}

#[derive(Clone, Debug)]
pub struct File {
    pub path: RelPath,
    pub executable: bool,
    pub content: Content,
    pub size: u64,
    pub digest: Digest,
    /// The digest with CRLF read as LF, unless the file is binary.
    pub text_digest: Digest,
    pub has_shebang: bool,
}

impl File {
    /// Reads the content once, to hash it.
    pub fn new(path: RelPath, executable: bool, content: Content) -> Result<Self> {
        let scan = Scan::of(content.open()?, &mut io::sink())?;
        let (size, has_shebang) = (scan.size, scan.has_shebang);
        let (digest, text_digest) = scan.finish();
        Ok(Self { path, executable, content, size, digest, text_digest, has_shebang })
    }

    /// A plain file that holds `text`.
    pub fn text(path: &str, text: String) -> Result<Self> {
        Self::new(path.parse()?, false, text.into_bytes().into())
    }

    /// This file with other bytes in it.
    pub fn holding(&self, bytes: impl Into<Vec<u8>>) -> Result<Self> {
        Self::new(self.path.clone(), self.executable, bytes.into().into())
    }

    fn write_to(&self, path: &Path) -> Result<()> {
        let mode = if self.executable { Mode::Executable } else { Mode::Plain };
        let mut copy = fs::create(path, mode)?;
        if let Content::Memory(bytes) = &self.content {
            return Ok(copy.write_all(bytes)?);
        }
        // What lands is hashed again, since its source is a file that anyone could have changed.
        let scan = Scan::of(self.content.open()?, &mut copy)?;
        if scan.finish().0 != self.digest {
            let message = format!("`{}` changed while it was being copied", self.path);
            return Err(Error::new(message).hint("run the command again"));
        }
        Ok(())
    }
}

/// The hash of a folder: one `sha256sum` line for each file, sorted by path.
fn hash_lines<'a>(files: impl Iterator<Item = (&'a RelPath, &'a Digest)>) -> Digest {
    Digest::of_all(files.map(|(path, digest)| [&digest.hex(), "  ", path.as_str(), "\n"].concat()))
}

/// What an installed copy is compared by: each file's text digest, litter aside. Cloning is cheap.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Listing(pub Arc<BTreeMap<RelPath, Digest>>);

impl Listing {
    pub fn hash(&self) -> Digest {
        hash_lines(self.0.iter())
    }

    /// Whether `whole` has every one of these files, unchanged.
    pub fn is_part_of(&self, whole: &Self) -> bool {
        self.0.iter().all(|(path, digest)| whole.0.get(path) == Some(digest))
    }
}

/// Files sorted by path, with their listing once it has been asked for. Cloning is cheap.
#[derive(Clone, Debug, Default)]
pub struct Files(Arc<Vec<File>>, Arc<OnceLock<Listing>>);

impl Files {
    /// Refuses a list that is past a limit, or that some file system could not hold.
    pub fn new(files: Vec<File>) -> Result<Self> {
        check_limits(files.len(), files.iter().map(|file| file.size).sum())?;
        let paths = || files.iter().map(|file| file.path.as_str());
        if paths().any(|path| path.matches('/').count() >= MAX_DEPTH) {
            return Err(too_deep());
        }
        if let Some((a, b)) = clash(paths(), str::to_lowercase) {
            return Err(Error::new(format!("the paths `{a}` and `{b}` collide by case")));
        }
        Ok(Self::found(files))
    }

    /// Files that are already on a disk, whatever they are.
    pub(super) fn found(mut files: Vec<File>) -> Self {
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Self(Arc::new(files), Arc::default())
    }

    pub fn iter(&self) -> std::slice::Iter<'_, File> {
        self.0.iter()
    }

    pub fn get(&self, path: &str) -> Option<&File> {
        self.0.binary_search_by(|file| file.path.as_str().cmp(path)).ok().map(|at| &self.0[at])
    }

    /// The file at `path`, or those below it.
    pub fn within(&self, path: &Subdir) -> impl Iterator<Item = &File> + use<'_> {
        let folder = path.join("");
        let below = &self.0[self.0.partition_point(|file| file.path.as_str() < folder.as_str())..];
        let below = below.iter().take_while(move |file| file.path.as_str().starts_with(&folder));
        self.get(path.as_path()).into_iter().chain(below)
    }

    /// These files, with just those executable that `is_executable` says.
    pub fn with_executables(&self, is_executable: impl Fn(&RelPath) -> bool) -> Self {
        Self::found(
            self.iter()
                .map(|it| File { executable: is_executable(&it.path), ..it.clone() })
                .collect(),
        )
    }

    /// The hash of the exact bytes.
    pub fn hash(&self) -> Digest {
        hash_lines(self.iter().map(|file| (&file.path, &file.digest)))
    }

    pub fn listing(&self) -> Listing {
        let kept = self.iter().filter(|file| !is_litter(file.path.as_str()));
        let digests = kept.map(|file| (file.path.clone(), file.text_digest));
        self.1.get_or_init(|| Listing(Arc::new(digests.collect()))).clone()
    }

    /// The files under `folder`, which ends in a slash, with their paths from there.
    pub fn inside(&self, folder: &str) -> Result<Self> {
        let mut files = Vec::new();
        for file in self.within(&folder.parse()?) {
            files.push(File { path: file.path.as_str()[folder.len()..].parse()?, ..file.clone() });
        }
        Ok(Self::found(files))
    }

    pub fn executables(&self) -> BTreeSet<RelPath> {
        self.iter().filter(|file| file.executable).map(|file| file.path.clone()).collect()
    }

    /// The files for which `keeps` is true.
    pub fn only(&self, keeps: impl Fn(&File) -> bool) -> Self {
        Self::found(self.iter().filter(|file| keeps(file)).cloned().collect())
    }

    /// The file of a rule, an agent or a command.
    pub fn only_file(&self) -> Result<&File> {
        self.iter().exactly_one().map_err(|_| Error::new("it must be exactly one file"))
    }

    pub fn document(&self) -> Result<Document> {
        let file = self.get(SKILL_FILE).ok_or_else(|| Error::new("it has no SKILL.md"))?;
        Document::parse(&file.content.read()?)
    }

    /// These files with the skill's `name:` line changed.
    pub fn renamed(&self, name: &str) -> Result<Self> {
        if let Some(file) = self.get(SKILL_FILE)
            && let Some(bytes) = super::rename(&file.content.read()?, name)
        {
            return Ok(self.with(file.holding(bytes)?));
        }
        Ok(self.clone())
    }

    /// These files, with `file` in place of the one at its path.
    pub fn with(&self, file: File) -> Self {
        let others = self.iter().filter(|other| other.path != file.path);
        Self::found(others.chain([&file]).cloned().collect())
    }

    /// Writes the files into a folder that holds none of them.
    pub fn write_to(&self, dir: &Path) -> Result<()> {
        let paths = Vec::from_iter(self.iter().map(|file| file.path.under(dir)));
        paths.iter().filter_map(|path| path.parent()).dedup().try_for_each(fs::create_dirs)?;
        self.0.par_iter().zip(&paths).try_for_each(|(file, path)| file.write_to(path))
    }
}

/// Two of the paths, or of the folders above them, that `fold` spells alike.
pub(super) fn clash<'a>(
    paths: impl Iterator<Item = &'a str>,
    fold: fn(&str) -> String,
) -> Option<(&'a str, &'a str)> {
    let mut seen = HashMap::new();
    for path in paths {
        let folders = path.match_indices('/').map(|(at, _)| &path[..at]);
        for (this, is_folder) in folders.map(|folder| (folder, true)).chain([(path, false)]) {
            if let Some((other, was_folder)) = seen.insert(fold(this), (this, is_folder))
                && !(other == this && is_folder && was_folder)
            {
                return Some((other, this));
            }
        }
    }
    None
}

pub fn check_limits(files: usize, bytes: u64) -> Result<()> {
    if files > MAX_FILES {
        return Err(Error::new("it is over the limit of 10,000 files for a skill"));
    }
    if bytes > MAX_BYTES {
        return Err(Error::new("it is over the limit of 256 MiB for a skill"));
    }
    Ok(())
}

pub(super) fn too_deep() -> Error {
    Error::new("it is over the limit of 32 levels of folders for a skill")
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn files(list: &[(&str, &[u8])]) -> Result<Files> {
        let file =
            |(path, bytes): &(&str, &[u8])| File::new(path.parse()?, false, bytes.to_vec().into());
        Files::new(list.iter().map(file).collect::<Result<_>>()?)
    }

    /// These values came from `sha256sum`. They may never change: released locks hold such hashes.
    #[test]
    fn the_hash_scheme_is_frozen() {
        let list: [(&str, &[u8]); 4] =
            [("a/b", b"\0\r\n"), ("a.txt", b"x\r\n"), ("SKILL.md", b"hi\n"), ("é", b"")];
        let files = files(&list).unwrap();
        assert_eq!(
            files.hash().hex(),
            "7c3d9c8533e7298e047a09ad0247b37473320c0f73bfbaa41e85f623bafdbb7b"
        );
        assert_eq!(
            files.listing().hash().hex(),
            "406201023ef7bd47fbc14af3297e54ce28078dca9893981db7e55794c94011ad"
        );
    }

    #[test]
    fn line_ends_fold_across_reads() {
        for padding in (64 << 10) - 3..(64 << 10) + 1 {
            for (tail, folded) in [("\r\nb\r", "\nb\r"), ("\r\r\n", "\r\n"), ("\rb", "\rb")] {
                let text = |tail| ("a".repeat(padding) + tail).into_bytes();
                let file = File::new("f".parse().unwrap(), false, text(tail).into()).unwrap();
                assert_eq!(file.text_digest, Digest::of(text(folded)), "{padding} {tail:?}");
            }
        }
    }

    #[test]
    fn paths_that_one_file_system_would_merge_are_refused() {
        for (a, b) in [("a", "A"), ("d/x", "D/y"), ("a", "a/b"), ("a", "a"), ("É", "é")] {
            assert!(files(&[(a, b""), (b, b"")]).is_err(), "{a} {b}");
        }
        assert!(files(&[("d/x", b""), ("d/y", b"")]).is_ok());
    }
}
