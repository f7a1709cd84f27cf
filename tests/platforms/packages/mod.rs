//! Each way to get skillpm, followed by the main job: `sync --locked` in a fresh clone.

mod automation;
mod installers;
mod npm;
mod wheel;

use crate::support::site::Site;
use crate::support::{Dir, Project, Run, World};
use crate::{ROOT, VERSION, tool};

/// The folder that `scripts/dist` writes.
fn dist() -> Dir {
    Dir::new(format!("{ROOT}/target/dist").into(), ROOT.into())
}

/// A server with this release on it.
fn releases() -> Site {
    let site = Site::new();
    for (name, bytes) in dist().files("").into_iter().filter(|(name, _)| name.contains(".tar.gz")) {
        site.put(&format!("/v{VERSION}/{name}"), bytes);
    }
    site
}

/// A `PATH` with neither Rust nor skillpm on it.
fn bare_path() -> String {
    let own = std::env::var_os("PATH").unwrap();
    let folders = [tool("bin")].into_iter().chain(std::env::split_paths(&own));
    let has_rust = |folder: &std::path::PathBuf| {
        ["cargo", "rustc", "skillpm"].iter().any(|program| folder.join(program).exists())
    };
    std::env::join_paths(folders.filter(|it| !has_rust(it))).unwrap().into_string().unwrap()
}

/// A teammate's clone of a project with one skill, and a server that is started through skillpm.
fn fresh_clone(world: &World) -> Project {
    world.repo("o/r").skill("skills/pdf", "", "Read.").skill("skills/docx", "", "Write.").commit();
    let project = world.project(
        "[project]\nhosts = ['claude-code']\n[mcp.s]\ncommand = 'sh'\nenv = ['HOME']\n\
         [skills]\npdf.github = 'o/r'\n",
    );
    project.sync();
    world.clone_of(&project, "clone").with_env("PATH", bare_path())
}

/// The project, with `folder` and no Rust on its `PATH`, and run by the skillpm in there.
fn with_installed(project: &Project, folder: &Dir) -> Project {
    let path = format!("{}:{}", folder.path.display(), bare_path());
    project.with_env("PATH", path).started_by(&["skillpm"])
}

#[track_caller]
fn does_the_main_job(project: &Project) -> Run {
    assert!(!project.has(".claude/skills/pdf"));
    let run = project.ok("sync --locked").says("+ pdf");
    assert!(project.read(".claude/skills/pdf/SKILL.md").ends_with("Read.\n"));
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    run
}

/// Runs any command line in the project's folder and environment.
fn run(project: &Project, line: &str) -> Run {
    project.started_by(&["env"]).run(line)
}

fn quoted(path: impl AsRef<std::path::Path>) -> String {
    shlex::try_quote(path.as_ref().to_str().unwrap()).unwrap().into_owned()
}
