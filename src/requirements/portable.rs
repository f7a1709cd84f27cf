//! A baseline's manifest as a project's lock keeps it: only what is inherited, and with every
//! address meaning in the project what it meant in the baseline.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::extend::Extend;
use crate::model::{Error, GitUrl, LocalPath, Location, ObjectId, Result, Subdir, WebUrl, secrets};
use crate::project::{MANIFEST, syntax};

pub type Keys = Map<String, Value>;

const ENTRY_TABLES: [&str; 6] = ["sources", "skills", "plugins", "rules", "agents", "commands"];

/// `text` has been checked as a manifest. `commit` is the one that it was read at, if any.
pub fn portable(text: &str, home: &Extend, commit: Option<ObjectId>) -> Result<Keys> {
    let mut keys: Keys = syntax::parse(MANIFEST, text)?;
    if let Some(Value::Object(project)) = keys.get_mut("project") {
        project.retain(|key, _| ["extends", "requires-skillpm"].contains(&key.as_str()));
        let extends = project.get_mut("extends").and_then(Value::as_array_mut);
        for item in extends.into_iter().flatten().filter_map(Value::as_object_mut) {
            relocate(item, home, commit)?;
        }
    }
    let written = keys.get("sources").cloned().unwrap_or_default();
    for table in ENTRY_TABLES {
        let entries = keys.get_mut(table).and_then(Value::as_object_mut);
        for (name, entry) in entries.into_iter().flatten() {
            let Some(entry) = entry.as_object_mut() else { continue };
            let blame = |error| syntax::at_key(MANIFEST, text, &[table, name], error);
            // A folder that turns into a repository has its `subdir`s start at that one's root.
            if commit.is_some()
                && let Some(source) = text_of(entry, "source")
                && let Some(path) = written[source]["path"].as_str()
                && let Some(subdir) = text_of(entry, "subdir")
            {
                let subdir = in_repository(home, path, subdir).map_err(blame)?;
                entry.insert("subdir".into(), json!(subdir));
            }
            relocate(entry, home, commit).map_err(blame)?;
        }
    }
    for (name, server) in keys.get("mcp").and_then(Value::as_object).into_iter().flatten() {
        if !secrets::find(server.to_string().as_bytes()).is_empty() {
            let error = Error::new(
                "it holds what looks like a secret, which every project's lock would get",
            )
            .hint("refer to a variable, as `${NAME}`");
            return Err(syntax::at_key(MANIFEST, text, &["mcp", name], error));
        }
    }
    keys.retain(|_, table| table.as_object().is_some_and(|table| !table.is_empty()));
    Ok(keys)
}

/// Each `trust` file that such keys name, with where it is: in the baseline's repository, or for
/// a path, from the project.
pub fn trust_files(keys: &Keys, home: &Extend) -> Result<BTreeMap<LocalPath, String>> {
    let tables = ENTRY_TABLES.iter().filter_map(|table| keys.get(*table)?.as_object());
    let files = tables.flat_map(Map::values).filter_map(|entry| entry.get("trust")?.as_str());
    let place = |file: &str| match home.location {
        Location::Path(_) => from_folder(home, file).map(|path| path.to_string()),
        _ => in_repository(home, file, ".").map(|path| path.to_string()),
    };
    files.map(|file| Ok((file.parse()?, place(file)?))).collect()
}

/// Such keys as the text of a manifest.
pub fn to_text(keys: &Keys) -> String {
    let lines =
        keys.iter().map(|(key, table)| [syntax::key(key), syntax::inline(table)].join(" = "));
    Vec::from_iter(lines).join("\n")
}

fn text_of<'a>(entry: &'a Keys, key: &str) -> Option<&'a str> {
    entry.get(key)?.as_str()
}

/// Addresses also lose their credentials here, since the lock gets committed.
fn relocate(entry: &mut Keys, home: &Extend, commit: Option<ObjectId>) -> Result<()> {
    if entry.contains_key("patch") {
        return Err(Error::new("`patch` names a file, which a baseline cannot hand on")
            .hint("keep the skill itself in the baseline's repository, and declare it by `path`"));
    }
    if let Some(url) = text_of(entry, "url") {
        entry.insert("url".into(), json!(url.parse::<WebUrl>()?));
    }
    if let Some(address) = text_of(entry, "git") {
        let url: GitUrl = address.parse()?;
        if url.is_path() && !std::path::Path::new(address).is_absolute() {
            return Err(Error::new("a baseline's `git` cannot be a relative path")
                .hint("give the repository's whole address"));
        }
        if let Location::Git(repository) = &home.location {
            repository.follow(address)?;
        }
        entry.insert("git".into(), json!(url));
    }
    let Some(path) = text_of(entry, "path") else { return Ok(()) };
    if let (Location::Git(repository), Some(commit)) = (&home.location, commit) {
        let subdir = in_repository(home, path, text_of(entry, "subdir").unwrap_or("."))?;
        entry.retain(|key, _| !["path", "subdir", "editable", "version"].contains(&key.as_str()));
        entry.insert("git".into(), json!(repository));
        entry.insert("rev".into(), json!(commit));
        if !subdir.is_root() {
            entry.insert("subdir".into(), json!(subdir));
        }
    } else {
        entry.insert("path".into(), json!(from_folder(home, path)?));
    }
    Ok(())
}

/// A path that starts at the baseline's manifest, as one that starts where the baseline's own does.
fn from_folder(home: &Extend, path: &str) -> Result<LocalPath> {
    let path: LocalPath = path.parse()?;
    if is_absolute(&path) {
        return Ok(path);
    }
    let [folder, ..] = home.paths();
    let mut parts = Vec::from_iter(folder.split('/').filter(|part| *part != "."));
    for part in path.as_str().split('/').filter(|part| *part != ".") {
        if part == ".." && parts.last().is_some_and(|last| !matches!(*last, "" | ".." | "~")) {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    parts.push(".");
    parts.join("/").parse()
}

fn in_repository(home: &Extend, path: &str, subdir: &str) -> Result<Subdir> {
    let folder = from_folder(home, path)?;
    if is_absolute(&folder) || folder.as_str().split('/').any(|part| part == "..") {
        return Err(Error::new(format!("`{path}` lies outside the baseline's repository")));
    }
    format!("{folder}/{subdir}").parse()
}

fn is_absolute(path: &LocalPath) -> bool {
    path.as_str().starts_with(['/', '~']) || std::path::Path::new(path.as_str()).is_absolute()
}
