use super::*;
use crate::host::hooks::ADVICE;

const USER_SKILLS: &str = "${XDG_CONFIG_HOME:-~/.config}/opencode/skills";

#[rustfmt::skip]
pub const HOST: Host = Host {
    shell_variable: "OPENCODE",
    traces: &[".opencode", "opencode.json", "opencode.jsonc"],
    loads: &[
        "~/.opencode/skills", ".opencode/skills", ".opencode/skill", "${OPENCODE_CONFIG_DIR}/skills",
        USER_SKILLS, ".agents/skills", "~/.agents/skills", ".claude/skills", "~/.claude/skills",
    ],
    habits: Habits { loads_hidden: true, ..Habits::RECURSIVE },
    render,
    places: &[AGENTS, COMMANDS, SCRIPTS],
    has_rules: true,
    hooks: Some(&HOOKS),
    refuses: &[NoName],
    project_mcp: &[(DIALECT, &["opencode.json", "opencode.jsonc", ".opencode/opencode.json"])],
    user_mcp: &[(DIALECT, &[
        "${XDG_CONFIG_HOME:-~/.config}/opencode/opencode.json",
        "${XDG_CONFIG_HOME:-~/.config}/opencode/opencode.jsonc",
    ])],
    ..Host::new("opencode", "OpenCode", ".agents/skills", USER_SKILLS)
};

/// OpenCode 2 has its servers under `mcp.servers`, beside `mcp.timeout`.
const DIALECT: Dialect = &Spelling {
    key: "mcp",
    inner_key: Some("servers"),
    allows_name: |name| !matches!(name, "servers" | "timeout"),
    reference: "{env:NAME}",
    environment: Environment::Whole,
    has_cwd: true,
    timeouts: &[("timeout", 1000)],
    stdio: |it| {
        let command = [std::slice::from_ref(it.command), it.args].concat();
        json!({ "type": "local", "command": command, "environment": it.env })
    },
    http: |it| Ok(json!({ "type": "remote", "url": it.url, "headers": it.headers })),
    header: Some(|| ("$schema", "https://opencode.ai/config.json".into())),
    ..Spelling::new("opencode")
};

fn render(to: &mut Rendering, part: &Part) -> Result<()> {
    match part {
        Part::Agent(agent) => {
            let more =
                format!("mode: subagent\n{}", permission(&agent.tools, to.package.name().as_str()));
            to.agent(&AGENTS, agent, true, |agent| agent.markdown(&more))
        }
        Part::Command(command) => {
            to.command(&COMMANDS, command, &FILLINGS, |command| command.markdown(""))
        }
        Part::Rule(rule) => to.rule_in_list("/instructions", rule),
        Part::ForPeople(_) => {
            let text =
                script(include_str!("opencode-for-people.mjs"), &json!({ "skill": to.name }));
            to.file(&SCRIPTS, "-for-people", text)
        }
        Part::Hooks(hooks) => {
            let entries = by_event(&HOOKS.entries(to, hooks)?, |entry| json!(entry.args));
            if entries.is_empty() {
                return Ok(());
            }
            let data = json!({ "advice": ADVICE, "entries": entries });
            to.file(&SCRIPTS, "-hooks", script(include_str!("opencode-hooks.mjs"), &data))
        }
        _ => to.as_usual(part),
    }
}

fn script(source: &str, data: &Value) -> String {
    source.replacen(r#"JSON.parse("{}")"#, &data.to_string(), 1)
}

/// It never allows, since an agent's rules override the user's own.
fn permission(tools: &Tools, plugin: &str) -> String {
    let own = HOOKS.tools.iter().filter(|(claudes, _)| {
        !["Write", "Edit", "apply_patch"].contains(claudes) && !tools.has(claudes)
    });
    let mut rules: Vec<_> = own
        .map(|(_, own)| *own)
        .chain((!tools.can_write()).then_some("edit"))
        .map(|own| (own.to_owned(), "deny"))
        .collect();
    let of_servers = tools.of_servers(plugin);
    if of_servers != [("*", "*")] {
        // Only a server's tools have a `_` in their names. The last rule that matches counts.
        rules.push(("*_*".to_owned(), "deny"));
        rules.extend(of_servers.iter().map(|(server, tool)| (format!("{server}_{tool}"), "ask")));
    }
    if rules.is_empty() {
        String::new()
    } else {
        format!("permission: {}\n", Value::from_iter(rules))
    }
}

const FILLINGS: Fillings = Fillings {
    arguments: Some("$ARGUMENTS"),
    has_numbers: true,
    span: Some(("!`", "`")),
    marks: &["!`"],
};

const SCRIPTS: Place = Place {
    project: ".opencode/plugins/*.js",
    user: "${XDG_CONFIG_HOME:-~/.config}/opencode/plugins/*.js",
};

/// It has no hooks but scripts, so these are the words of skillpm's own.
#[rustfmt::skip]
const HOOKS: HookDialect = HookDialect {
    id: "opencode",
    events: &[
        ("SessionStart", "SessionStart"), ("UserPromptSubmit", "UserPromptSubmit"),
        ("PreToolUse", "PreToolUse"), ("PostToolUse", "PostToolUse"), ("PreCompact", "PreCompact"),
        ("Stop", "Stop"), ("SessionEnd", "SessionEnd"),
    ],
    tools: &[
        ("Bash", "bash"), ("Read", "read"), ("Write", "write"), ("Edit", "edit"),
        ("apply_patch", "apply_patch"), ("Grep", "grep"), ("Glob", "glob"), ("WebFetch", "webfetch"),
        ("WebSearch", "websearch"), ("TodoWrite", "todowrite"), ("Skill", "skill"), ("Agent", "task"),
    ],
    unseen_tools: &[],
    keys: &[
        ("file_path", "filePath"), ("old_string", "oldString"), ("new_string", "newString"),
        ("replace_all", "replaceAll"), ("glob", "include"), ("skill", "name"),
    ],
    server_tools: &[("", "_")],
    can_ask: false,
    has_async: false,
    answer: |_, Verdict { refusal, context, message, arguments, .. }| {
        without_nulls(json!({ "refusal": refusal, "context": context, "message": message, "arguments": arguments }))
    },
};

const AGENTS: Place = Place {
    project: ".opencode/agents/*.md",
    user: "${XDG_CONFIG_HOME:-~/.config}/opencode/agents/*.md",
};

const COMMANDS: Place = Place {
    project: ".opencode/commands/*.md",
    user: "${XDG_CONFIG_HOME:-~/.config}/opencode/commands/*.md",
};
