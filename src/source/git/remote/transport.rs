//! The one interface to a server, behind which are skillpm's own requests and the user's git.

use tempfile::TempDir;

use crate::model::{Error, ObjectId};
use crate::source::git::refs::Refs;
use crate::source::retry::Pause;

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
    Passing(Error, Pause),
    /// The server failed. That may pass, but it is also how some servers refuse an object's id.
    Crashed(Error),
    /// The server has gone silent, so nothing more is asked of it.
    Stalled(Error),
    /// Nothing is worth trying.
    Lasting(Error),
}

impl Failure {
    /// The failure that an HTTP status stands for, if `pause` is what the answer calls for.
    pub fn of_status(status: u16, pause: Option<Pause>, error: Error) -> Self {
        match (status, pause) {
            (500, Some(Pause::Brief)) => Self::Crashed(error),
            (_, Some(pause)) => Self::Passing(error, pause),
            (401 | 403, None) => Self::Denied(error),
            (_, None) => Self::Refused(error),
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
            | Self::Passing(error, _)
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
