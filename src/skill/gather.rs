//! Which of a source's files make up one skill, with its links replaced by their targets.

use std::collections::BTreeSet;
use std::io::Read;

use super::declared::is_script_by_name;
use super::files::{check_limits, too_deep};
use super::names::refuse_normal_form_clash;
use super::tree::{is_within, join, split};
use super::{File, Files, MAX_DEPTH, MAX_FILES, Node, Tree};
use crate::model::{Digest, Error, RelPath, Result, Subdir, markdown_stem};

/// Each part of a link's target is a step, and each further link a few, so loops end.
const STEPS_PER_LINK: u32 = 256;
const MAX_STEPS: u32 = 10 * MAX_FILES as u32;
/// No file system holds a longer one.
const MAX_TARGET: u64 = 4096;

/// A skill's files before any is read.
#[derive(Default)]
pub struct Outline {
    /// Each file's path in the skill, its path in the source, and whether it is executable.
    files: Vec<(RelPath, String, bool)>,
    /// What was left out, and why.
    pub skipped: Vec<String>,
    /// Whether a link reaches out of the skill's folder, so that the folder alone is not enough.
    pub reaches_out: bool,
    /// The submodules that were not entered, each with its path in the skill and in the source.
    pub unentered: Vec<(RelPath, String)>,
    /// The submodules to enter, by their paths in the source. `None` is all.
    entering: Option<BTreeSet<String>>,
    visited: usize,
    steps: u32,
}

/// Where a link leads.
struct Target {
    path: String,
    node: Node,
    /// The shallowest that the way there climbed.
    least_depth: usize,
}

/// The hash of the skill in `folder`.
pub fn hash_of(tree: &dyn Tree, folder: &Subdir) -> Result<Digest> {
    Ok(Outline::of(tree, folder)?.read(tree, Ok)?.hash())
}

/// How many of a skill's files are scripts, going by their names and modes.
pub fn count_scripts(tree: &dyn Tree, folder: &Subdir) -> usize {
    let files = Outline::of(tree, folder).unwrap_or_default().files;
    files.iter().filter(|(path, _, executable)| *executable || is_script_by_name(path)).count()
}

impl Outline {
    /// For a rule, an agent or a command, `folder` is its one file.
    pub fn of(tree: &dyn Tree, folder: &Subdir) -> Result<Self> {
        Self::entering(None, tree, folder)
    }

    /// The same, with only these submodules.
    pub fn entering(
        entering: Option<BTreeSet<String>>,
        tree: &dyn Tree,
        folder: &Subdir,
    ) -> Result<Self> {
        let mut outline = Self { entering, ..Self::default() };
        if let Some(name) = folder.name().filter(|name| markdown_stem(name).is_some())
            && let Some((source, Node::File { .. })) = real_path(tree, folder.as_path())?
        {
            outline.files.push((name.parse()?, source, false));
            return Ok(outline);
        }
        outline.walk(tree, "", &mut vec![folder.as_path().to_owned()])?;
        Ok(outline)
    }

    /// Takes in the first of `sources` that the tree has, as `path`.
    pub fn borrow(&mut self, tree: &dyn Tree, path: &str, sources: &[&str]) -> Result<()> {
        for source in sources {
            match real_path(tree, source)? {
                _ if self.files.iter().any(|(known, ..)| is_within(known.as_str(), path)) => {}
                Some((source, Node::File { executable })) => {
                    self.files.push((path.parse()?, source, executable))
                }
                Some((source, Node::Folder)) => self.walk(tree, path, &mut vec![source])?,
                _ => continue,
            }
            self.reaches_out = true;
        }
        Ok(())
    }

    /// `stack` holds the real folders being walked, the skill's own first.
    fn walk(&mut self, tree: &dyn Tree, prefix: &str, stack: &mut Vec<String>) -> Result<()> {
        if stack.len() > MAX_DEPTH {
            return Err(too_deep());
        }
        let folder = stack[stack.len() - 1].clone();
        for (name, mut node) in tree.list(&folder)? {
            // Folders count too, or a few trees that hold each other many times would never end.
            self.visited += 1;
            check_limits(self.files.len().max(self.visited.saturating_sub(4 * MAX_FILES)), 0)?;
            let (path, mut source) = (join(prefix, &name), join(&folder, &name));
            if name.contains('/') {
                return Err(Error::new(format!("the name `{name}` holds a `/`")));
            }
            let checked: RelPath = path.parse()?;
            if node == Node::Submodule {
                if self.entering.as_ref().is_some_and(|entering| !entering.contains(&source)) {
                    self.unentered.push((checked, source));
                    continue;
                }
                node = tree.node(&source)?.unwrap_or(node);
            }
            if node == Node::Link {
                let mut steps = 0;
                let target = follow(tree, &source, &mut steps)?;
                self.steps += steps.min(STEPS_PER_LINK);
                if self.steps > MAX_STEPS {
                    return Err(Error::new("its links are over the limit of 100,000 steps"));
                }
                let loops = |to: &Target| stack.iter().any(|open| is_within(open, &to.path));
                let Some(target) = target.filter(|target| !loops(target)) else {
                    let why = "is a link that dangles, loops or leaves the source";
                    self.skipped.push(format!("`{path}` {why}"));
                    continue;
                };
                self.reaches_out |= target.least_depth < depth(&stack[0]);
                (source, node) = (target.path, target.node);
            }
            match node {
                Node::File { executable } => self.files.push((checked, source, executable)),
                Node::Folder => {
                    stack.push(source);
                    self.walk(tree, &path, stack)?;
                    stack.pop();
                }
                Node::Submodule => {
                    self.skipped
                        .push(format!("`{path}` is a submodule that git would leave empty"));
                }
                _ => self.skipped.push(format!("`{path}` is a special file")),
            }
        }
        check_limits(self.files.len(), 0)
    }

    /// The files' paths in the source.
    pub fn sources(&self) -> Vec<String> {
        self.files.iter().map(|(_, source, _)| source.clone()).collect()
    }

    /// Refuses names that would not arrive as their author meant them on every machine.
    ///
    /// This is asked when a skill is pinned and not when it is restored, so that a stricter rule
    /// never breaks a lock.
    pub fn check_names(&self, tree: &dyn Tree) -> Result<()> {
        if let Some((_, source, _)) =
            self.files.iter().find(|(_, source, _)| tree.is_garbled(source))
        {
            return Err(Error::new(format!("the name `{source}` is not UTF-8")).hint(
                "rename the file, or make the archive again with a tool that writes UTF-8 names",
            ));
        }
        refuse_normal_form_clash(self.files.iter().map(|(path, ..)| path.as_str()))
    }

    /// Refuses files that are too large together, as far as the tree can tell without reading them.
    pub fn check_size(&self, tree: &dyn Tree) -> Result<()> {
        let mut bytes = 0u64;
        for (_, source, _) in &self.files {
            bytes = bytes.saturating_add(tree.size(source)?.unwrap_or(0));
            check_limits(0, bytes)?;
        }
        Ok(())
    }

    /// Reads the files one at a time. `keep` may move each one's content somewhere lasting.
    pub fn read(
        &self,
        tree: &dyn Tree,
        mut keep: impl FnMut(File) -> Result<File>,
    ) -> Result<Files> {
        tree.prefetch(&self.sources())?;
        // A few kilobytes of git can stand for terabytes, so sizes are added up before any read.
        self.check_size(tree)?;
        let (mut files, mut bytes) = (Vec::new(), 0);
        for (path, source, executable) in &self.files {
            let file = File::new(path.clone(), *executable, tree.content(source)?)?;
            bytes += file.size;
            check_limits(0, bytes)?;
            files.push(keep(file)?);
        }
        Files::new(files)
    }
}

fn depth(path: &str) -> usize {
    path.split('/').filter(|part| !part.is_empty()).count()
}

/// The real place that `path` names, through any links. `None` if there is none in the source.
pub(super) fn real_path(tree: &dyn Tree, path: &str) -> Result<Option<(String, Node)>> {
    Ok(descend(tree, "", path, &mut 0)?.map(|target| (target.path, target.node)))
}

fn follow(tree: &dyn Tree, link: &str, steps: &mut u32) -> Result<Option<Target>> {
    *steps += 5;
    if *steps > STEPS_PER_LINK || tree.size(link)?.is_some_and(|size| size > MAX_TARGET) {
        return Ok(None);
    }
    let mut target = String::new();
    let is_text = tree.content(link)?.open()?.take(MAX_TARGET).read_to_string(&mut target).is_ok();
    if !is_text || target.is_empty() || target.starts_with('/') {
        return Ok(None);
    }
    descend(tree, split(link).0, &target, steps)
}

fn descend(tree: &dyn Tree, from: &str, way: &str, steps: &mut u32) -> Result<Option<Target>> {
    let mut at = Target { path: from.to_owned(), node: Node::Folder, least_depth: depth(from) };
    for part in way.split('/').filter(|part| !matches!(*part, "" | ".")) {
        *steps += 1;
        let leaves_source = part == ".." && at.path.is_empty();
        if *steps > STEPS_PER_LINK || at.node != Node::Folder || leaves_source {
            return Ok(None);
        }
        if part == ".." {
            at.path.truncate(at.path.rfind('/').unwrap_or(0));
            at.least_depth = at.least_depth.min(depth(&at.path));
            continue;
        }
        at.path = join(&at.path, part);
        let Some(node) = tree.node(&at.path)? else { return Ok(None) };
        at.node = node;
        if node == Node::Link {
            let Some(target) = follow(tree, &at.path, steps)? else { return Ok(None) };
            at = Target { least_depth: at.least_depth.min(target.least_depth), ..target };
        }
    }
    Ok(Some(at))
}
