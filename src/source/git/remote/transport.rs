//! The one interface to a server, behind which are skillpm's own requests and the user's git.

use tempfile::TempDir;

use crate::model::{Error, ObjectId};
use crate::source::git::refs::Refs;

pub trait Transport: Sync {
    /// The default branch, and all branches and tags.
    fn list_refs(&self) -> Result<Refs, Failure>;

    /// Gives a scratch folder whose `objects` holds what the server sent.
    fn fetch(&self, want: &Want) -> Result<TempDir, Failure>;
}

/// What to ask a server for, from the most frugal to the plainest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Want {
    /// Trees with all that they hold, or blobs.
    Objects(Vec<ObjectId>),
    /// Commits with their trees, but no blobs and no parents.
    Outlines(Vec<ObjectId>),
    /// Commits and their ancestors with their trees, but no blobs.
    History(Vec<ObjectId>),
    /// Commits with all their files, but no parents.
    Snapshots(Vec<ObjectId>),
    /// Every branch and tag, whole.
    Everything,
}

/// Why a request failed, which decides what is tried next.
pub enum Failure {
    /// The server does not serve this, though it may serve something plainer.
    Refused(Error),
    /// The server does not serve whoever asked, though it may with other credentials.
    Denied(Error),
    /// The same request may work in a moment.
    Passing(Error),
    /// The server failed. That may pass, but it is also how some servers refuse an object's id.
    Crashed(Error),
    /// The server has gone silent, so nothing more is asked of it.
    Stalled(Error),
    /// Nothing is worth trying.
    Lasting(Error),
}

impl Failure {
    /// The failure that an HTTP status stands for.
    pub fn of_status(status: u16, error: Error) -> Self {
        match status {
            401 | 403 | 429 => Self::Denied(error),
            408 | 502..=504 => Self::Passing(error),
            500 => Self::Crashed(error),
            _ => Self::Refused(error),
        }
    }

    pub fn stalled() -> Self {
        let seconds = crate::sys::env::stall_timeout().as_secs();
        Self::Stalled(
            Error::new(format!("the server stalled: no answer for {seconds} seconds"))
                .hint("try again, or allow more seconds with `SKILLPM_STALL_TIMEOUT`"),
        )
    }

    pub fn into_error(self) -> Error {
        match self {
            Self::Refused(error)
            | Self::Denied(error)
            | Self::Passing(error)
            | Self::Crashed(error)
            | Self::Stalled(error)
            | Self::Lasting(error) => error,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Lasting(error)
    }
}
