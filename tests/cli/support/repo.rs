//! A real git repository that the world's server serves.

use std::ops::Deref;

use super::Dir;

pub struct Repo {
    dir: Dir,
    pub url: String,
}

impl Deref for Repo {
    type Target = Dir;

    fn deref(&self) -> &Dir {
        &self.dir
    }
}

impl Repo {
    pub(super) fn new(dir: Dir, url: String) -> Self {
        dir.git(&["init", "-q", "--template="]);
        dir.append(".git/config", "[uploadpack]\nallowFilter = true\n");
        Self { dir, url }
    }
}

/// These are on `Dir` so that they can end a chain of writes.
impl Dir {
    /// Commits everything and gives it an annotated tag, moving one that exists.
    pub fn release(&self, tag: &str) -> String {
        let commit = self.commit();
        self.git(&["tag", "-f", "-a", "-m", tag, tag]);
        commit
    }

    /// Writes a file that git records as executable, on any platform.
    pub fn script(&self, path: &str, content: &str) -> &Self {
        self.write(path, content);
        #[cfg(unix)]
        self.set_mode(path, 0o755);
        self.git(&["add", "--chmod=+x", path]);
        self
    }

    /// Drops whatever no branch or tag reaches, as a forge does in time after a force-push.
    pub fn forget_unreachable(&self) {
        self.git(&["reflog", "expire", "--expire=now", "--all"]);
        self.git(&["gc", "-q", "--prune=now"]);
    }
}
