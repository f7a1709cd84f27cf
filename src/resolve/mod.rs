//! From the manifest and the old lock to the new lock.
//!
//! Pins that still fit are kept, and no source is asked about them. There is one way through for
//! every command: "is the lock stale" is a resolution that may not ask any source at all.

mod catalog;
mod explain;
mod finding;
mod finish;
mod fit;
mod include;
mod packages;
mod pin;
mod settle;
mod solve;
#[cfg(test)]
mod solve_tests;
mod want;

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Mutex;

pub use finding::Finding;
pub use pin::apply_without_base;
pub use want::Want;

use crate::lock::{Lock, LockFile, Locked};
use crate::manifest::{Manifest, Patches};
use crate::model::{Digest, Error, Notice, PackageRequest, Result, SkillName};
use crate::project::Checkout;
use crate::source::Sources;
use crate::sys::locked;

#[derive(Clone, Debug, Default)]
pub enum Intent {
    /// Lock what is not yet locked.
    #[default]
    Complete,
    /// The same, with these pins in place of the lock's. Their entries are made afresh.
    Adopt(Vec<Locked>),
    /// Fail, with the reasons, if the lock would have to change.
    Frozen,
    /// Move pins within their ranges.
    Update(Targets),
    /// Find out what [`Intent::Update`] would do, fetching as little as will tell.
    Survey(Targets),
}

impl Intent {
    pub fn targets(&self) -> Option<&Targets> {
        match self {
            Self::Update(targets) | Self::Survey(targets) => Some(targets),
            Self::Complete | Self::Adopt(_) | Self::Frozen => None,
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

/// What a resolution works from.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub manifest: &'a Manifest,
    pub lock: &'a LockFile,
    pub patches: &'a Patches,
    pub sources: &'a Sources,
    /// The folders that skills are installed in. A path that is its own destination is editable.
    pub folders: &'a [PathBuf],
}

/// By skill and hash.
type Warnings = BTreeMap<(SkillName, Option<Digest>), Vec<Notice>>;

struct Resolver<'a> {
    manifest: &'a Manifest,
    sources: &'a Sources,
    folders: &'a [PathBuf],
    intent: Intent,
    patches: Patches,
    old: Lock,
    /// Entries that were adopted or came from a merge conflict, so only their pins can be trusted.
    suspect: BTreeSet<SkillName>,
    /// What is noticed on the way. Only what concerns the pins that are chosen is passed on.
    findings: Mutex<BTreeMap<SkillName, Finding>>,
    warnings: Mutex<Warnings>,
    refreshed_patches: Mutex<BTreeMap<Digest, Vec<u8>>>,
}

pub fn resolve(inputs: Inputs, intent: Intent) -> Result<Resolution> {
    let Inputs { manifest, sources, folders, .. } = inputs;
    let mut resolver = Resolver {
        manifest,
        sources,
        folders,
        intent,
        patches: inputs.patches.clone(),
        old: inputs.lock.lock.clone(),
        suspect: BTreeSet::new(),
        findings: Mutex::default(),
        warnings: Mutex::default(),
        refreshed_patches: Mutex::default(),
    };
    let settled = resolver.settle(inputs.lock.theirs.as_ref())?;
    if let Intent::Adopt(pins) = &resolver.intent {
        resolver.suspect.extend(pins.iter().map(|pin| pin.name.clone()));
        resolver.old.skills.extend(pins.iter().map(|pin| (pin.name.clone(), pin.clone())));
    }
    for (name, spec) in &manifest.skills {
        if let Some(digest) = resolver.old.skills.get(name).and_then(|entry| entry.patch) {
            resolver.patches.recover(spec, digest)?;
        }
    }
    resolver.unlock_siblings();
    let resolution = Resolution { settled, ..resolver.run()? };
    if matches!(resolver.intent, Intent::Frozen) && resolution.lock != inputs.lock.lock {
        return Err(stale(fit::differences(&inputs.lock.lock, &resolution.lock)));
    }
    Ok(resolution)
}

fn stale(reasons: impl IntoIterator<Item = String>) -> Error {
    Error::no("skills.lock does not fit skills.toml")
        .details(reasons)
        .hint("run `skillpm sync` or `skillpm lock`, and commit the lock")
}

impl Resolver<'_> {
    fn run(&self) -> Result<Resolution> {
        let (wants, expansions) = self.declared()?;
        let first = self.first_choices(&wants)?;
        let mut live = Lock { sources: expansions, ..Lock::default() };
        let newest = Vec::from_iter(first.iter().filter(|it| self.may_move(&it.name)).cloned());
        live.skills = solve::solve(self, &wants, first)?;
        self.note_passed_over(newest, &live);
        // A pin that fits needs no source, and an installed copy not even the cache.
        for (name, entry) in &live.skills {
            let admitted = self.manifest.policy.admit(&entry.location);
            admitted.map_err(|error| error.context(format!("`{name}`")))?;
        }
        self.keep_unchanged(&wants, &mut live);
        self.mark_unmet(&wants, &mut live);
        self.mark_partial(&mut live);

        let mut patches = self.patches.clone();
        let checkout = LazyCell::new(|| Checkout::around(&self.sources.setting.root));
        for (name, entry) in &live.skills {
            let warnings = locked(&self.warnings).remove(&(name.clone(), entry.hash));
            if self
                .old
                .skills
                .get(name)
                .is_none_or(|old| old.hash != entry.hash && !old.is_editable())
            {
                let ignored =
                    entry.location.is_path().then(|| self.ignored_files(entry, checkout.as_ref()?));
                let warnings = warnings.into_iter().flatten().chain(ignored.flatten());
                warnings.for_each(|warning| self.warn(warning));
            }
            let path = wants.get(name).and_then(|want| want.spec.patch.clone());
            let bytes =
                entry.patch.and_then(|id| locked(&self.refreshed_patches).get(&id).cloned());
            patches.unwritten.extend(path.zip(bytes));
        }
        let mut lock = live.clone();
        for entry in lock.skills.values_mut().filter(|entry| entry.location.is_path()) {
            self.leave_out_local_state(entry, wants.get(&entry.name))?;
        }
        let unchecked = self.pin_packages(&live, &mut lock)?;
        live.packages.clone_from(&lock.packages);
        let mut findings = std::mem::take(&mut *locked(&self.findings));
        findings.retain(|name, _| lock.skills.contains_key(name));
        Ok(Resolution { lock, live, findings, unchecked, patches, settled: None, wants })
    }

    fn targets(&self) -> Option<&Targets> {
        self.intent.targets()
    }

    fn is_held(&self, name: &SkillName) -> bool {
        self.targets().is_some_and(|targets| targets.held.contains(name))
    }

    fn may_move(&self, name: &SkillName) -> bool {
        let is_named = |targets: &Targets| targets.names.as_ref().is_none_or(|n| n.contains(name));
        self.targets().is_some_and(is_named) && !self.is_held(name)
    }

    /// Called before asking any source, with the reason for doing so.
    fn may_fetch(&self, reason: impl FnOnce() -> String) -> Result<()> {
        if matches!(self.intent, Intent::Frozen) { Err(stale([reason()])) } else { Ok(()) }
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
        let mut pending = Vec::from_iter(names.iter().cloned());
        while let Some(name) = pending.pop() {
            let is_included = self.old.skills.get(&name).is_some_and(|it| it.included_by.is_some());
            if self.manifest.skills.contains_key(&name) || is_included {
                continue;
            }
            let ties =
                |parent: &&Locked| parent.needs().any(|(n, _, e)| n == name && e.range().is_none());
            let parents = self.old.skills.values().filter(ties).map(|parent| parent.name.clone());
            pending.extend(parents.filter(|parent| names.insert(parent.clone())));
        }
    }
}
