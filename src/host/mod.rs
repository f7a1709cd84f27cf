//! The agent programs that get skills and MCP servers: where each reads them, and in what dialect.

mod config;
mod dialect;
mod entry;
mod facts;
mod foreign;
mod hosts;
mod json;
mod layout;
mod named;
mod narrow;
mod places;
mod plugin_layout;
mod plugins;
mod toml;

pub use config::Config;
pub use dialect::{Dialect, Launch};
pub use facts::{Clash, Flaw, Habits, Host};
pub use foreign::{masked, meaning, pasted_secrets};
pub use hosts::HOSTS;
pub use json::Scaffold;
pub use layout::{ConfigFile, Folder, Layout};

use places::expand;
pub use plugin_layout::PluginLayout;
pub use plugins::{PLUGINS_FOLDER, Prompt, PromptPlace, hook_start};

use crate::manifest::DEFAULT_HOST;
use crate::model::{Error, Result, nearest};
use crate::project::{Project, Scope};
use crate::sys::fs;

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

/// The ids of the hosts that a project, or the user's home, shows signs of.
pub fn detect(project: &Project) -> Vec<&'static str> {
    let mut found = Vec::from_iter(HOSTS.iter().filter(|host| host.leaves_traces_in(project)));
    // Opensquad sets up other hosts' folders too, but gives them its skills itself.
    if found.iter().any(|host| host.id == DEFAULT_HOST) {
        return vec![DEFAULT_HOST];
    }
    found
        .dedup_by(|b, a| b.traces.is_empty() && a.folder(project.scope) == b.folder(project.scope));
    let mut ids = Vec::from_iter(found.iter().map(|host| host.id));
    let is_shared_folder_unclaimed = fs::is_dir(&project.root.join(".agents/skills"))
        && !found.iter().any(|host| host.project_folder == ".agents/skills");
    if is_shared_folder_unclaimed || ids.is_empty() && project.scope == Scope::User {
        ids.push("universal");
    }
    if ids.is_empty() { vec![DEFAULT_HOST] } else { ids }
}
