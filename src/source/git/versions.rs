//! A git skill's versions: its own tags, else its frontmatter's, else the repository's tags.

use std::collections::HashSet;

use super::{GitSource, at_commit, commit_of, is_pinned_at};
use crate::model::{
    Error, ObjectId, Range, Release, Result, Scheme, Selector, Subdir, list, parse_version, present,
};
use crate::skill::{Document, SKILL_FILE, Search, Tree};
use crate::source::{Query, Source};

fn from_frontmatter(commit: ObjectId, version: Option<String>) -> Option<Release> {
    let version = version.filter(|label| parse_version(label).is_some())?;
    Some(Release {
        version: Some(version),
        versions: Some(Scheme::Frontmatter),
        ..at_commit(commit)
    })
}

impl GitSource {
    fn own_tags(&self, query: &Query) -> Result<Vec<Release>> {
        let folder = query.request.subdir.as_ref().and_then(Subdir::name);
        let names = Vec::from_iter([query.name].into_iter().chain(folder));
        Ok(self.objects.refs()?.version_tags(&names))
    }

    /// The kind of version that is settled without reading the skill.
    fn evident_scheme(&self, query: &Query) -> Result<Option<Scheme>> {
        let locked = query.locked.filter(|entry| entry.request.versions == query.request.versions);
        let chosen =
            locked.and_then(|entry| entry.pin.release().versions).or(query.request.versions);
        Ok(match chosen {
            Some(Scheme::Tags) | None if !self.own_tags(query)?.is_empty() => {
                Some(Scheme::SkillTags)
            }
            Some(Scheme::Tags) => Some(Scheme::RepositoryTags),
            other => other,
        })
    }

    /// The skill's version tags, or `None` if its versions are its frontmatter's.
    fn tags(&self, query: &Query) -> Result<Option<Vec<Release>>> {
        let of_repository = self.objects.refs()?.version_tags(&[]);
        Ok(match self.evident_scheme(query)? {
            Some(Scheme::SkillTags) => Some(self.own_tags(query)?),
            Some(Scheme::Frontmatter) => None,
            None if of_repository.is_empty() => None,
            None if present(self.at_tip(query))?.flatten().is_some() => None,
            _ => Some(of_repository),
        })
    }

    /// The commit that a query will most likely need, going by the refs alone.
    pub(super) fn likely(&self, query: &Query) -> Result<ObjectId> {
        let range = query.request.range();
        if range.is_some() && self.evident_scheme(query)?.is_some() {
            let fits =
                |tag: &Release| range.is_some_and(|range| range.admits(tag.version.as_deref()));
            if let Some(tag) = self.tags(query)?.into_iter().flatten().find(fits) {
                return commit_of(&tag);
            }
        }
        commit_of(&self.named(query.request.selector.as_ref(), query.locked)?)
    }

    /// The frontmatter version on the default branch now.
    fn at_tip(&self, query: &Query) -> Result<Option<Release>> {
        let tip = self.named(None, query.locked)?;
        let commit = commit_of(&tip)?;
        let version = match query.locked.filter(|entry| entry.pin.release().tag.is_none()) {
            Some(entry) if is_pinned_at(query.locked, commit) => {
                entry.pin.release().version.clone()
            }
            _ => {
                let search = self.search(&tip, &query.within())?;
                search.describe(&query.locate(&search)?)?.frontmatter.version
            }
        };
        Ok(from_frontmatter(commit, version))
    }

    /// Each frontmatter version, at the newest commit of the default branch that carries it.
    fn timeline(&self, query: &Query) -> Result<Vec<Release>> {
        let tip = self.named(None, query.locked)?;
        let mut folder = query.locate(&*self.search(&tip, &query.within())?)?;
        if self.tree_at(commit_of(&tip)?)?.folder_id(folder.as_path())?.is_none() {
            // It is in a submodule, where each step back in history would take a fetch.
            return Ok(Vec::from_iter(self.at_tip(query)?));
        }
        self.timelines.get(folder.clone(), || {
            let (mut files, mut seen) = (Vec::new(), HashSet::new());
            for commit in self.objects.first_parents(commit_of(&tip)?)? {
                let root = self.objects.commit(commit)?.tree;
                let file =
                    |folder: &Subdir| self.objects.store.find(root, &folder.join(SKILL_FILE));
                if file(&folder).is_none() {
                    // Before this commit the skill was in another folder, or did not exist.
                    let search = Search::new(self.tree_at(commit)?, "", query.within());
                    match search.named(folder.name().unwrap_or(query.name))?[..] {
                        [only] => folder = only.clone(),
                        _ => break,
                    }
                }
                files.extend(
                    file(&folder).filter(|blob| seen.insert(*blob)).map(|blob| (blob, commit)),
                );
            }
            let (blobs, commits): (Vec<_>, Vec<_>) = files.iter().copied().unzip();
            self.objects.fetch_blobs(&blobs, &commits)?;

            let mut versions = Vec::new();
            for (blob, commit) in files {
                if self.objects.store.blob(blob)?.is_none() {
                    self.objects.discard_if_damaged(blob)?;
                    self.objects.fetch_blobs(&blobs, &commits)?;
                }
                let document = Document::parse(&self.objects.store.blob(blob)?.unwrap_or_default());
                versions.extend(from_frontmatter(
                    commit,
                    document.unwrap_or_default().frontmatter.version,
                ));
            }
            let number = |release: &Release| release.version.as_deref().and_then(parse_version);
            versions.sort_by_key(|release| std::cmp::Reverse(number(release)));
            versions.dedup_by_key(|release| number(release));
            Ok(versions)
        })
    }

    pub(super) fn all_versions(&self, query: &Query) -> Result<Vec<Release>> {
        self.tags(query)?.map_or_else(|| self.timeline(query), Ok)
    }

    pub(super) fn best_in(&self, range: &Range, query: &Query) -> Result<Release> {
        let fits = |release: &Release| range.admits(release.version.as_deref());
        if self.tags(query)?.is_none()
            && let Some(tip) = self.at_tip(query)?.filter(fits)
        {
            return Ok(tip);
        }
        let versions = self.all_versions(query)?;
        let (mut absent, mut is_too_new) = (None, false);
        for (tried, release) in versions.iter().filter(|release| fits(release)).enumerate() {
            let commit = commit_of(release)?;
            if is_pinned_at(query.locked, commit) {
                return Ok(release.clone());
            }
            if tried == 1 {
                let rest = versions.iter().filter(|release| fits(release)).filter_map(|r| r.commit);
                self.objects.fetch_commits(&Vec::from_iter(rest))?;
            }
            if !self.is_old_enough(commit, query.locked)? {
                is_too_new = true;
                continue;
            }
            match query.locate(&*self.search(release, &query.within())?) {
                Ok(_) => return Ok(release.clone()),
                // A pinned skill that newer tags lack is gone, not up to date.
                Err(error)
                    if error.is_missing()
                        && !query.locked.is_some_and(|it| fits(&it.pin.release())) =>
                {
                    absent = absent.or(Some(error))
                }
                Err(error) => return Err(error),
            }
        }
        if is_too_new {
            return Err(Error::new(format!(
                "no version in `{range}` is as old as `policy.min-age` asks"
            ))
            .hint("wait, or name a `tag` or `rev`"));
        }
        if let Some(error) = absent {
            return Err(error.context(format!("at each version in `{range}`")));
        }
        // Under `min-age`, frontmatter versions end at the newest commit that is old enough.
        let is_cut_short = self.cutoff.is_some() && self.tags(query)?.is_none();
        let hint = match &versions[..] {
            _ if is_cut_short => format!(
                "`policy.min-age` hides newer commits; the versions before them are {}",
                if versions.is_empty() {
                    "none".to_owned()
                } else {
                    list(versions.iter().filter_map(Release::label))
                }
            ),
            [] => "it has no versions; drop the range to follow the default branch".to_owned(),
            _ => format!("its versions are {}", list(versions.iter().filter_map(Release::label))),
        };
        Err(Error::missing(format!("no version matches `{range}`")).hint(hint))
    }

    /// Goes by the refs alone wherever versions are tags, so it downloads nothing for them.
    pub(super) fn newest_version(&self, query: &Query) -> Result<Option<Release>> {
        let tags = match &query.request.selector {
            Some(Selector::Branch(_)) => return Ok(None),
            Some(Selector::Rev(_)) => return self.named(None, query.locked).map(Some),
            Some(Selector::Tag(pinned)) => {
                let kinds = [self.own_tags(query)?, self.objects.refs()?.version_tags(&[])];
                let has_pinned =
                    |tags: &Vec<Release>| tags.iter().any(|t| t.tag.as_ref() == Some(pinned));
                kinds.into_iter().find(has_pinned).unwrap_or_default()
            }
            Some(Selector::Version(_)) | None => match self.tags(query)? {
                Some(tags) => tags,
                None => return self.at_tip(query),
            },
        };
        for tag in tags {
            let is_stable =
                tag.version.as_deref().and_then(parse_version).is_some_and(|v| v.pre.is_empty());
            if is_stable && self.is_old_enough(commit_of(&tag)?, query.locked)? {
                return Ok(Some(tag));
            }
        }
        Ok(None)
    }
}
