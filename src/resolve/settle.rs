//! Settling a merge conflict in the lock: every pin that fits stays, the newer where both do.

use std::cmp::Ordering;

use super::unresolved::Result;
use super::{Resolver, fit};
use crate::lock::{Expansion, Lock, Locked};
use crate::model::{Difference, Notice, Range, parse_version, present};
use crate::project::{LOCK, MANIFEST};

impl Resolver<'_> {
    /// Says what was settled, in the lock or the manifest, if anything was.
    pub(super) fn settle(&mut self, theirs: Option<&Lock>) -> Result<Option<Notice>> {
        let files = [self.requirements.is_merging().then_some(MANIFEST), theirs.map(|_| LOCK)];
        let files = Vec::from_iter(files.into_iter().flatten());
        let Some(last) = files.last() else { return Ok(None) };
        self.may_fetch(|| format!("{last} has conflict markers"))?;
        let kept = theirs.map(|theirs| self.merge(theirs)).transpose()?;
        let notice = Notice::new(format!("settled the merge conflict in {}", files.join(" and ")));
        let hint = format!("check it, then mark it resolved with `git add {}`", files.join(" "));
        Ok(Some(notice.details(kept.into_iter().flatten()).hint(hint)))
    }

    /// Takes in the other side, and gives a line for each pin that won over another.
    fn merge(&mut self, theirs: &Lock) -> Result<Vec<String>> {
        let (ours, mut details) = (self.old.clone(), Vec::new());
        for (name, difference) in Difference::between(&ours.skills, &theirs.skills) {
            let kept: &Locked = match difference {
                Difference::Added => &theirs.skills[name],
                Difference::Removed => &ours.skills[name],
                Difference::Changed => {
                    let (kept, dropped) = self.better(&ours.skills[name], &theirs.skills[name])?;
                    let (dropped_label, kept_label) = dropped.labels_with(kept);
                    details.push(format!("`{name}`: kept {kept_label} over {dropped_label}"));
                    // Git has merged the lines around the conflict, perhaps from both sides.
                    self.suspect.insert(name.clone());
                    kept
                }
            };
            self.old.insert(kept.clone());
        }
        for (name, expansion) in &theirs.sources {
            if self
                .requirements
                .sources
                .get(name)
                .is_some_and(|s| expansion.covers(&Expansion::of(name, s)))
            {
                let partial =
                    expansion.partial || ours.sources.get(name).is_some_and(|it| it.partial);
                self.old.sources.insert(name.clone(), Expansion { partial, ..expansion.clone() });
            }
        }
        for (package, version) in &theirs.packages {
            let number =
                |version: &Option<Range>| version.as_ref().map(|v| parse_version(v.as_str()));
            if ours.packages.get(package).is_none_or(|ours| number(ours) < number(version)) {
                self.old.packages.insert(package.clone(), version.clone());
            }
        }
        for (name, tree) in &theirs.trees {
            if !ours.trees.get(name).is_some_and(|ours| ours.is_whole()) {
                self.old.trees.insert(name.clone(), tree.clone());
            }
        }
        Ok(details)
    }

    /// The pin to keep, and the one to drop.
    fn better<'a>(&self, ours: &'a Locked, theirs: &'a Locked) -> Result<(&'a Locked, &'a Locked)> {
        let spec = self.requirements.spec(ours.name());
        let fits = |entry| spec.is_none_or(|spec| fit::misfit(spec, Some(entry)).is_none());
        let version = |entry: &Locked| entry.pin.version().and_then(parse_version);
        let by_version =
            version(ours).zip(version(theirs)).map_or(Ordering::Equal, |(a, b)| a.cmp(&b));
        let order = match fits(ours).cmp(&fits(theirs)).then(by_version) {
            Ordering::Equal => self.by_history(ours, theirs).map_err(|error| {
                let error = error.context(ours.pin.location());
                error.context(format!("could not tell which pin of `{}` is the newer", ours.name()))
            })?,
            order => order,
        };
        Ok(if order == Ordering::Less { (theirs, ours) } else { (ours, theirs) })
    }

    /// A commit that its repository no longer has is the older.
    fn by_history(&self, ours: &Locked, theirs: &Locked) -> Result<Ordering> {
        if ours.pin.location() != theirs.pin.location() || ours.pin.commit() == theirs.pin.commit()
        {
            return Ok(Ordering::Equal);
        }
        let source = self.sources.get(&ours.pin.location())?;
        let date = |entry: &Locked| present(source.date(&entry.pin.release())).map(Option::flatten);
        Ok(match (date(ours)?, date(theirs)?) {
            (Some(a), Some(b))
                if a == b && source.follows(&ours.pin.release(), &theirs.pin.release())? =>
            {
                Ordering::Less
            }
            (a, b) => a.cmp(&b),
        })
    }
}
