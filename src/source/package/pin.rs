//! The exact version of a package that a server or a script runs, and all that it depends on.

use itertools::Itertools;

use super::client::Patience;
use super::{npm, npm_tree, pip, uv};
use crate::lock::{LockedTree, TreeName};
use crate::model::{Ecosystem, Error, PackageRequest, PackageSet, Python, Result, parse_version};
use crate::source::Sources;

impl Sources {
    /// The version that the user's client would pick. A registry that cannot be reached is an
    /// error within seconds, since a skill installs without the answer.
    /// `pinned` is the version that the lock has now.
    pub fn package_version(
        &self,
        package: &PackageRequest,
        pinned: Option<&str>,
        python: Python,
    ) -> Result<String> {
        self.setting.policy.admit(&package.location())?;
        if let Some(version) = package.exact_version() {
            return Ok(version.to_owned());
        }
        let version = self.package_versions.get(package.clone(), || match package.ecosystem {
            Ecosystem::Npm => npm::pick(&self.setting, package, Patience::Brief),
            Ecosystem::Pypi if uv::is_installed() => uv::pick(&self.setting, package, python),
            Ecosystem::Pypi => pip::pick(&self.setting, package, python),
        });
        let version = match pinned {
            Some(pinned) if super::outranks(&self.setting, pinned, version.as_deref()) => {
                pinned.to_owned()
            }
            _ => version?,
        };
        // It came from a server, and goes into the lock and other programs' arguments.
        package.at(&version)?;
        Ok(version)
    }

    /// The tree that `set` has today at its `pinned` versions. `locked` is the one that it has now.
    pub fn package_tree(
        &self,
        set: &PackageSet,
        pinned: &PackageSet,
        locked: Option<&LockedTree>,
    ) -> Result<LockedTree> {
        let setting = &*self.setting;
        let text = self.package_trees.get(pinned.clone(), || match set.ecosystem {
            Ecosystem::Npm => npm_tree::resolve(setting, pinned),
            Ecosystem::Pypi if uv::is_installed() => uv::resolve(setting, pinned),
            Ecosystem::Pypi => pip::resolve(setting, pinned),
        });
        let tree = text
            .and_then(|text| LockedTree::new(TreeName::of(set), pinned.packages.clone(), &text));
        let Some(locked) = locked else { return tree };
        // What is locked counts as old enough, so that `min-age` never moves a package backwards.
        let goes_back =
            tree.as_ref().map_or_else(Error::is_missing, |tree| is_behind(tree, locked));
        if setting.cutoff.is_some() && goes_back && locked.packages == pinned.packages {
            return Ok(locked.clone());
        }
        if tree.as_ref().is_ok_and(LockedTree::is_for_one_platform) && !locked.is_for_one_platform()
        {
            return Err(Error::new("pip resolves for one platform alone").hint("install uv"));
        }
        tree
    }

    /// The tree of packages that no lock pins.
    pub fn unlocked_tree(&self, set: &PackageSet) -> Result<LockedTree> {
        let pin = |package: &PackageRequest| {
            package.at(&self.package_version(package, None, Python::Local)?)
        };
        let packages = set.packages.iter().map(pin).collect::<Result<_>>()?;
        self.package_tree(set, &PackageSet { packages, ..set.clone() }, None)
    }
}

/// Whether the newest version of some package is older in `tree` than in `other`.
fn is_behind(tree: &LockedTree, other: &LockedTree) -> bool {
    let [members, others] = [tree, other].map(|tree| {
        let members = tree.members().unwrap_or_default().into_iter();
        members
            .map(|member| (member.name, parse_version(&member.version)))
            .into_grouping_map()
            .max()
    });
    members.iter().any(|(name, version)| others.get(name).is_some_and(|other| version < other))
}
