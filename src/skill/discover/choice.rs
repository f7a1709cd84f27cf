//! Which skill a name means when a source has several, and which skills are all of a source.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use super::{Found, Search};
use crate::model::{Error, Notice, Result, SkillName, Subdir};
use crate::skill::gather::real_path;
use crate::skill::tree::split;
use crate::skill::{Node, Outline, SKILL_FILE, hash_of};

impl Search {
    /// The one of `folders`, which all answer to `name`, that their author most likely publishes.
    pub(super) fn choose(&self, name: &str, mut folders: Vec<&Subdir>) -> Result<Subdir> {
        if folders.len() > 1 && folders.iter().any(|folder| self.outranks_root(folder)) {
            folders.retain(|folder| !folder.is_root());
        }
        if folders.len() > 1 {
            folders = folders.into_iter().min_set_by_key(|folder| self.rank(folder));
        }
        let originals: Vec<Subdir> = folders.iter().map(|it| self.original(it)).try_collect()?;
        let originals = originals.into_iter().unique().collect_vec();
        for other in &originals[1..] {
            if self.differ(other, &originals[0])? {
                let message = format!("{} different skills are called `{name}`", originals.len());
                let choices = originals.iter().map(|folder| format!("subdir = \"{folder}\""));
                return Err(Error::new(message).details(choices).hint("choose one with `subdir`"));
            }
        }
        Ok(originals[0].clone())
    }

    /// Lower is better: `skills/NAME`, then what is neither hidden nor a fixture, then the shallowest.
    fn rank(&self, folder: &Subdir) -> (bool, bool, usize) {
        let is_hidden = self.parents(folder, 0).any(|parent| parent.starts_with('.'));
        (!is_in_top_skills(folder), is_hidden || self.is_fixture(folder), folder.parts().count())
    }

    /// A program's repository keeps its skill in `skills/NAME`, and often a copy of the SKILL.md at
    /// its root. That copy must not bring the whole repository along.
    fn outranks_root(&self, folder: &Subdir) -> bool {
        folder.parts().nth_back(1) == Some("skills") && !self.is_fixture(folder)
    }

    /// The skill whose SKILL.md `folder` links to, if it holds only links. Otherwise `folder` itself.
    pub fn original(&self, folder: &Subdir) -> Result<Subdir> {
        let file = folder.join(SKILL_FILE);
        if self.tree.node(&file)? != Some(Node::Link) {
            return Ok(folder.clone());
        }
        let entries = self.tree.list(folder.as_path())?;
        if entries.iter().all(|(_, node)| *node == Node::Link)
            && let Some((target, _)) = real_path(&*self.tree, &file)?
            && let (original, SKILL_FILE) = split(&target)
            // Several links into the root pick the skill's files out of a whole repository.
            && (!original.is_empty() || entries.len() == 1)
        {
            return original.parse();
        }
        Ok(folder.clone())
    }

    /// Whether a skill lies under a test, fixture or template folder. What the source's marketplace
    /// lists is published, whatever it is called.
    fn is_fixture(&self, folder: &Subdir) -> bool {
        if !self.parents(folder, 0).any(is_fixture_name) {
            return false;
        }
        let listed = self.marketplace().map_or(0, |it| it.listed_depth(folder));
        self.parents(folder, listed).any(is_fixture_name)
    }

    /// The folders above a skill, without the first `skipped` and those that the search was narrowed to.
    fn parents<'a>(&self, folder: &'a Subdir, skipped: usize) -> impl Iterator<Item = &'a str> {
        let above = folder.parts().count().saturating_sub(1);
        folder.parts().take(above).skip(skipped.max(self.within.parts().count()))
    }

    fn differ(&self, a: &Subdir, b: &Subdir) -> Result<bool> {
        let tree = &*self.tree;
        match (tree.folder_id(a.as_path())?, tree.folder_id(b.as_path())?) {
            (Some(a), Some(b)) => Ok(a != b),
            _ => Ok(hash_of(tree, a)? != hash_of(tree, b)?),
        }
    }

    /// The skills that `--all` takes, out of those whose keys it `admits`, and a note on each one
    /// that is passed over.
    pub fn all(&self, admits: impl Fn(&SkillName) -> bool) -> Result<(Vec<Found>, Vec<Notice>)> {
        self.all_and_named(admits, |_| false)
    }

    /// [`Search::all`], for an `include` that may spell out the name of an internal skill.
    pub fn all_and_named(
        &self,
        admits: impl Fn(&SkillName) -> bool,
        is_named: impl Fn(&SkillName) -> bool,
    ) -> Result<(Vec<Found>, Vec<Notice>)> {
        let all = self.found()?;
        let mut folders = HashSet::<&str>::from_iter(all.iter().map(|it| it.subdir.as_path()));
        if let Some(root) = all.iter().find(|found| found.subdir.is_root())
            && all.iter().any(|found| found.key == root.key && self.outranks_root(&found.subdir))
        {
            folders.remove("");
        }
        let (mut by_key, mut notes) = (BTreeMap::<_, Vec<&Subdir>>::new(), Vec::new());
        for Found { subdir, key, frontmatter } in all.iter().filter(|found| admits(&found.key)) {
            let why = if let Some(outer) = above(subdir).find(|folder| folders.contains(folder)) {
                format!("it lies inside the skill at `{}`", outer.parse::<Subdir>()?)
            } else if self.is_fixture(subdir) {
                "it lies under a test, fixture or template folder".to_owned()
            } else if frontmatter.is_internal && !is_named(key) && *subdir != self.within {
                "it is marked as internal, so it is taken only by its name".to_owned()
            } else {
                by_key.entry(key).or_default().push(subdir);
                continue;
            };
            notes.push(Notice::new(format!("passed over `{subdir}`: {why}")));
        }
        for why in &self.walked_deeply()?.out_of_reach {
            notes.push(Notice { message: format!("passed over {}", why.message), ..why.clone() });
        }
        let mut taken = Vec::new();
        for (key, same) in by_key {
            match self.choose(key.as_str(), same) {
                Ok(best) => match all.binary_search_by(|found| found.subdir.cmp(&best)) {
                    Ok(at) => taken.push(all[at].clone()),
                    // A link led out of the folder that the search was narrowed to.
                    Err(_) => taken.push(self.describe(&best)?),
                },
                Err(tie) => {
                    notes.push(tie.context(format!("passed over `{key}`")).notice().clone())
                }
            }
        }
        Ok((taken.into_iter().unique_by(|found| found.subdir.clone()).collect(), notes))
    }

    /// Takes out the skills that cannot be installed, so that they don't stop the rest, and gives a
    /// note on each. If that would leave none they stay, to fail with their own errors.
    pub fn drop_broken(&self, skills: &mut Vec<Found>) -> Vec<Notice> {
        let (mut sound, mut notes) = (Vec::new(), Vec::new());
        for found in skills.iter() {
            match self.check(&found.subdir) {
                Ok(()) => sound.push(found.clone()),
                Err(why) => {
                    let why = why.context(format!("passed over `{}`", found.subdir));
                    notes.push(why.notice().clone());
                }
            }
        }
        if sound.is_empty() {
            return Vec::new();
        }
        *skills = sound;
        notes
    }

    fn check(&self, folder: &Subdir) -> Result<()> {
        let outline = Outline::of(&*self.tree, folder)?;
        outline.check_names(&*self.tree)?;
        outline.check_size(&*self.tree)?;
        self.document(folder)?.refuse_text_link()
    }

    /// A warning that names the other variants of a skill, as a source keeps them for each host.
    /// One in `skills/NAME` is meant for every host.
    pub fn other_variants(&self, Found { subdir, key, .. }: &Found) -> Option<Notice> {
        if is_in_top_skills(subdir) {
            return None;
        }
        let mut others = self.named(subdir.name()?).ok()?;
        others.retain(|other| *other != subdir && !other.is_root() && !self.is_fixture(other));
        // A variant that cannot be read is not one to offer.
        others.retain(|other| {
            self.original(other).and_then(|other| self.differ(&other, subdir)).unwrap_or(false)
        });
        if others.is_empty() {
            return None;
        }
        let message =
            format!("`{key}` is taken from `{subdir}`, but its source has other variants");
        let choices = others.iter().map(|folder| format!("subdir = \"{folder}\""));
        Some(
            Notice::new(message)
                .details(choices)
                .hint("if one is for your host, choose it with `subdir`"),
        )
    }
}

fn is_in_top_skills(folder: &Subdir) -> bool {
    split(folder.as_path()).0 == "skills"
}

/// The folders above one, from the source's root down.
fn above(folder: &Subdir) -> impl Iterator<Item = &str> {
    let path = folder.as_path();
    let root = (!folder.is_root()).then_some("");
    root.into_iter().chain(path.match_indices('/').map(|(at, _)| &path[..at]))
}

pub(super) fn is_fixture_name(name: &str) -> bool {
    const WORDS: [&str; 7] =
        ["test", "tests", "testdata", "fixture", "fixtures", "template", "templates"];
    name.to_lowercase().split(['-', '_', '.']).any(|word| WORDS.contains(&word))
}
