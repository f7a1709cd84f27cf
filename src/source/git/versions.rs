//! A git skill's versions: its own tags, else its frontmatter's, else the repository's tags.

use super::{GitSource, at_commit, commit_of, is_pinned_at};
use crate::model::{
    Error, ObjectId, Range, Release, Result, Scheme, Selector, Skip, Subdir, list, lookup,
    parse_version, present,
};
use crate::source::{Query, Source};

impl GitSource {
    pub(super) fn own_tags(&self, query: &Query) -> Result<Vec<Release>> {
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
        if let Some(range) = query.request.range()
            && self.evident_scheme(query)?.is_some()
            && let Some(tags) = self.tags(query)?
            && let Some(tag) = tags.iter().find(|tag| range.admits(tag.version.as_deref()))
        {
            return commit_of(tag);
        }
        commit_of(&self.named(query.request.selector.as_ref(), query.locked)?)
    }

    pub(super) fn all_versions(&self, query: &Query) -> Result<Vec<Release>> {
        if let Some(tags) = self.tags(query)? {
            return Ok(tags);
        }
        self.timeline(query)?.into_iter().map(|it| self.as_tagged(it, query)).collect()
    }

    /// The newest version in `range` that has the skill and is old enough.
    pub(super) fn best_in(&self, range: &Range, query: &Query) -> Result<Release> {
        let fits = |release: &Release| {
            range.admits(release.version.as_deref()) && !query.request.skips(release)
        };
        if self.tags(query)?.is_none()
            && let Some(tip) = self.at_tip(query)?.filter(fits)
        {
            let tagged = self.as_tagged(tip, query)?;
            if fits(&tagged) {
                return Ok(tagged);
            }
        }
        let versions = self.all_versions(query)?;
        let fitting = Vec::from_iter(versions.iter().filter(|release| fits(release)));
        // A pinned skill that newer tags lack is gone, not up to date.
        let is_pinned_in_range = query.locked.is_some_and(|entry| fits(&entry.pin.release()));
        let (mut absent, mut is_too_new) = (None, false);
        for (tried, release) in fitting.iter().copied().enumerate() {
            let commit = commit_of(release)?;
            if is_pinned_at(query.locked, commit) {
                return Ok(release.clone());
            }
            // The newest usually does. If it did not, the rest are fetched in one request.
            if tried == 1 {
                self.objects
                    .fetch_commits(&Vec::from_iter(fitting.iter().filter_map(|it| it.commit)))?;
            }
            if !self.is_old_enough(commit, query.locked)? {
                is_too_new = true;
                continue;
            }
            match lookup(query.locate(&*self.search(release, &query.within())?))? {
                Ok(_) => return Ok(release.clone()),
                Err(missing) if is_pinned_in_range => return Err(missing),
                Err(missing) => absent = absent.or(Some(missing)),
            }
        }
        if is_too_new {
            let message = format!("no version in `{range}` is as old as `policy.min-age` asks");
            return Err(Error::new(message).hint("wait, or name a `tag` or `rev`"));
        }
        if let Some(error) = absent {
            return Err(error.context(format!("at each version in `{range}`")));
        }
        let labels = match versions.is_empty() {
            true => "none".to_owned(),
            false => list(versions.iter().filter_map(Release::label)),
        };
        // Under `min-age`, frontmatter versions end at the newest commit that is old enough.
        let hint = if self.cutoff.is_some() && self.tags(query)?.is_none() {
            format!("`policy.min-age` hides newer commits; the versions before them are {labels}")
        } else if versions.iter().any(|release| query.request.skips(release)) {
            format!("its versions are {labels}, but `skip` has {}", list(&query.request.skip))
        } else if versions.is_empty() {
            "it has no versions; drop the range to follow the default branch".to_owned()
        } else {
            format!("its versions are {labels}")
        };
        Err(Error::missing(format!("no version matches `{range}`")).hint(hint))
    }

    /// The newest commit, from a branch's `tip` back, that `skip` names neither itself nor by a version.
    pub(super) fn before_skipped(&self, tip: Release, query: &Query) -> Result<Release> {
        let is_branch = matches!(query.request.selector, None | Some(Selector::Branch(_)));
        if !is_branch || query.request.skip.is_empty() || !self.is_skipped(&tip, query)? {
            return Ok(tip);
        }
        for release in self.objects.first_parents(commit_of(&tip)?)?.into_iter().map(at_commit) {
            if !self.is_skipped(&release, query)? {
                return Ok(release);
            }
        }
        Err(Error::missing("`skip` rules out every commit"))
    }

    fn is_skipped(&self, release: &Release, query: &Query) -> Result<bool> {
        let request = query.request;
        if request.skips(release) || !request.skip.iter().any(Skip::is_version) {
            return Ok(request.skips(release));
        }
        let mut labels = [self.own_tags(query)?, self.objects.refs()?.version_tags(&[])].concat();
        labels.extend(present(self.version_at(commit_of(release)?, query))?.flatten());
        Ok(labels.iter().any(|it| it.commit == release.commit && request.skips(it)))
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
                None => {
                    let tip = self.at_tip(query)?.filter(|tip| !query.request.skips(tip));
                    return tip.map(|tip| self.as_tagged(tip, query)).transpose();
                }
            },
        };
        for tag in tags.into_iter().filter(|tag| !query.request.skips(tag)) {
            let is_stable =
                tag.version.as_deref().and_then(parse_version).is_some_and(|v| v.pre.is_empty());
            if is_stable && self.is_old_enough(commit_of(&tag)?, query.locked)? {
                return Ok(Some(tag));
            }
        }
        Ok(None)
    }
}
