//! What is in a plugin: the parts in the usual places, and those that a manifest names or holds.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::manifest::{self, Fields, LOADED, NAMES};
use crate::model::{Entry, Error, Part, Provides, RelPath, Result, SkillName, Subdir};
use crate::skill::marketplace::{parse_object, strings};
use crate::skill::{Document, File, Files, SKILL_FILE};

pub(super) const BURIED: &str = "nested skill";

/// A skill, an agent or a command.
pub struct Prompt {
    /// Absent for one that a manifest holds.
    pub file: Option<RelPath>,
    pub document: Document,
}

pub type Prompts = BTreeMap<SkillName, Prompt>;

#[derive(Default)]
pub struct Parts {
    pub manifest: Fields,
    pub skills: Prompts,
    pub agents: Prompts,
    pub commands: Prompts,
    /// Every other SKILL.md. A host that searches deep loads these too.
    pub(super) buried: Prompts,
    /// The groups of hooks for each event, and by its key or file whatever else runs unasked.
    pub hooks: BTreeMap<String, Vec<Value>>,
    pub mcp: Fields,
    pub lsp: Fields,
    /// The files that declare each part.
    pub(super) declared_in: Vec<(Part, RelPath)>,
    /// What a manifest names that is not there.
    pub faults: Vec<String>,
}

impl Parts {
    /// Reads all that any host would load, so that nothing can load unseen.
    pub fn read(files: &Files) -> Result<Self> {
        let manifests = manifest::read(files, &NAMES[..LOADED])?;
        let mut parts = Self::default();
        for folder in parts.paths(files, &manifests, "skills", &["skills"])? {
            parts.add_skills(files, &folder)?;
        }
        if parts.skills.is_empty() {
            parts.add_skills(files, &Subdir::default())?;
        }
        for file in files.iter().filter(|file| file.path.file_name() == SKILL_FILE) {
            // One that is past the limits is a sample of a bad skill, and no host's to load.
            if !parts.skills.values().any(|it| it.file.as_ref() == Some(&file.path))
                && let Ok(prompt) = Prompt::read(file)
            {
                insert(&mut parts.buried, file.path.as_str().trim_end_matches(SKILL_FILE), prompt)?;
            }
        }
        for part in [Part::Agents, Part::Commands, Part::Hooks, Part::Mcp, Part::Lsp] {
            for (key, usual) in manifest::places(part) {
                for path in parts.paths(files, &manifests, key, usual)? {
                    parts.add_files(part, key, files, &path)?;
                }
                for value in manifests.iter().filter_map(|(_, fields)| fields.get(*key)) {
                    parts.add_inline(part, key, value, files)?;
                }
            }
        }
        parts.manifest = manifests.into_iter().next().unwrap_or_default().1;
        Ok(parts)
    }

    pub fn text(&self, key: &str) -> Option<String> {
        Some(self.manifest.get(key)?.as_str()?.to_owned())
    }

    pub fn provides(&self) -> Provides {
        let names = |prompts: &Prompts| prompts.keys().cloned().collect();
        Provides {
            skills: names(&self.skills),
            agents: names(&self.agents),
            commands: names(&self.commands),
        }
    }

    pub fn requires(&self) -> Result<BTreeMap<String, Entry>> {
        manifest::dependencies(&self.manifest)
    }

    /// Every skill, agent and command, each with the word for its kind.
    pub fn prompts(&self) -> impl Iterator<Item = (&'static str, &SkillName, &Prompt)> {
        let kinds = [
            ("skill", &self.skills),
            (BURIED, &self.buried),
            ("agent", &self.agents),
            ("command", &self.commands),
        ];
        kinds.into_iter().flat_map(|(kind, all)| all.iter().map(move |(name, it)| (kind, name, it)))
    }

    /// The `usual` places, and those that the manifests give under `key`.
    fn paths(
        &mut self,
        files: &Files,
        manifests: &[(&str, Fields)],
        key: &str,
        usual: &[&str],
    ) -> Result<Vec<Subdir>> {
        let mut paths: Vec<Subdir> = usual.iter().map(|it| it.parse()).collect::<Result<_>>()?;
        for (file, fields) in manifests {
            for text in
                fields.get(key).into_iter().flat_map(strings).filter(|it| !it.contains("://"))
            {
                let path = inside(text).map_err(|why| why.context(format!("`{file}`")))?;
                if files.within(&path).next().is_none() {
                    self.faults.push(format!("`{file}` names `{text}`, which is not there"));
                }
                if !paths.contains(&path) {
                    paths.push(path);
                }
            }
        }
        Ok(paths)
    }

    /// `folder` is a skill, or holds some.
    fn add_skills(&mut self, files: &Files, folder: &Subdir) -> Result<()> {
        // Any folder of a plugin may hold a sample of a skill, so its root is searched no deeper.
        let deepest = if folder.is_root() { 1 } else { folder.parts().count() + 2 };
        for file in files.within(folder).filter(|file| file.path.file_name() == SKILL_FILE) {
            let path = Vec::from_iter(file.path.as_str().split('/'));
            if path.len() <= deepest {
                let prompt = Prompt::read(file)?;
                let own = prompt.document.frontmatter.name.clone().unwrap_or_default();
                let name = path.iter().rev().nth(1).copied().unwrap_or(&own);
                insert(&mut self.skills, name, prompt)?;
            }
        }
        Ok(())
    }

    fn add_files(&mut self, part: Part, key: &str, files: &Files, path: &Subdir) -> Result<()> {
        for file in files.within(path) {
            let name = file.path.as_str();
            if let Part::Agents | Part::Commands = part {
                let Some(stem) = name.strip_suffix(".md") else { continue };
                let below = stem.strip_prefix(&path.join("")).or(stem.rsplit('/').next());
                let name = below.unwrap_or(stem).trim_end_matches(".agent");
                let prompts =
                    if part == Part::Agents { &mut self.agents } else { &mut self.commands };
                let prompt = Prompt::read(file)?;
                if part == Part::Agents && name == "README" && prompt.document.fields.is_empty() {
                    continue;
                }
                insert(prompts, name, prompt)?;
            } else if !name.ends_with(".json") {
                // skillpm does not read this form, so a reviewer is shown that it is there, and changes.
                self.add_whole(part, name, json!({ "file": name, "digest": file.text_digest }));
            } else if part == Part::Hooks && key != "hooks" {
                let content = serde_json::from_slice(&file.content.read()?);
                self.add_whole(
                    part,
                    name,
                    content.unwrap_or(json!({ "digest": file.text_digest })),
                );
            } else {
                self.add_fields(part, key, parse_object(name, &file.content.read()?)?, files)?;
            }
            self.declared_in.push((part, file.path.clone()));
        }
        Ok(())
    }

    /// Takes in what a manifest itself holds under `key`.
    fn add_inline(&mut self, part: Part, key: &str, value: &Value, files: &Files) -> Result<()> {
        for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            match item {
                Value::Object(_) if part == Part::Hooks && key != "hooks" => {
                    self.add_whole(part, key, item.clone())
                }
                Value::Object(fields) => self.add_fields(part, key, fields.clone(), files)?,
                Value::String(url) if url.contains("://") => {
                    self.add_whole(part, key, json!({ "download": url }))
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Takes in one event's hooks or one server, or a declaration that is only to be shown.
    fn add_whole(&mut self, part: Part, name: &str, value: Value) {
        match part {
            Part::Hooks => {
                let groups = value.as_array().cloned().unwrap_or(vec![value]);
                self.hooks.entry(name.to_owned()).or_default().extend(groups);
            }
            Part::Mcp => add_server(&mut self.mcp, name.to_owned(), value),
            Part::Lsp => add_server(&mut self.lsp, name.to_owned(), value),
            Part::Agents | Part::Commands => {}
        }
    }

    /// Takes in an object of hooks, servers or commands, which may be wrapped in its own key.
    fn add_fields(
        &mut self,
        part: Part,
        key: &str,
        mut fields: Fields,
        files: &Files,
    ) -> Result<()> {
        if let Some(Value::Object(wrapped)) = fields.remove(key) {
            fields = wrapped;
        }
        for (name, value) in fields {
            if part == Part::Commands {
                self.add_command(&name, &value, files)?;
            } else if value.is_array() || value.is_object() {
                self.add_whole(part, &name, value);
            }
        }
        Ok(())
    }

    fn add_command(&mut self, name: &str, entry: &Value, files: &Files) -> Result<()> {
        let source = entry["source"].as_str().map(inside).transpose()?;
        let mut prompt = match source.and_then(|path| files.get(path.as_path())) {
            Some(file) => Prompt::read(file)?,
            None => {
                let content = entry["content"].as_str().unwrap_or_default();
                Prompt { file: None, document: Document::parse(content.as_bytes())? }
            }
        };
        prompt
            .document
            .frontmatter
            .allowed_tools
            .extend(strings(&entry["allowedTools"]).map(str::to_owned));
        self.declared_in.extend(prompt.file.clone().map(|file| (Part::Commands, file)));
        // The entry says more of a file than the file does.
        self.commands.retain(|_, known| known.file.is_none() || known.file != prompt.file);
        insert(&mut self.commands, name, prompt)?;
        Ok(())
    }
}

impl Prompt {
    fn read(file: &File) -> Result<Self> {
        let document = Document::parse(&file.content.read()?);
        let document = document.map_err(|why| why.context(format!("`{}`", file.path)))?;
        Ok(Self { file: Some(file.path.clone()), document })
    }

    /// The folder that its file is in.
    pub fn folder(&self) -> Subdir {
        let path = self.file.as_ref().and_then(|file| file.as_str().rsplit_once('/'));
        path.and_then(|(folder, _)| folder.parse().ok()).unwrap_or_default()
    }
}

/// A path that a manifest gives, from the plugin's root.
pub(super) fn inside(text: &str) -> Result<Subdir> {
    match text.trim_start_matches("${CLAUDE_PLUGIN_ROOT}/").parse() {
        Ok(path) if !text.starts_with('/') => Ok(path),
        _ => Err(Error::new(format!("the path `{text}` leaves the plugin"))),
    }
}

/// Two files that come to one name are both kept, since a host may load either.
fn insert(prompts: &mut Prompts, name: &str, prompt: Prompt) -> Result<()> {
    if prompt.file.is_some() && prompts.values().any(|known| known.file == prompt.file) {
        return Ok(());
    }
    let name = SkillName::slug(name).map_or_else(|| "unnamed".parse(), Ok)?;
    prompts.insert(name.unless(|it| prompts.contains_key(it)), prompt);
    Ok(())
}

/// Two files may define one server differently, and a host may start either.
fn add_server(servers: &mut Fields, mut name: String, server: Value) {
    while servers.get(&name).is_some_and(|known| *known != server) {
        name += "-2";
    }
    if server.is_object() {
        servers.insert(name, server);
    }
}
