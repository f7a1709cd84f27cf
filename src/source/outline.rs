//! Which files of a source are fetched for one entry.

use std::collections::BTreeSet;

use super::Query;
use crate::model::{Kind, Omission, PathGlob, RawPin, Result, Subdir};
use crate::plugin;
use crate::skill::{Outline, Tree};

/// The files that make up the skill or the plugin in `folder`, with these submodules or with all.
pub fn outline(
    tree: &dyn Tree,
    folder: &Subdir,
    entering: Option<BTreeSet<String>>,
) -> Result<Outline> {
    let mut outline = Outline::entering(entering, tree, folder)?;
    plugin::borrow_parts(tree, folder, &mut outline)?;
    Ok(outline)
}

/// The files to pin at `place`. A submodule in what a plugin goes without is not fetched.
pub fn outline_to_pin(tree: &dyn Tree, place: &RawPin, query: &Query) -> Result<Outline> {
    if query.kind != Kind::Plugin {
        return outline(tree, &place.subdir, None);
    }
    let request = query.request;
    let unwanted = PathGlob::any_of(request.without.iter().filter_map(|item| match item {
        Omission::Path(glob) => Some(glob),
        _ => None,
    }))?;
    // A pin keeps its hash at its own commit, and a patch keeps the files that it may touch.
    let is_as_locked = query.locked.is_some_and(|old| {
        old.pin.commit() == place.release.commit && old.request.takes_the_same(request)
    });
    let locked = query.locked.filter(|old| is_as_locked || old.patch.is_some());
    let followed = locked.into_iter().flat_map(|old| &old.pin.external().submodules);
    let mut entering: BTreeSet<_> =
        followed.map(|submodule| submodule.path.as_path().to_owned()).collect();
    loop {
        let outline = outline(tree, &place.subdir, Some(entering.clone()))?;
        if is_as_locked {
            return Ok(outline);
        }
        let mut wanted = Vec::new();
        let mut doubtful = Vec::new();
        for (path, _) in &outline.unentered {
            let is_kept = request.keep.iter().any(|glob| glob.may_reach(path.as_str()));
            match plugin::for_contributors(path.as_str()) {
                _ if is_kept => wanted.push(path.clone()),
                _ if unwanted.is_match(path.as_str()) => {}
                Some(_) => doubtful.push(path.clone()),
                None => wanted.push(path.clone()),
            }
        }
        if wanted.is_empty() && !doubtful.is_empty() {
            wanted = plugin::needed_among(&doubtful, &outline.read(tree, Ok)?)?;
        }
        if wanted.is_empty() {
            return Ok(outline);
        }
        let more = outline.unentered.into_iter().filter(|(path, _)| wanted.contains(path));
        entering.extend(more.map(|(_, source)| source));
    }
}
