//! Git repositories, fetched by the user's own `git` and read by `git2`. Nothing is checked out.
//!
//! A locked skill is fetched by its tree id, which brings its own files and no others. Resolving
//! fetches commits without their blobs, and then the blobs of the chosen skills in one batch.

mod objects;
mod refs;
mod remote;
mod store;
mod tree;
mod versions;

use std::sync::Arc;

use objects::Objects;
pub use remote::Shared;
use tree::GitTree;

use super::{Query, Searches, Setting, Source};
use crate::lock::Locked;
use crate::model::{
    Error, GitUrl, Location, ObjectId, Pin, Release, Request, Result, Selector, Subdir,
};
use crate::skill::{SKILL_FILE, Search, Tree};
use crate::sys::memo::Memo;

pub struct GitSource {
    objects: Arc<Objects>,
    searches: Searches,
    /// Each skill's frontmatter versions, by its folder at the tip.
    timelines: Memo<Subdir, Result<Vec<Release>>>,
    cutoff: Option<i64>,
}

fn at_commit(commit: ObjectId) -> Release {
    Release { commit: Some(commit), ..Release::default() }
}

fn commit_of(release: &Release) -> Result<ObjectId> {
    release.commit.ok_or_else(|| Error::new("a git pin has no commit"))
}

impl GitSource {
    pub fn new(url: &GitUrl, setting: &Arc<Setting>) -> Self {
        Self {
            objects: Arc::new(Objects::new(url, setting)),
            searches: Searches::new(&Location::Git(url.clone())),
            timelines: Memo::default(),
            cutoff: setting.cutoff,
        }
    }

    /// The release that a tag, branch or commit names, or the default branch.
    fn named(&self, selector: Option<&Selector>, locked: Option<&Locked>) -> Result<Release> {
        let tip = match selector {
            Some(Selector::Tag(tag)) => {
                let commit = self.objects.refs()?.tag(tag)?;
                return Ok(Release { tag: Some(tag.clone()), ..at_commit(commit) });
            }
            Some(Selector::Rev(rev)) => {
                let pinned = locked.and_then(|entry| entry.pin.commit());
                let pinned = pinned.filter(|commit| commit.to_string().starts_with(rev.as_str()));
                return pinned.map_or_else(|| self.objects.complete(rev), Ok).map(at_commit);
            }
            Some(Selector::Branch(branch)) => self.objects.refs()?.branch(branch)?,
            Some(Selector::Version(_)) | None => self.objects.refs()?.head()?,
        };
        if self.is_old_enough(tip, locked)? {
            return Ok(at_commit(tip));
        }
        for commit in self.objects.first_parents(tip)? {
            if self.is_old_enough(commit, locked)? {
                return Ok(at_commit(commit));
            }
        }
        Err(Error::new("no commit is as old as `policy.min-age` asks")
            .hint("wait, or name a commit with `rev`"))
    }

    /// What is locked always is, so that `min-age` never moves a pin backwards.
    fn is_old_enough(&self, commit: ObjectId, locked: Option<&Locked>) -> Result<bool> {
        match self.cutoff {
            Some(cutoff) if !is_pinned_at(locked, commit) => {
                Ok(self.objects.commit(commit)?.time <= cutoff)
            }
            _ => Ok(true),
        }
    }

    fn tree_at(&self, commit: ObjectId) -> Result<Arc<dyn Tree>> {
        let root = self.objects.commit(commit)?.tree;
        Ok(Arc::new(GitTree::new(&self.objects, root, commit)))
    }

    /// Fetches the commits that the queries will most likely select, and then their skills' blobs.
    fn fetch_ahead(&self, queries: &[Query]) -> Result<()> {
        let likely = queries.iter().filter_map(|query| Some((query, self.likely(query).ok()?)));
        let moved = Vec::from_iter(likely.filter(|(query, at)| !is_pinned_at(query.locked, *at)));
        self.objects.fetch_commits(&Vec::from_iter(moved.iter().map(|(_, commit)| *commit)))?;

        let (mut blobs, mut commits) = (Vec::new(), Vec::new());
        for (query, commit) in moved {
            let search = self.search(&at_commit(commit), &query.within())?;
            let root = self.objects.commit(commit)?.tree;
            let folders = query.guess(&search)?;
            for folder in &folders {
                let id = search.tree.folder_id(folder.as_path())?;
                match id.filter(|id| query.locked.is_none_or(|entry| entry.pin.tree() != Some(*id)))
                {
                    Some(id) => blobs.extend(self.objects.store.contents(id).0),
                    None if query.request.range().is_none() => {}
                    None => blobs.extend(self.objects.store.find(root, &folder.join(SKILL_FILE))),
                }
            }
            commits.push(commit);
        }
        self.objects.fetch_blobs(&blobs, &commits)
    }
}

fn is_pinned_at(locked: Option<&Locked>, commit: ObjectId) -> bool {
    locked.is_some_and(|entry| entry.pin.commit() == Some(commit))
}

impl Source for GitSource {
    fn browse(&self, request: &Request) -> Result<Release> {
        if let Some(range) = request.range() {
            let mut tags = self.objects.refs()?.version_tags(&[]).into_iter();
            let fitting = tags.find(|tag| range.admits(tag.version.as_deref()));
            if let Some(release) = fitting {
                return Ok(release);
            }
        }
        self.named(request.selector.as_ref(), None)
    }

    fn search(&self, release: &Release, within: &Subdir) -> Result<Arc<Search>> {
        let commit = commit_of(release)?;
        self.searches.get(commit.to_string(), within, || self.tree_at(commit))
    }

    fn prepare(&self, queries: &[Query]) {
        // Whatever went wrong comes up again when the query that it concerns is answered.
        drop(self.fetch_ahead(queries));
    }

    fn select(&self, query: &Query) -> Result<Release> {
        match query.request.range() {
            Some(range) => self.best_in(range, query),
            None => self.named(query.request.selector.as_ref(), query.locked),
        }
    }

    fn newest(&self, query: &Query) -> Result<Option<Release>> {
        self.newest_version(query)
    }

    fn versions(&self, query: &Query) -> Result<Vec<Release>> {
        let mut versions = self.all_versions(query)?;
        let commits = Vec::from_iter(versions.iter().filter_map(|release| release.commit));
        self.objects.fetch_commits(&commits)?;
        let is_old_enough = |commit| self.is_old_enough(commit, query.locked).unwrap_or(false);
        versions.retain(|release| release.commit.is_some_and(is_old_enough));
        let selectors =
            versions.iter().filter_map(|release| release.commit?.to_string().parse().ok());
        let requests =
            Vec::from_iter(selectors.map(|rev| Request {
                selector: Some(Selector::Rev(rev)),
                ..query.request.clone()
            }));
        self.prepare(&Vec::from_iter(requests.iter().map(|request| Query { request, ..*query })));
        Ok(versions)
    }

    fn prepare_restore(&self, pins: &[&Pin]) {
        let pins = pins.iter().filter_map(|pin| pin.tree().zip(pin.commit()));
        // A failure is remembered, and reported for each skill that it leaves incomplete.
        drop(self.objects.fetch_trees(&Vec::from_iter(pins)));
    }

    fn restore(&self, pin: &Pin) -> Result<(Arc<dyn Tree>, Subdir)> {
        let commit = commit_of(&pin.release())?;
        let Some(tree) = pin.tree() else {
            return Ok((self.tree_at(commit)?, pin.subdir().clone()));
        };
        self.objects.fetch_trees(&[(tree, commit)])?;
        Ok((Arc::new(GitTree::new(&self.objects, tree, commit)), Subdir::default()))
    }

    fn date(&self, release: &Release) -> Result<Option<i64>> {
        Ok(Some(self.objects.commit(commit_of(release)?)?.time))
    }

    fn history(&self, release: &Release) -> Result<Vec<Release>> {
        Ok(self.objects.ancestors(commit_of(release)?)?.into_iter().map(at_commit).collect())
    }

    fn follows(&self, old: &Release, new: &Release) -> Result<bool> {
        self.objects.descends(commit_of(new)?, commit_of(old)?)
    }

    fn is_published(&self, release: &Release) -> Result<bool> {
        self.objects.is_published(commit_of(release)?)
    }

    fn ref_names(&self) -> Result<Vec<Selector>> {
        Ok(self.objects.refs()?.selectors())
    }
}
