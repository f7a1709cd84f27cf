//! `exec` and `headers`: handing values from `.env` to the programs that need them, and no others.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::process::Command;

use super::{Context, Workspace};
use crate::model::{Error, Notice, Result, Server, ServerName, Template, VarName};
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
    let supplied = if names.is_empty() {
        declared(&Workspace::read(context)?)?
    } else {
        names.iter().cloned().collect()
    };
    let mut command = process::command(program);
    supply(&mut command, &supplied, &variables, context);
    let fill = |name: &VarName| {
        let value = variables.get(name).filter(|_| names.contains(name));
        value.map_or(format!("${{{name}}}"), |value| value.expose().to_owned())
    };
    command.args(args.iter().map(|arg| {
        arg.to_str().map_or(arg.clone(), |text| Template(text.to_owned()).render(fill).into())
    }));
    Ok(command)
}

/// Puts `names` in a command's environment, and warns of each that is not set.
pub(super) fn supply(
    command: &mut Command,
    names: &BTreeSet<VarName>,
    variables: &Variables,
    context: &Context,
) {
    for name in names {
        match variables.get(name) {
            Some(value) => command.env(name.as_str(), value.expose()),
            None => {
                context
                    .progress
                    .warn(Notice::new(format!("`{name}` is not set")).hint("add it to `.env`"));
                command.env_remove(name.as_str())
            }
        };
    }
}

/// Installed skills are read too, since the lock says nothing of the user's own or editable ones.
fn declared(workspace: &Workspace) -> Result<BTreeSet<VarName>> {
    let mut names =
        BTreeSet::from_iter(workspace.manifest.servers.values().flat_map(Server::variables));
    names.extend(
        workspace.lock.lock.skills.values().flat_map(|entry| entry.capabilities.env.clone()),
    );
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
    let mut servers = Servers::wanted(&workspace.manifest, &workspace.current().0)?;
    let Some(Server::Http { headers, .. }) = servers.0.remove(name).map(|wanted| wanted.server)
    else {
        return Err(Error::new(format!("the project has no HTTP server `{name}`"))
            .hint("run `skillpm sync`"));
    };
    let variables = Variables::load(&context.project, &*context.progress);
    let value = |name: &VarName| {
        variables.get(name).map(|value| value.expose().to_owned()).unwrap_or_default()
    };
    let complete = headers
        .into_iter()
        .filter(|(_, template)| template.variables().iter().all(|name| variables.is_set(name)));
    Ok(complete.map(|(key, template)| (key, template.render(value))).collect())
}
