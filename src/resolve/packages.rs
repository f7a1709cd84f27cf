//! Exact versions for the packages that servers and scripts run, and a tree for each set of them.

use std::collections::{BTreeMap, BTreeSet};

use super::unresolved::Result;
use super::{Intent, Resolver};
use crate::lock::Lock;
use crate::model::{Error, Notice, PackageRequest, PackageSet, Python, Runner, SkillName};
use crate::project::local_program;
use crate::sys::parallel;

/// What is asked of one set of packages.
#[derive(Default)]
pub(super) struct Use {
    /// A lock of format 1 or 2, and an entry that came from one, go without.
    pub needs_tree: bool,
    pub moves: bool,
    is_for_script: bool,
}

pub(super) type Uses = BTreeMap<PackageSet, Use>;

/// The packages that could not be pinned or checked, and why.
pub(super) type Failures = BTreeMap<PackageRequest, Error>;

impl Resolver<'_> {
    /// Fills in `lock.packages` and `lock.trees`. What fails here is a warning, since a skill is of
    /// use without its server. That server does not start, and the lock stays stale.
    pub(super) fn pin_packages(&self, live: &Lock, lock: &mut Lock) -> Result<Failures> {
        lock.predates_trees = self.old.predates_trees;
        let uses = self.uses(live, lock.predates_trees && lock.is_in_older_format());
        self.refuse_namesakes()?;
        let mut failures = self.pin_versions(&uses, lock)?;
        self.pin_trees(&uses, lock, &mut failures)?;
        lock.settle_format();
        for (package, error) in &failures {
            let sets = uses.keys().filter(|set| set.packages.contains(package));
            let mut trees = sets.filter_map(|set| lock.tree_of(set));
            let is_locked = lock.version_of(package).is_some() && trees.all(|tree| tree.is_whole());
            let state = if is_locked { "was not updated" } else { "is not locked" };
            let Notice { message, details, hint } = error.notice().clone();
            let warning = Notice::new(format!("`{package}` {state}: {message}")).details(details);
            let again = if is_locked { "update" } else { "lock" };
            let hint = hint.map_or(String::new(), |hint| format!("{hint}; "));
            self.warn(warning.hint(format!("{hint}`skillpm {again}` tries again")));
        }
        Ok(failures)
    }

    /// A registry's package is not the project's program of the same name, and must not take its place.
    fn refuse_namesakes(&self) -> Result<()> {
        let is_new = |runner: Runner| {
            runner.set.packages.iter().any(|package| !self.old.packages.contains_key(package))
        };
        for server in
            self.requirements.servers.values().filter(|server| server.runner().is_some_and(is_new))
        {
            if let Some(name) = local_program(&self.sources.setting.root, server) {
                let error = Error::new(format!("`{name}` is a program of the project's own, and may be another in the registry"))
                    .hint(format!("to run the project's, put \"--no-install\" first in `args`; for the registry's, write `{name}@latest`"));
                return Err(server.origin.blame(error).into());
            }
        }
        Ok(())
    }

    fn uses(&self, live: &Lock, lacks_trees: bool) -> Uses {
        let targets = self.targets().filter(|targets| !targets.holds_packages);
        let all_move = targets.is_some_and(|targets| targets.names.is_none());
        let mut uses = Uses::new();
        for entry in live.entries() {
            let scripts = entry.script_sets();
            for set in entry.package_sets(self.requirements) {
                let is_for_script = scripts.contains(&set);
                let known = uses.entry(set).or_default();
                known.needs_tree |= !entry.is_abridged;
                known.moves |= all_move || targets.is_some() && self.may_move(entry.name());
                known.is_for_script |= is_for_script;
            }
        }
        let servers = self.requirements.servers.iter();
        let servers = servers.filter(|(_, server)| !lacks_trees || server.is_npx_or_uvx());
        for (name, runner) in servers.filter_map(|(name, server)| Some((name, server.runner()?))) {
            let known = uses.entry(runner.set).or_default();
            let named = targets.and(SkillName::slug(name.as_str()));
            known.needs_tree |= !lacks_trees;
            known.moves |= all_move || named.is_some_and(|name| self.may_move(&name));
        }
        uses
    }

    fn pin_versions(&self, uses: &Uses, lock: &mut Lock) -> Result<Failures> {
        let of_entries = |lock: &Lock| -> BTreeSet<_> {
            lock.entries().flat_map(|entry| entry.packages(self.requirements)).collect()
        };
        let asked_before = of_entries(&self.old);
        let recorded = of_entries(lock);
        let mut to_ask = BTreeMap::new();
        for (set, used) in uses {
            for package in &set.packages {
                self.requirements.policy.admit(&package.location())?;
                let old = self.old.packages.get(package);
                let exact = package.exact_version().and_then(|version| version.parse().ok());
                let is_pinned = old.is_some_and(Option::is_some);
                let is_new = old.is_none() && !asked_before.contains(package);
                let is_due = !is_pinned && (used.needs_tree || is_new);
                let moves = used.moves
                    && !self.reviewed.packages.contains_key(package)
                    && (is_pinned || matches!(self.intent, Intent::Update(_)));
                if exact.is_none() && (is_due || moves) {
                    self.may_fetch(|| format!("the package `{package}` is not locked"))?;
                    let python = if used.is_for_script { Python::Local } else { set.python() };
                    to_ask.insert(package.clone(), python);
                }
                let version = exact.or(old.cloned().flatten());
                if version.is_some() || !recorded.contains(package) {
                    lock.packages.insert(package.clone(), version);
                }
            }
        }
        let ask = |(package, python): (PackageRequest, Python)| {
            let pinned = self.old.version_of(&package);
            let version = self.sources.package_version(&package, pinned, python);
            (version.and_then(|version| version.parse()), package)
        };
        let mut failures = Failures::new();
        for (answer, package) in parallel::map(to_ask, ask) {
            match answer {
                Ok(version) => drop(lock.packages.insert(package, Some(version))),
                Err(error) => drop(failures.insert(package, error)),
            }
        }
        Ok(failures)
    }
}
