//! From the lock to the disk: observe, plan, apply, record.
//!
//! The plan is a pure function of the lock, the record and what is on disk, so a dry run, a check
//! and the real thing cannot disagree. Nothing changes until all of it is fetched and verified.

mod apply;
mod copies;
mod goal;
mod ignore;
mod observe;
mod record;
mod servers;
mod state;
mod swap;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub use copies::{Action, InstalledCopy, Obstacle, Old};
pub use goal::Servers;
pub use observe::Found;
use rayon::prelude::*;
pub use record::{Record, State};
pub use servers::{ConfigPlan, ServerAction, ServerStep};
pub use state::{Guard, StateDir};

use crate::host::Layout;
use crate::lock::{Lock, Locked};
use crate::manifest::{Manifest, Patches};
use crate::model::{Error, Result, SkillName};
use crate::project::{Project, Variables};
use crate::skill::Files;
use crate::source::Sources;

/// What to do about things of the user's that are in the way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Force {
    #[default]
    Leave,
    /// Move them to the trash.
    Trash,
}

/// How far planning may go for a skill's files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reach {
    /// Fetch and verify all that the plan needs, so that it can be applied.
    #[default]
    Fetch,
    /// Use only what is on this machine. The plan can be read, but not applied.
    Local,
}

/// What a plan is made from.
pub struct Inputs<'a> {
    pub project: &'a Project,
    pub manifest: &'a Manifest,
    pub layout: &'a Layout,
    /// What is wanted, with local paths filled in.
    pub lock: &'a Lock,
    /// The lock that this command started from.
    pub previous: &'a Lock,
    pub patches: &'a Patches,
    pub sources: &'a Sources,
    pub variables: &'a Variables,
    /// Sync these and touch no other. `None` is all.
    pub only: Option<&'a BTreeSet<SkillName>>,
    pub force: Force,
    /// Copies that may go to the trash whatever `force` says.
    pub replaceable: &'a BTreeSet<PathBuf>,
    pub reach: Reach,
}

impl Inputs<'_> {
    fn decide(&self, site: &InstalledCopy) -> Action {
        let is_replaceable = self.replaceable.contains(&site.path());
        copies::decide(site, if is_replaceable { Force::Trash } else { self.force })
    }
}

pub struct Plan {
    pub copies: Vec<(InstalledCopy, Action)>,
    pub configs: Vec<ConfigPlan>,
    pub servers: Servers,
    /// The files of the skills that are to be written or that differ on disk, verified.
    pub files: BTreeMap<SkillName, Files>,
    ignores: Vec<ignore::Edit>,
    /// The record as it was found.
    record: Record,
}

impl Plan {
    pub fn new(inputs: &Inputs) -> Result<Self> {
        let record = Record::read(inputs.project, &*inputs.sources.setting.progress)?;
        let servers = Servers::wanted(inputs.manifest, inputs.lock)?;
        let configs = servers::plan(inputs, &servers, &record)?;
        let mut sites = observe::sites(inputs, &record)?;

        // A copy that has the lock's hash vouches for the lock's entry. The others need the source.
        let is_current = |site: &&InstalledCopy| site.current_files().is_some();
        let current =
            BTreeMap::from_iter(sites.iter().filter(is_current).map(|site| (&site.name, site)));
        let verify = |site: &&InstalledCopy| {
            site.wanted
                .iter()
                .zip(site.current_files())
                .try_for_each(|(entry, files)| entry.verify_copy(files))
        };
        Vec::from_iter(current.into_values())
            .par_iter()
            .map(verify)
            .collect::<Vec<_>>()
            .into_iter()
            .collect::<Result<()>>()?;
        let is_settled = |site: &InstalledCopy| {
            matches!(
                inputs.decide(site),
                Action::Keep | Action::MakeExecutable(_) | Action::InPlace
            )
        };
        let mut unsettled = BTreeSet::from_iter(
            sites.iter().filter(|site| !is_settled(site)).map(|site| &site.name),
        );
        if inputs.layout.folders.is_empty() {
            unsettled.extend(inputs.lock.skills.keys());
        }
        let files = load(
            inputs,
            &Vec::from_iter(unsettled.into_iter().filter_map(|name| inputs.lock.skills.get(name))),
        )?;

        for site in &mut sites {
            site.wanted_listing = files.get(&site.name).map(Files::listing);
        }
        let copies = decide_all(sites, inputs);
        let ignores = ignore::plan(inputs, &copies, &record)?;
        Ok(Self { copies, configs, servers, files, ignores, record })
    }

    /// Gives a project that has nothing to record an empty record, so that its `.skillpm` folder
    /// stays and the next run has none to make.
    pub fn leave_record(project: &Project) {
        if project.state("record.json").is_ok_and(|record| !record.exists()) {
            drop(Record::default().write(project));
        }
    }

    /// The `.gitignore` files that it would change.
    pub fn ignore_files(&self) -> impl Iterator<Item = &str> {
        self.ignores.iter().map(|edit| edit.name.as_str())
    }
}

/// What a sync would do with each copy, as far as can be told without fetching or verifying.
pub fn survey(inputs: &Inputs) -> Result<Vec<(InstalledCopy, Action)>> {
    let record = Record::read(inputs.project, &*inputs.sources.setting.progress)?;
    Ok(decide_all(observe::sites(inputs, &record)?, inputs))
}

fn decide_all(sites: Vec<InstalledCopy>, inputs: &Inputs) -> Vec<(InstalledCopy, Action)> {
    let decide = |site| {
        let action = inputs.decide(&site);
        (site, action)
    };
    sites.into_iter().map(decide).collect()
}

/// Each entry's files as they are to be installed.
fn load(inputs: &Inputs, entries: &[&Locked]) -> Result<BTreeMap<SkillName, Files>> {
    let sources: Vec<Option<Result<Files>>> = match inputs.reach {
        Reach::Fetch => inputs.sources.restore_all(entries).into_iter().map(Some).collect(),
        Reach::Local => entries.iter().map(|entry| inputs.sources.at_hand(entry).map(Ok)).collect(),
    };
    let adapt = |(entry, source): (&&Locked, Option<Result<Files>>)| {
        let adapt = |source: Result<Files>| {
            let files = entry.adapt_as_declared(&source?, inputs.manifest, inputs.patches)?;
            entry.verify(&files)?;
            Ok::<_, Error>((entry.name.clone(), files))
        };
        source.map(adapt)
    };
    entries.par_iter().zip(sources).filter_map(adapt).collect::<Vec<_>>().into_iter().collect()
}
