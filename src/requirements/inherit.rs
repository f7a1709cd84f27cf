//! Taking in what baselines ask for. Each means what it would mean alone; of two that use one name
//! the later wins, and the project wins over both.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::declared::File;
use super::layer::{Layer, NamedSources};
use super::portable::{Keys, to_text};
use super::{Extend, Requirements};
use crate::manifest::Manifest;
use crate::model::{Error, LocalPath, Location, Result, SkillName, Spec};
use crate::sys::text::Text;

/// The certificates in each of a baseline's `trust` files, in base64.
pub type RootFiles = BTreeMap<LocalPath, Vec<String>>;

/// What a project has of a baseline.
pub struct Inherited<'a> {
    pub home: &'a Location,
    pub keys: &'a Keys,
    pub roots: &'a RootFiles,
    /// The names of its own baselines.
    pub extends: &'a [String],
}

/// The sources and entries of a baseline that has a `trust`. They stand apart from those in force,
/// so that a project which replaces one is still bound by it.
pub struct Demands {
    pub baseline: String,
    pub roots: RootFiles,
    pub sources: NamedSources,
    pub skills: BTreeMap<SkillName, Spec>,
}

/// A baseline, with its sources and policy but no entries.
struct Parent<'a> {
    name: String,
    inherited: Inherited<'a>,
    alone: Requirements,
}

type Find<'a> = dyn Fn(&str) -> Option<Inherited<'a>> + 'a;

impl Requirements {
    /// What a baseline with these keys asks for, but for its entries and its own baselines.
    pub fn of_baseline(keys: &Keys) -> Result<Self> {
        let manifest = Manifest::parse(Text { content: to_text(keys), ..Text::default() })?;
        Self::without_entries(Arc::new(manifest))
    }

    /// These with their baselines taken in. `find` gives each by its name.
    pub fn extended(&self, find: &Find) -> Result<Self> {
        let mut all = Self::without_entries(Arc::clone(&self.manifest))?;
        let mut parents = Vec::new();
        let names = Vec::from_iter(self.extends.iter().map(Extend::name));
        all.gather(&names, None, find, &mut parents)?;
        all.sources = all.sources_with(&names, &parents);
        let file = File::Manifest(Arc::clone(&self.manifest));
        all.add(&Layer::of(file, &self.manifest.keys, all.sources.clone()))?;

        for Parent { name, inherited, alone } in parents {
            let layer =
                Layer::of(File::Baseline(name.clone()), &alone.manifest.keys, alone.sources);
            all.add(&layer)?;
            all.policy.inherit(alone.policy, &name, inherited.home);
            if !inherited.roots.is_empty() {
                let specs = layer.specs().map(|(name, spec)| Ok((name.clone(), spec?.value)));
                let skills = specs.collect::<Result<_>>()?;
                let roots = inherited.roots.clone();
                let demands = Demands { baseline: name, roots, sources: layer.sources, skills };
                all.demands.push(Arc::new(demands));
            }
        }
        Ok(all)
    }

    /// Lists the baselines called `names` and all of theirs, each once, from the one that wins to
    /// the one that yields. `outer` is the baseline that extends them, unless the project does.
    fn gather<'a>(
        &mut self,
        names: &[String],
        outer: Option<&String>,
        find: &Find<'a>,
        parents: &mut Vec<Parent<'a>>,
    ) -> Result<()> {
        for name in names.iter().rev() {
            if parents.iter().any(|parent| parent.name == *name) {
                continue;
            }
            let inherited = find(name)
                .ok_or_else(|| Error::new(format!("the baseline `{name}` is not locked")))?;
            let alone = Self::of_baseline(inherited.keys)
                .map_err(|error| error.context(format!("in the baseline `{name}`")))?;
            let extends = inherited.extends;
            let at = parents.len();
            parents.push(Parent { name: name.clone(), inherited, alone });
            self.through.extend(outer.map(|outer| (name.clone(), outer.clone())));
            self.gather(extends, Some(name), find, parents)?;
            parents[at].alone.sources = parents[at].alone.sources_with(extends, parents);
        }
        Ok(())
    }

    /// The manifest's own sources, and those that the baselines called `names` hand on.
    fn sources_with(&self, names: &[String], parents: &[Parent]) -> NamedSources {
        let mut sources = self.sources.clone();
        for parent in
            names.iter().filter_map(|name| parents.iter().find(|parent| parent.name == *name))
        {
            for (name, source) in &parent.alone.sources {
                let is_built_in = source.baseline.is_none() && !parent.alone.names_source(name);
                if !is_built_in && !self.names_source(name) {
                    let mut source = source.clone();
                    source.baseline.get_or_insert_with(|| parent.name.clone());
                    source.spec.trust = None;
                    sources.insert(name.clone(), source);
                }
            }
        }
        sources
    }

    fn names_source(&self, name: &SkillName) -> bool {
        self.manifest.keys.sources.contains_key(name)
    }

    /// A baseline, and before it those through which the project has it, the outermost first.
    pub fn way_to<'a>(&'a self, baseline: Option<&'a str>) -> impl Iterator<Item = &'a str> {
        let outer = |inner: &&str| self.through.get(*inner).map(String::as_str);
        Vec::from_iter(std::iter::successors(baseline, outer)).into_iter().rev()
    }

    /// The baseline that declares a skill, by an entry or through the source that includes it.
    pub fn baseline_of(&self, name: &SkillName, included_by: Option<&SkillName>) -> Option<&str> {
        match self.skills.get(name) {
            Some(declared) => declared.origin.baseline(),
            None => self.sources.get(included_by?)?.baseline.as_deref(),
        }
    }
}
