//! Proving that a pin's `tree` is the folder `subdir` of its `commit`.
//!
//! A server gives any tree by its id, and a forge also those of every fork. Without this proof an
//! edited lock could show a trusted commit, and install something else.

use std::sync::Arc;

use super::objects::Objects;
use super::submodules::Submodules;
use super::tree::GitTree;
use super::whole::{Follow, WholeTree};
use crate::model::{Error, Location, Notice, ObjectId, Pin, Result, Subdir, present};
use crate::skill::Tree;

/// `tree_at` opens a commit of `objects`, the repository that the pin names.
pub fn prove(
    objects: &Objects,
    submodules: &Arc<Submodules>,
    pin: &Pin,
    tree_at: impl Fn(ObjectId) -> Result<Arc<GitTree>>,
) -> Result<()> {
    let Pin::Git { subdir, commit, tree: Some(tree), external, .. } = pin else { return Ok(()) };
    let unchecked = |why: Error| why.context(format!("could not check commit {}", commit.short()));
    let root = match present(tree_at(*commit)).map_err(unchecked)? {
        Some(root) => root,
        None => tree_at(stand_in(objects, pin, *commit, *tree)?)?,
    };
    let whole =
        WholeTree::new(root, Subdir::default(), Follow::Pinned(external.clone()), submodules);
    let folders = external.submodules.iter().map(|submodule| submodule.path.as_path().to_owned());
    let untrue = if whole.folder_id(subdir.as_path())? != Some(*tree) {
        "its `tree` is not"
    } else if whole.external(&Vec::from_iter(folders))?.submodules != external.submodules {
        "its `submodules` are not those of"
    } else {
        return Ok(());
    };
    Err(Error::missing(format!("{untrue} `{subdir}` at commit {}", commit.short()))
        .hint("skills.lock was edited; restore it from git, or pin afresh with `skillpm update`"))
}

/// After a force-push the pin's commit may be gone. Any commit of the repository's own that has the
/// same files in the same place vouches for them as well.
fn stand_in(objects: &Objects, pin: &Pin, gone: ObjectId, tree: ObjectId) -> Result<ObjectId> {
    let subdir = pin.subdir();
    let outermost = pin.external().submodules.iter().find(|submodule| submodule.path.holds(subdir));
    let (path, id) = outermost.map_or((subdir, tree), |outer| (&outer.path, outer.commit));
    let has_the_files = |commit| {
        let root = objects.store.commit(commit).map(|commit| commit.tree);
        root.and_then(|root| objects.store.find(root, path.as_path())) == Some(id)
    };
    let gone = gone.short();
    let found = objects.published(has_the_files)?.ok_or_else(|| {
        Error::missing(format!("commit {gone} is gone, and no other has those files in `{subdir}`"))
            .hint(
                "its history may have been rewritten; nothing was put in their place, and \
                 `skillpm update` moves to what is there now",
            )
    })?;
    let source = Location::Git(objects.remote.url.clone());
    objects.remote.setting.progress.warn(Notice::new(format!(
        "{source} no longer has commit {gone}, but its commit {} has the same files in `{subdir}`",
        found.short()
    )));
    Ok(found)
}
