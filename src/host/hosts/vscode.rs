use std::collections::BTreeSet;

use super::*;
use crate::host::dialect::INPUT_PREFIX;
use crate::host::gaps::Lack;
use crate::host::json::{Json, Shape};
use crate::host::json_scan::{find, is_comment, members_at, tokens};

#[rustfmt::skip]
pub const HOST: Host = Host {
    traces: &[".vscode/mcp.json"],
    loads: &[
        ".github/skills", ".agents/skills", ".claude/skills",
        "~/.copilot/skills", "~/.agents/skills", "~/.claude/skills",
    ],
    render,
    places: &[copilot::AGENTS, COMMANDS, copilot::RULES, copilot::HOOK_FILES],
    has_rules: true,
    project_mcp: &[(DIALECT, &[".vscode/mcp.json"])],
    user_mcp: &[(DIALECT, &["<settings>/Code/User/mcp.json"])],
    http_secrets: HttpSecrets::Asked,
    ..Host::new("vscode", "VS Code", ".agents/skills", "~/.copilot/skills")
};

const COMMANDS: Place = Place {
    project: ".github/prompts/*.prompt.md",
    user: "<settings>/Code/User/prompts/*.prompt.md",
};

fn render(to: &mut Rendering, part: &Part) -> Result<()> {
    match part {
        Part::Agent(agent) => copilot::render_agent(to, agent),
        Part::Command(command) => {
            let more = hint_line(command);
            to.command(&COMMANDS, command, &Fillings::NONE, |command| command.markdown(&more))
        }
        Part::Rule(rule) => copilot::render_rule(to, rule),
        Part::Hooks(hooks) => {
            let only_in_cli = ["PostToolUseFailure", "Notification", "SessionEnd"];
            for set in hooks.sets.iter().filter(|set| only_in_cli.contains(&&*set.event)) {
                to.lacks(Lack::Hooks, &set.event);
            }
            copilot::render_hooks(to, hooks)
        }
        _ => to.as_usual(part),
    }
}

pub const DIALECT: Dialect = &Spelling {
    key: "servers",
    reference: "${env:NAME}",
    http_reference: Some("${input:skillpm-NAME}"),
    project_dir: Some("${workspaceFolder}"),
    has_cwd: true,
    environment: Environment::Whole,
    stdio: |it| json!({ "type": "stdio", "command": it.command, "args": it.args, "env": it.env }),
    after_edit: Some(match_inputs),
    ..Spelling::new("vscode")
};

/// Gives VS Code a prompt for each secret that an entry refers to, and no others of skillpm's.
fn match_inputs(json: &mut Json) -> crate::model::Result<()> {
    let text = json.text.as_str();
    let mut used = BTreeSet::new();
    for (token, range) in tokens(text, find(text, &["servers"]).unwrap_or_default()) {
        let references = text[range].split("${input:").skip(1).filter(|_| !is_comment(&token));
        used.extend(references.filter_map(|rest| Some(rest.split_once('}')?.0.to_owned())));
    }
    let present = members_at(text, &["inputs"]).map(|input| input.name(text).into_owned());
    let present = BTreeSet::from_iter(present);
    let mut prompts = Vec::new();
    for id in used.symmetric_difference(&present) {
        let Some(name) = id.strip_prefix(INPUT_PREFIX) else { continue };
        let prompt =
            json!({ "type": "promptString", "id": id, "description": name, "password": true });
        prompts.push((id.as_str(), used.contains(id).then_some(prompt)));
    }
    json.set(
        &["inputs"],
        Shape::Array,
        &prompts.iter().map(|(id, prompt)| (*id, prompt.as_ref())).collect(),
    )
}
