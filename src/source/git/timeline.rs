//! The versions that a skill's frontmatter has had, and the commit that each of them means.

use std::cmp::Reverse;
use std::collections::HashSet;

use semver::Version;

use super::{GitSource, at_commit, commit_of, is_pinned_at};
use crate::model::{ObjectId, Release, Result, Scheme, Subdir, parse_version, present};
use crate::skill::{Search, Tree};
use crate::source::{Query, Source};

fn from_frontmatter(commit: ObjectId, version: Option<String>) -> Option<Release> {
    let release = Release { version, versions: Some(Scheme::Frontmatter), ..at_commit(commit) };
    number(&release).is_some().then_some(release)
}

fn number(release: &Release) -> Option<Version> {
    parse_version(release.version.as_deref()?)
}

impl GitSource {
    /// The frontmatter version on the default branch now.
    pub(super) fn at_tip(&self, query: &Query) -> Result<Option<Release>> {
        self.version_at(commit_of(&self.named(None, query.locked)?)?, query)
    }

    pub(super) fn version_at(&self, commit: ObjectId, query: &Query) -> Result<Option<Release>> {
        if let Some(pinned) = query.locked.map(|entry| entry.pin.release())
            && pinned.commit == Some(commit)
            && pinned.has_own_label()
        {
            return Ok(from_frontmatter(commit, pinned.version));
        }
        let search = self.search(&at_commit(commit), &query.within())?;
        Ok(from_frontmatter(commit, query.version(&search)?))
    }

    /// Moves a frontmatter version to the tag that has it. Later commits that still say 1.2.0 are
    /// work towards the next release, and not the one that was tagged `v1.2.0`.
    pub(super) fn as_tagged(&self, release: Release, query: &Query) -> Result<Release> {
        let version = number(&release);
        let mut tags = self.own_tags(query)?;
        if !tags.iter().any(|tag| number(tag) == version) {
            tags = self.objects.refs()?.version_tags(&[]);
        }
        let Some(at) = tags.iter().position(|tag| number(tag) == version) else {
            return Ok(release);
        };
        let tagged =
            Release { tag: tags[at].tag.clone(), commit: tags[at].commit, ..release.clone() };
        if tagged.commit == release.commit {
            return Ok(tagged);
        }
        // A pin that is where it would otherwise be stays there, at the cost of no fetch.
        if is_pinned_at(query.locked, commit_of(&release)?) {
            return Ok(release);
        }
        let says_it = |tag: &Release| -> Result<bool> {
            let said = present(self.version_at(commit_of(tag)?, query))?.flatten();
            Ok(said.as_ref().and_then(number) == version)
        };
        // Many a skill says 1.0.0 for ever, while its repository is released again and again.
        let next_release =
            tags[..at].iter().rfind(|tag| number(tag).is_some_and(|it| it.pre.is_empty()));
        let is_exact = query.request.range().is_some_and(|range| range.as_str().starts_with('='));
        if !is_exact
            && let Some(next) = next_release
            && says_it(next)?
        {
            return Ok(release);
        }
        let counts = says_it(&tagged)? && self.is_old_enough(commit_of(&tagged)?, query.locked)?;
        Ok(if counts { tagged } else { release })
    }

    /// Each frontmatter version, at the newest commit of the default branch that carries it.
    pub(super) fn timeline(&self, query: &Query) -> Result<Vec<Release>> {
        let tip = commit_of(&self.named(None, query.locked)?)?;
        let folder = query.locate(&*self.search(&at_commit(tip), &query.within())?)?;
        if self.tree_at(tip)?.folder_id(folder.as_path())?.is_none() {
            // It is in a submodule, where each step back in history would take a fetch.
            return Ok(Vec::from_iter(self.at_tip(query)?));
        }
        self.timelines.get((query.kind, folder.clone()), || {
            let files = self.skill_files(tip, folder, query)?;
            let (blobs, commits): (Vec<_>, Vec<_>) = files.iter().copied().unzip();
            self.objects.fetch_blobs(&blobs, &commits)?;

            let mut versions = Vec::new();
            for (blob, commit) in files {
                if self.objects.store.blob(blob)?.is_none() {
                    self.objects.discard_if_damaged(blob)?;
                    self.objects.fetch_blobs(&blobs, &commits)?;
                }
                let text = self.objects.store.blob(blob)?.unwrap_or_default();
                versions.extend(from_frontmatter(commit, query.version_in(&text)));
            }
            versions.sort_by_key(|release| Reverse(number(release)));
            versions.dedup_by_key(|release| number(release));
            Ok(versions)
        })
    }

    /// The blob of each state of the SKILL.md in `folder`, with the newest commit that has it.
    fn skill_files(
        &self,
        tip: ObjectId,
        mut folder: Subdir,
        query: &Query,
    ) -> Result<Vec<(ObjectId, ObjectId)>> {
        let (mut files, mut seen) = (Vec::new(), HashSet::new());
        for commit in self.objects.first_parents(tip)? {
            let root = self.objects.commit(commit)?.tree;
            let file_in =
                |folder: &Subdir| self.objects.store.find(root, &folder.join(query.version_file()));
            if file_in(&folder).is_none() {
                // Before this commit the skill was in another folder, or did not exist.
                let search = Search::new(self.tree_at(commit)?, "", query.within());
                match search.named(folder.name().unwrap_or(query.name))?[..] {
                    [only] => folder = only.clone(),
                    _ => break,
                }
            }
            if let Some(blob) = file_in(&folder)
                && seen.insert(blob)
            {
                files.push((blob, commit));
            }
        }
        Ok(files)
    }
}
