//! A script's packages, in an environment of its skill's own.

use serde_json::json;

use crate::registry::Registry;
use crate::support::server::Mood;
use crate::support::{Project, World};
use crate::{preferring, tool};

const MIN_AGE: &str = "[policy]\nmin-age = '3d'\n";
const ENVIRONMENT: &str = ".skillpm/environments/tool";

/// A project with one skill, `tool`, whose script needs `greet`.
fn scripted(world: &World, registry: &Registry, files: &[(&str, &str)]) -> Project {
    let repo = world.repo("acme/tools");
    repo.skill("tool", &format!("script: {{ path: {}, dependencies: [greet] }}", files[0].0), "");
    for (path, text) in files {
        repo.write(&format!("tool/{path}"), text);
    }
    repo.commit();
    registry.serving(&world.project("[skills]\ntool = { github = 'acme/tools' }\n"))
}

fn node_package(registry: &Registry, version: &str, manifest: serde_json::Value) {
    registry.npm(
        "greet",
        version,
        manifest,
        &[("index.js", &format!("module.exports = '{version}';"))],
    );
}

fn python_package(registry: &Registry, version: &str, metadata: &str) {
    let files = [("greet.py", &*format!("VERSION = '{version}'"))];
    registry.wheel(&format!("greet-{version}-py3-none-any"), metadata, &files);
}

const NODE: [(&str, &str); 2] = [
    ("main.mjs", "import a from 'greet'; import b from './old.cjs'; console.log(a, b);"),
    // The first statement asks as `require` itself does in Node.js 26.
    (
        "old.cjs",
        "const found = require('module')._resolveFilename('greet', module, false, { paths: undefined });
         module.exports = require(found) === require('greet') && require('greet');",
    ),
];
const PYTHON: [(&str, &str); 1] = [("main.py", "import greet\nprint(greet.VERSION)\n")];

#[test]
fn a_node_script_imports_its_locked_package_on_a_fresh_clone() {
    let (world, registry) = (World::new(), Registry::new());
    let touch = format!("touch {}", world.root.join("ran").display());
    node_package(
        &registry,
        "1.0.0",
        json!({ "scripts": { "preinstall": touch, "postinstall": touch } }),
    );
    let project = scripted(&world, &registry, &NODE);
    project
        .write("package.json", "{}")
        .write("node_modules/greet/index.js", "module.exports = 'own';");
    project.write(".npmrc", "ignore-scripts=false\n");
    project.sync();

    node_package(&registry, "2.0.0", json!({}));
    let clone = registry.serving(&world.clone_of(&project, "a clone"));
    clone.settles("sync --locked");
    assert_eq!(clone.ok("run tool --offline").stdout, "1.0.0 1.0.0\n");
    assert_eq!(clone.git(&["status", "--porcelain"]), "");
    assert!(!world.root.has("ran"));
    clone.with_env("PATH", "").sync().omits("warning");

    project.settles("update");
    assert_eq!(project.ok("run tool --offline").stdout, "2.0.0 2.0.0\n");
    project.settles("remove tool");
    assert!(!project.has(ENVIRONMENT));
}

#[test]
fn a_python_script_imports_its_locked_package_on_a_fresh_clone() {
    let (world, registry) = (World::new(), Registry::new());
    python_package(&registry, "1.0", "Requires-Dist: helper");
    registry.wheel(
        "helper-1.0-py3-none-any",
        "",
        &[("helper.pth", "inner"), ("inner/helper.py", "")],
    );
    let project =
        scripted(&world, &registry, &[("main.py", "import greet, helper\nprint(greet.VERSION)\n")]);
    project.sync();

    python_package(&registry, "2.0", "");
    let clone = registry.serving(&world.clone_of(&project, "a clone"));
    preferring(&clone, &tool("old-python/bin")).settles("sync --locked");
    assert_eq!(clone.ok("run tool --offline").stdout, "1.0\n");
    assert_eq!(clone.git(&["status", "--porcelain"]), "");
    clone.with_env("PATH", "").sync().omits("warning");
    assert!(
        !clone.program("python3").args(["-c", "import greet"]).output().unwrap().status.success()
    );
}

#[test]
fn a_failure_is_a_warning_and_the_next_sync_tries_again() {
    let (world, registry) = (World::new(), Registry::new());
    python_package(&registry, "1.0", "");
    let project = scripted(&world, &registry, &PYTHON);
    project.ok("lock");
    registry.set_mood(Mood::Down);
    project.ok("sync").says("warning: could not install the packages of `tool`");
    assert!(project.has("skills/tool/main.py") && !project.has(ENVIRONMENT));

    registry.set_mood(Mood::Normal);
    project.ok("sync --dry-run");
    assert!(!project.has(ENVIRONMENT));
    project.sync();
    assert_eq!(project.ok("run tool --offline").stdout, "1.0\n");
}

#[test]
fn a_python_dependency_given_by_url_is_not_built() {
    let (world, registry) = (World::new(), Registry::new());
    let url = registry.sdist("source", &world.root.join("ran"));
    python_package(&registry, "1.0", &format!("Requires-Dist: source @ {url}"));
    let project = scripted(&world, &registry, &PYTHON);
    project.ok("sync").says("would have to be built from source");
    assert!(project.has("skills/tool/main.py") && !world.root.has("ran"));

    project
        .program("pip")
        .args(["install", "--dry-run", "--only-binary=:all:", "greet"])
        .output()
        .unwrap();
    assert!(world.root.has("ran"), "pip on its own does build it");
}

#[test]
fn a_node_dependency_from_git_is_not_prepared() {
    let (world, registry) = (World::new(), Registry::new());
    let touch = format!("touch {}", world.root.join("ran").display());
    let repo = world.repo("acme/inner");
    let manifest = json!({ "name": "inner", "version": "1.0.0", "scripts": { "prepare": touch } });
    repo.write("package.json", manifest.to_string()).commit();
    node_package(
        &registry,
        "1.0.0",
        json!({ "dependencies": { "inner": format!("git+{}", repo.url) } }),
    );
    let project = scripted(&world, &registry, &NODE);
    project.ok("sync").says("could not install the packages of `tool`");
    assert!(project.has("skills/tool/main.mjs") && !world.root.has("ran"));
}

#[test]
fn an_environment_that_came_with_a_clone_is_replaced() {
    let (world, registry) = (World::new(), Registry::new());
    python_package(&registry, "1.0", "");
    let project = scripted(&world, &registry, &PYTHON);
    project.sync();
    project.write(&format!("{ENVIRONMENT}/packages/greet.py"), "VERSION = 'planted'");
    project.git(&["init", "-q"]);
    project.git(&["add", "--force", ENVIRONMENT]);
    let clone = registry.serving(&world.clone_of(&project, "clone"));
    assert!(clone.has(ENVIRONMENT));
    clone.sync();
    assert_eq!(clone.ok("run tool").stdout, "1.0\n");
}

#[test]
fn min_age_covers_what_a_package_depends_on() {
    let (world, registry) = (World::new(), Registry::new());
    registry.npm("inner", "1.0.0", json!({}), &[]);
    node_package(&registry, "1.0.0", json!({ "dependencies": { "inner": "^1" } }));
    registry.catch_up();
    registry.npm("inner", "1.1.0", json!({}), &[]);
    let project = scripted(&world, &registry, &NODE);
    project.write(
        "skills.toml",
        format!("[skills]\ntool.path = '../repos/acme/tools/tool'\n{MIN_AGE}"),
    );
    project.sync();
    assert_eq!(
        project.json(&format!("{ENVIRONMENT}/node_modules/inner/package.json"))["version"],
        "1.0.0"
    );

    node_package(&registry, "2.0.0", json!({}));
    project.replace("skills.lock", "version = \"1.0.0\"", "version = \"2.0.0\"");
    project.sync().omits("warning");
    node_package(&registry, "3.0.0", json!({ "dependencies": { "inner": "^1.1" } }));
    project.replace("skills.lock", "version = \"2.0.0\"", "version = \"3.0.0\"");
    project.ok("sync").says("`min-age` covers the packages that these depend on");
}
