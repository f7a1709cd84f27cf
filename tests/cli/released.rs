//! What users stored with a release opens whole. The files in `released/` are never edited.

use crate::support::{Dir, Project, World};

fn copy(world: &World, fixture: &str, to: &Dir) {
    let fixtures = Dir::new(
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/released").into(),
        world.home.path.clone(),
    );
    for (path, bytes) in fixtures.files(fixture) {
        to.write(&path, bytes);
    }
}

fn upstream(world: &World) {
    let repo = world.repo("o/r");
    copy(world, "upstream", &repo);
    repo.script("mail/scripts/send", &repo.read("mail/scripts/send")).release("v1.0.0");
}

/// A fresh clone of a project in format 1, with its upstream.
fn format_1(world: &World) -> Project {
    upstream(world);
    let project = world.empty_project("project");
    copy(world, "format-1", &project);
    project
}

#[test]
fn a_manifest_lock_and_patch_in_format_1_give_the_same_project() {
    let world = World::new();
    let project = format_1(&world);
    let lock = project.read("skills.lock");
    project.settles("sync --locked");
    let installed = [
        ".gitignore",
        ".ignore",
        "base/SKILL.md",
        "mail/SKILL.md",
        "mail/scripts/send",
        "our-notes/SKILL.md",
        "review-code/SKILL.md",
        "tone/SKILL.md",
    ];
    assert_eq!(Vec::from_iter(project.files(".claude/skills").into_keys()), installed);
    let notes = "---\nname: our-notes\ndescription: About notes.\n---\nOne.\nOurs.\n";
    assert_eq!(project.read(".claude/skills/our-notes/SKILL.md"), notes);
    assert_eq!(project.json(".mcp.json"), project.json("mcp.json"));
    project.settles("update");
    assert_eq!(project.read("skills.lock"), lock);
}

#[test]
fn a_record_in_format_1_still_says_what_is_skillpms() {
    let world = World::new();
    let project = format_1(&world);
    project.ok("sync --locked");
    project
        .write(".skillpm/record.json", project.read("record.json"))
        .write(".mcp.json", project.read("mcp.json"));
    // With no lock and nothing declared, only the record can account for any of it.
    project.remove("skills.lock").write("skills.toml", "");
    project.sync().omits("warning");
    // The patched copy was the user's work before it was skillpm's.
    assert_eq!(project.files(".skillpm/trash").len(), 1);
    assert!(!project.has(".claude") && !project.has(".mcp.json"));
}

#[test]
fn a_lock_in_format_2_and_its_record_still_account_for_a_plugin_and_a_baseline() {
    let world = World::new();
    let project = world.empty_project("project");
    copy(&world, "format-2", &project);
    let lock = project.read("skills.lock");
    project.settles("sync --locked");
    assert_eq!(project.json(".codex/hooks.json"), project.json("hooks.json"));
    assert!(project.has(".agents/skills/tone") && project.has(".codex/agents/kit-critic.toml"));
    project.settles("update");
    assert_eq!(project.read("skills.lock"), lock);

    project.write(".skillpm/record.json", project.read("record.json"));
    project.remove("skills.lock").write("skills.toml", "");
    project.sync().omits("warning");
    assert!(!project.has(".agents") && !project.has(".codex"));
}

#[test]
fn a_lock_in_format_2_with_a_row_for_each_way_to_a_baseline_still_fits() {
    let world = World::new();
    upstream(&world);
    let project = world.empty_project("project");
    copy(&world, "nested-baselines", &project);
    let lock = project.read("skills.lock");
    project.ok("lock --check");
    project.settles("sync --locked");
    project.sync();
    assert_eq!(project.read("skills.lock"), lock);
    assert!(project.has("skills/notes") && project.has("skills/base"));

    project.settles("add o/r review-code");
    let rows = |lock: &str| lock.matches("[[baseline]]").count();
    assert_eq!((rows(&lock), rows(&project.read("skills.lock"))), (8, 5));
}
