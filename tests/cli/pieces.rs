//! Agents, commands and skills that only a person may start, in each host's own words.

use crate::support::{Project, World, skill};

const HOSTS: &str = "[project]\nhosts = ['codex', 'gemini-cli', 'opencode', 'cursor', 'vscode']\n";

fn with_file(world: &World, path: &str, more: &str, body: &str) -> Project {
    let text = format!("---\ndescription: About it.\n{more}\n---\n{body}\n");
    world.repo("o/kit").bare_plugin(".", "kit", "").write(path, text).commit();
    let project = world.project(HOSTS);
    project.settles("add --plugin o/kit");
    project
}

#[track_caller]
fn holds(project: &Project, path: &str, words: &str) {
    let text = project.read(path);
    assert!(text.contains(words), "{text}");
}

#[test]
fn an_agent_is_held_to_its_tools_or_left_out_unless_it_is_kept() {
    let world = World::new();
    let project =
        with_file(&world, "agents/a.md", "tools: Read, Grep, mcp__plugin_kit_db__ask", "Read.");
    holds(
        &project,
        ".gemini/agents/kit-a.md",
        r#"tools: ["read_file","grep_search","mcp_db_ask"]"#,
    );
    holds(&project, ".opencode/agents/kit-a.md", r#"{"bash":"deny","#);
    holds(&project, ".opencode/agents/kit-a.md", r#""edit":"deny","*_*":"deny","db_ask":"ask"}"#);
    holds(&project, ".github/agents/kit-a.agent.md", r#"tools: ["read","search","db/ask"]"#);
    holds(&project, ".cursor/agents/kit-a.md", "readonly: true");
    assert!(!project.has(".codex/agents"));
    project.ok("doctor").says("cannot hold to their tools (a)").says(r#"keep = ["agent:a"]"#);

    project.replace("skills.toml", "o/kit\"", "o/kit\", keep = ['agent:a']");
    project.settles("sync --locked").says("agents' limits on tools (a)");
    holds(&project, ".codex/agents/kit-a.toml", "Read.");
    project.replace("skills.toml", "agent:a", "hooks");
    project.refuses("sync", 2).says("write `agent:NAME`");
}

#[test]
fn what_an_agent_is_denied_stays_denied() {
    let world = World::new();
    let project = with_file(&world, "agents/a.md", "disallowedTools: [Bash]", "Say ${this}.");
    let gemini = project.read(".gemini/agents/kit-a.md");
    assert!(
        gemini.contains("write_file") && !gemini.contains("shell") && gemini.contains("${ this }")
    );
    holds(&project, ".opencode/agents/kit-a.md", r#"permission: {"bash":"deny","task":"deny"}"#);
    assert!(!project.read(".github/agents/kit-a.agent.md").contains("execute"));
    assert!(!project.has(".codex/agents") && !project.has(".cursor/agents"));
}

#[test]
fn a_commands_arguments_and_shell_spans_keep_their_meaning() {
    let world = World::new();
    let body = "Move $0 to $ARGUMENTS[1] for $who, $HOME: $ARGUMENTS\nNow: !`date`, not `#REF!`x` or !{this}\n```!\nls\n```";
    let project = with_file(&world, "commands/go.md", "arguments: [what, where, who]", body);
    let opencode =
        "Move $1 to $2 for $3, $HOME: $ARGUMENTS\nNow: !`date`, not `#REF! `x` or !{this}\n!`ls`\n";
    holds(&project, ".opencode/commands/kit-go.md", opencode);
    holds(
        &project,
        ".gemini/commands/kit-go.toml",
        "{{args}}\nNow: !{date}, not `#REF!`x` or ! {this}\n!{ls}\n",
    );
    for path in [
        ".codex/skills/kit-go/SKILL.md",
        ".cursor/commands/kit-go.md",
        ".github/prompts/kit-go.prompt.md",
    ] {
        holds(&project, path, "`$1` stands for the first argument");
        holds(&project, path, "First run each shell command");
    }
    holds(&project, ".codex/skills/kit-go/agents/openai.yaml", "allow_implicit_invocation: false");
}

#[test]
fn a_host_runs_no_shell_span_whose_argument_it_cannot_fill_in() {
    let world = World::new();
    let project = with_file(&world, "commands/go.md", "", "!`rm -r build/$0`");
    holds(&project, ".opencode/commands/kit-go.md", "!`rm -r build/$1`");
    let gemini = project.read(".gemini/commands/kit-go.toml");
    assert!(!gemini.contains("!{") && gemini.contains("First run each"), "{gemini}");
}

#[test]
fn a_command_with_no_zero_counts_from_one() {
    let world = World::new();
    let project = with_file(&world, "commands/go.md", "", "Move $1 to $2.");
    holds(&project, ".opencode/commands/kit-go.md", "Move $1 to $2.");
}

#[test]
fn a_plain_skill_for_people_stays_so_and_what_says_that_to_codex_is_no_edit() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "disable-model-invocation: true", "One.").commit();
    let project = world.project(HOSTS);
    project.settles("add o/r");
    let sidecar = ".agents/skills/a/agents/openai.yaml";
    holds(&project, sidecar, "allow_implicit_invocation: false");
    assert_eq!(project.json(".gemini/settings.json")["skills"]["disabled"][0], "a");
    holds(&project, ".gemini/commands/a.toml", ".agents/skills/a/SKILL.md");
    holds(&project, ".opencode/plugins/a-for-people.js", r#"{"skill":"a"}"#);

    project.remove(sidecar);
    project.settles("sync");
    project.append(".agents/skills/a/SKILL.md", "Mine.\n");
    project.settles("patch a");
    assert!(project.has(sidecar) && !project.read("patches/a.patch").contains("openai"));
    project.replace(".agents/skills/a/SKILL.md", "disable-model-invocation: true", "");
    project.settles("patch a");
    assert!(!project.has(sidecar) && !project.has(".gemini") && !project.has(".opencode"));
}

#[test]
fn a_skill_that_a_host_will_pass_over_is_named_when_it_is_installed() {
    let world = World::new();
    world.repo("o/r").write("a/SKILL.md", format!("\u{feff}{}", skill("a", "", "One."))).commit();
    let project = world.project(HOSTS);
    project
        .settles("add o/r")
        .says("`codex` will not load a skill that starts with a byte order mark");
    project.sync().omits("warning");
}

#[test]
fn a_limit_that_cannot_be_read_is_never_taken_for_none() {
    let world = World::new();
    let headers = [
        "---\n\x1b[1mtools\x1b[0m: Read\n---",
        "---\ndescription: A.\x1b[0m\n\x1b[32mtools: Read\n---",
        "\x1b[0m---\ntools: Read\n---",
        "---\ntools: Read\n\x1b[0m---",
        "---\ndescription: Never closed.\ntools: Read",
        "---\ndescription: a: b\n tools: Read\n---",
        "---\ndisallowedTools: [Bash\n---",
        "---\ndisallowedTools: \x1b[31mBash\n---",
        "---\ndisallowedTools: { Bash: true }\n---",
    ];
    let repo = world.repo("o/kit");
    for (index, header) in headers.iter().enumerate() {
        repo.write(&format!("agents/a{index}.md"), format!("{header}\nUNREAD\n"));
    }
    repo.write("agents/b.md", "---\ndescription: \0 a: b\ntools: Read\n---\nRead.\n");
    repo.bare_plugin(".", "kit", "").commit();
    let project = world.project(&HOSTS.replace("'codex'", "'codex', 'github-copilot'"));
    project.settles("add --plugin o/kit").says("cannot hold to their tools (a0, a1, a2,");
    for folder in
        [".codex", ".gemini", ".opencode", ".cursor", ".github", ".agents/plugins/_copilot"]
    {
        assert!(
            !project.has(folder) || project.files_holding(folder, "UNREAD").is_empty(),
            "{folder}"
        );
    }
    holds(&project, ".gemini/agents/kit-b.md", r#"tools: ["read_file"]"#);
}
