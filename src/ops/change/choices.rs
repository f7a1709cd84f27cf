//! What is worth saying about groups, personal choices and skills on demand.

use crate::model::{Notice, Result, nearest};
use crate::ops::Change;
use crate::ops::workspace::overruled;
use crate::package::{PartSwitch, Servers};
use crate::project::PERSONAL_MANIFEST;
use crate::requirements::Requirements;
use crate::sync::{Action, GroupFlags, Plan};

/// Checked once a command has made its edits, since those may add a group's first entry.
pub(super) fn check_groups(requirements: &Requirements, flags: &GroupFlags) -> Result<()> {
    // A group that only one person has is none for the others.
    let shared = requirements.personal.is_some().then(|| requirements.clone().without_personal());
    for group in requirements.default_groups.iter() {
        shared
            .as_ref()
            .unwrap_or(requirements)
            .check_group(group)
            .map_err(|it| requirements.default_groups.origin.blame(it))?;
    }
    flags.more.iter().try_for_each(|group| requirements.check_group(group))
}

pub(super) fn warnings(change: &Change, plan: &Plan) -> Vec<Notice> {
    let mut warnings = plan.survey.goal.personal.skipped.clone();
    warnings.extend(stale_choices(change, plan));
    for (copy, action) in &plan.copies {
        if *action == Action::Skip
            && copy.is_switched_off
            && !copy.is_skipped
            && copy.wanted.is_none()
        {
            let message =
                format!("`{}` is switched off but has local edits, so it stays", copy.shown());
            warnings.push(
                Notice::new(message).hint("move it to the trash with `skillpm sync --force`"),
            );
        }
    }
    let (old, new) = (&change.workspace.lock.skills, &change.resolution.live);
    for plugin in new.plugins().filter(|it| !old.contains_key(it.name())) {
        if change
            .workspace
            .requirements
            .spec(plugin.name())
            .is_some_and(|it| it.placement.is_on_demand)
        {
            warnings.push(Notice::new(format!(
                "`{}` is on demand, so hosts get its skills and servers, and no other part",
                plugin.id
            )));
        }
    }
    warnings
}

/// A teammate may remove what a person has switched, and that must not stop their next sync.
fn stale_choices(change: &Change, plan: &Plan) -> Vec<Notice> {
    let (requirements, lock) = (&change.workspace.requirements, &change.resolution.live);
    let Some(personal) = &requirements.personal else { return Vec::new() };
    let mut warnings = Vec::from_iter(personal.overruled.iter().map(|name| overruled(name)));
    let servers = Servers::wanted(requirements, lock).unwrap_or_default();
    let names = plan
        .survey
        .packages
        .keys()
        .map(|it| it.as_str())
        .chain(servers.0.keys().map(|it| it.as_str()));
    let parts = PartSwitch::all(lock, &servers);
    let known = Vec::from_iter(names.chain(parts.iter().map(|part| part.key.as_str())));
    for name in personal.enabled().keys().filter(|name| !known.contains(&name.as_str())) {
        let hint = match nearest(name, known.iter().copied()) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "take that line out".to_owned(),
        };
        let message =
            format!("{PERSONAL_MANIFEST} switches `{name}`, which the project does not have");
        warnings.push(Notice::new(message).hint(hint));
    }
    for group in personal.enabled_groups().keys() {
        if let Err(error) = requirements.check_group(group) {
            warnings
                .push(personal.origin("enabled-groups", group.as_str()).blame(error).into_notice());
        }
    }
    warnings
}
