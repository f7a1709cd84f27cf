//! The names that parts are installed under.
//!
//! They follow from the whole lock, so that switching an entry on or off renames nothing.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::Package;
use super::part::Part;
use crate::lock::{Lock, Locked};
use crate::model::{Id, Kind, SkillName};

/// By the plugin's name and the part's own.
type Given = BTreeMap<(SkillName, SkillName), SkillName>;

#[derive(Clone, Default)]
pub struct Names {
    skills: Given,
    agents: Given,
    commands: Given,
}

impl Names {
    /// A plugin's skill keeps its name unless another has it. Of plugins that share a name none keeps
    /// it, so that adding one never gives the name a new meaning. An agent or a command always has
    /// its plugin's name in front, as in Claude Code, so that it cannot replace one of the host's own.
    /// The project's `own` parts, like the lock's entries, keep their names.
    pub fn of(lock: &Lock, own: &[Id]) -> Self {
        let skills = lock.entries().flat_map(|entry| &entry.provides.skills);
        let shared: BTreeSet<_> = skills.duplicates().collect();
        let is_unique = |name: &SkillName| !shared.contains(name);
        let plain = |kind| {
            let ids = lock.entries().map(|entry| &entry.id).chain(own);
            ids.filter(|id| id.kind == kind).map(|id| id.name.clone()).collect()
        };
        Self {
            skills: give(lock, |entry| &entry.provides.skills, is_unique, plain(Kind::Skill)),
            agents: give(lock, |entry| &entry.provides.agents, |_| false, plain(Kind::Agent)),
            commands: give(lock, |entry| &entry.provides.commands, |_| false, plain(Kind::Command)),
        }
    }

    pub fn of_part<'a>(&'a self, package: &'a Package, part: &'a Part) -> &'a SkillName {
        let owner = package.own.as_ref().map_or(package.name(), |own| &own.name);
        let (given, own) = match part {
            Part::InnerSkill(name, _) | Part::ForPeople(name) => (&self.skills, name),
            Part::Agent(agent) => (&self.agents, &agent.name),
            Part::Command(command) => (&self.commands, &command.name),
            Part::Rule(rule) => return &rule.name,
            Part::Skill
            | Part::Original
            | Part::Plugin
            | Part::Hooks(_)
            | Part::Server { .. }
            | Part::Lsp(_)
            | Part::Extra(..) => {
                return owner;
            }
        };
        given.get(&(package.name().clone(), own.clone())).unwrap_or(own)
    }
}

fn give(
    lock: &Lock,
    names_in: fn(&Locked) -> &BTreeSet<SkillName>,
    may_stay_bare: impl Fn(&SkillName) -> bool,
    mut taken: BTreeSet<SkillName>,
) -> Given {
    let mut given = Given::new();
    for entry in lock.entries() {
        for own in names_in(entry) {
            let has_prefix = own.as_str().starts_with(&format!("{}-", entry.id));
            let name = if (may_stay_bare(own) || has_prefix) && !taken.contains(own) {
                own.clone()
            } else {
                let prefixed = SkillName::slug(&format!("{}-{own}", entry.id));
                prefixed.unwrap_or(own.clone()).unless(|name| taken.contains(name))
            };
            taken.insert(name.clone());
            given.insert((entry.name().clone(), own.clone()), name);
        }
    }
    given
}
