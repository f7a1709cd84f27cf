//! Finding the project's own parts: whatever is in the folders that `own` names, and is no copy.
//!
//! They are in git, so they are in no lock. Each becomes a package with one part and no pin.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use crate::host::{SHARED_HOST, Target, targets_of};
use crate::lock::{Lock, Locked};
use crate::model::{Error, FolderGlob, Id, Kind, Pin, Result, SkillName, Subdir, markdown_stem};
use crate::package::{Audience, Own, Package, Packages};
use crate::plugin;
use crate::project::Project;
use crate::skill::{
    Content, DirTree, Document, File, Files, Outline, SIDECAR, SKILL_FILE, key_for,
};
use crate::sys::fs;

/// How many folders may lie between `rules` or the like and a part.
const DEEPEST: usize = 8;

const RULER: &str = ".ruler";
const RULESYNC: &str = ".rulesync";

pub struct Finder<'a> {
    pub project: &'a Project,
    pub lock: &'a Lock,
    /// The places where skillpm has put a copy, or is to put one of an entry.
    pub managed: &'a BTreeSet<PathBuf>,
    pub target: &'a Target,
    /// Whether some host needs a file added to a skill that only a person may start.
    pub needs_sidecar: bool,
}

/// One folder or file that has been found.
pub struct OwnPart {
    pub id: Id,
    /// Links followed.
    pub path: PathBuf,
}

impl OwnPart {
    pub(super) fn is_rule(&self) -> bool {
        self.id.kind == Kind::Rule
    }
}

impl Finder<'_> {
    /// The parts in these folders. Of two that have one kind and one name, the first stands.
    pub fn parts(&self, folders: &[PathBuf]) -> Result<Vec<OwnPart>> {
        let mut found = Vec::new();
        for folder in folders.iter().filter(|folder| fs::is_dir(folder)) {
            for name in visible_names(folder)? {
                if let Some(kind) = kind_in(&name) {
                    let mut parts = Vec::new();
                    self.walk(kind, &folder.join(&name), &mut Vec::new(), &mut parts)?;
                    // Plain Markdown in `.claude/prompts` is no command. Copilot's files say what they are.
                    let says_its_kind = |part: &OwnPart| {
                        part.path
                            .file_name()
                            .and_then(|file| Kind::of_file(file.to_str()?))
                            .is_some()
                    };
                    let is_copilots = matches!(name.as_str(), "prompts" | "instructions");
                    found.extend(
                        parts.into_iter().filter(|part| !is_copilots || says_its_kind(part)),
                    );
                }
            }
        }
        for folder in folders.iter().filter(|folder| folder.ends_with(RULER)) {
            let mut rules = Vec::new();
            self.walk(Kind::Rule, folder, &mut vec!["ruler".to_owned()], &mut rules)?;
            found.extend(rules.into_iter().filter(|rule| is_loose_rule(folder, &rule.path)));
        }
        // One that the manifest declares by its path is an entry like any other.
        let declared = self.lock.entries().map(|entry| entry.pin.local_folder(&self.project.root));
        let mut paths: BTreeSet<_> =
            declared.filter_map(Result::transpose).collect::<Result<_>>()?;
        found.retain(|part| paths.insert(part.path.clone()));
        let mut first_of = BTreeMap::<_, (Option<usize>, PathBuf)>::new();
        let mut parts = Vec::new();
        for part in found {
            let home = folders.iter().position(|folder| part.path.starts_with(folder));
            let key = (self.member_of(&part.path), part.id.clone());
            match first_of.get(&key) {
                Some((other_home, other)) if *other_home == home => {
                    let [other, path] = [other, &part.path].map(|path| self.project.show(path));
                    let message = format!(
                        "`{other}` and `{path}` are both the {} `{}`",
                        part.id.kind, part.id
                    );
                    return Err(Error::new(message).hint("rename one of them"));
                }
                Some(_) => {}
                None => {
                    first_of.insert(key, (home, part.path.clone()));
                    parts.push(part);
                }
            }
        }
        Ok(parts)
    }

    fn member_of(&self, path: &Path) -> Option<FolderGlob> {
        self.target
            .members_around(path.strip_prefix(&self.project.root).ok()?)
            .last()?
            .name
            .parse()
            .ok()
    }

    /// `way` holds the folders between the one for `kind` and `folder`.
    fn walk(
        &self,
        kind: Kind,
        folder: &Path,
        way: &mut Vec<String>,
        found: &mut Vec<OwnPart>,
    ) -> Result<()> {
        if way.len() > DEEPEST || !fs::is_dir(folder) {
            return Ok(());
        }
        let real_folder = fs::real_path(folder)?;
        for name in visible_names(folder)? {
            let path = folder.join(&name);
            if self.managed.contains(&real_folder.join(&name)) || name == "node_modules" {
                continue;
            }
            let stem = match kind {
                Kind::Skill => fs::is_file(&path.join(SKILL_FILE)).then(|| name.clone()),
                _ if Kind::of_file(&format!("{}/{name}", kind.table())).is_none()
                    || !fs::metadata(&path)
                        .is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0) =>
                {
                    None
                }
                Kind::Agent => agent_name(&path, &name),
                _ => markdown_stem(&name)
                    .map(|stem| [&way[..], &[stem.to_owned()]].concat().join("-")),
            };
            match stem {
                Some(stem) => {
                    // A link that came with a clone must not hand hosts a file from elsewhere.
                    let real = self.project.destination(&path)?;
                    let name = stem.parse().ok().or_else(|| key_for(&stem)).ok_or_else(|| {
                        Error::new(format!(
                            "`{}` has no letter or digit to name it by",
                            self.project.show(&path)
                        ))
                        .hint("rename it")
                    })?;
                    if !self.managed.contains(&real) {
                        found.push(OwnPart { id: Id { kind, name }, path: real });
                    }
                }
                None if fs::is_file(&path.join(plugin::MANIFEST)) => {}
                None => {
                    way.push(name);
                    self.walk(kind, &path, way, found)?;
                    way.pop();
                }
            }
        }
        Ok(())
    }

    /// Reads the parts into packages whose names neither the lock nor `others` has, and says why any
    /// cannot be read.
    pub fn read(
        &self,
        mut parts: Vec<OwnPart>,
        others: &Packages,
        faults: &mut Vec<Error>,
    ) -> Packages {
        let mut keys = BTreeSet::new();
        let mut keyed = Vec::new();
        parts.sort_by_key(|part| part.id.kind);
        for part in parts {
            let is_taken = |key: &SkillName| keys.contains(key) || others.contains_key(key);
            let Id { kind, name } = &part.id;
            let with_kind =
                SkillName::slug(&format!("{name:.50}-{kind}")).filter(|_| is_taken(name));
            let key = with_kind.unwrap_or(name.clone()).unless(is_taken);
            keys.insert(key.clone());
            keyed.push((key, part));
        }
        let read: Vec<_> =
            keyed.into_par_iter().map(|(key, part)| self.package(key, part)).collect();
        let sound =
            read.into_iter().filter_map(|package| package.map_err(|why| faults.push(why)).ok());
        sound.map(|package| (package.name().clone(), Arc::new(package))).collect()
    }

    fn package(&self, key: SkillName, OwnPart { id, path }: OwnPart) -> Result<Package> {
        let shown = self.project.show(&path);
        if let Some(entry) = self.lock.get(&id.name).filter(|entry| entry.id.kind == id.kind) {
            let Id { kind, name } = &id;
            return Err(Error::new(format!("the project's own `{shown}` and one from {} are both the {kind} `{name}`", entry.source()))
                .hint(format!("rename yours, or add the other with `--as NAME`, which gives its entry `skill = \"{name}\"`")));
        }
        let one_file = |name: &str, path: PathBuf| {
            Files::new(vec![File::new(name.parse()?, false, Content::Disk(path))?])
        };
        let mut is_linked = self.target.has_links && id.kind == Kind::Skill;
        let mut read = || {
            if id.kind.is_file() {
                return one_file(&format!("{key}.md"), path.clone());
            }
            let files = one_file(SKILL_FILE, path.join(SKILL_FILE))?;
            let lacks_sidecar = self.needs_sidecar
                && plugin::is_for_people(&files.document()?)
                && !fs::exists(&path.join(SIDECAR.0));
            is_linked &= !lacks_sidecar;
            let tree = DirTree::new(path.clone());
            if is_linked {
                Ok(files)
            } else {
                Outline::of(&tree, &Subdir::default())?.read(&tree, Ok)
            }
        };
        let files = read().map_err(|why| why.context(format!("`{shown}`")))?;
        let pin = Pin::Path {
            path: shown.parse()?,
            subdir: Subdir::default(),
            version: None,
            hash: None,
        };
        let entry = Locked::new(Id { kind: id.kind, name: key }, pin);
        let (member, hosts) = (self.member_of(&path), self.hosts_of(&shown, &files)?);
        Package::own(entry, Own { name: id.name, member, hosts, path, shown, is_linked }, files)
    }

    /// One of rulesync's sources may leave out some of the project's hosts.
    fn hosts_of(&self, shown: &str, files: &Files) -> Result<Audience> {
        let file = files.get(SKILL_FILE).or(files.iter().next());
        let Some(file) = file.filter(|_| shown.split('/').any(|folder| folder == RULESYNC)) else {
            return Ok(Audience::Everybody);
        };
        let hosts = self.target.layout.hosts.iter();
        let mut targets = targets_of(&Document::parse(&file.content.read()?)?);
        if let Some(targets) = targets.as_mut().filter(|targets| targets.contains(&SHARED_HOST)) {
            let readers =
                hosts.clone().filter(|host| (host.reads_agents_file)(&self.project.root, &[]));
            targets.extend(readers.map(|host| host.id));
        }
        let leaves_one_out = |targets: &Vec<_>| {
            hosts.clone().any(|host| host.id != SHARED_HOST && !targets.contains(&host.id))
        };
        let targets = targets.filter(leaves_one_out);
        Ok(targets.map_or(Audience::Everybody, |hosts| {
            Audience::Only(hosts.into_iter().map(str::to_owned).collect())
        }))
    }
}

fn kind_in(folder: &str) -> Option<Kind> {
    if folder == "skills" { Some(Kind::Skill) } else { Kind::of_folder(folder) }
}

/// Whether a Markdown file is a rule though it is in no folder of rules, as it is to ruler.
pub fn is_loose_rule(own: &Path, file: &Path) -> bool {
    let inner = fs::relative(file, own);
    own.ends_with(RULER) && inner.split('/').next().and_then(kind_in).is_none()
}

fn visible_names(folder: &Path) -> Result<BTreeSet<String>> {
    let names =
        fs::entries(folder)?.into_iter().filter_map(|entry| entry.file_name().into_string().ok());
    Ok(names.filter(|name| !name.starts_with('.')).collect())
}

/// Claude Code knows an agent by its `name`, and other hosts by its file. A plain file with no
/// frontmatter is a note that lies among the agents.
fn agent_name(path: &Path, file: &str) -> Option<String> {
    let stem = markdown_stem(file)?;
    let bytes = Content::Disk(path.to_owned()).read();
    let Ok(document) = bytes.and_then(|bytes| Document::parse(&bytes)) else {
        return Some(stem.to_owned());
    };
    if file != format!("{stem}.md") {
        return Some(stem.to_owned());
    }
    let is_agent = document.has_frontmatter || document.check_closed().is_err();
    is_agent.then(|| document.frontmatter.name.unwrap_or(stem.to_owned()))
}
