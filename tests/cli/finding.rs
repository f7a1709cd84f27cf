//! Finding the right skill in a source, and saying what did not come with it.

use serde_json::json;

use crate::support::site::{Site, zip};
use crate::support::{Project, Run, World, skill};

fn files_of(project: &Project, name: &str) -> Vec<String> {
    project.files(&format!("skills/{name}")).into_keys().collect()
}

fn follow_add_hints(project: &Project, run: &Run) {
    for hint in run.both().split('`').filter(|text| text.starts_with("skillpm add ")) {
        project.settles(&hint["skillpm ".len()..]);
    }
}

#[test]
fn a_skills_folder_beats_a_copy_of_its_skill_md_at_the_root() {
    let world = World::new();
    for folder in ["skills/widget", "plugin/skills/widget"] {
        let slug = format!("{}/widget", folder.len());
        let repo = world.repo(&slug);
        repo.write("SKILL.md", skill("widget", "", "")).write("src/main.c", "");
        repo.skill(folder, "", "").write(&format!("{folder}/notes.md"), "").commit();
        for words in ["widget", "", "--all"] {
            let project = world.empty_project(&format!("{}{words}", folder.len()));
            project.ok(&format!("add {slug} {words}"));
            assert_eq!(files_of(&project, "widget"), ["SKILL.md", "notes.md"], "{folder} {words}");
        }
    }
}

#[test]
#[cfg(unix)]
fn a_folder_of_links_yields_to_the_skill_it_points_at_from_git_and_from_a_path() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("ops/a", "", "").write("ops/a/go.sh", "").write("notes.md", "Shared.");
    repo.link("ops/a/notes.md", "../../notes.md").link("skills/a/SKILL.md", "../../ops/a/SKILL.md");
    repo.skill(".agents/skills/b", "", "").write(".agents/skills/b/go.sh", "");
    repo.link(".claude/skills/b/SKILL.md", "../../../.agents/skills/b/SKILL.md").commit();
    let ways = ["o/r --all", "o/r a b", "../repos/o/r --all", "../repos/o/r a b"];
    for (index, words) in ways.into_iter().enumerate() {
        let project = world.empty_project(&index.to_string());
        project.settles(&format!("add {words}")).omits("passed over").omits("variants");
        assert_eq!(files_of(&project, "a"), ["SKILL.md", "go.sh", "notes.md"], "{words}");
        assert_eq!(files_of(&project, "b"), ["SKILL.md", "go.sh"], "{words}");
    }
    let project = world.project("");
    project.ok("add o/r/skills/a");
    assert_eq!(project.locked("a")["subdir"], "ops/a");
}

#[test]
fn an_internal_skill_is_taken_only_by_its_name_and_stays_once_it_is_locked() {
    let world = World::new();
    let internal = "metadata:\n  internal: true";
    world.repo("o/r").skill("a", "", "").skill("release", internal, "").commit();
    let project = world.empty_project("all");
    project.ok("add o/r --all").says("passed over `release`: it is marked as internal");
    assert!(project.has("skills/a") && !project.has("skills/release"));
    project.settles("add o/r release").says("+ release");
    world.empty_project("by-path").ok("add ../repos/o/r/release").says("+ release");

    let project = world.project("[sources]\ns = { github = 'o/r', include = ['*'] }\n");
    project.sync().says("marked as internal").omits("+ release");
    project.replace("skills.toml", "'*'", "'*', 'release'");
    project.sync().says("+ release");

    let local = world.empty_project("local");
    local.write("skills.toml", "[sources]\ns = { path = 'lib', include = ['*'] }\n");
    local.skill("lib/a", "", "").skill("lib/b", "", "");
    local.sync();
    local.skill("lib/a", internal, "").remove("lib/b");
    local.sync().says("~ a").says("- b");
}

#[test]
fn what_a_marketplace_lists_is_no_fixture() {
    let world = World::new();
    let repo = world.repo("o/r");
    let plugins = json!({ "plugins": [
        { "name": "test-automation", "source": "./plugins/test-automation" },
        { "name": "whole", "source": "./" },
    ]});
    repo.write(".claude-plugin/marketplace.json", plugins.to_string());
    repo.skill("plugins/test-automation/skills/a", "", "").skill("tests/b", "", "");
    repo.skill("plugins/test-automation/fixtures/c", "", "").commit();
    let project = world.project("");
    project.settles("add o/r --all").says("passed over `tests/b`").says("fixtures/c`");
    assert_eq!(
        Vec::from_iter(["a", "b", "c"].map(|it| !project.locked(it).is_null())),
        [true, false, false]
    );
}

#[test]
fn the_variants_that_were_not_taken_are_named() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill(".claude/skills/a", "", "For Claude.").skill("codex/skills/a", "", "For Codex.");
    repo.skill(".claude/skills/b", "", "Same.").skill("codex/skills/b", "", "Same.").commit();
    let include = world.project("[sources]\ns = { github = 'o/r', include = ['*'] }\n");
    let runs = [
        world.empty_project("all").ok("add o/r --all"),
        world.empty_project("named").ok("add o/r a b"),
        include.sync(),
    ];
    for run in runs {
        run.says("`a` is taken from `codex/skills/a`")
            .says("subdir = \".claude/skills/a\"")
            .omits("`b` is");
    }
    let project = world.empty_project("chosen");
    project.settles("add o/r .claude/skills/a").omits("variants");
    assert!(project.read("skills/a/SKILL.md").contains("For Claude."));
}

#[test]
fn a_skill_that_cannot_be_installed_stops_no_other() {
    let (world, site) = (World::new(), Site::new());
    let huge = skill("huge", &format!("padding: {}", "x".repeat(300 << 10)), "");
    let mut files = vec![("huge/SKILL.md".to_owned(), huge)];
    files.extend(["a", "odd", "cased"].map(|it| (format!("{it}/SKILL.md"), skill(it, "", ""))));
    files.extend(
        ["odd/step: one.md", "cased/x", "cased/X"].map(|it| (it.to_owned(), String::new())),
    );
    let url = site.put("/all.zip", zip(&files));
    let (added, included) = (world.empty_project("added"), world.empty_project("included"));
    included.write("skills.toml", format!("[sources]\ns = {{ url = '{url}', include = ['*'] }}\n"));
    for (project, args) in [(&added, format!("add {url} --all")), (&included, "sync".to_owned())] {
        let run = project.settles(&args).says("passed over `odd`: the path `step: one.md`");
        run.says("passed over `cased`").says("passed over `huge`");
        assert!(project.has("skills/a") && !project.has("skills/odd"));
    }
    added.refuses(&format!("add {url} odd"), 2).says("not legal on Windows");
}

#[test]
fn an_archive_on_disk_may_hold_several_skills() {
    let world = World::new();
    let files = ["a", "b"].map(|it| (format!("kit-main/skills/{it}/SKILL.md"), skill(it, "", "")));
    let project = world.project("");
    project.write("in/kit.zip", zip(&files));
    project.refuses("add ./in/kit.zip", 2).says("has 2 skills");
    project.settles("add ./in/kit.zip b");
    project.settles("add ./in/kit.zip a --as first");
    let clone = world.clone_of(&project, "clone");
    clone.ok("sync --locked");
    assert_eq!(clone.read("skills/b/SKILL.md"), skill("b", "", ""));
    assert!(clone.has("skills/first") && !clone.has("skills/a"));
}

#[test]
fn a_skill_with_scripts_is_not_shown_as_a_mere_prompt() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("a", "", "")
        .write("a/scripts/one", "")
        .write("a/two.py", "")
        .skill("b", "", "")
        .commit();
    let project = world.project("[sources]\ndefault = { github = 'o/r' }\n");
    project.ok("search").says("a (prompt, with 2 scripts)").says("b (prompt) ");
    project.ok("add a");
    project.skill("skills/own", "", "").write("skills/own/go.sh", "");
    project
        .ok("list")
        .says("prompt, with 2 scripts  in sync")
        .says("prompt, with 1 script   unmanaged");
    let row = project.ok("list --json").row("a");
    assert_eq!((&row["type"], &row["scripts"]), (&json!("prompt"), &json!(2)));
}

#[test]
fn a_file_outside_the_skill_is_named_for_every_kind_of_source() {
    let (world, site) = (World::new(), Site::new());
    let body = "Read [the rules](../../common/rules.md), and write `../../dist/out.md`.";
    let text = skill("a", "", body);
    let files = [
        ("skills/a/SKILL.md", &*text),
        ("skills/a/references/more.md", "See `../../../common/style.md` and ../SKILL.md."),
        ("common/rules.md", ""),
        ("common/style.md", ""),
    ];
    let repo = world.repo("o/r");
    for (path, text) in files {
        repo.write(path, text);
    }
    repo.commit();
    let sources =
        ["o/r", "../repos/o/r", "../repos/o/r/skills/a", &site.put("/a.zip", zip(&files))];
    for (index, source) in sources.into_iter().enumerate() {
        let run = world.empty_project(&index.to_string()).ok(&format!("add {source}"));
        let run =
            run.says("`a` links to `../../common/rules.md`, `../../common/style.md`, which did");
        run.says("`skillpm patch a`").omits("dist");
    }
    let lone = site.put("/SKILL.md", skill("b", "", "Fill in [the form](forms/one.md)."));
    world.project("").ok(&format!("add {lone}")).says("`forms/one.md`").says("from the repository");
}

#[test]
fn following_the_hint_mends_a_link_to_a_sibling() {
    let world = World::new();
    let repo = world.repo("o/r");
    repo.skill("kit/a", "", "Use [the form](../step-two/form.md), then ../c/SKILL.md.");
    repo.write("kit/step-two/SKILL.md", skill("review", "", ""))
        .write("kit/step-two/form.md", "Old.");
    repo.skill("kit/c", "", "Beside a.").skill("skills/c", "", "Another.").release("v1");
    repo.write("kit/step-two/form.md", "New.").commit();
    let ways = [("o/r a", "New."), ("o/r a --tag v1", "Old."), ("../repos/o/r/kit/a", "New.")];
    for (index, (words, form)) in ways.into_iter().enumerate() {
        let project = world.empty_project(&index.to_string());
        follow_add_hints(&project, &project.ok(&format!("add {words}")));
        assert_eq!(project.read("skills/step-two/form.md"), form, "{words}");
        assert!(project.read("skills/c/SKILL.md").contains("Beside a."), "{words}");
    }
}

#[test]
fn a_new_skill_is_released_by_a_tag_and_listed_at_the_locks_version() {
    let world = World::new();
    let (author, repo) = (world.empty_project("author"), world.repo("o/r"));
    for (name, kind) in [("notes", "prompt"), ("tool", "script")] {
        author.ok(&format!("new {name} --type {kind}"));
        for (path, bytes) in author.files(&format!("skills/{name}")) {
            repo.write(&format!("{name}/{path}"), bytes);
        }
    }
    repo.release("v1.0.0");
    repo.skill("labelled", "version: 1.0.0", "").release("labelled-v2.3.0");
    let project = world.project("[sources]\ndefault = { github = 'o/r' }\n");
    project.settles("add o/r notes@^1 tool@^1 labelled@^2");
    for (name, version) in [("notes", "1.0.0"), ("tool", "1.0.0"), ("labelled", "2.3.0")] {
        assert_eq!(project.locked(name)["version"], version);
        assert_eq!(project.ok("list --json").row(name)["version"], version);
        assert_eq!(project.ok("search --json").row(name)["version"], version);
    }
}
