//! `enable` and `disable`: switch skills, plugins, their parts, servers and groups for one person, and sync.

use itertools::Itertools;

use crate::model::{Error, GroupName, Notice, Result, list, nearest};
use crate::ops::{Change, ChangeOptions, Workspace};
use crate::package::{PartSwitch, Servers, WantedServer};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Switch {
    On,
    Off,
}

pub fn prepare(
    workspace: Workspace,
    names: &[String],
    groups: &[GroupName],
    switch: Switch,
) -> Result<Change> {
    let mut workspace = workspace.for_person()?;
    let mut editor = workspace.personal_editor()?;
    let (lock, _) = workspace.current();
    let servers = Servers::wanted(&workspace.requirements, &lock)?;
    let parts = PartSwitch::all(&lock, &servers);
    let own = workspace.own_parts();
    let skills =
        workspace.lock.skills.keys().chain(workspace.requirements.skills.keys()).chain(own.keys());
    let known =
        Vec::from_iter(skills.map(|it| it.as_str()).chain(servers.0.keys().map(|it| it.as_str())));
    for name in names {
        let meant: Vec<_> = parts.iter().filter(|part| part.answers_to(name)).collect();
        let is_one_plugins = |name: &str| {
            let is_alone = |server: &WantedServer| server.is_plugins && server.skills.len() == 1;
            servers.get(name).is_some_and(|(_, server)| is_alone(server))
                && lock.get(name).is_none()
                && !own.contains_key(name)
        };
        let is_named_in_files = |part: &&PartSwitch| part.in_files.as_ref() == Some(name);
        let key = if known.contains(&name.as_str()) && !is_one_plugins(name) {
            name
        } else if let Some(part) =
            parts.iter().find(is_named_in_files).or(meant.iter().copied().exactly_one().ok())
        {
            let personal = workspace.requirements.personal.as_ref();
            let is_switched =
                |key: &&String| personal.is_some_and(|mine| mine.enabled().contains_key(*key));
            if let Some(key) =
                part.in_files.as_ref().filter(is_switched).filter(|_| switch == Switch::On)
            {
                editor.set(&["enabled", key], &true)?;
            }
            &part.key
        } else if !meant.is_empty() {
            let in_full =
                meant.iter().map(|part| format!("`{}:{}:{}`", part.plugin, part.kind, part.name));
            return Err(Error::new(format!("several parts are called `{name}`"))
                .hint(format!("name one of {}", list(in_full))));
        } else {
            let short: Vec<_> =
                parts.iter().map(|part| format!("{}:{}", part.plugin, part.name)).collect();
            let of_parts =
                short.iter().chain(parts.iter().map(|part| &part.name)).map(String::as_str);
            let hint = match nearest(name, known.into_iter().chain(of_parts)) {
                _ if workspace.requirements.groups().iter().any(|it| it.as_str() == name) => {
                    format!("for the group, pass `--group {name}`")
                }
                Some(near) => format!("did you mean `{near}`?"),
                None => "see what it has with `skillpm tree`".to_owned(),
            };
            return Err(Error::missing(format!(
                "the project has no skill, plugin or server `{name}`"
            ))
            .hint(hint));
        };
        editor.set(&["enabled", key], &(switch == Switch::On))?;
    }
    for group in groups {
        workspace.requirements.check_group(group)?;
        editor.set(&["enabled-groups", group.as_str()], &(switch == Switch::On))?;
    }
    workspace.edit_personal(editor)?;
    let change = Change::new(workspace, ChangeOptions::default())?;
    if switch == Switch::Off {
        for own in names.iter().filter_map(|name| own.get(name.as_str())?.own.as_ref()) {
            let message = format!("a host that reads `{}` where it lies still has it", own.shown);
            change.workspace.warn(Notice::new(message));
        }
        names
            .iter()
            .filter_map(|name| still_required(&change, name))
            .for_each(|it| change.workspace.warn(it));
    }
    Ok(change)
}

fn still_required(change: &Change, name: &str) -> Option<Notice> {
    let (lock, off) = (&change.resolution.live, &change.plan.as_ref()?.survey.goal.switched_off);
    let name = lock.get(name)?.name();
    let dependents = lock.dependents();
    let users =
        dependents.of(name).iter().map(|(user, _)| user).filter(|user| !off.contains(user.name()));
    let users = list(users.map(|user| format!("`{}`", user.name())));
    (!users.is_empty())
        .then(|| Notice::new(format!("`{name}` stays installed, since it is required by {users}")))
}
