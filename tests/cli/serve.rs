//! `serve`: what its tools give, and what they never reach.

use serde_json::json;

use crate::support::World;
use crate::support::mcp::Client;

#[test]
fn a_skill_comes_with_its_files_and_servers_and_a_new_one_loads_at_once() {
    let world = World::new();
    let project = world.empty_project("project");
    project
        .skill("skills/pdf", "mcps: [ocr]", "Run ${SKILL_DIR}/go.py")
        .write("skills/pdf/docs/deep/a.md", "Deep");
    project.write("skills/pdf/logo.png", b"\x89\0").write("skills/pdf/node_modules/x.js", "");
    let mut client = Client::start(&project, "");
    assert_eq!(client.tools(), ["skill", "skill_file", "match_skills"]);

    let dir = project.join("skills").join("pdf").display().to_string();
    insta::assert_snapshot!(client.call("skill", json!({ "name": "pdf" })).unwrap().replace(&dir, "[DIR]"), @"
    Run [DIR]/go.py

    Its other files, in `[DIR]` (read them with `skill_file`):
    - docs/deep/a.md
    - logo.png

    MCP servers that it needs:
    - ocr
    ");
    assert_eq!(
        client.call("skill_file", json!({ "name": "pdf", "path": "docs/deep/a.md" })).unwrap(),
        "Deep"
    );
    client.is_refused("skill_file", json!({ "name": "pdf", "path": "logo.png" }), "is not text");
    client.is_refused("skill", json!({}), "missing field `name`");
    client.is_refused("save_skill", json!({}), "there is no tool");
    assert!(client.heard.is_empty());

    project.skill("skills/late", "", "Here.").write("skills/torn/SKILL.md", "---\nname: torn\n");
    assert_eq!(client.call("skill", json!({ "name": "late" })).unwrap(), "Here.");
    client.is_refused("skill", json!({ "name": "torn" }), "never closed");
    assert_eq!(client.heard, ["notifications/tools/list_changed"]);
    assert!(client.finish().success());
}

#[cfg(unix)]
#[test]
fn no_name_or_path_reaches_outside_a_skill() {
    let world = World::new();
    let project = world.empty_project("project");
    project.skill("private", "", "secret").skill("skills/a", "", "Fine").skill(
        "skills/a-2",
        "",
        "secret",
    );
    project.write("skills/a/.env", "KEY=secret").write("skills/a/real.md", "Real");
    project.write("skills/a/.env.local", "KEY=secret").write("skills/a/.env.example", "KEY=");
    project.link("skills/a/file", "../../private/SKILL.md").link("skills/a/folder", "../a-2");
    project
        .link("skills/a/env", ".env")
        .link("skills/a/loop", "loop")
        .link("skills/a/alias.md", "real.md");
    project.link("skills/linked/SKILL.md", "../../private/SKILL.md");
    let absolute = project.join("private/SKILL.md").display().to_string();

    let mut client = Client::start(&project, "");
    for path in [
        "../a-2/SKILL.md",
        "x/../../a-2/SKILL.md",
        "..\\a-2\\SKILL.md",
        &absolute,
        "file",
        "folder/SKILL.md",
        ".env",
        ".env.local",
        "env",
        "loop",
        "",
    ] {
        let answer = client.call("skill_file", json!({ "name": "a", "path": path }));
        assert!(answer.as_ref().is_err_and(|why| !why.contains("secret")), "{path}: {answer:?}");
    }
    for name in ["../private", "a/../../private", absolute.trim_end_matches("/SKILL.md"), "..", ""]
    {
        client.is_refused("skill", json!({ "name": name }), "no skill called");
        client.is_refused(
            "skill_file",
            json!({ "name": name, "path": "SKILL.md" }),
            "no skill called",
        );
    }
    client.is_refused("skill", json!({ "name": "linked" }), "leads out of its folder");
    assert!(
        client
            .call("skill", json!({ "name": "a" }))
            .unwrap()
            .ends_with(":\n- .env.example\n- alias.md\n- real.md")
    );
    assert_eq!(
        client.call("skill_file", json!({ "name": "a", "path": "alias.md" })).unwrap(),
        "Real"
    );
    assert!(client.finish().success());
}

#[test]
fn an_earned_skill_is_saved_and_its_confidence_only_rises() {
    let world = World::new();
    let project = world.project("");
    let mut client = Client::start(&project, "--allow-write");
    let lesson = json!({ "name": "retry", "description": "When: flaky", "body": "Wait.", "triggers": ["flaky: yes"] });
    client.call("save_skill", lesson.clone()).unwrap();
    client.is_refused("save_skill", lesson, "already a skill");
    client.is_refused(
        "save_skill",
        json!({ "name": "../up", "description": "d", "body": "b" }),
        "not a valid name",
    );
    client.is_refused(
        "save_skill",
        json!({ "name": "sly", "description": "d", "body": "!`date`" }),
        "run unasked",
    );
    project.ok("validate --strict").says("Checked 1 skill:");
    assert_eq!(project.ok("match 'Flaky: yes' --json").row("retry")["confidence"], "low");

    let saved = project.read("skills/retry/SKILL.md");
    let raised = client.call("raise_confidence", json!({ "name": "retry" }));
    assert_eq!(raised.unwrap(), "- confidence: low\n+ confidence: medium");
    client.is_refused(
        "raise_confidence",
        json!({ "name": "retry", "confidence": "low" }),
        "only rises",
    );
    assert_eq!(project.read("skills/retry/SKILL.md"), saved.replace(": low", ": medium"));

    project.ok("new ours");
    project.write("skills/ours/SKILL.md", "---\r\nname: ours # kept\r\n---\r\nBody\r\n");
    client.call("raise_confidence", json!({ "name": "ours", "confidence": "high" })).unwrap();
    assert_eq!(
        project.read("skills/ours/SKILL.md"),
        "---\r\nname: ours # kept\r\nconfidence: high\r\n---\r\nBody\r\n"
    );
    for field in [
        "confidence: @ # low so far",
        "metadata:\n  cost: low\n  confidence: '@' # seen once",
        "metadata: { confidence: @, cost: low }",
    ] {
        let text = |level| format!("---\nname: ours\n{}\n---\nlow\n", field.replace('@', level));
        project.write("skills/ours/SKILL.md", text("low"));
        client.call("raise_confidence", json!({ "name": "ours" })).unwrap();
        assert_eq!(project.read("skills/ours/SKILL.md"), text("medium"));
    }
    assert!(client.finish().success());
}

#[test]
fn a_managed_skill_and_a_foreign_root_are_never_written() {
    let world = World::new();
    world
        .repo("renatoasse/opensquad")
        .skill("skills/tone", "", "")
        .skill("skills/gone", "", "")
        .commit();
    let project = world.project("[project]\nhosts = ['openagentd']\n");
    project.skill(".opencode/skills/theirs", "", "");
    let mut client = Client::start(&project, "--allow-write --host openagentd");
    project.ok("add default tone gone");
    project.remove(".openagentd/skills/gone");
    let before = project.files("");
    client.is_refused("raise_confidence", json!({ "name": "tone" }), "managed by skillpm");
    client.is_refused(
        "save_skill",
        json!({ "name": "gone", "description": "d", "body": "b" }),
        "managed by skillpm",
    );
    client.is_refused("raise_confidence", json!({ "name": "theirs" }), "read-only");
    assert!(client.finish().success());

    let mut client = Client::start(&project, "--allow-write --host claude-code");
    client.is_refused(
        "save_skill",
        json!({ "name": "new", "description": "d", "body": "b" }),
        "read-only",
    );
    assert!(client.finish().success());
    assert_eq!(project.files(""), before);
}

#[test]
fn malformed_settings_are_not_echoed() {
    let world = World::new();
    let project = world.empty_project("project");
    for command in ["serve --allow-scripts a", "run a --handler list_logs"] {
        for config in [r#"{"key": "hunter2",}"#, r#""hunter2""#] {
            let run = project.refuses(&format!("{command} --config '{config}'"), 2);
            run.says("`--config` is not").omits("hunter2");
        }
    }
}
