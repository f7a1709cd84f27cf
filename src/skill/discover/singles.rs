//! Finding rules, agents and commands in a source. This reads no file.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Search;
use super::choice::is_fixture_name;
use crate::model::{Error, Kind, Result, SkillName, Subdir, list, markdown_stem, nearest};
use crate::skill::gather::real_path;
use crate::skill::{Node, SKILL_FILE, key_for};

impl Search {
    /// The key that `add` gives the file at `path`. A source that is one file has it at its root.
    pub fn key_of_file(&self, path: &Subdir) -> Option<SkillName> {
        let name = self.folder_name(path);
        // The name of a source has lost its last ending already.
        let stem = markdown_stem(name).map(str::to_owned);
        let stem = stem.or_else(|| markdown_stem(&format!("{name}.md")).map(str::to_owned))?;
        stem.parse().ok().or_else(|| key_for(&stem))
    }

    /// Whether `path` is a Markdown file, or the root of a source that is one.
    pub fn has_file_at(&self, path: &Subdir) -> Result<bool> {
        if path.is_root() {
            return Ok(matches!(&self.tree.list("")?[..], [(name, _)] if name == SKILL_FILE));
        }
        let node = real_path(&*self.tree, path.as_path())?.map(|(_, node)| node);
        Ok(markdown_stem(path.as_path()).is_some() && matches!(node, Some(Node::File { .. })))
    }

    /// The files that plainly are of `kind`, by their keys. What lies inside a skill is that skill's.
    pub fn files_of(&self, kind: Kind) -> Result<BTreeMap<SkillName, Vec<Subdir>>> {
        let walked = self.walked()?;
        let is_in_skill = |file: &Subdir| {
            let folders = (1..file.parts().count()).map(|depth| file.parts().take(depth).join("/"));
            folders
                .flat_map(|folder| folder.parse())
                .any(|folder| walked.folders.binary_search(&folder).is_ok())
        };
        let is_of_kind = |file: &Subdir| {
            Kind::of_file(&format!("{}/{file}", self.root_name)) == Some(kind) && !is_in_skill(file)
        };
        self.markdown_by_key(is_of_kind)
    }

    fn markdown_by_key(
        &self,
        admits: impl Fn(&Subdir) -> bool,
    ) -> Result<BTreeMap<SkillName, Vec<Subdir>>> {
        let files = self.walked()?.markdown.iter().flat_map(|file| file.parse()).filter(admits);
        let keyed = files.sorted().filter_map(|file| Some((self.key_of_file(&file)?, file)));
        let best = |(key, files): (_, Vec<Subdir>)| (key, files.into_iter().min_set_by_key(rank));
        Ok(keyed.into_group_map().into_iter().map(best).collect())
    }

    /// The one file of `kind` that `name` means. One that shows no kind at all will do, too.
    pub fn locate_file(&self, kind: Kind, name: &str) -> Result<Subdir> {
        if let Ok(path) = name.parse()
            && markdown_stem(name).is_some()
            && self.has_file_at(&path)?
        {
            return Ok(path);
        }
        let key = name.parse().ok().and_then(|path| self.key_of_file(&path));
        let of_kind = self.files_of(kind)?;
        let mut files = key.as_ref().and_then(|key| of_kind.get(key)).cloned();
        if files.is_none() {
            let mut plain = self.markdown_by_key(|file| Kind::of_file(file.as_path()).is_none())?;
            files = key.and_then(|key| plain.remove(&key));
        }
        match &files.unwrap_or_default()[..] {
            [only] => Ok(only.clone()),
            [] => {
                let keys = of_kind.keys().map(SkillName::as_str);
                let hint = match nearest(name, keys.clone()) {
                    Some(key) => format!("did you mean `{key}`?"),
                    None if of_kind.is_empty() => "name its file with `subdir`".to_owned(),
                    None => format!("its {} are {}", kind.table(), list(keys)),
                };
                Err(Error::missing(format!("there is no {kind} `{name}`")).hint(hint))
            }
            several => {
                Err(Error::new(format!("{} {} are called `{name}`", several.len(), kind.table()))
                    .details(several.iter().map(|file| format!("subdir = \"{file}\"")))
                    .hint("choose one with `subdir`, or give `add` its path in place of its name"))
            }
        }
    }
}

/// Lower is better: what is no fixture, then what is not hidden, then the shallowest.
fn rank(file: &Subdir) -> (bool, bool, usize) {
    let folders = || file.parts().rev().skip(1);
    (
        folders().any(is_fixture_name),
        folders().any(|folder| folder.starts_with('.')),
        folders().count(),
    )
}
