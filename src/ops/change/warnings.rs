//! What is worth saying about a project after a sync: what was left, and what may not work.

use std::collections::BTreeSet;

use crate::host::{Config, Layout};
use crate::lock::Lock;
use crate::model::{Difference, Notice, ServerName, VarName, list};
use crate::ops::Change;
use crate::project::{Project, Scope, Variables, dotenv};
use crate::sync::{
    Action, ConfigPlan, Found, InstalledCopy, Obstacle, Plan, ServerAction, Servers,
};

pub fn all(change: &Change) -> Vec<Notice> {
    let Some(plan) = &change.plan else { return Vec::new() };
    let (project, layout) = (change.workspace.project(), &change.workspace.layout);
    let lock = &change.resolution.live;
    let mut warnings = released(plan);
    warnings.extend(incomplete(plan, project));
    warnings.extend(plan.configs.iter().flat_map(|config| about_config(config, project)));
    warnings.extend(layout.without_folder(project.scope).filter(|_| !lock.skills.is_empty()));
    warnings.extend(layout.without_servers(project.scope).filter(|_| !plan.servers.0.is_empty()));
    warnings.extend(undefined_servers(lock, &plan.servers, layout));
    warnings.extend(unset_variables(lock, &plan.servers, &change.variables, project));
    warnings.extend(dotenv::exposure(project));
    warnings
}

/// What is in a `node_modules` or `.venv` is no edit, but the skill may not work without it.
fn incomplete(plan: &Plan, project: &Project) -> Vec<Notice> {
    let kept =
        plan.copies.iter().filter(|(site, action)| site.lacks_packages && *action == Action::Keep);
    let warn = |site: &InstalledCopy| {
        Notice::new(format!(
            "`{}` does not have the packages that its source ships with it",
            site.shown()
        ))
        .hint(format!(
            "restore them with {}",
            project.command(&format!("sync {} --force", site.name))
        ))
    };
    kept.map(|(site, _)| warn(site)).collect()
}

fn released(plan: &Plan) -> Vec<Notice> {
    let released = plan.copies.iter().filter(|(_, action)| *action == Action::Release);
    let warn = |site: &InstalledCopy| {
        let warning = Notice::new(format!(
            "`{}` has local edits, so it was not removed; it is yours from now on",
            site.shown()
        ));
        match &site.found {
            Found::Folder(copy, _) if copy.holds_secrets() => {
                warning.hint("it has a `.env`, and skillpm no longer has git ignore it")
            }
            _ => warning,
        }
    };
    released.map(|(site, _)| warn(site)).collect()
}

pub fn about_config(plan: &ConfigPlan, project: &Project) -> Vec<Notice> {
    let (file, force) = (&plan.file.name, project.command("sync --force"));
    let about_step = plan.steps.iter().filter_map(|step| {
        let name = &step.name;
        match &step.action {
            ServerAction::Theirs => Some(
                Notice::new(format!(
                    "`{file}` has a server `{name}` of your own, so it was left as it is"
                ))
                .hint(format!(
                    "have `[mcp.{name}]` in skills.toml say the same, or replace it with {force}"
                )),
            ),
            ServerAction::Pasted(secrets) => Some(
                Notice::new(format!(
                    "the server `{name}` in `{file}` holds a pasted secret, so it was left as it is"
                ))
                .hint(format!(
                    "put that value in `.env` as {}, and sync again",
                    list(secrets.keys())
                )),
            ),
            _ => None,
        }
    });
    let loose = plan.config.is_too_loose().then(|| {
        Notice::new(format!("`{file}` is not strict JSON, so its host will ignore it"))
            .hint("take out its comments and trailing commas")
    });
    about_step.chain(loose).collect()
}

/// Servers that a skill names, and that neither the project nor the user defines.
pub fn undefined_servers(lock: &Lock, servers: &Servers, layout: &Layout) -> Vec<Notice> {
    let named = lock.skills.values().flat_map(|entry| &entry.capabilities.uses_mcp);
    let undefined =
        BTreeSet::<&ServerName>::from_iter(named.filter(|name| !servers.0.contains_key(*name)));
    let warn = |name: &ServerName| {
        let users = lock.skills.values().filter(|entry| entry.capabilities.uses_mcp.contains(name));
        let users = list(users.map(|entry| format!("`{}`", entry.name)));
        Notice::new(format!("nothing defines the MCP server `{name}`, which is needed by {users}"))
            .hint(format!("define it under `[mcp.{name}]` in skills.toml"))
    };
    let files = layout.configs.iter().filter(|_| !undefined.is_empty());
    let configs =
        Vec::from_iter(files.filter_map(|file| Config::read(file, Default::default()).ok()));
    let is_users_own =
        |name: &ServerName| configs.iter().any(|config| config.get(name.as_str()).is_some());
    undefined.into_iter().filter(|name| !is_users_own(name)).map(warn).collect()
}

pub fn unset_variables(
    lock: &Lock,
    servers: &Servers,
    variables: &Variables,
    project: &Project,
) -> Vec<Notice> {
    let skills = lock
        .skills
        .values()
        .map(|entry| (format!("`{}`", entry.name), entry.capabilities.env.clone()));
    let declared =
        BTreeSet::from_iter(lock.skills.values().flat_map(|entry| &entry.capabilities.env));
    let servers = servers.0.iter().map(|(name, wanted)| {
        let own = wanted.server.variables().into_iter().filter(|name| !declared.contains(name));
        (format!("the server `{name}`"), own.collect())
    });
    skills
        .chain(servers)
        .filter_map(|(who, names)| unset(&who, &names, variables, project))
        .collect()
}

/// The warning that `who` needs those of `names` that are not set, if there are any.
pub fn unset(
    who: &str,
    names: &BTreeSet<VarName>,
    variables: &Variables,
    project: &Project,
) -> Option<Notice> {
    let file = if project.scope == Scope::User {
        project.show(&project.root.join(".env"))
    } else {
        ".env".to_owned()
    };
    let unset = Vec::from_iter(
        names.iter().filter(|name| !variables.is_set(name)).map(|name| format!("`{name}`")),
    );
    let it = if unset.len() == 1 { "it" } else { "them" };
    (!unset.is_empty()).then(|| {
        Notice::new(format!("{who} needs {}", list(&unset))).hint(format!("add {it} to `{file}`"))
    })
}

/// Why a copy was left as it is, and the ways on.
pub fn blocked(site: &InstalledCopy, obstacle: &Obstacle, project: &Project) -> Notice {
    let (place, name, force) = (site.shown(), &site.name, project.command("sync --force"));
    let [diff, patch] =
        ["diff", "patch"].map(|command| project.command(&format!("{command} {name}")));
    match obstacle {
        Obstacle::Edited(files) => {
            let word = |difference| match difference {
                Difference::Added => "added",
                Difference::Changed => "modified",
                Difference::Removed => "deleted",
            };
            Notice::new(format!("`{place}` has local edits, so it was left as it is"))
                .details(
                    files
                        .iter()
                        .take(20)
                        .map(|(path, difference)| format!("{:<8}  {path}", word(*difference))),
                )
                .details(
                    files
                        .len()
                        .checked_sub(20)
                        .filter(|more| *more > 0)
                        .map(|more| format!("and {more} more")),
                )
                .hint(format!(
                    "see them with {diff}, keep them with {patch}, or drop them with {force}"
                ))
        }
        Obstacle::NeverOurs => Notice::new(format!(
            "`{place}` is a skill of your own, so it was left as it is"
        ))
        .hint("install under another name with `--as`, or move yours to the trash with `--force`"),
        Obstacle::NotAFolder => {
            Notice::new(format!("`{place}` is a link or a file, so it was left as it is"))
                .hint("move it to the trash with `--force`")
        }
    }
}
