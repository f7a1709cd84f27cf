//! What can be known about a host. Paths are as [`expand`] takes them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::budget::Budget;
use super::dialect::{Dialect, Launch, Launcher, SETTINGS};
use super::hooks::HookDialect;
use super::located::Places;
use super::places::{PLUGINS, Place, expand};
use super::render::{Rendering, Taker};
use crate::model::{Notice, Result, Secret, Server, VarName};
use crate::package::Part;
use crate::project::{Project, Scope};
use crate::skill::MAX_DEPTH;
use crate::sys::fs;

#[derive(Clone, Debug)]
pub struct Host {
    pub id: &'static str,
    pub name: &'static str,
    /// What other tools call it, if not its id.
    pub alias: &'static str,
    /// The program that starts it.
    pub program: &'static str,
    /// A variable that it sets for the commands that it runs, or nothing if none is known.
    pub(super) shell_variable: &'static str,
    /// Files or folders that show that a project uses it.
    pub(super) traces: &'static [&'static str],
    pub(super) project_folder: &'static str,
    /// Empty if it has no folder for a user's own skills.
    pub(super) user_folder: &'static str,
    /// Every folder that it loads, the winner of a clash first. Empty if it loads just those two.
    pub(super) loads: &'static [&'static str],
    pub habits: Habits,
    /// Its listing budget in a project, with the user's settings, if it is known to have one.
    pub budget: fn(&Path) -> Option<Budget>,
    /// The file in the project's root that can let its file tools read what git ignores.
    pub ignore_file: Option<&'static str>,
    pub plugins: Plugins,
    /// Turns a part into the files and entries that give it to this host.
    pub(super) render: fn(&mut Rendering, &Part) -> Result<()>,
    /// Where `render` writes, beside the skills folder and the MCP files.
    pub(super) places: &'static [Place],
    /// The dialect of the config files among its `places`.
    pub(super) settings: Dialect,
    pub hooks: Option<&'static HookDialect>,
    /// Whether its `render` has a place for rules. Otherwise it gets them in `AGENTS.md`.
    pub(super) has_rules: bool,
    /// Whether it reads the `AGENTS.md` in this root, also when it is started in one of these members.
    pub reads_agents_file: fn(&Path, &[PathBuf]) -> bool,
    /// What it does not find above the folder that it is started in.
    pub(super) misses: &'static [Miss],
    /// The places that it reads at the root alone, wherever it is started.
    pub(super) only_at_root: &'static [Place],
    pub refuses: &'static [Flaw],
    pub(super) project_mcp: &'static [McpFile],
    pub(super) user_mcp: &'static [McpFile],
    pub(super) http_secrets: HttpSecrets,
    /// The names under which it takes a server without complaint, and then never starts it.
    pub(super) reserved_servers: &'static [&'static str],
    /// The file and the list in which it can be told to pass over a server that is there for another host.
    pub(super) declined_servers: Option<(Place, &'static str)>,
    /// Whether the user has told it to trust a project, without which it starts no server.
    pub(super) trusts: fn(&Path) -> bool,
    /// Keeps those of a trusted project's servers that the user has yet to approve one by one.
    pub(super) keep_unapproved: fn(&Path, &mut Vec<&str>),
    /// The pieces of plugins in a project that it passes over until the user approves each one.
    /// It is given the files among them.
    pub(super) unapproved_pieces: fn(&Path, &[PathBuf]) -> Vec<String>,
    /// Why a value in a project's `.env`, which it reads itself, will not reach a server whole,
    /// and what to do about that.
    pub loses: fn(&Path, &VarName, &Secret) -> Option<Loss>,
    /// Something in a project that it will make nothing of, for `doctor` to point out.
    pub pitfall: fn(&Path) -> Option<Notice>,
}

/// How a host takes a plugin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plugins {
    /// Whole, from its skills folder. It puts the plugin's name before those of its parts.
    AmongSkills,
    /// Whole, once a project's settings name it. Under `-g` it takes pieces.
    Enabled,
    InPieces,
}

/// Something of the root's that a host goes without when it is started in a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Miss {
    /// The whole plugins among its skills.
    Plugins,
    /// Its skills. This is another folder that it loads, and that no other host does.
    Skills(&'static str),
    All(Place),
    /// The rules in its config, once a nearer config has any.
    Rules,
    /// The plugins that pieces refer to, by a path from the folder that the host was started in.
    Originals,
}

impl Miss {
    /// The path in a member at which one link can make up for it.
    pub(super) fn linked_path(self) -> Option<&'static str> {
        match self {
            Self::Skills(path) => Some(path),
            Self::All(place) => place.project.split("/*").next(),
            Self::Originals => Some(PLUGINS.project),
            Self::Plugins | Self::Rules => None,
        }
    }
}

/// A cause and its fix.
pub type Loss = (&'static str, &'static str);

/// An MCP file. Where there are several names for it, the first that exists is used.
pub type McpFile = (Dialect, &'static [&'static str]);

/// The ways in which hosts differ when they read a skills folder.
#[derive(Clone, Copy, Debug, Default)]
pub struct Habits {
    pub clash: Clash,
    /// How many folders may lie between a root and a skill.
    pub groups: usize,
    pub skips_links: bool,
    pub loads_hidden: bool,
    pub loads_bare_files: bool,
}

impl Habits {
    pub(super) const USUAL: Self = Self {
        clash: Clash::FirstWins,
        groups: 0,
        skips_links: false,
        loads_hidden: false,
        loads_bare_files: false,
    };
    pub const RECURSIVE: Self = Self { groups: MAX_DEPTH, ..Self::USUAL };
}

/// What happens when two roots have a skill of one name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Clash {
    #[default]
    FirstWins,
    FirstWinsIgnoringCase,
    BothLoad,
}

/// What makes some host pass over a skill without a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    ByteOrderMark,
    LooseYaml,
    LongDescription,
    NoName,
    NoDescription,
    LinkedFile,
    LinkedFolder,
    HiddenFolder,
}

/// Where a host gets the variables in an HTTP server's URL and headers.
#[derive(Clone, Copy, Debug)]
pub enum HttpSecrets {
    Environment,
    /// It asks for each value, and keeps it in its own secret storage.
    Asked,
    /// It runs `skillpm headers` for those in headers.
    HeadersHelper,
}

impl Host {
    /// A host that has these two skills folders and no other behaviour.
    pub(super) const fn new(
        id: &'static str,
        name: &'static str,
        project_folder: &'static str,
        user_folder: &'static str,
    ) -> Self {
        Self {
            id,
            name,
            alias: "",
            program: id,
            shell_variable: "",
            traces: &[],
            project_folder,
            user_folder,
            loads: &[],
            habits: Habits::USUAL,
            budget: |_| None,
            ignore_file: None,
            plugins: Plugins::InPieces,
            render: |to, part| to.as_usual(part),
            places: &[],
            settings: SETTINGS,
            hooks: None,
            has_rules: false,
            reads_agents_file: |_, _| true,
            misses: &[],
            only_at_root: &[],
            refuses: &[],
            project_mcp: &[],
            user_mcp: &[],
            http_secrets: HttpSecrets::Environment,
            reserved_servers: &[],
            declined_servers: None,
            trusts: |_| true,
            keep_unapproved: |_, servers| servers.clear(),
            unapproved_pieces: |_, _| Vec::new(),
            loses: |_, _, _| None,
            pitfall: |_| None,
        }
    }

    /// The folder that skillpm installs into for this host, relative to the project or absolute.
    pub fn folder(&self, scope: Scope) -> Option<PathBuf> {
        expand(if scope == Scope::Project { self.project_folder } else { self.user_folder })
    }

    pub fn loads_whole_plugins(&self, scope: Scope) -> bool {
        self.plugins == Plugins::AmongSkills
            || self.plugins == Plugins::Enabled && scope == Scope::Project
    }

    /// A host that takes plugins from its settings reads those at the root alone.
    pub(super) fn loads_whole_plugins_in(&self, places: &Places) -> bool {
        self.loads_whole_plugins(places.scope)
            && !(places.is_member && self.plugins == Plugins::Enabled)
    }

    pub(super) fn as_taker(&self) -> Taker {
        Taker {
            id: self.id,
            name: self.name,
            has_rules: self.has_rules,
            groups: self.habits.groups,
        }
    }

    pub fn has_places_only_at_root(&self) -> bool {
        !self.only_at_root.is_empty()
    }

    /// The folder that it loads whole plugins from, if it loads any.
    pub fn plugins_folder(&self, scope: Scope) -> Option<PathBuf> {
        match self.plugins {
            Plugins::AmongSkills => self.folder(scope),
            _ => PLUGINS.path(scope).filter(|_| self.loads_whole_plugins(scope)),
        }
    }

    /// Whether a project has any of the config files that skillpm would write for it.
    pub fn has_config_in(&self, project: &Project) -> bool {
        let settings =
            self.places.iter().filter(|place| place.is_config()).map(|place| &place.project);
        let mut names = self.project_mcp.iter().flat_map(|(_, names)| *names).chain(settings);
        names.any(|name| fs::is_file(&project.root.join(name)))
    }

    pub(super) fn mcp_files(&self, scope: Scope) -> &'static [McpFile] {
        if scope == Scope::Project { self.project_mcp } else { self.user_mcp }
    }

    /// Every folder that the host loads skills from in `project`. The first of a name wins.
    pub fn roots(&self, project: &Project) -> Vec<PathBuf> {
        let own = [self.project_folder, self.user_folder];
        let templates = if self.loads.is_empty() { &own } else { self.loads };
        let paths = templates.iter().filter_map(|template| expand(template));
        let paths = paths.filter(|path| project.scope == Scope::Project || path.is_absolute());
        paths.map(|path| project.root.join(path)).collect()
    }

    /// The server's variables that reach it only if they are in the host's own environment.
    pub fn needs_exported(
        &self,
        server: &Server,
        scope: Scope,
        launch: Launch,
    ) -> BTreeSet<VarName> {
        let Some((dialect, _)) = self.mcp_files(scope).first() else { return BTreeSet::new() };
        let has_launcher = launch != Launch::Plain;
        match (server, self.http_secrets) {
            _ if scope == Scope::Project && dialect.launcher == Launcher::OnlyForUser => [].into(),
            (Server::Stdio { .. }, _) if has_launcher => [].into(),
            (Server::Http { .. }, HttpSecrets::Asked) => [].into(),
            (Server::Http { url, .. }, HttpSecrets::HeadersHelper) if has_launcher => {
                url.variables().into_iter().collect()
            }
            _ => server.variables(),
        }
    }

    /// Those of `servers` that the host will not start in `root` until the user says so.
    pub fn awaiting_approval<'a>(&self, root: &Path, servers: &[&'a str]) -> Vec<&'a str> {
        let mut waiting = servers.to_vec();
        if (self.trusts)(root) {
            (self.keep_unapproved)(root, &mut waiting);
        }
        waiting
    }

    pub(super) fn leaves_traces_in(&self, project: &Project) -> bool {
        let Some(folder) = self.folder(project.scope) else { return false };
        // Many hosts share `.agents`, so that folder is a sign of none of them.
        let has_own_folder = folder.parent().is_some_and(|own| {
            !own.ends_with(".agents")
                && !own.ends_with("agents")
                && fs::is_dir(&project.root.join(own))
        });
        match project.scope {
            Scope::User => {
                let mut files = self.user_mcp.iter().flat_map(|(_, names)| *names);
                has_own_folder
                    || files.any(|name| expand(name).is_some_and(|file| fs::exists(&file)))
            }
            _ if self.traces.is_empty() => has_own_folder && self.project_folder.starts_with('.'),
            _ => self.traces.iter().any(|trace| fs::exists(&project.root.join(trace))),
        }
    }
}
