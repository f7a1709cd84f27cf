use heck::ToSnakeCase;

use super::*;
use crate::model::Digest;

const CONFIG: &str = "${CODEX_HOME:-~/.codex}/config.toml";

#[rustfmt::skip]
pub const HOST: Host = Host {
    shell_variable: "CODEX_THREAD_ID",
    traces: &[".codex"],
    loads: &[".agents/skills", ".codex/skills", "~/.agents/skills", "${CODEX_HOME:-~/.codex}/skills"],
    habits: Habits { clash: Clash::BothLoad, ..Habits::RECURSIVE },
    budget,
    render,
    places: &[AGENTS, HOOKS.file],
    refuses: &[ByteOrderMark, NoDescription, LinkedFile, HiddenFolder],
    project_mcp: &[(DIALECT, &[".codex/config.toml"])],
    user_mcp: &[(DIALECT, &[CONFIG])],
    trusts: |root| {
        let projects = &settings(root, CONFIG)["projects"];
        root.ancestors().any(|dir| projects[&*dir.to_string_lossy()]["trust_level"] == "trusted")
    },
    unapproved_pieces: |root, _| untrusted_hooks(root),
    ..Host::new("codex", "Codex", ".agents/skills", "~/.agents/skills")
};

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
        Part::Agent(agent) => to.agent(&AGENTS, agent, |Spelled { name, description, body }| {
            toml_lines(&[
                ("name", name),
                ("description", description),
                ("developer_instructions", body),
            ])
        }),
        Part::Hooks(hooks) => HOOKS.render(to, hooks),
        _ => to.as_usual(part),
    }
}

const AGENTS: Place =
    Place { project: ".codex/agents/*.toml", user: "${CODEX_HOME:-~/.codex}/agents/*.toml" };

#[rustfmt::skip]
const HOOKS: HookDialect = HookDialect {
    file: Place { project: ".codex/hooks.json", user: "${CODEX_HOME:-~/.codex}/hooks.json" },
    events: &[
        ("SessionStart", "SessionStart"), ("UserPromptSubmit", "UserPromptSubmit"),
        ("PreToolUse", "PreToolUse"), ("PostToolUse", "PostToolUse"), ("PreCompact", "PreCompact"),
        ("Stop", "Stop"), ("SessionEnd", "SessionEnd"),
    ],
    timeout_units: 1.0,
    matches_exactly: false,
};

/// The plugins' hooks that Codex will skip. It notes its trust under a hook's place in the file.
fn untrusted_hooks(root: &Path) -> Vec<String> {
    let (file, config) = (HOOKS.file.project, settings(root, CONFIG));
    let (hooks, path) = (settings(root, file), root.join(file));
    let mut untrusted = Vec::new();
    for (_, event) in HOOKS.events {
        let name = event.to_snake_case();
        for (at, group) in items(&hooks["hooks"][event]).enumerate() {
            for (within, hook) in items(&group["hooks"]).enumerate() {
                let state =
                    &config["hooks"]["state"][format!("{}:{name}:{at}:{within}", path.display())];
                let is_plugins =
                    hook["command"].as_str().is_some_and(|it| it.contains(PLUGINS_FOLDER));
                if is_plugins
                    && state["trusted_hash"] != hook_digest(&name, group, hook).to_string()
                {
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
fn hook_digest(event: &str, group: &Value, hook: &Value) -> Digest {
    let timeout = hook["timeout"].as_u64().unwrap_or(if event == "session_end" { 1 } else { 600 });
    let hook = json!({ "async": false, "command": hook["command"], "timeout": timeout, "type": "command" });
    let mut identity = json!({ "event_name": event, "hooks": [hook] });
    if let Some(matcher) = group.get("matcher") {
        identity["matcher"] = matcher.clone();
    }
    Digest::of(identity.to_string())
}
