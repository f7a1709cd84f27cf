//! How near an installed copy is to one release, by the lines that they share.

use itertools::Itertools;

use crate::model::Result;
use crate::skill::{Files, SKILL_FILE, is_litter};

/// In bytes. The order of lines and their ends do not count, which keeps it linear.
#[derive(Clone, Copy, Debug, Default)]
pub struct Likeness {
    /// What only one side has, over all files.
    pub differing: usize,
    /// What the copy still has of the release's SKILL.md, and what it does not.
    kept: usize,
    lost: usize,
}

impl Likeness {
    pub fn of(release: &Files, copy: &Files) -> Result<Self> {
        let mut likeness = Self::default();
        let added = copy.iter().filter(|file| release.get(file.path.as_str()).is_none());
        likeness.differing = added.map(|file| file.size as usize).sum();
        for file in release.iter().filter(|file| !is_litter(file.path.as_str())) {
            let theirs = file.content.read()?;
            let ours = copy.get(file.path.as_str()).map(|file| file.content.read());
            let ours = ours.transpose()?.unwrap_or_default();
            let mut unmatched = lines(&ours).counts();
            let (mut kept, mut lost) = (0, 0);
            for line in lines(&theirs) {
                match unmatched.get_mut(line).filter(|count| **count > 0) {
                    Some(count) => (*count, kept) = (*count - 1, kept + line.len()),
                    None => lost += line.len(),
                }
            }
            likeness.differing += lost + lines(&ours).map(<[u8]>::len).sum::<usize>() - kept;
            if file.path.as_str() == SKILL_FILE {
                (likeness.kept, likeness.lost) = (kept, lost);
            }
        }
        Ok(likeness)
    }

    /// Whether the copy is an edit of the release, rather than another skill with the same name.
    pub fn is_kin(&self) -> bool {
        self.kept > self.lost
    }
}

/// Without those that any two skills of one name would share.
fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = bytes.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end);
    lines.filter(|line| *line != b"---" && !line.starts_with(b"name:"))
}
