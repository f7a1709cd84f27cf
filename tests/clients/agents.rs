//! `serve` with the official MCP SDK, `validate --spec` beside `skills-ref`, and the questions that
//! the run-time commands ask on a terminal.

use serde_json::{Value, json};

use crate::support::{Project, World, skill};
use crate::tool;

const SKILLPM: &str = env!("CARGO_BIN_EXE_skillpm");
const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients");

#[test]
fn the_official_client_lists_and_calls_every_tool() {
    let world = World::new();
    let project = world.empty_project("project");
    project.skill("skills/notes", "triggers: [note]", "Take notes.");
    project.write("skills/notes/scripts/list_logs.js", "export default (args) => args;");
    let calls = json!([
        ["skill", { "name": "notes" }],
        ["skill_file", { "name": "notes", "path": "scripts/list_logs.js" }],
        ["match_skills", { "task": "Write a note" }],
        ["save_skill", { "name": "learned", "description": "Learned.", "body": "Do so." }],
        ["raise_confidence", { "name": "learned", "confidence": "high" }],
        ["squad_list_logs", { "day": 3 }],
        ["skill", { "name": "ntoes" }],
    ]);
    let mut node = project.program("node");
    node.arg(format!("{HERE}/mcp_client.mjs")).arg(tool("")).arg(calls.to_string());
    let output = node
        .args([SKILLPM, "serve", "--allow-write", "--allow-scripts", "notes"])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let seen: Value = serde_json::from_slice(&output.stdout).unwrap();

    let names = Vec::from_iter(seen["tools"].as_array().unwrap().iter().map(|tool| &tool["name"]));
    assert_eq!(names, Vec::from_iter(calls.as_array().unwrap()[..6].iter().map(|call| &call[0])));
    assert!(seen["tools"][0]["description"].as_str().unwrap().contains("<name>notes</name>"));
    let texts = [
        "Take notes.",
        "export default",
        "\"score\":0.5",
        "Saved in",
        "+ confidence: high",
        "{\"day\":3}",
        "did you mean `notes`?",
    ];
    for (at, text) in texts.into_iter().enumerate() {
        let result = &seen["results"][at];
        assert!(result["content"][0]["text"].as_str().unwrap().contains(text), "{result}");
        assert_eq!(result["isError"], at == 6);
    }
}

#[test]
fn spec_verdicts_are_those_of_the_reference_validator() {
    let world = World::new();
    let project = world.empty_project("project");
    let with = |fields: &str| skill("s", fields, "[gone](gone.md)");
    let described = |text: &str| format!("---\nname: s\ndescription: {text}\n---\n");
    let valid = [
        with("license: MIT\nallowed-tools: Read Grep\nmetadata:\n  version: 1.0"),
        with(&format!("compatibility: {}", "é".repeat(500))),
        with("allowed-tools:\n  - Read\ncompatibility:"),
        with("").replace('\n', "\r\n"),
        described(&"é".repeat(1024)),
        described("\"[a] {b} &c\""),
        described("12"),
    ];
    let invalid = [
        with("version: 1"),
        with("allowed-tools: [Read]"),
        with("metadata: { a: b }"),
        with("license: &a MIT"),
        with("license: !!str MIT"),
        with("license: a\nlicense: b"),
        with("compatibility:\n  - git"),
        with(&format!("compatibility: {}", "é".repeat(501))),
        format!("\u{feff}{}", with("")),
        format!("\n{}", with("")),
        described(&"é".repeat(1025)),
        described(&format!("|\n  {}", "a".repeat(1024))),
        described("Use when: asked"),
        described("' '"),
        skill("other", "", ""),
        "---\nname: s\nwhen_to_use: Now\n---\n".to_owned(),
        "No frontmatter".to_owned(),
    ];
    let (longest, too_long) = ("a".repeat(64), "a".repeat(65));
    let names = [
        ("café-2", 0),
        (&*longest, 0),
        (&*too_long, 1),
        ("Big", 1),
        ("a_b", 1),
        ("a--b", 1),
        ("a-", 1),
    ];
    let cases =
        valid.map(|text| ("s", text, 0)).into_iter().chain(invalid.map(|text| ("s", text, 1)));
    for (folder, text, code) in
        cases.chain(names.map(|(name, code)| (name, skill(name, "", ""), code)))
    {
        project.write(&format!("{folder}/SKILL.md"), &text);
        let reference =
            project.program(tool("skills-ref/bin/agentskills")).args(["validate", folder]).output();
        let ours = project.run(&format!("validate --spec {folder}"));
        assert_eq!(
            [reference.unwrap().status.code(), ours.code],
            [Some(code); 2],
            "{text}\n{}",
            ours.both()
        );
    }
}

fn answer(project: &Project, question: &str, keys: &str, args: &[&str]) -> Option<i32> {
    let mut typist = project.program("python3");
    typist.arg(format!("{HERE}/typist.py")).args([question, keys, SKILLPM]).args(args);
    let output = typist.env("TERM", "xterm").output().unwrap();
    let screen = String::from_utf8_lossy(&output.stdout);
    assert!(screen.contains("[typed]"), "{screen}");
    output.status.code()
}

#[test]
fn a_terminal_is_offered_installs_and_asked_about_squads() {
    let world = World::new();
    world
        .repo("renatoasse/opensquad")
        .skill("skills/tone", "", "")
        .skill("skills/mail", "", "")
        .commit();
    let project = world.empty_project("project");
    project.write("squads/news/squad.yaml", "skills: [tone]\n");
    for (key, code) in [("n", 1), ("y", 0)] {
        assert_eq!(answer(&project, "Install tone? [", key, &["check"]), Some(code));
        assert_eq!(project.has("skills/tone"), key == "y");
    }
    for (key, code) in [("n", 1), ("y", 0)] {
        assert_eq!(answer(&project, "Remove anyway? [", key, &["remove", "tone"]), Some(code));
        assert_eq!(project.has("skills/tone"), key == "n");
    }
    assert_eq!(answer(&project, "About mail.", " ", &["search", "mail", "--install"]), Some(0));
    assert!(project.has("skills/mail"));
}
