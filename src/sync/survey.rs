//! Gathering all that a plan is made from.
//!
//! A plugin's parts show only in its files, and the cheapest place to read those is a copy that is
//! installed already. So the goal is drawn from the lock alone, which says where the whole copies
//! lie, and again once the packages are read. What is left in the folders of `own` is the project's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::choice::{Chosen, GroupFlags, Selection};
use super::copies::{InstalledCopy, Overwrite};
use super::disk::Disk;
use super::fresh_clone::FreshClone;
use super::goal::{Goal, goal};
use super::load::{Loader, Need};
use super::observe::{Git, Observer};
use super::overlay::overlay;
use super::own::Finder;
use super::record::{Record, Recorded};
use crate::host::{Layout, Target};
use crate::lock::Lock;
use crate::model::{Error, Notice, Progress, Result, SkillName};
use crate::package::{Audience, Own, Package, Packages};
use crate::plugin::CODEX;
use crate::project::{Checkout, Project, Scope};
use crate::requirements::Requirements;
use crate::sys::fs;

pub struct Survey {
    pub target: Target,
    pub selection: Selection,
    pub overwrite: Overwrite,
    pub packages: Packages,
    pub goal: Goal,
    /// The goal of the lock that the command started from. A fresh clone has no record, and only this
    /// shows which of its committed copies and entries are skillpm's.
    pub(super) previous: Goal,
    pub(super) record: Record,
    /// The part of the record that this run has no business with.
    pub(super) kept: Record,
    pub(super) disk: Disk,
    /// What could not be read or verified. A plan that rests on any is only for looking at.
    pub faults: Vec<Error>,
}

impl Survey {
    /// Where the package of this name lies, if it is one of the project's own.
    pub fn own(&self, name: &SkillName) -> Option<&Own> {
        self.packages.get(name)?.own.as_ref()
    }
}

pub struct Surveyor<'a> {
    pub project: &'a Project,
    pub layout: &'a Layout,
    /// The lock that the command started from.
    pub old_lock: &'a Lock,
    pub loader: Loader<'a>,
    pub progress: &'a dyn Progress,
    /// Asks git for the manifest and the lock that were last committed.
    pub last_commit: Box<dyn Fn() -> Option<(Requirements, Lock)> + Sync + 'a>,
}

impl Surveyor<'_> {
    pub fn survey(
        &self,
        lock: &Lock,
        selection: Selection,
        overwrite: Overwrite,
    ) -> Result<Survey> {
        let Self { project, layout, old_lock, .. } = *self;
        let requirements = self.loader.requirements;
        let target = Target::new(project, layout.clone())?;
        let record = Record::read(project, self.progress)?;
        let (mut recorded, kept) = Recorded::of(&record, project, &target, self.progress);
        recorded.follow_members(project, &target)?;
        let git = Git::of(project, &*self.last_commit)?;
        let observer = Observer {
            project,
            layout,
            lock,
            old_lock,
            selection: &selection,
            recorded: &recorded,
            git: &git,
            own: &Packages::new(),
        };

        let shared =
            requirements.personal.as_ref().map(|_| requirements.clone().without_personal());
        let mine = Chosen::new(requirements, lock, &selection, project.scope);
        let mut team = None;
        if let Some(shared) = &shared {
            let chosen = Chosen::new(shared, &lock.split().0, &selection, project.scope);
            team = Some((chosen, Target::new(project, Layout::new(project, shared)?)?));
        }
        let draw = |packages: &Packages, own: &Packages| {
            let persons = goal(&mine.clone().with_own(own, requirements, lock), packages, &target)?;
            let Some(((chosen, target), shared)) = team.as_ref().zip(shared.as_ref()) else {
                return Result::<_>::Ok(persons);
            };
            let teams =
                goal(&chosen.clone().with_own(own, shared, &lock.split().0), packages, target)?;
            let standings = observer.standings(&teams, &persons);
            Ok(overlay(&teams, persons, &standings))
        };
        // Whoever committed a copy or an entry may have had any group selected, but no personal choice.
        let any_group = Selection {
            groups: GroupFlags { all: true, ..GroupFlags::default() },
            ..Selection::default()
        };
        let shared = shared.as_ref().unwrap_or(requirements);
        let before = Chosen::new(shared, &old_lock.split().0, &any_group, project.scope);
        let draw_previous = |packages: &Packages, own: &Packages| {
            goal(
                &before.clone().beside_own(own, &old_lock.split().0),
                packages,
                team.as_ref().map_or(&target, |team| &team.1),
            )
        };

        let mut packages = Package::all_unread(lock);
        let mut old_packages = Package::all_unread(old_lock);
        let mut goal = draw(&packages, observer.own)?;
        let mut previous = draw_previous(&old_packages, observer.own)?;
        let mut disk = Disk::default();
        observer.copies(&goal, &previous, &mut disk)?;

        let wholes = InstalledCopy::all(&goal, &previous, &disk, &selection, &overwrite, layout);
        let mut needs = needs(&wholes);
        for (name, package) in packages.iter().filter(|(name, _)| selection.includes(name)) {
            if goal.folders.is_empty() {
                // With nowhere to install, a sync still proves that the lock can be restored.
                needs.entry(name.clone()).or_default().is_written = true;
            } else if package.is_unread
                && (mine.deliveries.contains_key(name)
                    || team.as_ref().is_some_and(|team| team.0.deliveries.contains_key(name)))
            {
                needs.entry(name.clone()).or_default();
            }
        }
        let has_unread =
            packages.values().chain(old_packages.values()).any(|package| package.is_unread);
        let mut faults = Vec::from_iter(mine.fault.clone());
        faults.extend(self.loader.load(&mut packages, &needs));
        if has_unread {
            read_old(&mut old_packages, &packages, &wholes);
            goal = draw(&packages, observer.own)?;
            previous = draw_previous(&old_packages, observer.own)?;
            observer.copies(&goal, &previous, &mut disk)?;
        }
        let mut own = Packages::new();
        if !requirements.own.is_empty() {
            let copies =
                InstalledCopy::all(&goal, &previous, &disk, &selection, &overwrite, layout);
            own = self.own(&observer, &target, &copies, &packages, &mut faults)?;
        }
        let observer = Observer { own: &own, ..observer };
        if !own.is_empty() {
            // An own part keeps its name, and a plugin's namesake is given another.
            let names: BTreeSet<_> =
                own.values().filter_map(|package| Some(&package.own.as_ref()?.name)).collect();
            disk.folders
                .values_mut()
                .for_each(|copies| copies.retain(|name, _| !names.contains(name)));
            packages.extend(own.clone());
            goal = draw(&packages, &own)?;
            previous = draw_previous(&old_packages, &own)?;
            observer.copies(&goal, &previous, &mut disk)?;
        }
        for Own { hosts, shown, .. } in own.values().filter_map(|package| package.own.as_ref()) {
            if *hosts != Audience::Everybody && !layout.hosts.iter().any(|host| hosts.has(host.id))
            {
                let notice = Notice::new(format!(
                    "`{shown}` has none of the project's hosts in its `targets`"
                ));
                goal.warnings
                    .push(notice.hint(format!("if that is meant, list \"!{shown}\" in `own`")));
            }
        }
        for folder in requirements.own.iter() {
            let path = project.root.join(folder.as_path());
            let rules = path.join("rules");
            if !fs::is_dir(&rules) && Checkout::is_sparse(&project.root) && git.tracks(&rules) {
                goal.leave_unknown_entries()?;
            } else if !fs::is_dir(&path) {
                goal.warnings.push(Notice::new(format!(
                    "`own` names `{folder}`, and there is no such folder"
                )));
            }
        }
        if project.scope == Scope::Project && !Record::exists(project) {
            let clone = FreshClone { project, old_lock, requirements: shared };
            if clone.add_committed(&mut previous, &git, &old_packages, &any_group) {
                observer.copies(&goal, &previous, &mut disk)?;
            }
            clone.add_dropped_hosts(&mut previous, layout, &before);
        }
        observer.leftovers(&goal, &previous, &mut disk)?;
        let (configs, unreadable) = observer.configs(&goal, &previous);
        disk.configs = configs;
        faults.extend(unreadable);
        if project.scope == Scope::Project {
            disk.ignore_files =
                observer.ignore_files(&goal, &disk, team.as_ref().map(|team| &team.1))?;
            observer.hidden_files(&goal, &mut disk)?;
        }
        Ok(Survey {
            target,
            selection,
            overwrite,
            packages,
            goal,
            previous,
            record,
            kept,
            disk,
            faults,
        })
    }

    /// The project's own parts. `copies` are the places that the locks have a use for.
    fn own(
        &self,
        observer @ Observer { lock, recorded, git, .. }: &Observer,
        target: &Target,
        copies: &[InstalledCopy],
        packages: &Packages,
        faults: &mut Vec<Error>,
    ) -> Result<Packages> {
        let Self { project, layout, loader, .. } = self;
        let folders = &loader.requirements.own;
        let recorded = recorded.folders.iter().flat_map(|(folder, copies)| {
            let places = copies.iter().map(|(name, states)| (folder.path_of(name), states));
            let is_taken_over = |(path, states): &(PathBuf, &Vec<_>)| {
                observer.lies_in_own(path) && observer.is_taken_over(path, states)
            };
            places.filter(move |place| !is_taken_over(place)).map(|(path, _)| path)
        });
        let finder = Finder {
            project,
            lock,
            managed: &copies
                .iter()
                .filter(|copy| copy.may_be_ours())
                .map(InstalledCopy::path)
                .chain(recorded)
                .chain(
                    loader
                        .requirements
                        .not_own
                        .iter()
                        .map(|path| project.root.join(path.as_path())),
                )
                .collect(),
            target,
            needs_sidecar: layout.hosts.iter().any(|host| host.id == CODEX),
        };
        let paths: Vec<_> =
            folders.iter().map(|folder| project.root.join(folder.as_path())).collect();
        let mut parts = finder.parts(&paths)?;
        // Some hosts get a rule in their settings, which are committed.
        parts.retain(|part| {
            !(part.is_rule() && project.scope == Scope::Project && git.is_private(&part.path))
        });
        Ok(finder.read(parts, packages, faults))
    }
}

/// What the whole copies need of each entry.
fn needs(wholes: &[InstalledCopy]) -> BTreeMap<SkillName, Need> {
    let mut needs = BTreeMap::<_, Need>::new();
    for copy in
        wholes.iter().filter(|copy| copy.wanted.is_some() && copy.is_whole() && !copy.is_skipped)
    {
        let need = needs.entry(copy.owner.name.clone()).or_default();
        if copy.is_current() {
            need.installed = copy.current_files().cloned();
        } else {
            need.is_written = true;
        }
    }
    needs
}

/// Reads each package of the old lock from wherever its files are already.
fn read_old(old_packages: &mut Packages, packages: &Packages, wholes: &[InstalledCopy]) {
    for (name, old) in old_packages.iter_mut() {
        if let Some(same) = packages.get(name).filter(|new| new.entry == old.entry) {
            *old = Arc::clone(same);
        }
    }
    for copy in wholes {
        if let Some(old) = old_packages.get_mut(&copy.owner.name).filter(|old| old.is_unread)
            && let Some(files) = copy.previous_files()
            && let Ok(read) = Package::read(&old.entry, files.clone())
        {
            *old = Arc::new(read);
        }
    }
}
