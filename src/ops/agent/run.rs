//! `run` and `serve`: the only places where a skill's code is made ready to start.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::{exec, trees};
use crate::agent::Skill;
use crate::agent::handlers::{Handlers, Session};
use crate::agent::script::{self, Invocation};
use crate::lock::LockFile;
use crate::model::{Error, Result, SkillName};
use crate::ops::{Access, SkillFolders};
use crate::project::{Project, Variables};
use crate::requirements::Requirements;
use crate::serve::Tools;
use crate::serve::notebook::Notebook;
use crate::skill::Runtime;
use crate::sys::{fs, process};

/// The command for a skill's `script.path`, or with any `values`, for its `script.invoke`.
pub fn script(
    folders: &SkillFolders,
    name: &str,
    values: &BTreeMap<String, String>,
) -> Result<Command> {
    let registry = folders.registry();
    let skill = registry.find(name)?;
    let (script, file) = script::of(skill)?;
    let words: Vec<OsString> = match &script.invoke {
        _ if values.is_empty() => vec![interpreter(script.runtime).into(), file.into()],
        Some(template) => {
            let words = Invocation::parse(template)?
                .anchored(script.path.as_str())
                .fill(skill.folder()?, values)?;
            words.into_iter().map(OsString::from).collect()
        }
        None => {
            return Err(Error::new(format!(
                "`{name}` has no `script.invoke` for `--set` to fill in"
            ))
            .hint("pass the script's arguments after `--`"));
        }
    };
    let (program, args) = words.split_first().ok_or_else(|| Error::new("there is no command"))?;
    let mut command = equipped(folders, skill, program)?;
    command.args(args);
    Ok(command)
}

pub fn interpreter(runtime: Runtime) -> String {
    match runtime {
        Runtime::Python => process::python().to_owned(),
        other => other.to_string(),
    }
}

/// `program`, with the skill's packages and the variables that it declares.
fn equipped(folders: &SkillFolders, skill: &Skill, program: &OsString) -> Result<Command> {
    let (frontmatter, project) = (skill.frontmatter(), folders.project());
    let packages = frontmatter.script.as_ref().map_or(&[][..], |script| &script.dependencies);
    let mut command = process::command(program);
    if !packages.is_empty()
        && let Some(built) = trees::script(&folders.workspace()?, packages)?
    {
        command = built.script(program)?;
    }
    let variables = Variables::load(project, &*folders.context.progress);
    exec::supply(&mut command, &frontmatter.env, &variables, &folders.context);
    Ok(command)
}

/// A skill's handlers, ready to be called in `cwd`.
pub fn session(folders: &SkillFolders, name: &str, config: &Value, cwd: &Path) -> Result<Session> {
    let registry = folders.registry();
    let skill = registry.find(name)?;
    let handlers =
        Handlers::find(skill.folder()?).map_err(|error| error.context(format!("`{name}`")))?;
    if handlers.stems().is_empty() {
        return Err(Error::new(format!("`{name}` has no handlers"))
            .hint("a handler is a file such as `scripts/list_issues.js`"));
    }
    let mut node = equipped(folders, skill, &"node".into())?;
    node.current_dir(cwd);
    Ok(Session::new(skill.name(), handlers, node, config.clone()))
}

/// With write access, an agent may also save skills.
pub fn tools(folders: &SkillFolders, access: Access, sessions: Vec<Session>) -> Result<Tools> {
    folders.survey();
    let (project, roots) = (folders.project().clone(), folders.writable_roots());
    let notebook =
        Notebook { roots: roots.clone(), managed: Box::new(move || managed(&project, &roots)) };
    Tools::new(folders.roots.clone(), (access == Access::Write).then_some(notebook), sessions)
}

/// Every skill that the project declares or locks, but for those being written in the first root.
fn managed(project: &Project, roots: &[PathBuf]) -> Result<BTreeSet<SkillName>> {
    let lock = LockFile::read(project)?;
    let declared = Requirements::read(project)?.map(|it| it.skills).unwrap_or_default();
    let mut names = BTreeSet::from_iter(declared.into_keys());
    names.extend(lock.skills.keys().cloned());
    for entry in lock.entries().filter(|entry| entry.is_editable()) {
        let place = roots
            .first()
            .map(|root| fs::real_path(&root.join(entry.name().as_str())))
            .transpose()?;
        if entry.pin.local_folder(&project.root)? == place {
            names.remove(entry.name());
        }
    }
    Ok(names)
}
