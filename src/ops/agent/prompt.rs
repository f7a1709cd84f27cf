//! `prompt`: skills as text for a model.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use crate::agent::{Registry, Skill, Summary, prompt};
use crate::model::Result;
use crate::ops::SkillFolders;
use crate::squad::{Agent, is_native};

#[derive(Debug, Serialize, JsonSchema)]
pub struct PromptReport {
    /// What is printed without `--json`.
    pub text: String,
    /// The skills that are in it, in order.
    pub skills: Vec<Summary>,
}

impl PromptReport {
    fn new<'a>(text: String, skills: impl IntoIterator<Item = &'a Skill>) -> Self {
        Self {
            text,
            skills: skills.into_iter().map(|it| Summary::of(it.name(), it.frontmatter())).collect(),
        }
    }
}

pub fn index(folders: &SkillFolders) -> PromptReport {
    let registry = folders.survey();
    PromptReport::new(registry.index(), &registry)
}

pub fn named(folders: &SkillFolders, names: &[String]) -> PromptReport {
    let registry = folders.registry();
    let skills = gather(folders, &registry, names);
    PromptReport::new(prompt::instructions(&skills), skills)
}

pub fn agent(folders: &SkillFolders, file: &Path) -> Result<PromptReport> {
    let (agent, registry) = (Agent::read(file, &folders.project().show(file))?, folders.registry());
    let skills = gather(folders, &registry, &agent.skills);
    Ok(PromptReport::new(prompt::for_agent(&agent.text, &skills), skills))
}

/// Each skill once. One that cannot be had is a warning, since the rest are still of use.
fn gather<'a>(folders: &SkillFolders, registry: &'a Registry, names: &[String]) -> Vec<&'a Skill> {
    let mut skills = Vec::<&Skill>::new();
    for name in names.iter().filter(|name| !is_native(name)) {
        match registry.find(name) {
            Ok(skill) if skills.iter().any(|known| known.name() == skill.name()) => {}
            Ok(skill) => skills.push(skill),
            Err(error) => folders.warn(error.context("skipped").notice().clone()),
        }
    }
    skills.iter().flat_map(|skill| skill.warnings()).for_each(|warning| folders.warn(warning));
    skills
}
