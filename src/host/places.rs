//! Paths as the hosts' files spell them, and the settings found there.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::dialect::Syntax;
use super::document::Document;
use super::json_scan;
use crate::package::PLUGINS_FOLDER;
use crate::project::Scope;
use crate::sys::{env, text};

/// A folder or a config file, in a project and for a user. A folder of files ends like `*.md`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub project: &'static str,
    /// Empty if a user has none.
    pub user: &'static str,
}

/// Where the pieces of a plugin find the rest of it.
pub const PLUGINS: Place = Place::everywhere(PLUGINS_FOLDER);

/// What the hook adapter reads.
pub const HOOK_TABLES: Place = Place::everywhere(".agents/hooks/*.json");

/// Where each fetched rule, agent and command lies whole. No host looks here.
pub const ORIGINALS: Place = Place::everywhere(".agents/originals/*.md");

/// What every prompt carries of each rule, for the hosts whose settings list such files.
pub const ALWAYS: Place = Place::everywhere(".agents/always/*.md");

/// Whether an item of such a list is one of those files.
pub fn is_listed_rule(item: &Value) -> bool {
    item.as_str().is_some_and(|path| path.starts_with(ALWAYS.project.trim_end_matches("*.md")))
}

/// Where a host that has no other means gets rules.
pub const AGENTS_FILE: Place = Place { project: "AGENTS.md", user: "" };

/// No host looks for skills here.
pub const ON_DEMAND: Place = Place::everywhere(".agents/on-demand");

/// The places of skillpm's own, which the members of a monorepo share with its root.
pub const SHARED: [Place; 5] = [PLUGINS, ON_DEMAND, HOOK_TABLES, ORIGINALS, ALWAYS];

impl Place {
    /// One of skillpm's own, which lies beside the manifest.
    const fn everywhere(path: &'static str) -> Self {
        Self { project: path, user: path }
    }

    pub fn path(&self, scope: Scope) -> Option<PathBuf> {
        expand(if scope == Scope::Project { self.project } else { self.user })
    }

    pub(super) fn is_config(&self) -> bool {
        self.is_markdown() || self.project.ends_with(".json") && !self.project.contains('*')
    }

    pub(super) fn is_markdown(&self) -> bool {
        [self.project, self.user].iter().any(|path| path.ends_with(".md") && !path.contains('*'))
    }
}

/// Spells out a path that may start with `~`, `<config>`, `<settings>`, `${NAME:-default}` or
/// `${NAME}`. `None` if it is empty, or rests on a variable that is not set.
pub fn expand(template: &str) -> Option<PathBuf> {
    let variable = template.strip_prefix("${").and_then(|rest| rest.rsplit_once('}'));
    let (mut path, rest) = match (variable, template.split_once('/').unwrap_or((template, ""))) {
        (Some((inside, rest)), _) => {
            let (name, default) = inside.split_once(":-").unwrap_or((inside, ""));
            (env::path_var(name).or_else(|| expand(default))?, rest)
        }
        (_, ("~", rest)) => (env::home().ok()?, rest),
        (_, ("<config>", rest)) => (env::config_home().ok()?, rest),
        (_, ("<settings>", rest)) => (env::native_config_home().ok()?, rest),
        _ => return (!template.is_empty()).then(|| template.into()),
    };
    path.extend(rest.split('/').filter(|part| !part.is_empty()));
    Some(path)
}

/// A host's own settings, or null if they are absent or unreadable.
pub fn settings(root: &Path, template: &str) -> Value {
    document(root, template).map(|document| json_scan::value(document.json())).unwrap_or_default()
}

/// The settings under each of `keys` in one map of a file that may be too large to parse whole.
pub fn settings_under(root: &Path, template: &str, map: &str, keys: &[String]) -> Vec<Value> {
    let Some(document) = document(root, template) else { return Vec::new() };
    keys.iter().filter_map(|key| document.get(&[map], key)).collect()
}

fn document(root: &Path, template: &str) -> Option<Document> {
    let text = text::read(&root.join(expand(template)?)).ok()??;
    let syntax = if template.ends_with(".toml") { Syntax::Toml } else { Syntax::Json };
    Document::parse(syntax, text).ok()
}

pub fn lists(list: &Value, item: &str) -> bool {
    list.as_array().is_some_and(|items| items.iter().any(|listed| listed == item))
}
