//! Why a skill got no new pin. Most callers have something better to do about it than to fail.

use std::fmt;

use crate::model::{Error, ErrorKind};

pub type Result<T, E = Unresolved> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub enum Unresolved {
    /// The lock would have to change, for these reasons, and the command may not change it.
    Stale(Vec<String>),
    /// The source answered, and has no such skill, ref or version.
    Missing(Error),
    /// The new version may not be taken: the patch conflicts with it, or it is too young.
    Refused(Error),
    /// The source could not be asked, or what it gave could not be used.
    Failed(Error),
}

impl Unresolved {
    /// Puts what was being done in front of the message.
    pub fn context(self, context: impl fmt::Display) -> Self {
        match self {
            Self::Stale(_) => self,
            Self::Missing(error) => Self::Missing(error.context(context)),
            Self::Refused(error) => Self::Refused(error.context(context)),
            Self::Failed(error) => Self::Failed(error.context(context)),
        }
    }
}

impl From<Error> for Unresolved {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::Missing => Self::Missing(error),
            ErrorKind::No => Self::Refused(error),
            _ => Self::Failed(error),
        }
    }
}

impl From<Unresolved> for Error {
    fn from(why: Unresolved) -> Self {
        match why {
            Unresolved::Stale(reasons) => Self::no("skills.lock does not fit skills.toml")
                .details(reasons)
                .hint("run `skillpm sync` or `skillpm lock`, and commit the lock"),
            Unresolved::Missing(error) | Unresolved::Refused(error) | Unresolved::Failed(error) => {
                error
            }
        }
    }
}

impl fmt::Display for Unresolved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Error::from(self.clone()).fmt(f)
    }
}

impl std::error::Error for Unresolved {}
