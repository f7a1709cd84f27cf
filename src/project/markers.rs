//! Taking apart a file that git left with conflict markers.

use crate::model::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Both,
    Ours,
    Base,
    Theirs,
}

/// What a side has in place of the markers and the other side's lines.
#[derive(Clone, Copy, PartialEq)]
pub enum Gaps {
    /// Blank lines, so that errors keep their line numbers.
    Blank,
    /// Nothing, so that it is the file as that side would have written it.
    Closed,
}

/// The file called `name` as each side would have it, or `None` if there are no markers.
pub fn sides(name: &str, text: &str, gaps: Gaps) -> Result<Option<(String, String)>> {
    if !text.contains("<<<<<<<") {
        return Ok(None);
    }
    let mut ours = String::new();
    let mut theirs = String::new();
    let mut part = Part::Both;
    let mut opened_at = None;
    for (index, line) in text.split_inclusive('\n').enumerate() {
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
            } else if gaps == Gaps::Blank {
                side.push('\n');
            }
        }
        part = next.unwrap_or(part);
    }
    match opened_at {
        Some(line) if part != Part::Both => {
            Err(Error::new(format!("{name}:{line}: this merge conflict is never closed"))
                .hint(format!("bring the markers back with `git checkout --merge {name}`")))
        }
        _ => Ok(opened_at.map(|_| (ours, theirs))),
    }
}
