//! The skills that a repository has ever had, wherever they were and whatever they were called.

use std::collections::{BTreeSet, HashSet};

use super::objects::Objects;
use crate::model::{Error, ObjectId, Result, Subdir};
use crate::skill::{Document, Node, SKILL_FILE};

/// A few trees that hold each other many times would otherwise never end.
const MAX_FOLDERS: usize = 2_000_000;

pub type Skills = Vec<(Subdir, Option<String>)>;

/// Each folder that has held a SKILL.md up to `tip`, once for each `name` that the file has had.
pub fn skills(objects: &Objects, tip: ObjectId) -> Result<Skills> {
    let (mut seen, mut files, mut commits) = (HashSet::new(), BTreeSet::new(), Vec::new());
    for commit in objects.ancestors(tip)? {
        let mut pending = vec![(Subdir::default(), objects.commit(commit)?.tree)];
        while let Some((folder, tree)) = pending.pop() {
            for (name, node, id) in objects.store.tree(tree).unwrap_or_default() {
                // A commit changes few folders, and the rest were walked with a later one.
                if node == Node::Folder
                    && let Ok(inner) = folder.join(&name).parse::<Subdir>()
                    && seen.insert((inner.clone(), id))
                {
                    pending.push((inner, id));
                } else if name == SKILL_FILE
                    && matches!(node, Node::File { .. })
                    && files.insert((folder.clone(), id))
                {
                    commits.push(commit);
                }
            }
            if seen.len() > MAX_FOLDERS {
                return Err(Error::new("its history is over the limit of 2,000,000 folders"));
            }
        }
    }
    objects.fetch_blobs(&Vec::from_iter(files.iter().map(|(_, blob)| *blob)), &commits)?;
    let mut skills = BTreeSet::new();
    for (folder, blob) in files {
        let document = Document::parse(&objects.store.blob(blob)?.unwrap_or_default());
        skills.insert((folder, document.unwrap_or_default().frontmatter.name));
    }
    Ok(skills.into_iter().collect())
}
