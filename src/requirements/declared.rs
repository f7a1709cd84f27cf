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
}

#[derive(Clone)]
pub enum File {
    Manifest(Arc<Manifest>),
    /// By its name. The lock has its keys, but not its lines.
    Baseline(String),
    Personal(Arc<Text>),
}

impl File {
    pub fn origin(&self, table: &'static str, key: &str) -> Origin {
        Origin { file: self.clone(), table, key: key.to_owned() }
    }
}

impl Origin {
    pub fn is_personal(&self) -> bool {
        matches!(self.file, File::Personal(_))
    }

    pub fn baseline(&self) -> Option<&str> {
        if let File::Baseline(name) = &self.file { Some(name) } else { None }
    }

    pub fn line(&self) -> Option<usize> {
        let text = match &self.file {
            File::Manifest(manifest) => &manifest.text,
            File::Personal(text) => text,
            File::Baseline(_) => return None,
        };
        syntax::line_of(&text.content, &[self.table, &self.key])
    }

    /// Puts the file, the line and the key in front of an error about its value.
    pub fn blame(&self, error: Error) -> Error {
        let path = [self.table, &self.key];
        match &self.file {
            File::Manifest(manifest) => {
                syntax::at_key(MANIFEST, &manifest.text.content, &path, error)
            }
            File::Personal(text) => syntax::at_key(PERSONAL_MANIFEST, &text.content, &path, error),
            File::Baseline(name) => {
                error.context(format!("the baseline `{name}`: in `{}`", path.join(".")))
            }
        }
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
