//! Finding the release of a source that an installed skill was copied from.

use std::collections::HashSet;

use super::likeness::Likeness;
use super::tools::gh;
use super::{Origin, Place, Wanted};
use crate::model::{
    Error, Location, ObjectId, Release, Request, Result, Scheme, Selector, SkillName, Subdir,
    present,
};
use crate::skill::{Files, Outline};
use crate::source::{Query, Role, Source};

/// Why a release was chosen, weakest first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// Nothing says which release it was: there are no files, and no record.
    None,
    /// No release is closer to the files on disk.
    Closest,
    /// The other tool recorded its hash.
    Hash,
    /// The other tool recorded its commit.
    Commit,
    /// The files on disk are its own, line ends aside.
    Files,
}

pub struct Match {
    /// What the manifest is to ask for.
    pub request: Request,
    pub release: Release,
    pub subdir: Subdir,
    pub evidence: Evidence,
    /// The files on disk, without the other tool's own rewriting.
    pub copy: Option<Files>,
    pub likeness: Likeness,
}

pub struct Hunt<'a> {
    pub source: &'a dyn Source,
    pub key: &'a SkillName,
    /// What the other tool calls the skill.
    pub name: &'a str,
    pub origin: &'a Origin,
    pub copy: Option<&'a Files>,
}

impl Hunt<'_> {
    pub fn run(&self) -> Result<Match> {
        let mut request = self.request()?;
        let mut best = None;
        let tagged = self.tagged_versions(&request)?;
        if let Some(commit) = self.origin.commit {
            let known = tagged.iter().find(|release| release.commit == Some(commit)).cloned();
            let bare = || Release { commit: Some(commit), ..Release::default() };
            present(self.weigh(&request, &[known.unwrap_or_else(bare)], &mut best))?;
        }
        // The tip is tried alone first, since it usually spares fetching the history.
        if !self.is_settled(best.as_ref()) && request.versions.is_some() {
            self.weigh(&request, &tagged, &mut best)?;
        } else if !self.is_settled(best.as_ref()) {
            let tip = self.source.browse(&request)?;
            self.weigh(&request, std::slice::from_ref(&tip), &mut best)?;
            if !self.is_settled(best.as_ref()) {
                self.weigh(&request, &self.source.history(&tip)?, &mut best)?;
            }
        }
        let mut best = best.ok_or_else(|| Error::missing("no release of the source has it"))?;
        if best.evidence == Evidence::None && self.has_record() {
            return Err(Error::missing(
                "it is not installed, and no release fits the record of it",
            )
            .hint("install it with the other tool first, or take the newest with `skillpm add`"));
        }
        match (&request.selector, best.release.commit) {
            (Some(Selector::Tag(tag)), _) => best.release.tag = Some(tag.clone()),
            (Some(Selector::Rev(rev)), Some(commit))
                if commit.to_string().starts_with(rev.as_str()) => {}
            (Some(Selector::Version(_)), Some(_)) if best.release.versions.is_some() => {}
            // A range or an id that does not lead to this commit would move the pin.
            (Some(Selector::Rev(_) | Selector::Version(_)), Some(commit)) => {
                (request.selector, request.versions) = (Some(at(commit)?), None);
            }
            _ => {}
        }
        Ok(Match { request, ..best })
    }

    /// Where the skill most likely is, so that a source can fetch for several hunts at once.
    pub fn first_guess(origin: &Origin) -> Option<Request> {
        let selector = origin.commit.and_then(|commit| at(commit).ok());
        let (subdir, within) = match origin.place.clone() {
            Place::At(folder) => (Some(folder), None),
            Place::Within(folder) => (None, Some(folder)),
        };
        let is_known = selector.is_some() || origin.wanted == Wanted::Newest;
        is_known.then(|| Request { selector, subdir, within, ..Request::default() })
    }

    fn has_record(&self) -> bool {
        self.origin.commit.is_some() || self.origin.fingerprint.is_some()
    }

    fn is_settled(&self, best: Option<&Match>) -> bool {
        let enough = match self.copy {
            Some(_) => Evidence::Files,
            None if self.has_record() => Evidence::Hash,
            None => Evidence::None,
        };
        best.is_some_and(|best| best.evidence >= enough)
    }

    fn request(&self) -> Result<Request> {
        let is_git = matches!(self.origin.location, Location::Git(_));
        let selector = match &self.origin.wanted {
            Wanted::Ref(name) if is_git => self.reference(name)?,
            Wanted::Range(range) => Some(Selector::Version(range.clone())),
            Wanted::Newest | Wanted::Ref(_) => None,
        };
        let is_range = matches!(selector, Some(Selector::Version(_)));
        let versions = (is_git && is_range).then_some(Scheme::Tags);
        Ok(Request {
            selector,
            versions,
            skill: self.origin.renamed_from.clone(),
            ..Request::default()
        })
    }

    /// A ref that is gone, such as a merged branch, gives way to the recorded commit if there is one.
    fn reference(&self, name: &str) -> Result<Option<Selector>> {
        let is_meant = |selector: &Selector| match selector {
            Selector::Tag(tag) => name.trim_start_matches("refs/tags/") == tag.as_str(),
            Selector::Branch(branch) => name.trim_start_matches("refs/heads/") == branch.as_str(),
            _ => false,
        };
        let named = self.source.ref_names()?.into_iter().rfind(is_meant);
        match named.or_else(|| name.parse().ok().map(Selector::Rev)) {
            None => self.origin.commit.map(at).transpose(),
            named => Ok(named),
        }
    }

    /// The tags that a range over a repository admits, newest first.
    fn tagged_versions(&self, request: &Request) -> Result<Vec<Release>> {
        let (Some(range), Some(_)) = (request.range(), request.versions) else {
            return Ok(Vec::new());
        };
        let mut versions = self.source.versions(&Query::new(self.name, request))?;
        versions.retain(|release| range.admits(release.version.as_deref()));
        Ok(versions)
    }

    /// Compares the skill in each release with what is known. Of equals, the first stays the best.
    fn weigh(
        &self,
        request: &Request,
        releases: &[Release],
        best: &mut Option<Match>,
    ) -> Result<()> {
        let candidates = self.candidates(releases, best.as_ref().map(|best| &best.subdir))?;
        let exact = |(release, subdir, _): &(&Release, Subdir, _)| {
            let selector = at(release.commit?).ok();
            Some(Request { selector, subdir: Some(subdir.clone()), ..Request::default() })
        };
        let requests = Vec::from_iter(candidates.iter().filter_map(exact));
        self.source.prepare(&Vec::from_iter(requests.iter().map(|it| Query::new(self.name, it))));

        for (release, subdir, tree_id) in candidates {
            let tree = self.source.search(release, &Subdir::default())?.tree.clone();
            let outline = match Outline::of(&*tree, &subdir) {
                // One old release with an illegal path says nothing against the others.
                Err(_) if releases.len() > 1 => continue,
                outline => outline?,
            };
            let mut files = outline.read(&*tree, Ok)?;
            if request.skill.is_some() {
                files = files.renamed(self.key.as_str())?;
            }
            let copy = self.copy.map(|copy| gh::undo_rewrite(copy, &files)).transpose()?;
            let likeness = copy.as_ref().map(|copy| Likeness::of(&files, copy)).transpose()?;
            let fits = self.origin.fingerprint.as_ref().map(|hash| hash.fits(&files, tree_id));
            let evidence = match &copy {
                Some(copy) if copy.listing() == files.listing() => Evidence::Files,
                _ if release.commit.is_some() && release.commit == self.origin.commit => {
                    Evidence::Commit
                }
                _ if fits.transpose()? == Some(true) => Evidence::Hash,
                Some(_) => Evidence::Closest,
                None => Evidence::None,
            };
            let (request, release) = (request.clone(), release.clone());
            let likeness = likeness.unwrap_or_default();
            let rank = |it: &Match| (it.evidence, std::cmp::Reverse(it.likeness.differing));
            let this = Match { request, release, subdir, evidence, copy, likeness };
            if best.as_ref().is_none_or(|best| rank(&this) > rank(best)) {
                *best = Some(this);
            }
            if self.is_settled(best.as_ref()) {
                break;
            }
        }
        Ok(())
    }

    /// Each state of the skill's folder, at the first release that has it.
    fn candidates<'r>(
        &self,
        releases: &'r [Release],
        last_seen: Option<&Subdir>,
    ) -> Result<Vec<(&'r Release, Subdir, Option<ObjectId>)>> {
        let name = self.origin.renamed_from.as_deref().unwrap_or(self.name);
        let (mut folders, within) = match &self.origin.place {
            Place::At(folder) => (vec![folder.clone()], Subdir::default()),
            Place::Within(folder) => (Vec::new(), folder.clone()),
        };
        folders.extend(last_seen.cloned());
        let (mut candidates, mut seen) = (Vec::new(), HashSet::new());
        let (mut absences, mut walks_left) = (0_usize, 40);
        for release in releases {
            let search = self.source.search(release, &within)?;
            let known = folders.iter().find_map(|folder| search.skill_at(folder).transpose());
            let mut subdir = known.transpose()?;
            absences = if subdir.is_some() { 0 } else { absences + 1 };
            // It may be in another folder. A whole tree is slow to walk, so that is done ever more rarely.
            if absences.is_power_of_two() && walks_left > 0 {
                walks_left -= 1;
                subdir = if releases.first() == Some(release) {
                    // This also goes by frontmatter, which means fetching every SKILL.md.
                    let request = Request::default();
                    let query = Query { role: Role::Addressed, ..Query::new(name, &request) };
                    present(query.locate(&search))?
                } else {
                    let named = search.named(name)?.into_iter();
                    named.min_by_key(|folder| folder.parts().count()).cloned()
                };
                if subdir.is_none() {
                    subdir = search.skill_at(&within)?;
                }
                folders.extend(subdir.clone());
            }
            let Some(subdir) = subdir else { continue };
            let id = search.tree.folder_id(subdir.as_path())?;
            if id.is_none_or(|id| seen.insert(id)) {
                candidates.push((release, subdir, id));
            }
        }
        Ok(candidates)
    }
}

fn at(commit: ObjectId) -> Result<Selector> {
    commit.to_string().parse().map(Selector::Rev)
}
