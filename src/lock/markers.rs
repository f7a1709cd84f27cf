//! Taking apart a lock that git left with conflict markers.

use crate::model::{Error, Result};
use crate::project::LOCK;

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Both,
    Ours,
    Base,
    Theirs,
}

/// The file as each side would have it, or `None` if there are no markers.
/// Lines of the other side become blank, so that errors keep their line numbers.
pub fn sides(text: &str) -> Result<Option<(String, String)>> {
    if !text.contains("<<<<<<<") {
        return Ok(None);
    }
    let (mut ours, mut theirs) = (String::new(), String::new());
    let (mut part, mut opened_at) = (Part::Both, None);
    for (index, line) in text.lines().enumerate() {
        let next = match (line.get(..7).unwrap_or_default(), part) {
            ("<<<<<<<", Part::Both) => Some(Part::Ours),
            ("|||||||", Part::Ours) => Some(Part::Base),
            ("=======", Part::Ours | Part::Base) => Some(Part::Theirs),
            (">>>>>>>", Part::Theirs) => Some(Part::Both),
            _ => None,
        };
        if next == Some(Part::Ours) {
            opened_at = Some(index + 1);
        }
        for (side, own) in [(&mut ours, Part::Ours), (&mut theirs, Part::Theirs)] {
            if next.is_none() && (part == Part::Both || part == own) {
                *side += line;
            }
            side.push('\n');
        }
        part = next.unwrap_or(part);
    }
    match opened_at {
        Some(line) if part != Part::Both => {
            Err(Error::new(format!("{LOCK}:{line}: this merge conflict is never closed"))
                .hint("bring the markers back with `git checkout --merge skills.lock`"))
        }
        _ => Ok(opened_at.map(|_| (ours, theirs))),
    }
}
