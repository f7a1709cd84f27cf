use heck::ToSnakeCase;

use super::*;
use crate::host::hook_list::hook_owner;
use crate::model::{Digest, Notice};
use crate::project::in_main_checkout;

const CONFIG: &str = "${CODEX_HOME:-~/.codex}/config.toml";

#[rustfmt::skip]
pub const HOST: Host = Host {
    shell_variable: "CODEX_THREAD_ID",
    traces: &[".codex"],
    loads: &[".agents/skills", ".codex/skills", "~/.agents/skills", "${CODEX_HOME:-~/.codex}/skills"],
    habits: Habits { clash: Clash::BothLoad, ..Habits::RECURSIVE },
    budget,
    render,
    places: &[AGENTS, COMMANDS, HOOKS_FILE, USER_RULES],
    has_rules: true,
    settings: &Spelling { holds_places: true, ..Spelling::new("codex-hooks") },
    hooks: Some(&HOOKS),
    misses: &[Miss::Rules],
    refuses: &[ByteOrderMark, NoDescription, LinkedFile, HiddenFolder],
    project_mcp: &[(DIALECT, &[".codex/config.toml"])],
    user_mcp: &[(DIALECT, &[CONFIG])],
    trusts: |root| {
        let projects = &settings(root, CONFIG)["projects"];
        let is_trusted = |dir: &Path| projects[&*dir.to_string_lossy()]["trust_level"] == "trusted";
        root.ancestors().any(is_trusted) || in_main_checkout(root).is_some_and(|main| main.ancestors().any(is_trusted))
    },
    pitfall,
    unapproved_pieces: |root, _| untrusted_hooks(root),
    ..Host::new("codex", "Codex", ".agents/skills", "~/.agents/skills")
};

fn pitfall(root: &Path) -> Option<Notice> {
    let has_instructions = |file| settings(root, file)["developer_instructions"].is_string();
    let notice =
        Notice::new("Codex takes the project's `developer_instructions` in place of yours");
    [".codex/config.toml", CONFIG]
        .into_iter()
        .all(has_instructions)
        .then(|| notice.hint("move yours to `AGENTS.md` in Codex's own folder"))
}

/// A fiftieth of the context window, at four characters a token.
fn budget(root: &Path) -> Option<Budget> {
    let layers = [".codex/config.toml", CONFIG].map(|file| settings(root, file));
    let setting = |pointer| layers.iter().find_map(|layer| layer.pointer(pointer));
    let number = |pointer| setting(pointer)?.as_u64();
    let window = number("/model_context_window").unwrap_or(272_000);
    let tokens = number("/skills/max_context_tokens").unwrap_or(window / 50);
    let has_descriptions = setting("/features/omit_skill_descriptions") == Some(&json!(false));
    Some(Budget {
        size: (tokens as usize).saturating_mul(4),
        built_in: if has_descriptions { 2_000 } else { 400 },
        bare_line: |name| 2 * name + "- : (file: r1//SKILL.md)\n".len(),
        markup: |_| ": ".len(),
        longest_description: 1_024,
        descriptions: if has_descriptions { Descriptions::Shortened } else { Descriptions::Never },
        raised_by: "`skills.max_context_tokens` in Codex's `config.toml`",
    })
}

/// Codex expands nothing. It takes the names of variables in fields of their own.
const DIALECT: Dialect = &Spelling {
    syntax: Syntax::Toml,
    key: "mcp_servers",
    expands_everywhere: false,
    environment: Environment::Bare,
    has_cwd: true,
    has_sse: false,
    timeouts: &[("startup_timeout_sec", 1), ("tool_timeout_sec", 1)],
    stdio: |it| json!({ "command": it.command, "args": it.args, "env_vars": it.passed, "env": it.values }),
    http,
    ..Spelling::new("codex")
};

fn http(server: &Http) -> Result<Value, &'static str> {
    let mut entry =
        json!({ "url": server.url, "bearer_token_env_var": null, "env_http_headers": {} });
    for (key, value) in server.templates {
        if key.eq_ignore_ascii_case("authorization")
            && let Some(name) = value.variable_after("Bearer ")
        {
            entry["bearer_token_env_var"] = json!(name);
        } else if let Some(name) = value.variable_after("") {
            entry["env_http_headers"][key] = json!(name);
        } else if value.variables().is_empty() {
            entry["http_headers"][key] = json!(value);
        } else {
            return Err("the host takes a variable only as a whole header or a bearer token");
        }
    }
    Ok(entry)
}

fn render(to: &mut Rendering, part: &Part) -> Result<()> {
    match part {
        // It reads through its shell, so it cannot take that away and leave an agent its reading.
        Part::Agent(agent) => to.agent(
            &AGENTS,
            agent,
            agent.tools.has("Bash"),
            |Spelled { name, description, body }| {
                toml_lines(&[
                    ("name", name),
                    ("description", description),
                    ("developer_instructions", body),
                ])
            },
        ),
        Part::Command(command) => {
            let folder = to.places.folder(&COMMANDS)?;
            to.command_as_skill(folder, command).map(|()| to.sidecar(folder))
        }
        Part::ForPeople(_) => {
            to.skills.into_iter().for_each(|folder| to.sidecar(folder));
            Ok(())
        }
        Part::Rule(rule) if to.places.scope == Scope::User => to.rule_in_file(&USER_RULES, rule),
        Part::Rule(rule) => to.rule_in_config(rule),
        Part::Hooks(hooks) => HOOKS.in_groups(to, hooks, &HOOKS_FILE, spell_hook),
        _ => to.as_usual(part),
    }
}

/// Other hosts read `.agents/skills`, and have commands of their own.
const COMMANDS: Place = Place { project: ".codex/skills", user: "${CODEX_HOME:-~/.codex}/skills" };

const AGENTS: Place =
    Place { project: ".codex/agents/*.toml", user: "${CODEX_HOME:-~/.codex}/agents/*.toml" };

/// A project's `developer_instructions` would take the place of a user's, while this file is always read.
const USER_RULES: Place = Place { project: "", user: "${CODEX_HOME:-~/.codex}/AGENTS.md" };

const HOOKS_FILE: Place =
    Place { project: ".codex/hooks.json", user: "${CODEX_HOME:-~/.codex}/hooks.json" };

#[rustfmt::skip]
const HOOKS: HookDialect = HookDialect {
    id: "codex",
    events: &[
        ("SessionStart", "SessionStart"), ("UserPromptSubmit", "UserPromptSubmit"),
        ("PreToolUse", "PreToolUse"), ("PermissionRequest", "PermissionRequest"),
        ("PostToolUse", "PostToolUse"), ("PreCompact", "PreCompact"), ("PostCompact", "PostCompact"),
        ("Stop", "Stop"), ("SessionEnd", "SessionEnd"),
    ],
    tools: &[("Bash", "Bash"), ("apply_patch", "apply_patch"), ("Agent", "spawn_agent")],
    unseen_tools: &["Read", "Grep", "Glob", "WebFetch", "WebSearch"],
    keys: &[],
    server_tools: &[("mcp__", "__")],
    can_ask: false,
    has_async: true,
    answer: |event, verdict| {
        let mut answer = verdict.as_usual(event);
        if verdict.arguments.is_some() {
            answer["hookSpecificOutput"]["permissionDecision"] = json!("allow");
        }
        answer
    },
};

fn spell_hook(entry: &Entry) -> Value {
    // Codex gives the end of a session three seconds, and knows the hook by that figure.
    let timeout = entry.timeout(1.0).min(if entry.event == "SessionEnd" { 3 } else { u64::MAX });
    let is_async = entry.set.is_async().then_some(true);
    without_nulls(
        json!({ "type": "command", "command": entry.command_or_advice(), "timeout": timeout, "async": is_async }),
    )
}

/// The plugins' hooks that Codex will skip. It notes its trust under a hook's place in the file.
fn untrusted_hooks(root: &Path) -> Vec<String> {
    let (file, config) = (HOOKS_FILE.project, settings(root, CONFIG));
    let hooks = settings(root, file);
    // A worktree has the main checkout's trust.
    let path = in_main_checkout(root).unwrap_or(root.to_owned()).join(file);
    let mut untrusted = Vec::new();
    for (_, event) in HOOKS.events {
        let name = event.to_snake_case();
        for (at, group) in items(&hooks["hooks"][event]).enumerate() {
            for (within, hook) in items(&group["hooks"]).enumerate() {
                let state =
                    &config["hooks"]["state"][format!("{}:{name}:{at}:{within}", path.display())];
                let is_plugins = hook["command"].as_str().and_then(hook_owner).is_some();
                if is_plugins && state["trusted_hash"] != hook_digest(&name, hook).to_string() {
                    untrusted.push(format!("a {event} hook"));
                }
            }
        }
    }
    untrusted
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// What Codex knows a hook by: its JSON, with the defaults filled in and the keys in order.
fn hook_digest(event: &str, hook: &Value) -> Digest {
    let hook = json!({ "async": hook["async"] == true, "command": hook["command"], "timeout": hook["timeout"], "type": "command" });
    let identity = json!({ "event_name": event, "hooks": [hook] });
    Digest::of(identity.to_string())
}
