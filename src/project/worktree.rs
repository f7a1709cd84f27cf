//! The main checkout that a linked worktree belongs to.

use std::path::{Path, PathBuf};

use super::Checkout;
use crate::sys::{fs, text};

/// If `dir` is in a linked worktree, the same folder in the main checkout.
pub fn in_main_checkout(dir: &Path) -> Option<PathBuf> {
    let root = Checkout::root_above(dir)?;
    let link = root.join(".git");
    if !fs::is_file(&link) {
        return None;
    }
    let own = follow(&link, "gitdir: ")?;
    let worktrees = own.parent().filter(|it| it.ends_with(".git/worktrees"))?;
    // An archive can ship a `.git` file that names any checkout, but cannot make that one name it back.
    if follow(&own.join("gitdir"), "")? != link {
        return None;
    }
    fs::real_path(&worktrees.parent()?.parent()?.join(dir.strip_prefix(root).ok()?)).ok()
}

/// Where git keeps what is this worktree's alone, if `.git` is a file that points there.
pub fn own_git_folder(root: &Path) -> Option<PathBuf> {
    let link = Some(root.join(".git")).filter(|link| fs::is_file(link))?;
    follow(&link, "gitdir: ")
}

/// The path that one of git's files holds after `prefix`.
fn follow(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = text::read(file).ok()??;
    fs::real_path(&file.parent()?.join(text.content.strip_prefix(prefix)?.trim_end())).ok()
}
