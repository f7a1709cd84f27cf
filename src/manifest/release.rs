//! `requires-skillpm`: which releases of skillpm a manifest is written for.

use serde::Deserialize;

use crate::model::{Error, Range, Result};
use crate::project::{MANIFEST, syntax};

/// Fails if this release is not in `range`. `text` is the manifest that asks for it.
pub fn check(range: Option<&Range>, text: &str) -> Result<()> {
    let Some(range) = range else { return Ok(()) };
    let blame = |error| syntax::at_key(MANIFEST, text, &["project", "requires-skillpm"], error);
    range.requirement().map_err(blame)?;
    let version = env!("CARGO_PKG_VERSION");
    if range.admits(Some(version)) {
        return Ok(());
    }
    let error = Error::new(format!("it needs skillpm {range}, and this is {version}"));
    Err(blame(error.hint("upgrade skillpm to a release in that range")))
}

/// The same check, of a manifest whose other keys this release cannot read.
pub fn check_alone(text: &str) -> Result<()> {
    let Ok(manifest) = text.parse::<toml::Table>() else { return Ok(()) };
    let range = manifest.get("project").and_then(|project| project.get("requires-skillpm"));
    check(range.and_then(|range| Range::deserialize(range.clone()).ok()).as_ref(), text)
}
