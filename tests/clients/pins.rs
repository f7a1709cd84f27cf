//! Exact versions for the packages that MCP servers run.

use serde_json::json;

use crate::registry::Registry;
use crate::support::server::Mood;
use crate::support::{Project, World};

const SERVER: &str = "@acme/scraper";

/// A project with a catalog skill whose server is `npx -y PACKAGE@latest`.
fn scraping(world: &World, registry: &Registry) -> Project {
    let server =
        format!("mcp: {{ server_name: scraper, command: npx, args: ['-y', '{SERVER}@latest'] }}");
    world.repo("renatoasse/opensquad").skill("skills/scraper", &server, "").commit();
    registry.npm(SERVER, "1.0.0", json!({}), &[]);
    registry.serving(&world.project("[skills]\nscraper = '*'\n"))
}

#[track_caller]
fn assert_runs(project: &Project, version: &str) {
    for file in [".mcp.json", ".claude/settings.local.json"] {
        let args = &project.json(file)["mcpServers"]["scraper"]["args"];
        assert_eq!(*args, json!(["-y", format!("{SERVER}@{version}")]), "{file}");
    }
}

#[test]
fn a_server_is_pinned_in_the_lock_and_both_files_until_an_update() {
    let (world, registry) = (World::new(), Registry::new());
    let project = scraping(&world, &registry);
    project.sync();
    assert!(
        project
            .read("skills.lock")
            .contains(&format!("name = \"npm:{SERVER}\"\nversion = \"1.0.0\""))
    );
    assert_runs(&project, "1.0.0");
    assert!(registry.asked().iter().all(|path| !path.ends_with(".tgz")));

    registry.npm(SERVER, "1.1.0", json!({}), &[]);
    let clone = registry.serving(&world.clone_of(&project, "clone"));
    clone.remove(".mcp.json");
    clone.settles("sync --locked");
    assert_runs(&clone, "1.0.0");
    assert_eq!(registry.asked(), [""; 0]);

    assert_eq!(project.refuses("outdated --json", 1).json()["packages"][0]["in_range"], "1.1.0");
    project.settles("update --safe").says(SERVER);
    assert_runs(&project, "1.0.0");
    project.settles("update").says(&format!("npx -y {SERVER}@1.1.0"));
    assert_runs(&project, "1.1.0");
    project.settles("remove scraper");
    assert!(!project.read("skills.lock").contains(SERVER));
}

#[test]
fn a_silent_registry_is_a_warning_and_only_update_asks_again() {
    let (world, registry) = (World::new(), Registry::new());
    let project = scraping(&world, &registry);
    registry.set_mood(Mood::Stalled);
    project.sync().says("is not pinned");
    assert_runs(&project, "latest");

    registry.set_mood(Mood::Normal);
    project.sync();
    assert_eq!(registry.asked(), [""; 0]);
    project.settles("update");
    assert_runs(&project, "1.0.0");
    registry.set_mood(Mood::Down);
    project.refuses("outdated", 2).says("could not check");
}

#[test]
fn min_age_holds_a_pin_back_but_never_moves_it_back() {
    let (world, registry) = (World::new(), Registry::new());
    let project = scraping(&world, &registry);
    registry.catch_up();
    registry.npm(SERVER, "1.1.0", json!({}), &[]);
    project.sync();
    project.append("skills.toml", "[policy]\nmin-age = '3d'\n");
    project.settles("update");
    assert_runs(&project, "1.1.0");
    project.replace(
        "skills.toml",
        "scraper = '*'",
        "scraper.path = '../repos/renatoasse/opensquad/skills/scraper'",
    );
    project.remove("skills.lock");
    project.sync();
    assert_runs(&project, "1.0.0");
}

#[test]
fn uvx_servers_are_pinned_through_pip_without_building_anything() {
    let (world, registry) = (World::new(), Registry::new());
    for version in ["1.0", "1.5", "2.0"] {
        registry.wheel(&format!("tool-{version}-py3-none-any"), "", &[]);
    }
    registry.sdist("source", &world.root.join("ran"));
    let servers = [("a", "'tool'"), ("b", "'--from', 'tool<2', 'serve'"), ("c", "'source@latest'")];
    let manifest =
        servers.map(|(name, args)| format!("[mcp.{name}]\ncommand = 'uvx'\nargs = [{args}]\n"));
    let project = registry.serving(&world.project(&manifest.concat()));
    project.sync();
    let args =
        ["a", "b", "c"].map(|name| project.json(".mcp.json")["mcpServers"][name]["args"].clone());
    assert_eq!(
        json!(args),
        json!([["tool==2.0"], ["--from", "tool==1.5", "serve"], ["source==1.0"]])
    );
    assert!(!world.root.has("ran"));
}

#[test]
fn a_package_that_the_policy_does_not_admit_is_not_asked_about() {
    let (world, registry) = (World::new(), Registry::new());
    let project = scraping(&world, &registry);
    project.append("skills.toml", "[policy]\nallow = ['github.com/renatoasse/*']\n");
    project.refuses("sync", 2).says("`policy.allow` does not admit");
    assert_eq!(registry.asked(), [""; 0]);
}

#[test]
fn a_uvx_pin_is_not_chosen_for_this_machines_python() {
    let (world, registry) = (World::new(), Registry::new());
    registry.wheel("tool-1.0-py3-none-any", "", &[]);
    registry.wheel("tool-2.0-py3-none-any", "Requires-Python: >=3.99", &[]);
    for name in ["native", "older"] {
        registry.wheel(&format!("{name}-1.0-cp38-cp38-manylinux2014_x86_64"), "", &[]);
        registry.wheel(&format!("{name}-2.0-cp313-cp313-manylinux2014_x86_64"), "", &[]);
    }
    let servers = [("a", "'tool>=1'"), ("b", "'native'"), ("c", "'--python=3.8', 'older'")];
    let manifest =
        servers.map(|(name, args)| format!("[mcp.{name}]\ncommand = 'uvx'\nargs = [{args}]\n"));
    let project = registry.serving(&world.project(&manifest.concat()));
    project.sync();
    let args =
        ["a", "b", "c"].map(|name| project.json(".mcp.json")["mcpServers"][name]["args"].clone());
    assert_eq!(
        json!(args),
        json!([["tool==2.0"], ["native==2.0"], ["--python=3.8", "older==1.0"]])
    );
}
