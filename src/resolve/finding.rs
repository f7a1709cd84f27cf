//! What resolving can notice about a skill, beyond that its files have changed.

use std::fmt;

use crate::lock::Locked;
use crate::model::{Error, Location, RefName, RelPath, Subdir, list};

#[derive(Clone, Debug)]
pub enum Finding {
    /// Its source could not be asked, so its pin was kept.
    Unreachable(Error),
    /// Its source no longer has it, so its pin was kept.
    Gone(Error),
    /// It is gone, and another skill looks like its successor.
    Renamed {
        to: String,
    },
    Moved {
        from: Subdir,
        to: Subdir,
    },
    /// Its marketplace now points to another source for its files.
    Relocated(Location),
    TagMoved(RefName),
    /// The tag that it is locked at is no longer there.
    Withdrawn(RefName),
    /// A newer version cannot be had beside the other skills, or from the sources the project names.
    OutOfReach {
        version: String,
        why: String,
    },
    /// Its new commit does not descend from the locked one.
    Rewritten,
    /// Its patch does not merge with the new version, so its pin was kept.
    PatchConflict {
        paths: Vec<RelPath>,
        /// The new version, unpatched.
        with: Box<Locked>,
    },
    PatchAbsorbed,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreachable(_) => f.write_str("could not check"),
            Self::Gone(why) => write!(f, "gone upstream: {}", why.notice().message),
            Self::Renamed { to } => write!(f, "renamed upstream to `{to}`"),
            Self::Moved { from, to } => write!(f, "moved upstream from `{from}` to `{to}`"),
            Self::Relocated(to) => write!(f, "its files now come from {to}"),
            Self::TagMoved(tag) => write!(f, "the tag `{tag}` was moved"),
            Self::Withdrawn(tag) => {
                write!(f, "its release was withdrawn: the tag `{tag}` was deleted")
            }
            Self::OutOfReach { version, why } => write!(f, "cannot move to {version}, since {why}"),
            Self::Rewritten => f.write_str("its history was rewritten"),
            Self::PatchConflict { paths, .. } => {
                write!(f, "its patch conflicts in {}", list(paths))
            }
            Self::PatchAbsorbed => f.write_str("upstream has absorbed its patch"),
        }
    }
}
