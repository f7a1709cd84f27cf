//! The folders of a monorepo that may have agent files of their own.

use std::path::Path;

use ignore::WalkBuilder;

use super::ToolFile;
use crate::model::Subdir;
use crate::project::{Checkout, MANIFEST, Project, Scope};
use crate::skill::SKILL_FILE;
use crate::sys::fs;

/// What lies below these is not for the project's agents, whatever it looks like.
const PASSED_OVER: &str = "__fixtures__ __tests__ examples fixtures node_modules templates test \
    testdata tests third_party vendor";

/// What shows a folder to be a project, a repository, a skill or a plugin of its own.
const APART: [&str; 6] =
    [MANIFEST, ".git", SKILL_FILE, ".claude-plugin", ".cursor-plugin", ".codex-plugin"];

/// The root, and each folder below it that git does not ignore.
pub fn candidates(project: &Project) -> Vec<Subdir> {
    if project.scope == Scope::User {
        return vec![Subdir::default()];
    }
    let is_candidate = |entry: &ignore::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.file_type().is_some_and(|kind| kind.is_dir())
            && !PASSED_OVER.split(' ').any(|passed| passed == name)
            && !is_apart(entry.path())
    };
    let mut walk = WalkBuilder::new(&project.root);
    // Outside a repository nothing is ignored, and the folder may be a whole home.
    walk.max_depth(Checkout::root_above(&project.root).is_none().then_some(2));
    let folders = walk.filter_entry(is_candidate).sort_by_file_name(Ord::cmp).build().flatten();
    folders.filter_map(|folder| fs::relative(folder.path(), &project.root).parse().ok()).collect()
}

fn is_apart(folder: &Path) -> bool {
    APART.iter().any(|name| fs::is_taken(&folder.join(name)))
}

/// Whether a folder is worth the hundreds of looks that all hosts' places come to.
pub fn has_agent_files(folder: &Path) -> bool {
    let is_sign =
        |name: &str| name.starts_with('.') && name != ".gitignore" || name.starts_with("opencode.");
    let entries = fs::entries(folder).unwrap_or_default();
    entries.iter().any(|entry| is_sign(&entry.file_name().to_string_lossy()))
        || !ToolFile::all_in(folder).is_empty()
}
