//! A script's packages, in an environment that is built at its first run.

use serde_json::json;

use crate::registry::Registry;
use crate::support::server::Mood;
use crate::support::{Project, World};
use crate::without_uv;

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
    node_package(&registry, "1.0.0", json!({}));
    let project = scripted(&world, &registry, &NODE);
    project
        .write("package.json", "{}")
        .write("node_modules/greet/index.js", "module.exports = 'own';");
    project.sync();

    node_package(&registry, "2.0.0", json!({}));
    let clone = registry.serving(&world.clone_of(&project, "a clone"));
    clone.settles("sync --locked");
    clone.refuses("run tool --offline", 2).says("could not install `npm:greet@1.0.0`");
    clone.ok("sync --servers");
    assert_eq!(clone.ok("run tool --offline").stdout, "1.0.0 1.0.0\n");
    assert_eq!(clone.git(&["status", "--porcelain"]), "");
    clone.with_env("PATH", "").sync().omits("warning");

    project.settles("update");
    assert_eq!(project.ok("run tool").stdout, "2.0.0 2.0.0\n");
    project.settles("remove tool");
    assert!(!project.has("skills.locks"));
}

#[test]
fn a_python_script_imports_its_locked_packages_whichever_client_installs_them() {
    let (world, registry) = (World::new(), Registry::new());
    python_package(&registry, "1.0", "Requires-Dist: helper");
    let helper = |version: &str| {
        let code = format!("VERSION = '{version}'");
        let files = [("helper.pth", "inner"), ("inner/helper.py", &*code)];
        registry.wheel(&format!("helper-{version}-py3-none-any"), "", &files);
    };
    helper("1.0");
    let main = "import greet, helper\nprint(greet.VERSION, helper.VERSION)\n";
    let project = scripted(&world, &registry, &[("main.py", main)]);
    project.sync();

    python_package(&registry, "2.0", "");
    helper("2.0");
    assert_eq!(project.ok("run tool").stdout, "1.0 1.0\n");
    let clone = without_uv(&registry.serving(&world.clone_of(&project, "a clone")), "old-python");
    clone.settles("sync --locked --servers");
    assert_eq!(clone.ok("run tool --offline").stdout, "1.0 1.0\n");
    assert_eq!(clone.git(&["status", "--porcelain"]), "");
    assert!(
        !clone.program("python3").args(["-c", "import greet"]).output().unwrap().status.success()
    );
}

#[test]
fn a_failed_build_is_an_error_and_the_next_run_tries_again() {
    let (world, registry) = (World::new(), Registry::new());
    python_package(&registry, "1.0", "");
    let project = scripted(&world, &registry, &PYTHON);
    project.sync();
    registry.set_mood(Mood::Down);
    let impatient = project.with_env("SKILLPM_STALL_TIMEOUT", "1");
    impatient.refuses("sync --servers", 1).says("could not reach the package index");
    registry.set_mood(Mood::Normal);
    assert_eq!(project.ok("run tool").stdout, "1.0\n");
}

#[test]
fn a_python_dependency_given_by_url_is_not_built() {
    let (world, registry) = (World::new(), Registry::new());
    let url = registry.sdist("source", &world.root.join("ran"));
    python_package(&registry, "1.0", &format!("Requires-Dist: source @ {url}"));
    let project = scripted(&world, &registry, &PYTHON);
    project.ok("sync").says("`pypi:greet` is not locked");
    without_uv(&project, "python").ok("sync").says("would have to be built from source");
    project.refuses("run tool", 2).says("is not locked");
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
    project.ok("sync").says("`npm:greet` is not locked");
    assert!(project.has("skills/tool/main.mjs") && !world.root.has("ran"));
}

#[test]
fn the_skills_of_a_plugin_share_one_tree() {
    let (world, registry) = (World::new(), Registry::new());
    python_package(&registry, "1.0", "");
    registry.wheel("other-1.0-py3-none-any", "", &[]);
    let repo = world.repo("acme/kit");
    repo.bare_plugin(".", "kit", "").write("skills/tool/main.py", PYTHON[0].1);
    repo.skill("skills/tool", "script: { path: main.py, dependencies: [greet] }", "");
    repo.skill("skills/more", "script: { path: main.py, dependencies: [other] }", "");
    repo.write("skills/more/main.py", "").commit();
    let project = registry.serving(&world.project("[plugins]\nkit.github = 'acme/kit'\n"));
    project.settles("sync --servers");
    python_package(&registry, "2.0", "");
    assert_eq!(project.ok("run tool --offline").stdout, "1.0\n");
}
