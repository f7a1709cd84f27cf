//! `skills.toml` as it is written: reading it, and editing it. What it means is `requirements`.

mod edit;
mod extends;
mod merge;
mod personal;
mod policy;
mod raw;
mod release;

use std::path::Path;

pub use edit::Editor;
pub use extends::RawExtend;
pub use personal::RawPersonal;
pub use policy::{RawPolicy, Unmanaged};
pub use raw::{DEFAULT_HOST, RawManifest, Tables};

use crate::model::Result;
use crate::project::{Checkout, MANIFEST, Project, syntax};
use crate::sys::text::{self, Text};

pub struct Manifest {
    pub keys: RawManifest,
    pub text: Text,
    /// The file has conflict markers, and `text` is what settles them.
    pub is_merging: bool,
}

impl Manifest {
    /// The project's manifest, if it has one.
    pub fn read(project: &Project) -> Result<Option<Self>> {
        let path = project.destination(MANIFEST)?;
        let Some(text) = text::read(&path)? else { return Ok(None) };
        match Self::parse(text.clone()) {
            Ok(manifest) => Ok(Some(manifest)),
            Err(error) => Self::settled(project, &path, text).map(Some).ok_or(error),
        }
    }

    /// The manifest without its merge conflict, if both sides only added lines.
    fn settled(project: &Project, path: &Path, text: Text) -> Option<Self> {
        let base = Text::decode(&Checkout::around(&project.root)?.merge_base(path)?).ok()?;
        let content = merge::both_additions(&text.content, &base.content)?;
        Some(Self { is_merging: true, ..Self::parse(Text { content, ..text }).ok()? })
    }

    pub fn parse(text: Text) -> Result<Self> {
        match syntax::parse::<RawManifest>(MANIFEST, &text.content) {
            Ok(keys) => {
                release::check(keys.project.requires_skillpm.as_ref(), &text.content)?;
                Ok(Self { keys, text, is_merging: false })
            }
            Err(_) if is_skillcask(&text.content) => Err(syntax::belongs_to_skillcask(MANIFEST)),
            Err(error) => release::check_alone(&text.content).and(Err(error)),
        }
    }
}

/// Whether a `skills.toml` is that of skillcask, whose skills are named `vendor/name`.
pub fn is_skillcask(text: &str) -> bool {
    let Ok(table) = text.parse::<toml::Table>() else { return false };
    let has = |key: &str| table.contains_key(key);
    let skills = table.get("skills").and_then(toml::Value::as_table);
    let has_vendors = skills.is_some_and(|s| !s.is_empty() && s.keys().all(|k| k.contains('/')));
    let targets = table.get("agents").and_then(|agents| agents.get("targets"));
    (has("repositories") || targets.is_some_and(toml::Value::is_array) || has_vendors)
        && !has("project")
        && !has("sources")
}
