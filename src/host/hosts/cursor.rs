use super::*;

#[rustfmt::skip]
pub const HOST: Host = Host {
    shell_variable: "CURSOR_AGENT",
    traces: &[".cursor", ".cursorrules"],
    loads: &[
        ".agents/skills", ".cursor/skills", ".claude/skills", ".codex/skills",
        "~/.agents/skills", "~/.cursor/skills", "~/.claude/skills", "~/.codex/skills",
    ],
    habits: Habits::RECURSIVE,
    render,
    places: &[AGENTS, COMMANDS, RULES, HOOKS_FILE],
    has_rules: true,
    settings: &Spelling { header: Some(|| ("version", 1.into())), ..Spelling::new("cursor-hooks") },
    hooks: Some(&HOOKS),
    project_mcp: &[(DIALECT, &[".cursor/mcp.json"])],
    user_mcp: &[(DIALECT, &["~/.cursor/mcp.json"])],
    ..Host::new("cursor", "Cursor", ".agents/skills", "~/.cursor/skills")
};

const DIALECT: Dialect = &Spelling {
    reference: "${env:NAME}",
    project_dir: Some("${workspaceFolder}"),
    stdio: vscode::DIALECT.stdio,
    http: |it| Ok(json!({ "url": it.url, "headers": it.headers })),
    ..Spelling::new("cursor")
};

const AGENTS: Place = Place { project: ".cursor/agents/*.md", user: "~/.cursor/agents/*.md" };
const COMMANDS: Place = Place { project: ".cursor/commands/*.md", user: "~/.cursor/commands/*.md" };
/// A user's own rules are in its settings window, and in no file.
const RULES: Place = Place { project: ".cursor/rules/*.mdc", user: "" };
const HOOKS_FILE: Place = Place { project: ".cursor/hooks.json", user: "~/.cursor/hooks.json" };

fn render(to: &mut Rendering, part: &Part) -> Result<()> {
    match part {
        // Its one limit takes away both writing and the shell's commands that change anything.
        Part::Agent(agent) => {
            let only_reads = !agent.tools.has("Bash") && !agent.tools.can_write();
            let limit = if only_reads { "readonly: true\n" } else { "" };
            to.agent(&AGENTS, agent, only_reads || agent.tools.has("Bash"), |agent| {
                agent.markdown(&format!("name: {}\n{limit}", json!(agent.name)))
            })
        }
        Part::Command(command) => to.command(&COMMANDS, command, &Fillings::NONE, |command| command.body.to_owned()),
        Part::Rule(rule) if to.places.scope == Scope::Project => to.file(&RULES, "", header(rule) + &to.body_of(rule)?),
        Part::Hooks(hooks) => HOOKS.entries(to, hooks)?.iter().try_for_each(|entry| {
            // Cursor adds the input to the end of the line, so nothing may follow the command.
            let hook = json!({ "command": format!("skillpm -V {}", entry.args), "timeout": entry.timeout(1.0) });
            to.entry(&HOOKS_FILE, Key::Setting(format!("/hooks/{}/{}", entry.event, member_name(&hook))), hook)
        }),
        _ => to.as_usual(part),
    }
}

/// Cursor takes `globs` as bare text, and splits that at every comma.
fn header(rule: &Rule) -> String {
    let globs = match &rule.applies {
        Applies::To(paths) => {
            itertools::join(paths.iter().flat_map(|path| path.alternatives()), ",")
        }
        Applies::Always | Applies::OnRequest => String::new(),
    };
    let description =
        rule.description.as_deref().map(crate::skill::yaml::scalar).unwrap_or_default();
    let is_always = rule.applies == Applies::Always;
    format!("---\ndescription: {description}\nglobs: {globs}\nalwaysApply: {is_always}\n---\n")
}

#[rustfmt::skip]
const HOOKS: HookDialect = HookDialect {
    id: "cursor",
    events: &[
        ("SessionStart", "sessionStart"), ("UserPromptSubmit", "beforeSubmitPrompt"),
        ("PreToolUse", "preToolUse"), ("PostToolUse", "postToolUse"),
        ("PostToolUseFailure", "postToolUseFailure"), ("PreCompact", "preCompact"),
        ("SubagentStop", "subagentStop"), ("Stop", "stop"), ("SessionEnd", "sessionEnd"),
    ],
    tools: &[("Bash", "Shell"), ("Write", "Write"), ("Edit", "Write"), ("Edit", "StrReplace"), ("Edit", "Delete"), ("Agent", "Task")],
    unseen_tools: &[],
    keys: &[
        ("session_id", "conversation_id"), ("tool_response", "tool_output"),
        ("stop_hook_active", "loop_count"), ("file_path", "path"), ("content", "contents"),
    ],
    server_tools: &[("MCP:", "")],
    can_ask: false,
    has_async: false,
    answer: |event, Verdict { refusal, context, message, arguments, .. }| {
        let mut answer = json!({
            "user_message": refusal.as_ref().or(message.as_ref()),
            "additional_context": context,
            "updated_input": arguments,
        });
        match (event, refusal) {
            (_, None) => {}
            ("UserPromptSubmit", Some(_)) => answer["continue"] = json!(false),
            ("Stop" | "SubagentStop", Some(reason)) => answer["followup_message"] = json!(reason),
            (_, Some(reason)) => (answer["permission"], answer["agent_message"]) = (json!("deny"), json!(reason)),
        }
        without_nulls(answer)
    },
};
