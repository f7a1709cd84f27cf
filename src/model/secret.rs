//! A value that cannot be printed or serialised by accident.

use std::fmt;

#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    /// `text` without this value, nor any line of it, in it.
    pub fn hide_in(&self, text: &str) -> String {
        let lines = self.0.lines().filter(|line| !line.trim().is_empty());
        lines.fold(text.to_owned(), |text, line| text.replace(line, "***"))
    }

    /// The value itself, for the program that needs it.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}
