//! Pinning the baselines, which comes before all else: they say what there is to resolve.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::unresolved::{Result, Unresolved};
use crate::lock::{
    Baseline, Baselines, Graph, Lock, LockFile, Locked, LockedTree, MOST_BASELINES, Pins,
    certificates_in, step, sure_steps, too_many_baselines,
};
use crate::model::{Error, LocalPath, Location, ObjectId, Release, Request, Selector, Subdir};
use crate::project::{LOCK, MANIFEST, TREES};
use crate::requirements::{Extend, Policy, Requirements, portable, trust_files};
use crate::skill::{Node, Tree};
use crate::source::Sources;
use crate::sys::fs;
use crate::sys::text::{self, Text};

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
    Walk::new(&inputs, None).run()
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
    let inputs = BaselineInputs {
        root,
        extends: &requirements.extends,
        policy: &requirements.policy.for_baselines(),
        old: locked,
        moving: &BTreeSet::new(),
        unmoved: Unmoved::Reread,
        open_sources: None,
    };
    let proven = Walk::new(&inputs, Some(sources)).run()?;
    for (name, baseline) in locked.iter().filter(|(_, baseline)| baseline.commit.is_some()) {
        let release = Release { commit: baseline.commit, ..Release::default() };
        if proven.get(name) != Some(baseline) {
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
    /// With these, every baseline is read again from them, at the commit that is locked.
    proving: Option<&'a Sources>,
    graph: Graph,
    /// Kept so that a baseline's own are not gone through again for every way that leads to it.
    visits: Vec<Visit<'a>>,
    /// The baselines that lead to the one being read, the outermost first.
    trail: Vec<Rc<Outer>>,
}

/// How a baseline was come to, and its place in the graph.
struct Visit<'a> {
    old_name: Option<&'a String>,
    moves: bool,
    trail: Vec<Rc<Outer>>,
    place: usize,
}

struct Outer {
    /// What tells its manifest from any other.
    identity: String,
    own_name: String,
    pins: Arc<Pins>,
}

/// The commit that the outermost lock on a trail has chosen for a step.
fn chosen(trail: &[Rc<Outer>], step: &str) -> Option<ObjectId> {
    trail.iter().find_map(|outer| outer.pins.baselines.get(step).copied())
}

impl<'a> Walk<'a> {
    fn new(inputs: &'a BaselineInputs<'a>, proving: Option<&'a Sources>) -> Self {
        let sources = OnceCell::new();
        Self {
            inputs,
            sources,
            proving,
            graph: Graph::default(),
            visits: Vec::new(),
            trail: Vec::new(),
        }
    }

    fn run(mut self) -> Result<Baselines> {
        let BaselineInputs { extends, old, moving, .. } = self.inputs;
        let mut direct = Vec::new();
        for extend in *extends {
            let name = extend.name();
            let locked = old.get_key_value(&name).map(|(name, _)| name);
            direct.push(self.visit(extend, locked.as_slice(), moving.contains(&name))?);
        }
        Ok(self.graph.named(&direct))
    }

    /// Pins a baseline and its own, and returns its place in the graph. `locked` names the
    /// baselines that the lock has where this one is asked for.
    fn visit(&mut self, extend: &Extend, locked: &[&'a String], moves: bool) -> Result<usize> {
        let own_name = extend.name();
        let outer = self.trail.last();
        let name = outer.map_or_else(|| own_name.clone(), |outer| step(&outer.own_name, &own_name));
        let identity = self.identity(extend)?;
        let chosen = chosen(&self.trail, &name);
        let mut locked_here = locked.iter().filter_map(|name| self.inputs.old.get_key_value(*name));
        let (old_name, old) = locked_here.find(|(_, old)| old.fits(extend)).unzip();

        let blame = |why: Unresolved| why.context(format!("could not read the baseline `{name}`"));
        let baseline = self.pin(extend, &name, old, chosen, moves).map_err(blame)?;
        let is_repeat = |earlier: &&Visit| {
            let (known, _) = &self.graph.nodes[earlier.place];
            let is_same = known.fits(extend) && known.commit == baseline.commit;
            let starts_alike = earlier.old_name == old_name && earlier.moves == moves;
            is_same && starts_alike && self.has_same_choices(earlier)
        };
        if let Some(earlier) = self.visits.iter().find(is_repeat) {
            return Ok(earlier.place);
        }

        let alone = Requirements::of_baseline(&baseline.manifest);
        let extends = alone.map_err(|why| blame(why.into()))?.extends;
        let locked = Vec::from_iter(old.into_iter().flat_map(|old| &old.extends));
        self.trail.push(Rc::new(Outer { identity, own_name, pins: Arc::clone(&baseline.pins) }));
        let inner = extends.iter().map(|extend| self.visit(extend, &locked, moves));
        let inner = inner.collect::<Result<_>>()?;
        self.trail.pop();
        let place = self.graph.add(baseline, inner)?;
        self.visits.push(Visit { old_name, moves, trail: self.trail.clone(), place });
        Ok(place)
    }

    /// Whether the locks on the trail choose what those of an earlier visit did, for all below it.
    fn has_same_choices(&self, earlier: &Visit) -> bool {
        let nodes = &self.graph.nodes;
        let mut below = BTreeSet::from([earlier.place]);
        // A baseline comes after all that it extends.
        while let Some((outer, inner)) = below.pop_last().map(|place| &nodes[place]) {
            below.extend(inner);
            for (inner, _) in inner.iter().map(|&place| &nodes[place]) {
                let step = step(&outer.own_name(), &inner.own_name());
                if chosen(&self.trail, &step) != chosen(&earlier.trail, &step) {
                    return false;
                }
            }
        }
        true
    }

    /// What tells a baseline's manifest from any other, unless it is on the trail already.
    fn identity(&self, extend: &Extend) -> Result<String, Error> {
        let [_, manifest, _] = extend.paths();
        let identity = match &extend.location {
            Location::Path(_) => {
                let path = manifest.parse::<LocalPath>()?.under(self.inputs.root);
                fs::real_path(&path)?.display().to_string()
            }
            location => format!("{location} {manifest} {:?}", extend.request.selector),
        };
        let is_project = Path::new(&identity) == self.inputs.root.join(MANIFEST);
        if is_project || self.trail.iter().any(|outer| outer.identity == identity) {
            let names =
                self.trail.iter().map(|outer| outer.own_name.clone()).chain([extend.name()]);
            let chain = String::from_iter(names.map(|name| format!(" extends `{name}`")));
            return Err(Error::new("the baselines extend each other in a cycle")
                .details([format!("the project{chain}")])
                .hint("take one of them out of `extends`"));
        }
        if self.trail.len() == MOST_BASELINES || self.visits.len() > MOST_BASELINES.pow(2) {
            return Err(too_many_baselines());
        }
        Ok(identity)
    }

    fn pin(
        &self,
        extend: &Extend,
        name: &str,
        old: Option<&Baseline>,
        chosen: Option<ObjectId>,
        moves: bool,
    ) -> Result<Baseline> {
        self.inputs.policy.admit(&extend.location)?;
        if extend.location.is_path() {
            let read_file =
                |path: &str| Ok(text::read(&path.parse::<LocalPath>()?.under(self.inputs.root))?);
            return Ok(read(extend, None, &read_file)?);
        }
        if let Some(sources) = self.proving {
            let release = release_of(sources, extend, old.and_then(|old| old.commit).or(chosen))?;
            return Ok(fetch(sources, extend, &release)?);
        }
        let old = old.filter(|old| chosen.is_none() || old.commit == chosen);
        if let Some(old) = old
            && (!moves || chosen.is_some())
        {
            return Ok(old.clone());
        }
        let Some(open) = self.inputs.open_sources else {
            return Err(Unresolved::Stale(vec![format!("the baseline `{name}` is not locked")]));
        };
        let sources = self.sources.get_or_init(open).as_ref().map_err(Error::clone)?;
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
    let has_same_files = old.pins == new.pins && old.roots == new.roots;
    if !has_same_files || text(old) != text(new).replace(&is.to_string(), &was.to_string()) {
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
    let files = &*sources.get(&extend.location)?.search(release, &Subdir::default())?.tree;
    let [_, manifest, lock] = extend.paths();
    let both = plain_file(files, &manifest)?.into_iter().chain(plain_file(files, &lock)?);
    files.prefetch(&Vec::from_iter(both))?;
    read(extend, release.commit, &|path| text_in(files, path))
}

fn plain_file(files: &dyn Tree, path: &str) -> Result<Option<String>, Error> {
    let path: Subdir = path.parse()?;
    match files.node(path.as_path())? {
        Some(Node::File { .. }) => Ok(Some(path.to_string())),
        Some(_) => Err(Error::new(format!("`{path}` is not a plain file"))),
        None => Ok(None),
    }
}

fn text_in(files: &dyn Tree, path: &str) -> Result<Option<Text>, Error> {
    let Some(path) = plain_file(files, path)? else { return Ok(None) };
    files.prefetch(std::slice::from_ref(&path))?;
    if files.size(&path)? > Some(text::LIMIT) {
        return Err(Error::new(format!("`{path}` is larger than {} MiB", text::LIMIT >> 20)));
    }
    Ok(Some(Text::decode(&files.content(&path)?.read()?)?))
}

/// One of the package trees that a baseline pins, with its file.
pub(super) fn tree_of(
    sources: &Sources,
    baseline: &Baseline,
    tree: &LockedTree,
) -> Result<LockedTree, Error> {
    let extend = Extend { location: baseline.location.clone(), request: baseline.request.clone() };
    let [folder, ..] = extend.paths();
    let path = format!("{folder}/{TREES}/{}", tree.name.as_str());
    let text = if extend.location.is_path() {
        text::read(&path.parse::<LocalPath>()?.under(&sources.setting.root))?
    } else {
        let release = release_of(sources, &extend, baseline.commit)?;
        text_in(&*sources.get(&extend.location)?.search(&release, &Subdir::default())?.tree, &path)?
    };
    let mut tree = tree.clone();
    tree.read(text.as_ref().map(|text| text.content.as_str()));
    tree.members().map_err(|error| {
        error
            .context(format!("in the baseline `{}`", extend.name()))
            .hint("its owner must lock it again")
    })?;
    Ok(tree)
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
    if let Some((name, _)) = requirements.servers.iter().find(|(_, server)| server.holds_secret()) {
        return Err(Error::new(format!("its server `{name}` holds what looks like a secret"))
            .hint(
                "its owner must put `${NAME}` in its place, or it would be copied to your lock",
            ));
    }
    let lock = read_file(&lock)?.map(LockFile::parse).transpose()?.unwrap_or_default();
    let is_stale = |own: &Extend| lock.baselines.get(&own.name()).is_some_and(|it| !it.fits(own));
    if lock.theirs.is_some() || requirements.extends.iter().any(is_stale) {
        return Err(Error::new(format!("its {LOCK} does not fit its {MANIFEST}"))
            .hint("its owner must lock it again"));
    }
    let manifest = portable(&text.content, extend, commit)?;
    let mut roots = BTreeMap::new();
    for (file, path) in trust_files(&manifest, extend)? {
        let pem = read_file(&path)?.ok_or_else(|| Error::new("it does not exist"));
        let certificates = pem.and_then(|pem| certificates_in(pem.content.as_bytes()));
        let blame = |error: Error| error.context(format!("could not trust `{file}`"));
        roots.insert(file.clone(), certificates.map_err(blame)?);
    }
    Ok(Baseline {
        location: extend.location.clone(),
        commit,
        request: extend.request.clone(),
        extends: Vec::new(),
        manifest,
        roots,
        pins: Arc::new(pins_of(&lock, &extend.name())),
    })
}

/// What the lock of the baseline called `own_name` has chosen.
fn pins_of(lock: &Lock, own_name: &str) -> Pins {
    let mut pins = Pins::default();
    for entry in lock.entries().cloned() {
        let Locked { id, pin, request, included_by, listed, requires, unmet, .. } = entry;
        let bare = Locked { request, included_by, listed, requires, unmet, ..Locked::new(id, pin) };
        pins.skills.insert(bare.name().clone(), Arc::new(bare));
    }
    for (package, version) in &lock.packages {
        pins.packages.extend(version.clone().map(|version| (package.clone(), version)));
    }
    pins.trees = lock.trees.clone();
    pins.trees.retain(|_, tree| tree.hash.is_some());
    let mut steps = Vec::new();
    for (name, baseline) in &lock.baselines {
        if *name == baseline.own_name() {
            steps.push((own_name.to_owned(), baseline));
        }
        let inner = baseline.extends.iter().filter_map(|name| lock.baselines.get(name));
        steps.extend(inner.map(|inner| (baseline.own_name(), inner)));
    }
    let steps = steps.into_iter();
    pins.baselines = sure_steps(
        steps.filter_map(|(outer, inner)| Some((step(&outer, &inner.own_name()), inner.commit?))),
    );
    pins
}
