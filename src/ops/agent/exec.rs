//! `exec` and `headers`: handing values from `.env` to the programs that need them, and no others.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;

use crate::model::{Error, Notice, PROJECT_DIR, Result, Server, ServerName, Template, VarName};
use crate::ops::{Context, Workspace};
use crate::package::Servers;
use crate::project::Variables;
use crate::skill::{Document, MAX_BYTES, SKILL_FILE};
use crate::sys::{fs, process};

/// A program to start, as the options of `exec` describe it.
pub struct Start {
    pub program: OsString,
    pub args: Vec<OsString>,
    /// The variables to supply, and to fill in where the arguments say `${NAME}`.
    pub named: BTreeSet<VarName>,
    /// More variables, in whose values `{NAME}` stands for one of `named`.
    pub set: Vec<(VarName, String)>,
    /// A folder of the project. With it, `{PROJECT_DIR}` stands for the project's own.
    pub cwd: Option<String>,
}

impl Start {
    /// What a host's entry for `server` comes to. `None` if it is an HTTP server.
    pub fn of(server: &Server) -> Option<Self> {
        let Server::Stdio { command, args, env, set_env, cwd, .. } = server else { return None };
        let is_variable = env.iter().any(|name| name.as_str() == PROJECT_DIR);
        let word = |text: &str| match is_variable {
            true => OsString::from(text),
            false => text.replace("${PROJECT_DIR}", "{PROJECT_DIR}").into(),
        };
        let braced = |value: &Template| value.render(|name| format!("{{{name}}}"));
        Some(Self {
            program: word(command),
            args: args.iter().map(|arg| word(&arg.0)).collect(),
            named: env.clone(),
            set: set_env.iter().map(|(name, value)| (name.clone(), braced(value))).collect(),
            cwd: cwd.clone(),
        })
    }

    /// The program, as a path if it is given as one.
    pub fn program(&self, root: &Path) -> OsString {
        let (Some(cwd), Some(program)) = (&self.cwd, self.program.to_str()) else {
            return self.program.clone();
        };
        let program = program.replace("{PROJECT_DIR}", &root.to_string_lossy());
        if program.contains(['/', '\\']) {
            root.join(cwd).join(program).into()
        } else {
            program.into()
        }
    }

    /// The command with exactly the named variables supplied.
    pub fn launcher(&self, context: &Context, variables: &Variables) -> Result<Command> {
        let root = &context.project.root;
        let mut command = process::command(self.program(root));
        supply(&mut command, &self.named, variables, context);
        if let Some(cwd) = &self.cwd {
            if !root.join(cwd).is_dir() {
                return Err(Error::new(format!("there is no folder `{cwd}` to start in")));
            }
            command.current_dir(root.join(cwd));
        }
        let value = |name: &VarName| match variables.get(name) {
            Some(value) if self.named.contains(name) => value.expose().to_owned(),
            _ => format!("${{{name}}}"),
        };
        // Each part is filled in once, so that a value is never taken for a reference.
        let fill = |text: &str| {
            let is_variable = self.named.iter().any(|name| name.as_str() == PROJECT_DIR);
            if self.cwd.is_none() || is_variable {
                return Template(text.to_owned()).render(value);
            }
            let parts = text.split("{PROJECT_DIR}");
            parts.map(|part| Template(part.to_owned()).render(value)).join(&root.to_string_lossy())
        };
        for arg in &self.args {
            command.arg(arg.to_str().map_or(arg.clone(), |text| fill(text).into()));
        }
        for (name, text) in &self.set {
            let mut text = text.clone();
            for named in &self.named {
                text = text.replace(&format!("{{{named}}}"), &format!("${{{named}}}"));
            }
            // Rather than get a reference for a value, the program goes without the variable.
            if Template(text.clone()).variables().iter().all(|it| variables.is_set(it)) {
                command.env(name.as_str(), fill(&text));
            }
        }
        Ok(command)
    }
}

/// With no options, the command gets every variable that the project's skills and servers declare.
pub fn command(context: &Context, start: &Start) -> Result<Command> {
    let variables = Variables::load(&context.project, &*context.progress);
    let mut command = start.launcher(context, &variables)?;
    if start.named.is_empty() && start.set.is_empty() && start.cwd.is_none() {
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

/// Installed skills are read too, since the lock says nothing of the user's own or editable ones.
fn declared(workspace: &Workspace) -> Result<BTreeSet<VarName>> {
    let mut names = BTreeSet::from_iter(
        workspace.requirements.servers.values().flat_map(|server| server.variables()),
    );
    names.extend(workspace.lock.entries().flat_map(|entry| entry.capabilities.env.clone()));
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
