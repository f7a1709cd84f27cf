//! One thing that a source offers, of any kind.

use crate::agent::Summary;
use crate::model::{Kind, SkillName, Subdir};
use crate::plugin::Offered;
use crate::skill::Found;
use crate::skill::marketplace::Place;

#[derive(Clone)]
pub struct Candidate {
    pub kind: Kind,
    /// The key that `add` gives it.
    pub key: SkillName,
    /// What its source calls it.
    pub name: String,
    /// The source's root, if its files are in another source.
    pub subdir: Subdir,
    pub summary: Summary,
}

impl From<Found> for Candidate {
    fn from(Found { subdir, key, frontmatter }: Found) -> Self {
        let summary = Summary::of(key.as_str(), &frontmatter);
        let name = frontmatter.name.unwrap_or_else(|| key.to_string());
        Self { kind: Kind::Skill, key, name, subdir, summary }
    }
}

impl From<Offered> for Candidate {
    fn from(plugin: Offered) -> Self {
        let description = plugin.text("description");
        let summary = Summary { name: plugin.key.to_string(), description, ..Summary::default() };
        let subdir = match plugin.listing.place {
            Ok(Place::Here(subdir)) => subdir,
            Ok(Place::Elsewhere(..)) | Err(_) => Subdir::default(),
        };
        Self { kind: Kind::Plugin, key: plugin.key, name: plugin.listing.name, subdir, summary }
    }
}
