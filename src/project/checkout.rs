//! What the user's own git checkout tracks and ignores.
//!
//! `git2` answers without starting a process. It cannot read every checkout, such as one with
//! reftables, SHA-256 or a sparse index, and there the user's git is asked.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use git2::{Index, Repository};

use super::checkout_inputs::{note_repository, note_rules};
use crate::model::{Error, Result};
use crate::sys::{fs, process};

pub struct Checkout {
    root: PathBuf,
    reader: Reader,
    /// The paths that it tracks, in order whatever their case, since some file systems ignore that.
    tracked: OnceCell<Vec<Vec<u8>>>,
}

enum Reader {
    Library(Repository, Index),
    /// With the paths that it tracks.
    Git(Vec<Vec<u8>>),
}

impl Checkout {
    /// A clone can ship a folder that passes for a repository, but never one called `.git`.
    pub fn around(dir: &Path) -> Option<Self> {
        let root = Self::root_above(dir)?.to_owned();
        let reader = if let Ok(repository) = Repository::open(root.join(".git"))
            && let Ok(index) = repository.index()
        {
            note_repository(&root, &repository);
            Reader::Library(repository, index)
        } else {
            Reader::Git(records(&git(&root, &["ls-files", "-z"], b"")?).collect())
        };
        Some(Self { root, reader, tracked: OnceCell::new() })
    }

    /// The same, for a command that must not take a checkout which it cannot read for none.
    pub fn readable_around(dir: &Path) -> Result<Option<Self>> {
        match (Self::around(dir), Self::root_above(dir)) {
            (None, Some(root)) => Err(Error::new(format!(
                "git cannot read the repository `{}`, so there is no telling which files are shared",
                root.display()
            ))
            .hint("run `git status` there to see why; one that another user owns needs `safe.directory`")),
            (checkout, _) => Ok(checkout),
        }
    }

    /// Where the checkout that holds `dir` starts, whether or not it can be read.
    pub fn root_above(dir: &Path) -> Option<&Path> {
        dir.ancestors().find(|dir| fs::exists(&dir.join(".git")))
    }

    /// The same, for a command that has to ask git about the checkout.
    pub fn root_for_git(dir: &Path) -> Result<&Path> {
        if process::find("git").is_none() {
            return Err(Error::new("`git` was not found, and this command needs it")
                .hint("install git 2.31 or later"));
        }
        let outside = || Error::new(format!("`{}` is not in a git repository", dir.display()));
        Self::root_above(dir).ok_or_else(outside)
    }

    /// Whether `dir` is part of the checkout, and was not merely unpacked somewhere inside it.
    pub fn covers(&self, dir: &Path) -> bool {
        dir == self.root || self.tracks(dir)
    }

    /// Whether `path` is tracked, holds something tracked, or lies in a submodule.
    pub fn tracks(&self, path: &Path) -> bool {
        let mut above =
            path.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.root));
        path.starts_with(&self.root)
            && (self.lists(path) || above.any(|folder| self.is_entry(folder)))
    }

    /// Whether `path` itself is tracked, or holds something tracked.
    pub fn lists(&self, path: &Path) -> bool {
        let start = fs::relative(path, &self.root) + "/";
        self.is_entry(path) || self.starting_with(&start).next().is_some()
    }

    fn is_entry(&self, path: &Path) -> bool {
        let name = fs::relative(path, &self.root);
        self.starting_with(&name).next().is_some_and(|entry| entry.len() == name.len())
    }

    /// Whether the last commit is known to have these bytes at `path`. This reads no index.
    pub fn has_committed(path: &Path, bytes: &[u8]) -> bool {
        let is_same = |root: &Path| {
            let repository = Repository::open(root.join(".git")).ok()?;
            let name = format!("HEAD:{}", fs::relative(path, root));
            Some(repository.revparse_single(&name).ok()?.as_blob()?.content() == bytes)
        };
        Self::root_above(path).and_then(is_same) == Some(true)
    }

    /// The tracked files in `folder`, by their paths from there.
    pub fn tracked_in(&self, folder: &Path) -> Vec<String> {
        let start = fs::relative(folder, &self.root) + "/";
        self.starting_with(&start)
            .map(|path| String::from_utf8_lossy(&path[start.len()..]).into_owned())
            .collect()
    }

    fn starting_with<'a>(&'a self, start: &'a str) -> impl Iterator<Item = &'a Vec<u8>> {
        let compare = |a: &[u8], b: &[u8]| {
            a.iter().map(u8::to_ascii_lowercase).cmp(b.iter().map(u8::to_ascii_lowercase))
        };
        let tracked = self.tracked.get_or_init(|| {
            let mut paths = match &self.reader {
                Reader::Library(_, index) => index.iter().map(|entry| entry.path).collect(),
                Reader::Git(tracked) => tracked.clone(),
            };
            paths.sort_by(|a, b| compare(a, b));
            paths
        });
        let start = start.as_bytes();
        let first = tracked.partition_point(|path| compare(path, start).is_lt());
        tracked[first..].iter().take_while(move |path| {
            path.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start))
        })
    }

    /// Takes `paths`, and all in them, out of git's index. The files stay.
    pub fn untrack(&self, paths: &[&Path]) -> Result<()> {
        let tracked = paths.iter().filter(|path| self.tracks(path));
        let names = String::from_iter(tracked.map(|path| fs::relative(path, &self.root) + "\0"));
        let command = "--literal-pathspecs rm -qrf --cached --ignore-unmatch --pathspec-from-file=- --pathspec-file-nul";
        if names.is_empty()
            || git(&self.root, &Vec::from_iter(command.split(' ')), names.as_bytes()).is_some()
        {
            return Ok(());
        }
        Err(Error::new("git could not take the old copies out of its index")
            .hint("run `git rm -r --cached` on what `git ls-files -ci --exclude-standard` lists"))
    }

    /// The addresses of its remotes, as they are written.
    pub fn remotes(&self) -> Vec<String> {
        let found = git(&self.root, &["config", "--get-regexp", r"^remote\..*\.url$"], b"");
        let found = String::from_utf8(found.unwrap_or_default()).unwrap_or_default();
        found.lines().filter_map(|line| Some(line.split_once(' ')?.1.to_owned())).collect()
    }

    /// What a file that is in conflict held before either side changed it.
    pub fn merge_base(&self, path: &Path) -> Option<Vec<u8>> {
        let path = fs::relative(path, &self.root);
        let Reader::Library(repository, index) = &self.reader else {
            return git(&self.root, &["cat-file", "blob", &format!(":1:{path}")], b"");
        };
        let base = index.get_path(path.as_ref(), 1)?;
        Some(repository.find_blob(base.id).ok()?.content().to_vec())
    }

    /// Whether `path` is in the checkout, and a rule keeps it out of commits.
    pub fn ignores(&self, path: &Path) -> bool {
        !self.ignored_among(vec![path.to_owned()]).is_empty()
    }

    /// Those of `paths` that it [ignores](Self::ignores).
    pub fn ignored_among(&self, mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
        let name = |path: &PathBuf| fs::relative(path, &self.root);
        paths.retain(|path| path.starts_with(&self.root));
        match &self.reader {
            Reader::Library(repository, index) => paths.retain(|path| {
                note_rules(&self.root, path);
                let is_in_index = || index.get_path(name(path).as_ref(), 0).is_some();
                repository.is_path_ignored(name(path)).unwrap_or(false) && !is_in_index()
            }),
            Reader::Git(_) => {
                // With `./` in front, a name that starts with a colon is still only a name.
                let asked = |path: &PathBuf| format!("./{}", name(path));
                let input = String::from_iter(paths.iter().map(|path| asked(path) + "\0"));
                let answer = git(&self.root, &["check-ignore", "-z", "--stdin"], input.as_bytes());
                let ignored = BTreeSet::from_iter(records(&answer.unwrap_or_default()));
                paths.retain(|path| ignored.contains(asked(path).as_bytes()));
            }
        }
        paths.retain(|path| !self.tracks(path));
        paths
    }

    /// Whether `git add .` and a commit would take `path` along.
    pub fn would_commit(&self, path: &Path) -> bool {
        path.starts_with(&self.root) && !self.ignores(path)
    }

    /// The folder that all the worktrees of the checkout around `dir` share, usually `.git`.
    pub fn shared_folder(dir: &Path) -> Option<PathBuf> {
        git_folder(Self::root_above(dir)?)
    }

    /// Where git looks for the hooks of the checkout at `root`, which `core.hooksPath` may move.
    pub fn hooks_folder(root: &Path) -> Option<PathBuf> {
        let answer = git(root, &["rev-parse", "--git-path", "hooks"], b"")?;
        Some(root.join(str::from_utf8(&answer).ok()?.trim_end_matches('\n')))
    }

    /// Whether links work in `dir`. Git has tried that out for its checkout, and notes it if they do not.
    pub fn has_links(dir: &Path) -> bool {
        cfg!(unix) && Self::switch(dir, "config", "core.symlinks") != Some(false)
    }

    pub fn is_sparse(dir: &Path) -> bool {
        ["config", "config.worktree"]
            .iter()
            .any(|file| Self::switch(dir, file, "core.sparseCheckout") == Some(true))
    }

    fn switch(dir: &Path, file: &str, key: &str) -> Option<bool> {
        let file = Self::shared_folder(dir)?.join(file);
        fs::metadata(&file).ok()?;
        git2::Config::open(&file).ok()?.get_bool(key).ok()
    }

    /// Whether the repository's own settings, and not the user's, have a `core.hooksPath`.
    pub fn sets_hooks_path(root: &Path) -> bool {
        git(root, &["config", "--local", "core.hooksPath"], b"").is_some()
    }
}

/// The folder in which git keeps what all the worktrees of the checkout at `root` share.
fn git_folder(root: &Path) -> Option<PathBuf> {
    if fs::is_dir(&root.join(".git")) {
        return Some(root.join(".git"));
    }
    if let Ok(repository) = Repository::open(root.join(".git")) {
        note_repository(root, &repository);
        return Some(repository.commondir().to_owned());
    }
    let answer = git(root, &["rev-parse", "--git-common-dir"], b"")?;
    Some(root.join(str::from_utf8(&answer).ok()?.trim_end()))
}

/// What the user's git prints in the checkout at `root`, if it succeeds.
pub(super) fn git(root: &Path, arguments: &[&str], input: &[u8]) -> Option<Vec<u8>> {
    let mut git = process::command("git");
    // A git hook sets these, perhaps for another checkout.
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"] {
        git.env_remove(name);
    }
    // A folder that was unpacked has a stranger's settings, which may name a monitor to run or a
    // remote to fetch from. If its `.git` is none, git must not go on to a checkout above it.
    git.current_dir(root).args(["-c", "core.fsmonitor=false"]).args(arguments);
    git.env("GIT_ALLOW_PROTOCOL", "").env("GIT_CEILING_DIRECTORIES", root.parent().unwrap_or(root));
    let output = process::capture(&mut git, input, Duration::from_secs(60)).ok()?;
    output.status.success().then_some(output.stdout)
}

fn records(output: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty()).map(<[u8]>::to_vec)
}
