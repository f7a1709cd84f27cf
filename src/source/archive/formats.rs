//! Reading the two formats to their ends, so that every checksum is checked.

use std::cell::Cell;
use std::io::{self, BufRead, Read, Seek, SeekFrom};

use flate2::bufread::GzDecoder;
use tar::EntryType;

use super::{Archive, MAX_ENTRIES, MAX_NAMES, damaged, too_many};
use crate::model::{Error, Result};
use crate::skill::Node;
use crate::source::download::{MAX_DOWNLOAD, too_large};

fn file_with(mode: u32) -> Node {
    Node::File { executable: mode & 0o100 != 0 }
}

pub fn read_zip(file: impl Read + Seek, archive: &mut Archive) -> Result<()> {
    let allowance = Cell::new(2 * MAX_NAMES as u64);
    let zip = zip::ZipArchive::new(Metered { inner: file, allowance: &allowance });
    let mut zip =
        zip.map_err(|why| if allowance.get() == 0 { too_many() } else { damaged(why) })?;
    allowance.set(u64::MAX);
    if zip.len() > MAX_ENTRIES {
        return Err(too_many());
    } else if zip.decompressed_size().is_some_and(|size| size > MAX_DOWNLOAD.into()) {
        return Err(too_large().context("unpacked"));
    } else if zip.has_duplicate_names() {
        return Err(Error::new("the archive has two entries of one name"));
    }
    for index in 0..zip.len() {
        let unreadable = |why| Error::new(format!("the archive cannot be read: {why}"));
        let mut entry = zip.by_index(index).map_err(unreadable)?;
        // Windows PowerShell writes backslashes, and the Finder a folder of its own.
        let name = entry.name().map_err(damaged)?.replace('\\', "/");
        let node = match entry.unix_mode().unwrap_or_default() {
            _ if name.starts_with("__MACOSX/") && !name.contains("..") => continue,
            _ if name.ends_with('/') => Node::Folder,
            _ if entry.is_symlink() => Node::Link,
            mode => file_with(mode),
        };
        // The library reads such a name in the code page of DOS, which is a guess.
        if str::from_utf8(entry.name_raw()).is_err() {
            archive.garbled.insert(archive.parts(&name)?.join("/"));
        }
        archive.add(&name, node, &mut entry)?;
    }
    Ok(())
}

pub fn read_tar_gz(file: impl BufRead, archive: &mut Archive) -> Result<()> {
    const MAX_HEADERS: u64 = 1 << 20;
    let allowance = Cell::new(MAX_HEADERS);
    let inner = Members { member: Some(GzDecoder::new(file)), size: 0 };
    let mut tar = tar::Archive::new(Metered { inner, allowance: &allowance });
    for entry in tar.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        // A name that is not UTF-8 spoils only the skill that holds it.
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let target = entry.link_name_bytes().unwrap_or_default();
        let target = String::from_utf8_lossy(&target).into_owned();
        let node = match entry.header().entry_type() {
            EntryType::XGlobalHeader => continue,
            EntryType::Link => {
                archive.add_alias(&name, &target)?;
                allowance.set(MAX_HEADERS);
                continue;
            }
            EntryType::Symlink => Node::Link,
            kind if kind.is_dir() || name.ends_with('/') => Node::Folder,
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                file_with(entry.header().mode().unwrap_or_default())
            }
            _ => Node::Other,
        };
        if entry.size() > MAX_DOWNLOAD {
            return Err(too_large().context("unpacked"));
        }
        allowance.set(u64::MAX);
        if node == Node::Link {
            archive.add(&name, node, &mut target.as_bytes())?;
        } else if archive.add(&name, node, &mut entry)? != entry.size() {
            return Err(damaged(format!("`{name}` is cut short")));
        }
        allowance.set(MAX_HEADERS);
    }
    allowance.set(u64::MAX);
    io::copy(&mut tar.into_inner(), &mut io::sink()).map_err(damaged)?;
    Ok(())
}

/// Both libraries read names into memory, however many or long. This is what stops them.
struct Metered<'a, R> {
    inner: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.allowance.get() == 0 {
            return Err(io::Error::other("a header is far too long"));
        }
        let count = self.inner.read(buffer)?;
        self.allowance.set(self.allowance.get().saturating_sub(count as u64));
        Ok(count)
    }
}

impl<R: Seek> Seek for Metered<'_, R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.inner.seek(to)
    }
}

/// Every member of a gzip file. `MultiGzDecoder` would refuse the zeros that BSD tar pads one with.
struct Members<R> {
    member: Option<GzDecoder<R>>,
    size: u64,
}

impl<R: BufRead> Read for Members<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !buffer.is_empty()
            && let Some(member) = &mut self.member
        {
            let count = member.read(buffer)?;
            self.size += count as u64;
            // Headers and padding count here, so this is wider than the limit on the files.
            if self.size > 2 * MAX_DOWNLOAD {
                return Err(io::Error::other(too_large().context("unpacked")));
            } else if count > 0 {
                return Ok(count);
            }
            let has_more = member.get_mut().fill_buf()?.first() == Some(&0x1f);
            if let Some(ended) = self.member.take()
                && has_more
            {
                self.member = Some(GzDecoder::new(ended.into_inner()));
            }
        }
        Ok(0)
    }
}
