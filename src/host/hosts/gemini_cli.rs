use std::path::PathBuf;

use super::*;
use crate::host::facts::Loss;
use crate::model::{Digest, Secret, VarName};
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
    places: &[AGENTS, COMMANDS, HOOKS.file],
    refuses: &[NoName, NoDescription, HiddenFolder],
    project_mcp: &[(DIALECT, &[".gemini/settings.json"])],
    user_mcp: &[(DIALECT, &["${GEMINI_CLI_HOME:-~}/.gemini/settings.json"])],
    trusts: |root| {
        let levels = settings(root, "${GEMINI_CLI_HOME:-~}/.gemini/trustedFolders.json");
        let nearest = root.ancestors().find_map(|dir| levels.get(&*dir.to_string_lossy()));
        nearest.is_some_and(|level| level != "DO_NOT_TRUST")
    },
    unapproved_pieces: unacknowledged_agents,
    loses,
    ..Host::new("gemini-cli", "Gemini CLI", ".agents/skills", USER_SKILLS)
};

const DIALECT: Dialect = &Spelling {
    syntax: Syntax::CommentedJson,
    has_cwd: true,
    timeouts: &[("timeout", 1000)],
    launcher: Launcher::OnlyForUser,
    ..Spelling::new("gemini")
};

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
        Part::Agent(agent) => to.agent(&AGENTS, agent, |agent| {
            agent.markdown(&format!("name: {}\n", json!(agent.name)))
        }),
        Part::Command(command) => to.prompt(&COMMANDS, command, spell_command),
        Part::Hooks(hooks) => HOOKS.render(to, hooks),
        _ => to.as_usual(part),
    }
}

const AGENTS: Place =
    Place { project: ".gemini/agents/*.md", user: "${GEMINI_CLI_HOME:-~}/.gemini/agents/*.md" };

const COMMANDS: Place = Place {
    project: ".gemini/commands/*.toml",
    user: "${GEMINI_CLI_HOME:-~}/.gemini/commands/*.toml",
};

fn spell_command(command: &Spelled) -> String {
    // Gemini CLI runs `!{…}` and reads `@{…}`. In a plugin they are plain text, which nobody has vetted.
    let prompt =
        command.body.replace("!{", "! {").replace("@{", "@ {").replace("$ARGUMENTS", "{{args}}");
    toml_lines(&[("description", command.description), ("prompt", &prompt)])
}

/// Its events for tools are left out. Its tools have other names, so a guard would never match.
#[rustfmt::skip]
const HOOKS: HookDialect = HookDialect {
    file: Place { project: ".gemini/settings.json", user: "${GEMINI_CLI_HOME:-~}/.gemini/settings.json" },
    events: &[
        ("SessionStart", "SessionStart"), ("UserPromptSubmit", "BeforeAgent"),
        ("Stop", "AfterAgent"), ("SessionEnd", "SessionEnd"),
    ],
    timeout_units: 1000.0,
    matches_exactly: true,
};
