//! Git repositories. Nothing is checked out: objects are fetched into the cache, and read by `git2`.
//!
//! A locked skill is fetched by its tree id, which brings its own files and no others, and beside
//! that its commit without any blobs, which proves the pin. Resolving fetches commits without their
//! blobs, and then the blobs of the chosen skills in one batch.
//!
//! | Module | Its one job |
//! |---|---|
//! | `versions`, `timeline` | Which commit a range means, by tags or by frontmatter |
//! | `proof` | Whether a pin's `tree` is the folder that it names |
//! | `whole`, `submodules`, `lfs` | A tree with what it only points to |
//! | `tree` | A tree as its repository stores it |
//! | `objects`, `store` | What to ask a server for; what the cache has |
//! | `remote`, `refs` | Asking a server, directly or through git; its branches and tags |

mod lfs;
mod objects;
mod past;
mod proof;
mod refs;
mod remote;
mod store;
mod submodules;
mod timeline;
mod tree;
mod versions;
mod whole;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use objects::Objects;
pub use remote::Shared;
use submodules::Submodules;
use tree::GitTree;
use whole::{Follow, WholeTree};

use super::{Query, Searches, Setting, Source};
use crate::lock::Locked;
use crate::model::{
    Error, GitUrl, Kind, Location, ObjectId, Pin, Release, Request, Result, Selector, Subdir,
    markdown_stem,
};
use crate::skill::{Outline, Search, Tree, marketplace};
use crate::sys::memo::Memo;
use crate::sys::parallel;

pub struct GitSource {
    objects: Arc<Objects>,
    submodules: Arc<Submodules>,
    /// The tree of each commit.
    trees: Memo<ObjectId, Result<Arc<GitTree>>>,
    searches: Searches,
    /// Each skill's frontmatter versions, by its folder at the tip.
    past: Memo<ObjectId, Result<past::Skills>>,
    timelines: Memo<(Kind, Subdir), Result<Vec<Release>>>,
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
            submodules: Arc::new(Submodules::new(setting)),
            trees: Memo::default(),
            searches: Searches::new(&Location::Git(url.clone())),
            timelines: Memo::default(),
            past: Memo::default(),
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
                return match locked.and_then(|entry| entry.pin.commit()) {
                    Some(pinned) if pinned.to_string().starts_with(rev.as_str()) => {
                        Ok(at_commit(pinned))
                    }
                    _ => self.objects.complete(rev).map(at_commit),
                };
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

    fn tree_at(&self, commit: ObjectId) -> Result<Arc<GitTree>> {
        self.trees.get(commit, || GitTree::of_commit(&self.objects, commit).map(Arc::new))
    }

    fn whole(&self, tree: Arc<GitTree>, folder: Subdir, follow: Follow) -> Arc<dyn Tree> {
        Arc::new(WholeTree::new(tree, folder, follow, &self.submodules))
    }

    /// The repository that has a pin's `tree`, which may be a submodule, and the commit there.
    fn home_of(&self, pin: &Pin) -> Result<(Arc<Objects>, ObjectId)> {
        match pin.external().submodule_around(pin.subdir()) {
            Some(submodule) => Ok((self.submodules.open(&submodule.git)?, submodule.commit)),
            None => Ok((Arc::clone(&self.objects), commit_of(&pin.release())?)),
        }
    }

    /// Fetches the commits that the queries will most likely select, and then their skills' blobs.
    fn fetch_ahead(&self, queries: &[Query]) -> Result<()> {
        let mut moved = Vec::new();
        for query in queries {
            if let Ok(commit) = self.likely(query)
                && !is_pinned_at(query.locked, commit)
            {
                moved.push((query, commit));
            }
        }
        self.objects.fetch_commits(&moved.iter().map(|(_, commit)| *commit).collect_vec())?;

        // Only files say for sure where a plugin is. With a good guess, one request brings both.
        let plugins = moved.iter().filter(|(query, _)| query.kind == Kind::Plugin);
        let mut signposts = Vec::new();
        for (commit, within) in BTreeSet::from_iter(plugins.map(|(it, at)| (*at, it.within()))) {
            signposts.extend(self.signposts(commit, &within)?);
        }
        if signposts.iter().any(|file| !self.objects.store.has(*file)) {
            self.fetch_folders(&moved, Query::first_guess, signposts)?;
        }
        self.fetch_folders(&moved, Query::guess, Vec::new())
    }

    /// The blob of a rule, an agent or a command, in a commit that has been fetched.
    fn markdown_at(&self, commit: ObjectId, path: &Subdir) -> Option<ObjectId> {
        markdown_stem(path.as_path())?;
        let is_folder = self.tree_at(commit).ok()?.folder_id(path.as_path()).ok()?.is_some();
        let root = self.objects.commit(commit).ok()?.tree;
        self.objects.store.find(root, path.as_path()).filter(|_| !is_folder)
    }

    /// The blobs that name a commit's plugins: its marketplace, or else their manifests.
    fn signposts(&self, commit: ObjectId, within: &Subdir) -> Result<Vec<ObjectId>> {
        let root = self.objects.commit(commit)?.tree;
        let find = |file: &str| self.objects.store.find(root, file);
        if let Some(marketplace) = marketplace::FILES.into_iter().find_map(find) {
            return Ok(vec![marketplace]);
        }
        let search = self.search(&at_commit(commit), within)?;
        Ok(search.plugin_manifests()?.iter().filter_map(|file| find(file)).collect())
    }

    /// Fetches `blobs`, and those of the folders that `guess` gives for each query, in one request.
    fn fetch_folders<'a>(
        &self,
        moved: &[(&Query<'a>, ObjectId)],
        guess: fn(&Query<'a>, &Search) -> Result<Vec<Subdir>>,
        mut blobs: Vec<ObjectId>,
    ) -> Result<()> {
        let mut in_submodules = Vec::new();
        for &(query, commit) in moved {
            let search = self.search(&at_commit(commit), &query.within())?;
            for folder in guess(query, &search)? {
                if let Some(blob) = self.markdown_at(commit, &folder) {
                    blobs.push(blob);
                    continue;
                }
                let Some(id) = self.tree_at(commit)?.folder_id(folder.as_path())? else {
                    in_submodules.push((Arc::clone(&search), folder));
                    continue;
                };
                if query.locked.is_none_or(|entry| entry.pin.tree() != Some(id)) {
                    blobs.extend(self.objects.store.contents(id).0);
                } else if query.request.range().is_some() {
                    blobs.extend(self.objects.store.find(id, query.version_file()));
                }
            }
        }
        self.objects.fetch_blobs(&blobs, &moved.iter().map(|(_, commit)| *commit).collect_vec())?;
        let fetched = parallel::map(in_submodules, |(search, folder)| {
            search.tree.prefetch(&Outline::of(&*search.tree, &folder)?.sources())
        });
        fetched.into_iter().collect()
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
        let open = || Ok(self.whole(self.tree_at(commit)?, Subdir::default(), Follow::Declared));
        self.searches.get(commit.to_string(), within, open)
    }

    fn prepare(&self, queries: &[Query]) {
        // Whatever went wrong comes up again when the query that it concerns is answered.
        drop(self.fetch_ahead(queries));
    }

    fn select(&self, query: &Query) -> Result<Release> {
        match query.request.range() {
            Some(range) => self.best_in(range, query),
            None => self
                .before_skipped(self.named(query.request.selector.as_ref(), query.locked)?, query),
        }
    }

    fn newest(&self, query: &Query) -> Result<Option<Release>> {
        self.newest_version(query)
    }

    fn versions(&self, query: &Query) -> Result<Vec<Release>> {
        let mut versions = self.all_versions(query)?;
        versions.retain(|release| !query.request.skips(release));
        let commits = Vec::from_iter(versions.iter().filter_map(|release| release.commit));
        self.objects.fetch_commits(&commits)?;
        let is_old_enough = |commit| self.is_old_enough(commit, query.locked).unwrap_or(false);
        versions.retain(|release| release.commit.is_some_and(is_old_enough));
        let mut requests = Vec::new();
        for release in &versions {
            let selector = Some(Selector::Rev(commit_of(release)?.to_string().parse()?));
            requests.push(Request { selector, ..query.request.clone() });
        }
        self.prepare(&Vec::from_iter(requests.iter().map(|request| Query { request, ..*query })));
        Ok(versions)
    }

    fn prepare_restore(&self, pins: &[&Pin]) {
        let commits = Vec::from_iter(pins.iter().filter_map(|pin| pin.commit()));
        let own = (Arc::clone(&self.objects), Vec::new(), commits);
        let mut by_repository = BTreeMap::from([(self.objects.remote.url.clone(), own)]);
        for pin in pins {
            if let (Some(tree), Ok((objects, commit))) = (pin.tree(), self.home_of(pin)) {
                let group = by_repository.entry(objects.remote.url.clone());
                let (_, trees, commits) = group.or_insert((objects, Vec::new(), Vec::new()));
                trees.push((tree, commit));
                commits.push(commit);
            }
        }
        // A failure is remembered, and reported for each skill that it leaves incomplete.
        parallel::map(by_repository.values(), |(objects, trees, commits)| {
            drop(objects.fetch_both(trees, commits));
        });
        let file = |pin: &&Pin| {
            let commit = pin.commit().filter(|_| pin.tree().is_none())?;
            Some((self.markdown_at(commit, pin.subdir())?, commit))
        };
        let (blobs, commits): (Vec<_>, Vec<_>) = pins.iter().filter_map(file).unzip();
        drop(self.objects.fetch_blobs(&blobs, &commits));
    }

    fn restore(&self, pin: &Pin) -> Result<(Arc<dyn Tree>, Subdir)> {
        let (root, follow) = (Subdir::default(), Follow::Pinned(pin.external().clone()));
        let Some(id) = pin.tree() else {
            let tree = self.tree_at(commit_of(&pin.release())?)?;
            return Ok((self.whole(tree, root, follow), pin.subdir().clone()));
        };
        let (objects, commit) = self.home_of(pin)?;
        objects.fetch_trees(&[(id, commit)])?;
        proof::prove(&self.objects, &self.submodules, pin, |commit| self.tree_at(commit))?;
        let tree = Arc::new(GitTree::new(&objects, id, commit));
        Ok((self.whole(tree, pin.subdir().clone(), follow), root))
    }

    fn date(&self, release: &Release) -> Result<Option<i64>> {
        Ok(Some(self.objects.commit(commit_of(release)?)?.time))
    }

    fn history(&self, release: &Release) -> Result<Vec<Release>> {
        Ok(self.objects.ancestors(commit_of(release)?)?.into_iter().map(at_commit).collect())
    }

    fn past_skills(&self, release: &Release) -> Result<past::Skills> {
        let tip = commit_of(release)?;
        self.past.get(tip, || past::skills(&self.objects, tip))
    }

    fn follows(&self, old: &Release, new: &Release) -> Result<bool> {
        self.objects.descends(commit_of(new)?, commit_of(old)?)
    }

    fn is_published(&self, release: &Release) -> Result<bool> {
        let sought = commit_of(release)?;
        Ok(self.objects.published(|commit| commit == sought)?.is_some())
    }

    fn ref_names(&self) -> Result<Vec<Selector>> {
        Ok(self.objects.refs()?.selectors())
    }
}
