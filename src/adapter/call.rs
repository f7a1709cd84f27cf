//! From what a host sends to what Claude Code would have sent.

use std::path::{Component, Path, PathBuf};

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::{Adapter, matching, patch};
use crate::model::{Error, Result};
use crate::package::Hook;

const FILE_TOOLS: [&str; 4] = ["Read", "Write", "Edit", "NotebookEdit"];

/// One event. A patch of three files is three calls.
pub struct Call {
    input: Value,
    /// Each name that Claude Code may know the tool by. A host may not say where a server's name ends.
    tool_names: Vec<String>,
    /// The arguments as the host sent them, unless they were made into something else.
    pub sent: Option<Value>,
}

impl Call {
    /// What to give a hook, if it is one for this call.
    pub fn input_for(&self, hook: &Hook, project: &Path) -> Option<Value> {
        let mut input = self.input.clone();
        let matcher = hook.matcher.as_deref().unwrap_or_default();
        if self.tool_names.is_empty() {
            let subject = ["source", "trigger", "agent_type", "notification_type"]
                .into_iter()
                .find_map(|key| input[key].as_str());
            return subject
                .is_none_or(|subject| matching::matches(matcher, subject))
                .then(|| input.clone());
        }
        let is_for_it = |name: &&String| {
            let fits =
                |rule: &String| matching::fits(rule, name, &self.input["tool_input"], project);
            matching::matches(matcher, name) && hook.condition.as_ref().is_none_or(fits)
        };
        input["tool_name"] = json!(self.tool_names.iter().find(is_for_it)?);
        Some(input)
    }
}

impl Adapter<'_> {
    pub(super) fn calls(&self, sent: &[u8]) -> Result<Vec<Call>> {
        // PowerShell puts a byte order mark before what it pipes.
        let sent = encoding_rs::UTF_8.decode(sent).0;
        let fields: Map<_, _> =
            serde_json::from_str(&sent).map_err(|why| Error::new(why.to_string()))?;
        let mut input = Value::Object(fields);
        let tool_name = |input: &Value| input["tool_name"].as_str().map(str::to_owned);
        if self.set.written_for.is_some() {
            return Ok(vec![Call {
                tool_names: tool_name(&input).into_iter().collect(),
                input,
                sent: None,
            }]);
        }
        self.add_claudes_keys(&mut input);
        let event = self.event();
        input["hook_event_name"] = json!(event);
        if !input["cwd"].is_string() {
            input["cwd"] = json!(self.around.project);
        }
        if event == "SessionStart" && input["source"].as_str().is_none_or(|source| source == "new")
        {
            input["source"] = json!("startup");
        }
        if let Some(count) = input["stop_hook_active"].as_u64() {
            input["stop_hook_active"] = json!(count > 0);
        }
        if event == "UserPromptSubmit" && !input["prompt"].is_string() {
            return Err(Error::new("it has no prompt"));
        }
        if !event.contains("Tool") && event != "PermissionRequest" {
            return Ok(vec![Call { input, tool_names: Vec::new(), sent: None }]);
        }

        let own_name = tool_name(&input).ok_or_else(|| Error::new("it names no tool"))?;
        let known = self.dialect.tools.iter().find(|(_, own)| *own == own_name);
        let name = known.map_or(&*own_name, |(claudes, _)| claudes);
        let uses = self.uses(name, &input["tool_input"])?;
        let is_as_sent =
            uses.len() == 1 && name != "WebFetch" && patch_in(name, &input["tool_input"]).is_none();
        let sent = is_as_sent.then(|| input["tool_input"].clone());
        let call = |(name, mut arguments): (&str, Value)| {
            let mut input = input.clone();
            if let (Some(path), true) =
                (arguments["file_path"].as_str(), FILE_TOOLS.contains(&name))
            {
                let path = Path::new(input["cwd"].as_str().unwrap_or_default()).join(path);
                arguments["file_path"] = json!(without_dots(&path));
            }
            input["tool_input"] = arguments;
            let mut tool_names =
                if known.is_some() { Vec::new() } else { self.server_tool_names(name) };
            tool_names.push(name.to_owned());
            // One tool of a host's may do the work of several of Claude Code's.
            let others = self.dialect.tools.iter().filter(|(claudes, own)| {
                *own == own_name && Some(claudes) != known.map(|(first, _)| first)
            });
            tool_names.extend(others.map(|(claudes, _)| (*claudes).to_owned()));
            Call { input, tool_names, sent: sent.clone() }
        };
        Ok(uses.into_iter().map(call).collect())
    }

    /// The uses of Claude Code's tools that one use of the host's comes to.
    fn uses<'a>(&self, tool: &'a str, arguments: &Value) -> Result<Vec<(&'a str, Value)>> {
        match tool {
            _ if let Some(patch) = patch_in(tool, arguments) => patch::uses(patch),
            "apply_patch" => Err(Error::new("its patch is in no form that skillpm knows")),
            _ if FILE_TOOLS.contains(&tool) => {
                let each = arguments["replacements"]
                    .as_array()
                    .map_or(std::slice::from_ref(arguments), Vec::as_slice);
                let translate = |arguments: &Value| {
                    let mut arguments = arguments.clone();
                    self.add_claudes_keys(&mut arguments);
                    let has_path = arguments["file_path"].is_string();
                    has_path
                        .then_some((tool, arguments))
                        .ok_or_else(|| Error::new(format!("its `{tool}` names no file")))
                };
                each.iter().map(translate).collect()
            }
            "Bash" if !arguments["command"].is_string() => {
                Err(Error::new("its `Bash` has no command"))
            }
            "WebFetch" if !arguments["url"].is_string() => {
                // Some hosts take several addresses, in a list or in a prompt.
                let text = arguments.to_string();
                let words = text.split(|c: char| c.is_whitespace() || "\"'\\<>".contains(c));
                let urls = words
                    .filter_map(|word| Some(&word[word.find("http")?..]))
                    .filter(|url| url.contains("://"));
                let uses: Vec<_> = urls
                    .map(|url| (tool, json!({ "url": url, "prompt": arguments["prompt"] })))
                    .collect();
                if uses.is_empty() {
                    Err(Error::new("its `WebFetch` names no address"))
                } else {
                    Ok(uses)
                }
            }
            _ => {
                let mut arguments = arguments.clone();
                if self.dialect.tools.iter().any(|(claudes, _)| *claudes == tool) {
                    self.add_claudes_keys(&mut arguments);
                }
                Ok(vec![(tool, arguments)])
            }
        }
    }

    fn add_claudes_keys(&self, object: &mut Value) {
        for (claudes, own) in self.dialect.keys {
            if let (None, Some(value)) = (object.get(claudes), object.get(own)) {
                object[claudes] = value.clone();
            }
        }
    }

    /// What Claude Code would call the tool, for each server that the host's name for it may mean.
    fn server_tool_names(&self, own_name: &str) -> Vec<String> {
        let plugin = &self.around.plugin;
        let rules =
            self.set.hooks.iter().flat_map(|hook| hook.matcher.iter().chain(&hook.condition));
        let words =
            rules.flat_map(|rule| rule.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)));
        let in_rules =
            words.flat_map(|word| word.split("__")).filter(|word| !["", "mcp"].contains(word));
        let known: Vec<_> = self.table.servers.iter().map(String::as_str).chain(in_rules).collect();
        let mut names = Vec::new();
        for (start, between) in self.dialect.server_tools {
            let Some(rest) = own_name.strip_prefix(start) else { continue };
            let splits: Vec<_> = match *between {
                "" => known.iter().chain(&["server"]).map(|server| (*server, rest)).collect(),
                _ => rest
                    .match_indices(between)
                    .map(|(at, _)| (&rest[..at], &rest[at + between.len()..]))
                    .collect(),
            };
            // Some hosts write `_` for `-`.
            let is_alike =
                |one: &str, other: &str| one.replace('-', "_") == other.replace('-', "_");
            let as_written =
                |name| known.iter().copied().find(|known| is_alike(known, name)).unwrap_or(name);
            for (server, tool) in splits {
                let tool = as_written(tool);
                // The plugin's name is in front of a server's where two clash.
                let is_it = |own: &&String| {
                    is_alike(own, server) || is_alike(&format!("{plugin}-{own}"), server)
                };
                if let Some(own) = self.table.servers.iter().find(is_it) {
                    names.insert(0, format!("mcp__plugin_{plugin}_{own}__{tool}"));
                }
                names.push(format!("mcp__{}__{tool}", as_written(server)));
            }
        }
        names.into_iter().unique().collect()
    }
}

/// Hosts differ in the key that a patch is under. Copilot CLI sends one as all that `Edit` is given.
fn patch_in<'a>(tool: &str, arguments: &'a Value) -> Option<&'a str> {
    let values = arguments.as_object().into_iter().flat_map(Map::values).chain([arguments]);
    let is_lone = arguments.as_object().is_none_or(|fields| fields.len() == 1);
    let may_be_one = tool == "apply_patch" || tool == "Edit" && is_lone;
    values.filter_map(Value::as_str).find(|text| may_be_one && patch::is_one(text))
}

/// Links are not followed, since a guard goes by a file's name.
fn without_dots(path: &Path) -> String {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            _ => plain.push(part),
        }
    }
    plain.display().to_string()
}
