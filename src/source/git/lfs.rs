//! Git LFS: a repository holds a pointer, and the user's `git-lfs` fetches the file behind it.

use super::tree::GitTree;
use crate::model::{Digest, Error, GitUrl, Location, Result, present};
use crate::skill::Content;
use crate::source::download::{self, Download};

/// A file's id, which is its SHA-256, and its size.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pointer {
    pub id: Digest,
    pub size: u64,
}

const VERSION: &str = "version https://git-lfs.github.com/spec/v1\n";

impl Pointer {
    /// Whether a file of this length is worth reading to see if it is a pointer.
    pub fn fits_in(length: u64) -> bool {
        (120..150).contains(&length)
    }

    pub fn parse(file: &[u8]) -> Option<Self> {
        let rest = str::from_utf8(file.strip_prefix(VERSION.as_bytes())?).ok()?;
        let (id, size) = rest.strip_prefix("oid ")?.split_once("\nsize ")?;
        Some(Self { id: id.parse().ok()?, size: size.trim_end().parse().ok()? })
    }

    /// The file, from the cache or else from the server of the repository that `tree` is in.
    pub fn fetch(self, tree: &GitTree) -> Result<Content> {
        let remote = &tree.objects.remote;
        let cache = &remote.setting.cache;
        if let Some(file) = download::kept(cache, self.id) {
            return Ok(Content::Disk(file));
        }
        let pointer = format!("{VERSION}oid {}\nsize {}\n", self.id, self.size);
        let bytes = remote.large_file(pointer.as_bytes(), own_server(tree)?.as_ref())?;
        let file = Download::receive(cache, &mut &bytes[..])??;
        if file.digest != self.id || bytes.len() as u64 != self.size {
            return Err(Error::new("`git lfs` gave another file than its pointer names"));
        }
        Ok(Content::Disk(file.keep(cache)?))
    }
}

/// Whether a `.gitattributes` above `path` turns on Git LFS. Without one, a pointer is only text.
pub fn is_in_use(tree: &GitTree, path: &str) -> Result<bool> {
    let folders = path.match_indices('/').map(|(at, _)| &path[..=at]);
    for folder in [""].into_iter().chain(folders) {
        if tree.text(&format!("{folder}.gitattributes"))?.contains("filter=lfs") {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The server that a repository's `.lfsconfig` names, if it keeps its large files apart.
fn own_server(tree: &GitTree) -> Result<Option<GitUrl>> {
    // The tree may be one skill's alone, and may have outlived its commit.
    let Some(root) = present(GitTree::of_commit(&tree.objects, tree.commit))? else {
        return Ok(None);
    };
    let settings = root.settings(".lfsconfig")?;
    let Some((_, address)) = settings.iter().rfind(|(key, _)| key == "lfs.url") else {
        return Ok(None);
    };
    let remote = &tree.objects.remote;
    let server = remote.url.follow(address)?;
    remote.setting.policy.admit(&Location::Git(server.clone()))?;
    Ok(Some(server))
}
