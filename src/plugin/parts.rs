//! What is in a plugin: the parts in the usual places, and those that a manifest names or holds.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde_json::{Value, json};

use super::format::{CODEX, CODEX_NAMESPACE, COPILOT_NAMESPACE, Extra, Format, Reading};
use super::manifest::{self, Fields, LOADED, MANIFEST, NAMES, inside};
use super::references::{Settings, respelled};
use super::{gemini, servers, standard};
use crate::model::{Entry, Kind, Part, Provides, RelPath, Result, SkillName, Subdir};
use crate::skill::marketplace::{parse_object, strings};
use crate::skill::{Document, File, Files, SKILL_FILE};

pub(super) const BURIED: &str = "nested skill";
const NOT_THERE: &str = ", which is not there";

/// A skill, an agent or a command.
pub struct Prompt {
    /// Absent for one that a manifest holds.
    pub file: Option<RelPath>,
    pub document: Document,
    /// The text of a command that was written for Gemini CLI, in that host's words.
    pub for_gemini: Option<String>,
}

pub type Prompts = BTreeMap<SkillName, Prompt>;

/// The parts that every host gets, which are those that Claude Code loads.
#[derive(Default)]
pub struct Parts {
    pub reading: Reading,
    pub(super) format: Format,
    /// It is one of [`Parts::written_for`].
    is_own: bool,
    pub manifest: Fields,
    pub settings: Settings,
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
    /// The kinds that a manifest names or holds, be it to say that there are none.
    pub(super) declares: BTreeSet<Part>,
    pub(super) extras: BTreeSet<(Extra, String)>,
    /// What each other manifest gives its host in place of those, by the host's id. One that its host
    /// passes over for another is under its file's name.
    pub(super) written_for: BTreeMap<String, Parts>,
    /// What a manifest names that is not there, and what else is wrong with one.
    pub faults: Vec<String>,
}

impl Parts {
    /// Reads all that any host would load, so that nothing can load unseen.
    pub fn read(files: &Files) -> Result<Self> {
        Self::read_as(files, Reading::Whole)
    }

    /// An agent or a command on its own. A rule can do nothing, so it makes no part here.
    pub fn of_single(kind: Kind, name: &SkillName, mut document: Document) -> Self {
        // Only a skill has a server or a script of its own.
        document.frontmatter.server = None;
        document.frontmatter.script = None;
        // Copilot's and OpenCode's words for what an agent may start and do unasked.
        for (theirs, claudes) in [("mcp-servers", "mcpServers"), ("permission", "permissionMode")] {
            if let Some(value) = document.fields.get(theirs).cloned() {
                let both = document.fields.remove(claudes).map(|own| json!([own, value]));
                document.fields.insert(claudes.to_owned(), both.unwrap_or(value));
            }
        }
        let only = [(name.clone(), Prompt { file: None, document, for_gemini: None })].into();
        match kind {
            Kind::Agent => Self { agents: only, ..Self::default() },
            Kind::Command => Self { commands: only, ..Self::default() },
            Kind::Skill | Kind::Plugin | Kind::Rule => Self::default(),
        }
    }

    pub fn read_as(files: &Files, reading: Reading) -> Result<Self> {
        let mut manifests = manifest::read(files, &NAMES[..LOADED])?;
        let mut parts = Self { reading, ..Self::default() };
        if reading == Reading::Whole {
            manifests.truncate(1);
            if let Some((file, fields)) = manifests.first() {
                parts.format = Format::of(file, fields);
            }
            parts.add_other_manifests(files)?;
        }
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
        parts.add_declared(files, &manifests, Self::usual_places)?;
        if reading == Reading::Whole {
            parts.add_extras(files, Format::Claude);
            let faults = parts.missing_files(files).into_iter().chain(parts.faults);
            parts.faults = faults.unique().collect();
        }
        Ok(parts)
    }

    /// Takes in every part but the skills, from the manifests and from the places that `places` gives.
    fn add_declared(
        &mut self,
        files: &Files,
        manifests: &[(&str, Fields)],
        places: fn(&Self, &Files, &str, &'static [&'static str]) -> Vec<&'static str>,
    ) -> Result<()> {
        self.manifest = manifests.first().map(|(_, fields)| fields.clone()).unwrap_or_default();
        let others = self.written_for.values().flat_map(|own| own.settings.0.clone());
        self.settings = Settings(others.chain(Settings::of(&self.manifest).0).collect());
        for part in [Part::Agents, Part::Commands, Part::Hooks, Part::Mcp, Part::Lsp] {
            for (key, usual) in manifest::places(part) {
                for path in self.paths(files, manifests, key, &places(self, files, key, usual))? {
                    self.add_files(part, key, files, &path)?;
                }
                for value in manifests.iter().filter_map(|(_, fields)| fields.get(*key)) {
                    self.add_inline(part, key, value, files)?;
                    self.declares.insert(part);
                }
            }
        }
        self.declares.extend(self.declared_in.iter().map(|(part, _)| *part));
        Ok(())
    }

    /// Claude Code looks in the first of the `usual` places. A later one is left to the host whose
    /// manifest names it, if there is something else for the other hosts.
    fn usual_places(&self, files: &Files, key: &str, usual: &[&'static str]) -> Vec<&'static str> {
        let Some((first, later)) = usual.split_first() else { return Vec::new() };
        let has_other = self.manifest.contains_key(key) || files.get(first).is_some();
        let is_claimed = |place: &str| {
            let mut claimed = self.written_for.values().flat_map(|own| &own.declared_in);
            claimed.any(|(_, file)| file.as_str() == place)
        };
        let later = later.iter().filter(|place| !(has_other && is_claimed(place)));
        [first].into_iter().chain(later).copied().collect()
    }

    fn add_other_manifests(&mut self, files: &Files) -> Result<()> {
        for (at, file) in NAMES.into_iter().enumerate().filter(|(_, file)| *file != MANIFEST) {
            match self.add_other_manifest(files, file) {
                // No host finds it in an installed plugin, so the common parts can stand in.
                Err(why) if at >= LOADED => self.faults.push(why.into_notice().message),
                outcome => outcome?,
            }
        }
        Ok(())
    }

    fn add_other_manifest(&mut self, files: &Files, file: &'static str) -> Result<()> {
        let Some((_, mut fields)) = manifest::read(files, &[file])?.pop() else { return Ok(()) };
        let format = Format::of(file, &fields);
        if format == Format::Gemini {
            gemini::spell_out_servers(&mut fields);
            fields.shift_remove("settings");
        }
        if format == Format::Standard {
            match standard::check_manifest(&fields) {
                Ok(ignored) => self.faults.extend(
                    ignored
                        .iter()
                        .map(|key| format!("`{file}` has `{key}`, which Agent Plugins ignores")),
                ),
                Err(why) => self.faults.push(format!("`{file}` breaks Agent Plugins 1.0: {why}")),
            }
            let extensions = fields.get("extensions").cloned().unwrap_or_default();
            if let Some(for_codex) = extensions[CODEX_NAMESPACE].as_object() {
                let own = Self::read_own(files, file, Format::Codex, for_codex.clone())?;
                self.written_for.insert(CODEX.to_owned(), own);
            }
            fields.extend(extensions[COPILOT_NAMESPACE].as_object().cloned().unwrap_or_default());
        }
        let mut own = Self::read_own(files, file, format, fields)?;
        own.faults.retain(|fault| !fault.ends_with(NOT_THERE));
        self.faults.append(&mut own.faults);
        // Copilot CLI looks in `.plugin` before it looks in the root.
        let is_second =
            file == "plugin.json" && format == Format::Copilot && files.get(NAMES[2]).is_some();
        let is_passed_over = is_second || self.written_for.contains_key(format.host());
        self.written_for.insert(if is_passed_over { file } else { format.host() }.to_owned(), own);
        Ok(())
    }

    /// What one host's own manifest says.
    fn read_own(files: &Files, file: &str, format: Format, fields: Fields) -> Result<Self> {
        let mut own = Self { format, is_own: true, ..Self::default() };
        own.add_declared(files, &[(file, fields)], |own, _, key, _| {
            own.format.own_places(key).to_vec()
        })?;
        own.add_extras(files, format);
        Ok(own)
    }

    fn add_extras(&mut self, files: &Files, format: Format) {
        for (extra, key, usual) in format.extras() {
            let named = self.manifest.get(*key).map(|value| strings(value).collect());
            for path in named.unwrap_or(vec![*usual]).into_iter().flat_map(inside) {
                self.extras.extend(files.within(&path).map(|file| (*extra, file.path.to_string())));
            }
        }
        if format == Format::Gemini && self.manifest.contains_key("excludeTools") {
            self.extras.insert((Extra::Policies, "excludeTools".to_owned()));
        }
    }

    /// A line on each server that runs a file which the plugin lacks.
    pub fn missing_files(&self, files: &Files) -> Vec<String> {
        let mut faults = Vec::new();
        for (name, entry) in self.readings().flat_map(|parts| &parts.mcp) {
            let missing = servers::missing_files(entry, files).into_iter();
            faults.extend(
                missing.map(|path| format!("the server `{name}` runs `{path}`{NOT_THERE}")),
            );
        }
        faults.into_iter().unique().collect()
    }

    /// The common parts, and then those of each other manifest.
    pub fn readings(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(self.written_for.values())
    }

    /// Whether it was written for another host than Claude Code.
    pub fn is_translated(&self) -> bool {
        self.format != Format::Claude
    }

    pub fn text(&self, key: &str) -> Option<String> {
        Some(self.manifest.get(key)?.as_str()?.to_owned())
    }

    pub fn provides(&self) -> Provides {
        let names = |prompts: fn(&Self) -> &Prompts| {
            self.readings().flat_map(|parts| prompts(parts).keys().cloned()).collect()
        };
        Provides {
            skills: names(|parts| &parts.skills),
            agents: names(|parts| &parts.agents),
            commands: names(|parts| &parts.commands),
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
                let spelled = if self.reading == Reading::Whole { &respelled(text) } else { text };
                let path = inside(spelled).map_err(|why| why.context(format!("`{file}`")))?;
                if files.within(&path).next().is_none() {
                    self.faults.push(format!("`{file}` names `{text}`{NOT_THERE}"));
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
                let is_loose = self.reading == Reading::Whole && path == ["skills", SKILL_FILE];
                if is_loose && self.format == Format::Standard {
                    continue;
                }
                let folder_name = path.iter().rev().nth(1).filter(|_| !is_loose);
                let name = folder_name.copied().unwrap_or(&own);
                insert(&mut self.skills, name, prompt)?;
            }
        }
        Ok(())
    }

    fn add_files(&mut self, part: Part, key: &str, files: &Files, path: &Subdir) -> Result<()> {
        for file in files.within(path) {
            let name = file.path.as_str();
            if let Part::Agents | Part::Commands = part {
                let is_toml =
                    self.is_own && self.format == Format::Gemini && part == Part::Commands;
                let Some(stem) = name.strip_suffix(if is_toml { ".toml" } else { ".md" }) else {
                    continue;
                };
                let prompt = if is_toml {
                    let (document, text) =
                        gemini::command(file, &self.text("name").unwrap_or_default())?;
                    Prompt { file: Some(file.path.clone()), document, for_gemini: Some(text) }
                } else {
                    Prompt::read(file)?
                };
                let below = stem.strip_prefix(&path.join("")).or(stem.rsplit('/').next());
                let name = below.unwrap_or(stem).trim_end_matches(".agent");
                let prompts =
                    if part == Part::Agents { &mut self.agents } else { &mut self.commands };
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
            } else if self.is_standard_mcp(file) {
                self.add_standard_servers(file, files)?;
            } else {
                self.add_fields(part, key, parse_object(name, &file.content.read()?)?, files)?;
            }
            self.declared_in.push((part, file.path.clone()));
        }
        Ok(())
    }

    fn is_standard_mcp(&self, file: &File) -> bool {
        let claims_it = || {
            let fields = file.content.read().and_then(|bytes| parse_object("", &bytes));
            fields.is_ok_and(|fields| standard::is_claimed_by(&fields))
        };
        self.reading == Reading::Whole
            && file.path.as_str() == "mcp.json"
            && (self.format == Format::Standard || claims_it())
    }

    /// A fault in the file or in one entry is no reason not to load the rest of the plugin.
    fn add_standard_servers(&mut self, file: &File, files: &Files) -> Result<()> {
        let fields = parse_object("mcp.json", &file.content.read()?).unwrap_or_default();
        let whole = standard::check_servers(&fields);
        if let Err(why) = &whole {
            self.faults.push(format!("`mcp.json` breaks Agent Plugins 1.0: {why}"));
        }
        let entries = fields.get("mcpServers").and_then(Value::as_object).unwrap_or(&fields);
        for (name, entry) in entries.iter().filter(|(_, entry)| entry.is_object()) {
            let mut entry = entry.clone();
            match whole.clone().and_then(|()| standard::check_server(&entry)) {
                Ok(()) => {
                    entry = servers::with_standard_setting(entry);
                    entry = servers::translated(&entry, Format::Standard, files);
                }
                Err(why) => {
                    let fault = format!("the server `{name}` breaks Agent Plugins 1.0: {why}");
                    self.faults.extend(whole.is_ok().then_some(fault));
                    entry[servers::REFUSED] = true.into();
                }
            }
            self.add_whole(Part::Mcp, name, entry);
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
            } else if part == Part::Mcp && self.reading == Reading::Whole {
                self.add_whole(part, &name, servers::translated(&value, self.format, files));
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
                Prompt {
                    file: None,
                    document: Document::parse(content.as_bytes())?,
                    for_gemini: None,
                }
            }
        };
        prompt
            .document
            .frontmatter
            .allowed_tools
            .extend(strings(&entry["allowedTools"]).map(str::to_owned));
        if let Some(description) = entry["description"].as_str()
            && self.reading == Reading::Whole
        {
            prompt.document.frontmatter.description = Some(description.to_owned());
        }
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
        Ok(Self { file: Some(file.path.clone()), document, for_gemini: None })
    }

    /// The folder that its file is in.
    pub fn folder(&self) -> Subdir {
        let path = self.file.as_ref().and_then(|file| file.as_str().rsplit_once('/'));
        path.and_then(|(folder, _)| folder.parse().ok()).unwrap_or_default()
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
