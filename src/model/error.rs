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

/// The kinds of error that some caller treats apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The thing could not be done.
    Failed,
    /// The source answered, and has no such skill, ref or version.
    Missing,
    /// Nothing went wrong, but the answer is no.
    No,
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

/// The known word that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let scored = known.into_iter().map(|known| (strsim::jaro_winkler(&word, known), known));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}

/// "1 skill", "2 skills".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Items with commas between them, cut short when there are too many to read.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    const MOST: usize = 30;
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(MOST).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Whether a character can drive a terminal, reorder text, or carry text that cannot be seen.
pub fn is_deceptive(c: char) -> bool {
    c.is_control() || matches!(u32::from(c), 0x202a..=0x202e | 0x2066..=0x2069 | 0xe0000..=0xe007f)
}
