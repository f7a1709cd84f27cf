//! `remove`: takes skills out of the manifest, and syncs.

use std::collections::BTreeSet;

use crate::model::{Error, Location, Notice, Result, SkillName, list};
use crate::ops::{Change, ChangeOptions, Workspace};
use crate::squad::Squads;

pub fn prepare(mut workspace: Workspace, names: &[String]) -> Result<Change> {
    let names = workspace.named(names)?.unwrap_or_default();
    let (requirements, lock) = (&workspace.requirements, &*workspace.lock);
    let is_own =
        |name: &SkillName| requirements.personal.as_ref().is_some_and(|it| it.declares(name));
    let (own_names, names): (BTreeSet<_>, BTreeSet<_>) = names.into_iter().partition(is_own);
    let mut editor = workspace.editor()?;
    editor.remove_skills(&names)?;
    let dependents = lock.dependents();
    for name in &names {
        if !requirements.skills.contains_key(name) {
            lock.named(name.as_str())?;
        }
        let entry = lock.get(name);
        if let Some(baseline) =
            requirements.baseline_of(name, entry.and_then(|it| it.included_by.as_ref()))
        {
            return Err(Error::new(format!("`{name}` comes from the baseline `{baseline}`")).hint(
                "have it taken out there; an entry of that name in skills.toml replaces it",
            ));
        }
        for (source_name, source) in &requirements.sources {
            if source.includes(name)
                && source.baseline.is_none()
                && entry.is_none_or(|entry| {
                    entry.id.kind == source.spec.kind
                        && entry.pin.location() == source.spec.location
                })
            {
                editor.exclude(source_name, name)?;
            }
        }
        let is_declared = requirements.skills.contains_key(name)
            || entry.is_some_and(|it| it.included_by.is_some());
        let users = Vec::from_iter(
            dependents
                .of(name)
                .iter()
                .map(|(user, _)| user.name())
                .filter(|user| !names.contains(*user)),
        );
        if !is_declared && !users.is_empty() {
            return Err(Error::new(format!(
                "`{name}` is there only because it is required by {}",
                quoted(users)
            ))
            .hint("it goes with the last skill that requires it"));
        }
    }
    workspace.edit_manifest(editor)?;
    if !own_names.is_empty() {
        let mut own = workspace.personal_editor()?;
        own.remove_skills(&own_names)?;
        workspace.edit_personal(own)?;
    }
    let change = Change::new(workspace, ChangeOptions::default())?;
    let lock = &change.resolution.lock;
    let dependents = lock.dependents();
    for name in names.iter().filter(|name| lock.skills.contains_key(*name)) {
        let users = quoted(dependents.of(name).iter().map(|(user, _)| user.name()));
        let why = match change.workspace.baseline_of(&lock.skills[name]) {
            Some(baseline) => format!("the baseline `{baseline}` has it too"),
            None => format!("it is required by {users}"),
        };
        change.workspace.warn(Notice::new(format!("`{name}` stays installed, since {why}")));
    }
    Ok(change)
}

fn quoted<'a>(names: impl IntoIterator<Item = &'a SkillName>) -> String {
    list(names.into_iter().map(|name| format!("`{name}`")))
}

/// Who still asks for the skills that a change takes away, a line for each skill.
pub fn squads_that_use(change: &Change) -> Result<Vec<String>> {
    let squads = Squads::of(&change.workspace.project().root)?.all();
    for error in squads.iter().flat_map(|squad| &squad.errors) {
        change
            .workspace
            .warn(error.clone().context("a squad could not be checked").notice().clone());
    }
    let before = change.workspace.lock.skills.keys();
    let gone = before.filter(|name| !change.resolution.lock.skills.contains_key(*name));
    let users = |name: &SkillName| {
        let needs =
            squads.iter().flat_map(|squad| squad.needs.iter().map(move |need| (squad, need)));
        let users = list(
            needs
                .filter(|(_, need)| need.skill == name.as_str())
                .map(|(squad, need)| need.whose(squad)),
        );
        (!users.is_empty()).then(|| format!("`{name}` is used by {users}"))
    };
    Ok(gone.filter_map(users).collect())
}

/// The patches and the editable folders of these skills, which removing them leaves in place.
pub fn own_files(workspace: &Workspace, names: &[String]) -> Vec<String> {
    let specs = names.iter().filter_map(|name| workspace.requirements.skills.get(name.as_str()));
    let own = specs.filter_map(|spec| match &spec.location {
        Location::Path(path) if spec.editable => Some(path.to_string()),
        _ => spec.patch.as_ref().map(ToString::to_string),
    });
    own.collect()
}
