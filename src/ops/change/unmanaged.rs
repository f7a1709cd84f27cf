//! `unmanaged = "deny"`: finding the skills and servers in the hosts' places that nothing declares.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::host::{Config, ConfigFile, HOSTS};
use crate::model::{Notice, Result, count};
use crate::ops::Change;
use crate::plugin;
use crate::project::{Project, Scope};
use crate::skill::SKILL_FILE;
use crate::sync::{EntryAction, Plan};
use crate::sys::fs;

impl Change {
    /// The problem to report, if the policy denies what is there. Every host that skillpm knows is
    /// looked at, or taking one out of `hosts` would hide its folder.
    pub fn unmanaged(&self) -> Result<Option<Notice>> {
        let policy = &self.workspace.requirements.policy;
        let (Some(key), Some(plan)) = (policy.key_against_unmanaged(), &self.plan) else {
            return Ok(None);
        };
        let project = self.workspace.project();
        let mut found = skills(project, plan)?;
        found.extend(servers(project, plan)?);
        let message =
            format!("{key} rules out {} that nothing declares", count(found.len(), "item"));
        let hint = "delete each, or declare it; `skillpm import` takes in what is installed";
        Ok((!found.is_empty()).then(|| Notice::new(message).details(found).hint(hint)))
    }
}

fn skills(project: &Project, plan: &Plan) -> Result<BTreeSet<String>> {
    // A folder is looked into once, however many links lead to it, and a managed one never.
    let mut seen = BTreeSet::from_iter(
        plan.copies.iter().filter(|(copy, _)| copy.wanted.is_some()).map(|(copy, _)| copy.path()),
    );

    let is_in_scope =
        |root: &PathBuf| project.scope == Scope::User || root.starts_with(&project.root);
    let mut pending =
        Vec::from_iter(HOSTS.iter().flat_map(|host| host.roots(project)).filter(is_in_scope));
    for member in members(project, plan) {
        pending.extend(HOSTS.iter().flat_map(|host| host.roots(&member)).filter(is_in_scope));
    }
    pending.extend(plan.survey.goal.folders.keys().map(|folder| folder.path.clone()));
    let roots = Vec::from_iter(pending.iter().filter_map(|root| fs::real_path(root).ok()));
    for entry in plan.survey.packages.values().map(|package| &package.entry) {
        // A skill whose source is a whole skills folder excuses nothing else in it.
        seen.extend(
            entry.pin.local_folder(&project.root)?.filter(|folder| !roots.contains(folder)),
        );
    }
    let mut found = BTreeSet::new();
    while let Some(folder) = pending.pop() {
        if !fs::is_dir(&folder) || !seen.insert(fs::real_path(&folder)?) {
            continue;
        }
        if is_loaded(&folder) {
            found.insert(format!("`{}`", project.show(&folder)));
        } else {
            pending.extend(fs::entries(&folder)?.iter().map(|entry| entry.path()));
        }
    }
    Ok(found)
}

/// Each member, as a host that is started there sees it.
fn members(project: &Project, plan: &Plan) -> Vec<Project> {
    let members = plan.survey.target.members.iter();
    members.map(|member| Project { root: project.root.join(&member.name), ..*project }).collect()
}

fn is_loaded(folder: &Path) -> bool {
    fs::is_file(&folder.join(SKILL_FILE)) || fs::is_file(&folder.join(plugin::MANIFEST))
}

fn servers(project: &Project, plan: &Plan) -> Result<BTreeSet<String>> {
    let mut found = BTreeSet::new();
    for file in ConfigFile::in_folders(project, &members(project, plan))? {
        let configs = plan.configs.iter().filter(|config| config.file.path == file.path);
        let steps = configs.flat_map(|config| &config.steps);
        let ours = Vec::from_iter(
            steps.filter(|step| !matches!(step.action, EntryAction::Theirs | EntryAction::Release)),
        );
        for name in Config::read(&file, Default::default())?.server_names() {
            if !ours.iter().any(|step| step.key.to_string() == name) {
                found.insert(format!("the server `{name}` in `{}`", file.name));
            }
        }
    }
    Ok(found)
}
