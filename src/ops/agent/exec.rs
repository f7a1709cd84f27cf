//! `exec` and `headers`: handing values from `.env` to the programs that need them, and no others.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;

use super::trees;
use crate::model::{
    Error, Notice, PROJECT_DIR, Result, Server, ServerName, Template, TreeMark, VarName,
    WORKING_DIR,
};
use crate::ops::{Context, Workspace};
use crate::package::{DATA_FOLDER, Servers};
use crate::plugin::DATA_VARIABLE;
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
    /// The same, for those of `named` that are not set.
    pub defaults: Vec<(VarName, String)>,
    /// A folder of the project. With it, `{PROJECT_DIR}` stands for the project's own, and
    /// `{WORKING_DIR}` for `working_dir`.
    pub cwd: Option<String>,
    pub working_dir: PathBuf,
    /// The package tree that the program, which is a runner such as `npx`, is started from.
    pub tree: Option<TreeMark>,
}

impl Start {
    /// What a host's entry for `server` comes to. `None` if it is an HTTP server.
    pub fn of(server: &Server) -> Option<Self> {
        let Server::Stdio { command, args, env, set_env, cwd, defaults, tree, .. } = server else {
            return None;
        };
        let is_variable = env.iter().any(|name| name.as_str() == PROJECT_DIR);
        let word = |text: &str| match is_variable {
            true => OsString::from(text),
            false => text.replace("${PROJECT_DIR}", "{PROJECT_DIR}").into(),
        };
        let braced = |(name, value): (&VarName, &Template)| (name.clone(), value.braced());
        Some(Self {
            program: word(command),
            args: args.iter().map(|arg| word(&arg.0)).collect(),
            named: env.clone(),
            set: set_env.iter().map(braced).collect(),
            defaults: defaults.iter().map(braced).collect(),
            cwd: cwd.clone(),
            working_dir: PathBuf::new(),
            tree: tree.clone(),
        })
    }

    /// The program, as a path if it is given as one.
    pub fn program(&self, root: &Path) -> OsString {
        let Some(program) = self.program.to_str() else { return self.program.clone() };
        let as_default =
            |name: &VarName| self.default_of(name).map_or(format!("${{{name}}}"), str::to_owned);
        self.located(&Template(program.to_owned()).render(as_default), root)
    }

    fn default_of(&self, name: &VarName) -> Option<&str> {
        self.defaults.iter().find(|(known, _)| known == name).map(|(_, text)| text.as_str())
    }

    fn folder(&self, root: &Path) -> Option<PathBuf> {
        let cwd = self.cwd.as_ref()?;
        Some(root.join(cwd.replace(WORKING_DIR, &self.working_dir.to_string_lossy())))
    }

    fn located(&self, program: &str, root: &Path) -> OsString {
        let Some(folder) = self.folder(root) else { return program.into() };
        let program = program.replace("{PROJECT_DIR}", &root.to_string_lossy());
        if program.contains(['/', '\\']) { folder.join(program).into() } else { program.into() }
    }

    /// The command with exactly the named variables supplied.
    pub fn launcher(&self, context: &Context, variables: &Variables) -> Result<Command> {
        let root = &context.project.root;
        let is_variable = self.named.iter().any(|name| name.as_str() == PROJECT_DIR);
        let given = |name: &VarName| {
            let value = variables.get(name).filter(|_| self.named.contains(name))?;
            Some(value.expose().to_owned())
        };
        // Each part is filled in once, so that a value is never taken for a reference.
        let fill_from = |text: &str, values: &BTreeMap<VarName, String>| {
            let value =
                |name: &VarName| values.get(name).cloned().unwrap_or(format!("${{{name}}}"));
            let plain = |part: &str| Template(part.to_owned()).render(value);
            if self.cwd.is_none() || is_variable {
                return plain(text);
            }
            let working_dir = self.working_dir.to_string_lossy();
            let mut parts = text
                .split("{PROJECT_DIR}")
                .map(|part| part.split(WORKING_DIR).map(plain).join(&working_dir));
            parts.join(&root.to_string_lossy())
        };
        let with_references = |text: &str| {
            let refer =
                |text: String, name| text.replace(&format!("{{{name}}}"), &format!("${{{name}}}"));
            self.named.iter().fold(text.to_owned(), refer)
        };
        let mut values: BTreeMap<_, _> =
            self.named.iter().filter_map(|name| Some((name.clone(), given(name)?))).collect();
        for (name, text) in &self.defaults {
            if values.get(name).is_none_or(String::is_empty) {
                values.insert(name.clone(), fill_from(&with_references(text), &values));
            }
        }
        let fill = |text: &str| fill_from(text, &values);

        let program = self.program.to_str().map(|program| self.located(&fill(program), root));
        let program = program.unwrap_or(self.program.clone());
        let args =
            self.args.iter().map(|arg| arg.to_str().map_or(arg.clone(), |text| fill(text).into()));
        let mut command = match &self.tree {
            Some(tree) => trees::server(context, tree, &program, &Vec::from_iter(args))?,
            None => {
                let mut command = process::command(program);
                command.args(args);
                command
            }
        };
        let required = self.named.iter().filter(|name| self.default_of(name).is_none());
        supply(&mut command, &required.cloned().collect(), variables, context);
        command.envs(values.iter().map(|(name, value)| (name.as_str(), value)));
        for (name, text) in &self.set {
            let text = with_references(text);
            // Rather than get a reference for a value, the program goes without the variable.
            let is_known = |name: &VarName| values.contains_key(name) || variables.is_set(name);
            if Template(text.clone()).variables().iter().all(is_known) {
                command.env(name.as_str(), fill(&text));
            }
            if name.as_str() == DATA_VARIABLE
                && let Some(plugin) = text.strip_prefix(&format!("{{PROJECT_DIR}}/{DATA_FOLDER}/"))
            {
                fs::create_dirs(&context.project.data_of(&plugin.parse()?)?)?;
            }
        }
        if let Some((cwd, folder)) = self.cwd.as_ref().zip(self.folder(root)) {
            if !folder.is_dir() {
                return Err(Error::new(format!("there is no folder `{cwd}` to start in")));
            }
            command.current_dir(folder);
        }
        Ok(command)
    }
}

/// With no options, the command gets every variable that the project's skills and servers declare.
pub fn command(context: &Context, start: &Start) -> Result<Command> {
    let variables = Variables::load(&context.project, &*context.progress);
    let mut command = start.launcher(context, &variables)?;
    if start.named.is_empty() && start.set.is_empty() && start.cwd.is_none() && start.tree.is_none()
    {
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
    let variables = Variables::load(&context.project, &*context.progress);
    let server = servers.0.remove(name).map(|wanted| wanted.server);
    let Some(Server::Http { headers, .. }) =
        server.map(|server| server.with_defaults(|name, _| !variables.is_set(name)))
    else {
        return Err(Error::new(format!("the project has no HTTP server `{name}`"))
            .hint("run `skillpm sync`"));
    };
    Ok(headers
        .into_iter()
        .filter_map(|(key, value)| Some((key, variables.fill(&value)?)))
        .collect())
}
