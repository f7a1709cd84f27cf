use std::path::PathBuf;

use regex::Regex;

use super::*;
use crate::host::facts::Loss;
use crate::model::{Digest, Notice, Secret, VarName, pattern};
use crate::project::dotenv;
use crate::sys::text;

const USER_SKILLS: &str = "${GEMINI_CLI_HOME:-~}/.gemini/skills";

#[rustfmt::skip]
pub const HOST: Host = Host {
    alias: "gemini",
    program: "gemini",
    shell_variable: "GEMINI_CLI",
    traces: &[".gemini", "GEMINI.md"],
    loads: &[".agents/skills", ".gemini/skills", "${GEMINI_CLI_HOME:-~}/.agents/skills", USER_SKILLS],
    ignore_file: Some(".geminiignore"),
    render,
    places: &[AGENTS, COMMANDS, SETTINGS_FILE, USER_RULES],
    has_rules: true,
    reads_agents_file: |root, _| {
        let names = &settings(root, SETTINGS_FILE.project)["context"]["fileName"];
        names == "AGENTS.md" || lists(names, "AGENTS.md") || claude_code::leads_to_agents_file(&root.join("GEMINI.md"), root)
    },
    hooks: Some(&HOOKS),
    misses: &[Miss::Skills(".gemini/skills"), Miss::All(AGENTS), Miss::All(COMMANDS), Miss::All(SETTINGS_FILE)],
    refuses: &[NoName, NoDescription, HiddenFolder],
    project_mcp: &[(DIALECT, &[".gemini/settings.json"])],
    user_mcp: &[(DIALECT, &["${GEMINI_CLI_HOME:-~}/.gemini/settings.json"])],
    trusts: |root| {
        let levels = settings(root, "${GEMINI_CLI_HOME:-~}/.gemini/trustedFolders.json");
        let nearest = root.ancestors().find_map(|dir| levels.get(&*dir.to_string_lossy()));
        let never_asks = settings(root, SETTINGS_FILE.user)["security"]["folderTrust"]["enabled"] == false;
        never_asks || nearest.is_some_and(|level| level != "DO_NOT_TRUST")
    },
    unapproved_pieces: unacknowledged_agents,
    loses,
    pitfall,
    ..Host::new("gemini-cli", "Gemini CLI", ".agents/skills", USER_SKILLS)
};

const DIALECT: Dialect = &Spelling {
    syntax: Syntax::CommentedJson,
    has_defaults: true,
    has_cwd: true,
    timeouts: &[("timeout", 1000)],
    launcher: Launcher::OnlyForUser,
    ..Spelling::new("gemini")
};

fn pitfall(root: &Path) -> Option<Notice> {
    let names_files = |file| !settings(root, file)["context"]["fileName"].is_null();
    let notice = Notice::new("Gemini CLI takes the project's `context.fileName` in place of yours");
    [SETTINGS_FILE.project, SETTINGS_FILE.user]
        .into_iter()
        .all(names_files)
        .then(|| notice.hint("list the files that you need in `.gemini/settings.json` too"))
}

fn loses(root: &Path, name: &VarName, value: &Secret) -> Option<Loss> {
    if let Ok(Some(own)) = text::read(&root.join(".gemini/.env"))
        && !dotenv::parse(&own.content).0.contains_key(name)
    {
        return Some((
            "it reads `.gemini/.env` in place of `.env`",
            "move what `.gemini/.env` holds into `.env`, and delete it",
        ));
    }
    let mut after_dollars = value.expose().split('$').skip(1);
    let has_reference =
        after_dollars.any(|rest| rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'));
    has_reference.then_some((
        "it takes a `$` in the value for the start of another variable",
        "get a value with no `$` in it",
    ))
}

/// Gemini CLI passes over a project's agent until the user has acknowledged that very text.
fn unacknowledged_agents(root: &Path, pieces: &[PathBuf]) -> Vec<String> {
    let all = settings(root, "${GEMINI_CLI_HOME:-~}/.gemini/acknowledgments/agents.json");
    let (digests, folder) = (&all[&*root.to_string_lossy()], root.join(".gemini/agents"));
    let mut waiting = Vec::new();
    for file in pieces.iter().filter(|file| file.starts_with(&folder)) {
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        if let Ok(Some(text)) = text::read(file)
            && digests[&*name] != Digest::of(&text.content).hex()
        {
            waiting.push(format!("the agent `{name}`"));
        }
    }
    waiting
}

fn render(to: &mut Rendering, part: &Part) -> Result<()> {
    match part {
        Part::Agent(agent) => {
            let limit = tool_list(&agent.tools, to.package.name().as_str());
            to.agent(&AGENTS, agent, true, |agent| spell_agent(agent, &limit))
        }
        Part::Command(command) => to.command(&COMMANDS, command, &FILLINGS, spell_command),
        Part::Rule(rule) if to.places.scope == Scope::User => to.rule_in_file(&USER_RULES, rule),
        Part::Rule(rule) => {
            // It saves what it is told to remember in the first file of the list, which must be no copy.
            to.list_file("/context/fileName", "./GEMINI.md");
            to.rule_in_list("/context/fileName", rule)
        }
        Part::ForPeople(_) => leave_to_people(to),
        Part::Hooks(hooks) => HOOKS.in_groups(to, hooks, &SETTINGS_FILE, |entry| {
            json!({ "type": "command", "command": entry.command_that_passes(), "timeout": entry.timeout(1000.0) })
        }),
        _ => to.as_usual(part),
    }
}

const AGENTS: Place =
    Place { project: ".gemini/agents/*.md", user: "${GEMINI_CLI_HOME:-~}/.gemini/agents/*.md" };

const COMMANDS: Place = Place {
    project: ".gemini/commands/*.toml",
    user: "${GEMINI_CLI_HOME:-~}/.gemini/commands/*.toml",
};

const SETTINGS_FILE: Place =
    Place { project: ".gemini/settings.json", user: "${GEMINI_CLI_HOME:-~}/.gemini/settings.json" };

const USER_RULES: Place = Place { project: "", user: "${GEMINI_CLI_HOME:-~}/.gemini/GEMINI.md" };

const FILLINGS: Fillings = Fillings {
    arguments: Some("{{args}}"),
    has_numbers: false,
    span: Some(("!{", "}")),
    marks: &["!{", "@{"],
};

fn spell_command(command: &Spelled) -> String {
    toml_lines(&[("description", command.description), ("prompt", command.body)])
}

/// Gemini CLI stops an agent whose text has a `${word}` that it has no value for.
fn spell_agent(agent: &Spelled, limit: &str) -> String {
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{(\w+)\}"));
    let body = &REFERENCE.replace_all(agent.body, "$${ $1 }");
    Spelled { body, ..*agent }.markdown(&format!("name: {}\n{limit}", json!(agent.name)))
}

fn tool_list(tools: &Tools, plugin: &str) -> String {
    // No agent of Gemini CLI's can start another.
    let own = HOOKS.tools.iter().filter(|(claudes, _)| *claudes != "Agent" && tools.has(claudes));
    let of_servers = tools.of_servers(plugin).into_iter().map(|names| match names {
        ("*", _) => "mcp_*".to_owned(),
        (server, tool) => format!("mcp_{server}_{tool}"),
    });
    let all: Vec<_> = own.map(|(_, own)| (*own).to_owned()).chain(of_servers).collect();
    if tools.is_limited() { format!("tools: {}\n", json!(all)) } else { String::new() }
}

/// The model is not shown a skill that is disabled, and a person starts it through a command.
fn leave_to_people(to: &mut Rendering) -> Result<()> {
    let Some(folder) = to.skills else { return Ok(()) };
    let name = json!(to.name);
    let path = format!("{}/{}/SKILL.md", folder.name, to.name);
    let body = &format!("Read `{path}`, and do what it says. {{{{args}}}}");
    let description = &format!("Starts the skill {}.", to.name);
    to.file(&COMMANDS, "", spell_command(&Spelled { name: to.name.as_str(), description, body }))?;
    to.entry(&SETTINGS_FILE, Key::Setting(format!("/skills/disabled/{}", member_name(&name))), name)
}

/// Its `PreCompress` is no `PreCompact`: it comes before every turn.
#[rustfmt::skip]
const HOOKS: HookDialect = HookDialect {
    id: "gemini-cli",
    events: &[
        ("SessionStart", "SessionStart"), ("UserPromptSubmit", "BeforeAgent"),
        ("PreToolUse", "BeforeTool"), ("PostToolUse", "AfterTool"), ("Notification", "Notification"),
        ("Stop", "AfterAgent"), ("SessionEnd", "SessionEnd"),
    ],
    tools: &[
        ("Bash", "run_shell_command"), ("Read", "read_file"), ("Write", "write_file"),
        ("Edit", "replace"), ("Grep", "grep_search"), ("Glob", "glob"), ("Glob", "list_directory"),
        ("WebFetch", "web_fetch"), ("WebSearch", "google_web_search"), ("TodoWrite", "write_todos"),
        ("Skill", "activate_skill"), ("Agent", "invoke_agent"),
    ],
    unseen_tools: &[],
    keys: &[
        ("last_assistant_message", "prompt_response"), ("path", "dir_path"), ("glob", "include_pattern"),
        ("skill", "name"), ("subagent_type", "agent_name"),
    ],
    server_tools: &[("mcp_", "_")],
    can_ask: false,
    has_async: false,
    answer: |event, verdict| {
        let mut answer = verdict.as_usual(event);
        if let Some(reason) = &verdict.refusal {
            (answer["decision"], answer["reason"]) = (json!("deny"), json!(reason));
        } else if let Some(arguments) = &verdict.arguments {
            answer["hookSpecificOutput"]["tool_input"] = arguments.clone();
        }
        answer
    },
};
