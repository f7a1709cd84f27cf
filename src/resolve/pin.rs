//! Making a lock entry for one skill at one release.

use std::collections::HashSet;

use super::unresolved::Result;
use super::{Finding, Intent, Resolver, Unresolved, Want};
use crate::lock::Locked;
use crate::model::{
    Error, Kind, Notice, Omission, Pin, RefName, Release, Request, Selector, Subdir,
};
use crate::plugin::Parts;
use crate::skill::marketplace::Place;
use crate::skill::{Document, Files, patch};
use crate::source::{Loaded, Query};
use crate::sys::locked;

impl Resolver<'_> {
    pub(super) fn query<'a>(&'a self, want: &'a Want) -> Query<'a> {
        want.query(self.old.get(&want.name))
    }

    /// Pins what `want` selects today.
    pub(super) fn pin_newest(&self, want: &Want) -> Result<Locked> {
        let location = &want.spec.location;
        let entry = self.pin(want, self.sources.get(location)?.select(&self.query(want))?)?;
        if want.spec.request.skips(&entry.pin.release()) {
            let error =
                Error::missing(format!("it is at {}, which `skip` rules out", entry.pin.label()));
            return Err(error
                .hint("ask for another release, or take that one out of `skip`")
                .into());
        }
        // A package's range is its registry's to read.
        if !location.is_package()
            && entry.listed.marketplace.is_none()
            && let Some(range) = want.spec.request.range()
            && !range.admits(entry.pin.version())
        {
            let has =
                entry.pin.version().map_or("no version".to_owned(), |v| format!("version {v}"));
            return Err(
                Error::missing(format!("no version matches `{range}`: it has {has}")).into()
            );
        }
        Ok(entry)
    }

    pub(super) fn pin(&self, want: &Want, mut release: Release) -> Result<Locked> {
        let query = self.query(want);
        if let Some(old) = query.locked
            && !old.pin.is_path()
            && !wants_more(want, old)
            && self.has_same_tree(old, &release, &query)?
        {
            let is_surveyed =
                matches!(self.intent, Intent::Survey(_)) && self.is_intact(want, old)?;
            if is_surveyed && (release.version.is_some() || old.pin.release().has_own_label()) {
                release.version = release.version.or(old.pin.release().version);
                return Ok(Locked { pin: old.pin.at(release)?, ..relabel(old, want) });
            }
            if let Some(files) = self.sources.at_hand(&old.pin) {
                return self.finish(want, Loaded::as_locked(old, release, files)?);
            }
        }
        self.finish(want, self.sources.load(&want.spec.location, release, &query)?)
    }

    /// Whether a release holds the very files that `old` pins, told without reading any.
    fn has_same_tree(&self, entry: &Locked, release: &Release, query: &Query) -> Result<bool> {
        let old = &entry.pin;
        if entry.listed.marketplace.is_some() {
            return Ok(false);
        }
        if entry.id.kind == Kind::Plugin && release.commit != old.commit() {
            // The marketplace may now point elsewhere, or say something else of the same files.
            let search = self.sources.get(&old.location())?.search(release, &query.within())?;
            let plugin = query.plugin(&search)?;
            if plugin.listing.place.clone()? != Place::Here(old.subdir().clone())
                || plugin.definition(&*search.tree, old.subdir())? != entry.listed.definition
            {
                return Ok(false);
            }
        }
        Ok(match old {
            Pin::Git { commit, .. } if release.commit == Some(*commit) => true,
            // A tree does not say where its submodules are to be had, and that may have changed.
            Pin::Git { tree: Some(tree), subdir, external, .. }
                if external.submodules.is_empty() =>
            {
                let search = self.sources.get(&old.location())?.search(release, &query.within())?;
                search.tree.folder_id(subdir.as_path())? == Some(*tree)
            }
            Pin::Package { digest: Some(digest), .. } => release.digest == Some(*digest),
            _ => false,
        })
    }

    /// Whether what `old` records about its files still holds.
    pub(super) fn is_intact(&self, want: &Want, old: &Locked) -> Result<bool> {
        let patch = self.patches.read(&want.spec)?.map(|bytes| patch::digest(&bytes));
        Ok(patch == old.patch
            && want.spec.request.takes_the_same(&old.request)
            && !self.suspect.contains(&want.name))
    }

    /// Keeps a pin, and records afresh what its files say.
    pub(super) fn rebuild(&self, want: &Want, old: &Locked) -> Result<Locked> {
        let mut release = old.pin.release();
        if release.has_own_label() && !old.pin.location().is_package() {
            release.version = None;
        }
        if wants_more(want, old) {
            let (location, query) = (old.pin.location(), self.query(want));
            let search = self.sources.get(&location)?.search(&release, &Subdir::default())?;
            let folder = old.pin.subdir().clone();
            let loaded = self.sources.load_folder(&location, release, &search, folder, &query)?;
            return self.finish(want, Loaded { listed: old.listed.clone(), ..loaded });
        }
        let files = self.sources.restore(&old.id, &old.pin)?;
        self.finish(want, Loaded::as_locked(old, release, files)?)
    }

    /// Makes the entry for files that have been read: patched, renamed, and with what they can do.
    fn finish(&self, want: &Want, loaded: Loaded) -> Result<Locked> {
        let Loaded { pin, listed, files, warnings, objection } = loaded;
        let is_locked = self.query(want).locked.is_some_and(|old| old.pin.hash() == pin.hash());
        if !is_locked && let Some(objection) = objection {
            return Err(objection.into());
        }
        let original = match want.spec.kind {
            Kind::Skill => Some(files.document()?),
            Kind::Plugin | Kind::Rule | Kind::Agent | Kind::Command => None,
        };

        if let Some(original) = &original {
            self.refuse_error_page(want, &pin, original)?;
            if !is_locked {
                original.refuse_text_link()?;
            }
        }
        let mut entry = relabel(&Locked { listed, ..Locked::new(want.id(), pin) }, want);
        // Only an upgrade makes a lock list more.
        let is_as_it_was = |old: &Locked| {
            old.is_abridged
                && old.pin.is_path()
                && old.pin.hash().is_none_or(|hash| Some(hash) == entry.pin.hash())
        };
        entry.is_abridged = self.file.is_older() && !want.spec.kind.is_file()
            || self.file.get(&want.name).is_some_and(is_as_it_was);

        let patch = self.patches.read(&want.spec)?;
        let patch = patch.map(|patch| self.carry_over(want, patch, &entry, &files)).transpose()?;
        entry.patch = patch.as_deref().map(patch::digest);
        let mut installed = entry.take_in(&files, patch.as_deref())?;
        if self.is_in_place(&entry)? {
            entry.left_out = Default::default();
            installed = entry.adapt(&files, patch.as_deref())?;
            entry.describe(&installed)?;
        }
        let (own_version, mut notes) = match original {
            Some(original) => (original.frontmatter.version, oddities(&entry, &installed)?),
            None if want.spec.kind.is_file() => (None, Vec::new()),
            None => {
                let parts = Parts::read_as(&installed, entry.reading())?;
                (parts.text("version"), parts.faults)
            }
        };
        let mut release = entry.pin.release();
        release.version = release.version.or(own_version);
        entry.pin = entry.pin.at(release)?;
        notes.extend(entry.idle_items(&files, patch.as_deref())?);
        // Each starts with the path that it is about, if it is about one.
        let is_left_out =
            |text: &String| text.split('`').nth(1).is_some_and(|path| entry.left_out.has(path));
        notes.extend(warnings.into_iter().filter(|text| !is_left_out(text)));
        let warnings = notes.iter().map(|what| Notice::new(format!("`{}`: {what}", want.name)));
        locked(&self.warnings).insert((want.name.clone(), entry.pin.hash()), warnings.collect());
        Ok(entry)
    }

    /// A server may send its error as plain text with status 200, in place of a locked skill.
    fn refuse_error_page(&self, want: &Want, new: &Pin, document: &Document) -> Result<(), Error> {
        let Some(old) = self.query(want).locked else { return Ok(()) };
        if !matches!(new, Pin::Url { .. })
            || document.has_frontmatter
            || old.pin.hash() == new.hash()
        {
            return Ok(());
        }
        let lacks = match self.sources.at_hand(&old.pin) {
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
        let Some(old) = self.query(want).locked else { return Ok(patch) };
        if patch.is_empty() || old.pin.is_path() || old.pin.hash() == new.pin.hash() {
            return Ok(patch);
        }
        // A patch that was written for the new version, or whose old one is gone, must fit as it is.
        let is_for_new =
            old.patch != Some(patch::digest(&patch)) && patch::apply(theirs, &patch).is_ok();
        if is_for_new {
            return Ok(patch);
        }
        let base = match self.sources.restore(&old.id, &old.pin) {
            Ok(base) => base,
            Err(lost) => {
                apply_without_base(want, theirs, &patch, &lost)?;
                return Ok(patch);
            }
        };
        let merged = patch::merge(&base, &patch::apply(&base, &patch)?, theirs)?;
        if !merged.conflicts.is_empty() {
            let finding =
                Finding::PatchConflict { paths: merged.conflicts, with: new.clone().into() };
            let error = Error::no(finding.to_string())
                .hint(format!("merge it with `skillpm patch {} --merge`", want.name));
            locked(&self.findings).insert(want.name.clone(), finding);
            return Err(Unresolved::Refused(error));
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
            Ok(new) => (self.compare(&old.pin, &new.pin), new),
            Err(Unresolved::Missing(error)) => {
                let error = match self.deleted_tag(&old.pin) {
                    Some(tag) => error.context(Finding::Withdrawn(tag)),
                    None => error,
                };
                (Some(self.successor(want, &old).unwrap_or(Finding::Gone(error))), old)
            }
            // Whatever refused the new version has said why already.
            Err(Unresolved::Refused(_)) => (None, old),
            Err(other) => (Some(Finding::Unreachable(other.into())), old),
        };
        if let Some(finding) = finding {
            locked(&self.findings).entry(want.name.clone()).or_insert(finding);
        }
        entry
    }

    /// What is unusual about a move from `old` to `new`.
    fn compare(&self, old: &Pin, new: &Pin) -> Option<Finding> {
        if old.location() != new.location() {
            return Some(Finding::Relocated(new.location()));
        }
        if let Some(tag) = self.deleted_tag(old) {
            return Some(Finding::Withdrawn(tag));
        }
        if old.subdir() != new.subdir() {
            return Some(Finding::Moved { from: old.subdir().clone(), to: new.subdir().clone() });
        }
        let (from, to) = (old.release(), new.release());
        match (&from.tag, &to.tag) {
            (Some(was), Some(tag)) if was == tag && from.commit != to.commit => {
                Some(Finding::TagMoved(tag.clone()))
            }
            // Finding out costs a fetch of the history, which only a real update is worth.
            (None, None)
                if matches!(self.intent, Intent::Update(_)) && old.hash() != new.hash() =>
            {
                let follows = self.sources.get(&old.location()).ok()?.follows(&from, &to).ok()?;
                (!follows).then_some(Finding::Rewritten)
            }
            _ => None,
        }
    }

    /// The tag that a pin was made at, if its repository no longer has it.
    fn deleted_tag(&self, pin: &Pin) -> Option<RefName> {
        let tag = pin.release().tag?;
        let source = self.sources.get(&pin.location()).ok()?;
        let request = Request { selector: Some(Selector::Tag(tag.clone())), ..Request::default() };
        source.browse(&request).is_err_and(|error| error.is_missing()).then_some(tag)
    }

    /// The skill that shares most of its text with one that is gone, if any shares over half.
    fn successor(&self, want: &Want, old: &Locked) -> Option<Finding> {
        let location = old.pin.location();
        let source = self.sources.get(&location).ok()?;
        let release = source.browse(&want.spec.request).ok()?;
        let search = source.search(&release, &self.query(want).within()).ok()?;
        if old.id.kind != Kind::Skill || search.skill_at(old.pin.subdir()).ok()?.is_some() {
            return None;
        }
        let old_lines = body_lines(&self.sources.restore(&old.id, &old.pin).ok()?.document().ok()?);
        let mut kin = Vec::new();
        for found in search.found().ok()? {
            let is_its_pin =
                |it: &Locked| *it.pin.subdir() == found.subdir && it.pin.location() == location;
            let Ok(document) = search.document(&found.subdir) else { continue };
            let new_lines = body_lines(&document);
            let shared = old_lines.intersection(&new_lines).count();
            if 2 * shared > old_lines.len().max(new_lines.len())
                && !self.old.entries().any(is_its_pin)
            {
                kin.push((shared, &found.key));
            }
        }
        let (_, best) = kin.into_iter().max_by_key(|(shared, _)| *shared)?;
        Some(Finding::Renamed { to: best.to_string() })
    }
}

/// Whether a plugin is now to have files that may lie in a submodule which its pin does not follow.
fn wants_more(want: &Want, old: &Locked) -> bool {
    let (new, before) = (&want.spec.request, &old.request);
    let is_back =
        before.without.difference(&new.without).any(|item| matches!(item, Omission::Path(_)));
    old.pin.commit().is_some() && (is_back || !new.keep.is_subset(&before.keep))
}

/// What had to be forgiven in a skill's SKILL.md, as it is installed.
fn oddities(entry: &Locked, installed: &Files) -> Result<Vec<String>> {
    let document = installed.document()?;
    let mut notes =
        Vec::from_iter(document.oddities().iter().map(|it| format!("its SKILL.md {it}")));
    if entry.request.skill.is_some()
        && let Some(name) = &document.frontmatter.name
        && name != entry.name().as_str()
    {
        notes.push(format!(
            "its `name:` could not be changed alone, so hosts will call it `{name}`"
        ));
    }
    Ok(notes)
}

fn body_lines(document: &Document) -> HashSet<String> {
    document.body.lines().filter(|line| !line.is_empty()).map(Into::into).collect()
}

/// Patches a new version when the one that the patch was made for is `lost`, so nothing can merge.
pub fn apply_without_base(
    want: &Want,
    new: &Files,
    patch: &[u8],
    lost: &Error,
) -> Result<Files, Error> {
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
