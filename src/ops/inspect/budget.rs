//! How much of each host's listing budget the skills on disk use, and what to do past it.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::agent::{Registry, Roots};
use crate::host::{BudgetUse, Host, Listed, Plugins};
use crate::model::{Notice, count};
use crate::plugin::{MANIFEST, Parts};
use crate::project::Project;
use crate::skill::{Document, Installed};
use crate::sys::fs;

#[derive(Debug, Serialize, JsonSchema)]
pub struct BudgetRow {
    pub host: &'static str,
    #[serde(flatten)]
    pub usage: BudgetUse,
    #[serde(skip)]
    host_name: &'static str,
    #[serde(skip)]
    raised_by: &'static str,
}

impl BudgetRow {
    /// `None` if the host finds no skill, or has no budget that skillpm knows.
    pub fn of(host: &Host, project: &Project) -> Option<Self> {
        Self::in_member(host, project, Path::new(""))
    }

    /// The same for an agent that is started in `member`, which is given from the root.
    pub fn in_member(host: &Host, project: &Project, member: &Path) -> Option<Self> {
        let budget = (host.budget)(&project.root)?;
        let below =
            |folder| host.roots(&Project { root: project.root.join(folder), ..project.clone() });
        let roots = Roots {
            dirs: member.ancestors().flat_map(below).unique().collect(),
            habits: host.habits,
        };
        let mut skills = Vec::new();
        let registry = Registry::of(&roots);
        for skill in &registry {
            skills.extend(listed(skill.name(), &skill.document, host));
        }
        match host.plugins {
            Plugins::AmongSkills => skills.extend(listed_by_plugins(&roots.dirs, host)),
            Plugins::Enabled => {
                let folder =
                    host.plugins_folder(project.scope).map(|folder| project.root.join(folder));
                let is_new = |name: &str| registry.installed_as(name).is_none();
                let roots = Roots { dirs: Vec::from_iter(folder), habits: host.habits };
                for skill in Registry::of(&roots).iter().filter(|skill| is_new(skill.name())) {
                    skills.extend(listed(skill.name(), &skill.document, host));
                }
            }
            Plugins::InPieces => {}
        }
        if skills.is_empty() {
            return None;
        }
        let usage = budget.spend(&skills);
        Some(Self { host: host.id, usage, host_name: host.name, raised_by: budget.raised_by })
    }

    pub fn percent(&self) -> usize {
        (self.usage.needed * 100).div_ceil(self.usage.budget.max(1))
    }

    pub fn is_exceeded(&self) -> bool {
        self.usage.needed > self.usage.budget
    }

    pub fn notice(&self) -> Notice {
        let BudgetUse { skills, without_description, shortened, left_out, .. } = self.usage;
        let share = format!(
            "{} needs {}% of its listing budget for {}",
            self.host_name,
            self.percent(),
            count(skills, "skill")
        );
        if !self.is_exceeded() {
            let note = if without_description > 0 { ", and lists only their names" } else { "" };
            return Notice::new(share + note);
        }
        let cut = match (left_out, shortened) {
            (0, 0) => format!("drop about {}", count(without_description, "description")),
            (0, _) => format!("shorten about {}", count(shortened, "description")),
            _ => format!("leave out about {}", count(left_out, "skill")),
        };
        Notice::new(format!("{share}, so it will {cut}")).hint(format!(
            "set `on-demand = true` or `groups` on some in skills.toml, switch some off with \
             `skillpm disable NAME`, or raise {}",
            self.raised_by
        ))
    }
}

/// Claude Code lists every plugin's commands and then their skills, with the plugin's name in front.
fn listed_by_plugins(roots: &[PathBuf], host: &Host) -> Vec<Listed> {
    let (mut commands, mut skills) = (Vec::new(), Vec::new());
    let entries = roots.iter().flat_map(|root| fs::entries(root).unwrap_or_default());
    for entry in entries.unique_by(|entry| entry.file_name()) {
        if fs::is_file(&entry.path().join(MANIFEST))
            && let Ok(copy) = Installed::read(&entry.path())
            && let Ok(parts) = Parts::read(&copy.files)
        {
            let plugin = parts.text("name").unwrap_or_default();
            for (all, prompts) in [(&mut commands, &parts.commands), (&mut skills, &parts.skills)] {
                for (name, prompt) in prompts {
                    all.extend(listed(&format!("{plugin}:{name}"), &prompt.document, host));
                }
            }
        }
    }
    [commands, skills].concat()
}

/// `None` for one that the model is not shown: it has no description, or only the user can call it.
fn listed(name: &str, document: &Document, host: &Host) -> Option<Listed> {
    let is_for_user = document.fields.get("disable-model-invocation") == Some(&Value::Bool(true));
    if is_for_user && host.plugins != Plugins::InPieces {
        return None;
    }
    let description = document.frontmatter.description.as_ref()?.trim().chars().count();
    Some(Listed { name: name.chars().count(), description })
}
