//! What `stat` says of a path, which is enough to tell later that it has not changed.

use std::fs::Metadata;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// Any program can set a modification time back, so a stamp is no proof without a change time.
pub const IS_PROOF: bool = cfg!(unix);

/// How much of a path was looked at.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Depth {
    /// Whether it is a file, a folder or nothing, and if it is a link, where that leads.
    Kind,
    /// Also a file's bytes and mode, or the names in a folder.
    Content,
}

pub struct Stamp {
    /// Of what a link leads to, if the path is one.
    stat: Stat,
    link: Option<Box<Stat>>,
}

#[derive(Default)]
struct Stat {
    /// The system's number for why there is nothing to describe, or zero.
    error: u64,
    device: u64,
    inode: u64,
    mode: u64,
    size: u64,
    /// Both times are in nanoseconds since 1970.
    modified: u64,
    changed: u64,
}

impl Stamp {
    pub fn of(path: &Path) -> Self {
        match path.symlink_metadata() {
            Ok(link) if link.is_symlink() => {
                Self { stat: Stat::of(path.metadata()), link: Some(Box::new(Stat::of(Ok(link)))) }
            }
            own => Self { stat: Stat::of(own), link: None },
        }
    }

    pub fn is_absent(&self) -> bool {
        self.stat.error != 0
    }

    pub fn is_link(&self) -> bool {
        self.link.is_some()
    }

    /// Whether it changed so shortly before `instant` that a later change could get the same times.
    pub fn is_young(&self, depth: Depth, instant: SystemTime) -> bool {
        depth == Depth::Content && self.stat.is_young(instant)
            || self.link.as_ref().is_some_and(|link| link.is_young(instant))
    }

    /// Appends bytes that are the same for as long as what `depth` covers is.
    pub fn write(&self, depth: Depth, bytes: &mut Vec<u8>) {
        bytes.push(self.is_link().into());
        if let Some(link) = &self.link {
            link.write(Depth::Content, bytes);
        }
        self.stat.write(depth, bytes);
    }
}

impl Stat {
    #[cfg(unix)]
    fn of(metadata: io::Result<Metadata>) -> Self {
        use std::os::unix::fs::MetadataExt;
        let time = |seconds: i64, nanoseconds: i64| {
            seconds.saturating_mul(1_000_000_000).saturating_add(nanoseconds).max(0) as u64
        };
        match metadata {
            Ok(it) => Self {
                error: 0,
                device: it.dev(),
                inode: it.ino(),
                mode: it.mode().into(),
                size: it.size(),
                modified: time(it.mtime(), it.mtime_nsec()),
                changed: time(it.ctime(), it.ctime_nsec()),
            },
            Err(why) => Self { error: why.raw_os_error().unwrap_or(-1) as u64, ..Self::default() },
        }
    }

    #[cfg(not(unix))]
    fn of(_: io::Result<Metadata>) -> Self {
        Self::default()
    }

    fn is_young(&self, instant: SystemTime) -> bool {
        let time = Duration::from_nanos(self.modified.max(self.changed));
        // FAT counts in two seconds. A file system with fractions lags by a tick of at most 10 ms.
        let tick = Duration::from_millis(if time.subsec_nanos() == 0 { 2020 } else { 20 });
        UNIX_EPOCH + time + tick > instant
    }

    fn write(&self, depth: Depth, bytes: &mut Vec<u8>) {
        let mut numbers = &[
            self.error,
            self.device,
            self.mode,
            self.inode,
            self.size,
            self.modified,
            self.changed,
        ][..];
        if depth == Depth::Kind {
            numbers = &numbers[..3];
        }
        bytes.extend(numbers.iter().flat_map(|number| number.to_le_bytes()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_young_for_as_long_as_its_file_systems_clock_may_stand_still() {
        let is_young = |changed_ms: u64, now_ms| {
            let stat = Stat { changed: changed_ms * 1_000_000, ..Stat::default() };
            stat.is_young(UNIX_EPOCH + Duration::from_millis(now_ms))
        };
        assert!(is_young(5_001, 5_001) && is_young(5_001, 5_011) && is_young(5_001, 4_000));
        assert!(!is_young(5_001, 5_030));
        assert!(is_young(6_000, 7_999));
        assert!(!is_young(6_000, 8_030));
    }
}
