//! Fetching siblings before the solver comes to them.
//!
//! The solver learns of each dependency from the one before, so a chain would cost a fetch for each
//! link. Once a commit has been asked for a few, all that its skills require is fetched as one batch.

use std::collections::BTreeSet;

use super::{Resolver, Want};
use crate::model::{Release, Request, Result, Selector};
use crate::source::Query;
use crate::sys::locked;

/// Fewer than this many are quicker to fetch one by one than every SKILL.md is.
const WORTH_A_BATCH: usize = 4;

impl Resolver<'_> {
    /// Called before the sibling that `want` asks for is pinned at `release`.
    pub(super) fn fetch_siblings_ahead(&self, want: &Want, release: &Release) -> Result<()> {
        let Some(commit) = release.commit else { return Ok(()) };
        let asked =
            *locked(&self.siblings_asked).entry(commit).and_modify(|n| *n += 1).or_insert(1);
        if asked != WORTH_A_BATCH {
            return Ok(());
        }
        let source = self.sources.get(&want.spec.location)?;
        let search = source.search(release, &self.query(want).within())?;
        let required = search.found()?.iter().flat_map(|found| found.frontmatter.requires.keys());
        let selector = Some(Selector::Rev(commit.to_string().parse()?));
        let request = Request { selector, ..want.spec.request.clone() };
        let queries =
            BTreeSet::from_iter(required).into_iter().map(|name| Query::new(name, &request));
        source.prepare(&Vec::from_iter(queries));
        Ok(())
    }
}
