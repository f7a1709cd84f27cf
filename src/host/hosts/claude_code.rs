use itertools::Itertools;

use super::*;
use crate::host::gaps::Lack;
use crate::sys::{env, fs, text};

const USER_SKILLS: &str = "${CLAUDE_CONFIG_DIR:-~/.claude}/skills";
const STATE: &str = "${CLAUDE_CONFIG_DIR:-~}/.claude.json";

pub const HOST: Host = Host {
    alias: "claude",
    program: "claude",
    shell_variable: "CLAUDECODE",
    traces: &[".claude", "CLAUDE.md"],
    loads: &[USER_SKILLS, ".claude/skills"],
    habits: Habits { loads_hidden: true, ..Habits::USUAL },
    budget,
    plugins: Plugins::AmongSkills,
    render,
    places: &[AGENTS, COMMANDS, RULES, UNSHARED_RULES, SETTINGS_FILE],
    has_rules: true,
    reads_agents_file: |root, members| {
        let own_in =
            |folder: &Path| ["CLAUDE.md", ".claude/CLAUDE.md"].map(|name| folder.join(name));
        let folders = members.iter().map(|member| &**member).chain([root]);
        !folders.flat_map(own_in).any(|file| fs::exists(&file))
            || own_in(root).iter().any(|file| leads_to_agents_file(file, root))
    },
    misses: &[Miss::Plugins],
    refuses: &[NoDescription],
    project_mcp: &[(DIALECT, &[".mcp.json"])],
    user_mcp: &[(DIALECT, &[STATE])],
    reserved_servers: &["workspace"],
    declined_servers: Some((SETTINGS_FILE, "/disabledMcpjsonServers")),
    http_secrets: HttpSecrets::HeadersHelper,
    trusts: |root| {
        projects(root, root.ancestors()).iter().any(|state| state["hasTrustDialogAccepted"] == true)
    },
    keep_unapproved,
    ..Host::new("claude-code", "Claude Code", ".claude/skills", USER_SKILLS)
};

fn render(to: &mut Rendering, part: &Part) -> Result<()> {
    match part {
        Part::Plugin => to.whole_among_skills(),
        Part::Hooks(hooks) => {
            let foreign = hooks.sets.iter().filter(|set| set.written_for.is_some());
            foreign.for_each(|set| to.lacks(Lack::Hooks, &set.event));
        }
        Part::Agent(agent) => {
            let more = tool_lines(&agent.tools) + &own_lines(agent, &["tools", "disallowedTools"]);
            to.agent(&AGENTS, agent, true, |agent| {
                agent.markdown(&format!("name: {}\n{more}", json!(agent.name)))
            })?;
        }
        Part::Command(command) => {
            let more = hint_line(command) + &own_lines(command, &["argument-hint"]);
            let body = &command.body;
            to.command(&COMMANDS, command, &Fillings::NONE, |command| {
                Spelled { body, ..*command }.markdown(&more)
            })?;
        }
        Part::Rule(rule) if !to.lies_in(&RULES) => {
            let is_unshared = copilot::is_kept_from_claudes(to, rule);
            to.rule_in_folder(if is_unshared { &UNSHARED_RULES } else { &RULES }, rule, |paths| {
                let lines: String =
                    paths.iter().map(|path| format!("  - {}\n", json!(path))).collect();
                if paths.is_empty() { lines } else { format!("---\npaths:\n{lines}---\n") }
            })?;
        }
        Part::Rule(_) => {}
        _ => to.as_usual(part)?,
    }
    Ok(())
}

const SETTINGS_FILE: Place = Place { project: ".claude/settings.json", user: "" };

const AGENTS: Place =
    Place { project: ".claude/agents/*.md", user: "${CLAUDE_CONFIG_DIR:-~/.claude}/agents/*.md" };

/// Copilot CLI reads a project's commands and rules here too.
pub const COMMANDS: Place = Place {
    project: ".claude/commands/*.md",
    user: "${CLAUDE_CONFIG_DIR:-~/.claude}/commands/*.md",
};
pub const RULES: Place =
    Place { project: ".claude/rules/*.md", user: "${CLAUDE_CONFIG_DIR:-~/.claude}/rules/*.md" };

/// Claude Code looks into a hidden folder, and Copilot CLI does not.
const UNSHARED_RULES: Place = Place { project: ".claude/rules/.claude-only/*.md", user: "" };

/// Whether a host's own file of instructions is a link to the `AGENTS.md` in `root`, or imports it.
pub fn leads_to_agents_file(file: &Path, root: &Path) -> bool {
    let is_import = |word: &str| {
        word.starts_with('@') && word.trim_start_matches(['@', '.', '/']) == "AGENTS.md"
    };
    let text = text::read(file).ok().flatten().unwrap_or_default();
    text.content.split_whitespace().any(is_import)
        || fs::real_path(file).ok() == fs::real_path(&root.join("AGENTS.md")).ok()
}

fn tool_lines(tools: &Tools) -> String {
    let denied = Some(&tools.denied).filter(|denied| !denied.is_empty());
    let lists = [("tools", tools.allowed.as_ref()), ("disallowedTools", denied)];
    let line = |(key, tools): (_, Option<&Vec<String>>)| {
        let known = tools?
            .iter()
            .filter(|tool| tool.starts_with(char::is_uppercase) || tool.starts_with("mcp__"));
        Some(format!("{key}: {}\n", json!(Vec::from_iter(known.unique()))))
    };
    lists.into_iter().filter_map(line).collect()
}

/// The fields that a file in another dialect has for Claude Code, but for those that are `said` already.
fn own_lines(prompt: &Prompt, said: &[&str]) -> String {
    let fields = prompt.written.iter().flat_map(|written| &written.for_claude);
    let line = |(key, value): &(String, Value)| {
        let number = value.as_str().and_then(|text| text.parse::<u64>().ok());
        format!("{}: {}\n", json!(key), number.map_or(value.clone(), Value::from))
    };
    let is_said = |key: &str| said.contains(&key) || ["name", "description"].contains(&key);
    fields.filter(|(key, _)| !is_said(key)).map(line).collect()
}

pub const DIALECT: Dialect = &Spelling {
    syntax: Syntax::StrictJson,
    has_defaults: true,
    environment: Environment::Whole,
    timeouts: &[("timeout", 1000)],
    http: |Http { transport, url, headers, helper, .. }| {
        Ok(json!({ "type": transport, "url": url, "headers": headers, "headersHelper": helper }))
    },
    ..Spelling::new("claude")
};

/// A hundredth of a window of a million tokens, at three characters a token.
fn budget(root: &Path) -> Option<Budget> {
    let files = [
        ".claude/settings.local.json",
        ".claude/settings.json",
        "${CLAUDE_CONFIG_DIR:-~/.claude}/settings.json",
    ];
    let layers = files.map(|file| settings(root, file));
    let fraction = layers.iter().find_map(|it| it["skillListingBudgetFraction"].as_f64());
    let exact = env::var("SLASH_COMMAND_TOOL_CHAR_BUDGET").and_then(|size| size.parse().ok());
    Some(Budget {
        size: exact.unwrap_or((3_000_000.0 * fraction.unwrap_or(0.01)) as usize),
        built_in: 6_400,
        bare_line: |name| name + "- \n".len(),
        markup: |_| ": ".len(),
        longest_description: 1_536,
        descriptions: Descriptions::WholeOrNone,
        raised_by: "`skillListingBudgetFraction` in `.claude/settings.json`",
    })
}

/// What Claude Code remembers of each of these folders.
fn projects<'a>(root: &Path, dirs: impl IntoIterator<Item = &'a Path>) -> Vec<Value> {
    let keys = dirs.into_iter().map(|dir| dir.to_string_lossy().replace('\\', "/"));
    settings_under(root, STATE, "projects", &Vec::from_iter(keys))
}

fn keep_unapproved(root: &Path, servers: &mut Vec<&str>) {
    for layer in [
        &projects(root, [root]).pop().unwrap_or_default(),
        &settings(root, ".claude/settings.local.json"),
        &settings(root, ".claude/settings.json"),
        &settings(root, "${CLAUDE_CONFIG_DIR:-~/.claude}/settings.json"),
    ] {
        let enables_all = layer["enableAllProjectMcpServers"] == true;
        servers.retain(|name| !enables_all && !lists(&layer["enabledMcpjsonServers"], name));
    }
}
