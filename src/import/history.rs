//! Finding the release of a source that an installed skill was copied from.
//!
//! Each step costs more than the one before, and the search ends once no release could fit better:
//! the recorded commit, the newest release, the same folder in older ones, and at last every folder
//! that ever held a skill of that name.

use std::collections::HashSet;

use super::compare::{Candidate, Evidence, Match};
use super::{Origin, Wanted};
use crate::model::{
    Error, Location, ObjectId, Release, Request, Result, Scheme, Selector, SkillName, Subdir,
    present, shell_word,
};
use crate::skill::{Files, SKILL_FILE};
use crate::source::{Query, Source};

/// How many versions are fetched in one request.
const BATCH: usize = 64;
/// How much of a skill's history is read, newest first, before the best release so far is taken.
const MAX_READ: u64 = 2 << 30;

pub struct Hunt<'a> {
    source: &'a dyn Source,
    key: &'a SkillName,
    /// What the source calls the skill.
    name: &'a str,
    origin: &'a Origin,
    copy: Option<&'a Files>,
    /// Where the skill has been seen.
    folders: Vec<Subdir>,
    /// The ids of the folders that have been compared.
    compared: HashSet<ObjectId>,
    bytes_read: u64,
    best: Option<Match>,
    /// Why the first candidate that could not be read was passed over.
    unreadable: Option<Error>,
}

impl<'a> Hunt<'a> {
    pub fn new(
        source: &'a dyn Source,
        key: &'a SkillName,
        name: &'a str,
        origin: &'a Origin,
        copy: Option<&'a Files>,
    ) -> Self {
        let name = origin.renamed_from.as_deref().unwrap_or(name);
        let folders = Vec::from_iter(origin.place.folder().cloned());
        let (compared, bytes_read, best, unreadable) = Default::default();
        Self { source, key, name, origin, copy, folders, compared, bytes_read, best, unreadable }
    }

    /// Where the skill most likely is, so that a source can fetch for several hunts at once.
    pub fn first_guess(origin: &Origin) -> Option<Request> {
        let selector = match origin.commit {
            Some(commit) => Some(rev(commit).ok()?),
            None if origin.wanted == Wanted::Newest => None,
            None => return None,
        };
        let (subdir, within) = (origin.place.folder().cloned(), Some(origin.place.within()));
        Some(Request { selector, subdir, within, ..Request::default() })
    }

    /// What the manifest is to ask for, and the release that fits best.
    pub fn run(mut self) -> Result<(Request, Match)> {
        let mut request = self.request()?;
        self.search(&request)?;
        let has_record = self.has_record();
        let mut best = match (self.best, self.unreadable) {
            (Some(best), _) if best.evidence != Evidence::None => best,
            (_, Some(error)) => return Err(error),
            (None, None) => return Err(Error::missing("no release of the source has it")),
            (Some(best), None) if !has_record => best,
            (Some(_), None) => {
                let (source, name) = (shell_word(&self.origin.location), shell_word(self.name));
                let message = "it is not installed, and no release fits the record of it";
                return Err(Error::missing(message)
                    .hint(format!("take the newest with `skillpm add {source} {name}`")));
            }
        };
        match (&request.selector, best.release.commit) {
            (Some(Selector::Tag(tag)), _) => best.release.tag = Some(tag.clone()),
            (Some(Selector::Rev(rev)), Some(commit))
                if commit.to_string().starts_with(rev.as_str()) => {}
            (Some(Selector::Version(_)), Some(_)) if best.release.versions.is_some() => {}
            // A range or an id that does not lead to this commit would move the pin.
            (Some(Selector::Rev(_) | Selector::Version(_)), Some(commit)) => {
                (request.selector, request.versions) = (Some(rev(commit)?), None);
            }
            _ => {}
        }
        Ok((request, best))
    }

    fn search(&mut self, request: &Request) -> Result<()> {
        let tagged = self.tagged_versions(request)?;
        if let Some(commit) = self.origin.commit {
            let tag = tagged.iter().find(|release| release.commit == Some(commit)).cloned();
            let recorded = tag.unwrap_or(Release { commit: Some(commit), ..Release::default() });
            // A forced push may have taken the commit away.
            present(self.look_in(&recorded))?;
            if self.is_settled() {
                return Ok(());
            }
        }
        let newest = match tagged.first() {
            Some(tag) => tag.clone(),
            None => self.source.browse(request)?,
        };
        self.look_in(&newest)?;
        if self.is_settled() {
            return Ok(());
        }
        let releases = if tagged.is_empty() { self.source.history(&newest)? } else { tagged };
        self.compare_all(&releases)?;
        if self.is_settled() || self.knows_the_folder() {
            return Ok(());
        }
        let known = self.folders.len();
        for (folder, name) in self.source.past_skills(&newest)? {
            if self.is_it(&folder, name.as_deref()) && !self.folders.contains(&folder) {
                self.folders.push(folder);
            }
        }
        if self.folders.len() > known {
            self.compare_all(&releases)?;
        }
        Ok(())
    }

    /// Whether looking in other folders could only find other skills, such as a variant for each host.
    fn knows_the_folder(&self) -> bool {
        let Some(best) = &self.best else { return false };
        best.evidence >= Evidence::Hash || self.origin.place.folder() == Some(&best.subdir)
    }

    /// A local path is whatever it holds now, so no record of it counts.
    fn has_record(&self) -> bool {
        let Origin { commit, fingerprint, location, .. } = self.origin;
        commit.is_some() || fingerprint.is_some() && !location.is_path()
    }

    /// Whether no other release could fit better, or enough of them have been read.
    fn is_settled(&self) -> bool {
        let Some(best) = &self.best else { return false };
        if self.bytes_read > MAX_READ {
            return true;
        }
        if self.copy.is_none() {
            return best.evidence >= Evidence::Hash || !self.has_record();
        }
        // Releases may differ only in files that the tool left out, and then its hash decides.
        let hash_may_tell = self.origin.fingerprint.is_some() && !best.has_recorded_hash;
        best.evidence == Evidence::Files && (best.left_out.is_empty() || !hash_may_tell)
    }

    fn request(&self) -> Result<Request> {
        let is_git = matches!(self.origin.location, Location::Git(_));
        let (selector, versions) = match &self.origin.wanted {
            Wanted::Ref(name) if is_git => (self.selector_for(name)?, None),
            Wanted::Range(range) => {
                (Some(Selector::Version(range.clone())), is_git.then_some(Scheme::Tags))
            }
            Wanted::Newest | Wanted::Ref(_) => (None, None),
        };
        let skill = self.origin.renamed_from.clone();
        Ok(Request { selector, versions, skill, ..Request::default() })
    }

    /// A ref that is gone, such as a merged branch, gives way to the recorded commit if there is one.
    fn selector_for(&self, name: &str) -> Result<Option<Selector>> {
        let is_meant = |selector: &Selector| match selector {
            Selector::Tag(tag) => name.trim_start_matches("refs/tags/") == tag.as_str(),
            Selector::Branch(branch) => name.trim_start_matches("refs/heads/") == branch.as_str(),
            _ => false,
        };
        if let Some(selector) = self.source.ref_names()?.into_iter().rfind(is_meant) {
            return Ok(Some(selector));
        }
        match name.parse() {
            Ok(id) => Ok(Some(Selector::Rev(id))),
            Err(_) => self.origin.commit.map(rev).transpose(),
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

    /// Whether the skill at `folder`, with this `name` in its frontmatter, may be the one sought.
    /// Tools tidy a name before they make a folder of it, so names are compared tidied.
    fn is_it(&self, folder: &Subdir, name: Option<&str>) -> bool {
        let Some(sought) = SkillName::slug(self.name) else { return false };
        let is_sought = |name: &str| SkillName::slug(name).as_ref() == Some(&sought);
        self.origin.place.within().holds(folder)
            && (name.is_some_and(is_sought) || folder.name().is_some_and(is_sought))
    }

    /// Finds the skill in one release, wherever it is there, and compares it.
    fn look_in(&mut self, release: &Release) -> Result<()> {
        let within = self.origin.place.within();
        let search = self.source.search(release, &within)?;
        if self.candidates_in(release)?.is_empty() {
            let mut folders = Vec::from_iter(search.locate(self.name).ok());
            if folders.is_empty() {
                for found in search.found()? {
                    if self.is_it(&found.subdir, found.frontmatter.name.as_deref()) {
                        folders.push(found.subdir.clone());
                    }
                }
            }
            // A source that is one skill may be installed under any name.
            if folders.is_empty() {
                folders.extend(search.skill_at(&within)?);
            }
            self.folders.extend(folders);
        }
        self.compare_all(std::slice::from_ref(release))
    }

    fn candidates_in(&self, release: &Release) -> Result<Vec<Candidate>> {
        let search = self.source.search(release, &Subdir::default())?;
        let mut candidates = Vec::new();
        for folder in &self.folders {
            if let Some(subdir) = search.skill_at(folder)? {
                candidates.push(Candidate { release: release.clone(), subdir });
            }
        }
        Ok(candidates)
    }

    /// Compares each state of the known folders, at the first of `releases` that has it.
    fn compare_all(&mut self, releases: &[Release]) -> Result<()> {
        let mut batch = Vec::new();
        for release in releases {
            let search = self.source.search(release, &Subdir::default())?;
            for candidate in self.candidates_in(release)? {
                let id = search.tree.folder_id(candidate.subdir.as_path())?;
                if id.is_none_or(|id| self.compared.insert(id)) {
                    batch.push(candidate);
                }
            }
            if batch.len() >= BATCH {
                self.compare(std::mem::take(&mut batch))?;
            }
            if self.is_settled() {
                return Ok(());
            }
        }
        self.compare(batch)
    }

    /// Of equals, the first stays the best.
    fn compare(&mut self, candidates: Vec<Candidate>) -> Result<()> {
        let mut requests = Vec::new();
        for Candidate { release, subdir } in &candidates {
            let selector = release.commit.map(rev).transpose()?;
            requests.push(Request { selector, subdir: Some(subdir.clone()), ..Request::default() });
        }
        self.source.prepare(&Vec::from_iter(requests.iter().map(|it| Query::new(self.name, it))));

        for candidate in candidates {
            let tree = &*self.source.search(&candidate.release, &Subdir::default())?.tree;
            // A server that fails ends the search, but one release with an illegal path does not.
            tree.prefetch(&[candidate.subdir.join(SKILL_FILE)])?;
            match Match::of(candidate, tree, self.key, self.origin, self.copy) {
                Ok(this) => {
                    self.bytes_read += this.size;
                    if self.best.as_ref().is_none_or(|best| this.beats(best)) {
                        self.best = Some(this);
                    }
                }
                Err(error) => _ = self.unreadable.get_or_insert(error),
            }
            if self.is_settled() {
                break;
            }
        }
        Ok(())
    }
}

fn rev(commit: ObjectId) -> Result<Selector> {
    commit.to_string().parse().map(Selector::Rev)
}
