//! Finding skills in a source, by name or all at once.

mod choice;
mod singles;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use super::gather::real_path;
use super::marketplace::Marketplace;
use super::tree::{join, split};
use super::{Document, Frontmatter, Node, SKILL_FILE, Tree, key_for};
use crate::model::{Error, Notice, Result, SkillName, Subdir, list, markdown_stem, nearest};
use crate::sys::parallel;

/// How far a search goes, so that a source of endless folders is refused quickly.
const MAX_FOLDERS: usize = 200_000;
const MAX_ENTRIES: usize = 2_000_000;
const MAX_LEVELS: usize = 64;
const MAX_PATH: usize = 1024;
/// How many SKILL.md files, of what size in all, are read to list a source.
const MAX_SKILLS: usize = 50_000;
const MAX_TEXT: u64 = 512 << 20;

fn over_limit(limit: &str) -> Error {
    Error::new(format!("the source is over the limit of {limit}"))
        .hint("name the skill's folder with `subdir`")
}

/// What a walk through a source comes upon.
#[derive(Default)]
struct Walked {
    folders: Vec<Subdir>,
    /// Files that would be a SKILL.md but for their letter case.
    miscased: Vec<String>,
    /// Files that are named like a plugin's manifest.
    manifests: Vec<String>,
    /// The other Markdown files, any of which may be a rule, an agent or a command.
    markdown: Vec<String>,
    /// The submodules that were not entered.
    submodules: Vec<String>,
    /// Why those that should have been entered could not be.
    out_of_reach: Vec<Notice>,
    /// Where among the folders each folder's own name is.
    by_name: OnceLock<HashMap<String, Vec<usize>>>,
}

/// Each submodule costs a fetch, so they are entered only when the repository itself will not do.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Submodules {
    Noted,
    Entered,
}

/// A skill in a source.
#[derive(Clone, Debug)]
pub struct Found {
    pub subdir: Subdir,
    /// The key that `add` gives it.
    pub key: SkillName,
    pub frontmatter: Frontmatter,
}

/// The skills of one tree. Folders are walked, and SKILL.md files read, once and only if needed.
pub struct Search {
    pub tree: Arc<dyn Tree>,
    /// What a skill at the root is called.
    root_name: String,
    within: Subdir,
    walked: OnceLock<Result<Walked>>,
    walked_deeply: OnceLock<Result<Walked>>,
    found: OnceLock<Result<Vec<Found>>>,
    marketplace: OnceLock<Result<Marketplace>>,
}

impl Search {
    pub fn new(tree: Arc<dyn Tree>, root_name: &str, within: Subdir) -> Self {
        let root_name = root_name.to_owned();
        let (walked, walked_deeply, found, marketplace) = Default::default();
        Self { tree, root_name, within, walked, walked_deeply, found, marketplace }
    }

    /// Every folder that holds a SKILL.md.
    pub fn folders(&self) -> Result<&[Subdir]> {
        Ok(&self.walked_deeply()?.folders)
    }

    pub fn plugin_manifests(&self) -> Result<&[String]> {
        Ok(&self.walked()?.manifests)
    }

    /// The marketplace in the folder that is searched, or else the one at the source's root.
    pub fn marketplace(&self) -> Result<&Marketplace> {
        let read = || match Marketplace::read(&*self.tree, &self.within)? {
            own if own.listings.is_empty() && !self.within.is_root() => {
                Marketplace::read(&*self.tree, &Subdir::default())
            }
            own => Ok(own),
        };
        self.marketplace.get_or_init(read).as_ref().map_err(Error::clone)
    }

    /// For an error: the first few files that only look like a SKILL.md, and submodules out of reach.
    pub fn near_misses(&self) -> Vec<String> {
        let Ok(walked) = self.walked_deeply() else { return Vec::new() };
        let miscased = walked.miscased.iter().take(5);
        let miscased = miscased.map(|path| format!("`{path}` would have to be called SKILL.md"));
        miscased.chain(walked.out_of_reach.iter().take(5).map(|it| it.message.clone())).collect()
    }

    fn walked(&self) -> Result<&Walked> {
        self.walked.get_or_init(|| self.walk(Submodules::Noted)).as_ref().map_err(Error::clone)
    }

    fn walked_deeply(&self) -> Result<&Walked> {
        let own = self.walked()?;
        if own.submodules.is_empty() {
            return Ok(own);
        }
        let walk = || {
            // This fetches them all at once. A failure comes up again in the walk.
            parallel::map(&own.submodules, |path| drop(self.tree.node(path)));
            self.walk(Submodules::Entered)
        };
        self.walked_deeply.get_or_init(walk).as_ref().map_err(Error::clone)
    }

    fn walk(&self, submodules: Submodules) -> Result<Walked> {
        let mut walked = Walked::default();
        if self.within.is_root()
            && let Some(known) = self.tree.skill_folders()
        {
            walked.folders = known.iter().map(|folder| folder.parse()).collect::<Result<_>>()?;
            return Ok(walked);
        }
        let start = real_path(&*self.tree, self.within.as_path())?;
        let mut pending = Vec::from_iter(start.map(|(path, _)| (path, 0)));
        let (mut folders, mut entries) = (0, 0);
        while let Some((folder, level)) = pending.pop() {
            for (name, mut node) in self.tree.list(&folder)? {
                // Git sets no bound on a name, so a long one counts for more.
                entries += 1 + name.len() / 256;
                let is_plain = || !name.contains(['/', '\\']) && !matches!(&*name, "" | "." | "..");
                let is_in_reach = level < MAX_LEVELS && folder.len() + name.len() < MAX_PATH;
                if node == Node::Submodule && is_in_reach && is_plain() {
                    let path = join(&folder, &name);
                    folders += 1;
                    match submodules {
                        Submodules::Noted => walked.submodules.push(path),
                        Submodules::Entered => match self.tree.node(&path) {
                            Ok(entered) => node = entered.unwrap_or(node),
                            Err(error) => walked.out_of_reach.push(error.into_notice()),
                        },
                    }
                }
                match node {
                    Node::Folder if is_in_reach && is_plain() => {
                        pending.push((join(&folder, &name), level + 1));
                        folders += 1;
                    }
                    Node::Folder | Node::Submodule | Node::Other => {}
                    _ if name == SKILL_FILE => walked.folders.extend(folder.parse().ok()),
                    _ if name == "plugin.json" || name == "gemini-extension.json" => {
                        walked.manifests.push(join(&folder, &name))
                    }
                    _ if name.eq_ignore_ascii_case(SKILL_FILE) => {
                        walked.miscased.push(join(&folder, &name));
                    }
                    _ if markdown_stem(&name).is_some() => {
                        walked.markdown.push(join(&folder, &name))
                    }
                    _ => {}
                }
            }
            if folders > MAX_FOLDERS || entries > MAX_ENTRIES {
                return Err(over_limit("200,000 folders or 2,000,000 files"));
            }
        }
        walked.folders.sort();
        Ok(walked)
    }

    /// The real folder behind `subdir`, if it holds a skill.
    pub fn skill_at(&self, subdir: &Subdir) -> Result<Option<Subdir>> {
        let Some((folder, _)) = real_path(&*self.tree, subdir.as_path())? else { return Ok(None) };
        let node = self.tree.node(&join(&folder, SKILL_FILE))?;
        matches!(node, Some(Node::File { .. } | Node::Link)).then(|| folder.parse()).transpose()
    }

    pub fn document(&self, subdir: &Subdir) -> Result<Document> {
        match real_path(&*self.tree, &subdir.join(SKILL_FILE))? {
            Some((path, Node::File { .. })) => Document::parse(&self.tree.content(&path)?.read()?),
            _ => Err(Error::new(format!("`{}` is not a file", subdir.join(SKILL_FILE)))),
        }
    }

    pub fn folder_name<'a>(&'a self, subdir: &'a Subdir) -> &'a str {
        subdir.name().unwrap_or(&self.root_name)
    }

    /// Reads one skill. A SKILL.md that is past a limit reads as empty here, and fails on install.
    pub fn describe(&self, subdir: &Subdir) -> Result<Found> {
        self.tree.prefetch(&[subdir.join(SKILL_FILE)])?;
        let frontmatter = self.document(subdir).unwrap_or_default().frontmatter;
        let names = || frontmatter.name.as_deref().into_iter().chain([self.folder_name(subdir)]);
        let key = names().find_map(|name| name.parse().ok());
        let key = key.or_else(|| names().find_map(key_for));
        let key = key.unwrap_or("skill".parse()?);
        Ok(Found { subdir: subdir.clone(), key, frontmatter })
    }

    /// Whether the skill that was locked as `key` is still in `folder`.
    pub fn still_has(&self, key: &SkillName, folder: &Subdir) -> bool {
        let (Ok(Some(_)), Ok(found)) = (self.skill_at(folder), self.describe(folder)) else {
            return false;
        };
        // Keys were once made by dropping whatever was not ASCII.
        let name = found.frontmatter.name.as_deref().unwrap_or(self.folder_name(folder));
        found.key == *key || !name.is_ascii()
    }

    pub fn found(&self) -> Result<&[Found]> {
        self.found.get_or_init(|| self.describe_all()).as_deref().map_err(Error::clone)
    }

    fn describe_all(&self) -> Result<Vec<Found>> {
        let folders = self.folders()?;
        if folders.len() > MAX_SKILLS {
            return Err(over_limit("50,000 skills"));
        }
        let files = folders.iter().map(|folder| folder.join(SKILL_FILE)).collect_vec();
        self.tree.prefetch(&files)?;
        let mut text = 0;
        for file in &files {
            // One that cannot be measured cannot be read either, and is dealt with below.
            if let Ok(Some((path, _))) = real_path(&*self.tree, file) {
                text += self.tree.size(&path).ok().flatten().unwrap_or(0).min(MAX_TEXT + 1);
            }
            if text > MAX_TEXT {
                return Err(over_limit("512 MiB of SKILL.md files"));
            }
        }
        folders.iter().map(|folder| self.describe(folder)).collect()
    }

    /// The folders called `name`, which for `group/name` must lie in `group`. This reads no file.
    pub fn named(&self, name: &str) -> Result<Vec<&Subdir>> {
        let own = self.named_among(self.walked()?, name);
        Ok(if own.is_empty() { self.named_among(self.walked_deeply()?, name) } else { own })
    }

    fn named_among<'a>(&self, walked: &'a Walked, name: &str) -> Vec<&'a Subdir> {
        let folders = &walked.folders;
        let by_name = walked.by_name.get_or_init(|| {
            let names = folders.iter().map(|folder| split(self.folder_name(folder)).1.to_owned());
            names.zip(0..).into_group_map()
        });
        let suffix = format!("/{name}");
        let is_named = |folder: &&Subdir| {
            self.folder_name(folder) == name
                || folder.as_path() == name
                || folder.as_path().ends_with(&suffix)
        };
        let alike = by_name.get(split(name).1).into_iter().flatten();
        alike.map(|index| &folders[*index]).filter(is_named).collect()
    }

    /// The one skill that `name` means: by its folder, else by its frontmatter.
    pub fn locate(&self, name: &str) -> Result<Subdir> {
        let mut matches = self.named(name)?;
        if matches.is_empty() {
            let is_named = |found: &&Found| found.frontmatter.name.as_deref() == Some(name);
            matches = self.found()?.iter().filter(is_named).map(|found| &found.subdir).collect();
        }
        if matches.is_empty() {
            return Err(self.no_such_skill(name)?);
        }
        self.choose(name, matches)
    }

    fn no_such_skill(&self, name: &str) -> Result<Error> {
        let keys = BTreeSet::from_iter(self.found()?.iter().map(|found| found.key.as_str()));
        let hint = match nearest(name, keys.iter().copied()) {
            Some(key) if key != name => format!("did you mean `{key}`?"),
            _ if keys.is_empty() => "it holds no folder with a SKILL.md".to_owned(),
            _ => format!("its skills are {}", list(keys)),
        };
        Ok(Error::missing(format!("there is no skill `{name}`"))
            .details(self.near_misses())
            .hint(hint))
    }
}
