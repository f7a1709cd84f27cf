//! `init`, `add` and `remove`, and how a skill is found in its source.

use crate::support::{Project, World, skill};

/// The lines under `[skills]`.
fn declared(project: &Project) -> String {
    project.read("skills.toml").split_once("[skills]\n").unwrap().1.to_owned()
}

#[test]
fn whatever_is_pasted_the_manifest_gets_explicit_keys() {
    let world = World::new();
    world
        .repo("renatoasse/opensquad")
        .skill("skills/mail", "version: 1.2", "Send.")
        .skill("skills/tone", "", "Kind.")
        .commit();
    let repo = world.repo("o/r");
    let commit = repo.skill("skills/a", "", "One.").skill("skills/b", "", "Two.").release("v1.0.0");
    repo.git(&["branch", "feature/x"]);
    repo.git(&["tag", "b-v0.3.0"]);
    world.root.skill("handbook/voice", "", "Plain.");
    let (url, voice) =
        (&repo.url, url::Url::from_file_path(world.root.join("handbook/voice")).unwrap());
    let a = |keys: &str| format!("a = {{ github = \"o/r\"{keys} }}\n");
    let cases = [
        ("mail tone".to_owned(), "mail = \"^1.2.0\"\ntone = \"*\"\n".to_owned()),
        ("mail@~1.2".into(), "mail = \"~1.2\"\n".into()),
        ("o/r a".into(), a("")),
        ("o/r b".into(), "b = { github = \"o/r\", version = \"^0.3.0\" }\n".into()),
        ("o/r/skills/a".into(), a("")),
        ("o/r@a".into(), a("")),
        ("o/r@^1 a".into(), a(", version = \"^1\"")),
        ("o/r a --version 1".into(), a(", version = \"1\"")),
        ("o/r@v1.0.0 a".into(), a(", tag = \"v1.0.0\"")),
        ("'o/r#feature/x@a'".into(), a(", branch = \"feature/x\"")),
        (format!("'o/r/skills/a#{commit}'"), a(&format!(", rev = \"{commit}\""))),
        ("https://github.com/o/r.git a --tag v1.0.0".into(), a(", tag = \"v1.0.0\"")),
        (
            "'https://github.com/o/r/tree/feature/x/skills/a?tab=x'".into(),
            a(", branch = \"feature/x\""),
        ),
        (
            "'https://github.com/o/r/blob/v1.0.0/skills/a/SKILL.md#L2'".into(),
            a(", tag = \"v1.0.0\""),
        ),
        (format!("{url} a"), format!("a = {{ git = \"{url}\" }}\n")),
        (
            "../repos/o/r a --branch main".into(),
            "a = { git = \"../repos/o/r\", branch = \"main\" }\n".into(),
        ),
        ("../handbook/voice/SKILL.md".into(), "voice = { path = \"../handbook/voice\" }\n".into()),
        ("../handbook --all".into(), "voice = { path = \"../handbook/voice\" }\n".into()),
        (voice.to_string(), "voice = { path = \"../handbook/voice\" }\n".into()),
    ];
    for (index, (arguments, expected)) in cases.iter().enumerate() {
        let project = world.empty_project(&format!("p{index}"));
        project.settles(&format!("add {arguments}"));
        assert_eq!(declared(&project), *expected, "{arguments}");
    }
}

#[test]
fn a_word_with_two_meanings_stops_it_and_leaves_no_trace() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "", "One.").skill("b", "", "Two.").release("a");
    let project = world.empty_project("project");
    project.refuses("add o/r@a", 2).says("could mean more than one thing").says("--tag a");
    project.refuses("add 'o/r#nowhere'", 2).says("is not a branch, a tag, a commit or a range");
    project.refuses("add o/r", 2).says("o/r has 2 skills").says("a, b").says("`--all`");
    project.refuses("add o/r --all --as x", 2).says("`--as` names one skill");
    project.refuses("add ./absent", 2).says("there is nothing at `absent`");
    assert!(!project.has(".skillpm"));
}

#[test]
fn keys_come_from_the_name_then_the_folder_then_a_slug() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.write("x/folder/SKILL.md", skill("named", "", "A."))
        .write("x/valid/SKILL.md", skill("Best Practice", "", "B."));
    repo.write("x/My Skill/SKILL.md", skill("stitch::ui", "", "C."))
        .write(".hidden/bare/SKILL.md", "No frontmatter.");
    repo.write("x/blank/skill.md", "A template.").commit();
    let project = world.empty_project("project");
    project.settles("add o/r --all").says("`bare`: its SKILL.md has no frontmatter");
    insta::assert_snapshot!(declared(&project), @r#"
    bare = { github = "o/r" }
    named = { github = "o/r" }
    stitch-ui = { github = "o/r", subdir = "x/My Skill" }
    valid = { github = "o/r" }
    "#);
    assert_eq!(project.files("skills/stitch-ui"), repo.files("x/My Skill"));
}

#[test]
fn a_skill_may_be_the_whole_repository() {
    let world = World::new();
    let repo = world.repo("o/solo");
    repo.write("SKILL.md", "Just text.").write("ref/x.md", "X.").commit();
    let project = world.empty_project("project");
    project.settles("add o/solo");
    assert_eq!(project.files("skills/solo"), repo.files(""));
}

#[test]
fn among_skills_of_one_name_the_likeliest_wins_and_a_tie_is_an_error() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "", "Shallow.").skill("skills/a", "", "Wins.");
    repo.skill(".hidden/b", "", "Hidden.")
        .skill("templates/b", "", "Template.")
        .skill("x/y/b", "", "Wins.");
    repo.skill("one/c", "", "Wins.")
        .skill("two/c", "", "Wins.")
        .skill("one/d", "", "First.")
        .skill("two/d", "", "Second.");
    repo.skill("skills/a/inner", "", "Inside.")
        .skill("test-fixtures/e", "", "Fixture.")
        .skill("skills/test-driven", "", "Wins.")
        .commit();
    let project = world.empty_project("project");
    let run = project
        .settles("add o/r --all")
        .says("passed over `skills/a/inner`")
        .says("passed over `test-fixtures/e`");
    run.says("passed over `d`");
    assert_eq!(
        project.files_holding("skills", "Wins."),
        ["a/SKILL.md", "b/SKILL.md", "c/SKILL.md", "test-driven/SKILL.md"]
    );
    project.refuses("add o/r d", 2).says("subdir = \"one/d\"").says("subdir = \"two/d\"");
    project.settles("add o/r/two/d");
    assert!(declared(&project).ends_with("d = { github = \"o/r\", subdir = \"two/d\" }\n"));
}

#[test]
fn a_second_skill_of_a_name_needs_another_and_only_its_name_line_changes() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "One.").commit();
    world.repo("o/s").skill("a", "", "Other.").commit();
    world.root.skill("local/a", "", "Local.");
    let project = world.project("[skills]\na.github = 'o/r'\n");
    project.sync();
    project
        .refuses("add o/s", 2)
        .says("installed from o/r")
        .says("asked for from o/s")
        .says("--as");
    project.settles("add o/s --as b");
    project.settles("add ../local/a --as c");
    assert_eq!(
        project.read("skills/b/SKILL.md"),
        skill("a", "", "Other.").replace("name: a", "name: b")
    );
    assert!(
        project.read("skills/c/SKILL.md").contains("name: c")
            && project.locked("b")["installed-hash"].is_string()
    );
    world.clone_of(&project, "clone").settles("sync --locked");
}

#[test]
fn adding_again_changes_only_what_is_asked_for() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "", "One.").release("v1.0.0");
    repo.skill("a", "", "Two.").commit();
    let project = world.project("[sources]\nteam = { github = 'o/r' }\n\n[skills]\n");
    project.settles("add team a");
    project.refuses("add team a", 0).says("Nothing to change");
    project.settles("add o/r a --version ^1").says("-> 1.0.0");
    assert_eq!(declared(&project), "a = { source = \"team\", version = \"^1\" }\n");
}

#[test]
fn add_and_remove_keep_comments_order_and_line_ends() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "One.").skill("z", "", "Two.").commit();
    let manifest = "\u{feff}# Ours\r\n[skills] # all\r\n# Z first\r\nz   = { github = 'o/r' } # why\r\n\r\n[policy] # none\r\n";
    let project = world.project(manifest);
    project.settles("add o/r a");
    assert_eq!(
        project.read("skills.toml"),
        manifest.replace("why\r\n", "why\r\na = { github = \"o/r\" }\r\n")
    );
    project.settles("remove a");
    assert_eq!(project.read("skills.toml"), manifest);
    project.refuses("remove z zz", 2).says("did you mean `z`?");
}

#[test]
fn a_skill_of_the_users_in_the_way_fails_the_whole_add() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "Theirs.").commit();
    let project = world.project("");
    project.skill("skills/a", "", "Mine.");
    project.refuses("add o/r", 1).says("`skills/a` is a skill of your own");
    project.settles("add skills/a");
    assert_eq!(declared(&project), "a = { path = \"skills/a\", editable = true }\n");
}

#[test]
fn add_says_what_a_skill_links_to_and_lacks() {
    let world = World::new();
    world
        .repo("o/r")
        .skill("a", "", "See [b](../b/SKILL.md). require '../lib/x'")
        .skill("b", "", "Two.")
        .commit();
    let project = world.project("");
    project
        .settles("add o/r a")
        .says("`a` links to `../b/`, which is not installed")
        .says("`skillpm add o/r b`")
        .omits("lib");
    world.empty_project("both").settles("add o/r a b").omits("links to");
}

#[test]
fn init_writes_the_hosts_that_it_finds() {
    let world = World::new();
    let cases: [(&[&str], &str); 5] = [
        (&[], "\"opensquad\""),
        (
            &["CLAUDE.md", ".codex/config.toml", ".windsurf/x", ".github/workflows/x", "data/x"],
            "\"claude-code\", \"codex\", \"windsurf\"",
        ),
        (&["_opensquad/x", ".claude/x", ".cursor/x"], "\"opensquad\""),
        (&[".agents/skills/x"], "\"universal\""),
        (&[".trae/x"], "\"trae\""),
    ];
    for (index, (files, hosts)) in cases.into_iter().enumerate() {
        let project = world.empty_project(&format!("p{index}"));
        for file in files {
            project.write(file, "");
        }
        project.ok("init");
        assert_eq!(
            project.read("skills.toml"),
            format!("[project]\nhosts = [{hosts}]\n\n[skills]\n")
        );
        project.refuses("init", 2).says("there is a skills.toml here already");
    }
    world.empty_project("typo").refuses("init --host codx", 2).says("did you mean `codex`?");
}
