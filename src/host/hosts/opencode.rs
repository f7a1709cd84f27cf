use super::*;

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
    places: &[AGENTS, COMMANDS],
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
    ..Spelling::new("opencode")
};

fn render(to: &mut Rendering, part: &Part) -> Result<()> {
    match part {
        Part::Agent(agent) => to.agent(&AGENTS, agent, |agent| agent.markdown("mode: subagent\n")),
        Part::Command(command) => to.prompt(&COMMANDS, command, |command| command.markdown("")),
        _ => to.as_usual(part),
    }
}

const AGENTS: Place = Place {
    project: ".opencode/agents/*.md",
    user: "${XDG_CONFIG_HOME:-~/.config}/opencode/agents/*.md",
};

const COMMANDS: Place = Place {
    project: ".opencode/commands/*.md",
    user: "${XDG_CONFIG_HOME:-~/.config}/opencode/commands/*.md",
};
