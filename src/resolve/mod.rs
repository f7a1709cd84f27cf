//! From the manifest and the old lock to the new lock.
//!
//! Pins that still fit are kept, and no source is asked about them. There is one way through for
//! every command: "is the lock stale" is a resolution that may not ask any source at all.

mod ahead;
mod baselines;
mod catalog;
mod enforce;
mod explain;
mod finding;
mod finish;
mod fit;
mod include;
mod packages;
mod pin;
mod project_versions;
mod reviewed;
mod settle;
mod signatures;
mod slot;
mod solve;
#[cfg(test)]
mod solve_tests;
mod trees;
mod unresolved;
mod want;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Mutex;

pub use baselines::{BaselineInputs, Unmoved, pin_baselines, prove_baselines};
pub use finding::Finding;
pub use pin::apply_without_base;
pub use unresolved::Unresolved;
pub use want::Want;

use self::reviewed::Reviewed;
use self::unresolved::Result;
use crate::lock::{Baselines, Lock, LockFile, Locked};
use crate::model::{Digest, Error, Id, Notice, ObjectId, PackageRequest, Pin, SkillName};
use crate::project::Patches;
use crate::requirements::Requirements;
use crate::source::Sources;
use crate::sys::locked;

#[derive(Clone, Debug, Default)]
pub enum Intent {
    /// Lock what is not yet locked.
    #[default]
    Complete,
    /// The same, with declared skills at these pins. It fails if one of them has to move.
    Adopt(BTreeMap<SkillName, Pin>),
    /// Fail, with the reasons, if the lock would have to change.
    Frozen,
    /// Fail, with the reasons, if a source would have to be asked.
    Offline,
    /// Move pins within their ranges.
    Update(Targets),
    /// Find out what [`Intent::Update`] would do, fetching as little as will tell.
    Survey(Targets),
}

impl Intent {
    pub fn targets(&self) -> Option<&Targets> {
        match self {
            Self::Update(targets) | Self::Survey(targets) => Some(targets),
            Self::Complete | Self::Adopt(_) | Self::Frozen | Self::Offline => None,
        }
    }
}

/// Which pins may move.
#[derive(Clone, Debug, Default)]
pub struct Targets {
    /// `None` is all of them.
    pub names: Option<BTreeSet<SkillName>>,
    /// Skills that stay as they are, or stay out, whatever `names` says.
    pub held: BTreeSet<SkillName>,
    pub holds_packages: bool,
}

impl Targets {
    pub fn holding(mut self, names: BTreeSet<SkillName>) -> Self {
        self.held.extend(names);
        self
    }
}

pub struct Resolution {
    pub lock: Lock,
    /// The lock with what it leaves out about local paths filled in: modes, and editable content.
    pub live: Lock,
    /// What was noticed about skills that were to move.
    pub findings: BTreeMap<SkillName, Finding>,
    /// The packages whose registry could not be asked.
    pub unchecked: BTreeMap<PackageRequest, Error>,
    pub patches: Patches,
    /// How a merge conflict was settled, to be said once that is written.
    pub settled: Option<Notice>,
    /// What the manifest declares, with each `include` expanded.
    pub wants: BTreeMap<SkillName, Want>,
}

impl Resolution {
    /// One source that cannot be asked stops a whole update: half an answer would pass for all of it.
    pub fn require_reachable(&self) -> Result<(), Error> {
        for (name, finding) in &self.findings {
            if let Finding::Unreachable(error) = finding {
                let location = self.lock.skills[name].pin.location();
                return Err(error
                    .clone()
                    .context(format!("could not check `{name}` in {location}")));
            }
        }
        Ok(())
    }
}

/// What a resolution works from.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub requirements: &'a Requirements,
    pub baselines: &'a Baselines,
    pub lock: &'a LockFile,
    pub patches: &'a Patches,
    pub sources: &'a Sources,
    /// The folders that skills are installed in. A path that is its own destination is editable.
    pub folders: &'a [PathBuf],
    pub is_copy: IsCopy<'a>,
}

/// Whether a folder of a local source is one that skillpm installed, which no `include` takes.
pub type IsCopy<'a> = &'a (dyn Fn(&crate::model::Location, &crate::model::Subdir) -> bool + Sync);

/// By skill and hash.
type Warnings = BTreeMap<(SkillName, Option<Digest>), Vec<Notice>>;

struct Resolver<'a> {
    requirements: &'a Requirements,
    sources: &'a Sources,
    folders: &'a [PathBuf],
    is_copy: IsCopy<'a>,
    baselines: &'a Baselines,
    reviewed: Reviewed<'a>,
    intent: Intent,
    patches: Patches,
    file: &'a LockFile,
    /// The pins to start from.
    old: Lock,
    /// Entries that were adopted or came from a merge conflict, so only their pins can be trusted.
    suspect: BTreeSet<SkillName>,
    /// What is noticed on the way. Only what concerns the pins that are chosen is passed on.
    findings: Mutex<BTreeMap<SkillName, Finding>>,
    warnings: Mutex<Warnings>,
    refreshed_patches: Mutex<BTreeMap<Digest, Vec<u8>>>,
    /// How many siblings have been asked of each commit.
    siblings_asked: Mutex<BTreeMap<ObjectId, usize>>,
}

pub fn resolve(inputs: Inputs, intent: Intent) -> Result<Resolution> {
    let Inputs { requirements, sources, folders, is_copy, .. } = inputs;
    let mut resolver = Resolver {
        requirements,
        sources,
        folders,
        is_copy,
        baselines: inputs.baselines,
        reviewed: Reviewed::of(requirements, inputs.baselines),
        intent,
        patches: inputs.patches.clone(),
        file: inputs.lock,
        old: Lock::clone(inputs.lock),
        suspect: BTreeSet::new(),
        findings: Mutex::default(),
        warnings: Mutex::default(),
        refreshed_patches: Mutex::default(),
        siblings_asked: Mutex::default(),
    };
    let settled = resolver.settle(inputs.lock.theirs.as_ref())?;
    resolver.adopt();
    resolver.take_reviewed()?;
    resolver.follow_project();
    for (name, spec) in &requirements.skills {
        if let Some(digest) = resolver.old.get(name).and_then(|entry| entry.patch) {
            resolver.patches.recover(spec, digest)?;
        }
    }
    resolver.unlock_siblings();
    let resolution = Resolution { settled, ..resolver.run()? };
    resolver.check(inputs.lock, &resolution.lock)?;
    Ok(resolution)
}

impl Resolver<'_> {
    /// Puts the pins that are to be adopted in place of the lock's, as if they had been asked for.
    fn adopt(&mut self) {
        let Intent::Adopt(pins) = &self.intent else { return };
        for (name, pin) in pins.iter().filter(|(_, pin)| !pin.is_path()) {
            let Some(spec) = self.requirements.spec(name) else { continue };
            let id = Id { kind: spec.kind, name: name.clone() };
            let listed = self.old.get(name).map(|old| old.listed.clone()).unwrap_or_default();
            self.old.insert(Locked {
                request: spec.request.clone(),
                listed,
                ..Locked::new(id, pin.clone())
            });
            self.suspect.insert(name.clone());
        }
    }

    /// Whether the new lock is one that the intent allows.
    fn check(&self, old: &Lock, new: &Lock) -> Result<()> {
        match &self.intent {
            Intent::Frozen if new != old => {
                return Err(Unresolved::Stale(fit::differences(old, new)));
            }
            Intent::Adopt(pins) => {
                for (name, pin) in pins.iter().filter(|(_, pin)| !pin.is_path()) {
                    if new.get(name).is_none_or(|entry| entry.pin.hash() != pin.hash()) {
                        let error = Error::new(format!("`{name}` cannot stay at {}", pin.label()));
                        return Err(error.hint("its entry, or another skill's `requires`, asks for another version").into());
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn run(&self) -> Result<Resolution> {
        let (wants, expansions) = self.declared()?;
        let first = self.first_choices(&wants)?;
        let mut live =
            Lock { baselines: self.baselines.clone(), sources: expansions, ..Lock::default() };
        let newest = Vec::from_iter(first.iter().filter(|it| self.may_move(it.name())).cloned());
        solve::solve(self, &wants, first)?.into_values().for_each(|entry| live.insert(entry));
        self.note_passed_over(newest, &live);
        self.enforce_policy(&live)?;
        self.keep_unchanged(&wants, &mut live);
        self.check_reviewed(&live)?;
        self.check_signatures(&mut live)?;
        self.mark_unmet(&wants, &mut live);
        self.mark_partial(&mut live);
        self.warn_about_new_files(&live);
        self.share_unchanged(&mut live);

        let (mut lock, mut patches) = (live.clone(), self.patches.clone());
        for (name, entry) in &mut lock.skills {
            self.leave_out_local_state(entry, wants.get(name))?;
            if let Some(path) = wants.get(name).and_then(|want| want.spec.patch.as_ref())
                && let Some(bytes) =
                    entry.patch.and_then(|id| locked(&self.refreshed_patches).get(&id).cloned())
            {
                patches.unwritten.insert(path.clone(), bytes);
            }
        }
        let unchecked = self.pin_packages(&live, &mut lock)?;
        live.packages.clone_from(&lock.packages);
        live.trees.clone_from(&lock.trees);
        let mut findings = std::mem::take(&mut *locked(&self.findings));
        findings.retain(|name, _| lock.skills.contains_key(name));
        Ok(Resolution { lock, live, findings, unchecked, patches, settled: None, wants })
    }

    fn targets(&self) -> Option<&Targets> {
        self.intent.targets()
    }

    fn is_held(&self, name: &SkillName) -> bool {
        self.reviewed.skills.contains_key(name)
            || self.targets().is_some_and(|targets| targets.held.contains(name))
    }

    fn may_move(&self, name: &SkillName) -> bool {
        let is_named = |targets: &Targets| targets.names.as_ref().is_none_or(|n| n.contains(name));
        self.targets().is_some_and(is_named) && !self.is_held(name)
    }

    /// Called before asking any source, with the reason for doing so.
    fn may_fetch(&self, reason: impl FnOnce() -> String) -> Result<()> {
        if matches!(self.intent, Intent::Frozen | Intent::Offline) {
            Err(Unresolved::Stale(vec![reason()]))
        } else {
            Ok(())
        }
    }

    fn warn(&self, warning: Notice) {
        if !matches!(self.intent, Intent::Survey(_)) {
            self.sources.warn(warning);
        }
    }

    /// A sibling with no range comes from its dependent's commit, so it moves only when that does.
    fn unlock_siblings(&mut self) {
        let (Intent::Update(targets) | Intent::Survey(targets)) = &mut self.intent else { return };
        let Some(names) = &mut targets.names else { return };
        let (mut pending, dependents) =
            (Vec::from_iter(names.iter().cloned()), self.old.dependents());
        while let Some(name) = pending.pop() {
            let is_included = self.old.get(&name).is_some_and(|it| it.included_by.is_some());
            if self.requirements.skills.contains_key(&name) || is_included {
                continue;
            }
            let tied = dependents.of(&name).iter().filter(|(_, need)| need.range().is_none());
            let parents = tied.map(|(parent, _)| parent.name().clone());
            pending.extend(parents.filter(|parent| names.insert(parent.clone())));
        }
    }
}
