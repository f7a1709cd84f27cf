//! One skill that something asks for, and where to look for it.

use crate::lock::Locked;
use crate::model::{Id, Location, SkillName, Spec, Subdir};
use crate::source::{Query, Role};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Want {
    pub name: SkillName,
    /// What it is looked for as: its key, or whatever a `requires` calls it.
    pub reference: String,
    pub spec: Spec,
    pub role: Role,
    /// The source whose `include` declares it.
    pub included_by: Option<SkillName>,
    /// The folder that `include` found it in.
    pub found_in: Option<Subdir>,
}

impl Want {
    pub fn new(name: &SkillName, spec: Spec) -> Self {
        let is_its_own = matches!(spec.location, Location::Path(_) | Location::Url(_));
        Self {
            name: name.clone(),
            reference: name.to_string(),
            role: if is_its_own { Role::Addressed } else { Role::Named },
            spec,
            included_by: None,
            found_in: None,
        }
    }

    pub fn id(&self) -> Id {
        Id { kind: self.spec.kind, name: self.name.clone() }
    }

    /// `old` counts only if it is a pin of this same skill.
    pub fn query<'a>(&'a self, old: Option<&'a Locked>) -> Query<'a> {
        let locked = old.filter(|old| super::fit::is_same_skill(&self.spec, old));
        let near = self.found_in.as_ref().or(locked.map(|entry| entry.pin.subdir()));
        Query {
            kind: self.spec.kind,
            role: self.role,
            near,
            locked,
            ..Query::new(&self.reference, &self.spec.request)
        }
    }
}
