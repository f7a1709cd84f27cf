//! Submodules: skills that lie in one, and skills that hold one.

use serde_json::json;

use crate::support::{Dir, Repo, World, skill};

/// Makes `folder` a submodule at `commit`. With no address, `.gitmodules` does not declare it.
pub fn link(repo: &Dir, folder: &str, address: Option<&str>, commit: &str) {
    repo.dir(folder);
    repo.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{commit},{folder}")]);
    if let Some(address) = address {
        for (key, value) in [("path", folder), ("url", address)] {
            repo.git(&["config", "-f", ".gitmodules", &format!("submodule.{folder}.{key}"), value]);
        }
    }
}

/// `acme/hub`, whose skill `charts` is all of `team/charts`, and whose `own` is its own.
fn hub(world: &World) -> (Repo, Repo) {
    let charts = world.repo("team/charts");
    let commit = charts.write("SKILL.md", skill("charts", "version: 1.0.0", "One.")).commit();
    let hub = world.repo("acme/hub");
    link(&hub, "skills/charts", Some("../../team/charts.git"), &commit);
    hub.skill("skills/own", "", "Own.").commit();
    (hub, charts)
}

pub fn was_asked(world: &World, slug: &str) -> bool {
    world.server.take_log().iter().any(|(request, _)| request.target.contains(slug))
}

#[test]
fn a_skill_in_a_submodule_is_pinned_there_and_moves_with_the_hub() {
    let world = World::new();
    let (hub, charts) = hub(&world);
    let project = world.project("");
    project.settles("add acme/hub --all").omits("warning");
    assert_eq!(project.files("skills/charts"), charts.files(""));
    let commit = charts.git(&["rev-parse", "HEAD"]);
    assert_eq!(
        project.locked("charts")["submodules"],
        json!([{ "path": "skills/charts", "git": "https://github.com/team/charts.git", "commit": commit }])
    );
    project.ok("audit --upstream");
    let forged = world.clone_of(&project, "forged");
    forged.replace("skills.lock", &commit, &"1".repeat(40));
    forged.run("audit --upstream").exits(1).says("its `submodules`");

    let newer = charts.write("SKILL.md", skill("charts", "version: 1.1.0", "Two.")).commit();
    project.ok("outdated");
    link(&hub, "skills/charts", None, &newer);
    hub.commit();
    project.settles("update").says("charts 1.0.0 -> 1.1.0");

    project.settles("remove own");
    let clone = world.clone_of(&project, "clone");
    world.server.take_log();
    clone.settles("sync --locked");
    assert_eq!(world.server.take_log().len(), 3);
    assert_eq!(clone.files("skills/charts"), charts.files(""));

    project.replace("skills.toml", "^1.0.0", "^3");
    project.refuses("sync", 2).says("its versions are 1.1.0");
}

#[test]
fn a_pin_in_a_submodule_is_proven_from_the_outer_commit() {
    let world = World::new();
    let (hub, charts) = hub(&world);
    let (old_hub, old) = (hub.git(&["rev-parse", "HEAD"]), charts.git(&["rev-parse", "HEAD"]));
    let newer = charts.write("SKILL.md", skill("charts", "version: 1.0.0", "Two.")).commit();
    link(&hub, "skills/charts", None, &newer);
    let new_hub = hub.commit();
    let project = world.project("[skills]\ncharts.github = 'acme/hub'\n");
    project.ok("lock");
    for (name, honest, claimed, why) in [
        ("outer", &new_hub, &old_hub, "its `tree` is not"),
        ("inner", &newer, &old, "its `submodules` are not"),
    ] {
        let forged = world.clone_of(&project, name);
        forged.replace("skills.lock", honest, claimed);
        forged.refuses("sync --locked", 2).says(why);
    }
    hub.git(&["commit", "-q", "--amend", "-m", "Reworded"]);
    hub.forget_unreachable();
    world.clone_of(&project, "clone").settles("sync --locked").says("no longer has commit");
}

#[test]
fn a_submodule_is_left_alone_unless_it_is_needed() {
    let world = World::new();
    hub(&world);
    let project = world.project("");
    project.settles("add acme/hub own");
    assert!(!was_asked(&world, "team/charts"));
    project.settles("add acme/hub charts");
    assert!(was_asked(&world, "team/charts") && project.has("skills/charts/SKILL.md"));
}

#[test]
fn submodules_inside_a_skill_are_part_of_it() {
    let world = World::new();
    let deep = world.repo("team/deep");
    let deep_commit = deep.script("run.sh", "#!/bin/sh\n").commit();
    let library = world.repo("team/library");
    link(&library, "deep", Some("../deep"), &deep_commit);
    let library_commit = library.write("notes.md", "Notes.").commit();
    let repo = world.repo("o/r");
    link(&repo, "a/library", Some(&library.url), &library_commit);
    link(&repo, "a/stray", None, &deep_commit);
    link(&repo, "a/optional", Some(&deep.url), &deep_commit);
    repo.git(&["config", "-f", ".gitmodules", "submodule.a/optional.update", "none"]);
    repo.skill("a", "", "One.").commit();

    let project = world.project("[skills]\na.github = 'o/r'\n");
    project.sync().says("`stray` is a submodule").says("`optional` is a submodule");
    let names = Vec::from_iter(project.files("skills/a").into_keys());
    assert_eq!(
        names,
        ["SKILL.md", "library/.gitmodules", "library/deep/run.sh", "library/notes.md"]
    );
    assert_eq!(project.locked("a")["executables"], json!(["library/deep/run.sh"]));
    assert_eq!(project.locked("a")["submodules"][1]["git"], deep.url);

    library.write("notes.md", "Later.").commit();
    let clone = world.clone_of(&project, "clone");
    clone.settles("sync --locked");
    assert_eq!(clone.files("skills"), project.files("skills"));

    world.root.remove("repos/team/deep");
    let stranded = world.clone_of(&project, "stranded");
    stranded.refuses("sync --locked", 2).says("the submodule `a/library/deep`");
}

#[test]
fn the_policy_binds_a_submodule_also_once_it_is_locked() {
    let world = World::new();
    hub(&world);
    let only_the_hub = "[policy]\nallow = ['github.com/acme/*']\n";
    let project = world.project(only_the_hub);
    project.refuses("add acme/hub charts", 2).says("does not admit team/charts");
    project.settles("add acme/hub --all").says("the submodule `skills/charts`");
    assert!(project.has("skills/own") && !was_asked(&world, "team/charts"));

    project.replace("skills.toml", "acme/*", "*");
    project.settles("add acme/hub charts");
    project.replace("skills.toml", "github.com/*", "github.com/acme/*");
    project.refuses("sync", 2).says("does not admit team/charts");
    project.refuses("lock --check", 2).says("does not admit team/charts");
}

#[test]
fn a_submodule_that_moves_house_is_followed_by_update() {
    let world = World::new();
    let (hub, charts) = hub(&world);
    let project = world.project("[skills]\ncharts.github = 'acme/hub'\n");
    project.sync();
    std::fs::rename(&charts.path, world.root.join("repos/team/plots")).unwrap();
    hub.replace(".gitmodules", "team/charts.git", "team/plots").commit();
    project.settles("update");
    world.clone_of(&project, "clone").settles("sync --locked");
}

#[test]
fn a_fetched_repository_cannot_point_at_this_machine() {
    let world = World::new();
    let private = world.repo("me/private");
    let commit = private.write("diary.md", "Mine.").commit();
    let repo = world.repo("o/r");
    repo.skill("a", "", "One.");
    let project = world.project("[skills]\na.github = 'o/r'\n");
    let by_url = url::Url::from_directory_path(&private.path).unwrap();
    for (address, complaint) in [
        (private.path.to_str().unwrap(), "on this machine"),
        (by_url.as_str(), "on this machine"),
        ("../../../elsewhere/r", "leads out of"),
        ("ext::true", "run a program"),
    ] {
        link(&repo, "a/more", Some(address), &commit);
        repo.commit();
        project.refuses("sync", 2).says("the submodule `a/more`").says(complaint);
    }
    repo.append(".gitmodules", "[Include]\npath = ~/.gitconfig\n").commit();
    project.refuses("sync", 2).says("`.gitmodules` includes another file");
}

#[test]
fn a_skill_that_was_locked_without_its_submodule_stays_valid() {
    let world = World::new();
    let library = world.repo("team/library");
    let commit = library.write("notes.md", "Notes.").commit();
    let repo = world.repo("o/r");
    link(&repo, "a/library", None, &commit);
    let undeclared = repo.skill("a", "", "One.").commit();
    let project = world.project("[skills]\na.github = 'o/r'\n");
    project.sync();
    link(&repo, "a/library", Some(&library.url), &commit);
    project.replace("skills.lock", &undeclared, &repo.commit());

    let clone = world.clone_of(&project, "clone");
    clone.settles("sync --locked");
    clone.ok("audit --upstream");
    world.root.remove("clone-cache");
    clone.settles("update");
    assert_eq!(clone.read("skills.lock"), project.read("skills.lock"));
    assert!(!clone.has("skills/a/library"));
}
