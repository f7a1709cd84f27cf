//! An entry of `[sources]`: a place with a name, which may declare many skills at once.

use globset::GlobMatcher;

use super::pattern::glob;
use crate::model::{EntryTable, Error, GitUrl, Location, Request, Result, SkillName, Spec};

#[derive(Clone, Debug)]
pub struct NamedSource {
    /// What its skills inherit.
    pub spec: Spec,
    pub include: Vec<GlobMatcher>,
    pub exclude: Vec<GlobMatcher>,
    /// The baseline that names it, unless the project does.
    pub baseline: Option<String>,
}

impl NamedSource {
    pub fn includes(&self, name: &SkillName) -> bool {
        let any = |globs: &[GlobMatcher]| globs.iter().any(|glob| glob.is_match(name.as_str()));
        any(&self.include) && !any(&self.exclude)
    }

    /// Whether `include` spells the name out, rather than matching it.
    pub fn names(&self, name: &SkillName) -> bool {
        self.include.iter().any(|glob| glob.glob().glob() == name.as_str())
    }

    /// Opensquad's catalog, which is the default source unless the manifest names another.
    pub fn catalog() -> Result<Self> {
        let request = Request { within: Some("skills".parse()?), ..Request::default() };
        let spec = Spec::new(Location::Git(GitUrl::github("renatoasse/opensquad")?), request);
        Ok(Self { spec, include: Vec::new(), exclude: Vec::new(), baseline: None })
    }

    pub(super) fn check(table: &EntryTable) -> Result<Self> {
        let for_skills = table.source.is_some() || table.skill.is_some() || table.patch.is_some();
        if for_skills {
            return Err(Error::new(
                "`source`, `skill` and `patch` are keys of a skill, not a source",
            ));
        }
        let location = table.location()?.ok_or_else(|| {
            Error::new("a source must say where it is")
                .hint("give it `github`, `git`, `path`, `url`, `npm`, `pypi`, `crate` or `r`")
        })?;
        let mut spec = table.to_spec(&Spec::new(location, Request::default()))?;
        spec.request.within = spec.request.subdir.take().filter(|subdir| !subdir.is_root());
        let globs = |patterns: &Option<Vec<String>>| -> Result<_> {
            patterns.iter().flatten().map(|pattern| glob(pattern)).collect()
        };
        Ok(Self {
            spec,
            include: globs(&table.include)?,
            exclude: globs(&table.exclude)?,
            baseline: None,
        })
    }
}
