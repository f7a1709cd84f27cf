//! `exec` and `headers`: handing values from `.env` to the programs that need them, and no others.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::process::Command;

use crate::model::{Error, Notice, Result, Server, ServerName, Template, VarName};
use crate::ops::{Context, Workspace};
use crate::project::Variables;
use crate::skill::{Document, MAX_BYTES, SKILL_FILE};
use crate::sync::Servers;
use crate::sys::{fs, process};

/// The command, with `names` in its environment and filled in where its arguments say `${NAME}`.
/// With no names, it gets every variable that the project's skills and servers declare.
pub fn command(
    context: &Context,
    names: &[VarName],
    program: &OsString,
    args: &[OsString],
) -> Result<Command> {
    let variables = Variables::load(&context.project, &*context.progress);
    let named = BTreeSet::from_iter(names.iter().cloned());
    let mut command = launcher(context, &variables, &named, program, args);
    if names.is_empty() {
        supply(&mut command, &declared(&Workspace::read(context)?)?, &variables, context);
    }
    Ok(command)
}

/// Puts `names` in a command's environment, and warns of each that is not set.
pub fn supply(
    command: &mut Command,
    names: &BTreeSet<VarName>,
    variables: &Variables,
    context: &Context,
) {
    for name in names {
        match variables.get(name) {
            Some(value) => command.env(name.as_str(), value.expose()),
            None => {
                let warning = Notice::new(format!("`{name}` is not set"));
                context.progress.warn(warning.hint("add it to `.env`"));
                command.env_remove(name.as_str())
            }
        };
    }
}

/// The command with exactly `named` supplied, as a server's entry starts it.
pub fn launcher(
    context: &Context,
    variables: &Variables,
    named: &BTreeSet<VarName>,
    program: &OsStr,
    args: &[OsString],
) -> Command {
    let mut command = process::command(program);
    supply(&mut command, named, variables, context);
    let value = |name: &VarName| {
        let value = variables.get(name).filter(|_| named.contains(name));
        value.map_or(format!("${{{name}}}"), |value| value.expose().to_owned())
    };
    let fill = |arg: &OsString| {
        arg.to_str().map_or(arg.clone(), |text| Template(text.to_owned()).render(value).into())
    };
    command.args(args.iter().map(fill));
    command
}

/// Installed skills are read too, since the lock says nothing of the user's own or editable ones.
fn declared(workspace: &Workspace) -> Result<BTreeSet<VarName>> {
    let mut names = BTreeSet::from_iter(
        workspace.requirements.servers.values().flat_map(|server| server.variables()),
    );
    names.extend(workspace.lock.skills.values().flat_map(|entry| entry.capabilities.env.clone()));
    for folder in &workspace.layout.folders {
        for entry in fs::entries(&folder.path)? {
            let bytes = fs::read(&entry.path().join(SKILL_FILE), MAX_BYTES).ok().flatten();
            names.extend(
                bytes
                    .and_then(|bytes| Document::parse(&bytes).ok())
                    .into_iter()
                    .flat_map(|it| it.frontmatter.env),
            );
        }
    }
    Ok(names)
}

/// An HTTP server's headers, with their secrets in them. One whose variable is unset is left out.
pub fn headers(context: &Context, name: &ServerName) -> Result<BTreeMap<String, String>> {
    let workspace = Workspace::read(context)?;
    let mut servers = Servers::wanted(&workspace.requirements, &workspace.current().0)?;
    let Some(Server::Http { headers, .. }) = servers.0.remove(name).map(|wanted| wanted.server)
    else {
        return Err(Error::new(format!("the project has no HTTP server `{name}`"))
            .hint("run `skillpm sync`"));
    };
    let variables = Variables::load(&context.project, &*context.progress);
    Ok(headers
        .into_iter()
        .filter_map(|(key, value)| Some((key, variables.fill(&value)?)))
        .collect())
}
