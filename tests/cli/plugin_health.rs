//! What `doctor` and `list` make of plugins. `tests/agents` checks the same against the real hosts.

use serde_json::json;

use crate::support::{Project, World};

fn with_kit(world: &World, hosts: &str) -> Project {
    let server = json!({ "command": "${CLAUDE_PLUGIN_ROOT}/serve", "env": { "KEY": "${KEY}" } });
    let repo = world.repo("o/kit");
    repo.kit(".").write("serve", "#!/bin/sh\n");
    repo.write(".mcp.json", json!({ "mcpServers": { "tools": server } }).to_string()).commit();
    let project = world.project(&format!("[project]\nhosts = [{hosts}]\n"));
    project.write(".gitignore", ".env\n").write(".env", "KEY=1\n");
    project.settles("add --plugin o/kit");
    project
}

#[test]
fn a_whole_plugins_server_is_the_hosts_to_start() {
    let world = World::new();
    let project = with_kit(&world, "'claude-code'");
    project.ok("remove kit");
    project
        .settles("add --plugin o/kit")
        .says("cannot read KEY from `.env`")
        .says("`skillpm exec -- claude`");
    project
        .ok("doctor")
        .says("1 server in whole plugins")
        .says(".claude/skills/kit/serve")
        .says("Claude Code cannot read KEY from `.env`")
        .says("will not start plugin:kit:tools until you approve")
        .says("until you approve this folder");
}

#[test]
fn pieces_need_skillpm_on_the_path_and_the_users_approval() {
    let world = World::new();
    let project = with_kit(&world, "'codex', 'gemini-cli'");
    project
        .with_env("PATH", "")
        .refuses("doctor", 1)
        .says("`skillpm` is not on PATH, and an entry in `.codex/config.toml`")
        .says("`.codex/hooks.json`, `.gemini/settings.json` needs it")
        .says("until you approve this folder, a SessionStart hook")
        .says("until you approve this folder, the agent `kit-critic`");

    project.settles("add --plugin o/kit --without hooks,mcp,agents");
    project.with_env("PATH", "").ok("doctor").omits("SessionStart").omits("kit-critic");
}

#[test]
fn a_host_lists_the_skills_inside_a_whole_plugin_once() {
    for hosts in ["'claude-code'", "'github-copilot'", "'claude-code', 'github-copilot', 'codex'"] {
        let world = World::new();
        let project = with_kit(&world, hosts);
        for (host, name) in [("claude-code", "kit:plan"), ("github-copilot", "plan")] {
            if hosts.contains(host) {
                let list = project.ok(&format!("list --host {host} --json"));
                assert_eq!(list.json()["skills"].as_array().unwrap().len(), 1, "{hosts}");
                let row = list.row(name);
                assert_eq!((&row["plugin"], &row["state"]), (&json!("kit"), &json!("in-sync")));
            }
        }
    }
}

#[test]
fn an_agent_with_every_tool_loses_no_limit() {
    let world = World::new();
    world.repo("o/kit").kit(".").write("agents/free.md", "Do anything.").commit();
    let project = world.project("[project]\nhosts = ['codex']\n");
    project.settles("add --plugin o/kit").says("cannot hold to their tools (critic)\n");
    assert!(project.has(".codex/agents/kit-free.toml"));
}

#[test]
#[cfg(unix)]
fn a_host_that_shares_claude_codes_folder_is_told_that_it_gets_no_skills() {
    let world = World::new();
    world.repo("o/kit").kit(".").commit();
    let project = world.project("[project]\nhosts = ['claude-code', 'gemini-cli', 'codex']\n");
    project.write(".agents/skills/.keep", "").write(".claude/.keep", "");
    std::os::unix::fs::symlink("../.agents/skills", project.join(".claude/skills")).unwrap();
    for run in [project.ok("add --plugin o/kit"), project.run("doctor")] {
        run.says("Gemini CLI gets no skills of plugins").omits("Codex gets no");
    }
    project.remove(".claude/skills");
    project.sync();
    assert!(project.has(".agents/skills/plan/SKILL.md"));
    project.run("doctor").omits("gets no skills");
}

#[test]
fn copilot_cli_needs_the_project_to_be_a_repositorys_root() {
    let world = World::new();
    let project = with_kit(&world, "'github-copilot'");
    project.ok("doctor").says("GitHub Copilot will load no plugin");
    project.commit();
    project.ok("doctor").omits("will load no plugin");
}
