//! The files that other tools leave out when they copy a skill. Their absence is nobody's edit.

use crate::model::Subdir;
use crate::skill::{File, Files, SKILL_FILE, is_litter};

/// How a tool copies a skill out of its source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Copier {
    #[default]
    Whole,
    Vercel,
    Autoskills,
    Apm,
}

/// A kind of file that some release of some tool does not copy.
#[derive(Clone, Copy)]
enum Omission {
    /// A file or folder of this name, at any depth.
    Named(&'static str),
    /// A file or folder whose name starts so, at any depth.
    StartingWith(char),
    Zip,
    AllButSkillFile,
}

impl Omission {
    fn covers(self, file: &File) -> bool {
        let path = file.path.as_str();
        match self {
            Self::Named(name) => path.split('/').any(|part| part == name),
            Self::StartingWith(first) => path.split('/').any(|part| part.starts_with(first)),
            Self::Zip => path.to_lowercase().ends_with(".zip"),
            Self::AllButSkillFile => path != SKILL_FILE,
        }
    }
}

impl Copier {
    fn omissions(self, subdir: &Subdir) -> Vec<Omission> {
        use Omission::{AllButSkillFile, Named, StartingWith, Zip};
        let mut omissions = match self {
            Self::Whole => vec![],
            Self::Vercel => vec![
                Named("metadata.json"),
                Named("__pypackages__"),
                // Each of these three holds only for some of its releases.
                Named("README.md"),
                StartingWith('_'),
                StartingWith('.'),
            ],
            Self::Autoskills => vec![Zip],
            Self::Apm => vec![Named(".apm"), Named("bin")],
        };
        if self == Self::Vercel && subdir.is_root() {
            omissions.push(AllButSkillFile);
        }
        omissions
    }

    /// The files of `source`, the skill at `subdir`, that `copy` lacks because of the tool.
    /// `links` are those of them that the source has only by way of a link.
    pub fn left_out(
        self,
        source: &Files,
        subdir: &Subdir,
        links: &[&File],
        copy: &Files,
    ) -> Vec<File> {
        let mut omissions = self.omissions(subdir);
        // One such file in the copy shows that this release of the tool did copy them.
        omissions.retain(|omission| !copy.iter().any(|file| omission.covers(file)));
        let skips_links = matches!(self, Self::Autoskills | Self::Apm);
        let mut left_out = Vec::new();
        for file in source.iter() {
            let is_omitted = omissions.iter().any(|omission| omission.covers(file))
                || skips_links && links.iter().any(|link| link.path == file.path);
            if is_omitted
                && copy.get(file.path.as_str()).is_none()
                && !is_litter(file.path.as_str())
            {
                left_out.push(file.clone());
            }
        }
        left_out
    }
}
