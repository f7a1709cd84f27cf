//! Looking into the installed copy of a dependency, so that only those with skills are fetched.

use std::path::{Path, PathBuf};

use super::{Dependency, plain};
use crate::model::{PackageRegistry, Result};
use crate::sys::{env, fs, text};

/// Whether it has a SKILL.md anywhere. `None` if it is not installed.
pub(super) fn has_skill(
    registry: PackageRegistry,
    dependency: &Dependency,
) -> Result<Option<bool>> {
    let Dependency { name, version, user: Some(user), .. } = dependency else { return Ok(None) };
    let folder = match registry {
        PackageRegistry::Npm => user
            .ancestors()
            .map(|dir| dir.join("node_modules").join(name))
            .find(|dir| fs::is_dir(dir)),
        PackageRegistry::Crates => {
            let home = env::path_var("CARGO_HOME").unwrap_or(env::home()?.join(".cargo"));
            below(&home.join("registry/src"), 2, &|folder| folder == format!("{name}-{version}"))
        }
        PackageRegistry::R => in_renv_library(user, name),
        PackageRegistry::Pypi => {
            let active =
                ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"].into_iter().filter_map(env::path_var);
            let mut environments = user.ancestors().map(|dir| dir.join(".venv")).chain(active);
            let record = format!("{}-dist-info", plain(&format!("{name}-{version}")));
            let found =
                environments.find_map(|venv| below(&venv, 4, &|folder| plain(folder) == record));
            let Some(found) = found else { return Ok(None) };
            let files = text::read(&found.join("RECORD"))?.unwrap_or_default().content;
            return Ok(Some(files.contains("SKILL.md,")));
        }
    };
    Ok(folder.map(|folder| below(&folder, 12, &|file| file == "SKILL.md").is_some()))
}

/// Where renv has a package for the project in or above `root`.
pub fn in_renv_library(root: &Path, name: &str) -> Option<PathBuf> {
    let project = root.ancestors().find(|folder| fs::exists(&folder.join("renv.lock")))?;
    let found = below(&project.join("renv/library"), 4, &|folder| folder == name)?;
    fs::exists(&found.join("DESCRIPTION")).then_some(found)
}

/// The shallowest path with a wanted name, at most `levels` down and in no nested `node_modules`.
fn below(folder: &Path, levels: usize, is_wanted: &dyn Fn(&str) -> bool) -> Option<PathBuf> {
    let mut folders = vec![folder.to_owned()];
    for _ in 0..levels {
        let entries = folders.iter().flat_map(|folder| fs::entries(folder).unwrap_or_default());
        let entries: Vec<_> = entries.filter(|entry| entry.file_name() != "node_modules").collect();
        if let Some(found) =
            entries.iter().find(|entry| is_wanted(&entry.file_name().to_string_lossy()))
        {
            return Some(found.path());
        }
        let inner =
            entries.iter().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders = inner.map(|entry| entry.path()).collect();
    }
    None
}
