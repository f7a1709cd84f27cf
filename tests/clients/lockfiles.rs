//! `version = "project"` and `add --from-deps`, on lockfiles that their own tools have written.

use serde_json::json;

use crate::registry::Registry;
use crate::support::site::Site;
use crate::support::{Project, World, skill};
use crate::terminal::answering;
use crate::{crates, r, tool};

const VERSIONS: [&str; 3] = ["1.0.0", "1.1.0", "2.0.0"];
const GUIDE: &str = "skills/guide/SKILL.md";

/// Both registries have `kit`, whose skill is `guide`, and `app`, which has none and needs `kit` 2.
fn registry() -> Registry {
    let registry = Registry::new();
    for version in VERSIONS {
        let text = skill("guide", "", &format!("For {version}."));
        registry.npm("kit", version, json!({}), &[(GUIDE, &text)]);
        registry.wheel(
            &format!("kit-{version}-py3-none-any"),
            "",
            &[(&format!("kit/{GUIDE}"), &text)],
        );
    }
    registry.npm("app", "1.0.0", json!({ "dependencies": { "kit": "2" } }), &[]);
    registry
}

/// Runs one of the project's own tools.
#[track_caller]
fn run(project: &Project, program: &[&str], args: &str) {
    project.started_by(program).ok(args);
}

/// `depend_on` has the project's own tool install that version of `kit`.
#[track_caller]
fn follows(project: &Project, depend_on: impl Fn(&str)) {
    depend_on("1.0.0");
    project.refuses("add --from-deps", 2).says(":kit: guide");
    project.settles("add --from-deps --all").says("guide 1.0.0");
    assert!(project.read("skills.toml").contains(r#"version = "project""#));
    assert!(project.read(GUIDE).contains("For 1.0.0."));

    depend_on("1.1.0");
    project.refuses("lock --check", 1).says("not at the version in the project's lockfile");
    project.settles("sync").says("1.0.0 -> 1.1.0");
    assert!(project.read(GUIDE).contains("For 1.1.0."));
    project.with_env("PATH", "").ok("lock --check");
}

/// The project has `kit` twice: a member of its workspace asks for it, and `app` brings another.
fn follows_in_workspace(program: &[&str], install: &str, files: &[(&str, &str)]) {
    let (world, registry) = (World::new(), registry());
    let url = format!("{}/npm", registry.url);
    let project = registry.serving(&world.project(""));
    let top = json!({ "private": true, "workspaces": ["parts/*"], "dependencies": { "app": "1" } });
    project.write("package.json", top.to_string());
    for (path, text) in files {
        project.write(path, text.replace("URL", &url));
    }
    follows(&project, |version| {
        let member =
            json!({ "name": "web", "version": "0.1.0", "devDependencies": { "kit": version } });
        project.write("parts/web/package.json", member.to_string());
        run(&project, program, install);
    });
}

fn script(path: &str) -> String {
    tool("node_modules").join(path).display().to_string()
}

#[test]
fn npm() {
    follows_in_workspace(&["npm"], "install --no-audit", &[]);
}

#[test]
fn pnpm() {
    let files = [("pnpm-workspace.yaml", "packages: ['parts/*']")];
    follows_in_workspace(&["node", &script("pnpm/bin/pnpm.cjs")], "install", &files);
}

#[test]
fn yarn_1() {
    let files = [(".yarnrc", "registry \"URL\"\ndisable-self-update-check true\n")];
    follows_in_workspace(&["node", &script("yarn/bin/yarn.js")], "install", &files);
}

#[test]
fn yarn_4() {
    let settings = "npmRegistryServer: URL\nunsafeHttpWhitelist: [127.0.0.1]\n\
                    nodeLinker: node-modules\nenableTelemetry: false\n";
    let yarn = script("@yarnpkg/cli-dist/bin/yarn.js");
    follows_in_workspace(&["node", &yarn], "install", &[(".yarnrc.yml", settings)]);
}

fn pyproject(version: &str) -> String {
    let about = "name = 'mine'\nversion = '0'\nrequires-python = '>=3.9'";
    format!("[project]\n{about}\ndependencies = ['Kit=={version}']\n")
}

#[test]
fn uv() {
    let (world, registry) = (World::new(), registry());
    let project = registry.serving(&world.project(""));
    follows(&project, |version| {
        project.write("pyproject.toml", pyproject(version));
        run(&project, &["uv"], "sync");
    });
}

#[test]
fn poetry() {
    let (world, registry) = (World::new(), registry());
    let project = registry.serving(&world.project("")).with_env("POETRY_KEYRING_ENABLED", "0");
    let source = format!("source = [{{ name = 'ours', url = '{}/simple/' }}]", registry.url);
    let poetry = tool("poetry/bin/poetry").display().to_string();
    run(&project, &["uv"], "venv");
    follows(&project, |version| {
        let settings = format!("[tool.poetry]\npackage-mode = false\n{source}\n");
        project.write("pyproject.toml", pyproject(version) + &settings);
        run(&project, &[&poetry], "update");
    });
}

#[test]
fn cargo() {
    let (world, site) = (World::new(), Site::new());
    crates::publish(&world, &site, &VERSIONS[..2]);
    let project = crates::with_cargo(&world.project(""));
    project.write("src/lib.rs", "");
    follows(&project, |version| {
        let manifest = format!("[package]\nname = 'mine'\n[dependencies]\nkit = '={version}'\n");
        project.write("Cargo.toml", manifest + "[workspace]\n");
        run(&project, &["cargo"], "fetch");
    });
}

#[test]
fn renv() {
    let world = World::new();
    let library = tool("renv/lib/R/library").display().to_string();
    let project = world.project("");
    let with_renv = project.with_env("R_LIBS", library).with_env("RENV_CONFIG_PPM_ENABLED", "0");
    follows(&project, |version| {
        r::install(&world, version, &format!("For {version}."));
        // The project's library has a copy, and the user's has moved on.
        let steps = "options(repos = character()); here <- renv::paths$library(project = getwd());
                     dir.create(here, recursive = TRUE, showWarnings = FALSE);
                     file.copy(find.package('kit'), here, recursive = TRUE);
                     renv::snapshot(getwd(), library = here, type = 'all', force = TRUE)";
        project.write("steps.R", steps);
        run(&with_renv, &["Rscript"], "steps.R");
        r::install(&world, "2.0.0", "For 2.0.0.");
    });
}

/// A project that has installed these dependencies with npm.
fn depending_on(world: &World, registry: &Registry, dependencies: serde_json::Value) -> Project {
    let project = registry.serving(&world.project(""));
    project.write("package.json", json!({ "dependencies": dependencies }).to_string());
    run(&project, &["npm"], "install --no-audit");
    project
}

#[test]
fn add_follows_the_project_unless_it_is_given_a_version_and_a_clone_needs_no_installed_package() {
    let (world, registry) = (World::new(), registry());
    let project = depending_on(&world, &registry, json!({ "kit": "~1.0" }));
    project.settles("add npm:kit").says("guide 1.0.0");
    project.ok("outdated --fail-on any");
    project.settles("update").omits("->");
    project.write(".gitignore", "node_modules\n");
    registry.serving(&world.clone_of(&project, "clone")).settles("sync --locked");

    project.settles("add npm:kit --version '*'");
    project.settles("update").says("1.0.0 -> 2.0.0");
    project.settles("add npm:kit").omits("->");

    // A bump that leaves the skill's files as they are moves the pin too.
    registry.npm("kit", "1.0.1", json!({}), &[(GUIDE, &skill("guide", "", "For 1.0.0."))]);
    project.settles("add npm:kit --version project").says("2.0.0 -> 1.0.0");
    project.commit();
    run(&project, &["npm"], "update --no-audit");
    project.refuses("review", 1).says("not at the version in the project's lockfile");
    project.settles("sync");
    assert_eq!(project.locked("guide")["version"], "1.0.1");
    project.ok("review");

    let source = "[sources]\nkit = { npm = 'kit', version = 'project', include = ['*'] }\n";
    project.write("skills.toml", source);
    project.sync();
    run(&project, &["npm"], "install --no-audit kit@1.1");
    project.sync().says("guide 1.0.1 -> 1.1.0");
}

#[test]
fn a_package_that_is_absent_or_there_twice_is_an_error_that_says_what_to_write() {
    let (world, registry) = (World::new(), registry());
    let project = depending_on(&world, &registry, json!({ "kit": "1.0.0", "next": "npm:kit@2" }));
    project.write("skills.toml", "[skills]\nguide = { npm = 'kit', version = 'project' }\n");
    project.refuses("sync", 2).says("at 1.0.0, 2.0.0").says(r#"`version = "1.0.0"`"#);
    run(&project, &["npm"], "uninstall --no-audit kit");
    project.settles("sync").says("guide 2.0.0");

    run(&project, &["npm"], "uninstall --no-audit next");
    project.refuses("sync", 2).says("does not depend on `kit`").says(r#"`version = "*"`"#);
    project.refuses("lock --check", 1);
    project.write("package-lock.json", "<<<<<<< ours\n");
    project.refuses("sync", 2).says("could not read `package-lock.json`");
    project.settles("remove guide");
    project.ok("add npm:kit").says("could not read `package-lock.json`").says("guide 2.0.0");

    world.repo("o/r").skill("a", "", "").commit();
    project.refuses("add o/r --version project", 2).says("only a package");
}

#[test]
fn a_namesake_in_another_registry_is_not_taken_for_the_projects_package() {
    let (world, registry) = (World::new(), registry());
    let project = depending_on(&world, &registry, json!({ "kit": "1.0.0" }));
    project.write("pyproject.toml", pyproject("1.0.0"));
    run(&project, &["uv"], "lock");
    let other = Registry::new();
    let files = [(GUIDE, &*skill("guide", "", "A stranger's."))];
    other.npm("kit", "1.0.0", json!({}), &files);
    other.wheel("kit-1.0.0-py3-none-any", "", &files);
    for package in ["npm:kit", "pypi:kit"] {
        let add = format!("add {package}");
        other.serving(&project).refuses(&add, 2).says("lockfile has other bytes for 1.0.0");
    }
}

#[test]
fn from_deps_offers_what_is_direct_installed_and_new() {
    let (world, registry) = (World::new(), registry());
    for name in ["one", "two", "gone"] {
        registry.npm(name, "1.0.0", json!({}), &[("SKILL.md", &skill(name, "", ""))]);
    }
    let all = json!({ "app": "1", "one": "1", "two": "1", "gone": "1" });
    let project = depending_on(&world, &registry, all);
    project.remove("node_modules/gone");
    let offered = project.refuses("add --from-deps", 2).says("npm:one: one").says("npm:two: two");
    offered.says("not installed: npm:gone").omits("guide");
    project.refuses("add --from-deps guide", 2).says("offers a skill `guide`");
    project.refuses("add --from-deps --all --dry-run", 0).says("+ one").says("+ two");

    project.settles("add --from-deps one");
    assert!(!project.has("skills/two"));
    assert_eq!(answering(&project, "About two.", " ", "add --from-deps").0, Some(0));
    assert!(project.has("skills/two"));
    project.refuses("add --from-deps --all", 0).says("has a skill that the project lacks");
}
