//! A repository's objects: from the store if they are there, else fetched in the most frugal way
//! that the server allows. Success means that they can be read, not that git exited 0.

use std::collections::{BTreeSet, BinaryHeap, HashSet};
use std::mem::discriminant;
use std::sync::{Arc, Mutex, OnceLock};

use super::refs::Refs;
use super::remote::{Remote, Want};
use super::store::{Commit, Store};
use crate::model::{Digest, Error, GitUrl, ObjectId, Result, Rev};
use crate::source::Setting;
use crate::source::cache::GIT;
use crate::sys::{locked, parallel};

pub struct Objects {
    pub store: Store,
    pub remote: Remote,
    asked: Mutex<Vec<Asked>>,
    discarded: OnceLock<Result<()>>,
}

/// Something that this command has asked for, with the server's refusal if there was one.
type Asked = (Want, Option<Error>);

/// Nothing is asked for twice. A kind of request that was refused is tried again only if a full
/// fetch has fallen short.
fn is_futile(want: &Want, asked: &[Asked]) -> bool {
    let has_all = asked.iter().any(|past| matches!(past, (Want::Everything, None)));
    asked.iter().any(|(past, refusal)| {
        let is_refused_kind = refusal.is_some() && discriminant(past) == discriminant(want);
        past == want || is_refused_kind && !has_all
    })
}

fn distinct(ids: impl IntoIterator<Item = ObjectId>) -> Vec<ObjectId> {
    BTreeSet::from_iter(ids).into_iter().collect()
}

impl Objects {
    pub fn new(url: &GitUrl, setting: &Arc<Setting>) -> Self {
        let dir = setting.cache.bucket(GIT).join(&Digest::of(url.identity()).hex()[..32]);
        let remote = Remote::new(url, setting, dir.join("left-to-git"));
        Self { store: Store::new(dir), remote, asked: Mutex::default(), discarded: OnceLock::new() }
    }

    pub fn refs(&self) -> Result<&Refs> {
        self.remote.refs()
    }

    fn ask(&self, want: Want) -> Result<Asked> {
        let refusal = match self.remote.fetch(&want)? {
            Ok(scratch) => self.store.adopt(scratch.path()).map(|()| None)?,
            Err(refusal) => Some(refusal),
        };
        Ok((want, refusal))
    }

    /// Tries each way in turn, and then a full fetch, until `is_done`.
    fn obtain(&self, ways: Vec<Want>, is_done: impl Fn() -> bool) -> Result<bool> {
        let mut asked = locked(&self.asked);
        for want in ways.into_iter().chain([Want::Everything]) {
            if is_done() {
                return Ok(true);
            }
            if is_futile(&want, &asked) {
                continue;
            }
            asked.push(self.ask(want)?);
        }
        match asked.iter().find(|(want, _)| *want == Want::Everything) {
            Some((_, Some(refusal))) if !is_done() => Err(refusal.clone()),
            _ => Ok(is_done()),
        }
    }

    fn gone(commits: &[ObjectId]) -> Error {
        let commits = crate::model::list(commits.iter().map(ObjectId::short));
        Error::missing(format!("the repository does not have the files of commit {commits}")).hint(
            "its history may have been rewritten; nothing was put in their place, and \
             `skillpm update` moves to what is there now",
        )
    }

    /// Throws the store away if it lists an object that could not be read. That is done once, since
    /// another thread that met the same damage must not throw away what was fetched in its place.
    pub fn discard_if_damaged(&self, unreadable: ObjectId) -> Result<()> {
        let discard = || {
            let mut asked = locked(&self.asked);
            asked.retain(|(_, refusal)| refusal.is_some());
            self.store.discard()
        };
        if !self.store.has(unreadable) {
            return Ok(());
        }
        // Offline, nothing could take the place of its sound objects.
        let online = self.remote.setting.require_network("the repository");
        online.map_err(|error| error.context("the cache's copy cannot be read"))?;
        self.discarded.get_or_init(discard).clone()
    }

    pub fn fetch_commits(&self, commits: &[ObjectId]) -> Result<()> {
        let lacks = |commit: &ObjectId| self.store.commit(*commit).is_none();
        let missing = distinct(commits.iter().copied().filter(lacks));
        missing.iter().try_for_each(|commit| self.discard_if_damaged(*commit))?;
        let ways = vec![Want::Outlines(missing.clone()), Want::Snapshots(missing.clone())];
        match self.obtain(ways, || !missing.iter().any(lacks))? {
            true => Ok(()),
            false => Err(Self::gone(&missing)),
        }
    }

    pub fn commit(&self, commit: ObjectId) -> Result<Commit> {
        if let Some(found) = self.store.commit(commit) {
            return Ok(found);
        }
        self.fetch_commits(&[commit])?;
        self.store.commit(commit).ok_or_else(|| Self::gone(&[commit]))
    }

    /// `commits` hold the blobs, for a server that gives no object by its id.
    pub fn fetch_blobs(&self, blobs: &[ObjectId], commits: &[ObjectId]) -> Result<()> {
        let missing = distinct(blobs.iter().copied().filter(|blob| !self.store.has(*blob)));
        let commits = distinct(commits.iter().copied());
        let ways = vec![Want::Objects(missing.clone()), Want::Snapshots(commits.clone())];
        match self.obtain(ways, || missing.iter().all(|blob| self.store.has(*blob)))? {
            true => Ok(()),
            false => Err(Self::gone(&commits)),
        }
    }

    /// Whether the store has a tree with all that it holds.
    fn has_whole(&self, tree: ObjectId) -> bool {
        let (blobs, has_trees) = self.store.contents(tree);
        has_trees && blobs.iter().all(|blob| self.store.has(*blob))
    }

    /// Fetches trees whole. Each comes with a commit that holds it.
    pub fn fetch_trees(&self, pins: &[(ObjectId, ObjectId)]) -> Result<()> {
        let missing = Vec::from_iter(pins.iter().filter(|(tree, _)| !self.has_whole(*tree)));
        for (tree, _) in missing.iter().filter(|(tree, _)| !self.store.contents(*tree).1) {
            self.discard_if_damaged(*tree)?;
        }
        let trees = distinct(missing.iter().map(|(tree, _)| *tree));
        let commits = distinct(missing.iter().map(|(_, commit)| *commit));
        let ways = vec![Want::Objects(trees.clone()), Want::Snapshots(commits.clone())];
        match self.obtain(ways, || trees.iter().all(|tree| self.has_whole(*tree)))? {
            true => Ok(()),
            false => Err(Self::gone(&commits)),
        }
    }

    /// Fetches trees whole, and commits without their blobs. No one request can bring both, since a
    /// filter holds for all that it asks for, so two go out side by side.
    pub fn fetch_both(&self, trees: &[(ObjectId, ObjectId)], commits: &[ObjectId]) -> Result<()> {
        let is_absent = |object: &ObjectId| !self.store.has(*object);
        let absent_commits = distinct(commits.iter().copied().filter(is_absent));
        let ids = trees.iter().map(|(tree, _)| *tree);
        let lacking_trees = distinct(ids.filter(|tree| !self.has_whole(*tree)));
        if !absent_commits.is_empty() && !lacking_trees.is_empty() {
            let mut asked = locked(&self.asked);
            let mut wants = vec![Want::Objects(lacking_trees), Want::Outlines(absent_commits)];
            wants.retain(|want| !is_futile(want, &asked));
            for answer in parallel::map(wants, |want| self.ask(want)) {
                asked.push(answer?);
            }
        }
        // These ask in plainer ways for whatever the server refused.
        self.fetch_trees(trees).and(self.fetch_commits(commits))
    }

    /// The commit that a possibly short id names.
    pub fn complete(&self, rev: &Rev) -> Result<ObjectId> {
        if let Ok(commit) = rev.as_str().parse() {
            return Ok(commit);
        }
        let tips = self.refs()?.commits();
        if let Some(tip) = tips.iter().find(|id| id.to_string().starts_with(rev.as_str())) {
            return Ok(*tip);
        }
        self.obtain(vec![Want::History(tips)], || self.store.complete(rev.as_str()).is_some())?;
        let missing = || Error::missing(format!("no one commit starts with `{rev}`"));
        self.store.complete(rev.as_str()).ok_or_else(missing)
    }

    /// Reads a commit of `tip`'s history. `None` is where a shallow repository's history ends.
    fn in_history(&self, commit: ObjectId, tip: ObjectId) -> Result<Option<Commit>> {
        let fetched = |(want, refusal): &Asked| {
            matches!(want, Want::History(tips) if tips.contains(&tip)) && refusal.is_none()
        };
        if self.store.commit(commit).is_none() && !locked(&self.asked).iter().any(fetched) {
            self.discard_if_damaged(commit)?;
            self.obtain(vec![Want::History(vec![tip])], || self.store.has(commit))?;
        }
        Ok(self.store.commit(commit))
    }

    /// The commits that the branch at `tip` itself has been at, newest first.
    pub fn first_parents(&self, tip: ObjectId) -> Result<Vec<ObjectId>> {
        let (mut line, mut next) = (Vec::new(), Some(tip));
        while let Some(id) = next {
            let Some(commit) = self.in_history(id, tip)? else { break };
            line.push(id);
            next = commit.parents.first().copied();
        }
        Ok(line)
    }

    /// `tip` and all its ancestors, newest first.
    pub fn ancestors(&self, tip: ObjectId) -> Result<Vec<ObjectId>> {
        let (mut pending, mut seen) = (BinaryHeap::from([(0, tip)]), HashSet::from([tip]));
        let mut all = Vec::new();
        while let Some((_, id)) = pending.pop() {
            all.push(id);
            for parent in self.commit(id)?.parents.into_iter().filter(|id| seen.insert(*id)) {
                pending.extend(self.in_history(parent, tip)?.map(|commit| (commit.time, parent)));
            }
        }
        Ok(all)
    }

    /// A commit in the history of some branch or tag, for which `is_sought` holds.
    pub fn published(&self, is_sought: impl Fn(ObjectId) -> bool) -> Result<Option<ObjectId>> {
        let tips = self.refs()?.commits();
        let find = || {
            let mut pending = tips.clone();
            let mut seen = HashSet::<_>::from_iter(tips.clone());
            while let Some(id) = pending.pop() {
                if is_sought(id) {
                    return Some(id);
                }
                let parents = self.store.commit(id).into_iter().flat_map(|commit| commit.parents);
                pending.extend(parents.filter(|parent| seen.insert(*parent)));
            }
            None
        };
        self.obtain(vec![Want::History(tips.clone())], || find().is_some())?;
        Ok(find())
    }

    pub fn descends(&self, commit: ObjectId, ancestor: ObjectId) -> Result<bool> {
        Ok(commit == ancestor
            || self.commit(commit)?.parents.contains(&ancestor)
            || self.ancestors(commit)?.contains(&ancestor))
    }
}
