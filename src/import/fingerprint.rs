//! Other tools' hashes of a skill, which say what it was before anyone edited it.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use itertools::Itertools;

use crate::model::{Digest, Hasher, ObjectId, Result};
use crate::skill::{File, Files};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fingerprint {
    /// The git id of the skill's folder.
    Tree(ObjectId),
    /// Over each path and then its bytes, in the order of JavaScript's `localeCompare`.
    Vercel(Digest),
    /// Over a sorted line for each file but a zip: its path and hash.
    Autoskills(Digest),
    /// Over a line for each file: its path, mode and hash.
    Skillcask(Digest),
    /// In base 64, over a line for each file: its path and hash.
    Dotagents(String),
}

impl Fingerprint {
    /// One that is damaged is no evidence, and no reason to stop.
    pub fn digest(hex: &str) -> Option<Digest> {
        format!("sha256:{hex}").parse().ok()
    }

    /// Whether it is of these files, either as they are or as git checks them out on Windows.
    pub fn fits(&self, files: &Files, tree: Option<ObjectId>) -> Result<bool> {
        let hashes_checkouts = matches!(self, Self::Vercel(_) | Self::Dotagents(_));
        Ok(self.is_of(files, tree)? || hashes_checkouts && self.is_of(&with_crlf(files)?, tree)?)
    }

    fn is_of(&self, files: &Files, tree: Option<ObjectId>) -> Result<bool> {
        Ok(match self {
            Self::Tree(id) => tree == Some(*id),
            Self::Vercel(digest) => vercel(files)? == *digest,
            Self::Autoskills(digest) => autoskills(files) == *digest,
            Self::Skillcask(digest) => {
                let mode = |file: &File| if file.executable { "755\0" } else { "644\0" };
                lines(files, mode) == *digest
            }
            Self::Dotagents(text) => {
                let hash = BASE64_STANDARD.encode(lines(files, |_| "").bytes());
                *text == format!("sha256-{hash}")
            }
        })
    }
}

fn autoskills(files: &Files) -> Digest {
    let kept = files.iter().filter(|file| !file.path.as_str().to_lowercase().ends_with(".zip"));
    Digest::of(kept.map(|file| format!("{}:{}", file.path, file.digest.hex())).sorted().join("\n"))
}

fn lines(files: &Files, mode: impl Fn(&File) -> &'static str) -> Digest {
    let line = |file: &File| format!("{}\0{}{}\n", file.path, mode(file), file.digest.hex());
    Digest::of_all(files.iter().map(line))
}

fn vercel(files: &Files) -> Result<Digest> {
    let is_hashed =
        |file: &&File| !file.path.as_str().split('/').any(|part| part == "node_modules");
    let mut files: Vec<&File> = files.iter().filter(is_hashed).collect();
    files.sort_by_cached_key(|file| collation_key(file.path.as_str()));
    let mut hasher = Hasher::default();
    for file in files {
        hasher.update(file.path.as_str());
        hasher.update(file.content.read()?);
    }
    Ok(hasher.finish())
}

/// Unicode's default order, exact for ASCII: punctuation, digits, letters, and case only as a tie-break.
fn collation_key(path: &str) -> (Vec<u32>, Vec<bool>) {
    const ORDER: &str = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";
    let weight = |c: char| match ORDER.find(c) {
        Some(place) => place as u32,
        None => ORDER.len() as u32 + u32::from(c.to_ascii_lowercase()),
    };
    (path.chars().map(weight).collect(), path.chars().map(char::is_uppercase).collect())
}

fn with_crlf(files: &Files) -> Result<Files> {
    let convert = |file: &File| match String::from_utf8(file.content.read()?) {
        Ok(text) if !text.contains(['\0', '\r']) => file.holding(text.replace('\n', "\r\n")),
        _ => Ok(file.clone()),
    };
    Files::new(files.iter().map(convert).collect::<Result<_>>()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values came from Node, whose `localeCompare` put the files in this order.
    #[test]
    fn each_scheme_matches_its_reference_value() {
        let file = |path: &str| {
            let bytes = format!("{path}\n").into_bytes();
            File::new(path.parse().unwrap(), path == "a1", bytes.into()).unwrap()
        };
        let paths = ["_x", "a_b", "a-b", "a.b", "a/b", "a1", "references/x", "SKILL.md", "z"];
        let files = Files::new(paths.map(file).to_vec()).unwrap();
        let other = Files::new(vec![file("z")]).unwrap();
        let digest = |hex| Fingerprint::digest(hex).unwrap();
        let on_windows = digest("a7c5cc5c2556f1809e9594dab8df9d0665ae78434006a8aae33cb46b635360f3");
        for fingerprint in [
            Fingerprint::Vercel(digest(
                "4f4b384668f962065f684cf4dbb9fd2263bb3a111b22904ec9a9dfa2d0d274ff",
            )),
            Fingerprint::Vercel(on_windows),
            Fingerprint::Skillcask(digest(
                "211fed029e64e5e233f3b26d2c6b48a6aa535721dbe5a1d2584906affe11b53e",
            )),
            Fingerprint::Dotagents(
                "sha256-vG4u5uMPfcjgF+Eng0C3HdQKuzM8FGgA5dH337yN8ck=".to_owned(),
            ),
        ] {
            assert!(fingerprint.fits(&files, None).unwrap(), "{fingerprint:?}");
            assert!(!fingerprint.fits(&other, None).unwrap(), "{fingerprint:?}");
        }
    }
}
