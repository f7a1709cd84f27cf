//! The index, with which a `sync` that has nothing to do reads none of the project's files.
#![cfg(unix)]

use std::fs::File;
use std::time::{Duration, SystemTime};

use crate::support::{Project, Run, World};

const HIT: &str = "debug: the index shows that nothing has changed";
const COPY: &str = ".claude/skills/pdf/SKILL.md";

/// A git skill with a variable, a local skill, a server, and a `.env` that git ignores.
fn project(world: &World) -> Project {
    let repo = world.repo("acme/skills");
    repo.skill("pdf", "env: [PDF_KEY]", "Read it.").write("pdf/more/notes.md", "Notes\n").commit();
    let project = world.project(
        "[project]\nhosts = [\"claude-code\"]\n[skills]\npdf = { github = \"acme/skills\" }\n\
         tone = { path = \"library/tone\" }\n[mcp.search]\ncommand = \"search\"\n",
    );
    project.skill("library/tone", "", "Be kind.");
    project.write(".env", "OTHER=1\n").write(".gitignore", ".env\n").commit();
    project.ok("sync");
    project
}

/// Syncs until the files are old enough to be indexed, and gives the first answer from the index.
#[track_caller]
fn indexed(project: &Project, args: &str) -> Run {
    for _ in 0..200 {
        let run = project.ok(args);
        if run.stderr.contains(HIT) {
            return run;
        }
        std::thread::sleep(Duration::from_millis(25));
    }
    panic!("`{args}` was never answered from the index");
}

/// Standard error, after the line that says where it came from.
fn replayed(run: &Run) -> &str {
    run.stderr.split_once('\n').unwrap().1
}

/// Replaces text with as much other text, and sets the modification time back.
fn edit_by_stealth(project: &Project, path: &str, old: &str, new: &str) {
    let before = project.join(path).metadata().unwrap();
    project.replace(path, old, new);
    let file = File::open(project.join(path)).unwrap();
    file.set_modified(before.modified().unwrap()).unwrap();
    assert_eq!(file.metadata().unwrap().len(), before.len());
}

#[test]
fn the_answer_is_what_reading_everything_prints_and_the_project_is_not_written_to() {
    let world = World::new();
    let project = project(&world);
    let before = project.times();
    for args in ["sync -v", "sync -v --locked --json", "sync -v --color always"] {
        let slow = project.ok(args).omits(HIT).says("`pdf` needs `PDF_KEY`");
        let fast = indexed(&project, args);
        assert_eq!((&fast.stdout, replayed(&fast)), (&slow.stdout, &*slow.stderr));
    }
    assert!(before == project.times());
}

#[test]
fn an_edit_that_keeps_the_size_and_the_modification_time_is_noticed() {
    let world = World::new();
    let project = project(&world);
    indexed(&project, "sync -v");
    edit_by_stealth(&project, COPY, "Read it.", "Burn it.");
    project.refuses("sync -v", 1).says("has local edits");

    // With no pause on either side, the edit is as close to a sync as it can be.
    for _ in 0..5 {
        edit_by_stealth(&project, COPY, "Burn it.", "Read it.");
        project.ok("sync -v");
        edit_by_stealth(&project, COPY, "Read it.", "Burn it.");
        project.refuses("sync -v", 1).says("has local edits");
    }
}

#[test]
fn a_file_that_is_no_older_than_the_sync_is_read_again_by_the_next() {
    let world = World::new();
    let project = project(&world);
    indexed(&project, "sync -v");
    let soon = SystemTime::now() + Duration::from_secs(600);
    File::open(project.join(COPY)).unwrap().set_modified(soon).unwrap();
    for _ in 0..3 {
        std::thread::sleep(Duration::from_millis(25));
        project.ok("sync -v").omits(HIT);
    }
}

#[test]
fn a_change_to_any_input_is_noticed() {
    type Step = (fn(&Project) -> &crate::support::Dir, &'static str);
    let steps: [Step; 16] = [
        (|it| it.write(".claude/skills/pdf/more/new.md", ""), "added     more/new.md"),
        (|it| it.remove(".claude/skills/pdf/more/notes.md"), "pdf"),
        (|it| it.remove(".claude/skills/pdf"), "+ pdf"),
        (|it| it.replace("library/tone/SKILL.md", "kind", "curt"), "~ tone"),
        (|it| it.write("library/tone/new.md", ""), "~ tone"),
        (|it| it.remove(".mcp.json"), "mcp search"),
        (|it| it.replace("skills.toml", "= \"search\"", "= \"seek\""), "seek"),
        (|it| it.remove("skills.lock"), "Resolved 2 skills"),
        (|it| it.write(".skillpm/record.json", "{"), "is damaged"),
        (|it| it.remove(".claude/skills/.gitignore"), ".claude/skills/.gitignore"),
        (|it| it.append(".env", "no assignment\n"), "this line was ignored"),
        (|it| it.write(".gitignore", ""), "git would commit `.env`"),
        (|it| it.write(".git/info/exclude", ".env\n"), "Nothing to change"),
        (|it| it.write("../home/.config/git/ignore", ".env\n"), "Nothing to change"),
        (|it| it.append("../home/.gitconfig", "[include]\npath = more\n"), "Nothing to change"),
        (|it| it.write("../home/more", "[core]\nexcludesFile = ~/rules\n"), "Nothing to change"),
    ];
    let world = World::new();
    let project = project(&world);
    for (change, sign) in steps {
        indexed(&project, "sync -v");
        change(&project);
        if project.run("sync -v").omits(HIT).says(sign).code != Some(0) {
            project.ok("sync --force");
        }
    }
    indexed(&project, "sync -v");
    project.git(&["add", "--force", ".env"]);
    project.ok("sync -v").says("git rm --cached .env");
}

#[test]
fn a_plugin_is_indexed_both_whole_and_in_pieces() {
    let world = World::new();
    world.repo("o/kit").kit(".").commit();
    let project = world.project("[project]\nhosts = ['claude-code', 'codex', 'opencode']\n");
    project.ok("add --plugin o/kit");
    let mut files = project.files("");
    files.retain(|path, _| path.ends_with(".md"));
    assert!(files.keys().filter(|path| path.ends_with("plan/SKILL.md")).count() > 1);
    for (path, bytes) in files {
        indexed(&project, "sync -v");
        project.append(&path, "More.\n");
        project.run("sync -v").omits(HIT).says("local edits");
        project.write(&path, bytes);
    }
}

#[test]
fn a_project_with_baselines_is_indexed_and_a_local_one_is_an_input() {
    let world = World::new();
    world.repo("up/r").skill("a", "", "One.").commit();
    world.repo("org/base").write("skills.toml", "[skills]\na = { github = 'up/r' }\n").commit();
    world.root.write("near.toml", "");
    let project = world
        .project("[project]\nextends = [{ github = 'org/base' }, { path = '../near.toml' }]\n");
    project.ok("sync");
    indexed(&project, "sync -v");
    world.root.write("near.toml", "[policy]\nmin-age = '1s'\n");
    project.ok("sync -v").says("(policy)");
}

#[test]
fn a_variable_counts_only_if_the_sync_reads_it_and_its_value_is_not_kept() {
    let world = World::new();
    let project = project(&world);
    indexed(&project, "sync -v").says("needs `PDF_KEY`");
    project.with_env("UNRELATED", "1").ok("sync -v").says(HIT);
    let with_key = project.with_env("PDF_KEY", "hunter2");
    with_key.ok("sync -v").omits("needs `PDF_KEY`");
    indexed(&with_key, "sync -v");
    assert_eq!(world.root.files_holding("cache", "PDF_KEY\"").len(), 1);
    assert_eq!(world.root.files_holding("cache", "hunter2"), [""; 0]);
}

#[test]
fn a_folder_that_is_swapped_for_a_link_to_the_same_files_is_noticed() {
    let world = World::new();
    let project = project(&world);
    indexed(&project, "sync -v");
    std::fs::rename(project.join(".claude"), world.root.join("outside")).unwrap();
    project.link(".claude", "../outside").git(&["add", ".claude"]);
    project.refuses("sync -v", 2).says("leads out of the project");
}

#[test]
fn a_check_a_preview_and_force_always_read_the_files() {
    let world = World::new();
    let project = project(&world);
    indexed(&project, "sync -v");
    for args in ["sync -v --check", "sync -v --dry-run", "sync -v --force"] {
        project.ok(args);
        project.ok(args).omits(HIT);
    }
}

#[test]
fn a_damaged_missing_or_unwritable_index_only_costs_time() {
    let world = World::new();
    let project = project(&world);
    let expected = replayed(&indexed(&project, "sync -v")).to_owned();
    let damages: [fn(String) -> String; 3] = [
        |text| text.replace("Nothing to change", "Nothing to chance"),
        |text| text[..text.len() / 2].to_owned(),
        |_| String::new(),
    ];
    for damage in damages {
        for (name, bytes) in world.root.files("cache/indexes-v1") {
            let damaged = damage(String::from_utf8(bytes).unwrap());
            world.root.write(&format!("cache/indexes-v1/{name}"), damaged);
        }
        assert_eq!(project.ok("sync -v").stderr, expected);
        project.ok("sync -v").says(HIT);
    }
    project.ok("cache clean");
    assert!(!world.root.has("cache/indexes-v1"));
    world.root.write("cache/indexes-v1", "A file is in the folder's place.");
    assert_eq!(project.ok("sync -v").stderr, expected);
    assert_eq!(project.ok("sync -v").stderr, expected);
}

#[test]
fn a_policy_file_is_among_what_the_index_watches() {
    let world = World::new();
    let project = project(&world);
    world.root.write("policy.toml", "deny = ['github.com/acme/*']\n");
    let in_ci = project.with_env("SKILLPM_POLICY", "../policy.toml");
    indexed(&project, "sync -v");
    in_ci.refuses("sync -v", 2).says("the policy denies `pdf`");
    world.root.replace("policy.toml", "acme", "else");
    indexed(&in_ci, "sync -v");
    edit_by_stealth(&project, "../policy.toml", "else", "acme");
    in_ci.refuses("sync -v", 2).says("the policy denies `pdf`");
}
