//! The programs that `npx` finds in a project before it asks any registry.

use std::path::Path;

use itertools::Itertools;
use serde_json::Value;

use crate::model::Server;
use crate::sys::{fs, text};

/// The name of the program that a server runs, if `npx` takes that from the project in `root`.
pub fn local_program(root: &Path, server: &Server) -> Option<String> {
    let Server::Stdio { command, .. } = server else { return None };
    let name = server.runner().filter(|_| command == "npx")?.local_name()?;
    let has_it = |folder: &Path| {
        let manifest = text::read(&folder.join("package.json")).ok().flatten();
        let manifest: Value =
            manifest.and_then(|text| serde_json::from_str(&text.content).ok()).unwrap_or_default();
        ["dependencies", "devDependencies"].iter().any(|table| manifest[table][&name].is_string())
            || fs::is_taken(&folder.join("node_modules/.bin").join(&name))
    };
    let mut folders =
        root.ancestors().take_while_inclusive(|folder| !fs::exists(&folder.join(".git")));
    folders.any(has_it).then_some(name)
}
