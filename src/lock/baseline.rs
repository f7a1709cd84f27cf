//! What the lock keeps of a baseline, so that no command needs its repository again.

use std::collections::BTreeMap;

use super::entry::Locked;
use crate::model::{Location, ObjectId, PackageRequest, Range, Request, SkillName};
use crate::requirements::{Extend, Keys};

/// By name, as [`Extend::name_under`] gives it.
pub type Baselines = BTreeMap<String, Baseline>;

/// The fields are those of its [row](super::row::BaselineRow), which says what each means.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Baseline {
    pub location: Location,
    pub commit: Option<ObjectId>,
    pub request: Request,
    pub manifest: Keys,
    pub pins: Pins,
}

/// What a baseline's own lock has chosen.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pins {
    /// Without what follows from their files.
    pub skills: BTreeMap<SkillName, Locked>,
    pub packages: BTreeMap<PackageRequest, Range>,
    pub baselines: BTreeMap<String, ObjectId>,
}

impl Baseline {
    pub fn fits(&self, extend: &Extend) -> bool {
        self.location == extend.location && self.request == extend.request
    }

    /// Its commit, as a report shows it.
    pub fn label(&self) -> String {
        self.commit.map_or_else(|| "local".to_owned(), |commit| commit.short())
    }
}
