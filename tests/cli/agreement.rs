//! Every command agrees on what the manifest means, and on what has to be fetched.

use crate::support::{Project, World};

/// A default source whose tag `stable` is behind its branch.
fn tagged(world: &World, more: &str) -> Project {
    let repo = world.repo("o/r");
    repo.skill("a", "", "Released.").release("stable");
    repo.skill("a", "", "Unreleased.").commit();
    world.project(&format!("[sources]\ndefault = {{ github = 'o/r', tag = 'stable'{more} }}\n"))
}

#[test]
fn add_keeps_what_a_skill_inherits() {
    let world = World::new();
    let project = tagged(&world, "");
    project.settles("add a");
    assert!(project.read("skills/a/SKILL.md").contains("Released."));
    assert_eq!(project.locked("a")["request"]["tag"], "stable");
}

#[test]
fn patch_keeps_what_an_included_skill_inherits() {
    let world = World::new();
    let project = tagged(&world, ", include = ['*']");
    project.sync();
    project.append("skills/a/SKILL.md", "Ours.\n");
    project.settles("patch a");
    project.settles("update");
    assert!(project.read("skills/a/SKILL.md").ends_with("Released.\nOurs.\n"));
    assert_eq!(project.locked("a")["request"]["tag"], "stable");
}

#[test]
fn syncing_one_skill_asks_only_its_own_source() {
    let world = World::new();
    world.repo("o/a").skill("a", "", "One.").commit();
    world.repo("o/b").skill("b", "", "Two.").commit();
    let project = world.project("[skills]\na = { github = 'o/a' }\nb = { github = 'o/b' }\n");
    project.sync();
    let clone = world.clone_of(&project, "clone");
    world.root.remove("repos/o/b");
    clone.ok("sync a");
    assert!(clone.has("skills/a/SKILL.md") && !clone.has("skills/b"));
}

#[test]
fn a_new_host_is_filled_from_an_installed_copy_but_never_from_an_edited_one() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "One.").script("a/run", "#!/bin/sh\n").commit();
    let skills = "[skills]\na = { github = 'o/r' }\nb = { github = 'o/r', skill = 'a' }\n";
    let project = world.project(&format!("project.hosts = ['claude-code']\n{skills}"));
    project.sync();
    project.ok("cache clean");
    project.replace("skills.toml", "'claude-code'", "'claude-code', 'codex'");
    project.settles("sync --offline");
    for name in ["a", "b"] {
        assert_eq!(
            project.files(&format!(".agents/skills/{name}")),
            project.files(&format!(".claude/skills/{name}"))
        );
    }
    project.ok("sync --check");

    project.remove(".agents/skills/a");
    project.append(".claude/skills/a/run", "edited\n");
    project.refuses("sync --offline", 2).says("offline");
}

#[test]
fn a_suggested_command_has_the_flags_of_the_run_that_suggests_it() {
    let world = World::new();
    let project = world.project("");
    project.ok("-g init --host codex").says("`skillpm -g add SOURCE`");
    project.refuses("-g info nonesuch", 2).says("`skillpm -g list`");
    project.write("our app/skills.toml", "");
    let error = project.refuses("-C 'our app' info nonesuch --json", 2).json();
    assert_eq!(error["error"]["hint"], "see the project's skills with `skillpm -C 'our app' list`");
}

#[test]
fn editable_takes_effect_on_a_declared_skill_or_is_refused() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "One.").commit();
    let project = world.project("[skills]\na = { github = 'o/r' }\n");
    project.skill("lib/tone", "", "Be kind.");
    project.settles("add ./lib/tone");
    assert!(project.locked("tone")["hash"].is_string());
    project.settles("add ./lib/tone --editable");
    assert!(project.locked("tone")["hash"].is_null());
    project.refuses("add o/r a --editable", 2).says("`editable` is for `path` sources");
}

#[test]
fn a_lock_with_a_table_from_a_later_release_is_used_but_not_rewritten() {
    let world = World::new();
    world.repo("o/r").skill("a", "", "One.").skill("b", "", "Two.").commit();
    let project = world.project("[skills]\na = { github = 'o/r' }\n");
    project.sync();
    project.append("skills.lock", "\n[[gadget]]\nname = 'x'\n");
    project.settles("sync --locked");
    project.refuses("add o/r b", 2).says("skills.lock has `gadget`").says("upgrade skillpm");
}
