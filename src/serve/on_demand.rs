//! The server for skills on demand. It lists none of them, so its cost in a prompt is fixed.
//!
//! It holds nothing between requests: a search reads each SKILL.md and keeps only its description.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rayon::prelude::*;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::tools::{FILE, FileOf, Named, SKILL, load, read, respond, tool, with};
use crate::agent::ranking::Query;
use crate::agent::{Registry, Skill, Summary};
use crate::model::{Error, Result, nearest};
use crate::sys::fs;

const SEARCH: &str = "skill_search";
const MOST_RESULTS: usize = 8;
/// The standard's limit on a description, in characters.
const MOST_DESCRIBED: usize = 1024;
const LONGEST_QUERY: usize = 2000;

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// The task in plain words, with the tools and formats that it involves.
    query: String,
}

pub struct OnDemand {
    pub folder: PathBuf,
}

impl ServerHandler for OnDemand {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("skillpm", env!("CARGO_PKG_VERSION")))
            .with_instructions(
                "This project has more skills than are listed. Before a specialised task, look for \
                 one with `skill_search`, and load what fits with `skill`.",
            )
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = [
            tool::<Search>(
                SEARCH,
                "Find this project's unlisted skills that fit a task, best first.",
            ),
            tool::<Named>(
                SKILL,
                "Load a skill that the search found: its instructions, and where its files are.",
            ),
            tool::<FileOf>(FILE, "Read one of a skill's other files."),
        ];
        let hints = ToolAnnotations::new().read_only(true).open_world(false);
        Ok(ListToolsResult::with_all_items(tools.map(|tool| tool.annotate(hints.clone())).into()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (folder, args) = (&self.folder, Value::from(request.arguments.unwrap_or_default()));
        let answer = match &*request.name {
            SEARCH => Some(with(args, |Search { query }| search(folder, &query))),
            SKILL => Some(with(args, |Named { name }| load(&only(folder, &name)?, &name))),
            FILE => {
                Some(with(args, |FileOf { name, path }| read(&only(folder, &name)?, &name, &path)))
            }
            _ => None,
        };
        respond(&request.name, answer)
    }
}

fn names_in(folder: &Path) -> Result<Vec<String>> {
    let names =
        fs::entries(folder)?.into_iter().filter_map(|entry| entry.file_name().into_string().ok());
    Ok(names.filter(|name| !name.starts_with('.')).collect())
}

/// A registry of the one skill. The name is joined to a path only once it is known to be a folder's.
fn only(folder: &Path, name: &str) -> Result<Registry> {
    let names = names_in(folder)?;
    if !names.iter().any(|known| known == name) {
        let hint = match nearest(name, names.iter().map(String::as_str)) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("find one with `{SEARCH}`"),
        };
        return Err(Error::missing(format!("no skill called `{name}` is on demand")).hint(hint));
    }
    let mut registry = Registry::new();
    registry.add(Skill::load(folder.join(name))?);
    Ok(registry)
}

fn search(folder: &Path, query: &str) -> Result<String> {
    if query.chars().count() > LONGEST_QUERY {
        return Err(Error::new(format!("a query has at most {LONGEST_QUERY} characters")));
    }
    let names = names_in(folder)?;
    if names.is_empty() {
        return Err(Error::new("no skill is installed on demand here").hint("run `skillpm sync`"));
    }
    let asked = Query::new(query, &[]);
    // A skill that cannot be read hides no other. Loading it by name says what is wrong.
    let describe = |name: &String| {
        let summary = Summary::of(name, Skill::load(folder.join(name)).ok()?.frontmatter());
        let description = summary.description.as_deref().unwrap_or_default();
        let shown = String::from_iter(description.chars().take(MOST_DESCRIBED));
        Some((asked.count(&summary, name), (name.clone(), shown)))
    };
    let found = asked.rank(names.par_iter().filter_map(describe).collect());
    if found.is_empty() || query.trim().is_empty() {
        return Ok("No skill has any of those words. Try others.".to_owned());
    }
    let mut lines = found.iter().take(MOST_RESULTS).map(|(_, (name, description))| {
        format!("- {name}: {}", description.split_whitespace().join(" "))
    });
    Ok(lines.join("\n"))
}
