//! The trees of servers from a Python package index, with uv and with pip alone.

use serde_json::json;

use crate::registry::Registry;
use crate::servers::server;
use crate::support::server::Response;
use crate::support::{Project, World};
use crate::without_uv;

/// A project that is not locked yet, whose server `s` is `tool`.
fn with_tool(world: &World, registry: &Registry, metadata: &str) -> Project {
    registry.python_inner("1.0", "locked");
    registry.python_server("1.0", metadata);
    registry.serving(&world.project(&server("s", "uvx tool")))
}

#[test]
fn neither_a_later_version_nor_other_bytes_reach_a_teammate() {
    let (world, registry) = (World::new(), Registry::new());
    let project = with_tool(&world, &registry, "");
    let lines = [("b", "pipx run tool x"), ("c", "uv tool run --from tool tool x")];
    project.append("skills.toml", &lines.map(|(name, line)| server(name, line)).concat());
    project.sync();
    registry.python_inner("1.1", "later");
    let clone = registry.serving(&world.clone_of(&project, "clone"));
    assert_eq!(
        ["s", "b", "c"].map(|name| clone.serves(name)),
        ["1.0 locked", "1.0 locked x", "1.0 locked x"]
    );

    registry.python_inner("1.0", "other bytes");
    world.home.remove(".cache");
    for project in [without_uv(&project, "python"), project.clone()] {
        project.cannot_serve("s").says("other bytes for a locked version");
    }
    project.settles("update").says("~ pypi:inner 1.0 -> 1.1 (for pypi:tool)");
    assert_eq!(project.serves("s"), "1.0 later");
}

#[test]
fn two_mirrors_give_the_same_files_and_uv_takes_its_index_from_pip() {
    let world = World::new();
    let manifest = server("a", "uvx tool") + &server("b", "npx oven");
    // It leads nowhere, and keeps uv on this machine should pip's index not reach it.
    world.home.write(".config/uv/uv.toml", format!("index-url = '{}/simple/'\n", world.server.url));
    let [first, second] =
        [("first", json!({})), ("second", json!({ "license": "MIT" }))].map(|(name, more)| {
            let registry = Registry::new();
            registry.python_inner("1.0", "");
            registry.python_server("1.0", "");
            registry.npm_inner("1.0.0", json!({}));
            registry.npm_server("oven", "1.0.0");
            registry.edit_npm("inner", |listing| {
                listing["versions"]["1.0.0"]["license"] = more["license"].clone()
            });
            let project =
                registry.serving(&world.empty_project(name)).with_env("UV_DEFAULT_INDEX", "");
            project.write("skills.toml", &manifest);
            project.settles("sync");
            (project.read("skills.lock"), project.files("skills.locks"))
        });
    assert_eq!(first.1.len(), 2);
    assert_eq!(first, second);
}

#[test]
fn uv_asks_no_index_where_pip_is_to_ask_none() {
    let (world, registry) = (World::new(), Registry::new());
    let project = with_tool(&world, &registry, "").with_env("UV_DEFAULT_INDEX", "");
    world.home.write(".config/uv/uv.toml", format!("index-url = '{}/simple/'\n", registry.url));
    registry.python_inner("1.1", "later");
    let link = |name: &str| format!("<a href='/files/{name}-1.0-py3-none-any.whl'>{name}</a>");
    let page =
        Response::new(200, link("tool") + &link("inner")).header("Content-Type", "text/html");
    let project = project.with_env("PIP_NO_INDEX", "1");
    let project = project.with_env("PIP_FIND_LINKS", registry.answer("/wheels/", page));
    project.sync();
    assert_eq!(project.serves("s"), "1.0 locked");
    assert!(!registry.asked().iter().any(|path| path.contains("simple")));
}

#[test]
fn uv_locks_for_every_platform_and_pip_says_that_it_cannot() {
    let (world, registry) = (World::new(), Registry::new());
    registry.wheel("win-1.0-cp312-cp312-win_amd64", "", &[]);
    let project = with_tool(&world, &registry, "Requires-Dist: win; sys_platform == 'win32'");
    let with_pip = without_uv(&project, "python");
    with_pip.sync().says("for this platform alone");
    assert_eq!(with_pip.serves("s"), "1.0 locked");

    project.settles("update");
    let tree = project.read(&project.tree());
    assert!(tree.contains("win==1.0 ; sys_platform == 'win32'"), "{tree}");
    with_pip.settles("update").says("was not updated");
    assert_eq!(project.read(&project.tree()), tree);
    assert_eq!(with_pip.serves("s"), "1.0 locked");
}

#[test]
fn a_tree_serves_the_pythons_that_its_package_allows() {
    let (world, registry) = (World::new(), Registry::new());
    let project = with_tool(&world, &registry, "");
    registry.python_server("2.0", "Requires-Python: >=3.13");
    project.append("skills.toml", &server("older", "uvx --python 3.10 tool>=1"));
    project.sync();
    let trees =
        project.files("skills.locks").into_values().map(|tree| String::from_utf8(tree).unwrap());
    let mut found: Vec<_> = trees
        .map(|tree| (tree.lines().next().unwrap().to_owned(), tree.contains("tool==2.0")))
        .collect();
    found.sort();
    let heading = |python| format!("# requires-python: >={python}");
    assert_eq!(found, [(heading("3.10"), false), (heading("3.13"), true)]);
}

#[test]
fn min_age_covers_what_an_exact_version_depends_on() {
    let (world, registry) = (World::new(), Registry::new());
    let project = with_tool(&world, &registry, "");
    registry.catch_up();
    registry.python_inner("1.1", "later");
    registry.python_server("2.0", "");
    project
        .append("skills.toml", &(server("exact", "uvx tool==2.0") + "[policy]\nmin-age = '3d'\n"));
    project.sync();
    assert_eq!(["s", "exact"].map(|name| project.serves(name)), ["1.0 locked", "2.0 locked"]);
}

#[test]
fn a_package_with_no_wheel_is_not_built_and_so_not_locked() {
    let (world, registry) = (World::new(), Registry::new());
    registry.sdist("source", &world.root.join("ran"));
    let project = registry.serving(&world.project(&server("s", "uvx source")));
    for project in [without_uv(&project, "python"), project.clone()] {
        project.ok("sync").says("`pypi:source` is not locked").says("runs its code");
    }
    project.cannot_serve("s");
    assert!(!world.root.has("ran"));
}
