//! The exact version of a package that a server or a script runs.

use super::client::Patience;
use super::{npm, pip};
use crate::model::{Ecosystem, PackageRequest, Python, Result};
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
}
