//! The tools that an agent may use, by Claude Code's names for them.

use serde_json::Value;

use super::document::Document;
use super::tool_names;

/// What other hosts, and older versions of Claude Code, call a tool or a set of them.
const ALIASES: [(&str, &[&str]); 8] = [
    ("bash execute shell powershell runcommands runinterminal run_shell_command", &["Bash"]),
    ("read view read_file readfile notebookread", &["Read"]),
    ("edit editfiles multiedit replace", &["Edit"]),
    ("write create write_file", &["Write"]),
    ("search codebase", &["Read", "Grep", "Glob"]),
    ("grep grep_search", &["Grep"]),
    ("web fetch web_fetch", &["WebFetch", "WebSearch"]),
    ("agent task", &["Agent"]),
];

const DENYING: [&str; 2] = ["disallowedTools", "disallowed-tools"];

#[derive(Debug, Default)]
pub struct Tools {
    /// `None` stands for all.
    pub allowed: Option<Vec<String>>,
    pub denied: Vec<String>,
    /// It has a limit that could not be read, so no host can be told to hold it to that.
    pub is_in_doubt: bool,
}

impl Tools {
    pub fn of(agent: &Document) -> Self {
        let named = |key| agent.fields.get(key).filter(|value| !value.is_null()).map(names);
        let is_map = agent.fields.get("tools").is_some_and(Value::is_object);
        let mut allowed =
            named("tools").filter(|tools| !is_map && !tools.iter().any(|tool| tool == "*"));
        if let Some(allowed) = allowed.as_mut().filter(|_| agent.fields.contains_key("memory")) {
            allowed.extend(["Read", "Write", "Edit"].map(str::to_owned));
        }
        let mut denied = Vec::from_iter(DENYING.into_iter().filter_map(named).flatten());
        denied.extend(switched_off(agent));
        let is_garbled = DENYING
            .into_iter()
            .chain(["tools", "readonly", "permission", "permissionMode"])
            .any(|key| agent.garbles(key));
        let is_no_list = |key| {
            agent.fields.get(key).is_some_and(|value| value.is_object() || value.is_boolean())
        };
        let is_no_name = |tool: &String| {
            !tool.chars().all(|c| c.is_alphanumeric() || "_-.*".contains(c)) || tool == "*"
        };
        let is_all_withheld = agent
            .fields
            .get("permission")
            .is_some_and(|value| value.is_string() && *value != "allow");
        let is_in_doubt = is_garbled
            || is_all_withheld
            || DENYING.into_iter().any(is_no_list)
            || denied.iter().any(is_no_name);
        Self { allowed, denied, is_in_doubt }
    }

    pub fn is_limited(&self) -> bool {
        self.allowed.is_some() || !self.denied.is_empty()
    }

    pub fn has(&self, tool: &str) -> bool {
        let is_in =
            |tools: &Vec<String>| tools.iter().any(|known| known.eq_ignore_ascii_case(tool));
        // Through another agent, one that is denied a tool could have it all the same.
        let is_way_round = tool == "Agent" && self.allowed.is_none() && self.is_limited();
        self.allowed.as_ref().is_none_or(is_in) && !is_in(&self.denied) && !is_way_round
    }

    /// Either tool can give a file any content.
    pub fn can_write(&self) -> bool {
        self.has("Write") || self.has("Edit")
    }

    /// Each server's tool that it may use, with `*` for any server or tool. A list of what is
    /// allowed cannot say "all but this one", so an agent that is denied one gets only those it names.
    pub fn of_servers(&self, plugin: &str) -> Vec<(&str, &str)> {
        let is_denied_any = self.denied.iter().any(|tool| tool.starts_with("mcp__"));
        let Some(allowed) = &self.allowed else {
            return if is_denied_any { Vec::new() } else { vec![("*", "*")] };
        };
        let named = allowed.iter().filter(|tool| {
            !self.denied.iter().any(|denied| tool.starts_with(denied.trim_end_matches('*')))
        });
        let split = named
            .filter_map(|tool| tool.strip_prefix("mcp__"))
            .map(|rest| rest.split_once("__").unwrap_or((rest, "*")));
        let own = format!("plugin_{plugin}_");
        split.map(|(server, tool)| (server.strip_prefix(&own).unwrap_or(server), tool)).collect()
    }
}

fn names(field: &Value) -> Vec<String> {
    let mut names = Vec::new();
    for word in tool_names(field) {
        // `Bash(git *)` is a rule for a tool.
        let word = word.split('(').next().unwrap_or_default();
        // To Copilot, `edit/editFiles` is one tool of a set, and `github/*` all those of a server.
        let (set, tool) = word.split_once('/').unwrap_or((word, "*"));
        match (aliased(set), tool) {
            (Some(tools), "*") => names.extend(tools),
            // Reading a test's failure is in the set `execute`, and is no shell.
            (Some(tools), _) if set == "execute" => {
                names.extend(aliased(tool).filter(|own| *own == tools).into_iter().flatten())
            }
            (Some(tools), _) => names.extend(aliased(tool).unwrap_or(tools)),
            (None, _) if set == word || set == "vscode" => names.push(set.to_owned()),
            (None, "*") => names.push(format!("mcp__{set}")),
            (None, _) => names.push(format!("mcp__{set}__{}", tool.replace('/', "_"))),
        }
    }
    names
}

fn aliased(name: &str) -> Option<Vec<String>> {
    let is_it = |alias: &str| alias.eq_ignore_ascii_case(name);
    let (_, tools) = ALIASES.iter().find(|(aliases, _)| aliases.split(' ').any(is_it))?;
    Some(tools.iter().map(|tool| (*tool).to_owned()).collect())
}

/// What is taken away by other means than a list: a mode in which the agent only reads, or OpenCode's
/// maps, such as `tools: { bash: false }` and `permission: { edit: deny }`. A tool that is only partly
/// allowed, or only once the user has been asked, is taken away whole.
fn switched_off(agent: &Document) -> Vec<String> {
    let field = |key| agent.fields.get(key).unwrap_or(&Value::Null);
    let is_on = |value: &Value| *value == true || *value == "true" || *value == "allow";
    let only_reads = ![Value::Null, false.into(), "false".into()].contains(field("readonly"))
        || field("permissionMode") == "plan";
    let maps = ["tools", "permission"].into_iter().filter_map(|key| field(key).as_object());
    let off = maps.flatten().filter(|(_, value)| !is_on(value)).map(|(tool, _)| tool.as_str());
    let named = |tools: &[&str]| tools.iter().map(|tool| (*tool).to_owned()).collect();
    let by_claudes_names = |tool: &str| match tool {
        "edit" | "write" | "patch" => named(&["Write", "Edit"]),
        "glob" | "list" => named(&["Glob"]),
        "webfetch" => named(&["WebFetch"]),
        "websearch" => named(&["WebSearch"]),
        "todowrite" | "todoread" => named(&["TodoWrite"]),
        "skill" => named(&["Skill"]),
        _ if let Some(tools) = aliased(tool) => tools,
        _ if let Some(server) = tool.strip_suffix("_*") => vec![format!("mcp__{server}")],
        // No other host has a word for it, which puts the limit in doubt.
        _ => vec![format!("`{tool}`")],
    };
    off.chain(["bash", "edit"].into_iter().filter(|_| only_reads))
        .flat_map(by_claudes_names)
        .collect()
}

/// rulesync keeps a host's own fields in a map. This gives the agent as each such host reads it, by its id.
pub fn for_other_hosts(agent: &Document) -> impl Iterator<Item = (&'static str, Document)> {
    let nests = [
        ("copilot", "github-copilot"),
        ("cursor", "cursor"),
        ("geminicli", "gemini-cli"),
        ("opencode", "opencode"),
    ];
    nests.into_iter().filter_map(|(key, host)| {
        let mut own = agent.clone();
        own.fields.extend(agent.fields.get(key)?.as_object()?.clone());
        Some((host, own))
    })
}
