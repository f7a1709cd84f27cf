//! The hosts. One that has only skills folders is a row of `folders.txt`. One with behaviour has a
//! file here, which holds all that is known about it, and a place in [`WITH_BEHAVIOUR`].

mod btw;
mod claude_code;
mod codex;
mod copilot;
mod cursor;
mod devin;
mod gemini_cli;
mod openagentd;
mod opencode;
mod opensquad;
mod squad;
mod vscode;
mod windsurf;

use std::path::Path;
use std::sync::LazyLock;

use serde::{Deserialize, Deserializer, de};
use serde_json::{Value, json};

use super::budget::{Budget, Descriptions};
use super::commands::Fillings;
use super::dialect::{Dialect, Environment, Http, Launcher, Spelling, Syntax};
use super::facts::{Clash, Flaw::*, Habits, Host, HttpSecrets, Miss, Plugins};
use super::hooks::{Entry, HookDialect, Verdict, by_event, without_nulls};
use super::json::member_name;
use super::output::Key;
use super::places::{Place, lists, settings, settings_under};
use super::render::{Rendering, Spelled, hint_line, toml_lines};
use crate::model::Result;
use crate::package::{Hooks, PLUGINS_FOLDER, Part, Prompt, Rule, Tools};
use crate::project::Scope;
use crate::skill::Applies;

#[rustfmt::skip]
const WITH_BEHAVIOUR: &[Host] = &[
    btw::HOST, claude_code::HOST, codex::HOST, copilot::HOST, cursor::HOST, devin::HOST,
    gemini_cli::HOST, openagentd::HOST, opencode::HOST, opensquad::HOST, squad::HOST, vscode::HOST,
    windsurf::HOST,
];

/// Every host, in order of id.
pub static HOSTS: LazyLock<Vec<Host>> = LazyLock::new(|| {
    let mut hosts = WITH_BEHAVIOUR.to_vec();
    for row in include_str!("folders.txt").lines().filter(|line| !line.starts_with('#')) {
        let mut cells = row.split('|').map(str::trim);
        let [id, name, project, user, alias] = [(); 5].map(|()| cells.next().unwrap_or(""));
        hosts.push(Host { alias, ..Host::new(id, name, project, user) });
    }
    hosts.sort_by_key(|host| host.id);
    hosts
});

/// The record names the dialect of each file, so that it can be cleaned after its host is dropped.
impl<'de> Deserialize<'de> for Dialect {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let name = String::deserialize(from)?;
        let known = dialects()
            .chain(HOSTS.iter().map(|host| host.settings))
            .chain([super::dialect::MARKDOWN])
            .find(|dialect| dialect.name == name);
        known.ok_or_else(|| de::Error::custom(format!("unknown dialect `{name}`")))
    }
}

pub fn dialects() -> impl Iterator<Item = Dialect> {
    let files = WITH_BEHAVIOUR.iter().flat_map(|host| host.project_mcp.iter().chain(host.user_mcp));
    files.map(|(dialect, _)| *dialect)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::places::expand;

    #[test]
    fn every_row_of_the_table_is_a_host_with_its_own_id() {
        assert!(HOSTS.iter().all(|host| !host.project_folder.is_empty()));
        assert!(HOSTS.is_sorted_by(|a, b| a.id < b.id));
    }

    #[test]
    fn a_host_loads_the_folders_that_it_is_installed_to() {
        for host in HOSTS.iter().filter(|host| !host.loads.is_empty()) {
            let roots = Vec::from_iter(host.loads.iter().filter_map(|root| expand(root)));
            let mut folders =
                [Scope::Project, Scope::User].into_iter().filter_map(|s| host.folder(s));
            assert!(folders.all(|folder| roots.contains(&folder)), "{}", host.id);
        }
    }

    #[test]
    fn the_dialects_that_records_name_are_still_read() {
        let names = "claude opensquad codex gemini opencode cursor vscode windsurf openagentd";
        for name in names.split(' ') {
            let dialect: Dialect = serde_json::from_value(json!(name)).unwrap();
            assert_eq!(json!(dialect), name);
        }
    }
}
