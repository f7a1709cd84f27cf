//! `gh skill`, which keeps no file of its own but rewrites each skill's frontmatter.

use std::path::Path;

use crate::import::{Fingerprint, Origin, Place, Wanted};
use crate::model::{GitUrl, Location, Result};
use crate::skill::{Document, yaml};
use crate::sys::fs;

/// Where gh says that it got this skill, if it was gh that installed it.
pub fn origin(document: &Document, root: &Path) -> Option<Result<Origin>> {
    let key = |key: &str| yaml::text(document.fields.get("metadata")?.get(key)?);
    let from_git = |repo: String| {
        let url = match key("github-owner").filter(|_| !repo.contains('/')) {
            Some(owner) => GitUrl::github(&format!("{owner}/{repo}"))?,
            None => repo.parse()?,
        };
        // Unless it is pinned, a tag is only the release that was the latest at the time.
        let branch = key("github-ref").filter(|name| name.starts_with("refs/heads/"));
        let wanted = Wanted::reference(key("github-pinned").or(branch).as_deref());
        Ok(Origin {
            commit: key("github-ref").and_then(|id| id.parse().ok()),
            fingerprint: key("github-tree-sha")
                .and_then(|id| id.parse().ok())
                .map(Fingerprint::Tree),
            ..Origin::new(Location::Git(url), wanted, Place::of(key("github-path").as_deref())?)
        })
    };
    let from_disk = |path: String| {
        let is_inside = Path::new(&path).starts_with(root);
        let path = if is_inside { fs::relative(Path::new(&path), root) } else { path };
        Ok(Origin::new(Location::Path(path.parse()?), Wanted::Newest, Place::of(Some("."))?))
    };
    key("github-repo").map(from_git).or_else(|| key("local-path").map(from_disk))
}
