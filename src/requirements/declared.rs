//! Where a requirement was declared, so that an error about it can point there.

use std::ops::Deref;
use std::sync::Arc;

use crate::manifest::Manifest;
use crate::model::Error;
use crate::project::{MANIFEST, syntax};

/// A key of a manifest.
#[derive(Clone)]
pub struct Origin {
    manifest: Arc<Manifest>,
    table: &'static str,
    key: String,
    /// The baseline whose manifest it is, unless it is the project's.
    baseline: Option<String>,
}

impl Origin {
    pub(super) fn new(manifest: &Arc<Manifest>, table: &'static str, key: &str) -> Self {
        Self { manifest: Arc::clone(manifest), table, key: key.to_owned(), baseline: None }
    }

    pub(super) fn inherited_from(mut self, baseline: &str) -> Self {
        self.baseline.get_or_insert_with(|| baseline.to_owned());
        self
    }

    pub fn baseline(&self) -> Option<&str> {
        self.baseline.as_deref()
    }

    pub fn line(&self) -> Option<usize> {
        syntax::line_of(&self.manifest.text.content, &[self.table, &self.key])
    }

    /// Puts the file, the line and the key in front of an error about its value.
    pub fn blame(&self, error: Error) -> Error {
        if let Some(baseline) = &self.baseline {
            return error
                .context(format!("the baseline `{baseline}`: in `{}.{}`", self.table, self.key));
        }
        syntax::at_key(MANIFEST, &self.manifest.text.content, &[self.table, &self.key], error)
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
