//! One skill, read and ready to hand to an agent.

use std::path::{Path, PathBuf};

use serde_json::Value;

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Error, Notice, Result, ServerName, SkillName, VarName};
use crate::skill::{
    Document, Frontmatter, MAX_BYTES, SKILL_FILE, SkillType, key_for, refuse_text_link,
};
use crate::sys::fs;

/// A skill's frontmatter and instructions. Reading one never runs any of its code.
///
/// ```
/// use skillpm::{Skill, SkillType};
///
/// let text = "---\ndescription: Files bugs.\nmcps: [tracker]\n---\nSearch before you file.\n";
/// let skill = Skill::parse("bugs", text)?;
///
/// assert_eq!(skill.description(), Some("Files bugs."));
/// assert_eq!(skill.kind(), SkillType::Prompt);
/// assert_eq!(Vec::from_iter(skill.mcps()), ["tracker"]);
/// assert_eq!(skill.body(), "Search before you file.");
/// # Ok::<(), skillpm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Skill {
    name: String,
    /// Absolute. A skill made from text has none.
    file: Option<PathBuf>,
    pub(crate) document: Document,
}

impl Skill {
    /// Makes a skill from the text of a SKILL.md. Frontmatter is optional, and is read leniently.
    ///
    /// # Errors
    ///
    /// If the text is empty, or its frontmatter is never closed or is over 256 KiB.
    pub fn parse(name: impl Into<String>, text: &str) -> Result<Self> {
        Ok(Self { name: name.into(), file: None, document: usable(text.as_bytes())? })
    }

    /// Reads the skill in a folder, or a bare `.md` file.
    ///
    /// # Errors
    ///
    /// If the file is missing or unreadable, is a link out of its folder, or fails as in
    /// [`Skill::parse`].
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = std::path::absolute(path)?;
        let file = if path.is_dir() { path.join(SKILL_FILE) } else { path };
        let missing = || Error::missing(format!("there is no file `{}`", file.display()));
        Self::read(&file)?.ok_or_else(missing)
    }

    /// `None` if there is no such file.
    pub(super) fn read(file: &Path) -> Result<Option<Self>> {
        let dir = file.parent().unwrap_or(file);
        let Some(metadata) = fs::optional(fs_err::symlink_metadata(file))? else {
            refuse_text_link(dir)?;
            return Ok(None);
        };
        let broken = |error: Error| error.context(format!("`{}` is broken", file.display()));
        // A cloned project could otherwise hand any file of the user's to an agent.
        if metadata.is_symlink() && !fs::real_path(file)?.starts_with(fs::real_path(dir)?) {
            let error = Error::new("it is a link that leads out of its folder");
            return Err(broken(error.hint("copy the file, or link the whole folder")));
        }
        let bytes = fs::read(file, MAX_BYTES)?;
        let bytes = bytes.ok_or_else(|| broken(Error::new("it is a link to nothing")))?;
        let document = usable(&bytes).map_err(broken)?;
        let name = match document.frontmatter.name.clone() {
            Some(name) if !file.ends_with(SKILL_FILE) => name,
            _ => Self::name_at(file),
        };
        Ok(Some(Self { name, file: Some(file.to_owned()), document }))
    }

    /// What it is registered as: the name of its folder. A bare file goes by the `name` in its
    /// frontmatter, or else by its own.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The `name` in its frontmatter, or [`Skill::name`] if there is none.
    pub fn title(&self) -> &str {
        self.frontmatter().name.as_deref().unwrap_or(&self.name)
    }

    /// What it does and when to use it.
    pub fn description(&self) -> Option<&str> {
        self.frontmatter().description.as_deref()
    }

    /// Its version, as written.
    pub fn version(&self) -> Option<&str> {
        self.frontmatter().version.as_deref()
    }

    /// How it does its work.
    pub fn kind(&self) -> SkillType {
        self.frontmatter().kind
    }

    /// The MCP servers that it defines or names.
    pub fn mcps(&self) -> impl Iterator<Item = &str> {
        self.servers().map(ServerName::as_str)
    }

    /// The environment variables that it needs.
    pub fn env(&self) -> impl Iterator<Item = &str> {
        self.frontmatter().env.iter().map(VarName::as_str)
    }

    /// Any field of its frontmatter. Numbers are strings, so that `1.10` stays `1.10`.
    pub fn field(&self, key: &str) -> Option<&Value> {
        self.document.fields.get(key)
    }

    /// The text after the frontmatter, with `\n` line ends and no blank lines around it.
    pub fn body(&self) -> &str {
        let body = self.document.body.trim_end();
        let blank = body.len() - body.trim_start().len();
        // The first line keeps its indent, which in Markdown has a meaning.
        &body[body[..blank].rfind('\n').map_or(0, |at| at + 1)..]
    }

    /// The absolute path of the file that it was read from.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// The folder that its file is in.
    pub fn dir(&self) -> Option<&Path> {
        self.file()?.parent()
    }

    /// The folder's name for a SKILL.md, and the stem for any other file.
    pub(crate) fn name_at(file: &Path) -> String {
        let folder = file.parent().and_then(Path::file_name);
        let name = if file.ends_with(SKILL_FILE) { folder } else { file.file_stem() };
        name.unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The name that it would be installed under.
    pub(crate) fn key(&self) -> Result<SkillName> {
        self.name.parse().or_else(|error| key_for(&self.name).ok_or(error))
    }

    pub(crate) fn frontmatter(&self) -> &Frontmatter {
        &self.document.frontmatter
    }

    pub(crate) fn servers(&self) -> impl Iterator<Item = &ServerName> {
        let Frontmatter { server, uses_mcp, .. } = self.frontmatter();
        server.iter().map(|(name, _)| name).chain(uses_mcp)
    }

    /// Its own folder, for what a bare file or a text cannot have.
    pub(crate) fn folder(&self) -> Result<&Path> {
        match (self.dir(), self.file()) {
            (Some(dir), Some(file)) if file.ends_with(SKILL_FILE) => Ok(dir),
            _ => Err(Error::new(format!("`{}` has no folder of its own", self.name))),
        }
    }

    /// One of Squad's fields, which a skill that keeps to the standard puts under `metadata`.
    pub(super) fn squad_field(&self, key: &str) -> &Value {
        self.field(key).or_else(|| self.field("metadata")?.get(key)).unwrap_or(&Value::Null)
    }

    /// The body with `${SKILL_DIR}` filled in.
    pub(super) fn instructions(&self) -> String {
        match self.dir() {
            Some(dir) => self.body().replace("${SKILL_DIR}", &dir.to_string_lossy()),
            None => self.body().to_owned(),
        }
    }

    /// What had to be forgiven in reading it.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = Notice> {
        let oddities = self.document.oddities().into_iter();
        oddities.map(|oddity| Notice::new(format!("the SKILL.md of `{}` {oddity}", self.name)))
    }
}

/// Refuses what even a lenient reading can make no skill of.
fn usable(bytes: &[u8]) -> Result<Document> {
    let document = Document::parse(bytes)?;
    if document.body.contains('\0') {
        return Err(Error::new("it is not text"));
    }
    if !document.has_frontmatter && document.body.trim().is_empty() {
        return Err(Error::new("it is empty"));
    }
    document.refuse_text_link()?;
    document.check_closed()?;
    Ok(document)
}

/// What a skill says of itself.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Summary {
    pub name: String,
    pub version: Option<String>,
    #[serde(rename = "type")]
    pub kind: SkillType,
    pub description: Option<String>,
    pub categories: Vec<String>,
}

impl Summary {
    pub fn of(name: &str, skill: &Frontmatter) -> Self {
        Self {
            name: name.to_owned(),
            version: skill.version.clone(),
            kind: skill.kind,
            description: skill.description.clone(),
            categories: skill.categories.clone(),
        }
    }
}
