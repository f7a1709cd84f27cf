//! Comparing one release of a skill with what is known of the one that was installed.

use std::cmp::Reverse;

use super::likeness::Likeness;
use super::{Origin, formatting};
use crate::model::{RelPath, Release, Result, SkillName, Subdir};
use crate::skill::{File, Files, Node, Outline, SKILL_FILE, Tree};

/// Why a release was chosen, weakest first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// Nothing says which release it was: there are no files, and no record.
    None,
    /// No release is closer to the files on disk.
    Closest,
    /// The other tool recorded its hash.
    Hash,
    /// The other tool recorded its commit.
    Commit,
    /// The files on disk are its own, formatting aside.
    Files,
}

/// A skill's folder in one release.
#[derive(Clone)]
pub struct Candidate {
    pub release: Release,
    pub subdir: Subdir,
}

/// A candidate, and how well it fits.
pub struct Match {
    pub release: Release,
    pub subdir: Subdir,
    pub evidence: Evidence,
    /// The files on disk, without the other tool's rewriting, and with what it left out.
    pub copy: Option<Files>,
    pub left_out: Vec<RelPath>,
    /// The files that differ from the release's only as a formatter or a generator leaves them.
    pub reformatted: Vec<RelPath>,
    pub has_recorded_hash: bool,
    /// The bytes that the release has in the folder.
    pub size: u64,
    likeness: Likeness,
}

impl Match {
    pub fn of(
        Candidate { release, subdir }: Candidate,
        tree: &dyn Tree,
        key: &SkillName,
        origin: &Origin,
        on_disk: Option<&Files>,
    ) -> Result<Self> {
        let mut files = Outline::of(tree, &subdir)?.read(tree, Ok)?;
        if origin.renamed_from.is_some() {
            files = files.renamed(key.as_str())?;
        }
        let (mut plain, mut links) = (Vec::new(), Vec::new());
        for file in files.iter() {
            if release.commit.is_some() && is_linked(tree, &subdir, file)? {
                links.push(file);
            } else {
                plain.push(file.clone());
            }
        }

        let mut has_recorded_hash = false;
        if let Some(fingerprint) = &origin.fingerprint {
            // A tool may pass over links, or take only the SKILL.md from a repository's root.
            let mut hashed = vec![files.clone()];
            if !links.is_empty() {
                hashed.push(Files::new(plain)?);
            }
            if subdir.is_root() {
                hashed.push(Files::new(Vec::from_iter(files.get(SKILL_FILE).cloned()))?);
            }
            for files in &hashed {
                has_recorded_hash |= fingerprint.fits(files, tree.folder_id(subdir.as_path())?)?;
            }
        }

        let (mut copy, mut left_out, mut likeness) = (None, Vec::new(), Likeness::default());
        let mut reformatted = Vec::new();
        if let Some(on_disk) = on_disk {
            let omitted = origin.copier.left_out(&files, &subdir, &links, on_disk);
            left_out.extend(omitted.iter().map(|file| file.path.clone()));
            let mut whole;
            (whole, reformatted) =
                formatting::undo(&on_disk.without_ignored_beyond(&files)?, &files)?;
            if !omitted.is_empty() {
                whole = Files::new(whole.iter().cloned().chain(omitted).collect())?;
            }
            likeness = Likeness::of(&files, &whole)?;
            copy = Some(whole);
        }

        let evidence = match &copy {
            Some(copy) if copy.listing() == files.listing() => Evidence::Files,
            _ if release.commit.is_some() && release.commit == origin.commit => Evidence::Commit,
            _ if has_recorded_hash => Evidence::Hash,
            Some(_) => Evidence::Closest,
            None => Evidence::None,
        };
        let size = files.iter().map(|file| file.size).sum();
        Ok(Self {
            release,
            subdir,
            evidence,
            copy,
            left_out,
            reformatted,
            has_recorded_hash,
            size,
            likeness,
        })
    }

    pub fn beats(&self, other: &Self) -> bool {
        let rank = |it: &Self| (it.evidence, it.has_recorded_hash, Reverse(it.likeness.differing));
        rank(self) > rank(other)
    }

    /// Whether the copy is of this skill, rather than of another that has the same name.
    pub fn is_same_skill(&self) -> bool {
        self.evidence > Evidence::Closest || self.likeness.is_kin()
    }
}

/// Whether a file of the skill at `subdir` is a link in the source, or lies behind one.
fn is_linked(tree: &dyn Tree, subdir: &Subdir, file: &File) -> Result<bool> {
    let path = file.path.as_str();
    let folders = path.match_indices('/').map(|(at, _)| &path[..at]);
    for part in folders.chain([path]) {
        if tree.node(&subdir.join(part))? == Some(Node::Link) {
            return Ok(true);
        }
    }
    Ok(false)
}
