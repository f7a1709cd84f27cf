//! A skill's own files, and the one check that keeps a path inside it.

use std::path::{Path, PathBuf};

use crate::model::secrets::is_secret_file;
use crate::model::{Error, RelPath, Result, names_git};
use crate::skill::{DirTree, MAX_DEPTH, MAX_FILES, Node, SKILL_FILE, Tree, is_litter};
use crate::sys::fs;

/// Where a file of the skill in `dir` really is, once every link is followed.
pub fn locate(dir: &Path, path: &str) -> Result<PathBuf> {
    let path: RelPath = path.trim_start_matches("./").parse()?;
    let (real, home) = (fs::real_path(&path.under(dir))?, fs::real_path(dir)?);
    if !real.starts_with(&home) {
        return Err(Error::new(format!("`{path}` is a link that leads out of the skill")));
    }
    // A `.env` holds the user's secrets, by whatever link or spelling it is reached.
    let inside = fs::relative(&real, &home);
    if is_secret_file(&inside)
        || is_secret_file(path.as_str())
        || is_litter(&inside.to_lowercase())
        || inside.split('/').any(names_git)
    {
        return Err(Error::new(format!("`{path}` is not one of the skill's own files")));
    }
    if !real.is_file() {
        return Err(Error::missing(format!("the skill has no file `{path}`")));
    }
    Ok(real)
}

/// The sorted paths of the skill's files other than its SKILL.md. [`locate`] finds each of them.
pub fn others(dir: &Path) -> Result<Vec<String>> {
    let tree = DirTree::new(dir.to_owned());
    let (mut files, mut pending) = (Vec::new(), vec![(String::new(), 1)]);
    while files.len() < MAX_FILES
        && let Some((prefix, level)) = pending.pop()
    {
        for (name, node) in tree.list(&prefix)? {
            let path = format!("{prefix}{name}");
            if node == Node::Folder && level < MAX_DEPTH {
                pending.push((path + "/", level + 1));
            } else if path != SKILL_FILE && locate(dir, &path).is_ok() {
                files.push(path);
            }
        }
    }
    files.sort();
    Ok(files)
}
