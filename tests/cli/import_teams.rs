//! `import` in a team's repository: formatted copies, hosts' MCP files, generators and monorepos.

use serde_json::json;

use crate::support::{Project, World, skill};

const BODY: &str = "Steps:\n* Read *all* of it.\n* Then write.\n\n|a|b|\n|-|-|\n|1|2|";
const FORMATTED: &str =
    "Steps:\n\n- Read _all_ of it.\n- Then write.\n\n| a | b |\n| --- | --- |\n| 1 | 2 |";

fn lock_of(names: &[&str]) -> String {
    let entry = json!({ "source": "acme/skills", "sourceType": "github" });
    let skills =
        serde_json::Map::from_iter(names.iter().map(|name| ((*name).into(), entry.clone())));
    json!({ "version": 1, "skills": skills }).to_string()
}

#[track_caller]
fn is_done(project: &Project) {
    project.ok("sync --check").omits("warning");
    project.refuses("import", 0).says("Nothing to import");
}

#[test]
fn what_a_formatter_did_is_no_patch_and_no_difference_between_copies() {
    let world = World::new();
    let repo = world.repo("acme/skills");
    repo.skill("a", "", BODY).skill("b", "", BODY).commit();
    let project = world.empty_project("project");
    let folded = |name, body| skill(name, "", body).replace("description: ", "description: >-\n  ");
    project.write("skills-lock.json", lock_of(&["a", "b"]));
    project.write(".agents/skills/a/SKILL.md", folded("a", FORMATTED)).skill(
        ".claude/skills/a",
        "",
        BODY,
    );
    project.write(".agents/skills/b/SKILL.md", folded("b", &format!("{BODY}\n\nMine.")));
    project.settles("import").says("with its author's formatting: SKILL.md");
    assert_eq!(project.files(".agents/skills/a"), repo.files("a"));
    assert!(!project.has("patches/a.patch"));
    let patch = project.read("patches/b.patch");
    assert!(patch.contains("+Mine.") && !patch.contains(">-"), "{patch}");
    is_done(&project);
}

#[test]
fn servers_in_hosts_files_are_declared_once_and_keep_each_hosts_keys() {
    let world = World::new();
    let project = world.empty_project("project");
    let db = json!({ "command": "./db", "args": ["${PORT:-5432}"], "env": { "MODE": "fast" } });
    project.write(".mcp.json", json!({ "mcpServers": { "db": db } }).to_string());
    let docs = json!({ "url": "https://docs.example.test/mcp", "headers": { "X-Key": "${env:DOCS_KEY}" } });
    let old = json!({ "command": "old", "disabled": true });
    project.write(
        ".cursor/mcp.json",
        json!({ "mcpServers": { "docs": docs, "old": old } }).to_string(),
    );
    project.write(
        ".codex/config.toml",
        "model = 'mine'\n[mcp_servers.docs]\nurl = 'https://docs.example.test/mcp'\n\
         env_http_headers = { X-Key = 'DOCS_KEY' }\nenabled_tools = ['find']\n",
    );
    project.write(".gitignore", ".vscode\n.env\n").write(".env", "DOCS_KEY=k\n");
    project.write(
        ".vscode/mcp.json",
        json!({ "servers": { "mine": { "command": "mine" } } }).to_string(),
    );

    project.commit();
    let run = project.settles("import").says("Hosts: claude-code, codex, cursor\n");
    run.says("`old`, which is switched off").says("since git ignores the file").omits("warning");
    let codex = project.read(".codex/config.toml");
    assert!(
        ["model = 'mine'", "enabled_tools", "mcp_servers.db"]
            .iter()
            .all(|text| codex.contains(text))
    );
    assert!(project.read(".mcp.json").contains("docs.example.test"));
    assert_eq!(project.json(".cursor/mcp.json")["mcpServers"]["old"], old);
    let manifest = project.read("skills.toml");
    assert!(manifest.contains("5432") && !manifest.contains("mine"), "{manifest}");
    is_done(&project);
    project.settles("import .vscode/mcp.json").says("mcp mine: mine");
}

#[test]
fn a_secret_in_a_hosts_file_stays_there_and_nowhere_else() {
    let world = World::new();
    let project = world.empty_project("project");
    let servers = json!({ "mcpServers": {
        "a": { "command": "a", "env": { "API_KEY": "hunter2-hunter2" } },
        "b": { "command": "b", "args": ["--token", "hunter2-hunter2"] },
        "c": { "command": "c", "env": { "TOKEN": "${TOKEN:-hunter2-hunter2}" } },
    } });
    project.write(".mcp.json", servers.to_string());
    let run = project.ok("import").omits("hunter2").says("has a value for `API_KEY`");
    run.says("`b`: its address or arguments seem to hold a secret");
    assert_eq!(project.files_holding("", "hunter2").len(), 1);
    assert_eq!(project.json(".mcp.json"), servers);
}
