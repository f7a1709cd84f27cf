//! Pinning the baselines, which comes before all else: they say what there is to resolve.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::unresolved::{Result, Unresolved};
use crate::lock::{Baseline, Baselines, Lock, LockFile, Locked, Pins};
use crate::model::{Error, LocalPath, Location, ObjectId, Request, Selector, Subdir};
use crate::project::{LOCK, MANIFEST};
use crate::requirements::{Extend, Policy, Requirements, THROUGH, portable};
use crate::skill::Node;
use crate::source::Sources;
use crate::sys::fs;
use crate::sys::text::{self, Text};

/// The most baselines that a project may have, those of its baselines included.
const MOST: usize = 64;

pub struct BaselineInputs<'a> {
    pub root: &'a Path,
    pub extends: &'a [Extend],
    pub policy: &'a Policy,
    /// The pins to keep where they fit.
    pub old: &'a Baselines,
    /// Those of `extends` that move to the newest commit, by name, with their own baselines.
    pub moving: &'a BTreeSet<String>,
    /// With none, a baseline that would have to be fetched makes the lock stale.
    pub open_sources: Option<&'a dyn Fn() -> Result<Sources, Error>>,
}

pub fn pin_baselines(inputs: BaselineInputs) -> Result<Baselines> {
    let mut walk = Walk {
        inputs: &inputs,
        sources: OnceCell::new(),
        pinned: Baselines::new(),
        chosen: BTreeMap::new(),
        trail: vec![(inputs.root.join(MANIFEST).display().to_string(), "the project".to_owned())],
    };
    for extend in inputs.extends {
        walk.visit(extend, None, inputs.moving.contains(&extend.name()))?;
    }
    Ok(walk.pinned)
}

struct Walk<'a> {
    inputs: &'a BaselineInputs<'a>,
    sources: OnceCell<Result<Sources, Error>>,
    pinned: Baselines,
    /// The commits that a baseline's own lock has chosen for the baselines under it.
    chosen: BTreeMap<String, ObjectId>,
    /// The manifests that lead to the one being read: what tells each from any other, and its name.
    trail: Vec<(String, String)>,
}

impl Walk<'_> {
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
        let Some(open) = self.inputs.open_sources else {
            return Err(Unresolved::Stale(vec![format!("the baseline `{name}` is not locked")]));
        };
        let new =
            fetch(self.sources.get_or_init(open).as_ref().map_err(Error::clone)?, extend, chosen)?;
        // As with a skill, a commit that changes nothing in it is no reason to change the lock.
        Ok(match old {
            Some(old) if old.manifest == new.manifest && old.pins == new.pins => old.clone(),
            _ => new,
        })
    }
}

fn fetch(sources: &Sources, extend: &Extend, commit: Option<ObjectId>) -> Result<Baseline, Error> {
    let selector = match commit {
        Some(commit) => Some(Selector::Rev(commit.to_string().parse()?)),
        None => extend.request.selector.clone(),
    };
    let source = sources.get(&extend.location)?;
    let release = source.browse(&Request { selector, ..Request::default() })?;
    let tree = &source.search(&release, &Subdir::default())?.tree;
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
    for (name, entry) in lock.skills.clone() {
        let Locked { id, pin, request, included_by, listed, requires, unmet, .. } = entry;
        let bare = Locked { request, included_by, listed, requires, unmet, ..Locked::new(id, pin) };
        pins.skills.insert(name, bare);
    }
    for (package, version) in &lock.packages {
        pins.packages.extend(version.clone().map(|version| (package.clone(), version)));
    }
    for (name, baseline) in &lock.baselines {
        pins.baselines.extend(baseline.commit.map(|commit| (name.clone(), commit)));
    }
    pins
}
