//! Pinning the baselines, which comes before all else: they say what there is to resolve.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::lock::{Baseline, Baselines, Lock, LockFile, Locked, Pins};
use crate::model::{Error, LocalPath, Location, ObjectId, Release, Request, Selector, Subdir};
use crate::project::{LOCK, MANIFEST};
use crate::requirements::{Extend, Policy, Requirements, THROUGH, portable};
use serde_json::{Map, Value, json};

use super::unresolved::{Result, Unresolved};
use crate::skill::Node;
use crate::source::Sources;
use crate::sys::fs;
use crate::sys::text::{self, Text};

/// The most baselines that a project may have, those of its baselines included.
const MOST: usize = 64;

/// What to do with a baseline that was to move, and is at its newest commit already.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unmoved {
    /// Take the lock's word for what it holds, which spares two requests.
    Keep,
    /// Read it again, which mends a lock that was edited.
    Reread,
}

pub struct BaselineInputs<'a> {
    pub root: &'a Path,
    pub extends: &'a [Extend],
    pub policy: &'a Policy,
    /// The pins to keep where they fit.
    pub old: &'a Baselines,
    /// Those of `extends` that move to the newest commit, by name, with their own baselines.
    pub moving: &'a BTreeSet<String>,
    pub unmoved: Unmoved,
    /// With none, a baseline that would have to be fetched makes the lock stale.
    pub open_sources: Option<&'a dyn Fn() -> Result<Sources, Error>>,
}

pub fn pin_baselines(inputs: BaselineInputs) -> Result<Baselines> {
    let mut walk = Walk::new(&inputs);
    for extend in inputs.extends {
        walk.visit(extend, None, inputs.moving.contains(&extend.name()))?;
    }
    Ok(walk.pinned)
}

/// Why each of the `locked` baselines is not what its repository holds at its commit. `sources` must
/// have an empty cache.
pub fn prove_baselines(
    root: &Path,
    requirements: &Requirements,
    locked: &Baselines,
    sources: &Sources,
) -> Result<Vec<String>> {
    let mut untruths = Vec::new();
    let (old, moving, policy) =
        (&Baselines::new(), &BTreeSet::new(), &requirements.policy.for_baselines());
    let inputs = BaselineInputs {
        root,
        extends: &requirements.extends,
        policy,
        old,
        moving,
        unmoved: Unmoved::Reread,
        open_sources: None,
    };
    let mut walk = Walk { given: Some(sources), ..Walk::new(&inputs) };
    walk.chosen.extend(locked.iter().filter_map(|(name, it)| Some((name.clone(), it.commit?))));
    for extend in inputs.extends {
        walk.visit(extend, None, false)?;
    }
    for (name, baseline) in locked.iter().filter(|(_, it)| it.commit.is_some()) {
        let release = Release { commit: baseline.commit, ..Release::default() };
        if walk.pinned.get(name) != Some(baseline) {
            untruths.push(format!(
                "the baseline `{name}`: it is not what commit {} holds",
                baseline.label()
            ));
        } else if !sources.get(&baseline.location)?.is_published(&release)? {
            untruths.push(format!("the baseline `{name}`: its commit is in no branch or tag"));
        }
    }
    Ok(untruths)
}

struct Walk<'a> {
    inputs: &'a BaselineInputs<'a>,
    sources: OnceCell<Result<Sources, Error>>,
    /// To be used in place of those.
    given: Option<&'a Sources>,
    pinned: Baselines,
    /// The commits that a baseline's own lock has chosen for the baselines under it.
    chosen: BTreeMap<String, ObjectId>,
    /// The manifests that lead to the one being read: what tells each from any other, and its name.
    trail: Vec<(String, String)>,
}

impl<'a> Walk<'a> {
    fn new(inputs: &'a BaselineInputs<'a>) -> Self {
        let trail =
            vec![(inputs.root.join(MANIFEST).display().to_string(), "the project".to_owned())];
        let (sources, given, pinned, chosen) = Default::default();
        Self { inputs, sources, given, pinned, chosen, trail }
    }

    fn visit(&mut self, extend: &Extend, parent: Option<&str>, moves: bool) -> Result<()> {
        let name = extend.name_under(parent);
        self.enter(extend)?;
        let blame = |why: Unresolved| why.context(format!("could not read the baseline `{name}`"));
        let baseline = self.pin(extend, &name, moves).map_err(blame)?;
        let extends =
            Requirements::of_baseline(&baseline.manifest).map_err(|it| blame(it.into()))?.extends;
        for (under, commit) in &baseline.pins.baselines {
            self.chosen.entry(format!("{name}{THROUGH}{under}")).or_insert(*commit);
        }
        self.pinned.insert(name.clone(), baseline);
        for extend in &extends {
            self.visit(extend, Some(&name), moves)?;
        }
        self.trail.pop();
        Ok(())
    }

    fn enter(&mut self, extend: &Extend) -> Result<(), Error> {
        let [_, manifest, _] = extend.paths();
        let identity = match &extend.location {
            Location::Path(_) => {
                let path = manifest.parse::<LocalPath>()?.under(self.inputs.root);
                fs::real_path(&path)?.display().to_string()
            }
            location => format!("{location} {manifest} {:?}", extend.request.selector),
        };
        let is_cycle = self.trail.iter().any(|(known, _)| *known == identity);
        self.trail.push((identity, format!("`{}`", extend.name())));
        if is_cycle {
            let names = Vec::from_iter(self.trail.iter().map(|(_, name)| name.as_str()));
            return Err(Error::new("the baselines extend each other in a cycle")
                .details([names.join(" extends ")])
                .hint("take one of them out of `extends`"));
        }
        if self.pinned.len() >= MOST {
            return Err(Error::new(format!("the project has more than {MOST} baselines")));
        }
        Ok(())
    }

    fn pin(&self, extend: &Extend, name: &str, moves: bool) -> Result<Baseline> {
        self.inputs.policy.admit(&extend.location)?;
        if extend.location.is_path() {
            let read_file =
                |path: &str| Ok(text::read(&path.parse::<LocalPath>()?.under(self.inputs.root))?);
            return Ok(read(extend, None, &read_file)?);
        }
        let (old, chosen) = (self.inputs.old.get(name), self.chosen.get(name).copied());
        let old = old.filter(|old| old.fits(extend) && (chosen.is_none() || old.commit == chosen));
        if let Some(old) = old
            && (!moves || chosen.is_some())
        {
            return Ok(old.clone());
        }
        let sources = match (self.given, self.inputs.open_sources) {
            (Some(sources), _) => sources,
            (None, Some(open)) => self.sources.get_or_init(open).as_ref().map_err(Error::clone)?,
            (None, None) => {
                return Err(Unresolved::Stale(vec![format!(
                    "the baseline `{name}` is not locked"
                )]));
            }
        };
        let release = release_of(sources, extend, chosen)?;
        if let Some(old) = old
            && old.commit == release.commit
            && self.inputs.unmoved == Unmoved::Keep
        {
            return Ok(old.clone());
        }
        let new = fetch(sources, extend, &release)?;
        // As with a skill, a commit that changes nothing in it is no reason to change the lock.
        Ok(match old {
            Some(old) if says_the_same(sources, old, &new)? => old.clone(),
            _ => new,
        })
    }
}

/// The skills that a baseline keeps in its own repository are named with its commit, so they are
/// compared by their folders.
fn says_the_same(sources: &Sources, old: &Baseline, new: &Baseline) -> Result<bool, Error> {
    let (Some(was), Some(is)) = (old.commit, new.commit) else { return Ok(false) };
    let text = |baseline: &Baseline| json!(baseline.manifest).to_string();
    if old.pins != new.pins || text(old) != text(new).replace(&is.to_string(), &was.to_string()) {
        return Ok(false);
    }
    if text(old) == text(new) {
        return Ok(true);
    }
    // A baseline under this one is named with the commit too, and what it holds is not known yet.
    if new.manifest.get("project").is_some_and(|it| it.to_string().contains(&is.to_string())) {
        return Ok(false);
    }
    let source = sources.get(&new.location)?;
    let folder_id = |commit, folder: &str| {
        let release = Release { commit: Some(commit), ..Release::default() };
        source.search(&release, &Subdir::default())?.tree.folder_id(folder)
    };
    for entry in new.manifest.values().filter_map(Value::as_object).flat_map(Map::values) {
        let folder = entry["subdir"].as_str().unwrap_or_default();
        // The old commit may be gone.
        if entry["rev"] == json!(is) && folder_id(was, folder).ok() != Some(folder_id(is, folder)?)
        {
            return Ok(false);
        }
    }
    Ok(true)
}

fn release_of(
    sources: &Sources,
    extend: &Extend,
    commit: Option<ObjectId>,
) -> Result<Release, Error> {
    let selector = match commit {
        Some(commit) => Some(Selector::Rev(commit.to_string().parse()?)),
        None => extend.request.selector.clone(),
    };
    sources.get(&extend.location)?.browse(&Request { selector, ..Request::default() })
}

fn fetch(sources: &Sources, extend: &Extend, release: &Release) -> Result<Baseline, Error> {
    let tree = &sources.get(&extend.location)?.search(release, &Subdir::default())?.tree;
    let [_, manifest, lock] = extend.paths();
    let mut present = Vec::new();
    for path in [manifest, lock] {
        let path: Subdir = path.parse()?;
        match tree.node(path.as_path())? {
            Some(Node::File { .. }) => present.push(path.to_string()),
            Some(_) => return Err(Error::new(format!("`{path}` is not a plain file"))),
            None => {}
        }
    }
    tree.prefetch(&present)?;
    read(extend, release.commit, &|path: &str| {
        let path = path.parse::<Subdir>()?.to_string();
        if !present.contains(&path) {
            return Ok(None);
        }
        if tree.size(&path)? > Some(text::LIMIT) {
            return Err(Error::new(format!("`{path}` is larger than {} MiB", text::LIMIT >> 20)));
        }
        Ok(Some(Text::decode(&tree.content(&path)?.read()?)?))
    })
}

fn read(
    extend: &Extend,
    commit: Option<ObjectId>,
    read_file: &dyn Fn(&str) -> Result<Option<Text>, Error>,
) -> Result<Baseline, Error> {
    let [_, manifest, lock] = extend.paths();
    let text = read_file(&manifest)?.ok_or_else(|| {
        Error::new(format!("there is no `{}`", manifest.trim_start_matches("./")))
            .hint(format!("a baseline is a folder that holds a {MANIFEST}"))
    })?;
    let requirements = Requirements::parse(text.clone())?;
    let lock = read_file(&lock)?.map(LockFile::parse).transpose()?.unwrap_or_default();
    let is_stale = |own: &Extend| lock.baselines.get(&own.name()).is_some_and(|it| !it.fits(own));
    if lock.theirs.is_some() || requirements.extends.iter().any(is_stale) {
        return Err(Error::new(format!("its {LOCK} does not fit its {MANIFEST}"))
            .hint("its owner must lock it again"));
    }
    Ok(Baseline {
        location: extend.location.clone(),
        commit,
        request: extend.request.clone(),
        manifest: portable(&text.content, extend, commit)?,
        pins: pins_of(&lock),
    })
}

fn pins_of(lock: &Lock) -> Pins {
    let mut pins = Pins::default();
    for entry in lock.entries().cloned() {
        let Locked { id, pin, request, included_by, listed, requires, unmet, .. } = entry;
        let bare = Locked { request, included_by, listed, requires, unmet, ..Locked::new(id, pin) };
        pins.skills.insert(bare.name().clone(), bare);
    }
    for (package, version) in &lock.packages {
        pins.packages.extend(version.clone().map(|version| (package.clone(), version)));
    }
    for (name, baseline) in &lock.baselines {
        pins.baselines.extend(baseline.commit.map(|commit| (name.clone(), commit)));
    }
    pins
}
