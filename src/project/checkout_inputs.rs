//! The files that `git2` reads behind the back of `sys`, which the index must know of all the same.

use std::path::{Path, PathBuf};

use git2::{Config, Repository};

use crate::sys::env;
use crate::sys::inputs::{self, Depth};

/// Notes what decides which files a checkout tracks, and its rules other than `.gitignore` files.
pub fn note_repository(root: &Path, repository: &Repository) {
    if !inputs::is_following() {
        return;
    }
    match files_of(root, repository) {
        Some(files) => files.iter().for_each(|file| inputs::note(file, Depth::Content)),
        None => inputs::give_up(),
    }
}

/// Notes each `.gitignore` that has a say about `path`.
pub fn note_rules(root: &Path, path: &Path) {
    inputs::note(path, Depth::Kind);
    for folder in path.ancestors().skip(1).take_while(|folder| folder.starts_with(root)) {
        inputs::note(&folder.join(".gitignore"), Depth::Content);
    }
}

fn files_of(root: &Path, repository: &Repository) -> Option<Vec<PathBuf>> {
    let (own, shared) = (repository.path(), repository.commondir());
    let (home, settings) = (env::home().ok()?, env::config_home().ok()?.join("git"));
    let mut files = vec![
        own.join("index"),
        own.join("config.worktree"),
        shared.join("config"),
        shared.join("info/exclude"),
        home.join(".gitconfig"),
        settings.join("config"),
        settings.join("ignore"),
        Config::find_system().unwrap_or("/etc/gitconfig".into()),
    ];
    // In a linked worktree, `.git` is a file that says where the rest is.
    if own != root.join(".git") {
        files.push(root.join(".git"));
    }
    let config = repository.config().ok()?;
    files.extend(config.get_path("core.excludesFile").map(|file| root.join(file)));
    let mut entries = config.entries(None).ok()?;
    while let Some(entry) = entries.next() {
        let entry = entry.ok()?;
        if !entry.name_bytes().starts_with(b"include") || !entry.has_value() {
            continue;
        }
        // A relative path is from the file that names it, and `git2` does not say which that is.
        match entry.value().ok()? {
            path if path.starts_with("~/") => files.push(home.join(&path[2..])),
            path if entry.include_depth() > 0 && !path.starts_with('/') => return None,
            path => files.extend([shared, &home, &settings].map(|folder| folder.join(path))),
        }
        // An include may hold for some branches only.
        files.push(own.join("HEAD"));
    }
    Some(files)
}
