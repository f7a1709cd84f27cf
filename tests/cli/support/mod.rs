//! A world for one test: a home, a cache, repositories behind a loopback server, and projects.
//!
//! GitHub's address leads to that server, and so do the package registries', so no test can reach
//! the network by accident.
#![allow(dead_code, unused_imports, reason = "each test binary uses its own part")]

mod dir;
mod hints;
pub mod mcp;
pub mod pages;
pub mod plugin;
mod project;
mod repo;
mod running;
pub mod server;
pub mod site;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

pub use dir::Dir;
pub use project::{Project, Run};
pub use repo::Repo;
pub use running::Running;
pub use server::Server;

/// The text of a SKILL.md, with more lines of frontmatter and a body.
pub fn skill(name: &str, frontmatter: &str, body: &str) -> String {
    let end = if frontmatter.is_empty() { "" } else { "\n" };
    format!("---\nname: {name}\ndescription: About {name}.\n{frontmatter}{end}---\n{body}\n")
}

pub struct World {
    pub home: Dir,
    pub server: Server,
    pub root: Dir,
    _temp: tempfile::TempDir,
}

impl World {
    pub fn new() -> Self {
        let temp = temp_dir();
        let path = if cfg!(windows) {
            temp.path().to_owned()
        } else {
            temp.path().canonicalize().unwrap()
        };
        let root = Dir::new(path.clone(), path.join("home"));
        let server = Server::git(root.dir("repos").path.clone());
        let home = root.dir("home");
        let config =
            "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n";
        home.write(
            ".gitconfig",
            format!("{config}[url \"{}/\"]\ninsteadOf = https://github.com/\n", server.url),
        );
        Self { home, server, root, _temp: temp }
    }

    /// An empty repository that `github = "owner/name"` reaches.
    pub fn repo(&self, slug: &str) -> Repo {
        Repo::new(self.root.dir(&format!("repos/{slug}")), format!("{}/{slug}", self.server.url))
    }

    /// A project with this manifest, which shares the world's cache.
    pub fn project(&self, manifest: &str) -> Project {
        let project = self.empty_project("project");
        project.write("skills.toml", manifest);
        project
    }

    pub fn empty_project(&self, name: &str) -> Project {
        Project::new(self.root.dir(name), self.cache(), &self.server.url)
    }

    /// Commits a project and clones it, as onto another machine: the clone's cache is empty.
    pub fn clone_of(&self, project: &Project, name: &str) -> Project {
        project.commit();
        self.root.git(&["clone", "-q", project.path.to_str().unwrap(), name]);
        Project::new(
            self.root.dir(name),
            self.root.join(&format!("{name}-cache")),
            &self.server.url,
        )
    }

    pub fn cache(&self) -> PathBuf {
        self.root.join("cache")
    }
}

/// A temporary folder, in memory where that can be had, since the disk is much of a test's cost.
/// Set `TMPDIR` to test on a file system of your choice.
fn temp_dir() -> tempfile::TempDir {
    #[cfg(target_os = "linux")]
    if std::env::var_os("TMPDIR").is_none()
        && let Ok(memory) = rustix::fs::statvfs("/dev/shm")
        // A container's is often small, and may not let scripts run.
        && memory.f_bavail * memory.f_frsize > 4 << 30
        && !memory.f_flag.contains(rustix::fs::StatVfsMountFlags::NOEXEC)
    {
        return tempfile::tempdir_in("/dev/shm").unwrap();
    }
    tempfile::tempdir().unwrap()
}

/// Git by its full path. To search `PATH` for a program, Rust forks the whole test process.
static GIT: LazyLock<PathBuf> = LazyLock::new(|| which::which("git").unwrap());

/// The developer's `PATH`, with the built binary first, since the hosts' entries start it by name.
pub static PATH: LazyLock<String> = LazyLock::new(|| {
    let own = Path::new(env!("CARGO_BIN_EXE_skillpm")).parent().unwrap().to_owned();
    let others = std::env::var_os("PATH").unwrap();
    let others = std::env::split_paths(&others);
    #[cfg(unix)]
    let others = others.map(without_agents);
    let all = std::env::join_paths([own].into_iter().chain(others));
    all.unwrap().into_string().unwrap()
});

/// `folder`, or if it holds an agent program, a folder of links to all else in it. A new manifest
/// would get the developer's agents as its hosts.
#[cfg(unix)]
fn without_agents(folder: PathBuf) -> PathBuf {
    const AGENTS: [&str; 6] = ["claude", "codex", "copilot", "cursor", "gemini", "opencode"];
    let needs_agents = env!("CARGO_CRATE_NAME") == "agents";
    if needs_agents || !AGENTS.iter().any(|agent| folder.join(agent).exists()) {
        return folder;
    }
    let links = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap().keep();
    for entry in std::fs::read_dir(&folder).unwrap().flatten() {
        if !AGENTS.iter().any(|agent| entry.file_name() == *agent) {
            std::os::unix::fs::symlink(entry.path(), links.join(entry.file_name())).unwrap();
        }
    }
    links
}

/// A command that has nothing of the developer's environment but `PATH`.
pub fn isolated(program: impl AsRef<std::ffi::OsStr>, home: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("HOME", home).env("USERPROFILE", home).env("GIT_CONFIG_NOSYSTEM", "1");
    for name in ["PATHEXT", "SYSTEMROOT", "TEMP", "TMP", "LLVM_PROFILE_FILE"] {
        command.envs(std::env::var_os(name).map(|value| (name, value)));
    }
    command.env("APPDATA", home.join(".config")).env("LC_ALL", "C.UTF-8").env("PATH", &*PATH);
    command
}
