//! Reading a manifest from the project's history, whose sources may no longer mean anything.

use crate::manifest::Manifest;
use crate::model::{RelPath, Result, SkillName};
use crate::sys::text::Text;

/// The patch that the manifest with this text declares for a skill or plugin.
pub fn patch_in(text: Text, name: &SkillName) -> Result<Option<RelPath>> {
    let keys = Manifest::parse(text)?.keys;
    let entry = keys.skills.get(name).or(keys.plugins.get(name));
    Ok(entry.and_then(|entry| entry.to_table().patch))
}
