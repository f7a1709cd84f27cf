//! What the server's tools are, and what each does.

use rmcp::ErrorData;
use rmcp::model::{CallToolResponse, CallToolResult, ContentBlock, Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::notebook::{Lesson, Notebook};
use crate::agent::handlers::{STEMS, Session};
use crate::agent::{Confidence, Registry, Roots, contents, matching};
use crate::model::{Error, Result, list};
use crate::sys::fs;
use crate::sys::text::Text;

pub(super) const SKILL: &str = "skill";
pub(super) const FILE: &str = "skill_file";
const MATCH: &str = "match_skills";
pub(super) const SAVE: &str = "save_skill";
const RAISE: &str = "raise_confidence";
const HANDLER_PREFIX: &str = "squad_";

/// More than this would not fit a model's context anyway.
const MAX_FILE: u64 = 4 << 20;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Named {
    /// The skill's name.
    pub name: String,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct FileOf {
    /// The skill's name.
    pub name: String,
    /// The file's path inside the skill, as the `skill` tool lists it.
    pub path: String,
}

#[derive(Deserialize, JsonSchema)]
struct Task {
    /// The work to be done, in a sentence or two.
    task: String,
    /// The role of the agent that will do it.
    role: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Raise {
    /// The skill's name.
    name: String,
    /// One step higher if it is left out.
    confidence: Option<Confidence>,
}

pub struct Tools {
    pub(super) roots: Roots,
    notebook: Option<Notebook>,
    pub sessions: Vec<Session>,
}

impl Tools {
    /// Without a notebook nothing can be written, and without sessions nothing can be run.
    pub fn new(roots: Roots, notebook: Option<Notebook>, sessions: Vec<Session>) -> Result<Self> {
        for (stem, _) in STEMS {
            let offering =
                sessions.iter().filter(|session| session.handlers.scripts.contains_key(stem));
            if offering.clone().count() > 1 {
                let skills = list(offering.map(|session| &session.skill));
                return Err(Error::new(format!("{skills} each have the handler `{stem}`"))
                    .hint("allow only one of them, or start a server for each"));
            }
        }
        Ok(Self { roots, notebook, sessions })
    }

    pub(super) fn list(&self, registry: &Registry) -> Vec<Tool> {
        let index = Some(registry.index()).filter(|index| !index.is_empty());
        let load = format!(
            "Load a skill: its instructions, its other files and the MCP servers it needs. \
             Do so before starting a task that fits its description.\n\n{}",
            index.as_deref().unwrap_or("No skills are installed yet.")
        );
        let hints = || ToolAnnotations::new().destructive(false).open_world(false);
        let reading = [
            tool::<Named>(SKILL, load),
            tool::<FileOf>(FILE, "Read one of a skill's other files."),
            tool::<Task>(MATCH, "Find the skills whose triggers or roles fit a task, best first."),
        ];
        let mut tools = Vec::from(reading.map(|tool| tool.annotate(hints().read_only(true))));
        if self.notebook.is_some() {
            let save = "Save what you learned as a new skill of this project's own.";
            let raise = "Raise the confidence of a skill that has proved itself again.";
            let writing = [tool::<Lesson>(SAVE, save), tool::<Raise>(RAISE, raise)];
            tools.extend(writing.map(|tool| tool.annotate(hints().read_only(false))));
        }
        for (stem, purpose) in STEMS {
            let Some(Session { skill, .. }) = self.session(stem) else { continue };
            let description = format!("{purpose}, as the skill `{skill}` describes.");
            let any = Map::from_iter([("type".to_owned(), "object".into())]);
            tools.push(Tool::new(format!("{HANDLER_PREFIX}{stem}"), description, any));
        }
        tools
    }

    fn session(&self, stem: &str) -> Option<&Session> {
        self.sessions.iter().find(|session| session.handlers.scripts.contains_key(stem))
    }

    /// `None` if no such tool is on offer.
    pub(super) fn call(
        &self,
        registry: &Registry,
        tool: &str,
        args: Value,
    ) -> Option<Result<String>> {
        Some(match (tool, &self.notebook) {
            (SKILL, _) => with(args, |Named { name }| load(registry, &name)),
            (FILE, _) => with(args, |FileOf { name, path }| read(registry, &name, &path)),
            (MATCH, _) => with(args, |Task { task, role }| {
                let matches = matching::matches(registry, &task, role.as_deref());
                serde_json::to_string(&matches).map_err(|why| Error::new(why.to_string()))
            }),
            (SAVE, Some(notebook)) => with(args, |lesson| {
                Ok(format!("Saved in `{}`.", notebook.save(registry, &lesson)?.display()))
            }),
            (RAISE, Some(notebook)) => with(args, |Raise { name, confidence }| {
                Ok(match notebook.raise(registry.find(&name)?, confidence)? {
                    (Some(old), new) if old == new => format!("`{name}` is already at {new}."),
                    (Some(old), new) => format!("- confidence: {old}\n+ confidence: {new}"),
                    (None, new) => format!("+ confidence: {new}"),
                })
            }),
            _ => {
                let stem = tool.strip_prefix(HANDLER_PREFIX)?;
                self.session(stem)?.call(stem, &args).map(|result| match result {
                    Value::String(text) => text,
                    other => other.to_string(),
                })
            }
        })
    }
}

pub(super) fn tool<Input: JsonSchema + 'static>(
    name: &'static str,
    description: impl Into<String>,
) -> Tool {
    Tool::new(name, description.into(), Map::new()).with_input_schema::<Input>()
}

/// `None` is the answer of a tool that is not on offer.
pub(super) fn respond(
    tool: &str,
    answer: Option<Result<String>>,
) -> Result<CallToolResponse, ErrorData> {
    match answer {
        Some(Ok(text)) => Ok(CallToolResult::success(vec![ContentBlock::text(text)]).into()),
        Some(Err(error)) => {
            Ok(CallToolResult::error(vec![ContentBlock::text(error.to_string())]).into())
        }
        None => Err(ErrorData::invalid_params(format!("there is no tool `{tool}`"), None)),
    }
}

pub(super) fn with<T: DeserializeOwned>(
    args: Value,
    work: impl FnOnce(T) -> Result<String>,
) -> Result<String> {
    work(serde_json::from_value(args).map_err(|why| Error::new(format!("bad arguments: {why}")))?)
}

pub(super) fn load(registry: &Registry, name: &str) -> Result<String> {
    let skill = registry.find(name)?;
    let (dir, mut text) = (skill.folder()?, registry.invoke(name)?);
    let mut notes = Vec::from_iter(skill.warnings().map(|warning| warning.message));
    let files = contents::others(dir).unwrap_or_else(|error| {
        notes.push(format!("its files could not be listed: {error}"));
        Vec::new()
    });
    let sections = [
        (format!("Its other files, in `{}` (read them with `{FILE}`)", dir.display()), files),
        ("MCP servers that it needs".to_owned(), skill.mcps().map(str::to_owned).collect()),
        ("Warnings".to_owned(), notes),
    ];
    for (heading, items) in sections.iter().filter(|(_, items)| !items.is_empty()) {
        text += &format!("\n\n{heading}:\n- {}", items.join("\n- "));
    }
    Ok(text)
}

pub(super) fn read(registry: &Registry, name: &str, path: &str) -> Result<String> {
    let file = contents::locate(registry.find(name)?.folder()?, path)?;
    let Ok(text) = Text::decode(&fs::read(&file, MAX_FILE)?.unwrap_or_default()) else {
        let hint = format!("it is at `{}`", file.display());
        return Err(Error::new(format!("`{path}` is not text")).hint(hint));
    };
    Ok(text.content)
}
