use super::*;
use crate::host::output::WantedCopy;
use crate::model::{self, Notice};
use crate::plugin::{self, Parts, Reading};
use crate::skill::{File, Files, remove_fields};
use crate::sys::{env, fs};

const USER_SKILLS: &str = "${COPILOT_HOME:-~/.copilot}/skills";

#[rustfmt::skip]
pub const HOST: Host = Host {
    alias: "copilot",
    program: "copilot",
    shell_variable: "COPILOT_CLI",
    traces: &[".github/copilot-instructions.md", ".github/mcp.json", ".copilot"],
    loads: &[".github/skills", ".agents/skills", ".claude/skills", USER_SKILLS, "${COPILOT_HOME:-~/.agents}/skills"],
    habits: Habits::RECURSIVE,
    budget,
    plugins: Plugins::Enabled,
    render,
    places: &[PROJECT_SETTINGS, MARKETPLACE, TAMED, AGENTS, COMMANDS, RULES, HOOK_FILES],
    has_rules: true,
    hooks: Some(&HOOKS),
    only_at_root: &[HOOK_FILES],
    refuses: &[LooseYaml, LongDescription, HiddenFolder],
    project_mcp: &[(claude_code::DIALECT, &[".mcp.json", ".github/mcp.json"])],
    user_mcp: &[(claude_code::DIALECT, &["${COPILOT_HOME:-~/.copilot}/mcp-config.json"])],
    trusts: |root| {
        let config = settings(root, "${COPILOT_HOME:-~/.copilot}/config.json");
        root.ancestors().any(|dir| lists(&config["trustedFolders"], &dir.to_string_lossy()))
    },
    pitfall,
    ..Host::new("github-copilot", "GitHub Copilot", ".agents/skills", USER_SKILLS)
};

/// It names the skills that do not fit after the list, where they cost nothing of the budget.
fn budget(_: &Path) -> Option<Budget> {
    Some(Budget {
        size: env::var("SKILL_CHAR_BUDGET").and_then(|size| size.parse().ok()).unwrap_or(15_000),
        built_in: 0,
        bare_line: |_| 0,
        markup: |name| name + 94,
        longest_description: 1_024,
        descriptions: Descriptions::WholeOrNone,
        raised_by: "the variable `SKILL_CHAR_BUDGET`",
    })
}

fn pitfall(root: &Path) -> Option<Notice> {
    let has_both =
        fs::exists(&root.join(".mcp.json")) && fs::exists(&root.join(".github/mcp.json"));
    let notice = Notice::new("Copilot CLI ignores `.github/mcp.json` while there is a `.mcp.json`");
    has_both.then(|| notice.hint("move its servers into `.mcp.json`"))
}

const PROJECT_SETTINGS: Place = Place { project: ".github/copilot/settings.json", user: "" };
const MARKETPLACE: Place =
    Place { project: ".agents/plugins/.claude-plugin/marketplace.json", user: "" };

/// The plugins that it must not load as they are.
const TAMED: Place = Place { project: ".agents/plugins/_copilot", user: "" };

pub const AGENTS: Place = Place {
    project: ".github/agents/*.agent.md",
    user: "${COPILOT_HOME:-~/.copilot}/agents/*.agent.md",
};

/// Other hosts read `.agents/skills`, and have commands of their own.
const COMMANDS: Place = Place { project: ".github/skills", user: USER_SKILLS };

pub const RULES: Place = Place {
    project: ".github/instructions/*.instructions.md",
    user: "${COPILOT_HOME:-~/.copilot}/instructions/*.instructions.md",
};

/// Copilot CLI and VS Code read a project's rules for Claude Code beside their own. This says whether
/// they must not find this one there, since they have it already or are not to have it.
pub fn is_kept_from_claudes(to: &Rendering, rule: &Rule) -> bool {
    let mut readers =
        to.hosts.iter().map(|host| host.id).filter(|id| [HOST.id, vscode::HOST.id].contains(id));
    let is_kept = to.lies_in(&RULES) || readers.any(|id| !to.is_rule_for(rule, id));
    is_kept && to.places.scope == Scope::Project
}

pub const HOOK_FILES: Place =
    Place { project: ".github/hooks/*.json", user: "${COPILOT_HOME:-~/.copilot}/hooks/*.json" };

fn render(to: &mut Rendering, part: &Part) -> Result<()> {
    match part {
        Part::Plugin if HOST.loads_whole_plugins_in(to.places) => {
            enable(to).and_then(|()| to.as_usual(part))
        }
        Part::Agent(agent) => render_agent(to, agent),
        Part::Command(command) => {
            let is_claudes = to.lies_in(&claude_code::COMMANDS)
                || to.places.scope == Scope::Project
                    && command.written.is_some()
                    && to.is_beside(claude_code::HOST.id);
            if is_claudes {
                Ok(())
            } else {
                to.command_as_skill(to.places.folder(&COMMANDS)?, command)
            }
        }
        Part::Rule(rule) => render_rule(to, rule),
        Part::Hooks(hooks) => render_hooks(to, hooks),
        _ => to.as_usual(part),
    }
}

pub fn render_rule(to: &mut Rendering, rule: &Rule) -> Result<()> {
    let is_claudes = to.places.scope == Scope::Project
        && to.is_rule_for(rule, claude_code::HOST.id)
        && !is_kept_from_claudes(to, rule);
    if is_claudes || to.lies_in(&claude_code::RULES) {
        return Ok(());
    }
    to.rule_in_folder(&RULES, rule, |paths| {
        let paths = if paths.is_empty() { "**".to_owned() } else { itertools::join(paths, ",") };
        format!("---\napplyTo: {}\n---\n", json!(paths))
    })
}

pub fn render_agent(to: &mut Rendering, agent: &Prompt) -> Result<()> {
    let limit = tool_list(&agent.tools, to.package.name().as_str());
    to.agent(&AGENTS, agent, true, |agent| {
        agent.markdown(&format!("name: {}\n{limit}", json!(agent.name)))
    })
}

fn tool_list(tools: &Tools, plugin: &str) -> String {
    #[rustfmt::skip]
    const SETS: [(&str, &str); 9] = [
        ("Bash", "execute"), ("Read", "read"), ("Write", "edit"), ("Edit", "edit"), ("Grep", "search"),
        ("Glob", "search"), ("WebFetch", "web"), ("TodoWrite", "todo"), ("Agent", "agent"),
    ];
    let own =
        SETS.iter().filter(|(claudes, _)| tools.has(claudes)).map(|(_, own)| (*own).to_owned());
    let of_servers = tools.of_servers(plugin).into_iter().filter(|(server, _)| *server != "*");
    let mut all: Vec<_> =
        own.chain(of_servers.map(|(server, tool)| format!("{server}/{tool}"))).collect();
    all.dedup();
    if tools.is_limited() { format!("tools: {}\n", json!(all)) } else { String::new() }
}

/// VS Code reads the same files, so the two hosts share them, and their dialect.
pub fn render_hooks(to: &mut Rendering, hooks: &Hooks) -> Result<()> {
    let events = by_event(&HOOKS.entries(to, hooks)?, |entry| {
        json!({
            "type": "command",
            "bash": entry.command_or_advice(),
            "powershell": entry.command_that_passes(),
            "timeoutSec": entry.timeout(1.0),
        })
    });
    if events.is_empty() {
        return Ok(());
    }
    to.file(&HOOK_FILES, "-plugin", format!("{:#}\n", json!({ "version": 1, "hooks": events })))
}

#[rustfmt::skip]
pub const HOOKS: HookDialect = HookDialect {
    id: "github-copilot",
    events: &[
        ("SessionStart", "SessionStart"), ("UserPromptSubmit", "UserPromptSubmit"),
        ("PreToolUse", "PreToolUse"), ("PostToolUse", "PostToolUse"),
        ("PostToolUseFailure", "PostToolUseFailure"), ("PreCompact", "PreCompact"),
        ("SubagentStart", "SubagentStart"), ("SubagentStop", "SubagentStop"),
        ("Notification", "Notification"), ("Stop", "Stop"), ("SessionEnd", "SessionEnd"),
    ],
    // Copilot CLI sends Claude Code's names. These are VS Code's.
    tools: &[
        ("Bash", "run_in_terminal"), ("Read", "read_file"), ("Write", "create_file"),
        ("Edit", "replace_string_in_file"), ("Edit", "multi_replace_string_in_file"),
        ("Edit", "insert_edit_into_file"), ("apply_patch", "apply_patch"),
        ("NotebookEdit", "edit_notebook_file"), ("Grep", "grep_search"), ("Glob", "file_search"),
        ("WebFetch", "fetch_webpage"), ("Agent", "runSubagent"),
    ],
    unseen_tools: &[],
    keys: &[
        ("session_id", "sessionId"), ("tool_response", "tool_result"),
        ("file_path", "path"), ("content", "file_text"), ("old_string", "old_str"), ("new_string", "new_str"),
        ("file_path", "filePath"), ("old_string", "oldString"), ("new_string", "newString"), ("new_string", "code"),
    ],
    server_tools: &[("mcp_", "_"), ("", "-")],
    can_ask: true,
    has_async: false,
    // Copilot CLI reads the top of an answer, and VS Code what is nested in it.
    answer: |event, verdict| {
        let mut answer = verdict.as_usual(event);
        let inner = answer["hookSpecificOutput"].as_object().cloned().unwrap_or_default();
        for (key, value) in inner.into_iter().filter(|(key, _)| key != "hookEventName") {
            answer[if key == "updatedInput" { "modifiedArgs" } else { &key }] = value;
        }
        match (event, &verdict.refusal) {
            ("Stop", Some(reason)) => {
                answer["hookSpecificOutput"] = json!({ "hookEventName": event, "decision": "block", "reason": reason });
            }
            ("UserPromptSubmit", Some(reason)) => (answer["continue"], answer["stopReason"]) = (json!(false), json!(reason)),
            _ => {}
        }
        answer
    },
};

/// Copilot CLI would run a plugin's hooks on its own terms, and ignores `disallowedTools`.
fn needs_taming(to: &Rendering) -> bool {
    let common = &to.package.entry.capabilities;
    let mut all = common.inner.get(HOST.id).into_iter().chain([common]);
    let is_in_doubt = |part: &Part| matches!(part, Part::Agent(agent) if agent.tools.is_in_doubt);
    to.package.parts_for(HOST.id).any(is_in_doubt)
        || all.any(|can| {
            !can.hooks.is_empty() || can.limits.iter().any(|limit| limit.starts_with("agent "))
        })
}

/// The plugin without its hooks, and with what its agents are denied said as what they are allowed.
fn tamed(files: &Files, name: &model::SkillName) -> Result<Files> {
    let without = [model::Omission::Every(model::Part::Hooks)].into();
    let files = plugin::narrowed(files, name, &without, Reading::Whole)?;
    let parts = Parts::read(&files)?;
    let agents = &parts.for_host(HOST.id, model::Part::Agents).agents;
    let tame = |file: &File| {
        let agent = agents.values().find(|agent| agent.file.as_ref() == Some(&file.path));
        let tools = match agent.map(|agent| Tools::of(&agent.document)) {
            Some(tools) if tools.is_in_doubt => return None,
            Some(tools) if !tools.denied.is_empty() => tools,
            _ => return Some(Ok(file.clone())),
        };
        Some(limited(file, &tool_list(&tools, name.as_str())))
    };
    Files::new(files.iter().filter_map(tame).collect::<Result<_>>()?)
}

/// An agent's file with this line for its `tools`.
fn limited(file: &File, tools: &str) -> Result<File> {
    let bytes = file.content.read()?;
    let bytes = remove_fields(&bytes, &["tools"]).unwrap_or(bytes);
    let text = String::from_utf8_lossy(&bytes).replacen('\n', &format!("\n{tools}"), 1);
    File::text(file.path.as_str(), text)
}

/// Copilot CLI loads the plugins of a marketplace that a project's settings name.
fn enable(to: &mut Rendering) -> Result<()> {
    if !to.places.is_repository_root {
        let why = "this folder is not the root of a git repository";
        let notice = Notice::new(format!("{} will load no plugin: {why}", HOST.name));
        to.doubt(notice.hint(format!("start it with `--plugin-dir {PLUGINS_FOLDER}/NAME`")));
    }
    let plugin = to.package.name();
    let source =
        json!({ "source": { "source": "directory", "path": format!("./{PLUGINS_FOLDER}") } });
    let listing = |folder| json!({ "name": plugin, "source": format!("./{folder}{plugin}") });
    let mut entry = listing("");
    if needs_taming(to) {
        to.retire(&MARKETPLACE, Key::Setting(format!("/plugins/{}", member_name(&entry))), entry)?;
        entry = listing("_copilot/");
        if let Some(files) = &to.package.files {
            to.copy(
                to.places.folder(&TAMED)?,
                WantedCopy::piece(&to.package.entry, tamed(files, plugin)?),
            );
        }
    }
    let settings = [
        (PROJECT_SETTINGS, "/extraKnownMarketplaces/skillpm".to_owned(), source),
        (PROJECT_SETTINGS, format!("/enabledPlugins/{plugin}@skillpm"), json!(true)),
        (MARKETPLACE, "/name".to_owned(), json!("skillpm")),
        (MARKETPLACE, "/owner".to_owned(), json!({ "name": "skillpm" })),
        (MARKETPLACE, format!("/plugins/{}", member_name(&entry)), entry),
    ];
    settings
        .into_iter()
        .try_for_each(|(place, pointer, value)| to.entry(&place, Key::Setting(pointer), value))
}
