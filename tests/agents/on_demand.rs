//! Claude Code and Codex, starting the server for skills on demand.

use serde_json::json;

use crate::run;
use crate::support::World;

#[test]
fn claude_code_and_codex_ask_the_server_for_its_tools_and_list_none_of_its_skills() {
    assert!(
        std::env::var_os("SKILLPM_TEST_ISOLATED").is_some(),
        "run these with scripts/test-agents"
    );
    let world = World::new();
    world.repo("o/r").skill("kept-back", "", "One.").skill("in-sight", "", "Two.").commit();
    let project = world.project("[project]\nhosts = ['claude-code', 'codex']\n");
    project.commit();
    project.settles("add o/r in-sight");
    project.settles("add o/r kept-back --on-demand");

    // The `skillpm` that the hosts find keeps a copy of what the real one answers.
    let (real, answers) = (env!("CARGO_BIN_EXE_skillpm"), world.root.join("answers"));
    let script = format!("#!/bin/sh\n'{real}' \"$@\" | tee '{}'\n", answers.display());
    world.root.write("bin/skillpm", script).set_mode("bin/skillpm", 0o755);
    let path = format!("{}:{}", world.root.join("bin").display(), std::env::var("PATH").unwrap());
    let project =
        project.with_env("PATH", path).with_env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    let root = project.path.to_str().unwrap();
    let trust = json!({ "projects": { root: { "hasTrustDialogAccepted": true } } });
    world.home.write(".claude.json", trust.to_string());
    world
        .home
        .write(".codex/config.toml", format!("[projects.'{root}']\ntrust_level = 'trusted'\n"));

    for line in
        ["claude -p hi --output-format stream-json --verbose", "codex debug prompt-input hi"]
    {
        world.root.write("answers", "");
        let said = run(&project, line);
        assert!(said.contains("in-sight") && !said.contains("kept-back"), "{said}");
        assert!(world.root.read("answers").contains("\"name\":\"skill_search\""), "{said}");
    }
}
