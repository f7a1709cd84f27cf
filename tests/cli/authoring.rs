//! `new`, `validate`, `pack` and `init --with-skill`.

use crate::support::{World, skill};

#[test]
fn every_type_of_new_skill_is_valid() {
    let world = World::new();
    let project = world.empty_project("project");
    for kind in ["prompt", "script", "mcp", "hybrid"] {
        project.ok(&format!(
            "new a-{kind} --type {kind} --scripts --references --assets -d '- Use: \"x\" # y\n---'"
        ));
        let row = project.ok("list --json").row(&format!("a-{kind}"));
        assert_eq!([&row["type"], &row["description"]], [kind, "- Use: \"x\" # y\n---"]);
        assert!(
            ["scripts", "references", "assets"]
                .iter()
                .all(|it| project.has(&format!("skills/a-{kind}/{it}")))
        );
    }
    project.ok("validate --strict").says("Checked 4 skills");
    project.ok("validate --spec skills/a-prompt");
    assert_eq!(project.path.read_dir().unwrap().count(), 1, "only skills/ is made");
    project.refuses("new a-prompt", 1).says("already exists");
    project.refuses("new a_b", 2).says("single inner hyphens");
}

#[test]
fn a_new_skill_is_declared_editable_and_reaches_every_host() {
    let world = World::new();
    let project = world.project("[project]\nhosts = ['claude-code', 'codex']\n");
    project.settles("new notes");
    assert!(
        project
            .read("skills.toml")
            .contains(r#"notes = { path = ".claude/skills/notes", editable = true }"#)
    );
    assert_eq!(project.files(".agents/skills/notes"), project.files(".claude/skills/notes"));
    project.append("skills.toml", "ghost = { path = 'absent' }\n");
    project.refuses("new other", 2);
}

#[test]
fn the_built_in_skill_is_valid_and_teaches_only_commands_that_exist() {
    let world = World::new();
    let project = world.empty_project("project");
    project.ok("init --with-skill --offline").says("Installed skills/skillpm");
    project.ok("validate --spec --strict");
    project.ok("sync --check");
    let text = project.read("skills/skillpm/SKILL.md");
    let taught =
        Vec::from_iter(text.split("`skillpm ").skip(1).map(|rest| rest.split('`').next().unwrap()));
    assert!(taught.len() > 10);
    for line in taught {
        project.ok(&format!("{} --help", line.split(" -- ").next().unwrap().to_lowercase()));
    }
    project.refuses("init --with-skill", 1).says("already exists");
}

#[test]
fn errors_fail_and_warnings_fail_only_when_strict() {
    let world = World::new();
    let project = world.project("[project]\nhosts = ['codex', 'github-copilot']\n");
    let long = |field: &str, length| format!("{field}: {}", "é".repeat(length));
    let errors = [
        ("Just text".to_owned(), "no frontmatter"),
        ("---\nname: s\n".to_owned(), "never closed"),
        (
            "---\nname: s\ndescription: Use when: asked\n---\n".to_owned(),
            "SKILL.md:3: error: the frontmatter is not YAML",
        ),
        ("---\ndescription: d\n---\n".to_owned(), "there is no `name`"),
        ("---\nname: s\ndescription:\n---\n".to_owned(), "`description` is empty"),
        (
            skill("s", "mcp: { command: x }", ""),
            "SKILL.md:4: error: there is an `mcp` block that cannot work",
        ),
        (skill("s", "mcp: { server_name: m, transport: http, command: x }", ""), "`mcp.transport`"),
        (skill("s", "script: { path: gone.py }", ""), "has no file `gone.py`"),
        (skill("s", "script: { path: a.py, invoke: 'a | b' }", ""), "needs a shell"),
    ];
    project.write("s/a.py", "");
    for (text, message) in errors {
        project.write("s/SKILL.md", text);
        project.refuses("validate s", 1).says(message);
    }
    let warnings = [
        (skill("s--x", "", ""), "single inner hyphens"),
        (skill("other", "", ""), "differs from its folder"),
        (
            format!("---\nname: s\n{}\n---\n", long("description", 1025)),
            "`github-copilot` will not load",
        ),
        (skill("s", &long("compatibility", 501), ""), "has 501 characters"),
        (skill("s", "trigers: [a]", ""), "did you mean `triggers`?"),
        (skill("s", "env: [KEY=hunter2]", ""), "something other than names"),
        (skill("s", "", "[ok](a.py)\n[bad](b.md)"), "SKILL.md:6: warning: the link to `b.md`"),
        (format!("\u{feff}{}", skill("s", "", "")), "`codex` will not load"),
    ];
    for (text, message) in warnings {
        project.write("s/SKILL.md", text);
        project.ok("validate s").says(message).omits("hunter2");
        project.refuses("validate s/SKILL.md --strict", 1);
    }
    project.write(
        "s/SKILL.md",
        format!("---\nname: s\n{}\nversion: 1\n---\n", long("description", 1024)),
    );
    project.ok("-C s validate --strict");
    project.refuses("validate s --spec", 1).says("`version` is not one of the standard's fields");
}

#[test]
fn a_folder_is_searched_and_one_without_a_skill_is_an_error() {
    let world = World::new();
    let project = world.empty_project("project");
    project
        .skill("all/deep/good", "", "")
        .write("all/bad/SKILL.md", "")
        .write("lower/skill.md", skill("lower", "", ""));
    project.write("all/deep/good/scripts/list_logs.js", "throw new Error('ran')");
    let run = project.refuses("validate all --json", 1);
    assert_eq!([&run.row("good")["valid"], &run.row("bad")["valid"]], [true, false]);
    assert_eq!(run.row("good")["handlers"][0], "list_logs");
    project.refuses("validate lower", 1).says("there is no SKILL.md");
    project.refuses("validate absent", 2);
}

#[cfg(unix)]
#[test]
fn a_pack_is_reproducible_holds_no_secret_and_is_taken_back() {
    let world = World::new();
    let [first, second, taker] = ["first", "second", "taker"].map(|name| world.empty_project(name));
    for (project, mode) in [(&first, 0o755), (&second, 0o700)] {
        project
            .skill("skills/tool", "", "Body")
            .write("skills/tool/scripts/go.sh", "#!/bin/sh\r\n");
        project.set_mode("skills/tool/scripts/go.sh", mode);
    }
    let (files, old) = (
        first.files("skills/tool"),
        std::time::UNIX_EPOCH + std::time::Duration::from_secs(1 << 30),
    );
    std::fs::File::open(second.join("skills/tool/SKILL.md")).unwrap().set_modified(old).unwrap();
    second
        .write("skills/tool/.env", "KEY=secret")
        .write("skills/tool/.env.local", "KEY=secret")
        .link("skills/tool/settings", ".env.local")
        .write("private", "secret")
        .link("skills/tool/out", "../../private");

    first.ok("pack tool");
    for _ in 0..2 {
        second
            .ok("-C skills/tool pack .")
            .says("left out: `out`")
            .says("left out: `.env.local`")
            .says("left out: `.env`");
        assert_eq!(second.files("skills/tool")["tool.zip"], first.files("")["tool.zip"]);
    }
    taker.settles("add ../first/tool.zip");
    assert_eq!(taker.files("skills/tool"), files);
    assert_eq!(taker.mode("skills/tool/scripts/go.sh") & 0o100, 0o100);

    first.write("notes.txt", "precious");
    first.refuses("pack tool -o notes.txt --force", 1).says("is not a zip");
    first.refuses("pack tool -o skills/tool/SKILL.md --force", 1).says("the skill's own files");
    first.ok("pack tool -o dist/");
    assert_eq!(first.files("dist")["tool.zip"], first.files("")["tool.zip"]);
    first.write("mine.zip", crate::support::site::zip(&[("a", "b")]));
    first.refuses("pack tool -o mine.zip", 1).says("`--force`");
    first.ok("pack tool -o mine.zip --force");
}
