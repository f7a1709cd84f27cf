//! The parts of a skill that its git repository only points to.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Digest, GitUrl, ObjectId, Subdir};

/// Only what a pin lists here is followed when it is restored. So one that was locked with a bare
/// pointer, or without a submodule, keeps its hash.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct External {
    /// The submodules that its files are in. This needs format 2.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub submodules: BTreeSet<Submodule>,
    /// The ids of its files that are in Git LFS. This needs format 2.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub lfs: BTreeSet<Digest>,
}

/// A repository that is a folder of another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Submodule {
    /// Its folder, from the root of the source.
    pub path: Subdir,
    pub git: GitUrl,
    pub commit: ObjectId,
}

impl External {
    pub fn none() -> &'static Self {
        static NONE: External = External { submodules: BTreeSet::new(), lfs: BTreeSet::new() };
        &NONE
    }

    pub fn is_empty(&self) -> bool {
        self.submodules.is_empty() && self.lfs.is_empty()
    }

    /// The innermost submodule that `folder` is, or lies in.
    pub fn submodule_around(&self, folder: &Subdir) -> Option<&Submodule> {
        self.submodules.iter().rfind(|submodule| submodule.path.holds(folder))
    }
}
