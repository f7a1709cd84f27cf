use std::collections::BTreeSet;

use super::*;
use crate::host::json::{Json, Shape};

#[rustfmt::skip]
pub const HOST: Host = Host {
    traces: &[".vscode/mcp.json"],
    loads: &[
        ".github/skills", ".agents/skills", ".claude/skills",
        "~/.copilot/skills", "~/.agents/skills", "~/.claude/skills",
    ],
    project_mcp: &[(DIALECT, &[".vscode/mcp.json"])],
    user_mcp: &[(DIALECT, &["<settings>/Code/User/mcp.json"])],
    http_secrets: HttpSecrets::Asked,
    ..Host::new("vscode", "VS Code", ".agents/skills", "~/.copilot/skills")
};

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
fn match_inputs(file: &Value, json: &mut Json) -> crate::model::Result<()> {
    let servers = file["servers"].to_string();
    let used = servers.split("${input:").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    let used = BTreeSet::from_iter(used);
    let inputs = file["inputs"].as_array().into_iter().flatten();
    let present = BTreeSet::from_iter(inputs.filter_map(|input| input["id"].as_str()));
    let mut prompts = Vec::new();
    for id in used.symmetric_difference(&present) {
        let Some(name) = id.strip_prefix("skillpm-") else { continue };
        let prompt =
            json!({ "type": "promptString", "id": id, "description": name, "password": true });
        prompts.push((*id, used.contains(id).then_some(prompt)));
    }
    if prompts.is_empty() {
        return Ok(());
    }
    json.set(
        &["inputs"],
        Shape::Array,
        &prompts.iter().map(|(id, it)| (*id, it.as_ref())).collect(),
    )
}
