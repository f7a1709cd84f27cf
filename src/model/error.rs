//! Errors and warnings, as data that the command line words.

use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::Serialize;

/// What happened, the particulars, and what to try.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Notice {
    pub message: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl Notice {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), details: Vec::new(), hint: None }
    }

    pub fn details(mut self, lines: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.details.extend(lines.into_iter().map(Into::into));
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }
}

/// How an error ends a command. `Missing` is also how a source says that it has no such thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The thing could not be done.
    Failed,
    /// The source answered, and has no such skill, ref or version.
    Missing,
    /// Nothing went wrong, but the answer is no.
    No,
    /// The user was asked, and said no.
    Declined,
    /// The user was asked, and pressed Ctrl-C.
    Interrupted,
}

/// Why something could not be done. It displays as a message, its particulars and a hint.
#[derive(Clone, Debug)]
pub struct Error(Box<(ErrorKind, Notice)>);

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self::of(ErrorKind::Failed, Notice::new(message))
    }

    pub(crate) fn missing(message: impl Into<String>) -> Self {
        Self::of(ErrorKind::Missing, Notice::new(message))
    }

    pub(crate) fn no(message: impl Into<String>) -> Self {
        Self::of(ErrorKind::No, Notice::new(message))
    }

    pub(crate) fn of(kind: ErrorKind, notice: Notice) -> Self {
        Self(Box::new((kind, notice)))
    }

    pub(crate) fn details(self, lines: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::of(self.kind(), self.0.1.details(lines))
    }

    pub(crate) fn hint(self, hint: impl Into<String>) -> Self {
        Self::of(self.kind(), self.0.1.hint(hint))
    }

    /// Adds a second thing to try after the hint.
    pub(crate) fn also(mut self, more: &str) -> Self {
        let hint = self.0.1.hint.take().unwrap_or_default();
        self.hint(format!("{hint}{} {more}", if hint.ends_with('?') { "" } else { ";" }))
    }

    /// Puts what was being done, or where, in front of the message.
    pub(crate) fn context(mut self, context: impl Display) -> Self {
        self.0.1.message = format!("{context}: {}", self.0.1.message);
        self
    }

    pub(crate) fn kind(&self) -> ErrorKind {
        self.0.0
    }

    pub(crate) fn is_missing(&self) -> bool {
        self.kind() == ErrorKind::Missing
    }

    /// The notice, for an error that is only worth a warning or a line of a report.
    pub(crate) fn into_notice(self) -> Notice {
        self.0.1
    }

    pub(crate) fn notice(&self) -> &Notice {
        &self.0.1
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Notice { message, details, hint } = self.notice();
        f.write_str(message)?;
        details.iter().try_for_each(|line| write!(f, "\n  {line}"))?;
        hint.iter().try_for_each(|hint| write!(f, "\n  hint: {hint}"))
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(error.to_string())
    }
}

/// Tells a source's answer, "there is no such skill, ref or version", from a failure to ask it.
pub fn lookup<T>(result: Result<T>) -> Result<Result<T>> {
    match result {
        Err(error) if !error.is_missing() => Err(error),
        answer => Ok(answer),
    }
}

/// [`lookup`], for a caller with no use for the source's words.
pub fn present<T>(result: Result<T>) -> Result<Option<T>> {
    Ok(lookup(result)?.ok())
}
