//! A folder to write files in and read them from.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

#[derive(Clone)]
pub struct Dir {
    pub path: PathBuf,
    pub home: PathBuf,
}

impl Dir {
    pub fn new(path: PathBuf, home: PathBuf) -> Self {
        fs::create_dir_all(&path).unwrap();
        Self { path, home }
    }

    /// A folder inside, which is made if need be.
    pub fn dir(&self, path: &str) -> Self {
        Self::new(self.join(path), self.home.clone())
    }

    pub fn join(&self, path: &str) -> PathBuf {
        self.path.join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.join(path).parent().unwrap()).unwrap();
        fs::write(self.join(path), content).unwrap();
        self
    }

    /// Writes `FOLDER/SKILL.md`, named after its folder.
    pub fn skill(&self, folder: &str, frontmatter: &str, body: &str) -> &Self {
        let name = folder.rsplit('/').next().unwrap();
        self.write(&format!("{folder}/SKILL.md"), super::skill(name, frontmatter, body))
    }

    pub fn append(&self, path: &str, text: &str) -> &Self {
        self.write(path, self.read(path) + text)
    }

    /// Replaces text that must be there.
    #[track_caller]
    pub fn replace(&self, path: &str, old: &str, new: &str) -> &Self {
        let text = self.read(path);
        assert!(text.contains(old), "{path} does not hold {old:?}:\n{text}");
        self.write(path, text.replace(old, new))
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    #[track_caller]
    pub fn json(&self, path: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    pub fn has(&self, path: &str) -> bool {
        self.join(path).symlink_metadata().is_ok()
    }

    pub fn remove(&self, path: &str) -> &Self {
        fs::remove_file(self.join(path)).or_else(|_| fs::remove_dir_all(self.join(path))).unwrap();
        self
    }

    #[cfg(unix)]
    pub fn link(&self, path: &str, target: impl AsRef<Path>) -> &Self {
        fs::create_dir_all(self.join(path).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, self.join(path)).unwrap();
        self
    }

    #[cfg(unix)]
    pub fn mode(&self, path: &str) -> u32 {
        std::os::unix::fs::MetadataExt::mode(&self.join(path).metadata().unwrap()) & 0o777
    }

    #[cfg(unix)]
    pub fn set_mode(&self, path: &str, mode: u32) -> &Self {
        fs::set_permissions(self.join(path), std::os::unix::fs::PermissionsExt::from_mode(mode))
            .unwrap();
        self
    }

    /// Every file below `path` with its bytes, `.git` aside.
    pub fn files(&self, path: &str) -> BTreeMap<String, Vec<u8>> {
        let root = self.join(path);
        let files = walk(&root).into_iter().filter(|file| file.is_file());
        let name =
            |file: &Path| file.strip_prefix(&root).unwrap().to_string_lossy().replace('\\', "/");
        files.map(|file| (name(&file), fs::read(&file).unwrap())).collect()
    }

    /// The files below `path` that hold `text`.
    pub fn files_holding(&self, path: &str, text: &str) -> Vec<String> {
        let holds = |bytes: &[u8]| memchr::memmem::find(bytes, text.as_bytes()).is_some();
        self.files(path)
            .into_iter()
            .filter(|(_, bytes)| holds(bytes))
            .map(|(name, _)| name)
            .collect()
    }

    /// When each file and folder was last changed, to show that nothing was written.
    pub fn times(&self) -> BTreeMap<PathBuf, SystemTime> {
        let time =
            |path: PathBuf| (path.clone(), path.symlink_metadata().unwrap().modified().unwrap());
        walk(&self.path).into_iter().map(time).collect()
    }

    /// A digest of the names, permissions and contents of all that is here, empty folders too.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for path in BTreeSet::from_iter(walk(&self.path)) {
            let permissions = format!("{:?}", path.symlink_metadata().unwrap().permissions());
            (&path, permissions, fs::read(&path).ok()).hash(&mut hasher);
        }
        hasher.finish()
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        self.try_git(args).unwrap_or_else(|said| panic!("git {args:?}: {said}"))
    }

    pub fn try_git(&self, args: &[&str]) -> Result<String, String> {
        let mut git = super::isolated(&*super::GIT, &self.home);
        git.current_dir(&self.path).args(["-c", "maintenance.auto=false"]);
        let output = git.args(args).output().unwrap();
        let [out, err] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned());
        if output.status.success() { Ok(out) } else { Err(out + &err) }
    }

    /// Commits everything, making the repository if need be, and gives the commit's id.
    pub fn commit(&self) -> String {
        if !self.has(".git") {
            self.git(&["init", "-q", "--template="]);
        }
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "Change"]);
        self.git(&["rev-parse", "HEAD"])
    }
}

fn walk(path: &Path) -> Vec<PathBuf> {
    let mut all = Vec::from_iter(path.symlink_metadata().is_ok().then(|| path.to_owned()));
    if path.is_dir() && !path.is_symlink() {
        let entries = fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
        all.extend(entries.filter(|entry| !entry.ends_with(".git")).flat_map(|entry| walk(&entry)));
    }
    all
}
