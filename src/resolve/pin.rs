//! Making a lock entry for one skill at one release.

use std::collections::HashSet;

use super::{Finding, Intent, Resolver, Want};
use crate::lock::Locked;
use crate::model::{Error, ErrorKind, Location, Notice, Release, Result};
use crate::skill::{Document, Files, SKILL_FILE, patch};
use crate::source::{Loaded, Query};
use crate::sys::locked;

impl Resolver<'_> {
    pub(super) fn query<'a>(&'a self, want: &'a Want) -> Query<'a> {
        want.query(self.old.skills.get(&want.name))
    }

    /// Pins what `want` selects today.
    pub(super) fn pin_newest(&self, want: &Want) -> Result<Locked> {
        let entry =
            self.pin(want, self.sources.get(&want.spec.location)?.select(&self.query(want))?)?;
        match want.spec.request.range().filter(|_| !entry.location.is_package()) {
            Some(range) if !range.admits(entry.release.version.as_deref()) => {
                let has = entry
                    .release
                    .version
                    .map_or("no version".to_owned(), |v| format!("version {v}"));
                Err(Error::missing(format!("no version matches `{range}`: it has {has}")))
            }
            _ => Ok(entry),
        }
    }

    pub(super) fn pin(&self, want: &Want, release: Release) -> Result<Locked> {
        let query = self.query(want);
        if let Some(old) = query.locked.filter(|old| !old.location.is_path())
            && self.has_same_tree(old, &release, &query)?
        {
            let is_surveyed =
                matches!(self.intent, Intent::Survey(_)) && self.is_intact(want, old)?;
            if is_surveyed && (release.version.is_some() || old.release.has_own_label()) {
                let version = release.version.clone().or(old.release.version.clone());
                return Ok(Locked {
                    release: Release { version, ..release },
                    ..relabel(old, want)
                });
            }
            if let Some(files) = self.sources.at_hand(old) {
                return self.finish(
                    want,
                    Loaded { entry: Locked { release, ..old.pin() }, files, warnings: vec![] },
                );
            }
        }
        self.finish(want, self.sources.load(&want.name, &want.spec.location, release, &query)?)
    }

    /// Whether a release holds the very files that `old` pins, told without reading any.
    fn has_same_tree(&self, old: &Locked, release: &Release, query: &Query) -> Result<bool> {
        if release.commit.is_none() || release.commit == old.release.commit {
            return Ok(release.commit.is_some()
                || release.digest.is_some() && release.digest == old.release.digest);
        }
        let search = self.sources.get(&old.location)?.search(release, &query.within())?;
        Ok(old.tree.is_some() && search.tree.folder_id(old.subdir.as_path())? == old.tree)
    }

    /// Whether what `old` records about its files still holds.
    pub(super) fn is_intact(&self, want: &Want, old: &Locked) -> Result<bool> {
        let patch = self.patches.read(&want.spec)?.map(|bytes| patch::digest(&bytes));
        Ok(patch == old.patch && !self.suspect.contains(&want.name))
    }

    /// Keeps a pin, and records afresh what its files say.
    pub(super) fn rebuild(&self, want: &Want, old: &Locked) -> Result<Locked> {
        let mut entry = old.pin();

        entry
            .release
            .version
            .take_if(|_| old.release.has_own_label() && !old.location.is_package());
        self.finish(want, Loaded { files: self.sources.restore(old)?, entry, warnings: Vec::new() })
    }

    fn finish(&self, want: &Want, Loaded { entry, files, warnings }: Loaded) -> Result<Locked> {
        let mut entry = relabel(&entry, want);
        let original = files.document()?;
        self.refuse_error_page(want, &entry, &original)?;
        if entry.release.version.is_none() {
            entry.release.version.clone_from(&original.frontmatter.version);
        }
        let patch = self.patches.read(&want.spec)?;
        let patch = patch.map(|patch| self.carry_over(want, patch, &entry, &files)).transpose()?;
        entry.patch = patch.as_deref().map(patch::digest);
        let installed = entry.adapt(&files, patch.as_deref())?;
        let is_adapted = patch.is_some() || entry.request.skill.is_some();
        let document = if is_adapted { installed.document()? } else { original };
        let name = document.frontmatter.name.as_ref().filter(|_| entry.request.skill.is_some());
        let kept_name = name.filter(|name| *name != entry.name.as_str()).map(|name| {
            format!("its `name:` could not be changed alone, so hosts will call it `{name}`")
        });
        entry.describe(&installed, &document);

        let oddities =
            document.oddities().into_iter().map(|oddity| format!("its SKILL.md {oddity}"));
        let warnings = oddities
            .chain(kept_name)
            .chain(warnings)
            .map(|what| Notice::new(format!("`{}`: {what}", want.name)));
        locked(&self.warnings).insert((want.name.clone(), entry.hash), warnings.collect());
        Ok(entry)
    }

    /// A server may send its error as plain text with status 200, in place of a locked skill.
    fn refuse_error_page(&self, want: &Want, new: &Locked, document: &Document) -> Result<()> {
        let is_suspect = matches!(new.location, Location::Url(_)) && !document.has_frontmatter;
        let old = self.query(want).locked.filter(|old| is_suspect && old.hash != new.hash);
        let Some(old) = old else { return Ok(()) };
        let lacks = match self.sources.at_hand(old) {
            Some(files) if !files.document()?.has_frontmatter => return Ok(()),
            Some(_) => "the frontmatter that the locked one has",
            // The lock does not say whether it had any, so Markdown gets the benefit of the doubt.
            None if document.body.lines().any(|line| line.starts_with('#')) => return Ok(()),
            None => "frontmatter or a heading",
        };
        Err(Error::new(format!("the server sent a SKILL.md without {lacks}")).hint(format!(
            "it may be an error page, so try again later; if it is right, remove `{}` and add it again",
            want.name
        )))
    }

    /// Merges a patch, three ways, from the locked version onto a new one.
    fn carry_over(
        &self,
        want: &Want,
        patch: Vec<u8>,
        new: &Locked,
        theirs: &Files,
    ) -> Result<Vec<u8>> {
        let old =
            self.query(want).locked.filter(|old| old.hash != new.hash && !old.location.is_path());
        let Some(old) = old.filter(|_| !patch.is_empty()) else { return Ok(patch) };
        // A patch that was written for the new version, or whose old one is gone, must fit as it is.
        let is_for_new =
            old.patch != Some(patch::digest(&patch)) && patch::apply(theirs, &patch).is_ok();
        if is_for_new {
            return Ok(patch);
        }
        let base = match self.sources.restore(old) {
            Ok(base) => base,
            Err(lost) => return apply_without_base(want, theirs, &patch, &lost).map(|_| patch),
        };
        let merged = patch::merge(&base, &patch::apply(&base, &patch)?, theirs)?;
        if !merged.conflicts.is_empty() {
            let finding =
                Finding::PatchConflict { paths: merged.conflicts, with: new.clone().into() };
            let error = Error::no(finding.to_string())
                .hint(format!("merge it with `skillpm patch {} --merge`", want.name));
            locked(&self.findings).insert(want.name.clone(), finding);
            return Err(error);
        }
        let refreshed = patch::with_notes_of(&patch, patch::create(theirs, &merged.files)?);
        if refreshed.is_empty() {
            locked(&self.findings).insert(want.name.clone(), Finding::PatchAbsorbed);
        }
        locked(&self.refreshed_patches).insert(patch::digest(&refreshed), refreshed.clone());
        Ok(refreshed)
    }

    /// The pin that `attempt` found in place of `old`. If it found none, notes why and keeps `old`.
    pub(super) fn replace(&self, want: &Want, old: Locked, attempt: Result<Locked>) -> Locked {
        let (finding, entry) = match attempt {
            Ok(new) => (self.compare(&old, &new), new),
            Err(error) if error.is_missing() => {
                (Some(self.successor(want, &old).unwrap_or(Finding::Gone(error))), old)
            }
            // A conflict in its patch, which is noted already.
            Err(error) if error.kind() == ErrorKind::No => (None, old),
            Err(error) => (Some(Finding::Unreachable(error)), old),
        };
        if let Some(finding) = finding {
            locked(&self.findings).entry(want.name.clone()).or_insert(finding);
        }
        entry
    }

    fn compare(&self, old: &Locked, new: &Locked) -> Option<Finding> {
        let (from, to) = (&old.release, &new.release);
        if old.subdir != new.subdir {
            return Some(Finding::Moved { from: old.subdir.clone(), to: new.subdir.clone() });
        }
        if from.tag.is_some() || to.tag.is_some() {
            return to
                .tag
                .clone()
                .filter(|_| from.tag == to.tag && from.commit != to.commit)
                .map(Finding::TagMoved);
        }
        let is_worth_asking = matches!(self.intent, Intent::Update(_)) && old.hash != new.hash;
        let follows = || self.sources.get(&old.location)?.follows(from, to);
        (is_worth_asking && matches!(follows(), Ok(false))).then_some(Finding::Rewritten)
    }

    /// The skill that shares most of its text with one that is gone, if any shares over half.
    fn successor(&self, want: &Want, old: &Locked) -> Option<Finding> {
        let source = self.sources.get(&old.location).ok()?;
        let search = source
            .search(&source.browse(&want.spec.request).ok()?, &self.query(want).within())
            .ok()?;
        search.skill_at(&old.subdir).ok()?.is_none().then_some(())?;
        let old_text = self.sources.restore(old).ok()?.get(SKILL_FILE)?.content.read().ok()?;
        let lines = |body: &str| {
            HashSet::<String>::from_iter(body.lines().filter(|l| !l.is_empty()).map(Into::into))
        };
        let old_lines = lines(&Document::parse(&old_text).ok()?.body);
        let scored = search.found().ok()?.iter().filter_map(|found| {
            let new_lines = lines(&search.document(&found.subdir).ok()?.body);
            let shared = old_lines.intersection(&new_lines).count();
            (2 * shared > old_lines.len().max(new_lines.len())).then_some((shared, found))
        });
        let is_other = |(_, found): &(usize, &crate::skill::Found)| {
            !self
                .old
                .skills
                .values()
                .any(|it| it.location == old.location && it.subdir == found.subdir)
        };
        let (_, best) = scored.filter(is_other).max_by_key(|(shared, _)| *shared)?;
        Some(Finding::Renamed { to: best.key.to_string() })
    }
}

/// Patches a new version when the one that the patch was made for is `lost`, so nothing can merge.
pub fn apply_without_base(want: &Want, new: &Files, patch: &[u8], lost: &Error) -> Result<Files> {
    patch::apply(new, patch).map_err(|misfit| {
        let name = &want.name;
        Error::new(format!(
            "the patch of `{name}` does not fit the new version, and the locked one cannot be had to merge from"
        ))
        .details([&misfit.notice().message, &lost.notice().message])
        .hint(format!(
            "take `patch` out of its entry and run `skillpm update {name}`; then make the edits again \
             from the patch file, which stays, and run `skillpm patch {name}`"
        ))
    })
}

/// The entry, saying what is asked for now.
pub(super) fn relabel(entry: &Locked, want: &Want) -> Locked {
    Locked {
        request: want.spec.request.clone(),
        included_by: want.included_by.clone(),
        ..entry.clone()
    }
}
