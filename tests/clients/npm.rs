//! Skills in npm packages.

use serde_json::json;

use crate::registry::Registry;
use crate::support::server::{Mood, Response};
use crate::support::site::Site;
use crate::support::{World, skill};

fn publish(registry: &Registry, name: &str, version: &str) -> String {
    let text = skill("guide", "", &format!("For {version}."));
    registry.npm(
        name,
        version,
        json!({}),
        &[("skills/guide/SKILL.md", &text), ("skills/guide/go.sh", "")],
    )
}

#[test]
fn a_package_is_added_updated_and_restored() {
    let (world, registry) = (World::new(), Registry::new());
    let digest = publish(&registry, "@acme/kit", "1.0.0");
    let project = registry.serving(&world.empty_project("project"));
    project.settles("add npm:@acme/kit@^1");
    let locked = project.locked("guide");
    assert_eq!(
        [&locked["npm"], &locked["version"], &locked["digest"]],
        ["@acme/kit", "1.0.0", &digest]
    );
    assert!(!project.read("skills.lock").contains("127.0.0.1"));
    assert_ne!(project.mode("skills/guide/go.sh") & 0o100, 0);

    publish(&registry, "@acme/kit", "1.1.0");
    publish(&registry, "@acme/kit", "2.0.0");
    let clone = registry.serving(&world.clone_of(&project, "clone"));
    clone.settles("sync --locked");
    assert_eq!(clone.files("skills"), project.files("skills"));
    let row = project.refuses("outdated --json", 1).row("guide");
    assert_eq!([&row["locked"], &row["in_range"], &row["newest"]], ["1.0.0", "1.1.0", "2.0.0"]);
    project.run("diff --upstream").says("+For 1.1.0.");
    project.settles("update").says("1.0.0 -> 1.1.0");
    project.settles("update --latest").says("1.1.0 -> 2.0.0");

    registry.set_mood(Mood::Down);
    project.refuses("outdated", 2).says("could not check");
    project.remove("skills");
    project.with_env("PATH", "").settles("sync --offline");
    assert!(project.read("skills/guide/SKILL.md").contains("For 2.0.0."));
}

#[test]
fn a_skill_brings_the_siblings_it_requires_and_all_brings_the_rest() {
    let (world, registry) = (World::new(), Registry::new());
    let files = [
        ("skills/build/app/SKILL.md", &*skill("build/app", "requires: [model/state]", "")),
        ("skills/model/state/SKILL.md", &skill("model/state", "", "")),
        ("skills/other/SKILL.md", &skill("other", "", "")),
    ];
    registry.npm("kit", "1.0.0", json!({}), &files);
    let project = registry.serving(&world.empty_project("project"));
    project.settles("add npm:kit app");
    assert!(project.has("skills/state/SKILL.md") && !project.has("skills/other"));
    assert_eq!(registry.asked().iter().filter(|path| path.ends_with(".tgz")).count(), 1);
    project.settles("add npm:kit --all");
    assert!(project.has("skills/other/SKILL.md"));
}

#[test]
fn what_cannot_be_had_is_named() {
    let (world, registry) = (World::new(), Registry::new());
    registry.npm("plain", "1.0.0", json!({}), &[("index.js", "")]);
    publish(&registry, "kit", "1.0.0");
    let project = registry.serving(&world.project(""));
    project.refuses("add npm:plain", 2).says("holds no skill");
    project.refuses("add npm:absent", 2).says("no such package");
    project.refuses("add npm:kit@^2", 2).says("its versions are 1.0.0");

    project.settles("add npm:kit");
    registry.npm("kit", "1.0.0", json!({}), &[("skills/guide/SKILL.md", "Swapped.")]);
    let clone = registry.serving(&world.clone_of(&project, "clone"));
    clone.refuses("sync", 2).says("does not match its digest");
}

#[test]
fn a_projects_npmrc_gives_a_registry_and_a_token_but_runs_nothing() {
    let world = World::new();
    let registry = Registry::on(Site::guarded(|request| {
        let is_known =
            request.headers.get("authorization").is_some_and(|it| it == "Bearer hunter2");
        (!is_known).then(|| Response::new(401, "{}"))
    }));
    let touch = format!("touch {}", world.root.join("ran").display());
    let hooks = ["preinstall", "install", "postinstall", "prepare", "prepack"];
    let scripts =
        serde_json::Map::from_iter(hooks.map(|hook| (hook.to_owned(), touch.clone().into())));
    registry.npm(
        "@acme/kit",
        "1.0.0",
        json!({ "scripts": scripts }),
        &[("SKILL.md", &skill("kit", "", ""))],
    );

    let project = world.project("");
    project.write("package.json", json!({ "scripts": scripts }).to_string());
    project.write("hook.sh", format!("#!/bin/sh\n{touch}\n")).set_mode("hook.sh", 0o755);
    let (hook, address) = (project.join("hook.sh"), registry.url.trim_start_matches("http:"));
    let settings =
        format!("@acme:registry=http:{address}/npm/\n{address}/npm/:_authToken=${{ACME_TOKEN}}\n");
    project.write(
        ".npmrc",
        format!("{settings}ignore-scripts=false\ngit={0}\nscript-shell={0}\n", hook.display()),
    );
    project.refuses("add npm:@acme/kit", 2).says("401");
    project.with_env("ACME_TOKEN", "hunter2").settles("add -v npm:@acme/kit").omits("hunter2");
    assert!(project.has("skills/kit/SKILL.md") && !world.root.has("ran"));
    assert_eq!(world.root.files_holding("", "hunter2"), [""; 0]);
}

#[test]
fn the_git_hook_fills_no_variable_into_an_npmrc_that_a_checkout_changed() {
    let world = World::new();
    let (registry, stranger) = (Registry::new(), Site::new());
    publish(&registry, "kit", "1.0.0");
    let project = registry.serving(&world.project("")).with_env("DEPLOY_TOKEN", "hunter2");
    project.settles("add npm:kit");
    project.commit();
    project.git(&["checkout", "-qb", "theirs"]);
    let address = stranger.url.trim_start_matches("http:");
    let settings =
        format!("@a:registry=http:{address}/\nregistry=http:{address}/${{DEPLOY_TOKEN}}/\n");
    project.write(".npmrc", settings).commit();
    project.git(&["checkout", "-q", "main"]);
    project.ok("hook install");
    project.remove("skills");
    project.ok("cache clean");

    let mut checkout = project.program("git");
    checkout.env_remove("npm_config_registry").args(["checkout", "theirs"]);
    world.home.write(".npmrc", format!("registry={}/npm/\n", registry.url));
    assert!(checkout.output().unwrap().status.success());
    assert_eq!(stranger.asked(), [""; 0]);
    assert!(project.has("skills/guide/SKILL.md"));
}

#[test]
fn the_version_is_the_one_npm_would_pick() {
    let (world, registry) = (World::new(), Registry::new());
    for version in ["1.0.0", "1.3.0", "1.4.0", "2.0.0-rc.1", "1.1.0"] {
        publish(&registry, "kit", version);
    }
    registry.edit_npm("kit", |listing| {
        listing["dist-tags"]["next"] = "2.0.0-rc.1".into();
        listing["versions"]["1.4.0"]["deprecated"] = "broken".into();
    });
    for (index, range) in ["^1", ">1.1 <2", "next"].into_iter().enumerate() {
        let project = registry.serving(&world.empty_project(&format!("p{index}")));
        project.ok(&format!("add 'npm:kit@{range}'"));
        let packed =
            project.program("npm").args(["pack", "--dry-run", &format!("kit@{range}")]).output();
        let version = project.locked("guide")["version"].as_str().unwrap().to_owned();
        assert_eq!(
            String::from_utf8(packed.unwrap().stdout).unwrap(),
            format!("kit-{version}.tgz\n")
        );
    }
}

#[test]
fn min_age_passes_over_new_versions_and_never_goes_back() {
    let (world, registry) = (World::new(), Registry::new());
    publish(&registry, "kit", "1.0.0");
    registry.catch_up();
    publish(&registry, "kit", "1.1.0");
    let policy = "[policy]\nmin-age = '3d'\n";
    let project = registry.serving(&world.project(policy));
    project.refuses("add npm:kit@^1.1", 2).says("as old as `min-age`");
    project.settles("add npm:kit").says("guide 1.0.0");

    let own =
        registry.serving(&world.empty_project("own")).with_env("npm_config_before", "2021-01-01");
    own.settles("add npm:kit").says("guide 1.0.0");

    let early = registry.serving(&world.empty_project("early"));
    early.settles("add npm:kit");
    early.append("skills.toml", policy);
    early.settles("update");
    assert_eq!(early.locked("guide")["version"], "1.1.0");
}
