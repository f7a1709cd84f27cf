//! Telling a copy that a power cut tore from one that someone edited.
//!
//! Copies are not flushed, since they can be fetched again. So the record can reach the disk while a
//! file is still empty, ends at a block, or has zeros in place of its last blocks.

use super::copies::InstalledCopy;
use super::observe::Found;
use crate::skill::{File, Files};

/// Every disk's block is a multiple of this.
const BLOCK: usize = 512;

/// Whether skillpm installed the copy, and each file that has changed since is torn.
pub fn is_torn(copy: &InstalledCopy, wanted: &Files) -> bool {
    let Found::Folder(on_disk, listing) = &copy.found else { return false };
    copy.recorded.iter().any(|state| {
        listing.0.iter().all(|(path, digest)| match state.files.0.get(path) {
            None => false,
            Some(recorded) if recorded == digest => true,
            Some(_) => {
                let file = on_disk.files.get(path.as_str());
                file.is_some_and(|file| is_what_is_left(file, wanted.get(path.as_str())))
            }
        })
    })
}

fn is_what_is_left(file: &File, whole: Option<&File>) -> bool {
    let Ok(bytes) = file.content.read() else { return false };
    let whole = whole.and_then(|whole| whole.content.read().ok()).unwrap_or_default();
    let intact = bytes.iter().zip(&whole).take_while(|(a, b)| a == b).count();
    bytes[intact - intact % BLOCK..].iter().all(|byte| *byte == 0)
}
