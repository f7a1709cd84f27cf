//! The agent programs that get skills and MCP servers: where each reads them, and in what dialect.

mod advice;
mod budget;
mod commands;
mod config;
mod dialect;
mod document;
mod entry;
mod facts;
mod foreign;
mod gaps;
mod hook_list;
mod hooks;
mod hosts;
mod json;
mod json_scan;
mod layout;
mod located;
mod members;
mod named;
mod output;
mod places;
mod render;
mod rule_block;
mod rules;
mod splice;
mod target;
mod toml;

pub use budget::{BudgetUse, Listed};
pub use config::Config;
pub use dialect::{Dialect, Launch};
pub use facts::{Clash, Flaw, Habits, Host, Miss, Plugins};
pub use foreign::{masked, meaning, pasted_secrets};
pub use hook_list::hook_owner;
pub use hooks::{HookDialect, Verdict};
pub use hosts::HOSTS;
pub use json::{Scaffold, member_name};
pub use layout::Layout;
pub use located::{ConfigFile, Folder, VIEW};
pub use named::{host_called, hosts_called, targets_of};

pub use gaps::Gap;
pub use output::{Key, LINK, Output, WantedCopy, WantedEntry, files_of_link};
use places::expand;
pub use places::{ON_DEMAND, ORIGINALS, PLUGINS};
pub use render::Rendered;
pub use rule_block::without_rules;
pub use target::{Heir, Reader, Spot, Target};

use crate::manifest::DEFAULT_HOST;
use crate::model::{Error, Notice, Result, nearest};
use crate::project::{Project, Scope};
use crate::sys::{env, fs, process};

/// It stands for the folders that several programs read.
pub const SHARED_HOST: &str = "universal";

impl Host {
    pub fn find(id: &str) -> Result<&'static Self> {
        HOSTS.iter().find(|host| host.id == id).ok_or_else(|| {
            let ids = || HOSTS.iter().map(|host| host.id);
            let is_part = |known: &&str| known.split('-').any(|word| word == id.to_lowercase());
            let hint = match ids().find(is_part).or_else(|| nearest(id, ids())) {
                Some(known) => format!("did you mean `{known}`?"),
                None => format!("the hosts are {}", Vec::from_iter(ids()).join(", ")),
            };
            Error::new(format!("there is no host `{id}`")).hint(hint)
        })
    }
}

/// The hosts that a project, or the user's home, shows signs of.
pub fn in_project(project: &Project) -> Vec<&'static Host> {
    let mut found = Vec::from_iter(HOSTS.iter().filter(|host| host.leaves_traces_in(project)));
    // Opensquad sets up other hosts' folders too, but gives them its skills itself.
    if let Some(opensquad) = found.iter().find(|host| host.id == DEFAULT_HOST) {
        return vec![opensquad];
    }
    found
        .dedup_by(|b, a| b.traces.is_empty() && a.folder(project.scope) == b.folder(project.scope));
    let is_shared_folder_unclaimed = fs::is_dir(&project.root.join(".agents/skills"))
        && !found.iter().any(|host| host.project_folder == ".agents/skills");
    if is_shared_folder_unclaimed {
        found.extend(Host::find(SHARED_HOST));
    }
    found
}

/// The hosts whose program is on `PATH`, or whose settings are in the user's home.
pub fn on_machine() -> Vec<&'static Host> {
    let Ok(user) = Project::user() else { return Vec::new() };
    let is_installed = |host: &&Host| {
        // The other hosts run inside these, or have names that unrelated programs have too.
        let is_a_program = !host.traces.is_empty() && !host.user_mcp.is_empty();
        host.leaves_traces_in(&user) || is_a_program && process::find(host.program).is_some()
    };
    HOSTS.iter().filter(is_installed).collect()
}

/// The programs that are known to say so when they run a command, which are the common ones.
pub fn common() -> impl Iterator<Item = &'static Host> {
    HOSTS.iter().filter(|host| !host.shell_variable.is_empty())
}

/// The hosts that have started this command.
pub fn calling() -> Vec<&'static Host> {
    common().filter(|host| env::var(host.shell_variable).is_some()).collect()
}

/// The ids of the hosts for a manifest that the user names none for.
pub fn detect(project: &Project) -> Vec<&'static str> {
    let own = in_project(project);
    // Opensquad runs inside another agent, so in its projects the caller says nothing.
    let is_opensquads = own.iter().any(|host| host.id == DEFAULT_HOST);
    let callers = if is_opensquads { Vec::new() } else { calling() };
    let nearest = [callers, own].into_iter().find(|hosts| !hosts.is_empty());
    let mut found = nearest.unwrap_or_else(on_machine);
    found.retain(|host| host.folder(project.scope).is_some());
    match project.scope {
        Scope::Project if found.is_empty() => vec![DEFAULT_HOST],
        Scope::User if found.is_empty() => vec![SHARED_HOST],
        _ => found.iter().map(|host| host.id).collect(),
    }
}

/// A warning if `hosts` is just the default one, and the project shows no sign of it.
pub fn unread(project: &Project, hosts: &[String]) -> Option<Notice> {
    let is_default = project.scope == Scope::Project && hosts == [DEFAULT_HOST];
    let is_read = || in_project(project).iter().any(|host| host.project_folder == "skills");
    (is_default && !is_read()).then(|| {
        Notice::new("skills go in `skills/`, which no agent program reads here").hint(
            "put yours, such as `claude-code` or `codex`, in `hosts` in skills.toml, and run `skillpm sync`",
        )
    })
}
