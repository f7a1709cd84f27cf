//! Settling a merge conflict in the lock: every pin that fits stays, the newer where both do.

use std::cmp::Ordering;

use super::{Resolver, fit};
use crate::lock::{Expansion, Lock, Locked};
use crate::model::{Difference, Notice, Result, parse_version};

impl Resolver<'_> {
    pub(super) fn settle(&mut self, theirs: &Lock) -> Result<()> {
        self.may_fetch(|| "it has conflict markers".to_owned())?;
        let (ours, mut details) = (self.old.clone(), Vec::new());
        for (name, difference) in Difference::between(&ours.skills, &theirs.skills) {
            let kept = match difference {
                Difference::Added => &theirs.skills[name],
                Difference::Removed => &ours.skills[name],
                Difference::Changed => {
                    let (kept, dropped) = self.better(&ours.skills[name], &theirs.skills[name]);
                    let (dropped_label, kept_label) = dropped.labels_with(kept);
                    details.push(format!("`{name}`: kept {kept_label} over {dropped_label}"));
                    // Git has merged the lines around the conflict, perhaps from both sides.
                    self.suspect.insert(name.clone());
                    kept
                }
            };
            self.old.skills.insert(name.clone(), kept.clone());
        }
        for (name, expansion) in &theirs.sources {
            if self.manifest.sources.get(name).is_some_and(|s| Expansion::of(name, s) == *expansion)
            {
                self.old.sources.insert(name.clone(), expansion.clone());
            }
        }
        for (package, version) in &theirs.packages {
            let number = |version: &Option<crate::model::Range>| {
                version.as_ref().map(|v| parse_version(v.as_str()))
            };
            if ours.packages.get(package).is_none_or(|ours| number(ours) < number(version)) {
                self.old.packages.insert(package.clone(), version.clone());
            }
        }
        self.warn(
            Notice::new("settled the merge conflict in skills.lock")
                .details(details)
                .hint("check it, then mark it resolved with `git add skills.lock`"),
        );
        Ok(())
    }

    /// The pin to keep, and the one to drop.
    fn better<'a>(&self, ours: &'a Locked, theirs: &'a Locked) -> (&'a Locked, &'a Locked) {
        let spec = self.manifest.skills.get(&ours.name);
        let fits = |entry| spec.is_none_or(|spec| fit::misfit(spec, Some(entry)).is_none());
        let version = |entry: &Locked| entry.release.version.as_deref().and_then(parse_version);
        let by_version =
            || version(ours).zip(version(theirs)).map_or(Ordering::Equal, |(a, b)| a.cmp(&b));
        let by_history = || {
            let source = self
                .sources
                .get(&ours.location)
                .ok()
                .filter(|_| ours.location == theirs.location)?;
            let date = |entry: &Locked| source.date(&entry.release).ok().flatten();
            Some(date(ours).cmp(&date(theirs)).then_with(|| {
                let is_older = source.follows(&ours.release, &theirs.release).unwrap_or(false);
                if is_older { Ordering::Less } else { Ordering::Greater }
            }))
        };
        let order = fits(ours).cmp(&fits(theirs)).then_with(by_version);
        match order.then_with(|| by_history().unwrap_or(Ordering::Equal)) {
            Ordering::Less => (theirs, ours),
            _ => (ours, theirs),
        }
    }
}
