//! The questions that are asked only on a terminal, answered on a real one.

use serde_json::json;

use crate::support::{Project, World};

/// Runs a command on a terminal, typing `answer` and Enter whenever it shows `question`.
pub fn answering(
    project: &Project,
    question: &str,
    answer: &str,
    args: &str,
) -> (Option<i32>, String) {
    let mut python = project.program("python3");
    python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients/typist.py"));
    python.args([question, answer, env!("CARGO_BIN_EXE_skillpm")]).args(args.split(' '));
    if python.get_envs().all(|(name, _)| name != "TERM") {
        python.env("TERM", "xterm");
    }
    let output = python.output().unwrap();
    (output.status.code(), String::from_utf8_lossy(&output.stdout).into_owned())
}

#[test]
fn the_picker_adds_what_is_ticked_after_a_progress_bar() {
    let world = World::new();
    world.repo("o/r").skill("first", "", "One.").skill("second", "", "Two.").commit();
    let project = world.project("");
    let untouched = world.empty_project("untouched");
    assert_eq!(
        answering(&untouched, "About second.", "\x1b[B", "add o/r --host opensquad").0,
        Some(0)
    );
    assert!(untouched.has("skills/second") && !untouched.has("skills/first"));
    assert_eq!(answering(&project, "About second.", "\x04", "add o/r").0, Some(1));
    let dumb = project.with_env("TERM", "dumb");
    assert!(answering(&dumb, "no question", "", "add o/r").1.contains("--all"));
    let (code, screen) = answering(&project, "About first.", "SEC ", "add o/r");
    assert!(code == Some(0) && screen.contains("Checking o/r"), "{screen}");
    assert!(project.has("skills/second") && !project.has("skills/first"));
}

#[test]
fn a_new_project_is_offered_the_hosts_that_are_found_and_its_own_are_ticked() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "").commit();
    let bare = world.empty_project("bare");
    assert_eq!(answering(&bare, "Which agent", "gemini", "add o/r").0, Some(0));
    assert!(bare.read("skills.toml").contains(r#"hosts = ["gemini-cli"]"#));

    world.home.write(".claude/settings.json", "{}").write(".codex/config.toml", "");
    let new = world.empty_project("new");
    assert_eq!(answering(&new, "Which agent", "\x04", "add o/r").0, Some(1));
    assert!(new.files("").is_empty());
    assert_eq!(answering(&new, "Which agent", "", "add o/r").0, Some(0));
    assert!(new.has(".claude/skills/a") && new.has(".agents/skills/a") && !new.has("skills"));

    let used = world.empty_project("used");
    used.write("GEMINI.md", "");
    let (_, screen) = answering(&used, "Which agent", "", "init");
    assert!(screen.contains("Codex, found on this machine"), "{screen}");
    assert!(used.read("skills.toml").contains(r#"hosts = ["gemini-cli"]"#));
}

#[test]
fn ctrl_c_at_a_question_changes_nothing_and_leaves_the_terminal_as_it_was() {
    let world = World::new();
    world.repo("o/r").skill("a", "env: [TOKEN]", "").skill("b", "", "").commit();
    let project = world.project("");
    for (question, args) in [("Which skills?", "add o/r"), ("(hidden)", "add o/r a")] {
        let (code, screen) = answering(&project, question, "half\x03", args);
        assert!(code == Some(130) && screen.ends_with("[echo is on]"), "{screen}");
        assert!(screen.rfind("\x1b[?25h") >= screen.rfind("\x1b[?25l"), "{screen:?}");
        assert_eq!(Vec::from_iter(project.files("").into_keys()), ["skills.toml"]);
    }
}

#[test]
fn ctrl_c_in_the_pager_is_the_pagers_to_answer() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "One.").commit();
    let project = world.project("[skills]\na.github = 'o/r'\n");
    project.sync();
    project.append("skills/a/SKILL.md", &"More.\n".repeat(100));
    let pager = project
        .with_env("PAGER", "sh -c 'trap : INT; echo paging; read -r key </dev/tty; sleep 1'");
    assert_eq!(answering(&pager, "paging", "\x03", "diff").0, Some(0));
}

#[test]
fn text_is_fitted_to_the_window_and_left_whole_in_a_pipe() {
    let world = World::new();
    let project = world.project("");
    let words = "many long words ".repeat(12);
    project.write("a/SKILL.md", format!("---\nname: a\ndescription: {words}\n---\n"));
    project.settles("add ./a");
    project.ok("list").says(words.trim());
    let spaced = project.with_env("SKILLPM_CACHE_DIR", format!("/{words}"));
    assert!(answering(&spaced, "no question", "", "cache dir").1.contains(words.trim()));
    for args in ["list", "info a", "--help", "sync typo"] {
        let (_, screen) = answering(&project.with_env("NO_COLOR", "1"), "no question", "", args);
        let is_too_long = |line: &&str| line.chars().count() > 60 && !line.contains("sha256:");
        assert_eq!(screen.lines().find(is_too_long), None, "{args}");
    }
}

#[test]
fn a_new_server_is_shown_in_full_and_may_be_declined() {
    let world = World::new();
    world
        .repo("o/r")
        .skill("a", "mcp: { server_name: s, command: tool, args: [--all] }", "")
        .commit();
    let project = world.project("");
    let (code, screen) = answering(&project, "Go ahead?", "n", "add o/r --color never");
    assert!(code == Some(1) && screen.contains("mcp s: tool --all"), "{screen}");
    assert_eq!(Vec::from_iter(project.files("").into_keys()), ["skills.toml"]);
    assert_eq!(answering(&project, "Go ahead?", "y", "add o/r").0, Some(0));
    assert!(project.has(".mcp.json"));
}

#[test]
fn a_secret_is_taken_hidden_into_a_private_and_ignored_dotenv() {
    let world = World::new();
    world.repo("o/r").skill("a", "env: [TOKEN]", "").commit();
    let project = world.project("");
    project.commit();
    let (code, screen) = answering(&project, "(hidden)", "no\x7f\x7fs3cret #1", "add o/r");
    assert!(
        code == Some(0) && !screen.contains("s3cret") && !screen.contains("warning"),
        "{screen}"
    );
    assert_eq!(
        (project.read(".env"), project.mode(".env")),
        ("TOKEN='s3cret #1'\n".to_owned(), 0o600)
    );
    project.git(&["check-ignore", ".env"]);
}

#[test]
fn the_rest_of_a_paste_does_not_answer_the_next_question() {
    let world = World::new();
    world.repo("o/r").skill("a", "env: [FIRST, SECOND]", "").commit();
    let project = world.project("");
    answering(&project, "(hidden)", "one\ntwo", "add o/r");
    assert_eq!(project.read(".env"), "FIRST=one\nSECOND=one\n");
}

#[test]
fn a_secret_is_not_taken_into_a_dotenv_that_git_would_commit() {
    let world = World::new();
    world.repo("o/r").skill("a", "env: [TOKEN]", "").commit();
    let project = world.project("");
    project.write(".gitignore", ".env\n!.env\n").commit();
    let (_, screen) = answering(&project, "(hidden)", "s3cret", "add o/r");
    assert!(screen.contains("git does not ignore `.env`") && !project.has(".env"), "{screen}");
    // As PowerShell writes it, git reads no rule from it.
    project.write(".gitignore", b"\xff\xfe.\0e\0n\0v\0\n\0");
    project.settles("remove a");
    answering(&project, "(hidden)", "s3cret", "add o/r");
    assert!(project.has(".env"));
    project.git(&["check-ignore", ".env"]);
    project.write(".env", "A=1\n").git(&["add", "--force", ".env"]);
    project.git(&["update-index", "--split-index"]);
    project.settles("remove a");
    let (_, screen) = answering(&project, "(hidden)", "s3cret", "add o/r");
    assert!(screen.contains("git tracks `.env`") && project.read(".env") == "A=1\n", "{screen}");
}

#[test]
fn an_entry_in_the_way_is_shown_masked_and_a_pasted_secret_is_moved() {
    let world = World::new();
    let project = world.project(
        "[project]\nhosts = ['claude-code']\n[mcp.s]\ncommand = 'tool'\nenv = ['TOKEN']\n",
    );
    let write = |args| {
        let entry = json!({ "command": "tool", "args": args, "env": { "TOKEN": "s3cret" } });
        project.write(".mcp.json", json!({ "mcpServers": { "s": entry } }).to_string());
    };
    write(json!(["--key=s3cret"]));
    let (_, screen) = answering(&project, "Replace yours?", "", "sync");
    assert!(screen.contains(r#""args":["***"]"#) && !screen.contains("s3cret"), "{screen}");
    assert_eq!(project.files_holding("", "s3cret"), [".mcp.json"]);
    write(json!([]));
    let (_, screen) = answering(&project, "Move it to", "y", "sync");
    assert!(!screen.contains("s3cret"), "{screen}");
    assert_eq!(project.files_holding("", "s3cret"), [".env"]);
}

#[test]
fn a_long_diff_is_coloured_and_paged_unless_colour_is_off() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "One.").commit();
    let project = world.project("[skills]\na.github = 'o/r'\n");
    project.sync();
    project.append("skills/a/SKILL.md", &"More.\n".repeat(100));
    let show = |project: &Project| {
        answering(&project.with_env("PAGER", "sed s/^/paged:/"), "no question", "", "diff").1
    };
    assert!(show(&project).contains("paged:\x1b[32m+More."));
    assert!(show(&project.with_env("NO_COLOR", "1")).contains("paged:+More."));
}

#[test]
fn headers_are_never_printed_to_a_terminal() {
    let world = World::new();
    let project = world.project("[mcp.s]\nurl = 'https://example.com'\nheaders = { k = 'KEY' }\n");
    project.write(".env", "KEY=s3cret\n");
    let (code, screen) = answering(&project, "no question", "", "headers s");
    assert!(code == Some(2) && !screen.contains("s3cret"), "{screen}");
}
