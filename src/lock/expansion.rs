//! What the lock keeps of a source's `include`, to tell offline whether it still covers the manifest.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Location, Request, SkillName};
use crate::requirements::NamedSource;

/// A named source as it was when its `include` was expanded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Source")]
pub struct Expansion {
    pub name: SkillName,
    #[serde(flatten)]
    pub location: Location,
    #[serde(default, skip_serializing_if = "Request::is_empty")]
    pub request: Request,
    pub include: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub exclude: BTreeSet<String>,
    /// Pins last moved without every new match being taken, so their commit may hold more.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
}

impl Expansion {
    pub fn of(name: &SkillName, source: &NamedSource) -> Self {
        let patterns = |globs: &[globset::GlobMatcher]| {
            globs.iter().map(|glob| glob.glob().glob().to_owned()).collect()
        };
        Self {
            name: name.clone(),
            location: source.spec.location.clone(),
            request: source.spec.request.clone(),
            include: patterns(&source.include),
            exclude: patterns(&source.exclude),
            partial: false,
        }
    }

    /// Whether every skill that `new` declares was declared by this too.
    pub fn covers(&self, new: &Self) -> bool {
        self.location == new.location
            && self.request == new.request
            && self.include.is_superset(&new.include)
            && self.exclude.is_subset(&new.exclude)
    }
}
