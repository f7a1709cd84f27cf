//! Where a requirement was declared, so that an error about it can point there.

use std::ops::Deref;
use std::sync::Arc;

use crate::manifest::Manifest;
use crate::model::Error;
use crate::project::{MANIFEST, PERSONAL_MANIFEST, syntax};
use crate::sys::text::Text;

/// A key of a manifest.
#[derive(Clone)]
pub struct Origin {
    file: File,
    table: &'static str,
    key: String,
    /// The baseline whose manifest it is, unless it is the project's.
    baseline: Option<String>,
}

#[derive(Clone)]
enum File {
    Manifest(Arc<Manifest>),
    Personal(Arc<Text>),
}

impl Origin {
    pub(super) fn new(manifest: &Arc<Manifest>, table: &'static str, key: &str) -> Self {
        Self {
            file: File::Manifest(Arc::clone(manifest)),
            table,
            key: key.to_owned(),
            baseline: None,
        }
    }

    pub(super) fn personal(text: &Arc<Text>, table: &'static str, key: &str) -> Self {
        Self { file: File::Personal(Arc::clone(text)), table, key: key.to_owned(), baseline: None }
    }

    pub fn is_personal(&self) -> bool {
        matches!(self.file, File::Personal(_))
    }

    fn name_and_text(&self) -> (&str, &str) {
        match &self.file {
            File::Manifest(manifest) => (MANIFEST, &manifest.text.content),
            File::Personal(text) => (PERSONAL_MANIFEST, &text.content),
        }
    }

    pub(super) fn inherited_from(mut self, baseline: &str) -> Self {
        self.baseline.get_or_insert_with(|| baseline.to_owned());
        self
    }

    pub fn baseline(&self) -> Option<&str> {
        self.baseline.as_deref()
    }

    pub fn line(&self) -> Option<usize> {
        syntax::line_of(self.name_and_text().1, &[self.table, &self.key])
    }

    /// Puts the file, the line and the key in front of an error about its value.
    pub fn blame(&self, error: Error) -> Error {
        if let Some(baseline) = &self.baseline {
            return error
                .context(format!("the baseline `{baseline}`: in `{}.{}`", self.table, self.key));
        }

        let (name, text) = self.name_and_text();
        syntax::at_key(name, text, &[self.table, &self.key], error)
    }
}

#[derive(Clone)]
pub struct Declared<T> {
    pub value: T,
    pub origin: Origin,
}

impl<T> Deref for Declared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}
