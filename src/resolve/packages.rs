//! Exact versions for the packages that servers and scripts run.

use std::collections::{BTreeMap, BTreeSet};

use super::unresolved::Result;
use super::{Intent, Resolver};
use crate::lock::Lock;
use crate::model::{Error, Notice, PackageRequest, Python};
use crate::sys::parallel;

impl Resolver<'_> {
    /// Fills in `lock.packages`, and gives those whose registry could not be asked.
    ///
    /// A registry is asked about a package once, and after that only by `update`. A locked skill's
    /// entry shows that it was; for any other package, an entry with no version does.
    pub(super) fn pin_packages(
        &self,
        live: &Lock,
        lock: &mut Lock,
    ) -> Result<BTreeMap<PackageRequest, Error>> {
        let of = |lock: &Lock| {
            BTreeSet::from_iter(lock.entries().flat_map(|it| it.packages(self.requirements)))
        };
        let (asked_before, recorded) = (of(&self.old), of(lock));
        let mut needed = of(live);
        needed.extend(self.requirements.servers.values().flat_map(|server| server.requests()));
        let moving = match self.targets().filter(|targets| !targets.holds_packages) {
            Some(targets) if targets.names.is_none() => needed.clone(),
            Some(_) => {
                let moving = live.entries().filter(|entry| self.may_move(entry.name()));
                moving.flat_map(|entry| entry.packages(self.requirements)).collect()
            }
            None => BTreeSet::new(),
        };

        let mut to_ask = Vec::new();
        for package in needed {
            // Left unpinned, it would be fetched all the same: by the host that starts its server.
            self.requirements.policy.admit(&package.location())?;
            let old = self.old.packages.get(&package);
            let exact = package.exact_version().and_then(|version| version.parse().ok());
            let is_new = old.is_none() && !asked_before.contains(&package);
            let retries =
                old.is_some_and(Option::is_some) || matches!(self.intent, Intent::Update(_));
            let moves = moving.contains(&package) && !self.reviewed.packages.contains_key(&package);
            if exact.is_none() && (is_new || retries && moves) {
                self.may_fetch(|| format!("the package `{package}` is not locked"))?;
                to_ask.push(package.clone());
            }
            let version = exact.or(old.cloned().flatten());
            if version.is_some() || !recorded.contains(&package) {
                lock.packages.insert(package, version);
            }
        }
        let mut unchecked = BTreeMap::new();
        let of_skills = live.entries().flat_map(|entry| entry.capabilities.mcp.values());
        let mut pythons = BTreeMap::new();
        for server in of_skills.chain(self.requirements.servers.values().map(|it| &it.value)) {
            pythons.extend(server.requests().into_iter().map(|package| (package, server.python())));
        }
        let ask = |package: PackageRequest| {
            let python = pythons.get(&package).copied().unwrap_or(Python::Local);
            let version =
                self.sources.package_version(&package, self.old.version_of(&package), python);
            (version.and_then(|version| version.parse()), package)
        };
        for (answer, package) in parallel::map(to_ask, ask) {
            match answer {
                Ok(version) => drop(lock.packages.insert(package, Some(version))),
                Err(error) => {
                    let why = error.notice();
                    let state = if lock.version_of(&package).is_some() {
                        "was not updated"
                    } else {
                        "is not pinned"
                    };
                    let warning = Notice::new(format!("`{package}` {state}: {}", why.message));
                    self.warn(warning.details(&why.details).hint("`skillpm update` tries again"));
                    unchecked.insert(package, error);
                }
            }
        }
        Ok(unchecked)
    }
}
