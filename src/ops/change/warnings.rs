//! What is worth saying about a project after a sync: what was left, and what may not work.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use rayon::prelude::*;

use crate::author::validate;
use crate::host::{Config, Gap, Key, Layout};
use crate::lock::{Lock, Locked};
use crate::model::{Difference, Kind, Notice, ServerName, VarName, list, secrets};
use crate::ops::{Change, programs};
use crate::package::{PLUGINS_FOLDER, Servers};
use crate::project::{Checkout, Project, Scope, Variables, dotenv};
use crate::skill::Files;
use crate::skill::SKILL_FILE;
use crate::sync::{Action, ConfigPlan, EntryAction, Found, InstalledCopy, Obstacle, Plan};
use crate::sys::{fs, text};

pub fn all(change: &Change, plan: &Plan) -> Vec<Notice> {
    let project = change.workspace.project();
    let layout = &change.workspace.layout;
    let goal = &plan.survey.goal;
    let lock = &change.resolution.live.without(&goal.switched_off);
    let mut warnings = incomplete(plan);
    // Asking git about every file is too slow for a sync that has nothing to do.
    if !plan.is_idle() {
        warnings.extend(left_out_of_commits(plan, project));
        warnings.extend(change.upgrade_advice());
        warnings.extend(refused(plan));
    }
    if !lock.skills.is_empty() {
        warnings.extend(layout.without_folder(project.scope));
    }
    if !goal.servers.0.is_empty() {
        warnings.extend(layout.without_servers(project.scope));
    }
    if let Some(entries) = programs::entries_that_start_skillpm(plan) {
        warnings.extend(programs::missing("skillpm", &entries));
    }
    warnings.extend(undefined_servers(lock, &goal.servers, layout));
    warnings.extend(unset_variables(lock, &goal.servers, &change.variables, project));

    let is_new = |entry: &Locked| {
        change.workspace.lock.get(entry.name()).is_none_or(|old| old.identity() != entry.identity())
    };
    let new_plugins: Vec<_> = lock.plugins().filter(|plugin| is_new(plugin)).collect();
    // A new host or a new release can make a gap, so it is told whenever its entry's copies change.
    let changing = plan.copies.iter().filter(|(_, action)| {
        matches!(action, Action::Install | Action::Replace(_) | Action::Remove(_))
    });
    let changing: BTreeSet<_> = changing.map(|(copy, _)| &copy.owner.name).collect();
    let loses_an_entry = plan
        .configs
        .iter()
        .flat_map(|config| &config.steps)
        .any(|step| step.writes() && step.wanted.is_none());
    let is_news = |gap: &&Gap| {
        loses_an_entry || changing.contains(&gap.owner) || lock.get(&gap.owner).is_some_and(is_new)
    };
    warnings.extend(Gap::warning(goal.gaps.iter().filter(is_news)));
    for host in &layout.hosts {
        let reaches_it = |plugin: &&Locked| {
            change
                .workspace
                .requirements
                .spec(plugin.name())
                .is_none_or(|spec| spec.placement.reaches(host.id))
        };
        warnings.extend(host.dotenv_warning(
            &Vec::from_iter(new_plugins.iter().copied().filter(reaches_it)),
            project.scope,
        ));
    }
    if !new_plugins.is_empty() {
        warnings.extend(goal.doubts.clone());
    }
    warnings.extend(dotenv::exposure(project));
    warnings
}

/// What is in a `node_modules` or `.venv` is no edit, but the skill may not work without it.
fn incomplete(plan: &Plan) -> Vec<Notice> {
    let kept =
        plan.copies.iter().filter(|(copy, action)| copy.lacks_packages && *action == Action::Keep);
    let warn = |copy: &InstalledCopy| {
        Notice::new(format!(
            "`{}` does not have the packages that its source ships with it",
            copy.shown()
        ))
        .hint(format!("restore them with `skillpm sync {} --force`", copy.name))
    };
    kept.map(|(copy, _)| warn(copy)).collect()
}

/// The files of vendored copies that a rule of the user's, such as `dist/`, keeps out of git.
pub fn left_out_of_commits(plan: &Plan, project: &Project) -> Vec<Notice> {
    let is_vendored =
        project.scope == Scope::Project && plan.copies.iter().any(|(copy, _)| copy.is_vendored);
    let Some(checkout) = is_vendored.then(|| Checkout::around(&project.root)).flatten() else {
        return Vec::new();
    };
    let mut files = BTreeMap::new();
    for (copy, _) in plan.copies.iter().filter(|(copy, _)| copy.is_vendored) {
        let paths = copy.wanted_files.iter().flat_map(Files::iter).map(|file| file.path.as_str());
        files.extend(paths.map(|path| (copy.folder.place_of(&copy.name, path), path)));
    }
    let may_hold_secrets = |path: &PathBuf| {
        let content = fs::read(path, text::LIMIT).ok().flatten().unwrap_or_default();
        files.get(path).is_some_and(|name| secrets::is_secret_file(name))
            || !secrets::find(&content).is_empty()
    };
    let (secret, plain): (Vec<_>, Vec<_>) = checkout
        .ignored_among(files.keys().cloned().collect())
        .into_iter()
        .partition(may_hold_secrets);
    let notice = |paths: Vec<PathBuf>, what: &str, hint: &str| {
        let shown = list(paths.iter().map(|path| project.show(path)));
        (!paths.is_empty()).then(|| {
            Notice::new(format!(
                "git ignores vendored files{what}, so a clone will lack them: {shown}"
            ))
            .hint(hint)
        })
    };
    let plain = notice(
        plain,
        "",
        "commit them with `git add --force`, or narrow the rule that `git check-ignore -v` shows",
    );
    let secret = notice(
        secret,
        " that may hold secrets",
        "keep secrets in the project's `.env`; if one holds none, commit it with `git add --force`",
    );
    plain.into_iter().chain(secret).collect()
}

/// The skills that have just been written, and that a host will pass over without a word.
fn refused(plan: &Plan) -> Vec<Notice> {
    let is_written = |action: &Action| matches!(action, Action::Install | Action::Replace(_));
    let written = plan.copies.par_iter().filter(|(_, action)| is_written(action));
    let of_copy = |(copy, _): &(InstalledCopy, Action)| {
        let readers = plan.survey.target.readers.iter().filter(|reader| {
            reader.skills.as_ref() == Some(&copy.folder) && !reader.host.refuses.is_empty()
        });
        let hosts: Vec<_> = readers.map(|reader| reader.host.id).collect();
        let file = copy.path().join(SKILL_FILE);
        if hosts.is_empty() || !fs::is_file(&file) {
            return Vec::new();
        }
        let hint = format!("mend it, and keep the edit with `skillpm patch {}`", copy.owner);
        let warn = |why| Notice::new(format!("`{}`: {why}", copy.name)).hint(&hint);
        validate::refusals(&file, &hosts).into_iter().map(warn).collect()
    };
    written.flat_map_iter(of_copy).collect()
}

/// What stops being skillpm's. No later run knows of it, so it is said even under `--quiet`.
pub fn released(plan: &Plan) -> Vec<Notice> {
    let released = plan.copies.iter().filter(|(_, action)| *action == Action::Release);
    let warn = |copy: &InstalledCopy| {
        let warning = Notice::new(format!(
            "`{}` has local edits, so it was not removed; it is yours from now on",
            copy.shown()
        ));
        let Found::Folder(on_disk, _) = &copy.found else { return warning };
        let edits = on_disk.edits_with_secrets.iter().map(ToString::to_string);
        let secrets =
            list(on_disk.dotenvs.iter().map(|path| path.display().to_string()).chain(edits));
        if secrets.is_empty() || plan.survey.target.scope() == Scope::User {
            return warning;
        }
        warning.hint(format!("git goes on ignoring what may hold secrets in it: {secrets}"))
    };
    let mut warnings: Vec<_> = released.map(|(copy, _)| warn(copy)).collect();
    for ConfigPlan { file, steps, .. } in &plan.configs {
        for step in steps.iter().filter(|step| step.action == EntryAction::Release) {
            warnings.push(Notice::new(format!(
                "`{}` in `{}` has your edits, so it was not removed; it is yours from now on",
                step.key, file.name
            )));
        }
    }
    warnings
}

pub fn about_config(plan: &ConfigPlan) -> Vec<Notice> {
    let file = &plan.file.name;
    let about_step = plan.steps.iter().filter_map(|step| {
        let name = &step.key;
        match &step.action {
            EntryAction::Theirs if let Key::Hooks { event, plugin } = name => Some(
                Notice::new(format!("`{file}` has your edits to the {event} hooks of `{plugin}`, so they were left as they are"))
                    .hint(format!("to change a hook for good, edit `{PLUGINS_FOLDER}/{plugin}` and run `skillpm patch {plugin}`; `skillpm sync --force` drops these edits")),
            ),
            EntryAction::Theirs if !matches!(name, Key::Server(_)) => Some(
                Notice::new(format!(
                    "`{file}` has a value of your own for `{name}`, so it was left as it is"
                ))
                .hint(
                    "a plugin may not load without skillpm's; \
                     put that in with `skillpm sync --force`",
                ),
            ),
            EntryAction::Theirs => Some(
                Notice::new(format!(
                    "`{file}` has a server `{name}` of your own, so it was left as it is"
                ))
                .hint(format!(
                    "have `[mcp.{name}]` in skills.toml say the same, \
                     or replace it with `skillpm sync --force`"
                )),
            ),
            EntryAction::Pasted(secrets) => Some(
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
    let named = lock.entries().flat_map(|entry| &entry.capabilities.uses_mcp);
    let undefined =
        BTreeSet::<&ServerName>::from_iter(named.filter(|name| !servers.0.contains_key(*name)));
    if undefined.is_empty() {
        return Vec::new();
    }
    let warn = |name: &ServerName| {
        let users = lock.entries().filter(|entry| entry.capabilities.uses_mcp.contains(name));
        let users = list(users.map(|entry| format!("`{}`", entry.name())));
        Notice::new(format!("nothing defines the MCP server `{name}`, which is needed by {users}"))
            .hint(format!("define it under `[mcp.{name}]` in skills.toml"))
    };
    let files = layout.configs.iter();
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
        .map(|entry| (format!("`{}`", entry.name()), entry.capabilities.env.clone()));
    let declared = BTreeSet::from_iter(lock.entries().flat_map(|entry| &entry.capabilities.env));
    let servers = servers.0.iter().map(|(name, wanted)| {
        let own =
            wanted.server.required_variables().into_iter().filter(|name| !declared.contains(name));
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
    let unset = Vec::from_iter(
        names.iter().filter(|name| !variables.is_set(name)).map(|name| format!("`{name}`")),
    );
    let it = if unset.len() == 1 { "it" } else { "them" };
    (!unset.is_empty()).then(|| {
        Notice::new(format!("{who} needs {}", list(&unset)))
            .hint(format!("add {it} to `{}`", dotenv::shown(project)))
    })
}

/// Why a copy was left as it is, and the ways on.
pub fn blocked(copy: &InstalledCopy, obstacle: &Obstacle) -> Notice {
    const MOST_SHOWN: usize = 20;
    let name = &copy.owner.name;
    let left =
        |why: &str| Notice::new(format!("`{}` {why}, so it was left as it is", copy.shown()));
    let is_plugins_piece = !copy.is_whole() && copy.owner.kind == Kind::Plugin;
    let files = match obstacle {
        Obstacle::Edited(files) => files,
        Obstacle::NeverOurs if is_plugins_piece => {
            return left("is your own").hint(format!(
                "the plugin `{name}` has one of that name; \
                 rename yours, or move it to the trash with `--force`"
            ));
        }
        Obstacle::NeverOurs => {
            return left(&format!("is {} of your own", copy.owner.kind.with_article())).hint(
                "install under another name with `--as`, or move yours to the trash with `--force`",
            );
        }
        Obstacle::NotAFolder => {
            return left("is a link or a file").hint("move it to the trash with `--force`");
        }
    };
    let mut notice = left("has local edits");
    for (path, difference) in files.iter().take(MOST_SHOWN) {
        let word = match difference {
            Difference::Added => "added",
            Difference::Changed => "modified",
            Difference::Removed => "deleted",
        };
        notice.details.push(format!("{word:<8}  {path}"));
    }
    if files.len() > MOST_SHOWN {
        notice.details.push(format!("and {} more", files.len() - MOST_SHOWN));
    }
    if is_plugins_piece {
        return notice.hint(format!("it is cut from `{PLUGINS_FOLDER}/{name}`: make the edits there and run `skillpm patch {name}`, then drop these with `skillpm sync --force`"));
    }
    notice.hint(format!(
        "see them with `skillpm diff {name}`, keep them with `skillpm patch {name}`, \
             or drop them with `skillpm sync --force`"
    ))
}
