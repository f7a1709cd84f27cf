//! The servers that people wrote into the hosts' own MCP files.

use crate::host::{Config, ConfigFile, Key};
use crate::import::{ClaimedServer, Claims, carry_entry};
use crate::manifest::Editor;
use crate::model::{Difference, Notice, Result, Server, ServerName, Template, list, shell_word};
use crate::ops::change::report::ServerRow;
use crate::ops::{Change, Question};
use crate::project::{Checkout, Project, local_program};
use crate::sync::Plan;

/// Takes the servers in `file` that are not skillpm's, and says whether there are any. `checkout` is
/// given if a file that it ignores is to stay one person's.
pub fn read(
    file: &ConfigFile,
    plan: &Plan,
    checkout: Option<&Checkout>,
    claims: &mut Claims,
) -> bool {
    let config = match Config::read(file, Default::default()) {
        Ok(config) => config,
        Err(why) => {
            claims.leave_because("MCP servers", why);
            return false;
        }
    };
    let steps = plan.configs.iter().flat_map(|config| &config.steps);
    let mut managed = Vec::from_iter(steps.map(|step| step.key.to_string()));
    managed.extend(plan.survey.goal.servers.0.keys().map(ToString::to_string));
    let mut names = config.server_names();
    names.retain(|name| !managed.contains(name));
    if checkout.is_some_and(|git| !git.would_commit(&file.path)) {
        // Those that a generator's sources define were written from there.
        let is_shared = |name: &String| {
            name.parse().is_ok_and(|name: ServerName| claims.servers.contains_key(&name))
        };
        let personal = list(names.extract_if(.., |name| !is_shared(name)));
        if !personal.is_empty() {
            let what = format!(
                "`{}`: its MCP servers ({personal}), since git ignores the file",
                file.name
            );
            let hint = format!("to share them, run `skillpm import {}`", shell_word(&file.name));
            claims.left.push(Notice::new(what).hint(hint));
        }
    }
    if names.is_empty() {
        return false;
    }
    let host = file.readers.first().copied();
    for name in names {
        carry_entry(&name, &config.get(&name).unwrap_or_default(), &file.name, host, claims);
    }
    claims.agents.extend(host.map(str::to_owned));
    true
}

/// Has `npx` go on taking from the project what it found there, which is then not skillpm's to lock.
pub fn keep_local(project: &Project, claims: &mut Claims) {
    for ClaimedServer { server, .. } in claims.servers.values_mut() {
        if local_program(&project.root, server).is_some()
            && let Server::Stdio { args, .. } = server
        {
            args.drain(..args.iter().take_while(|arg| ["-y", "--yes"].contains(&&*arg.0)).count());
            args.insert(0, Template("--no-install".to_owned()));
        }
    }
}

/// Gives up the servers whose packages `change` could not lock, since they would no longer start.
pub fn drop_unlocked(change: &Change, claims: &mut Claims) -> Vec<Notice> {
    let lock = &change.resolution.lock;
    let is_unlocked = |_: &_, claimed: &mut ClaimedServer| {
        let runner = claimed.server.runner();
        runner.and_then(|runner| lock.tree_of(&runner.set)).is_some_and(|tree| !tree.is_whole())
    };
    let left = |(name, _)| {
        Notice::new(format!("the server `{name}`, since its packages could not be locked"))
    };
    claims.servers.extract_if(.., is_unlocked).map(left).collect()
}

/// A row for each server that the manifest gains, though no host's file may change for it.
pub fn rows(claims: &Claims) -> Vec<ServerRow> {
    let row = |(name, claimed): (&ServerName, &ClaimedServer)| ServerRow {
        name: name.to_string(),
        change: Difference::Added,
        command: Some(claimed.server.to_string()),
        skills: Vec::new(),
        files: Vec::new(),
    };
    claims.servers.iter().map(row).collect()
}

pub fn declare(editor: &mut Editor, claims: &Claims) -> Result<()> {
    for (name, ClaimedServer { server, members, .. }) in &claims.servers {
        let keys = serde_json::to_value(server).map_err(std::io::Error::from)?;
        for (key, value) in keys.as_object().into_iter().flatten() {
            editor.set(&["mcp", name.as_str(), key], value)?;
        }
        if let Some(within) = members.within()? {
            editor.set(&["mcp", name.as_str(), "within"], &within)?;
        }
    }
    Ok(())
}

/// Lets skillpm's spelling replace each entry that the manifest now says all of.
pub fn take_over(change: &mut Change, claims: &Claims) -> Result<()> {
    for question in change.questions() {
        if let Question::Replace { file, server: Key::Server(name), .. } = &question
            && claims.servers.get(name).is_some_and(|server| server.files.contains(file))
        {
            change.accept(&question)?;
        }
    }
    Ok(())
}
