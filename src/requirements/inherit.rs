//! Taking in what baselines ask for. Each means what it would mean alone; of two that use one name
//! the later wins, and the project wins over both.

use std::sync::Arc;

use super::extend::Extend;
use super::portable::{Keys, to_text};
use super::{Declared, Requirements};
use crate::manifest::Manifest;
use crate::model::{Error, Result, SkillName};
use crate::sys::text::Text;

/// A baseline, with its own baselines taken in.
pub struct Parent {
    name: String,
    extend: Extend,
    requirements: Requirements,
}

impl Requirements {
    /// What a baseline with these keys asks for, before its own baselines are known.
    pub fn of_baseline(keys: &Keys) -> Result<Self> {
        Self::parse(Text { content: to_text(keys), ..Text::default() })
    }

    /// These with their baselines taken in. `keys_of` gives each one's manifest by its name.
    pub fn extended<'a>(&self, keys_of: &dyn Fn(&str) -> Option<&'a Keys>) -> Result<Self> {
        self.extended_as(None, keys_of)
    }

    fn extended_as<'a>(
        &self,
        own_name: Option<&str>,
        keys_of: &dyn Fn(&str) -> Option<&'a Keys>,
    ) -> Result<Self> {
        let mut parents = Vec::new();
        for extend in &self.extends {
            let name = extend.name_under(own_name);
            let keys = keys_of(&name)
                .ok_or_else(|| Error::new(format!("the baseline `{name}` is not locked")))?;
            let requirements = Self::of_baseline(keys)
                .and_then(|alone| alone.extended_as(Some(&name), keys_of))
                .map_err(|error| error.context(format!("in the baseline `{}`", extend.name())))?;
            parents.push(Parent { name, extend: extend.clone(), requirements });
        }
        Self::flatten_over(Arc::<Manifest>::clone(&self.manifest), Some(parents))
    }

    /// Adds the sources that the manifest has not named itself, before its entries are read.
    pub(super) fn inherit_sources(&mut self, parents: &[Parent]) {
        for parent in parents {
            let own = &parent.requirements.manifest.keys.sources;
            for (name, source) in &parent.requirements.sources {
                let is_built_in = source.baseline.is_none() && !own.contains_key(name);
                if !is_built_in && !self.manifest.keys.sources.contains_key(name) {
                    let mut source = source.clone();
                    source.baseline.get_or_insert_with(|| parent.name.clone());
                    self.sources.insert(name.clone(), source);
                }
            }
        }
    }

    /// Adds the entries that the manifest has not declared itself, and every policy.
    pub(super) fn inherit_entries(&mut self, parents: Vec<Parent>) {
        for Parent { name: baseline, extend, requirements } in parents.into_iter().rev() {
            for (name, Declared { value, origin }) in requirements.skills {
                let origin = origin.inherited_from(&baseline);
                self.skills.entry(name).or_insert(Declared { value, origin });
            }
            for (name, Declared { value, origin }) in requirements.servers {
                let origin = origin.inherited_from(&baseline);
                self.servers.entry(name).or_insert(Declared { value, origin });
            }
            self.policy.inherit(requirements.policy, &baseline, &extend.location);
        }
    }

    /// The baseline that declares a skill, by an entry or through the source that includes it.
    pub fn baseline_of(&self, name: &SkillName, included_by: Option<&SkillName>) -> Option<&str> {
        match self.skills.get(name) {
            Some(declared) => declared.origin.baseline(),
            None => self.sources.get(included_by?)?.baseline.as_deref(),
        }
    }
}
