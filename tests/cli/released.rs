//! What users stored with a release opens whole. The files in `released/` are never edited.

use crate::support::plugin::hooks;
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

/// Checks that `command` alone brings an older `lock` up to format 3, and moves no pin.
#[track_caller]
fn is_upgraded_only_by(command: &str, project: &Project, lock: &str) {
    project.ok("lock --check");
    project.sync();
    assert_eq!(project.read("skills.lock"), lock);
    project.settles(command).says("format 3");
    let new = project.read("skills.lock");
    assert!(new.contains("\nversion = 3\n") && new.contains("\nformat = 3\n"), "{new}");
    let is_lost = |line: &&str| !new.lines().any(|kept| kept == *line);
    assert_eq!(lock.lines().filter(is_lost).count(), 1, "{new}");
}

#[test]
fn a_manifest_lock_and_patch_in_format_1_give_the_same_project() {
    let world = World::new();
    let project = format_1(&world);
    let lock = project.read("skills.lock");
    project.settles("sync --locked").says("too old to hold what its packages depend on");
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
    project.sync();
    assert_eq!(project.read("skills.lock"), lock);

    // An upgrade would ask the registry what that server depends on.
    project.append("skills.toml", "\n[mcp.mail]\ncommand = 'mail-mcp'\n");
    project.sync();
    is_upgraded_only_by("update", &project, &project.read("skills.lock"));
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
    project.write(".codex/hooks.json", project.read("hooks.json"));
    project.settles("sync --locked");
    let hooks = project.json(".codex/hooks.json")["hooks"]["SessionStart"].to_string();
    assert!(hooks.matches("hook call codex kit").count() == 1 && !hooks.contains("exec"));
    assert!(project.has(".agents/skills/tone") && project.has(".agents/plugins/kit"));
    is_upgraded_only_by("update", &project, &lock);

    // The old record accounts for what the old release wrote, and for nothing else.
    project.write(".skillpm/record.json", project.read("record.json"));
    project.write(".codex/hooks.json", project.read("hooks.json"));
    project.remove(".agents/hooks");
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

/// A project whose lock, in format 2, lists nothing of the hook in the skill `a`.
fn with_unlisted_hook(world: &World) -> (Project, String) {
    let repo = world.repo("o/r");
    repo.skill("a", "", "One.").bare_plugin("a", "a", "").skill("b", "", "Two.");
    repo.write("a/hooks/hooks.json", hooks("date")).commit();
    let project = world.project("[skills]\na.github = 'o/r'\n");
    project.ok("lock");
    let lock = project.read("skills.lock").replace("version = 3", "version = 2");
    let lock = lock
        .lines()
        .filter(|line| !line.starts_with("capabilities.inner") && *line != "format = 3");
    let lock = String::from_iter(lock.map(|line| format!("{line}\n")));
    project.write("skills.lock", &lock).commit();
    (project, lock)
}

#[test]
fn sync_says_when_an_older_lock_lists_too_little_and_a_policy_sees_the_rest() {
    let world = World::new();
    let (project, lock) = with_unlisted_hook(&world);
    project.settles("sync --locked").says("too old to list all that `a` can do");
    is_upgraded_only_by("lock", &project, &lock);
    assert!(project.read("skills.lock").contains("SessionStart"));
    project.ok("review --fail-on capability").says("No pin differs");

    project
        .write("skills.lock", lock)
        .append("skills.toml", "[policy]\ndeny-capabilities = ['hooks']\n");
    project.refuses("sync --locked", 2).says("the policy denies `a`");
}

#[test]
fn an_older_lock_keeps_its_format_through_sync_and_an_entry_that_cannot_be_had_stays_abridged() {
    let world = World::new();
    let (project, _) = with_unlisted_hook(&world);
    project.append("skills.toml", "b.github = 'o/r'\n");
    project.settles("sync");
    assert!(!project.read("skills.lock").contains("version = 3"));

    project.ok("cache clean");
    project.skill("mine", "", "Mine.");
    project.ok("add ./mine --offline");
    assert_eq!(project.read("skills.lock").matches("format = 3").count(), 1);
    project.settles("sync --locked");
    project.settles("lock");
    assert_eq!(project.read("skills.lock").matches("format = 3").count(), 3);
}

#[test]
fn a_branch_with_an_older_lock_merges_into_one_that_is_upgraded() {
    let world = World::new();
    let (project, _) = with_unlisted_hook(&world);
    world.repo("o/more").skill("z", "disable-model-invocation: true", "").commit();
    project.git(&["checkout", "-qb", "older"]);
    project.append("skills.toml", "z.github = 'o/more'\n");
    project.sync();
    project.commit();
    project.git(&["checkout", "-q", "main"]);
    project.ok("lock");
    project.commit();
    drop(project.try_git(&["merge", "older"]));
    project.settles("sync");
    project.settles("lock");
    assert_eq!(project.locked("z")["capabilities"]["limits"][0], "only a person starts it");
}

#[test]
fn a_plugin_of_another_format_is_installed_as_it_was_locked_until_the_lock_is_upgraded() {
    let world = World::new();
    let project = world.empty_project("project");
    copy(&world, "codex-plugin", &project);
    let lock = project.read("skills.lock");
    project.ok("lock --check");
    project.settles("sync --locked");
    assert_eq!(project.read("skills.lock"), lock);
    assert!(!project.has(".agents/plugins/kit/.codex-plugin"));

    // In a clone, only the older lock can tell that the vendored copy has no edits.
    project.remove(".skillpm");
    project.settles("update");
    assert!(project.has(".agents/plugins/kit/.codex-plugin/plugin.json"));
    assert!(project.read(".codex/config.toml").contains("bearer_token_env_var"));
}
