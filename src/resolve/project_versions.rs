//! `version = "project"`: a pin that fits for as long as the project's own lockfile has its version.

use std::sync::Arc;

use super::Resolver;
use crate::model::{PackageRegistry, Selector, is_same_version};
use crate::project::Dependencies;
use crate::sys::memo::Memo;

impl Resolver<'_> {
    /// Takes each pin that the project has left behind for one that was asked for by its own version,
    /// so that it fits no more. Its source then finds the new version, or says why there is none.
    pub(super) fn follow_project(&mut self) {
        let root = &self.sources.setting.root;
        let read = Memo::default();
        // An entry that a marketplace lists has a version of its own.
        let entries =
            self.old.skills.values_mut().filter(|entry| entry.listed.marketplace.is_none());
        for entry in entries.filter(|entry| entry.request.follows_project()) {
            let location = entry.source();
            let Some((registry, name)) = PackageRegistry::of(&location) else { continue };
            let dependencies =
                read.get(registry, || Dependencies::read(root, registry).map(Arc::new));
            let dependency = dependencies.and_then(|dependencies| dependencies.only(name));
            let locked = entry.pin.label();
            if !dependency.is_ok_and(|dependency| is_same_version(&dependency.version, &locked)) {
                let own = locked.parse().ok().map(Selector::Version);
                Arc::make_mut(entry).request.selector = own;
            }
        }
    }
}
