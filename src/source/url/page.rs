//! Telling what a server sent. An error page often comes with status 200.

use std::io::Read;

use super::http::Page;
use crate::model::{Error, Result};
use crate::skill::{Node, SKILL_FILE};
use crate::source::Cache;
use crate::source::archive::{Archive, Format, Root};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Archive(Format),
    /// Text that starts with frontmatter.
    Skill,
    Json,
    Html,
    Text,
    /// Nothing at all, or bytes of no known kind.
    Other,
}

impl Page {
    pub fn kind(&self) -> Result<Kind> {
        let mut start = Vec::new();
        fs_err::File::open(self.file.path())?.take(4096).read_to_end(&mut start)?;
        let text = String::from_utf8_lossy(&start).to_lowercase();
        let text = text.trim_start_matches('\u{feff}').trim_start();
        // Markdown may well start with a tag, but not with one of these.
        let is_document = ["<head", "<body", "<?xml"].map(|t| text.contains(t));
        Ok(match Format::of(&start) {
            Some(format) => Kind::Archive(format),
            None if text.starts_with("---") => Kind::Skill,
            None if text.starts_with('{') => Kind::Json,
            // An error page may have a line of plain text before its markup.
            None if text.contains("<!doctype") || text.contains("<html") => Kind::Html,
            None if text.starts_with('<') && (self.claims_html || is_document.contains(&true)) => {
                Kind::Html
            }
            None if text.is_empty() || text.contains('\0') => Kind::Other,
            None => Kind::Text,
        })
    }

    pub fn unpack(&self, cache: &Cache) -> Result<Archive> {
        match self.kind()? {
            Kind::Archive(format) => Archive::open(cache, self.file.path(), format, Root::Top),
            other => Err(other.instead_of("a zip or tar.gz")),
        }
    }

    pub fn one_file_skill(&self, cache: &Cache) -> Result<Archive> {
        let mut skill = Archive::empty(cache, Root::Top)?;
        self.add_to(&mut skill, SKILL_FILE)?;
        Ok(skill)
    }

    /// Adds it to a skill as the file at `path`, unless it plainly is not that.
    pub fn add_to(&self, skill: &mut Archive, path: &str) -> Result<()> {
        let kind = self.kind()?;
        let is_source = [".md", ".py", ".js", ".sh", ".json"].iter().any(|end| path.ends_with(end));
        if path == SKILL_FILE && !matches!(kind, Kind::Skill | Kind::Text)
            || kind == Kind::Html && self.claims_html && is_source
        {
            return Err(kind.instead_of(&format!("`{path}`")));
        }
        let node = Node::File { executable: false };
        skill.add(path, node, &mut fs_err::File::open(self.file.path())?).map(drop)
    }
}

impl Kind {
    pub fn instead_of(self, wanted: &str) -> Error {
        let (sent, hint) = match self {
            Self::Html => {
                ("an HTML page", "it may be an error or sign-in page; use the raw file's URL")
            }
            Self::Json => ("JSON", "it may be an error; check the URL"),
            Self::Archive(_) => ("an archive", "check the URL"),
            Self::Skill | Self::Text => ("text", "check the URL"),
            Self::Other => ("an empty or unknown file", "check the URL"),
        };
        Error::new(format!("the server sent {sent}, not {wanted}")).hint(hint)
    }
}
