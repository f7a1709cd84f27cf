//! Finding the environment that a server or a script starts from, and building it the first time.

use std::ffi::{OsStr, OsString};
use std::process::Command;

use crate::lock::{LockFile, LockedTree};
use crate::model::{Error, PackageRequest, PackageSet, Result, Runner, TreeMark};
use crate::ops::{Context, Workspace};
use crate::project::{LOCK, Project};
use crate::source::{Built, Cache, Environment};

/// What a runner such as `npx` would start, from the tree that has this `mark`.
pub fn server(
    context: &Context,
    mark: &TreeMark,
    program: &OsStr,
    args: &[OsString],
) -> Result<Command> {
    let words: Vec<_> = args.iter().map(|arg| arg.to_string_lossy()).collect();
    let program = program.to_string_lossy();
    let runner = Runner::parse(&program, &words).ok_or_else(|| {
        Error::new(format!("`--tree` goes with a command such as `npx PACKAGE`, not `{program}`"))
    })?;
    let (project, tree) = find(&context.project, mark, &runner.set)?;
    let environment = Environment::of(&Cache::locate()?, &runner.set, &tree)?;
    // A start that has nothing to build reads no manifest.
    let built = match environment.built() {
        Some(built) => built,
        None => {
            let workspace = Workspace::read(&Context { project, ..context.clone() })?;
            environment.build(&workspace.sources, || Ok(tree))?
        }
    };
    let mut command = built.server(&runner.target)?;
    command.args(&args[runner.rest..]);
    Ok(command)
}

/// A host may start a server below another manifest than the one that it belongs to.
fn find(nearest: &Project, mark: &TreeMark, set: &PackageSet) -> Result<(Project, LockedTree)> {
    for project in nearest.with_outer(&nearest.root) {
        let lock = LockFile::read(&project)?.with_personal(&project)?;
        let is_it = |tree: &&LockedTree| tree.mark() == *mark && tree.packages == set.packages;
        if let Some(tree) = lock.trees.values().find(is_it) {
            return Ok((project, tree.clone()));
        }
    }
    Err(Error::new(format!("{LOCK} does not lock {set} as this entry says"))
        .hint("run `skillpm sync`, and start the server again"))
}

/// The environment for the packages that a script imports, if it imports any.
pub fn script(workspace: &Workspace, packages: &[PackageRequest]) -> Result<Option<Built>> {
    let Some(own) = PackageSet::by_ecosystem(packages).pop() else { return Ok(None) };
    let Workspace { lock, sources, .. } = workspace;
    let cache = &sources.setting.cache;
    // The scripts of a plugin's skills share one tree.
    let of_plugins = lock.plugins().flat_map(|plugin| plugin.script_sets());
    let wider = of_plugins.filter(|set| set.packages.is_superset(&own.packages));
    for set in [own.clone()].into_iter().chain(wider) {
        if let Some(tree) = lock.tree_of(&set) {
            let environment = Environment::of(cache, &lock.pinned(&set), tree)?;
            return environment.build(sources, || Ok(tree.clone())).map(Some);
        }
    }
    // The lock does not cover a skill of the user's own.
    let set = lock.pinned(&own);
    let environment = Environment::unlocked(cache, &set, &workspace.project().root);
    environment.build(sources, || sources.unlocked_tree(&set)).map(Some)
}
